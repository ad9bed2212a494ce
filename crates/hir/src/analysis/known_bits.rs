//! Known bits and range analysis: which bits of each integer are zero, and its unsigned upper
//! bound.

use std::ops::Index;

use lanefold_entity::Arena;

use crate::ir::*;

/// What is known of a value, read without a sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KnownBits {
    /// It is no larger than this.
    pub(crate) max: u64,
    /// It has no bit set but these.
    pub(crate) maybe_set: u64,
}

/// The known bits of each value of a body, inferred in order.
#[derive(Debug, Default)]
pub(crate) struct KnownBitsTable {
    values: Arena<Value, KnownBits>,
    /// The workgroup's size and the wave's, once they are known.
    launch: Option<([u32; 3], u32)>,
}

impl KnownBits {
    /// Tightens each of the two facts by the other.
    #[inline]
    fn new(max: u64, bits: u64) -> Self {
        let bits = bits & u64::MAX.checked_shr(max.leading_zeros()).unwrap_or(0);
        let low_zeros = (bits & bits.wrapping_neg()).wrapping_sub(1);
        Self { max: max.min(bits) & !low_zeros, maybe_set: bits }
    }

    #[inline]
    fn any(ty: Type) -> Self {
        Self { max: ty.mask(), maybe_set: ty.mask() }
    }

    fn up_to(max: u64) -> Self {
        Self::new(max, u64::MAX)
    }

    /// A multiple of 2 to the power of `zeros`, which is no larger than `max` unless that wraps.
    fn multiple(ty: Type, max: Option<u64>, zeros: u32) -> Self {
        let max = max.map_or(ty.mask(), |max| max.min(ty.mask()));
        Self::new(max, u64::MAX.checked_shl(zeros).unwrap_or(0))
    }

    fn union(self, other: Self) -> Self {
        Self { max: self.max.max(other.max), maybe_set: self.maybe_set | other.maybe_set }
    }

    /// How many of its lowest bits are always clear.
    #[inline]
    pub(crate) fn trailing_zeros(self) -> u32 {
        self.maybe_set.trailing_zeros()
    }

    /// Whether it reads the same with a sign.
    pub(crate) fn is_non_negative(self, ty: Type) -> bool {
        self.max < ty.sign_bit()
    }
}

impl KnownBitsTable {
    pub(crate) fn for_launch(interface: &Interface, wave_size: u32) -> Self {
        Self { values: Arena::new(), launch: Some((interface.workgroup_size, wave_size)) }
    }

    pub(crate) fn of(shader: &Shader, wave_size: u32) -> Self {
        let mut table = Self::for_launch(&shader.interface, wave_size);
        table.reserve(shader.body.len());
        shader.body.values().for_each(|_| table.infer_next(&shader.body));
        table
    }

    pub(crate) fn reserve(&mut self, count: usize) {
        self.values.reserve(count);
    }

    /// Infers the known bits of the first value that has none yet.
    #[inline(always)]
    pub(crate) fn infer_next(&mut self, body: &Body) {
        let value = self.values.next_key();
        let Inst { op, ty, .. } = body[value];
        let known = match op {
            Op::Const(bits) => Some(KnownBits { max: bits, maybe_set: bits }),
            Op::Alu(op) if !op.is_float() && ty != Type::Bool => self.of_alu(body, op, value),
            Op::Phi => {
                let incoming = body.args(value).iter().map(|&arg| self.values.get(arg).copied());
                incoming.reduce(|a, b| Some(a?.union(b?))).flatten()
            }
            Op::LcssaCopy => Some(self[body.args(value)[0]]),
            Op::BuiltIn(built_in) => self.of_built_in(built_in),
            Op::LaneIndex => {
                Some(KnownBits::multiple(ty, Some(self[body.args(value)[0]].max + 63), 0))
            }
            Op::Subgroup(Subgroup::Mbcnt) => Some(KnownBits::up_to(63)),
            _ => None,
        };
        self.values.push(known.unwrap_or(KnownBits::any(ty)));
    }

