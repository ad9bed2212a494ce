//! Every kind of instruction.

use super::alu::Alu;
use super::image::Image;
use super::interface::{BuiltIn, Output, Slot};
use super::memory::{Access, AccessFlags, Atomic, Barrier};
use super::types::{ArrayId, ResourceId, Type, Value};

/// What an instruction does. Its operands are listed in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits, with zeros above the type's width.
    Const(u64),
    /// Any bits.
    Undef,
    /// `[a, b, c]`, as many as the operation takes.
    Alu(Alu),
    /// `[head]`: one result of a load or an image instruction. The parts that are used follow their
    /// head directly, in rising order.
    Part(u8),
    /// One operand for each way in, in program order: falling off the end comes last, and a side that
    /// ends in an exit is no way in. At a loop, `[entry, back edge]`. Phis follow an `EndIf`, an
    /// `EndScope` or a `Loop` directly.
    Phi,
    /// `[value]`: the same number, but divergent, so that each lane keeps its copy when it leaves a
    /// loop. In a prepared shader no uniform value or boolean is read after its divergent loop, other
    /// than by a phi through an exit of that loop.
    PerLane,

    /// `[condition]`. It always has an `Else` and an `EndIf`.
    If(BranchHint),
    /// Starts the second side, which may be empty.
    Else,
    /// Where both sides meet.
    EndIf,
    /// Starts a construct that exits can leave.
    Scope,
    /// Where the scope's exits lead.
    EndScope,
    /// Starts a body that repeats whenever it reaches its end. Only exits leave it.
    Loop(LoopHint),
    /// The back edge, which is always reachable. What follows is not: it ends a side or a construct.
    EndLoop,
    /// Jumps to the end of this enclosing `Scope`. What follows ends a side or a scope.
    Exit(Value),

    /// `[index]`: an element of a binding, with index 0 if that is no array.
    Descriptor(Descriptor),
    /// The base of accesses to a private array or a constant table. It stands with the constants.
    Array(ArrayId),
    /// `[descriptor]`: a buffer's size in bytes.
    BufferSize,
    /// `[base, offset]`: gives a part for each element. A space without a base has an undefined one.
    Load(Access),
    /// `[base, offset, elements..]`
    Store(Access),
    /// `[base, offset, data..]`: gives the old value itself, not a part.
    Atomic(Atomic, Access),
    /// See [`Image::args`]. It gives parts.
    Image(Image),
    /// Orders memory and execution.
    Barrier(Barrier),

    /// A value that the pipeline supplies.
    BuiltIn(BuiltIn),
    /// A vertex attribute or a flat fragment input: 32 bits, or 16. Wider ones come as two.
    Input(Slot),
    /// `[i, j]`: a fragment input, a float of 32 or 16 bits, at these barycentric coordinates.
    Interpolate(Slot),
    /// `[sample]`: where a sample lies in its pixel along this axis, from 0 to 1.
    SamplePosition(u8),
    /// `[value]`: a result of the shader, of 32 bits or 16. Outputs stand at top level, after all
    /// control flow and effects, each at most once.
    Output(Output),

    /// `[value]`: the difference between neighbours in the quad.
    Derivative(Derivative),
    /// An operation across the active lanes.
    Subgroup(Subgroup),
    /// `[condition]`: ends the lanes in which it holds.
    Discard,
    /// `[condition]`: makes helpers of the lanes in which it holds.
    Demote,
    /// Whether the lane is a helper now.
    IsHelper,
}

/// What the source asks for a branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum BranchHint {
    /// Nothing.
    #[default]
    None,
    /// Run both sides and select.
    Flatten,
    /// Keep the branch.
    DontFlatten,
}

/// What the source asks for a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LoopHint {
    /// Nothing.
    #[default]
    None,
    /// Unroll it.
    Unroll,
    /// Keep it.
    DontUnroll,
}

/// Which descriptor to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Descriptor {
    /// The binding.
    pub resource: ResourceId,
    /// Whether this is a sampler, alone or as half of a combined image and sampler.
    pub sampler: bool,
    /// Whether active lanes may disagree on the index. If not, any active lane's will do.
    pub non_uniform: bool,
}

/// A direction and a precision for a derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Derivative {
    /// Along x, one value for the quad.
    CoarseX,
    /// Along y, one value for the quad.
    CoarseY,
    /// Along x, in the lane's own row.
    FineX,
    /// Along y, in the lane's own column.
    FineY,
}

