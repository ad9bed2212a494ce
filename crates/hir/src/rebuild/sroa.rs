//! Scalar replacement of aggregates (SROA): takes private arrays out of memory.
//!
//! An array that only ever holds constants becomes a constant table. One that is small, or has only
//! constant indices, becomes SSA variables, among which a dynamic index selects.
//!
//! ```text
//! store private array0, 0, %a, %b          %second = ieq %i, 4
//! %x = load private array0, %i             %x = select %second, %b, %a
//! ```

use lanefold_entity::SideTable;
use smallvec::SmallVec;

use super::Phase;
use crate::builder::{AluBuilder, Builder, ValueList, Variable, split_offset, split_stride};
use crate::ir::*;

/// The largest array that selects may stand in for.
pub(super) const SELECT_LIMIT: u32 = 256;
/// The largest array of constants for which selects cost less than a load.
const CONSTANT_SELECT_LIMIT: u32 = 16;
/// The largest array that is taken out of memory at all.
const PROMOTE_LIMIT: u32 = 1 << 16;

type Candidates = SmallVec<[(usize, Value); 4]>;

/// What replaces an array.
#[derive(Clone, Default)]
pub(super) enum Replacement {
    /// It stays in scratch memory.
    #[default]
    None,
    /// Nothing reads it, so its stores are dead.
    Dead,
    /// A constant table.
    Table,
    Variables(Scalars),
}

/// A variable for each `piece` of an array, made when it is first needed.
#[derive(Clone)]
pub(super) struct Scalars {
    piece: Type,
    variables: Vec<Option<Variable>>,
}

#[derive(Clone, Default)]
struct Usage {
    is_read: bool,
    is_indexed: bool,
    must_stay_in_memory: bool,
    /// The largest power of two that divides the size and the place of every element.
    piece_bytes: Option<u32>,
    has_non_constant: bool,
    /// The constant that each byte is set to.
    contents: Vec<Option<u8>>,
}

/// Chooses a replacement for each array, and fills in the contents of those that become tables.
pub(super) fn plan(body: &mut Body, phase: Phase) -> SideTable<ArrayId, Replacement> {
    let mut usages = SideTable::<ArrayId, Usage>::new();
    for value in body.values().take_while(|_| !body.arrays.is_empty()) {
        if let Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) = body[value].op
            && access.space == Space::Private
            && let Op::Array(array) = body[body.args(value)[0]].op
        {
            usages[array].record(body, value, access, body.arrays[array].bytes);
        }
    }
    let mut replacements = SideTable::new();
    for id in body.arrays.keys() {
        let (array, usage) = (&mut body.arrays[id], &usages[id]);
        let Some(piece_bytes) = usage.piece_bytes.filter(|_| !array.pinned) else { continue };
        replacements[id] = if !usage.is_read {
            Replacement::Dead
        } else if usage.must_stay_in_memory {
            Replacement::None
        } else if !usage.has_non_constant && array.bytes > CONSTANT_SELECT_LIMIT {
            let byte = |index| usage.contents.get(index).copied().flatten().unwrap_or(0);
            array.contents = Some((0..array.bytes as usize).map(byte).collect());
            Replacement::Table
        } else if !usage.is_indexed || (array.bytes <= SELECT_LIMIT && phase == Phase::Last) {
            let piece =
                Type::with_bits(piece_bytes * 8).expect("a piece is no wider than an element");
            Replacement::Variables(Scalars {
                piece,
                variables: vec![None; (array.bytes / piece_bytes) as usize],
            })
        } else {
            Replacement::None
        };
    }
    replacements
}

