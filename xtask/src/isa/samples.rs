//! Random instructions, as words and as lines. They are made from what `llvm-mc` showed of each
//! opcode, and owe nothing to the tables that they test.

use fastrand::Rng;
use lanefold_isa::Target;

use super::formats::Format;
use super::line::{Line, Registers};
use super::llvm::Answer;
use super::walk::to_words;

/// The most words of NSA addresses that follow an image instruction.
const MAX_NSA_WORDS: usize = 3;

/// Literals that lie near a rule: inline constants of some type, and the ends of 16 bits.
const LITERALS: [u32; 9] =
    [0, 64, 65, 0x3800, 0xffff, 0x3f80_0000, 0x3ff0_0000, 0x3e22_f983, 0xffff_fff0];

#[rustfmt::skip]
const OPERANDS: [&str; 40] = [
    "vcc", "vcc_lo", "vcc_hi", "exec", "exec_lo", "exec_hi", "m0", "null", "off", "src_scc",
    "src_vccz", "src_shared_base", "src_lds_direct", "flat_scratch", "flat_scratch_lo", "xnack_mask",
    "ttmp3", "ttmp[4:5]", "ttmp[12:15]", "tba", "s103", "s[104:105]",
    "0", "1", "-16", "64", "65", "-17", "0.5", "-4.0", "0.15915494", "1.5", "0x1234", "0x1234",
    "0x3800", "0xffff", "0x12345", "0x3f800000", "0x3ff00000", "0xffffffff",
];

/// The same operation in the same format, with other bits changed at random.
pub(super) fn words(target: Target, template: &Answer, random: &mut Rng) -> Vec<u32> {
    let bits = template.bits();
    let base = Format::of(target, bits).expect("the instruction has a format");
    let format = base.extended(bits);
    let mut kept = base.opcode.mask() | u128::from(!(u32::MAX >> base.prefix.len()));
    if let Some(shift) = base.first_source().filter(|_| format.words > base.words) {
        kept |= 0x1fc << shift;
    }
    let mut noise = |count| (0..count).fold(u128::MAX, |noise, _| noise & random.u128(..));
    let [dense, sparse, rare] = [1, 3, 5].map(&mut noise);
    // Most words with all their bits random are no instruction, so some change only a few fields.
    let fields = format.operands.iter().chain(&format.modifiers);
    let chosen = fields.filter(|_| random.u8(..3) == 0).fold(0, |all, it| all | it.bits.mask());
    let flipped = [dense, sparse, rare, dense & chosen, dense & chosen][random.usize(..5)];
    let mut bits = bits ^ flipped & !kept;
    let format = base.extended(bits);
    // `llvm-mc` crashes on the one value of a selection that has no name.
    for field in format.modifiers.iter().filter(|_| format.encoding == "Sdwa") {
        if field.name.ends_with("Sel") && field.bits.read(bits) == 7 {
            bits ^= field.bits.place(1);
        }
    }
    let mut words = to_words(bits, format.words);
    let extra = if format.encoding == "Mimg" && format.words == 2 { MAX_NSA_WORDS } else { 1 };
    words.resize_with(format.words + extra, || match random.u8(..4) {
        0 => LITERALS[random.usize(..LITERALS.len())],
        1 => random.u16(..).into(),
        _ => random.u32(..),
    });
    // It also crashes where the last word looks like an instruction that lacks its literal.
    words.push(0);
    words
}

/// A line with some operands changed, which may well be an error.
pub(super) fn line(template: &str, random: &mut Rng) -> String {
    let halves = template.split(" :: ").map(|half| {
        let mut line = Line::parse(half);
        let (count, is_scalar) = (line.operands.len(), line.mnemonic.starts_with("s_"));
        for (index, operand) in line.operands.iter_mut().enumerate() {
            let new = changed(operand, random);
            // `llvm-mc` takes a read-only register as a result, and a float as any number.
            let is_misparsed = index == 0 && new.starts_with("src_")
                || is_scalar && new.contains('.') && Registers::parse(operand).is_none();
            if random.usize(..count + 1) < 2 && !is_misparsed {
                *operand = new;
            }
        }
        line.to_string()
    });
    halves.collect::<Vec<_>>().join(" :: ")
}

fn changed(operand: &str, random: &mut Rng) -> String {
    let first = if random.u8(..4) == 0 { random.u32(..256) } else { random.u32(..6) };
    match (Registers::parse(operand), random.u8(..12)) {
        (Some(old), 0..3) => Registers { first, ..old }.into(),
        (Some(old), 3..6) => Registers { file: 's', first, half: "", ..old }.into(),
        (Some(old), 6) => Registers { file: ['v', 'a'][random.usize(..2)], ..old }.into(),
        (Some(old), 7) => Registers { count: random.u32(1..5), ..old }.into(),
        (Some(_), 8) if random.bool() => format!("-{operand}"),
        (Some(_), 8) => format!("|{operand}|"),
        (None, 0..6) => operand.to_owned(),
        _ => OPERANDS[random.usize(..OPERANDS.len())].to_owned(),
    }
}
