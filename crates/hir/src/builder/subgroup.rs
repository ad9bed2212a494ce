//! Operations across lanes.

use super::{Builder, Parts};
use crate::evaluate::evaluate;
use crate::ir::*;

/// The lanes of the widest wave.
const LANES: u8 = 64;
/// The most operations, one upon another, that a lane's number is followed through.
const PATTERN_DEPTH: u32 = 4;

impl Builder {
    /// Runs an operation across lanes. Its value may be a boolean.
    pub fn subgroup(&mut self, op: Subgroup, args: &[Value]) -> Value {
        if self.optimize
            && let Some(known) = self.subgroup_of_constant(op, args)
        {
            return known;
        }
        let ty = match op {
            Subgroup::Elect | Subgroup::Any | Subgroup::All => Type::Bool,
            Subgroup::InverseBallot | Subgroup::QuadAny => Type::Bool,
            Subgroup::Ballot => Type::B64,
            Subgroup::CountBelow => Type::B32,
            _ if self.type_of(args[0]) == Type::Bool => return self.subgroup_of_boolean(op, args),
            _ => self.type_of(args[0]),
        };
        if op == Subgroup::Shuffle
            && let Some(fixed) = self.fixed_shuffle(args[1])
        {
            return self.intern(Op::Subgroup(fixed), ty, &args[..1]);
        }
        self.intern(Op::Subgroup(op), ty, args)
    }

    /// The result of an operation whose value is the same constant in every lane, if that settles it.
    fn subgroup_of_constant(&mut self, op: Subgroup, args: &[Value]) -> Option<Value> {
        use Subgroup::*;
        match (op, self.as_constant(*args.first()?)?) {
            (Any | All | QuadAny | ReadFirst | ReadLane | Shuffle | QuadPermute(_), _) => {
                Some(args[0])
            }
            (Ballot, 0) => Some(self.constant(Type::B64, 0)),
            _ => None,
        }
    }

    fn subgroup_of_boolean(&mut self, op: Subgroup, args: &[Value]) -> Value {
        match op {
            Subgroup::Reduce(Alu::And, 64) => self.subgroup(Subgroup::All, args),
            Subgroup::Reduce(Alu::Or, 64) => self.subgroup(Subgroup::Any, args),
            _ => {
                let mut args = Parts::from_slice(args);
                let (one, zero) = (self.u32(1), self.u32(0));
                args[0] = self.select(args[0], one, zero);
                let result = self.subgroup(op, &args);
                self.binary(Alu::INe, result, zero)
            }
        }
    }

    /// The shuffle that needs no index, if `index` follows from the lane's own number in a way that
    /// the hardware knows.
    fn fixed_shuffle(&self, index: Value) -> Option<Subgroup> {
        let source = |lane| u8::try_from(self.in_lane(index, lane, PATTERN_DEPTH)?).ok();
        let is = |pattern: &dyn Fn(u8) -> u8| (0..LANES).all(|it| source(it) == Some(pattern(it)));
        let quad = [source(0)?, source(1)?, source(2)?, source(3)?];
        if quad[0] < LANES && is(&|lane| lane ^ quad[0]) {
            return Some(Subgroup::ShuffleXor(quad[0]));
        }
        let stays_in_quad = quad.iter().all(|&lane| lane < 4);
        (stays_in_quad && is(&|lane| lane & !3 | quad[usize::from(lane & 3)]))
            .then_some(Subgroup::QuadPermute(quad))
    }

    /// What `value` is in `lane`, if nothing else goes into it.
    fn in_lane(&self, value: Value, lane: u8, depth: u32) -> Option<u64> {
        let Inst { op, ty, .. } = self.draft[value];
        match op {
            Op::Const(bits) => Some(bits),
            Op::BuiltIn(BuiltIn::SubgroupInvocationId) => Some(lane.into()),
            Op::Alu(op) if !op.is_float() => {
                let (args, mut bits) = (self.draft.args(value), [0; 3]);
                for (bits, &arg) in bits.iter_mut().zip(args) {
                    *bits = self.in_lane(arg, lane, depth.checked_sub(1)?)?;
                }
                evaluate(op, ty, self.type_of(args[0]), bits, self.floats)
            }
            _ => None,
        }
    }
}
