//! The stream: a shader's instructions in their final order, encoded, each with a prefix.
//!
//! Once an instruction is encoded, the later passes need to know little about it: its kind, and the
//! registers that it reads and writes. They never insert into the stream. What they want in front
//! of an instruction they write into its [`Prefix`], so a pass that visits a loop a second time
//! just overwrites what it said the first time.

use bitflags::bitflags;
use lanefold_entity::Arena;
use lanefold_isa::{Counter, DelayAlu, DepCtr, Opcode, Register, Unit};

use crate::origin::Origin;

lanefold_entity::entity! {
    /// A place in the stream that a branch can name.
    pub(crate) struct Label = "L";
}

#[derive(Default)]
pub(crate) struct Stream {
    pub items: Vec<Item>,
    /// The machine code of all items.
    pub words: Vec<u32>,
    /// The registers that each item writes, and then those that it reads.
    pub registers: Vec<Register>,
    /// The index of the item at each label.
    pub labels: Arena<Label, u32>,
    /// All flags that some item has.
    pub flags: InstFlags,
}

/// One encoded instruction of the stream.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub opcode: Opcode,
    pub unit: Unit,
    pub flags: InstFlags,
    /// The accesses that it makes, and those that must finish before it.
    pub accesses: Accesses,
    pub awaits: Accesses,
    /// Where it branches to.
    pub target: Option<Label>,
    pub origin: Origin,
    pub prefix: Prefix,
    pub first_word: u32,
    pub first_register: u32,
    pub word_count: u8,
    pub write_count: u8,
    pub read_count: u8,
}

bitflags! {
    /// What the passes over the stream ask about an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct InstFlags: u32 {
        /// It runs on the vector ALU.
        const VALU = 1;
        /// It runs on the transcendental unit, beside other vector instructions.
        const TRANS = 1 << 1;
        /// Its first source comes from another lane.
        const DPP = 1 << 2;
        /// Its last source is a lane mask.
        const READS_MASK = 1 << 3;
        /// It writes exec.
        const WRITES_EXEC = 1 << 4;
        /// It is an image access through a sampler.
        const SAMPLER = 1 << 5;
        /// It writes memory.
        const STORE = 1 << 6;
        /// It is an image access with non-sequential addresses.
        const NSA = 1 << 7;
        /// It is a scalar load through a buffer descriptor.
        const SCALAR_BUFFER_LOAD = 1 << 8;
        /// It interpolates from registers, and can wait for parameter loads by itself.
        const VINTERP = 1 << 9;
        /// It loads a parameter from LDS.
        const PARAMETER_LOAD = 1 << 10;
        /// It exports a position.
        const POSITION = 1 << 11;
        /// It exports a parameter.
        const PARAMETER = 1 << 12;
        /// It exports a primitive.
        const PRIMITIVE = 1 << 13;
        /// It forms a bundle with the next instruction, which depends on its address: nothing may
        /// come between them.
        const BUNDLED_WITH_NEXT = 1 << 14;
        /// Its literal is an offset into the constants, to be made relative to its own address.
        const CONSTANT_OFFSET = 1 << 15;
        /// A branch leads to it.
        const BRANCH_TARGET = 1 << 16;
        /// An `s_nop` follows it.
        const PADDED = 1 << 17;

        /// It could be half of a VOPD instruction.
        const VOPD_CANDIDATE = 1 << 18;
        /// Its first two sources can be exchanged.
        const COMMUTES = 1 << 19;
        /// It has become half of an earlier item.
        const MERGED_INTO_VOPD = 1 << 20;
        /// It is an atomic, or an image query, and so of no type that a clause is made of.
        const NOT_CLAUSABLE = 1 << 21;
        /// It is a sample that may skip the sampler.
        const POINT_SAMPLE = 1 << 22;
        /// It multiplies matrices.
        const MATRIX = 1 << 23;
        /// It exports one of the two sources of blending.
        const DUAL_SOURCE = 1 << 24;
        /// It tests a ray, on a path of its own through the texture unit.
        const RAY = 1 << 25;
        /// It puts its result elsewhere than at the low end of a register.
        const SHIFTS_RESULT = 1 << 26;
    }

    /// Kinds of memory access that a barrier can wait for.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Accesses: u8 {
        /// To workgroup memory.
        const SHARED = 1;
        /// To buffers and images that may change.
        const GLOBAL = 1 << 1;
        /// To the attribute ring.
        const OUTPUT = 1 << 2;
        /// By the scalar unit.
        const SCALAR = 1 << 3;
        /// Reads by the scalar unit of buffers that may change. A vector store could overtake them.
        const SCALAR_READ = 1 << 4;
    }
}

/// Every wait counter, in the order of a [`Wait`]'s counts.
pub(crate) const COUNTERS: [Counter; 7] = {
    use Counter::*;
    [Vm, Vs, Lgkm, Exp, Sample, Bvh, Km]
};

/// How far each wait counter must fall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wait([u8; COUNTERS.len()]);

impl Wait {
    pub(crate) const NONE: Self = Self([u8::MAX; COUNTERS.len()]);

