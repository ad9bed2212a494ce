//! The assembler: writes each item behind its prefix, and then fixes up branch offsets.

use lanefold_isa::{
    Counter, DepCtr, EncodeError, Feature, Instruction, Isa, Modifier, Opcode, Quirk, Register,
    Target, Waitcnt,
};

use crate::stream::{Actions, COUNTERS, InstFlags, ItemRef, Prefix, Stream, Wait};

/// The displacement that [`Quirk::BranchOffset3f`] forbids.
const BAD_DISPLACEMENT: i64 = 0x3f;
const WORD_BYTES: usize = 4;
/// The most wait states of one `s_nop` on every generation.
const MAX_WAIT_STATES: u8 = 8;

/// Machine code, and where each item went.
#[derive(Default)]
pub(crate) struct Code {
    pub words: Vec<u32>,
    /// For each item, the word at which its prefix starts; and then the end of the last.
    pub starts: Vec<u32>,
    pub instructions: u32,
    /// The items that are branches.
    branches: Vec<usize>,
    /// The words that hold offsets into the constants, each with the word that it counts from.
    constant_offsets: Vec<(usize, usize)>,
}

/// Whether every branch offset fits its 16 bits.
#[derive(PartialEq)]
pub(crate) enum BranchRange {
    InRange,
    OutOfRange,
}

impl Code {
    pub(crate) fn assemble(
        &mut self,
        stream: &mut Stream,
        isa: Isa,
    ) -> Result<BranchRange, EncodeError> {
        loop {
            self.write(stream, isa)?;
            if !(isa.target().has(Quirk::BranchOffset3f) && self.pad_bad_branches(stream)) {
                break;
            }
        }
        for &branch in &self.branches {
            let Ok(displacement) = i16::try_from(self.displacement(stream, branch)) else {
                return Ok(BranchRange::OutOfRange);
            };
            let word = self.end_of(stream, branch) - 1;
            self.words[word] |= u32::from(displacement as u16);
        }
        Ok(BranchRange::InRange)
    }

