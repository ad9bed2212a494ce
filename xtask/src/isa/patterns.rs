//! The hand-kept lists beside this file, which speak of mnemonics by pattern.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use lanefold_isa::{Generation, Target};

/// The name of the operation that a target spells `mnemonic`.
pub(super) fn operation_name(target: Target, mnemonic: &str) -> String {
    let rules = rules(include_str!("renames.txt"), target);
    rules.fold(mnemonic.to_owned(), |name, (from, to)| rewrite(&name, from, to).unwrap_or(name))
}

/// The mnemonics of GFX6 and GFX7 that may have the same operands as a later one.
pub(super) fn unlisted_like(target: Target, mnemonic: &str) -> impl Iterator<Item = String> {
    rules(include_str!("unlisted.txt"), target).filter_map(|(from, to)| rewrite(mnemonic, from, to))
}

/// An operation's unit, and its other facts.
pub(super) fn facts(name: &str) -> (&'static str, Vec<&'static str>) {
    let (mut unit, mut facts) = ("", Vec::new());
    for line in lines(include_str!("facts.txt")) {
        let mut words = line.split_whitespace();
        let fact = words.next().expect("the line is not blank");
        for pattern in words.filter(|it| captures(it.trim_start_matches('!'), name).is_some()) {
            facts.retain(|&known| known != fact);
            if fact.contains(char::is_lowercase) {
                unit = fact;
            } else if !pattern.starts_with('!') {
                facts.push(fact);
            }
        }
    }
    (unit, facts)
}

/// The relations between operations, each with its rules as patterns of names: from and to.
pub(super) fn relations() -> BTreeMap<&'static str, Vec<(&'static str, &'static str)>> {
    let mut relations = BTreeMap::<_, Vec<_>>::new();
    for line in lines(include_str!("relations.txt")) {
        let mut words = line.split_whitespace();
        let rules = relations.entry(words.next().expect("the line is not blank")).or_default();
        for word in words {
            match word.split_once('/') {
                Some((a, b)) => rules.extend([(a, b), (b, a)]),
                None => rules.push(word.split_once('>').unwrap_or((word, word))),
            }
        }
    }
    relations
}

/// The lines of a list, without comments and blank ones.
pub(super) fn lines(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
}

/// Reads a range of generations, such as `8-10`.
pub(super) fn generations(text: &str) -> RangeInclusive<u32> {
    let (first, last) = text.split_once('-').expect("generations are written FIRST-LAST");
    first.parse().expect("a generation")..=last.parse().expect("a generation")
}

/// The number in a generation's name, without its minor part.
pub(super) fn major(target: Target) -> u32 {
    match target.generation() {
        Generation::Gfx6 => 6,
        Generation::Gfx7 => 7,
        Generation::Gfx8 => 8,
        Generation::Gfx9 => 9,
        Generation::Gfx10 | Generation::Gfx10_3 => 10,
        Generation::Gfx11 | Generation::Gfx11_5 => 11,
        _ => 12,
    }
}

fn rules(list: &str, target: Target) -> impl Iterator<Item = (&str, &str)> {
    lines(list).filter_map(move |line| {
        let mut words = line.split_whitespace();
        generations(words.next()?)
            .contains(&major(target))
            .then_some((words.next()?, words.next()?))
    })
}

/// `name` in the shape of the pattern `to`, if it has that of `from`.
pub(super) fn rewrite(name: &str, from: &str, to: &str) -> Option<String> {
    let parts = captures(from, name)?;
    if from == to {
        return Some(name.to_owned());
    }
    Some(parts.iter().fold(to.to_owned(), |name, part| name.replacen('*', part, 1)))
}

/// What each `*` of a pattern matches, as little as it can. A `?` matches one character.
fn captures<'a>(pattern: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let Some(first) = pattern.chars().next() else { return text.is_empty().then(Vec::new) };
    match first {
        '*' => (0..=text.len()).find_map(|length| {
            let rest = captures(&pattern[1..], &text[length..])?;
            Some([vec![&text[..length]], rest].concat())
        }),
        '?' => captures(&pattern[1..], text.get(1..)?),
        letter => captures(&pattern[1..], text.strip_prefix(letter)?),
    }
}
