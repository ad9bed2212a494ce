//! Translates a vector instruction to micro-operations.
//!
//! A kernel computes on whole registers of 32 or 64 bits. Everything else is a step of its own
//! before or after it, through temporary rows: broadcasting a scalar, DPP, picking or placing a
//! part of a register, modifiers, and converting halves.
//!
//! ```text
//! v_add_f16 v0.h, s4, -v1.l clamp        t0 = broadcast(widen(s4))
//!                                        t2 = widen(-v1.l)
//!                                        t6 = t0 + t2
//!                                        t6 = clamp(t6)
//!                                        v0.h = narrow(t6)
//! ```
//!
//! A single has more than twice a half's precision, so rounding first to one and then to the other
//! gives the right half (Figueroa, "When is double rounding innocuous?", 1995).

use super::{Destination, DstUnused, Vector, float, integer};
use crate::alu::{DataType, Operation, Semantics};
use crate::execute::micro_op::{Body, Loop, MicroOp, flush, vectorized};
use crate::execute::source::{Dpp, Permutation, Source, SubdwordSel};
use crate::float::{Mode, Precision, half};
use crate::operand::Value;
use crate::wave::{MAX_LANES, Row, SetBits, special};

/// The results on their way to the destination. Sources have the rows before them, two each.
const RESULTS: [Row; 2] = [Row::temporary(6), Row::temporary(7)];
/// The result of a VOPD instruction's first half, while the second reads the old value.
const HELD: Row = Row::temporary(8);

impl Vector {
    /// The instruction as micro-operations, if it has a kernel.
    pub(crate) fn translate(&self) -> Option<Vec<MicroOp>> {
        self.translate_to(self.destination.map_or(HELD, |it| Row::vgpr(it.vgpr)))
    }

    /// Likewise for a VOPD instruction, whose halves both read before either writes.
    pub(crate) fn translate_pair([x, y]: &[Self; 2]) -> Option<Vec<MicroOp>> {
        let Destination { vgpr, part: SubdwordSel::DWORD, .. } = x.destination? else {
            return None;
        };
        if y.sources.iter().all(|source| source.value != Value::Vector(vgpr)) {
            return Some([x.translate()?, y.translate()?].concat());
        }
        let commit = Loop::new([HELD; 3], Row::vgpr(vgpr)).map(|x| x.a);
        Some([x.translate_to(HELD)?, y.translate()?, vec![commit]].concat())
    }

    fn translate_to(&self, row: Row) -> Option<Vec<MicroOp>> {
        let mut out = Translation { vector: self, micro_ops: Vec::new(), enabled: special::EXEC };
        let is_plain_dword = self.operation.result.bits() >= 32 && !has_modifiers(&self.operation);
        match (self.destination, &self.high_sources) {
            _ if self.operation.mode_set & Mode::ROUNDING != 0 => return None,
            (None, None) => out.compute(&self.sources, row)?,
            (Some(Destination { part: SubdwordSel::DWORD, .. }), None) if is_plain_dword => {
                out.compute(&self.sources, row)?;
            }
            _ if self.flags_out != [None; 2] || self.operation.result.bits() > 32 => return None,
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
        Some(out.micro_ops)
    }
}

fn has_modifiers(operation: &Operation) -> bool {
    operation.clamp || operation.omod != 0
}

struct Translation<'a> {
    vector: &'a Vector,
    micro_ops: Vec<MicroOp>,
    /// The scalar registers that hold the lanes with a result.
    enabled: usize,
}

