//! Every kind of instruction.

use super::alu::{Alu, MultiAlu};
use super::hardware::{Export, Message, Ring};
use super::image::Image;
use super::interface::{BuiltIn, Corner, Output, Slot};
use super::memory::{Access, AccessFlags, Atomic, Barrier, MemoryScope};
use super::product::{MatrixProduct, Number, Product};
use super::ray::{Call, RayWord};
use super::stage_io::Io;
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
    /// `[a, b]`. It is a multi-result operation.
    MultiAlu(MultiAlu),
    /// `[instruction]`: one result of a *multi-result operation*, like LLVM's `extractvalue`.
    ///
    /// Such an instruction has no value itself. Those of its results that are used follow it
    /// directly, in rising order, and move with it. [`result_type`](Self::result_type) gives the
    /// type of each.
    Result(u8),
    /// One operand for each incoming edge, in program order: the fall-through comes last, and a
    /// branch that ends in an exit has no edge. At a loop, `[entry, back edge]`. Phis follow an
    /// `EndIf`, an `EndScope` or a `Loop` directly.
    Phi,
    /// `[value]`: a divergent copy of a number, which each lane keeps when it leaves a loop. It
    /// does the job of an LCSSA phi.
    ///
    /// In a prepared shader no uniform value or boolean is read after its divergent loop, other
    /// than by a phi through an exit of that loop.
    LcssaCopy,

    /// `[condition]`. It always has an `Else` and an `EndIf`.
    If(BranchHint),
    /// Starts the `else` branch, which may be empty.
    Else,
    /// Where both branches merge.
    EndIf,
    /// Starts a construct that exits can leave.
    Scope,
    /// Where the scope's exits lead.
    EndScope,
    /// Starts a body that repeats whenever it reaches its end. Only exits leave it.
    Loop(LoopHint),
    /// The back edge, which is always reachable. What follows is not: it ends a branch or a
    /// construct.
    EndLoop,
    /// Jumps to the end of this enclosing `Scope`. What follows ends a branch or a scope.
    Exit(Value),

    /// `[index]`: an element of a binding, with index 0 if that is no array.
    Descriptor(Descriptor),
    /// The base of accesses to a private array or a constant table. It stands with the constants.
    Array(ArrayId),
    /// `[descriptor]`: a buffer's size in bytes.
    BufferSize,
    /// `[base, offset]`: a multi-result operation, with a result for each element.
    /// A space without a base has an undefined one.
    Load(Access),
    /// `[base, offset, elements..]`
    Store(Access),
    /// `[base, offset, data..]`: gives the old value.
    Atomic(Atomic, Access),
    /// See [`Image::args`]. It is a multi-result operation.
    Image(Image),
    /// Orders memory and execution.
    Barrier(Barrier),

    /// A value that the pipeline supplies.
    BuiltIn(BuiltIn),
    /// A vertex attribute or a flat fragment input: 32 bits, or 16. Wider ones come as two.
    Input(Slot),
    /// `[i, j]`: a fragment input, a float of 32 or 16 bits, at these barycentric coordinates.
    Interpolate(Slot),
    /// A fragment input as one vertex of the primitive has it: 32 bits, or 16.
    InputAt(Slot, Corner),
    /// `[sample]`: where a sample lies in its pixel along this axis, from 0 to 1.
    SamplePosition(u8),
    /// `[value]`: a result of the shader, of 32 bits or 16. Outputs stand at top level, after all
    /// control flow and side effects, each at most once. A geometry shader has them before each
    /// [`EmitVertex`](Self::EmitVertex) instead.
    Output(Output),

    /// `[element, offset]`: an input of one vertex or primitive, `offset` words past the one that
    /// is named. It has 32 bits or 16.
    LoadInput(Io),
    /// `[element, offset]`: likewise, an output.
    LoadOutput(Io),
    /// `[element, offset, value]`: writes one.
    StoreOutput(Io),
    /// Adds a vertex to this stream, with the outputs since the last one.
    EmitVertex(u8),
    /// Ends the strip of this stream.
    EndPrimitive(u8),
    /// `[vertices, primitives]`: the size of a mesh.
    SetMeshOutputs,
    /// `[x, y, z]`: launches so many workgroups of the mesh shader.
    EmitMeshTasks,

    /// Suspends a ray tracing shader while others run.
    Call(Call),
    /// What a word between ray tracing shaders holds now.
    LoadRay(RayWord),
    /// `[value]`: changes one.
    StoreRay(RayWord),
    /// `[descriptor]`: the address of an acceleration structure.
    StructureAddress,
    /// `[node, extent, origin.., direction.., inverse direction..]`: tests a ray against the node of
    /// a BVH that a pointer of 64 bits names. It is a multi-result operation, with the hardware's
    /// four words.
    IntersectRay,

    /// `[a, b, sum]`: the sum plus the dot product of the elements of two words.
    Dot(Product),
    /// `[words of A.., words of B.., elements of the sum..]`: a multi-result operation, with the
    /// elements of the new sum. All lanes of the wave must be active.
    Matrix(MatrixProduct),
    /// `[x]`: a small float as one of 32 bits.
    Widen(Number),
    /// `[x]`: the small float that is nearest to one of 32 bits. Beyond its range that is infinite, or
    /// NaN if it has no infinity.
    Narrow(Number),

    /// `[index]`: a word of a vertex attribute, of 32 bits or 16, from this element of its buffer.
    Attribute(Slot),
    /// `[word]`: true in the lanes below the count that lies at this bit, 0 or 8, of a uniform word.
    FirstLanes(u8),
    /// `[base]`: the lane's number in its wave, plus `base`.
    LaneIndex,
    /// `[offset, index]`: the base of accesses to a ring. `offset` is the uniform distance of the
    /// wave's part from its start. `index` is undefined unless the ring has elements.
    Ring(Ring),
    /// `[x, y, z, w]`, of which those that are undefined are left out.
    Export(Export),
    /// `[payload]`, which is uniform.
    Message(Message),

    /// `[value]`: the difference between neighbours in the quad.
    Derivative(Derivative),
    /// An operation across the active lanes.
    Subgroup(Subgroup),
    /// `[condition]`: ends the lanes in which it is true.
    Discard,
    /// `[condition]`: makes helpers of the lanes in which it is true.
    Demote,
    /// Whether the lane is a helper now.
    IsHelper,
    /// The time, as 64 bits, on a clock that all of a wave or of the device share.
    Clock(MemoryScope),
    /// Waits until all earlier fragments at the same pixels have left their critical sections.
    BeginInterlock,
}

