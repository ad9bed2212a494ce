//! `lanefold disasm`: bare machine code or a code object to assembly.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use lanefold_isa::{Isa, Target, WaveSize, words_from_bytes};
use lanefold_object::{CodeObject, ReadError};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind, elf};
use rayon::prelude::*;

use super::Outcome;
use crate::arguments::{TargetName, WaveFlag, usage_error};
use crate::files::{self, Sink};
use crate::source;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lanefold disasm shader.o
  lanefold disasm kernel.bin --target gfx1100 --wave 32

A code object says its chip, and most say their wave size. Other code is read as wave32 where the
chip has that, as llvm-mc does, unless --wave says otherwise.")]
pub(crate) struct Arguments {
    /// An AMDGPU ELF file or bare machine code, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The chip, by its LLVM name or its code name; bare machine code needs it
    #[arg(short, long, value_parser = TargetName, hide_possible_values = true)]
    target: Option<Target>,
    /// Where the text goes
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    wave: WaveFlag,
}

/// A thread takes about so many words at a time, and so many such chunks are kept in memory.
const CHUNK_WORDS: usize = 2048;
const CHUNKS_AT_ONCE: usize = 32;

/// A function's name is cut off after so many characters.
const MAX_NAME_CHARS: usize = 1024;

/// The longest instruction has this many words.
const MAX_INSTRUCTION_WORDS: usize = 5;

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    files::check_not_input(&arguments.input, &arguments.output)?;
    let bytes = files::read(&arguments.input)?;
    let code = match CodeObject::is_elf(&bytes) {
        true => Code::of_object(&bytes, arguments),
        false => Code::bare(&bytes, arguments),
    };
    let code = code.map_err(|error| match error.is::<clap::Error>() {
        true => error,
        false => error.context(arguments.input.display().to_string()),
    })?;
    files::write_with(&arguments.output, |out| code.list(out))?;
    Ok(Outcome::Success)
}

struct Code {
    isa: Isa,
    words: Vec<u32>,
    /// The word that each function starts at, in order, if there are several.
    entries: Vec<(usize, String)>,
}

impl Code {
    fn bare(bytes: &[u8], arguments: &Arguments) -> anyhow::Result<Self> {
        ensure!(
            !source::is_spirv(bytes),
            "this is SPIR-V, not machine code; try `lanefold compile`"
        );
        let missing = || usage_error("bare machine code does not say its chip: give --target");
        let target = arguments.target.ok_or_else(missing)?;
        let wave = arguments.wave.on(target)?.unwrap_or(WaveSize::Wave32);
        Ok(Self { isa: Isa::new(target, wave), words: words(bytes)?, entries: Vec::new() })
    }

    /// Takes every section of code, and needs no metadata: other compilers' may be of any kind.
    fn of_object(bytes: &[u8], arguments: &Arguments) -> anyhow::Result<Self> {
        let file = ElfFile64::<LittleEndian>::parse(bytes).context("malformed code object")?;
        let target = target(&file)?;
        if let Some(other) = arguments.target.filter(|&other| other != target) {
            bail!("the code is for {target}, not {other}; leave out --target");
        }
        let own = || Some(CodeObject::parse_metadata(bytes).ok()?.first()?.wave);
        let wave = arguments.wave.on(target)?.or_else(own).unwrap_or(WaveSize::Wave32);

        let (mut code, mut places) = (Vec::new(), HashMap::new());
        for section in file.sections().filter(|section| section.kind() == SectionKind::Text) {
            let start = code.len();
            code.extend(words(section.data().context("malformed code object")?)?);
            ensure!(4 * code.len() <= bytes.len(), "malformed code object: its sections overlap");
            places.insert(section.index(), (section.address(), start..code.len()));
        }
        let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        let entries = functions.filter_map(|symbol| {
            let (address, range) = places.get(&symbol.section_index()?)?;
            let offset = usize::try_from(symbol.address().checked_sub(*address)? / 4).ok()?;
            Some((
                range.clone().nth(offset)?,
                symbol.name().ok()?.chars().take(MAX_NAME_CHARS).collect(),
            ))
        });
        let mut entries: Vec<_> = entries.collect();
        entries.sort();
        if entries.len() == 1 {
            entries.clear();
        }
        Ok(Self { isa: Isa::new(target, wave), words: code, entries })
    }