    /// The code's bytes, with the padding that prefetching needs, and then the constants.
    pub(crate) fn finish(&mut self, target: Target, constants: &[u8]) -> Vec<u8> {
        let fetched = target.prefetched_bytes(self.words.len() * WORD_BYTES);
        self.words.resize(fetched / WORD_BYTES, target.padding_word());
        for &(word, base) in &self.constant_offsets {
            self.words[word] =
                self.words[word].wrapping_add(((self.words.len() - base) * WORD_BYTES) as u32);
        }
        let mut bytes =
            Vec::with_capacity(self.words.len() * WORD_BYTES + constants.len() + WORD_BYTES);
        bytes.extend(self.words.iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend_from_slice(constants);
        bytes.resize(bytes.len().next_multiple_of(WORD_BYTES), 0);
        bytes
    }

    /// The word after an item itself, which is where a branch counts from.
    fn end_of(&self, stream: &Stream, index: usize) -> usize {
        self.starts[index + 1] as usize
            - usize::from(stream.items[index].flags.contains(InstFlags::PADDED))
    }

    fn displacement(&self, stream: &Stream, branch: usize) -> i64 {
        let target = stream.items[branch].target.map_or(branch + 1, |label| stream.position(label));
        i64::from(self.starts[target]) - self.end_of(stream, branch) as i64
    }

    /// Padding only ever lengthens a branch, so each needs it at most once.
    fn pad_bad_branches(&self, stream: &mut Stream) -> bool {
        let is_bad = |branch: &usize| self.displacement(stream, *branch) == BAD_DISPLACEMENT;
        let bad: Vec<usize> = self.branches.iter().copied().filter(is_bad).collect();
        bad.iter().for_each(|&branch| stream.items[branch].flags |= InstFlags::PADDED);
        !bad.is_empty()
    }

    fn write(&mut self, stream: &Stream, isa: Isa) -> Result<(), EncodeError> {
        self.words.clear();
        self.starts.clear();
        self.branches.clear();
        self.constant_offsets.clear();
        self.instructions = stream.items.len() as u32;
        for (index, item) in stream.items.iter().enumerate() {
            let start = self.words.len();
            self.starts.push(start as u32);
            if item.prefix == Prefix::NONE {
                stream.words_of(item).iter().for_each(|&word| self.words.push(word));
            } else {
                self.write_prefixed(stream.get(index), stream.words_of(item), isa)?;
            }
            if item.target.is_some() {
                self.branches.push(index);
            }
            if item.flags.contains(InstFlags::CONSTANT_OFFSET) {
                self.constant_offsets.push((self.words.len() - 1, start));
            }
            if item.flags.contains(InstFlags::PADDED) {
                self.put(Instruction::new(Opcode::s_nop).arg(0), isa)?;
            }
        }
        self.starts.push(self.words.len() as u32);
        Ok(())
    }

    fn put(&mut self, instruction: Instruction, isa: Isa) -> Result<(), EncodeError> {
        self.words.extend_from_slice(&isa.encode(&instruction)?);
        self.instructions += 1;
        Ok(())
    }

    fn write_prefixed(
        &mut self,
        inst: ItemRef,
        words: &[u32],
        isa: Isa,
    ) -> Result<(), EncodeError> {
        let Prefix { mut wait, workaround, delay, clause } = inst.item.prefix;
        let own_wait = inst.is(InstFlags::VINTERP).then(|| wait.take(Counter::Exp)).flatten();
        if workaround.actions.contains(Actions::WAIT_VSCNT) {
            wait.require(Counter::Vs, 0);
        }
        if wait != Wait::NONE {
            self.write_wait(wait, isa)?;
        }
        if workaround.actions.contains(Actions::S_MOV_NULL) {
            self.put(Instruction::new(Opcode::s_mov_b32).arg(Register::NULL).arg(0), isa)?;
        }
        if workaround.depctr != DepCtr::NONE {
            let counts = workaround.depctr.on(isa.target().generation());
            self.put(Instruction::new(Opcode::s_waitcnt_depctr).arg(counts), isa)?;
        }
        // This reads a source of the instruction, so it too must stand behind the wait.
        if workaround.actions.contains(Actions::V_MOV) {
            let register = inst.reads.first().copied().unwrap_or(Register::vgpr(0));
            self.put(Instruction::new(Opcode::v_mov_b32).arg(register).arg(register), isa)?;
        }
        if workaround.actions.contains(Actions::V_NOP) {
            self.put(Instruction::new(Opcode::v_nop), isa)?;
        }
        for before in (0..workaround.wait_states).step_by(MAX_WAIT_STATES.into()) {
            let states = (workaround.wait_states - before).min(MAX_WAIT_STATES);
            self.put(Instruction::new(Opcode::s_nop).arg(i32::from(states - 1)), isa)?;
        }
        if let Some(delay) = delay {
            self.put(Instruction::new(Opcode::s_delay_alu).arg(delay), isa)?;
        }
        if clause > 0 {
            self.put(Instruction::new(Opcode::s_clause).arg(i32::from(clause - 1)), isa)?;
        }

        let fields = [
            (Modifier::WaitExp, own_wait),
            (Modifier::WaitVdst, workaround.actions.contains(Actions::WAIT_VDST).then_some(0)),
            (Modifier::WaitVsrc, workaround.actions.contains(Actions::WAIT_VSRC).then_some(0)),
        ];
        if fields.iter().all(|(_, count)| count.is_none()) {
            self.words.extend_from_slice(words);
            return Ok(());
        }
        let (mut instruction, _) = isa.decode(words).expect("what was encoded can be decoded");
        for (field, count) in fields {
            count.inspect(|&count| instruction.set(field, count));
        }
        self.words.extend_from_slice(&isa.encode(&instruction)?);
        Ok(())
    }

    fn write_wait(&mut self, mut wait: Wait, isa: Isa) -> Result<(), EncodeError> {
        use Opcode::*;
        if !isa.target().has(Feature::SplitCounters) {
            if let Some(count) = wait.take(Counter::Vs) {
                self.put(
                    Instruction::new(s_waitcnt_vscnt).arg(Register::NULL).arg(i32::from(count)),
                    isa,
                )?;
            }
            if wait == Wait::NONE {
                return Ok(());
            }
            let with = |packed: Waitcnt, (counter, count)| packed.with(counter, count);
            let packed = wait.counts().fold(Waitcnt::new(isa.target().generation()), with);
            return self.put(Instruction::new(s_waitcnt).arg(packed), isa);
        }
        for (counter, opcode) in
            [(Counter::Vm, s_wait_loadcnt_dscnt), (Counter::Vs, s_wait_storecnt_dscnt)]
        {
            if let (Some(memory), Some(lds)) = (wait.get(counter), wait.get(Counter::Lgkm)) {
                self.put(
                    Instruction::new(opcode).arg(i32::from(u16::from_be_bytes([memory, lds]))),
                    isa,
                )?;
                wait.take(counter);
                wait.take(Counter::Lgkm);
            }
        }
        let opcodes = [
            s_wait_loadcnt,
            s_wait_storecnt,
            s_wait_dscnt,
            s_wait_expcnt,
            s_wait_samplecnt,
            s_wait_bvhcnt,
            s_wait_kmcnt,
        ];
        for (counter, opcode) in COUNTERS.into_iter().zip(opcodes) {
            if let Some(count) = wait.get(counter) {
                self.put(Instruction::new(opcode).arg(i32::from(count)), isa)?;
            }
        }
        Ok(())
    }
}