/// What the source asks for a branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum BranchHint {
    /// Nothing.
    #[default]
    None,
    /// If-convert it: run both branches and select.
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

/// An operation across lanes. Masks are 64 bits wide whatever the wave's size. A `value` is a
/// number: the builder rewrites operations on booleans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subgroup {
    /// True in the first active lane.
    Elect,
    /// `[condition]`: whether it is true in some active lane.
    Any,
    /// `[condition]`: whether it is true in every active lane.
    All,
    /// `[condition]`: the mask of active lanes in which it is true.
    Ballot,
    /// `[mask]`: the lane's own bit of a mask that all lanes agree on.
    InverseBallot,
    /// `[mask]`: how many bits are set below the lane's own, as 32 bits.
    Mbcnt,
    /// `[value]`: from the first active lane.
    ReadFirstLane,
    /// `[value, lane]`: from a lane that all active lanes agree on.
    ReadLane,
    /// `[value, lane]`: from any lane.
    Shuffle,
    /// `[value]`: from the lane whose number differs in these bits. The optimizer finds these.
    ShuffleXor(u8),
    /// `[value]`: lane `n` of each quad reads lane `self.0[n]` of it. It needs helper lanes.
    QuadPermute([u8; 4]),
    /// `[condition]`: whether it is true in some lane of the quad. It needs helper lanes.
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
            Self::Mbcnt => Some(Type::B32),
            _ => None,
        }
    }
}