    fn of_built_in(&self, built_in: BuiltIn) -> Option<KnownBits> {
        let (workgroup, wave) = self.launch?;
        let invocations = workgroup.iter().fold(1_u32, |all, &size| all.saturating_mul(size));
        let count = match built_in {
            BuiltIn::LocalInvocationId(axis) => workgroup[usize::from(axis)],
            BuiltIn::SubgroupInvocationId => wave,
            BuiltIn::SubgroupId => invocations.div_ceil(wave),
            // Devices offer at most this many workgroups along y and z.
            BuiltIn::WorkgroupId(1 | 2) | BuiltIn::NumWorkgroups(1 | 2) => 1 << 16,
            BuiltIn::SampleId => 16,
            BuiltIn::InvocationId => 128,
            _ => return None,
        };
        Some(KnownBits::up_to(count.checked_sub(1)?.into()))
    }

    #[inline(never)]
    fn of_alu(&self, body: &Body, op: Alu, value: Value) -> Option<KnownBits> {
        use Alu::*;
        let (ty, args) = (body[value].ty, body.args(value));
        let (from, last) = (body[args[0]].ty, args[args.len() - 1]);
        let (a, b) = (self[args[0]], self[last]);
        let count = || body.constant(last).map(|count| count as u32 % ty.bits());
        let zeros = a.trailing_zeros().min(b.trailing_zeros());
        let non_negative = a.is_non_negative(from) && b.is_non_negative(from);
        Some(match op {
            IAdd if a.maybe_set & b.maybe_set == 0 => {
                KnownBits::new(a.max + b.max, a.maybe_set | b.maybe_set)
            }
            IAdd => KnownBits::multiple(ty, a.max.checked_add(b.max), zeros),
            ISub => {
                let minuend = body.constant(args[0]).filter(|&minuend| minuend >= b.max);
                KnownBits::multiple(ty, minuend, zeros)
            }
            IMul => {
                let zeros = a.trailing_zeros() + b.trailing_zeros();
                KnownBits::multiple(ty, a.max.checked_mul(b.max), zeros)
            }
            UMulHi => {
                KnownBits::up_to(((u128::from(a.max) * u128::from(b.max)) >> ty.bits()) as u64)
            }
            And => KnownBits::new(a.max.min(b.max), a.maybe_set & b.maybe_set),
            Or | Xor => KnownBits::new(a.max.saturating_add(b.max), a.maybe_set | b.maybe_set),
            Shl => match count() {
                Some(count) => {
                    let max = a.max.saturating_mul(1 << count);
                    KnownBits::new(max, (a.maybe_set << count) & ty.mask())
                }
                None => {
                    let factor = (b.max < ty.bits().into()).then(|| 1 << b.max);
                    let max = factor.and_then(|factor| a.max.checked_mul(factor));
                    KnownBits::multiple(ty, max, a.trailing_zeros())
                }
            },
            UShr => count()
                .map_or(KnownBits::up_to(a.max), |n| KnownBits::new(a.max >> n, a.maybe_set >> n)),
            UBfe => KnownBits::up_to(a.max.min((1 << b.max.min(31)) - 1)),
            UMin => KnownBits::new(a.max.min(b.max), a.maybe_set | b.maybe_set),
            UMax => a.union(b),
            SMin | SMax if non_negative => a.union(b),
            Select => self[args[1]].union(b),
            UDiv => KnownBits::up_to(a.max / body.constant(last).filter(|&divisor| divisor > 0)?),
            URem => KnownBits::up_to(a.max.min(body.constant(last)?.checked_sub(1)?)),
            BitCount => KnownBits::up_to(a.maybe_set.count_ones().into()),
            ZeroExtend => a,
            Truncate => KnownBits::new(a.max, a.maybe_set & ty.mask()),
            High => KnownBits::new(a.max >> ty.bits(), a.maybe_set >> ty.bits()),
            Pack => KnownBits::new(
                a.max | b.max << from.bits(),
                a.maybe_set | b.maybe_set << from.bits(),
            ),
            _ => return None,
        })
    }
}

impl Index<Value> for KnownBitsTable {
    type Output = KnownBits;

    #[inline]
    fn index(&self, value: Value) -> &KnownBits {
        &self.values[value]
    }
}