    fn list(&self, out: &mut Sink) -> io::Result<()> {
        let starts = self.entries.iter().map(|(start, name)| (*start, Some(name)));
        let mut start = 0;
        for (end, name) in starts.chain([(self.words.len(), None)]) {
            list_function(self.isa, &self.words[start..end], out)?;
            name.map_or(Ok(()), |name| writeln!(out, "; {}", name.escape_debug()))?;
            start = end;
        }
        Ok(())
    }
}

/// Writes one batch of chunks while the next is being disassembled.
fn list_function(isa: Isa, words: &[u32], out: &mut Sink) -> io::Result<()> {
    let [mut ready, mut next] = [const { [const { String::new() }; CHUNKS_AT_ONCE] }; 2];
    let mut write = |texts: &mut [String]| {
        texts.iter_mut().try_for_each(|text| out.write_all(text.drain(..).as_str().as_bytes()))
    };
    for batch in chunks(isa, words).chunks(CHUNKS_AT_ONCE) {
        let jobs = batch.par_iter().zip(&mut next);
        let fill = || jobs.for_each(|(chunk, text)| isa.disassemble_into(chunk, text));
        rayon::join(|| write(&mut ready), fill).0?;
        std::mem::swap(&mut ready, &mut next);
    }
    write(&mut ready)
}

fn target(file: &ElfFile64<LittleEndian>) -> Result<Target, ReadError> {
    let header = file.elf_header();
    if header.e_machine.get(LittleEndian) != elf::EM_AMDGPU {
        return Err(ReadError::NotAmdgpu);
    }
    let machine = u32::from(header.e_flags.get(LittleEndian) as u8);
    Target::from_elf_machine(machine).ok_or(ReadError::UnknownChip(machine))
}

/// Splits code into chunks at instruction boundaries, without decoding all of it.
fn chunks(isa: Isa, words: &[u32]) -> Vec<&[u32]> {
    let guesses = (CHUNK_WORDS..words.len()).step_by(CHUNK_WORDS);
    let cuts = guesses.filter_map(|guess| boundary(isa, words, guess)).chain([words.len()]);
    cuts.scan(0, |start, end| Some(&words[std::mem::replace(start, end)..end])).collect()
}

/// A word soon after `guess` at which an instruction surely starts. One starts at some word of any
/// five in a row, and decoding from each of them soon synchronizes.
fn boundary(isa: Isa, words: &[u32], guess: usize) -> Option<usize> {
    let mut candidates: BTreeSet<usize> = (guess..guess + MAX_INSTRUCTION_WORDS).collect();
    loop {
        let first =
            candidates.pop_first().filter(|&it| it < words.len().min(guess + CHUNK_WORDS / 16))?;
        if candidates.is_empty() {
            return Some(first);
        }
        candidates.insert(first + isa.decode(&words[first..]).map_or(1, |(_, length)| length));
    }
}

fn words(bytes: &[u8]) -> anyhow::Result<Vec<u32>> {
    words_from_bytes(bytes).context("this is not machine code")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_read_as_the_whole_does() {
        let isa = Isa::new(Target::GFX1030, WaveSize::Wave32);
        // Every word of the second could start an instruction, so decoding never synchronizes.
        let mixed = (0..20_000u32).map(|index| index.wrapping_mul(0x9e37_79b9) | 0xff);
        for (words, is_cut) in [(mixed.collect(), true), (vec![0x7e00_02ff; 9000], false)] {
            let chunks = chunks(isa, &words);
            let text: String = chunks.iter().map(|chunk| isa.disassemble(chunk)).collect();
            assert_eq!((text, chunks.len() > 1), (isa.disassemble(&words), is_cut));
        }
    }
}