impl Op {
    /// How many [`Result`](Self::Result)s it can have: none, unless it is a multi-result operation.
    #[inline]
    pub fn result_count(self) -> usize {
        match self {
            Self::Load(access) => access.count.into(),
            Self::Image(image) => image.result_count(),
            Self::MultiAlu(op) => op.result_types().len(),
            Self::IntersectRay => 4,
            Self::Matrix(matrix) => matrix.sums.into(),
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
            Self::MultiAlu(op) => op.result_types()[index],
            Self::IntersectRay => Type::B32,
            Self::Matrix(matrix) => matrix.product.sum.ty(),
            _ => Type::Void,
        }
    }

    /// The type of the instruction itself, if the operation alone decides it.
    pub(crate) fn fixed_type(self) -> Option<Type> {
        use Op::*;
        Some(match self {
            Const(_) | Undef | Alu(_) | Result(_) | Phi | LcssaCopy => return None,
            Input(_) | Interpolate(_) | InputAt(..) | Derivative(_) => return None,
            LoadInput(_) | LoadOutput(_) | Attribute(_) => return None,
            StoreOutput(_) | EmitVertex(_) | EndPrimitive(_) => Type::Void,
            SetMeshOutputs | EmitMeshTasks | Export(_) | Message(_) => Type::Void,
            Subgroup(op) => return op.result_type(),
            If(_) | Else | EndIf | Scope | EndScope | Loop(_) | EndLoop | Exit(_) => Type::Void,
            MultiAlu(_) | Load(_) | Image(_) | IntersectRay | Matrix(_) => Type::Void,
            Dot(Product { sum: number, .. }) | Narrow(number) => number.ty(),
            Widen(_) => Type::B32,
            Call(_) | StoreRay(_) | BeginInterlock => Type::Void,
            StructureAddress | Clock(_) => Type::B64,
            Store(_) | Barrier(_) | Output(_) | Discard | Demote => Type::Void,
            Descriptor(_) | Array(_) | Ring(_) => Type::Descriptor,
            Atomic(_, access) => access.element,
            BuiltIn(built_in) => built_in.ty(),
            IsHelper | FirstLanes(_) => Type::Bool,
            BufferSize | SamplePosition(_) | LaneIndex | LoadRay(_) => Type::B32,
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

    /// Whether it has side effects, and must run even if it has no users. Control flow does not
    /// count.
    #[inline]
    pub fn has_side_effects(self) -> bool {
        match self {
            Self::Store(_) | Self::Atomic(..) | Self::Barrier(_) | Self::Output(_) => true,
            Self::Discard | Self::Demote | Self::Export(_) | Self::Message(_) => true,
            Self::StoreOutput(_) | Self::EmitVertex(_) | Self::EndPrimitive(_) => true,
            Self::SetMeshOutputs | Self::EmitMeshTasks => true,
            Self::Call(_) | Self::StoreRay(_) | Self::Clock(_) | Self::BeginInterlock => true,
            Self::Load(access) => access.flags.contains(AccessFlags::VOLATILE),
            Self::Image(image) => image.writes() || image.flags.contains(AccessFlags::VOLATILE),
            _ => false,
        }
    }

    /// Whether it is convergent: its result depends on which lanes run, so that it must stay where
    /// it is.
    #[inline]
    pub fn is_convergent(self) -> bool {
        match self {
            Self::Subgroup(Subgroup::InverseBallot | Subgroup::Mbcnt) => false,
            Self::Derivative(_) | Self::Subgroup(_) | Self::IsHelper | Self::Matrix(_) => true,
            Self::Image(image) => image.takes_derivatives(),
            _ => false,
        }
    }
}