impl Usage {
    fn record(&mut self, body: &Body, value: Value, access: Access, bytes: u32) {
        let MemoryArgs { offset, data, .. } = body.memory_args(value);
        let start = body.constant(offset).map(|offset| access.offset.wrapping_add(offset as u32));
        let align = start.map_or(access.align.into(), |start| 1 << (start | 8).trailing_zeros());
        let piece_bytes = access.element.bytes().min(align);
        self.piece_bytes = Some(self.piece_bytes.map_or(piece_bytes, |old| old.min(piece_bytes)));
        self.is_read |= !matches!(body[value].op, Op::Store(_));
        self.is_indexed |= start.is_none();
        self.must_stay_in_memory |=
            bytes > PROMOTE_LIMIT || matches!(body[value].op, Op::Atomic(..));
        if self.must_stay_in_memory || self.has_non_constant || data.is_empty() {
            return;
        }
        self.contents.resize(bytes as usize, None);
        let size = access.element.bytes() as usize;
        for (index, &element) in data.iter().enumerate() {
            let (Some(start), Some(bits)) = (start, body.constant(element)) else {
                self.has_non_constant = true;
                return;
            };
            let slots = self.contents.iter_mut().skip(start as usize + index * size).take(size);
            for (slot, byte) in slots.zip(bits.to_le_bytes()) {
                self.has_non_constant |= slot.replace(byte).is_some_and(|old| old != byte);
            }
        }
    }
}

impl Scalars {
    pub(super) fn load(&mut self, b: &mut Builder, access: Access, offset: Value) -> ValueList {
        let pieces_each = (access.element.bytes() / self.piece.bytes()) as usize;
        let mut pieces =
            ValueList::from_elem(b.undef(self.piece), pieces_each * usize::from(access.count));
        for (first, condition) in self.candidates(b, access, offset) {
            for (index, piece) in pieces.iter_mut().enumerate() {
                let variable = self.variable(b, first + index);
                let value = b.read(variable);
                *piece = b.select(condition, value, *piece);
            }
        }
        pieces.chunks(pieces_each).map(|pieces| pack(b, pieces)).collect()
    }

    pub(super) fn store(&mut self, b: &mut Builder, access: Access, offset: Value, data: &[Value]) {
        let mut pieces = ValueList::from_slice(data);
        while b.type_of(pieces[0]) != self.piece {
            let halves = pieces.iter().flat_map(|&piece| {
                let high = b.unary(Alu::High, piece);
                [b.convert(Alu::Truncate, b.type_of(high), piece), high]
            });
            pieces = halves.collect();
        }
        for (first, condition) in self.candidates(b, access, offset) {
            for (index, &piece) in pieces.iter().enumerate() {
                let variable = self.variable(b, first + index);
                let old =
                    if b.as_constant(condition) == Some(1) { piece } else { b.read(variable) };
                let new = b.select(condition, piece, old);
                b.write(variable, new);
            }
        }
    }

    /// The pieces at which an access may begin, each with the condition under which it does.
    fn candidates(&self, b: &mut Builder, access: Access, offset: Value) -> Candidates {
        let piece = self.piece.bytes();
        let room = (self.variables.len() as u32 * piece).checked_sub(access.bytes());
        let Some(last) = room else { return Candidates::new() };
        let (offset, constant) = split_offset(&mut b.rewriter(), offset);
        let constant = constant.wrapping_add(access.offset);
        if let Some(start) = b.as_constant(offset).map(|bits| constant.wrapping_add(bits as u32)) {
            return Candidates::from_iter(
                (start <= last).then(|| ((start / piece) as usize, b.bool(true))),
            );
        }
        let (index, stride, divisor) = split_stride(&b.rewriter(), offset);
        let starts = (0..=last).step_by(piece as usize).filter_map(|start| {
            let distance = u64::from(start.wrapping_sub(constant));
            let wanted = distance.is_multiple_of(divisor).then(|| distance / stride)?;
            let condition = b.binary_with(Alu::IEq, index, wanted);
            (b.as_constant(condition) != Some(0)).then_some(((start / piece) as usize, condition))
        });
        starts.collect()
    }

    fn variable(&mut self, b: &mut Builder, index: usize) -> Variable {
        *self.variables[index].get_or_insert_with(|| b.variable(self.piece))
    }
}

/// The value of which `pieces` are the parts, lowest first.
fn pack(b: &mut Builder, pieces: &[Value]) -> Value {
    if let &[whole] = pieces {
        return whole;
    }
    let (low, high) = pieces.split_at(pieces.len() / 2);
    let (low, high) = (pack(b, low), pack(b, high));
    b.binary(Alu::Pack, low, high)
}
