//! Checks `lanefold-isa` against `llvm-mc`, on one target at one wave size.

use std::collections::BTreeSet;

use anyhow::Result;
use fastrand::Rng;
use lanefold_isa::Isa;

use super::line::Line;
use super::llvm::{Answer, Llvm};
use super::patterns::major;
use super::samples;

/// The outcome of one kind of comparison.
#[derive(Default)]
pub(super) struct Tally {
    pub cases: usize,
    pub differences: Vec<String>,
}

impl Tally {
    fn count(&mut self, difference: Option<String>) {
        self.cases += 1;
        self.differences.extend(difference);
    }
}

#[derive(Default)]
pub(super) struct Comparison {
    /// Mnemonics that `llvm-mc` printed. We must have each, in the same spelling.
    pub mnemonics: Tally,
    /// Random encodings that go to text and back. We must give the same text and the same bytes.
    pub encodings: Tally,
    /// Random encodings that we decode. `llvm-mc` must assemble our text to the same bytes.
    pub listings: Tally,
    /// Random lines that `llvm-mc` assembles. We must give the same bytes.
    pub accepted: Tally,
    /// Random lines that it refuses. We must refuse them too.
    pub refused: Tally,
    /// Instructions on which both agree, and lines that both refuse, which have no words.
    pub agreed: Vec<Answer>,
}

/// Compares `count` random changes of the examples, which cover every form.
pub(super) fn compare(
    llvm: Llvm,
    examples: &[Answer],
    count: usize,
    seed: u64,
) -> Result<Comparison> {
    let (isa, mut random) = (Isa::new(llvm.target, llvm.wave), Rng::with_seed(seed));
    let templates = examples.iter().cycle().take(count);
    let runs: Vec<_> =
        templates.map(|template| samples::words(llvm.target, template, &mut random)).collect();
    let theirs = if major(llvm.target) < 8 { Vec::new() } else { canonical(llvm, &runs)? };
    let mut comparison = Comparison::default();
    for (answer, again) in theirs.iter().zip(llvm.assemble(&texts(&theirs))?) {
        if again.as_ref().is_some_and(|again| again.words == answer.words) {
            comparison.encodings.count(round_trip(isa, answer).err());
        } else {
            comparison.line(isa, &answer.text, again);
        }
    }

    let ours: Vec<_> = runs.iter().filter_map(|run| disassemble(isa, run)).collect();
    let assembled = llvm.assemble(&texts(&ours))?;
    for (answer, again) in ours.into_iter().zip(assembled) {
        if again.is_some_and(|again| again.words == answer.words) {
            comparison.listings.count(assembles(isa, &answer.text, &answer.words).err());
            comparison.agreed.push(answer);
        } else {
            comparison.listings.count(Some(format!("{answer} does not come back")));
        }
    }

    let templates: Vec<_> =
        examples.iter().chain(&comparison.agreed).filter(|it| !it.words.is_empty()).collect();
    let mut line = || samples::line(&templates[random.usize(..templates.len())].text, &mut random);
    let lines: Vec<String> = (0..count / 2).map(|_| line()).collect();
    for (line, answer) in lines.iter().zip(llvm.assemble(&lines)?) {
        comparison.line(isa, line, answer);
    }
    comparison.mnemonics = mnemonics(isa, examples.iter().chain(&theirs));
    Ok(comparison)
}

/// What the disassembler makes of some words, once the bits that it ignores are cleared.
fn canonical(llvm: Llvm, runs: &[Vec<u32>]) -> Result<Vec<Answer>> {
    let cleared = llvm.disassemble(runs)?.into_iter().flatten();
    let cleared: Vec<_> = cleared.filter(|it| !it.text.contains("/*")).map(|it| it.words).collect();
    let again = llvm.disassemble(&cleared)?.into_iter().zip(cleared);
    Ok(again.filter_map(|(answer, words)| answer.filter(|it| it.words == words)).collect())
}

fn texts(answers: &[Answer]) -> Vec<String> {
    answers.iter().map(|answer| answer.text.clone()).collect()
}

fn mnemonics<'a>(isa: Isa, answers: impl Iterator<Item = &'a Answer>) -> Tally {
    let halves = answers.flat_map(|answer| answer.text.split(" :: "));
    let names: BTreeSet<_> = halves.map(|half| Line::parse(half).mnemonic).collect();
    let mut tally = Tally::default();
    for name in names {
        let mut forms = isa.opcode(&name).into_iter().flat_map(|opcode| isa.forms(opcode));
        tally.count((!forms.any(|form| form.mnemonic() == name)).then_some(name));
    }
    tally
}

impl Comparison {
    fn line(&mut self, isa: Isa, line: &str, answer: Option<Answer>) {
        let is_refused = isa.assemble(line).is_err();
        match answer {
            // `llvm-mc` truncates some numbers, so that its bytes do not say what its line does.
            Some(answer)
                if is_refused && disassemble(isa, &answer.words).is_some_and(|it| it != answer) => {
            }
            Some(answer) => self.accepted.count(assembles(isa, line, &answer.words).err()),
            None if is_refused => {
                self.refused.count(None);
                self.agreed.push(Answer { text: line.trim_end().to_owned(), words: Vec::new() });
            }
            None => self.refused.count(Some(format!("`{line}`"))),
        }
    }
}

fn disassemble(isa: Isa, words: &[u32]) -> Option<Answer> {
    let (instruction, length) = isa.decode(words).ok()?;
    Some(Answer { text: isa.display(&instruction).to_string(), words: words[..length].to_vec() })
}

fn round_trip(isa: Isa, expected: &Answer) -> Result<(), String> {
    assembles(isa, &expected.text, &expected.words)?;
    match disassemble(isa, &expected.words) {
        Some(ours) if ours == *expected => Ok(()),
        ours => Err(format!("{expected}: we print {:?}", ours.map(|ours| ours.text))),
    }
}

fn assembles(isa: Isa, line: &str, words: &[u32]) -> Result<(), String> {
    match isa.assemble(line) {
        Ok(ours) if ours == words => Ok(()),
        Ok(ours) => Err(format!("`{line}` {words:08x?}: we give {ours:08x?}")),
        Err(errors) => Err(format!("`{line}` {words:08x?}: {}", errors.first().message())),
    }
}
