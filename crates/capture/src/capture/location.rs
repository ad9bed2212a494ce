//! Where in its shader an instruction of the machine code comes from.
//!
//! The compiler keeps source lines, and no word offsets. For a module without lines, we compile a
//! copy in which an `OpLine` gives each instruction its own offset as its line.

use std::fmt;

use lanefold::Compiler;
use lanefold_runtime::Executable;
use spirv::Op;

const HEADER_WORDS: usize = 5;
/// Where the header holds the bound on ids.
const BOUND: usize = 3;
/// Longer lines of source are cut.
const MAX_SOURCE_CHARS: usize = 160;

pub(super) enum Location {
    Source { path: String, line: u32, text: Option<String> },
    Word(u32),
}

/// The origin of the instruction at byte `offset` of a stage's code.
pub(super) fn find(stage: &Executable, offset: u32) -> Option<Location> {
    let ((words, options), code) = (stage.source()?, stage.compiled()?.code());
    let line_in = |words: &[u32]| {
        let explanation = Compiler::new().explain(words, options).ok();
        let explanation = explanation.filter(|it| it.compiled().code() == code)?;
        explanation.source(explanation.note(offset)).map(|(file, line)| (file.clone(), line))
    };
    let Some((file, line)) = line_in(words) else {
        return line_in(&with_offsets_as_lines(words)?).map(|(_, word)| Location::Word(word));
    };
    let text = file.text().and_then(|text| text.lines().nth((line as usize).checked_sub(1)?));
    let text = text.map(|text| text.trim().chars().take(MAX_SOURCE_CHARS).collect());
    Some(Location::Source { path: file.path().to_owned(), line, text })
}

fn with_offsets_as_lines(words: &[u32]) -> Option<Vec<u32>> {
    let is_swapped = *words.first()? != spirv::MAGIC_NUMBER;
    let words: Vec<_> =
        words.iter().map(|&word| if is_swapped { word.swap_bytes() } else { word }).collect();
    let first_word = |op: Op, length: u32| length << u16::BITS | op as u32;

    let mut copy = words.get(..HEADER_WORDS)?.to_vec();
    let file = copy[BOUND];
    copy[BOUND] = file.checked_add(1)?;
    let (mut offset, mut has_file, mut in_function, mut last) = (HEADER_WORDS, false, false, None);
    while let Some(&first) = words.get(offset) {
        let op = Op::from_u32(first & u32::from(u16::MAX));
        if !has_file && !op.is_some_and(precedes_strings) {
            copy.extend([first_word(Op::String, 3), file, 0]);
            has_file = true;
        }
        in_function = (in_function || last == Some(Op::Label)) && op != Some(Op::FunctionEnd);
        // Nothing may part a merge instruction from its branch.
        let follows_merge = matches!(last, Some(Op::SelectionMerge | Op::LoopMerge));
        if in_function && op != Some(Op::Label) && !follows_merge {
            copy.extend([first_word(Op::Line, 4), file, offset as u32, 0]);
        }
        let end = offset + (first >> u16::BITS).max(1) as usize;
        copy.extend(words.get(offset..end)?);
        (offset, last) = (end, op);
    }
    Some(copy)
}

fn precedes_strings(op: Op) -> bool {
    matches!(
        op,
        Op::Capability
            | Op::Extension
            | Op::ExtInstImport
            | Op::MemoryModel
            | Op::EntryPoint
            | Op::ExecutionMode
            | Op::ExecutionModeId
    )
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source { path, line, text: None } => write!(formatter, "{path}:{line}"),
            Self::Source { path, line, text: Some(text) } => {
                write!(formatter, "{path}:{line}: {text}")
            }
            Self::Word(offset) => write!(formatter, "SPIR-V word {offset}"),
        }
    }
}