impl Translation<'_> {
    /// Stages the sources, and runs the kernel on them.
    fn compute(&mut self, sources: &[Source; 3], result: Row) -> Option<()> {
        let Vector { operation, flags_in, flags_out, source_count, .. } = self.vector;
        let mut rows = [[result; 2]; 3];
        for (index, source) in sources.iter().enumerate().take(*source_count) {
            rows[index] = self.stage(source, index)?;
        }
        let flags_in = match *flags_in {
            Value::Scalar(sgpr) => sgpr,
            Value::Constant(0) => special::ZERO,
            _ => return None,
        };
        let flags_out = flags_out.map(|sgpr| sgpr.unwrap_or(special::NULL));
        let registers = Loop { sources: rows, flags_in, flags_out, ..self.unary(result, result) };
        let is_float =
            [operation.result, operation.sources[0]].iter().any(|it| it.precision().is_some());
        if is_float {
            self.micro_ops.extend(float::kernel(operation, registers)?);
        } else {
            self.micro_ops.push(integer::kernel(operation, registers)?);
        }
        Some(())
    }

    /// The rows in which a source stands whole: a half as a single, and a short integer extended.
    fn stage(&mut self, source: &Source, index: usize) -> Option<[Row; 2]> {
        let (operation, mut source) = (&self.vector.operation, source.clone());
        let temporaries @ [low, high] = [0, 1].map(|dword| Row::temporary(2 * index + dword));
        let kind = operation.sources[index];
        let mut rows = match source.value {
            Value::Vector(vgpr) => {
                Some([Row::vgpr(vgpr), Row::vgpr(vgpr + usize::from(source.wide))])
            }
            _ => None,
        };
        if let Some(permutation) = source.permutation.take() {
            let [from, _] = rows.filter(|_| !source.wide)?;
            self.permute(from, low, *permutation, self.vector.dpp.filter(|_| index == 0));
            rows = Some([low; 2]);
        }
        let is_modified =
            source.part != SubdwordSel::DWORD || source.abs_mask | source.neg_mask != 0;
        let is_short =
            matches!(kind.bits(), 4 | 16) && !matches!(operation.semantics, Semantics::Bits(_));
        let from = rows.map(|[low, _]| low);
        match kind {
            DataType::F16 => self.extract(
                &source,
                0,
                from,
                low,
                #[inline(always)]
                |bits, mode| {
                    let keep = mode.reads_denormals(Precision::Half);
                    half::widen(flush(Precision::Half, bits, keep)).to_bits()
                },
            ),
            _ if is_short => {
                let (part, signed) =
                    (SubdwordSel { shift: 0, bits: kind.bits() }, kind.is_signed());
                self.extract(&source, 0, from, low, move |bits, _| part.extract(bits, signed));
            }
            _ if rows.is_some() && !is_modified => return rows,
            _ if source.wide && source.part != SubdwordSel::DWORD => return None,
            _ => {
                for dword in 0..=usize::from(source.wide) {
                    let from = rows.map(|rows| rows[dword]);
                    self.extract(&source, dword, from, [low, high][dword], |bits, _| bits);
                }
            }
        }
        Some(temporaries)
    }

    /// Converts one dword of a source, with its modifiers. One with no row is the same in all lanes.
    fn extract(
        &mut self,
        source: &Source,
        dword: usize,
        from: Option<Row>,
        to: Row,
        convert: impl Fn(u32, Mode) -> u32 + Send + Sync + 'static,
    ) {
        let (registers, shift) = (self.unary(from.unwrap_or(to), to), u32::BITS * dword as u32);
        if from.is_none() {
            let (source, operation) = (source.clone(), self.vector.operation);
            return self.micro_ops.push(vectorized(
                #[inline(always)]
                move |wave| {
                    let bits = (source.read(wave, 0) >> shift) as u32;
                    wave.broadcast(to, convert(bits, operation.mode(wave.mode)));
                },
            ));
        }
        let (part, signed) = (source.part, source.sign_extends);
        let (kept, flipped) =
            ((!source.abs_mask >> shift) as u32, (source.neg_mask >> shift) as u32);
        self.micro_ops.push(registers.map(
            #[inline(always)]
            move |x| convert(part.extract(x.a, signed) & kept ^ flipped, x.mode),
        ));
    }

    /// Has each lane read another's. Under DPP that also decides which lanes have a result.
    fn permute(&mut self, from: Row, to: Row, permutation: Permutation, dpp: Option<Dpp>) {
        self.micro_ops.push(vectorized(
            #[inline(always)]
            move |wave| {
                let (enabled, zeroed) = dpp.map_or((0, 0), |dpp| dpp.lanes(wave, &permutation));
                if dpp.is_some() {
                    wave.set_pair(special::ENABLED, enabled);
                }
                let lanes = wave.lane_count();
                let rows = wave.vgprs.rows_mut().get_disjoint_mut([from.index(), to.index()]);
                let [values, results] = rows.expect("a register is no temporary");
                for (result, &lane) in results[..lanes].iter_mut().zip(&permutation) {
                    *result = values[usize::from(lane) % MAX_LANES];
                }
                SetBits(zeroed).for_each(|lane| results[lane] = 0);
            },
        ));
        if dpp.is_some() {
            self.enabled = special::ENABLED;
        }
    }

    /// Applies the output modifiers, and writes a result to its part of the destination.
    fn place(&mut self, from: Row, to: Row, part: SubdwordSel, unused: DstUnused) -> Option<()> {
        let Operation { result, clamp, omod, .. } = self.vector.operation;
        if has_modifiers(&self.vector.operation) {
            let is_final = result == DataType::F32 && part == SubdwordSel::DWORD;
            let registers = self.unary(from, if is_final { to } else { from });
            let has_kernel = result == DataType::F32 || result == DataType::F16 && omod == 0;
            self.micro_ops.push(has_kernel.then(|| float::modifiers(registers, clamp, omod))?);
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
        if result == DataType::F16 {
            self.merge(
                from,
                to,
                #[inline(always)]
                move |x| insert(x.write(Precision::Half, half::narrow(f32::from_bits(x.a))), x.b),
            );
        } else {
            self.merge(from, to, move |x| insert(x.a, x.b));
        }
        Some(())
    }

    /// A loop that sees a row and the old contents of another, which it writes.
    fn merge(&mut self, from: Row, to: Row, body: impl Body<u32, u32>) {
        let sources = [from, to, to].map(|row| [row; 2]);
        self.micro_ops.push(Loop { sources, ..self.unary(from, to) }.map(body));
    }

    fn unary(&self, from: Row, to: Row) -> Loop {
        let Operation { mode_set, mode_clear, .. } = self.vector.operation;
        Loop { enabled: self.enabled, mode_set, mode_clear, ..Loop::new([from; 3], to) }
    }
}
