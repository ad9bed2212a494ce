//! Small random mutations of bytes, words, SPIR-V and text.

use fastrand::Rng;

const BOUNDARY_VALUES: [u32; 16] =
    [0, 1, 2, 3, 4, 8, 16, 32, 64, 255, 256, 0xffff, 0x1_0000, 0x7fff_ffff, 0x8000_0000, u32::MAX];

const ODD_TOKENS: [&str; 14] = [
    "",
    "-1",
    "0x",
    "1e999",
    "nan",
    "0.5",
    "18446744073709551616",
    "é",
    "\u{feff}",
    "\0",
    "\r",
    "\"",
    "[",
    "\\",
];

const SPIRV_HEADER_WORDS: usize = 5;

/// Drops, repeats, moves or swaps some items, or cuts them short.
fn rearrange<T: Clone>(random: &mut Rng, items: &mut Vec<T>) {
    let Some(from) = random.choice(0..items.len()) else { return };
    let distance = if random.bool() { 4 } else { items.len() };
    let to = random.usize(from.saturating_sub(distance)..items.len().min(from + distance));
    let end = items.len().min(from + random.usize(1..=8));
    match random.u32(..12) {
        0..=2 => drop(items.remove(from)),
        3 => drop(items.drain(from..end)),
        4 | 5 => items.insert(to, items[from].clone()),
        6 => drop(items.splice(to..to, items[from..end].to_vec())),
        7 | 8 => items.swap(from, to),
        9 | 10 => items[to] = items[from].clone(),
        _ => items.truncate(from),
    }
}

fn number(random: &mut Rng, old: u32) -> u32 {
    match random.u32(..8) {
        0 | 1 => BOUNDARY_VALUES[random.usize(..BOUNDARY_VALUES.len())],
        2..=4 => old.wrapping_add_signed(random.i32(-4..=4)),
        5 => old ^ 1 << random.u32(..u32::BITS),
        6 => random.u32(..old.saturating_mul(2).max(1)),
        _ => random.u32(..),
    }
}

pub(super) fn bytes(random: &mut Rng, bytes: &mut Vec<u8>) {
    let Some(at) = random.choice(0..bytes.len()) else { return };
    match (random.u32(..8), bytes[at & !3..].first_chunk_mut()) {
        (0, _) => rearrange(random, bytes),
        (1..=3, Some(word)) => *word = number(random, u32::from_le_bytes(*word)).to_le_bytes(),
        _ => bytes[at] = number(random, bytes[at].into()) as u8,
    }
}

/// Mutates bytes, and keeps whole words of them, as a partial one is refused before any parser.
pub(super) fn words(random: &mut Rng, words: &mut Vec<u8>) {
    bytes(random, words);
    words.truncate(words.len() & !3);
}

/// Mostly keeps instructions whole, so that the mutation reaches beyond the parser.
pub(super) fn spirv(random: &mut Rng, module: &mut Vec<u8>) {
    let words = lanefold::spirv_words(module).expect("mutations keep whole words");
    let (mut instructions, mut rest) =
        (Vec::new(), words.get(SPIRV_HEADER_WORDS..).unwrap_or_default());
    while let Some(first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at((*first as usize >> u16::BITS).clamp(1, rest.len()));
        instructions.push(instruction.to_vec());
    }
    if instructions.is_empty() || random.u32(..10) == 0 {
        return self::words(random, module);
    }
    let other = instructions[random.usize(..instructions.len())].clone();
    let chosen = random.usize(..instructions.len());
    let instruction = &mut instructions[chosen];
    let at = random.usize(..instruction.len()).max(1).min(instruction.len() - 1);
    match random.u32(..10) {
        0 | 1 => rearrange(random, &mut instructions),
        2 => rearrange(random, instruction),
        3 => instruction[0] = if random.bool() { other[0] } else { random.u32(..404) },
        4..=6 => instruction[at] = other[at.min(other.len() - 1)],
        _ => instruction[at] = number(random, instruction[at]),
    }
    module.truncate(SPIRV_HEADER_WORDS * size_of::<u32>());
    for instruction in instructions.iter_mut().filter(|it| !it.is_empty()) {
        instruction[0] =
            (instruction.len() as u32) << u16::BITS | instruction[0] & u32::from(u16::MAX);
        module.extend(instruction.iter().flat_map(|word| word.to_le_bytes()));
    }
}

/// Mutates lines, or the tokens of one. New tokens may come from the text of a `splice_source`.
pub(super) fn text(random: &mut Rng, text: &mut Vec<u8>, splice_source: &[u8]) {
    let (whole, splice_source) =
        (String::from_utf8_lossy(text), String::from_utf8_lossy(splice_source));
    let mut lines: Vec<_> = whole.split('\n').collect();
    let chosen = line_index(random, &lines);
    let splice_lines: Vec<_> =
        (if random.bool() { &splice_source } else { &whole }).split('\n').collect();
    let other = splice_lines[line_index(random, &splice_lines)];
    let mutated = mutate_line(random, lines[chosen], other);
    match random.u32(..8) {
        0 | 1 => rearrange(random, &mut lines),
        2 => lines.insert(chosen, other),
        _ => lines[chosen] = &mutated,
    }
    *text = lines.join("\n").into_bytes();
}

/// Prefers lines that are neither indented data nor comments.
fn line_index(random: &mut Rng, lines: &[&str]) -> usize {
    let is_data_or_comment = |line: &str| {
        line.starts_with('#') || line.bytes().all(|it| it.is_ascii_hexdigit() || it == b' ')
    };
    let mut tries = (0..8).map(|_| random.usize(..lines.len()));
    tries.find(|&index| !is_data_or_comment(lines[index])).unwrap_or(0)
}

fn mutate_line(random: &mut Rng, line: &str, other: &str) -> String {
    let mut tokens = split(line);
    let Some(at) = random.choice(0..tokens.len()) else { return other.to_owned() };
    let numbers = (0..tokens.len()).filter_map(|index| Some((index, tokens[index].parse().ok()?)));
    let renumbered = random.choice(numbers.collect::<Vec<_>>());
    let renumbered = renumbered.map(|(index, old)| (index, number(random, old).to_string()));
    match (random.u32(..8), &renumbered) {
        (0..=3, Some((index, new))) => tokens[*index] = new,
        (4, _) => tokens[at] = ODD_TOKENS[random.usize(..ODD_TOKENS.len())],
        (5, _) => rearrange(random, &mut tokens),
        _ => {
            let candidates = split(other);
            tokens[at] = candidates
                .get(at)
                .copied()
                .filter(|_| random.bool())
                .or(random.choice(candidates))
                .unwrap_or("");
        }
    }
    tokens.concat()
}

/// Runs of digits, runs of letters, and single other characters.
fn split(mut line: &str) -> Vec<&str> {
    let class = |it: char| (it.is_ascii_digit(), it.is_ascii_alphabetic() || it == '_');
    let mut tokens = Vec::new();
    while let Some(first) = line.chars().next() {
        let length = match class(first) {
            (false, false) => first.len_utf8(),
            own => line.find(|it| class(it) != own).unwrap_or(line.len()),
        };
        tokens.push(&line[..length]);
        line = &line[length..];
    }
    tokens
}