    pub(crate) fn get(self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count != u8::MAX)
    }

    /// The counters that it waits for, each with its count.
    pub(crate) fn counts(self) -> impl Iterator<Item = (Counter, u8)> {
        COUNTERS.into_iter().zip(self.0).filter(|&(_, count)| count != u8::MAX)
    }

    pub(crate) fn take(&mut self, counter: Counter) -> Option<u8> {
        let count = self.get(counter);
        self.0[counter as usize] = u8::MAX;
        count
    }

    pub(crate) fn require(&mut self, counter: Counter, count: u8) {
        self.0[counter as usize] = self.0[counter as usize].min(count);
    }
}

/// What stands in front of an instruction, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Prefix {
    pub wait: Wait,
    pub workaround: Workaround,
    pub delay: Option<DelayAlu>,
    /// The length of the clause that starts here, or zero.
    pub clause: u8,
}

impl Prefix {
    pub(crate) const NONE: Self =
        Self { wait: Wait::NONE, workaround: Workaround::NONE, delay: None, clause: 0 };
}

/// What keeps an instruction clear of hazards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Workaround {
    pub actions: Actions,
    pub depctr: DepCtr,
    pub wait_states: u8,
}

impl Workaround {
    pub(crate) const NONE: Self =
        Self { actions: Actions::empty(), depctr: DepCtr::NONE, wait_states: 0 };
}

bitflags! {
    /// The actions of a workaround, other than wait states and `s_waitcnt_depctr`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Actions: u8 {
        /// `s_waitcnt_vscnt null, 0`.
        const WAIT_VSCNT = 1;
        /// `s_mov_b32 null, 0`.
        const S_MOV_NULL = 1 << 1;
        /// A move of its first source onto itself, which unlike `v_nop` is never dropped.
        const V_MOV = 1 << 2;
        /// A parameter load's own wait for vector results.
        const WAIT_VDST = 1 << 3;
        /// A parameter load's own wait for memory instructions to read their sources.
        const WAIT_VSRC = 1 << 4;
        /// `v_nop`.
        const V_NOP = 1 << 5;
    }
}

/// A reference to an item, with the registers that it writes and reads.
#[derive(Clone, Copy)]
pub(crate) struct ItemRef<'a> {
    pub item: &'a Item,
    pub writes: &'a [Register],
    /// In the order of the operands.
    pub reads: &'a [Register],
}

impl ItemRef<'_> {
    #[inline]
    pub(crate) fn is(self, flags: InstFlags) -> bool {
        self.item.flags.intersects(flags)
    }

    /// Whether it reads exec, explicitly or implicitly.
    pub(crate) fn reads_exec(self) -> bool {
        !self.item.unit.is_scalar() || self.reads.iter().any(|read| read.overlaps(Register::EXEC))
    }

    /// The registers that a store sends to memory.
    pub(crate) fn stored_data(self) -> Option<Register> {
        let mut vectors = self.reads.iter().copied().filter(|read| read.is_vector());
        match self.item.unit {
            _ if !self.is(InstFlags::STORE) => None,
            Unit::Buffer | Unit::Image => vectors.next(),
            Unit::Flat | Unit::Global | Unit::Scratch => vectors.next_back(),
            _ => None,
        }
    }
}

impl Item {
    /// Whether the wave can go on to the next item.
    pub(crate) fn falls_through(&self) -> bool {
        self.opcode.falls_through()
    }
}

impl Stream {
    pub(crate) fn clear(&mut self) {
        self.items.clear();
        self.words.clear();
        self.registers.clear();
        self.labels.clear();
        self.flags = InstFlags::empty();
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> ItemRef<'_> {
        let item = &self.items[index];
        let registers = &self.registers[item.first_register as usize..];
        let (writes, rest) = registers.split_at(item.write_count.into());
        ItemRef { item, writes, reads: &rest[..item.read_count.into()] }
    }

    #[inline]
    pub(crate) fn words_of(&self, item: &Item) -> &[u32] {
        &self.words[item.first_word as usize..][..item.word_count.into()]
    }

    /// A label that is yet to be [bound](Self::bind).
    pub(crate) fn new_label(&mut self) -> Label {
        self.labels.push(u32::MAX)
    }

    /// Puts `label` at the next item.
    pub(crate) fn bind(&mut self, label: Label) {
        self.labels[label] = self.items.len() as u32;
    }

    /// The index of the item at `label`.
    pub(crate) fn position(&self, label: Label) -> usize {
        self.labels[label] as usize
    }

    /// Drops the items that have become halves of others.
    pub(crate) fn remove_merged(&mut self) {
        let is_merged = |item: &Item| item.flags.contains(InstFlags::MERGED_INTO_VOPD);
        let removed: Vec<u32> =
            (0..).zip(&self.items).filter(|it| is_merged(it.1)).map(|it| it.0).collect();
        for position in self.labels.values_mut() {
            *position -= removed.partition_point(|index| index < position) as u32;
        }
        self.items.retain(|item| !is_merged(item));
    }

    /// Marks the items that branches lead to.
    pub(crate) fn mark_targets(&mut self) {
        for index in 0..self.items.len() {
            if let Some(label) = self.items[index].target {
                let position = self.position(label);
                self.items[position].flags |= InstFlags::BRANCH_TARGET;
            }
        }
    }
}
