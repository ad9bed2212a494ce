//! An ALU source with its modifiers: which lane it is read from, which part, and with what sign.

use lanefold_isa::{DppControl, Half, Instruction, Modifier, Operand, Select, Type};

use crate::alu::{DataType, Operation};
use crate::float::Precision;
use crate::operand::Value;
use crate::wave::{MAX_LANES, Wave};

/// For each lane, the lane that it reads; [`NO_LANE`] where there is none.
pub(super) type Permutation = [u8; MAX_LANES];

const NO_LANE: u8 = u8::MAX;
const ROW: usize = 16;

/// A sub-dword selection: the byte, word or dword of a register that SDWA or `op_sel` picks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SubdwordSel {
    pub(super) shift: u32,
    pub(super) bits: u32,
}

impl SubdwordSel {
    pub(super) const DWORD: Self = Self { shift: 0, bits: 32 };

    pub(super) fn half(high: bool) -> Self {
        Self { shift: if high { 16 } else { 0 }, bits: 16 }
    }

    /// The part that an SDWA selector names, if the instruction has it.
    pub(super) fn selected(instruction: &Instruction, selector: Modifier) -> Option<Self> {
        let select = Select::from_bits(instruction.modifier(selector));
        Some(match select.filter(|_| instruction.has(selector))? {
            Select::Dword => Self::DWORD,
            Select::Word0 => Self::half(false),
            Select::Word1 => Self::half(true),
            byte => Self { shift: 8 * byte as u32, bits: 8 },
        })
    }

    /// The half that a 16-bit operand names, by its register or by its bit of `op_sel`.
    pub(super) fn named_half(instruction: &Instruction, bit: usize, operand: Operand) -> Self {
        let by_name = operand.register().and_then(|it| it.half()) == Some(Half::High);
        Self::half(by_name || has_bit(instruction, Modifier::OpSel, bit))
    }

    #[inline(always)]
    pub(super) fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits) << self.shift
    }

    #[inline(always)]
    pub(super) fn extract(self, word: u32, signed: bool) -> u32 {
        let raised = word << (32 - self.bits - self.shift);
        let kept = if signed { u32::MAX } else { u32::MAX >> (32 - self.bits) };
        (raised as i32 >> (32 - self.bits)) as u32 & kept
    }

    #[inline(always)]
    pub(super) fn insert(self, word: u32, value: u32) -> u32 {
        word & !self.mask() | value << self.shift & self.mask()
    }
}

#[derive(Clone)]
pub(super) struct Source {
    pub(super) value: Value,
    pub(super) permutation: Option<Box<Permutation>>,
    pub(super) part: SubdwordSel,
    pub(super) sign_extends: bool,
    pub(super) wide: bool,
    /// The bits that `abs` clears.
    pub(super) abs_mask: u64,
    /// The bits that `neg` flips.
    pub(super) neg_mask: u64,
}

impl Source {
    /// An operand without modifiers.
    pub(super) fn plain(operand: Operand, kind: DataType) -> Self {
        let ty = match kind {
            DataType::Float(Precision::Half) | DataType::PackedF16 => Type::F16x2,
            DataType::Float(Precision::Double) => Type::F64,
            _ if kind.bits() == 64 => Type::I64,
            _ => Type::I32,
        };
        let value = match operand {
            Operand::Literal(word) if kind == DataType::Signed(64) => {
                Value::Constant(word as i32 as u64)
            }
            _ => Value::new(operand, ty),
        };
        let wide = kind.bits() == 64;
        let part = SubdwordSel::DWORD;
        Self { value, permutation: None, part, sign_extends: false, wide, abs_mask: 0, neg_mask: 0 }
    }

    /// The source numbered `index` of an instruction that is not packed.
    pub(super) fn new(
        instruction: &Instruction,
        index: usize,
        operand: Operand,
        kind: DataType,
    ) -> Self {
        let has = |modifier| has_bit(instruction, modifier, index);
        let selector = [Modifier::Src0Sel, Modifier::Src1Sel].get(index);
        let mut source = Self::plain(operand, kind);
        if let Some(part) = selector.and_then(|&it| SubdwordSel::selected(instruction, it)) {
            (source.part, source.sign_extends) = (part, has(Modifier::Sext));
        } else if SubdwordSel::named_half(instruction, index, operand) == SubdwordSel::half(true) {
            source.part = SubdwordSel::half(true);
        }
        let sign = |set: bool, bits: u32| u64::from(set) << (bits - 1);
        source.abs_mask = sign(has(Modifier::Abs), kind.bits());
        source.neg_mask = if kind == DataType::PackedF16 {
            let both = has(Modifier::Neg);
            sign(both || has(Modifier::NegLo), 16) | sign(both || has(Modifier::NegHi), 32)
        } else if kind.precision().is_some() {
            sign(has(Modifier::Neg) || has(Modifier::NegLo), kind.bits())
        } else {
            sign(has(Modifier::Neg), kind.bits())
        };
        source
    }

    /// The source numbered `index` of the low or the high result of a packed instruction.
    pub(super) fn packed(
        instruction: &Instruction,
        index: usize,
        operand: Operand,
        kind: DataType,
        high: bool,
    ) -> Self {
        let has = |modifier| has_bit(instruction, modifier, index);
        let (reads_high, negated) = if high {
            (has(Modifier::OpSelHi) || !instruction.has(Modifier::OpSelHi), has(Modifier::NegHi))
        } else {
            (has(Modifier::OpSel), has(Modifier::NegLo))
        };
        let neg_mask = u64::from(negated) << 15;
        Self { part: SubdwordSel::half(reads_high), neg_mask, ..Self::plain(operand, kind) }
    }

