//! Dual issue (VOPD): from GFX11, a wave of 32 lanes can run two simple vector instructions as one.
//!
//! Each instruction that could be half of a pair looks a little way ahead for a partner that can
//! move up to it. Whether their registers lie in the right banks is for the encoder to say; what
//! can be encoded and still goes wrong is ruled out here.
//!
//! ```text
//! v_mul_f32 v0, v2, v3
//! s_mov_b32 s0, 0         ->    v_dual_mul_f32 v0, v2, v3 :: v_dual_add_f32 v1, v4, v5
//! v_add_f32 v1, v4, v5          s_mov_b32 s0, 0
//! ```

use lanefold_isa::{Instruction, Isa, Operand, Quirk, Register, Target, Unit, Words};

use crate::registers::{RegisterSet, overlaps_any};
use crate::stream::{InstFlags, ItemRef, Stream};

/// How many instructions ahead a partner may stand.
const WINDOW: usize = 8;

/// Forms VOPD pairs in a stream whose branch targets are marked.
pub(crate) fn pair(stream: &mut Stream, isa: Isa) {
    for first in 0..stream.items.len() {
        let Some((second, words)) = find_partner(stream, first, isa) else { continue };
        let (a, b) = (stream.get(first), stream.get(second));
        let (write_count, read_count) =
            (a.writes.len() + b.writes.len(), a.reads.len() + b.reads.len());
        let registers: smallvec::SmallVec<[Register; 8]> =
            [a.writes, b.writes, a.reads, b.reads].into_iter().flatten().copied().collect();

        let item = &mut stream.items[first];
        (item.first_word, item.word_count) = (stream.words.len() as u32, words.len() as u8);
        (item.first_register, item.write_count, item.read_count) =
            (stream.registers.len() as u32, write_count as u8, read_count as u8);
        stream.words.extend_from_slice(&words);
        stream.registers.extend_from_slice(&registers);
        stream.items[second].flags = InstFlags::MERGED_INTO_VOPD;
    }
    stream.remove_merged();
}

fn find_partner(stream: &Stream, first: usize, isa: Isa) -> Option<(usize, Words)> {
    let first_inst = stream.get(first);
    if !first_inst.is(InstFlags::VOPD_CANDIDATE) {
        return None;
    }
    // What the instructions that a partner would pass write, and what they read or write.
    let (mut written, mut used) = (RegisterSet::default(), RegisterSet::default());
    written.extend(first_inst.writes);
    used.extend(first_inst.writes);
    for second in first + 1..stream.items.len().min(first + 1 + WINDOW) {
        let inst = stream.get(second);
        let is_alu = matches!(inst.item.unit, Unit::VectorAlu | Unit::ScalarAlu);
        if inst.is(InstFlags::MERGED_INTO_VOPD) {
            continue;
        } else if !is_alu
            || inst.is(InstFlags::BRANCH_TARGET | InstFlags::WRITES_EXEC)
            || !inst.item.awaits.is_empty()
        {
            return None;
        }
        if inst.is(InstFlags::VOPD_CANDIDATE)
            && (inst.writes[0].code() ^ first_inst.writes[0].code()) & 1 == 1
            && !written.touches_any(inst.reads)
            && !used.touches_any(inst.writes)
            && let Some(words) = encode_pair(stream, first_inst, inst, isa)
        {
            return Some((second, words));
        }
        written.extend(inst.writes);
        used.extend(inst.writes);
        used.extend(inst.reads);
    }
    None
}

/// The two as one, in either order and with their sources commuted or not.
fn encode_pair(stream: &Stream, first: ItemRef, second: ItemRef, isa: Isa) -> Option<Words> {
    let halves = |inst: ItemRef| {
        let (instruction, _) = isa.decode(stream.words_of(inst.item)).ok()?;
        if isa.target().has(Quirk::VopdScalarSources) && scalar_sources(&instruction) > 1 {
            return None;
        }
        Some([
            Some(without_modifiers(&instruction, false)),
            inst.is(InstFlags::COMMUTES).then(|| without_modifiers(&instruction, true)),
        ])
    };
    let (firsts, seconds) = (halves(first)?, halves(second)?);
    // The half that issues first must not overwrite a source of the other.
    let may_reverse = !overlaps_any(second.writes[0], first.reads);
    firsts.iter().flatten().find_map(|a| {
        seconds.iter().flatten().filter(|b| is_interlocked(a, b, isa.target())).find_map(|b| {
            let encode = |x, y| isa.encode(&Instruction::dual(x, y)).ok();
            encode(a, b).or_else(|| encode(b, a).filter(|_| may_reverse))
        })
    })
}

/// The scalar registers and literals that an instruction reads.
fn scalar_sources(instruction: &Instruction) -> usize {
    let is_scalar = |operand: &Operand| match operand {
        Operand::Register(register) => !register.is_vector(),
        _ => matches!(operand, Operand::Literal(_)),
    };
    instruction.operands().filter(is_scalar).count()
}

/// Whether the pair will wait for all of its sources, despite [`Quirk::VopdInterlock`].
fn is_interlocked(a: &Instruction, b: &Instruction, target: Target) -> bool {
    let parities = |half: &Instruction| {
        // The register that `v_fmamk_f32` adds is a third source, and stands after its constant.
        [1, 2].map(|at| {
            let register = half.operands().nth(at)?.register()?;
            register.is_vector().then_some(register.index() % 2)
        })
    };
    let mut slots = parities(a).into_iter().zip(parities(b));
    !target.has(Quirk::VopdInterlock) || slots.all(|(a, b)| a.is_none() || a != b)
}

/// An instruction's opcode and operands alone, perhaps with its first two sources exchanged.
fn without_modifiers(instruction: &Instruction, commute: bool) -> Instruction {
    let mut operands: smallvec::SmallVec<[_; 4]> = instruction.operands().collect();
    if commute {
        operands.swap(1, 2);
    }
    operands.into_iter().fold(Instruction::new(instruction.opcode()), Instruction::arg)
}
