//! Translates a vector instruction to micro-operations.
//!
//! A kernel computes on whole registers of 32 or 64 bits. Everything else is a step of its own
//! before or after it, through temporary rows: broadcasting a scalar, DPP, picking or placing a
//! part of a register, modifiers, and converting halves.
//!
//! ```text
//! v_add_f16 v0.h, s4, -v1.l clamp        t0 = widen(broadcast(s4))
//!                                        t2 = widen(-v1.l)
//!                                        t6 = clamp(t0 + t2)
//!                                        v0.h = narrow(t6)
//! ```
//!
//! A single has more than twice a half's precision, so rounding first to one and then to the other
//! gives the right half (Figueroa, "When is double rounding innocuous?", 1995).

use super::{Destination, DstUnused, Vector, float, integer};
use crate::alu::{DataType, Operation, Semantics};
use crate::execute::micro_op::{Denormals, Input, Loop, MicroOp, broadcast, vectorized};
use crate::execute::source::{Dpp, Permutation, Source, SubdwordSel};
use crate::float::{Mode, Precision, half};
use crate::operand::Value;
use crate::wave::{MAX_LANES, Row, SetBits, special};

/// The results on their way to the destination. Sources have the rows before them, two each.
const RESULTS: [Row; 2] = [Row::temporary(6), Row::temporary(7)];
/// The result of a VOPD instruction's first half, while the second reads the old value.
const HELD: Row = Row::temporary(8);

impl Vector {
    /// The instruction as micro-operations for this value of the MODE register, if it has a kernel.
    pub(crate) fn translate(&self, mode: u32) -> Option<Vec<MicroOp>> {
        self.translate_to(self.destination.map_or(HELD, |it| Row::vgpr(it.vgpr)), mode)
    }

    /// Likewise for a VOPD instruction, whose halves both read before either writes.
    pub(crate) fn translate_pair([x, y]: &[Self; 2], mode: u32) -> Option<Vec<MicroOp>> {
        let Destination { vgpr, part: SubdwordSel::DWORD, .. } = x.destination? else {
            return None;
        };
        let is_read = y.sources.iter().any(|source| source.value == Value::Vector(vgpr));
        let mut micro_ops = x.translate_to(if is_read { HELD } else { Row::vgpr(vgpr) }, mode)?;
        micro_ops.extend(y.translate(mode)?);
        micro_ops
            .extend(is_read.then(|| Loop::new(Input::Row(HELD), Row::vgpr(vgpr)).map(|x| x.a)));
        Some(micro_ops)
    }

    fn translate_to(&self, row: Row, mode: u32) -> Option<Vec<MicroOp>> {
        let (operation, mode) = (&self.operation, self.operation.mode(mode));
        let mut out = Translation { vector: self, mode, micro_ops: Vec::new() };
        let is_plain_dword = operation.result.bits() >= 32 && !has_modifiers(operation);
        match (self.destination, &self.high_sources) {
            _ if mode.0 & Mode::GPR_IDX_EN != 0 => return None,
            (None, None) => out.compute(&self.sources, row)?,
            (Some(Destination { part: SubdwordSel::DWORD, .. }), None) if is_plain_dword => {
                out.compute(&self.sources, row)?;
            }
            _ if self.flags_out != [None; 2] || operation.result.bits() > 32 => return None,
            (Some(Destination { part, unused, .. }), None) => {
                out.compute(&self.sources, RESULTS[0])?;
                out.place(RESULTS[0], row, part, unused)?;
            }
            (Some(Destination { part: SubdwordSel::DWORD, .. }), Some(high))
                if self.dpp.is_none() =>
            {
                out.compute(&self.sources, RESULTS[0])?;
                out.compute(high, RESULTS[1])?;
                out.place(RESULTS[0], row, SubdwordSel::half(false), DstUnused::Pad)?;
                out.place(RESULTS[1], row, SubdwordSel::half(true), DstUnused::Preserve)?;
            }
            _ => return None,
        }
        if self.dpp.is_some() {
            out.restore_exec()?;
        }
        Some(out.micro_ops)
    }
}

fn has_modifiers(operation: &Operation) -> bool {
    operation.clamp || operation.omod != 0
}

struct Translation<'a> {
    vector: &'a Vector,
    /// The MODE register as the operation sees it.
    mode: Mode,
    micro_ops: Vec<MicroOp>,
}

