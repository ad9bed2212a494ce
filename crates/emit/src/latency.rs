//! A static estimate of how long one wave runs, to compare how well code hides memory latency.
//!
//! The code is read once from top to bottom, whatever its branches do. Each instruction takes a
//! cycle, and a wait stalls until enough of its counter's instructions have returned. The model
//! reads machine code, so it rates any compiler's alike.

use std::collections::VecDeque;

use lanefold_isa::{Counter, Instruction, Isa, Opcode, Waitcnt};

use crate::stream::COUNTERS;

/// Cycles from issue until an instruction returns from memory, if it goes there.
pub(crate) fn memory_latency(opcode: Opcode) -> u32 {
    if opcode.unit().is_memory() { opcode.latency_class().cycles() } else { 0 }
}

/// The estimated cycles of machine code. `s_clause`, `s_delay_alu` and padding cost nothing.
pub fn estimate_cycles(isa: Isa, words: &[u32]) -> u64 {
    let mut returns: [VecDeque<u64>; COUNTERS.len()] = Default::default();
    let (mut now, mut rest) = (0, words);
    while let Some((_, after_word)) = rest.split_first() {
        let Ok((instruction, length)) = isa.decode(rest) else {
            (now, rest) = (now + 1, after_word);
            continue;
        };
        rest = &rest[length..];
        let opcode = instruction.opcode();
        if matches!(opcode, Opcode::s_clause | Opcode::s_delay_alu | Opcode::s_code_end) {
            continue;
        }
        for (counter, queue) in COUNTERS.into_iter().zip(&mut returns) {
            let finished = awaited(&instruction, counter, isa)
                .map_or(0, |left| queue.len().saturating_sub(left.into()));
            now = queue.drain(..finished).fold(now, u64::max);
        }
        let back = now + u64::from(memory_latency(opcode));
        isa.counters(&instruction).for_each(|counter| returns[counter as usize].push_back(back));
        now += 1;
    }
    now
}

/// How far an instruction waits for a counter to fall, if it does.
fn awaited(instruction: &Instruction, counter: Counter, isa: Isa) -> Option<u8> {
    use {Counter::*, Opcode::*};
    let field = instruction.operands().last()?.immediate()?;
    let [high, low] = (field as u16).to_be_bytes();
    match (instruction.opcode(), counter) {
        (s_waitcnt, _) => Waitcnt::from_bits(isa.target().generation(), field).get(counter),
        (s_wait_loadcnt_dscnt, Vm) | (s_wait_storecnt_dscnt, Vs) => Some(high),
        (s_wait_loadcnt_dscnt | s_wait_storecnt_dscnt | s_wait_dscnt, Lgkm)
        | (s_waitcnt_vscnt | s_wait_storecnt, Vs)
        | (s_wait_loadcnt, Vm)
        | (s_wait_samplecnt, Sample)
        | (s_wait_kmcnt, Km) => Some(low),
        _ => None,
    }
}