/// An operation across lanes. Masks are 64 bits wide whatever the wave's size. A `value` is a number:
/// the builder rewrites operations on booleans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subgroup {
    /// True in the first active lane.
    Elect,
    /// `[condition]`: whether it holds in some active lane.
    Any,
    /// `[condition]`: whether it holds in every active lane.
    All,
    /// `[condition]`: the mask of active lanes in which it holds.
    Ballot,
    /// `[mask]`: the lane's own bit of a mask that all lanes agree on.
    InverseBallot,
    /// `[mask]`: how many bits are set below the lane's own, as 32 bits.
    CountBelow,
    /// `[value]`: from the first active lane.
    ReadFirst,
    /// `[value, lane]`: from a lane that all active lanes agree on.
    ReadLane,
    /// `[value, lane]`: from any lane.
    Shuffle,
    /// `[value]`: from the lane whose number differs in these bits. The optimizer finds these.
    ShuffleXor(u8),
    /// `[value]`: lane `n` of each quad reads lane `self.0[n]` of it. It needs helper lanes.
    QuadPermute([u8; 4]),
    /// `[condition]`: whether it holds in some lane of the quad. It needs helper lanes.
    QuadAny,
    /// `[value]`: combined over each cluster of this many lanes, a power of two; 64 means the wave.
    /// The operation is `IAdd`, `IMul`, `FAdd`, `FMul`, `And`, `Or`, `Xor`, a minimum or a maximum.
    Reduce(Alu, u8),
    /// `[value]`: combined over the lanes up to this one.
    InclusiveScan(Alu),
    /// `[value]`: combined over the lanes before this one.
    ExclusiveScan(Alu),
}

impl Subgroup {
    /// The type of its result, unless that is the type of its `value`.
    pub const fn result_type(self) -> Option<Type> {
        match self {
            Self::Elect | Self::Any | Self::All | Self::InverseBallot | Self::QuadAny => {
                Some(Type::Bool)
            }
            Self::Ballot => Some(Type::B64),
            Self::CountBelow => Some(Type::B32),
            _ => None,
        }
    }
}

impl Op {
    /// How many [`Part`](Self::Part)s it can have: none, unless it is a multi-result operation.
    #[inline]
    pub fn result_count(self) -> usize {
        match self {
            Self::Load(access) => access.count.into(),
            Self::Image(image) => image.part_count(),
            _ => 0,
        }
    }

    /// The type of result `index` of a multi-result operation.
    #[inline]
    pub fn result_type(self, index: usize) -> Type {
        debug_assert!(index < self.result_count(), "{self} has no result {index}");
        match self {
            Self::Load(access) => access.element,
            Self::Image(image) => image.element,
            _ => Type::Void,
        }
    }

    /// The type of the instruction itself, if the operation alone decides it.
    pub(crate) fn fixed_type(self) -> Option<Type> {
        use Op::*;
        Some(match self {
            Const(_) | Undef | Alu(_) | Part(_) | Phi | PerLane => return None,
            Input(_) | Interpolate(_) | Derivative(_) => return None,
            Subgroup(op) => return op.result_type(),
            If(_) | Else | EndIf | Scope | EndScope | Loop(_) | EndLoop | Exit(_) => Type::Void,
            Load(_) | Store(_) | Image(_) | Barrier(_) | Output(_) | Discard | Demote => Type::Void,
            Descriptor(_) | Array(_) => Type::Descriptor,
            Atomic(_, access) => access.element,
            BuiltIn(self::BuiltIn::FrontFacing | self::BuiltIn::HelperInvocation) => Type::Bool,
            IsHelper => Type::Bool,
            BuiltIn(_) | BufferSize | SamplePosition(_) => Type::B32,
        })
    }

    /// The access of a load, a store or an atomic.
    #[inline]
    pub fn access(mut self) -> Option<Access> {
        self.access_mut().copied()
    }

    #[inline]
    pub(crate) fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// Whether it is a marker of control flow.
    #[inline]
    pub const fn is_control(self) -> bool {
        use Op::*;
        matches!(self, If(_) | Else | EndIf | Scope | EndScope | Loop(_) | EndLoop | Exit(_))
    }

    /// Whether it is arithmetic on floats.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::Alu(op) if op.is_float())
    }

    /// Whether it must run even if nothing uses its result. Control flow does not count.
    #[inline]
    pub fn has_effect(self) -> bool {
        match self {
            Self::Store(_) | Self::Atomic(..) | Self::Barrier(_) | Self::Output(_) => true,
            Self::Discard | Self::Demote => true,
            Self::Load(access) => access.flags.contains(AccessFlags::VOLATILE),
            Self::Image(image) => image.writes() || image.flags.contains(AccessFlags::VOLATILE),
            _ => false,
        }
    }

    /// Whether its result depends on which lanes run, so that it must stay where it is.
    #[inline]
    pub fn is_convergent(self) -> bool {
        match self {
            Self::Subgroup(Subgroup::InverseBallot | Subgroup::CountBelow) => false,
            Self::Derivative(_) | Self::Subgroup(_) | Self::IsHelper => true,
            Self::Image(image) => image.takes_derivatives(),
            _ => false,
        }
    }
}