impl Translation<'_> {
    /// Stages the sources, and runs the kernel on them.
    fn compute(&mut self, sources: &[Source; 3], result: Row) -> Option<()> {
        let Vector { operation, flags_in, flags_out, source_count, .. } = self.vector;
        let mut registers = Loop::new(Input::Row(result), result);
        for (index, source) in sources.iter().enumerate().take(*source_count) {
            registers.sources[index] = self.stage(source, index)?;
        }
        registers.flags_in = match *flags_in {
            Value::Scalar(sgpr) => sgpr,
            Value::Constant(0) => special::ZERO,
            _ => return None,
        };
        registers.flags_out = flags_out.map(|sgpr| sgpr.unwrap_or(special::NULL));
        if operation.result.precision().or(operation.sources[0].precision()).is_some() {
            self.micro_ops.extend(float::kernel(operation, self.mode, registers)?);
        } else {
            self.micro_ops.push(integer::kernel(operation, registers)?);
        }
        Some(())
    }

    /// Where a source stands whole: a half as a single, and a short integer extended.
    fn stage(&mut self, source: &Source, index: usize) -> Option<[Input; 2]> {
        let (operation, kind) = (&self.vector.operation, self.vector.operation.sources[index]);
        let (part, sign_extends) = (source.part, source.sign_extends);
        let is_short =
            matches!(kind.bits(), 4 | 16) && !matches!(operation.semantics, Semantics::Bits(_));
        let mut stage_dword = |dword: usize| {
            let (to, shift) = (Row::temporary(2 * index + dword), u32::BITS * dword as u32);
            let from = self.fetch(source, index, dword, to)?;
            let (kept, flipped) =
                ((!source.abs_mask >> shift) as u32, (source.neg_mask >> shift) as u32);
            let modify = move |bits| part.extract(bits, sign_extends) & kept ^ flipped;
            Some(match kind {
                DataType::F16 => {
                    let denormals = Denormals::new(self.mode, Precision::Half);
                    self.convert(
                        from,
                        to,
                        #[inline(always)]
                        move |bits| half::widen(denormals.read(modify(bits))).to_bits(),
                    )
                }
                _ if is_short => {
                    let (short, signed) =
                        (SubdwordSel { shift: 0, bits: kind.bits() }, kind.is_signed());
                    self.convert(from, to, move |bits| short.extract(modify(bits), signed))
                }
                _ if (part, kept, flipped) == (SubdwordSel::DWORD, u32::MAX, 0) => from,
                _ if source.wide && part != SubdwordSel::DWORD => return None,
                _ => self.convert(from, to, modify),
            })
        };
        let low = stage_dword(0)?;
        Some([low, if source.wide { stage_dword(1)? } else { low }])
    }

    /// One dword of a source for each lane, which may need a temporary row.
    fn fetch(
        &mut self,
        source: &Source,
        index: usize,
        dword: usize,
        temporary: Row,
    ) -> Option<Input> {
        self.micro_ops.push(match (source.value, &source.permutation) {
            (Value::Vector(vgpr), None) => return Some(Input::Row(Row::vgpr(vgpr + dword))),
            (Value::Constant(bits), None) => {
                return Some(Input::Constant((bits >> (32 * dword)) as u32));
            }
            (Value::Scalar(sgpr), None) => broadcast(sgpr + dword, temporary),
            (Value::Vector(vgpr), Some(permutation)) if !source.wide => permute(
                Row::vgpr(vgpr),
                temporary,
                **permutation,
                self.vector.dpp.filter(|_| index == 0),
            ),
            _ => return None,
        });
        Some(Input::Row(temporary))
    }

    /// Applies a function to each lane of a row, or once and for all to a constant.
    fn convert(
        &mut self,
        from: Input,
        to: Row,
        function: impl Fn(u32) -> u32 + Send + Sync + 'static,
    ) -> Input {
        if let Input::Constant(bits) = from {
            return Input::Constant(function(bits));
        }
        self.micro_ops.push(Loop::new(from, to).map(
            #[inline(always)]
            move |x| function(x.a),
        ));
        Input::Row(to)
    }

    /// Applies the output modifiers, and writes a result to its part of the destination.
    fn place(&mut self, from: Row, to: Row, part: SubdwordSel, unused: DstUnused) -> Option<()> {
        let operation @ &Operation { result, .. } = &self.vector.operation;
        if has_modifiers(operation) {
            let is_final = result == DataType::F32 && part == SubdwordSel::DWORD;
            let registers = Loop::new(Input::Row(from), if is_final { to } else { from });
            self.micro_ops.push(float::modifiers(operation, self.mode, registers)?);
            if is_final {
                return Some(());
            }
        }
        let (kept, written) = match unused {
            DstUnused::Pad => (0, part.mask()),
            DstUnused::Sext => (0, u32::MAX),
            DstUnused::Preserve => (!part.mask(), part.mask()),
        };
        let (low, mask) = (SubdwordSel { shift: 0, ..part }, result.mask() as u32);
        let insert = move |value: u32, old: u32| {
            low.extract(value & mask, true) << part.shift & written | old & kept
        };
        // Its second source is the destination's old value.
        let registers = Loop::new(Input::Row(from), to);
        let denormals = Denormals::new(self.mode, Precision::Half);
        self.micro_ops.push(match result {
            DataType::F16 => registers.map(
                #[inline(always)]
                move |x| insert(denormals.write(half::narrow(f32::from_bits(x.a))), x.b),
            ),
            _ => registers.map(move |x| insert(x.a, x.b)),
        });
        Some(())
    }

    /// Undoes what DPP has done to exec, unless the instruction itself has to do with exec.
    fn restore_exec(&mut self) -> Option<()> {
        let Vector { sources, flags_in, flags_out, .. } = self.vector;
        let values = sources.iter().map(|source| source.value).chain([*flags_in]);
        let mut named = values.chain(flags_out.iter().flatten().copied().map(Value::Scalar));
        if named.any(|value| matches!(value, Value::Scalar(sgpr) if sgpr & !1 == special::EXEC)) {
            return None;
        }
        self.micro_ops.push(Box::new(|wave| wave.set_exec(wave.pair(special::SAVED_EXEC))));
        Some(())
    }
}

/// Has each lane read another's. Under DPP, exec is then narrowed to the lanes that have a result.
fn permute(from: Row, to: Row, permutation: Permutation, dpp: Option<Dpp>) -> MicroOp {
    vectorized(
        #[inline(always)]
        move |wave| {
            let (enabled, zeroed) = dpp.map_or((0, 0), |dpp| dpp.lanes(wave, &permutation));
            if dpp.is_some() {
                wave.set_pair(special::SAVED_EXEC, wave.exec());
                wave.set_exec(enabled);
            }
            let lanes = wave.lane_count();
            let rows = wave.vgprs.rows_mut().get_disjoint_mut([from.index(), to.index()]);
            let [values, results] = rows.expect("a register is no temporary");
            for (result, &lane) in results[..lanes].iter_mut().zip(&permutation) {
                *result = values[usize::from(lane) % MAX_LANES];
            }
            SetBits(zeroed).for_each(|lane| results[lane] = 0);
        },
    )
}
