//! The finished code, an instruction a row.

use lanefold::{Explanation, Note};
use lanefold_isa::{Isa, Opcode, Unit};

pub(super) struct Row {
    /// Where it starts in the code, in bytes.
    pub(super) offset: u32,
    pub(super) text: String,
    pub(super) role: Role,
    pub(super) note: Note,
    /// The offset that it branches to.
    pub(super) target: Option<u32>,
}

/// What the listing marks an instruction as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Scalar,
    Vector,
    Memory,
    Wait,
    Jump,
    UniformBranch,
    DivergentBranch,
}

pub(super) fn of(explanation: &Explanation) -> Vec<Row> {
    let compiled = explanation.compiled();
    let isa = Isa::new(compiled.metadata().target, compiled.metadata().wave);
    let words = compiled.code_words();
    let (mut rows, mut at) = (Vec::new(), 0);
    while at < words.len() {
        let decoded = isa.decode(&words[at..]);
        let (role, length) =
            decoded.map_or((Role::Wait, 1), |(it, length)| (Role::of(it.opcode()), length));
        let text = isa.disassemble(&words[at..at + length]);
        // A branch counts words from the instruction after it.
        let branches = matches!(role, Role::Jump | Role::UniformBranch | Role::DivergentBranch);
        let target =
            (at + length).checked_add_signed((words[at] as i16).into()).filter(|_| branches);
        let (offset, target) = (at as u32 * 4, target.map(|word| word as u32 * 4));
        rows.push(Row {
            offset,
            text: text.trim().to_owned(),
            role,
            note: explanation.note(offset),
            target,
        });
        at += length;
    }
    rows
}

impl Role {
    /// Whether it matters which lanes run. Waits and scalar copies share their neighbour's note.
    pub(super) fn needs_exec_mask(self) -> bool {
        matches!(self, Self::Vector | Self::Memory)
    }

    fn of(opcode: Opcode) -> Self {
        use Opcode::*;
        match (opcode, opcode.unit()) {
            (s_branch, _) => Self::Jump,
            (s_cbranch_execz | s_cbranch_execnz, _) => Self::DivergentBranch,
            (s_cbranch_scc0 | s_cbranch_scc1 | s_cbranch_vccz | s_cbranch_vccnz, _) => {
                Self::UniformBranch
            }
            (_, Unit::ScalarAlu | Unit::Branch) => Self::Scalar,
            (_, Unit::VectorAlu | Unit::Interpolation) => Self::Vector,
            (_, Unit::Control) => Self::Wait,
            _ => Self::Memory,
        }
    }
}
