//! What a copy, collect, split or extract does, one destination register at a time.
//!
//! A collect is ACO's `p_create_vector`, and a [`Transfer`] is like its `copy_operation`.

use lanefold_ir::{Bank, Def, Inst, Operand, Pseudo, Reg, RegClass};
use smallvec::SmallVec;

/// Where some bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// A register, from this byte on.
    Register(Reg),
    Constant(u32),
    Undefined,
}

/// A run of bytes that lies within one source and one destination register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub(super) source: Source,
    pub(super) bytes: u32,
}

impl Part {
    /// The whole register or the constant that holds the bytes.
    pub(super) fn operand(self) -> Operand {
        match self.source {
            Source::Register(reg) => reg_operand(Reg::new(reg.number()), 1),
            Source::Constant(bits) => Operand::constant(bits),
            Source::Undefined => Operand::constant(0),
        }
    }

    /// The byte of [`operand`](Self::operand) at which the run starts.
    pub(super) fn offset(self) -> u32 {
        self.register().map_or(0, Reg::byte)
    }

    pub(super) fn register(self) -> Option<Reg> {
        if let Source::Register(reg) = self.source { Some(reg) } else { None }
    }
}

/// The new contents of one register: its parts end to end, and above them anything.
#[derive(Clone, Debug)]
pub(super) struct Transfer {
    pub(super) to: Reg,
    pub(super) bank: Bank,
    pub(super) parts: SmallVec<[Part; 2]>,
}

impl Transfer {
    /// Where the contents come from, if a plain move can bring them.
    pub(super) fn move_source(&self) -> Option<Source> {
        match self.parts[..] {
            [part] if part.offset() == 0 => Some(part.source),
            _ => None,
        }
    }

    /// Whether the register is right as it is.
    pub(super) fn is_noop(&self) -> bool {
        self.parts.is_empty() || self.move_source() == Some(Source::Register(self.to))
    }

    /// The registers that it reads, its own included.
    pub(super) fn sources(&self) -> impl Iterator<Item = Reg> {
        self.parts.iter().filter_map(|part| Some(Reg::new(part.register()?.number())))
    }

    /// Reads register `new` wherever it read `old`.
    pub(super) fn redirect(&mut self, old: Reg, new: Reg) {
        for part in &mut self.parts {
            if let Some(reg) = part.register().filter(|reg| reg.number() == old.number()) {
                part.source = Source::Register(new.plus_bytes(reg.byte()));
            }
        }
    }

    fn append(&mut self, part: Part) {
        match (self.parts.last_mut(), part.source) {
            (Some(Part { source: Source::Constant(low), bytes }), Source::Constant(high)) => {
                *low |= high << (*bytes * 8);
                *bytes += part.bytes;
            }
            _ => self.parts.push(part),
        }
    }
}

/// Appends the transfers of `inst` that change something.
pub(super) fn decompose(inst: &Inst, transfers: &mut Vec<Transfer>) {
    let (defs, operands) = (inst.defs(), inst.operands());
    match inst.pseudo() {
        Some(Pseudo::Copy) => {
            for (&def, operand) in defs.iter().zip(operands) {
                if def.reg() != operand.reg() {
                    OperandBytes { operands: &[*operand], offset: 0 }.fill(def, transfers);
                }
            }
        }
        Some(Pseudo::Extract) => {
            let offset = operands[1].bits().expect("an extract has a constant offset") as u32;
            OperandBytes { operands: &operands[..1], offset }.fill(defs[0], transfers);
        }
        _ => {
            let mut bytes = OperandBytes { operands, offset: 0 };
            defs.iter().for_each(|&def| bytes.fill(def, transfers));
        }
    }
}

/// The bytes of some operands that have yet to be given to a def.
struct OperandBytes<'a> {
    operands: &'a [Operand],
    offset: u32,
}

impl OperandBytes<'_> {
    fn fill(&mut self, def: Def, transfers: &mut Vec<Transfer>) {
        let (first, class) = (def.reg().expect("every def has a register"), def.class());
        for index in 0..class.registers() {
            let to = first.plus(index);
            let mut transfer = Transfer { to, bank: class.bank(), parts: SmallVec::new() };
            let mut wanted = (class.bytes() - index * 4).min(4);
            while wanted > 0 {
                let part = self.take(wanted);
                wanted -= part.bytes;
                transfer.append(part);
            }
            while transfer.parts.last().is_some_and(|part| part.source == Source::Undefined) {
                transfer.parts.pop();
            }
            if !transfer.is_noop() && !def.is_dead() {
                transfers.push(transfer);
            }
        }
    }

    fn take(&mut self, most: u32) -> Part {
        let Some(&operand) = self.operands.first() else {
            return Part { source: Source::Undefined, bytes: most };
        };
        let size = operand.class().bytes();
        let bytes = most.min(size - self.offset).min(4 - self.offset % 4);
        let source = match (operand.bits(), operand.reg()) {
            (Some(bits), _) => {
                let rest = (bits as i64 >> (self.offset * 8).min(63)) as u32;
                Source::Constant(rest & u32::MAX >> (32 - bytes * 8))
            }
            (None, Some(reg)) => Source::Register(reg.plus_bytes(self.offset)),
            (None, None) => Source::Undefined,
        };
        self.offset += bytes;
        if self.offset == size {
            (self.operands, self.offset) = (&self.operands[1..], 0);
        }
        Part { source, bytes }
    }
}

fn class_at(reg: Reg, registers: u32) -> RegClass {
    RegClass::new(reg.bank(), registers)
}

/// An operand that names `registers` registers from `reg` on.
pub(super) fn reg_operand(reg: Reg, registers: u32) -> Operand {
    Operand::register(reg, class_at(reg, registers))
}

/// A def that names `registers` registers from `reg` on.
pub(super) fn reg_def(reg: Reg, registers: u32) -> Def {
    Def::register(reg, class_at(reg, registers))
}
