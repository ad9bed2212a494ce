//! Asks `llvm-mc` many questions at once.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::{Seek, Write as _};
use std::process::{Command, Stdio};

use anyhow::Result;
use lanefold_isa::{Feature, Target, WaveSize, words_from_bytes};

use crate::tools::Tool;

/// The disassembler's answers are kept apart by this instruction, which is the same on every
/// generation.
const MARKER_BYTES: &str = "[0x77,0x77,0x80,0xbf]";
const MARKER_TEXT: &str = "s_nop 0x7777";

/// One instruction as `llvm-mc` prints and encodes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Answer {
    pub text: String,
    pub words: Vec<u32>,
}

impl Answer {
    /// The first four words as one number.
    pub(super) fn bits(&self) -> u128 {
        self.words.iter().take(4).rfold(0, |bits, &word| bits << 32 | u128::from(word))
    }

    fn parse(line: &str) -> Option<Self> {
        let (text, bytes) = line.split_once("; encoding: [")?;
        let bytes = bytes.trim_end().strip_suffix(']')?.split(',');
        let bytes: Option<Vec<u8>> =
            bytes.map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok()).collect();
        let words = words_from_bytes(&bytes?).ok()?;
        Some(Self { text: text.split_whitespace().collect::<Vec<_>>().join(" "), words })
    }
}

impl std::fmt::Display for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` {:08x?}", self.text, self.words)
    }
}

/// `llvm-mc` for one target and wave size.
#[derive(Clone, Copy)]
pub(crate) struct Llvm {
    pub target: Target,
    pub wave: WaveSize,
}

impl Llvm {
    /// One of LLVM's tools, set to this target and to our dialect.
    pub(crate) fn command(self, tool: Tool) -> Command {
        let true16 = if self.target.has(Feature::True16) { ",+real-true16" } else { "" };
        let mut command = tool.command();
        command
            .arg("--triple=amdgcn")
            .arg(format!("--mcpu={}", self.target.name()))
            .arg(format!("--mattr=+wavefrontsize{}{true16}", self.wave.lanes()))
            .envs([("LLVM_DISABLE_SYMBOLIZATION", "1"), ("LLVM_DISABLE_CRASH_REPORT", "1")]);
        command
    }

    /// Assembles each line by itself.
    pub(super) fn assemble(self, lines: &[String]) -> Result<Vec<Option<Answer>>> {
        bisect_crashes(lines, |lines| {
            let mut input = String::new();
            for (index, line) in lines.iter().enumerate() {
                writeln!(input, "{line}\nmarker{index}:")?;
            }
            self.run(&[], &input, "marker")
        })
    }

    /// Disassembles the first instruction of each run of words.
    pub(super) fn disassemble(self, runs: &[Vec<u32>]) -> Result<Vec<Option<Answer>>> {
        bisect_crashes(runs, |runs| {
            let mut input = String::new();
            for words in runs {
                input.push('[');
                for byte in words.iter().flat_map(|word| word.to_le_bytes()) {
                    write!(input, "{byte} ")?;
                }
                writeln!(input, "]\n{MARKER_BYTES}")?;
            }
            self.run(&["--disassemble"], &input, MARKER_TEXT)
        })
    }

    /// The first answer before each marker, as far as `llvm-mc` got.
    fn run(self, args: &[&str], input: &str, marker: &str) -> Result<Vec<Option<Answer>>> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input.as_bytes())?;
        file.rewind()?;
        let output = self
            .command(Tool::LLVM_MC)
            .arg("--show-encoding")
            .args(args)
            .stdin(file)
            .stderr(Stdio::null())
            .output()?;
        let (mut answers, mut first) = (Vec::new(), None);
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            if line.trim_start().starts_with(marker) {
                answers.push(first.take());
            } else if first.is_none() {
                first = Answer::parse(line);
            }
        }
        Ok(answers)
    }
}

/// The most answers that `llvm-mc` can have held back, in its output buffer, when it crashed.
const MAX_LOST: usize = 128;

/// Some inputs crash `llvm-mc`. This narrows them down, and counts them as refused.
fn bisect_crashes<T>(
    mut questions: &[T],
    ask: impl Fn(&[T]) -> Result<Vec<Option<Answer>>>,
) -> Result<Vec<Option<Answer>>> {
    let (mut answers, mut batch) = (Vec::new(), usize::MAX);
    while !questions.is_empty() {
        let asked = batch.min(questions.len());
        let mut answered = ask(&questions[..asked])?;
        batch = match asked - answered.len() {
            0 => batch,
            1 => {
                answered.push(None);
                usize::MAX
            }
            pending => pending.min(MAX_LOST).div_ceil(2),
        };
        questions = &questions[answered.len()..];
        answers.append(&mut answered);
    }
    Ok(answers)
}

/// Lets code be written as if it asked the assembler one line at a time.
///
/// A line that was not asked before counts as refused, and is queued.
/// [`BatchAssembler::run_batched`] has the queued lines assembled in one batch and runs the code
/// again, until it asks nothing new.
#[derive(Default)]
pub(super) struct BatchAssembler {
    answers: HashMap<String, Option<Answer>>,
    pending: Vec<String>,
}

impl BatchAssembler {
    pub(super) fn run_batched<T>(llvm: Llvm, mut code: impl FnMut(&mut Self) -> T) -> Result<T> {
        let mut assembler = Self::default();
        loop {
            let result = code(&mut assembler);
            let pending = std::mem::take(&mut assembler.pending);
            if pending.is_empty() {
                return Ok(result);
            }
            let answers = llvm.assemble(&pending)?;
            assembler.answers.extend(pending.into_iter().zip(answers));
        }
    }

    pub(super) fn ask(&mut self, line: String) -> Option<Answer> {
        let entry = self.answers.entry(line).or_insert_with_key(|line| {
            self.pending.push(line.clone());
            None
        });
        entry.clone()
    }
}