    /// The same for an instruction on packed 32-bit values. A constant fills only the low one.
    pub(super) fn packed_dword(
        instruction: &Instruction,
        index: usize,
        operand: Operand,
        high: bool,
    ) -> Self {
        let [select, negate] = if high {
            [Modifier::OpSelHi, Modifier::NegHi]
        } else {
            [Modifier::OpSel, Modifier::NegLo]
        };
        let low = Self::plain(operand, DataType::F32);
        let value = match low.value {
            value if !has_bit(instruction, select, index) => value,
            Value::Vector(vgpr) => Value::Vector(vgpr + 1),
            Value::Scalar(sgpr) => Value::Scalar(sgpr + 1),
            _ => Value::Constant(0),
        };
        Self { value, neg_mask: u64::from(has_bit(instruction, negate, index)) << 31, ..low }
    }

    #[inline]
    pub(super) fn read(&self, wave: &Wave, lane: usize) -> u64 {
        let lane =
            self.permutation.as_ref().map_or(lane, |from| usize::from(from[lane]) % MAX_LANES);
        let mut bits = self.value.read(wave, lane, self.wide);
        if self.part.bits < 32 {
            bits = self.part.extract(bits as u32, self.sign_extends).into();
        }
        bits & !self.abs_mask ^ self.neg_mask
    }
}

pub(super) fn has_bit(instruction: &Instruction, modifier: Modifier, bit: usize) -> bool {
    instruction.modifier(modifier) >> bit & 1 != 0
}

pub(super) fn apply_output_modifiers(operation: &mut Operation, instruction: &Instruction) {
    operation.clamp = instruction.has(Modifier::Clamp);
    operation.omod = [0, 1, 2, -1][instruction.modifier(Modifier::Omod) as usize % 4];
}

/// The DPP controls for lanes whose source lane is invalid or inactive.
#[derive(Clone, Copy)]
pub(super) struct Dpp {
    /// The lanes that the row and bank masks enable.
    enabled: u64,
    fetch_inactive: bool,
    /// A lane with nothing to read reads zero, rather than being disabled.
    bound_ctrl: bool,
}

impl Dpp {
    /// The instruction's controls and the lanes that its first source reads, if it uses DPP.
    pub(super) fn new(instruction: &Instruction) -> Option<(Self, Permutation)> {
        let fetch_inactive = instruction.has(Modifier::FetchInactive);
        if instruction.has(Modifier::Dpp8) {
            let selectors = instruction.modifier(Modifier::Dpp8);
            let from = |lane: usize| (lane & !7) as u8 | (selectors >> (lane % 8 * 3)) as u8 & 7;
            let dpp = Self { enabled: u64::MAX, fetch_inactive, bound_ctrl: true };
            return Some((dpp, std::array::from_fn(from)));
        }
        let control = DppControl::from_bits(instruction.modifier(Modifier::DppControl));
        let control = control.filter(|_| instruction.has(Modifier::DppControl))?;
        let allows = |mask, bit| !instruction.has(mask) || has_bit(instruction, mask, bit);
        let enabled = (0..MAX_LANES)
            .filter(|lane| allows(Modifier::RowMask, lane / ROW))
            .filter(|lane| allows(Modifier::BankMask, lane % ROW / 4))
            .fold(0, |mask, lane| mask | 1 << lane);
        let from = |lane| dpp_source(control, lane).map_or(NO_LANE, |from| from as u8);
        let bound_ctrl = instruction.has(Modifier::BoundCtrl);
        Some((Self { enabled, fetch_inactive, bound_ctrl }, std::array::from_fn(from)))
    }

    /// The lanes that write a result, and those whose first source is zero.
    pub(super) fn lanes(&self, wave: &Wave, permutation: &Permutation) -> (u64, u64) {
        let readable = if self.fetch_inactive { wave.all_lanes() } else { wave.exec() };
        let mut invalid = 0;
        for lane in wave.active_lanes() {
            let is_valid = readable.checked_shr(permutation[lane].into()).unwrap_or(0) & 1;
            invalid |= (is_valid ^ 1) << lane;
        }
        let enabled = wave.exec() & self.enabled;
        if self.bound_ctrl { (enabled, invalid) } else { (enabled & !invalid, 0) }
    }
}

fn dpp_source(control: DppControl, lane: usize) -> Option<usize> {
    let (row, column) = (lane / ROW * ROW, lane % ROW);
    let in_row = |column: usize| (column < ROW).then_some(row + column);
    match control {
        DppControl::QuadPerm(lanes) => Some(lane & !3 | usize::from(lanes[lane % 4])),
        DppControl::RowShl(by) => in_row(column + usize::from(by)),
        DppControl::RowShr(by) => in_row(column.checked_sub(by.into())?),
        DppControl::RowRor(by) => in_row((column + ROW - usize::from(by)) % ROW),
        DppControl::WaveShl => Some(lane + 1).filter(|&from| from < MAX_LANES),
        DppControl::WaveRol => Some((lane + 1) % MAX_LANES),
        DppControl::WaveShr => lane.checked_sub(1),
        DppControl::WaveRor => Some((lane + MAX_LANES - 1) % MAX_LANES),
        DppControl::RowMirror => Some(lane ^ (ROW - 1)),
        DppControl::RowHalfMirror => Some(lane ^ (ROW / 2 - 1)),
        DppControl::RowBcast15 => row.checked_sub(1),
        DppControl::RowBcast31 => (lane >= 2 * ROW).then_some(2 * ROW - 1),
        DppControl::RowShare(column) => in_row(column.into()),
        DppControl::RowXmask(mask) => Some(lane ^ usize::from(mask)),
        _ => None,
    }
}
