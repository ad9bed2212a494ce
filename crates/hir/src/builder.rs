//! Builds a body in one pass, optimizing as it goes.
//!
//! [`Builder`] is a façade over parts that do not know each other. They meet in the [`Draft`],
//! which holds the instructions so far and the insertion point.
//!
//! | Part | Job |
//! |---|---|
//! | [`ssa`] | SSA construction: variables become values and phis |
//! | [`control_flow`] | Markers, blocks and if-conversion |
//! | [`gvn`] | Global value numbering |
//! | [`forwarding`] | Load CSE and store-to-load forwarding |
//! | [`simplify`], [`reassociate`], [`lower`] | Rewrite rules for arithmetic, which see only a [`Rewriter`] |
//! | [`address`], [`subgroup`] | Likewise for addresses and subgroup operations |
//! | [`dce`] | Dead code elimination, when the draft is finished |
//!
//! The optimizer is little more than a second trip through this builder.

mod address;
mod alu;
mod constructs;
mod control_flow;
mod dce;
mod dominance;
mod draft;
mod forwarding;
mod gvn;
mod lower;
mod memory;
mod product;
mod ray;
mod reassociate;
mod rewriter;
mod simplify;
mod ssa;
mod stage_io;
mod subgroup;

use smallvec::SmallVec;

pub(crate) use self::address::{split_offset, split_stride};
pub use self::alu::AluBuilder;
pub use self::control_flow::Label;
use self::control_flow::{ControlFlow, Merge};
use self::draft::Draft;
use self::forwarding::Forwarding;
use self::gvn::ValueNumbering;
pub(crate) use self::rewriter::Rewriter;
use self::rewriter::Settings;
pub use self::ssa::Variable;
use self::ssa::Variables;
use crate::analysis::KnownBitsTable;
use crate::ir::*;
use crate::options::{Optimizations, Options};

/// A few values, such as the results of one instruction.
pub type ValueList = SmallVec<[Value; 4]>;

/// Builds a [`Shader`]. [`AluBuilder`] has its methods for constants and arithmetic.
///
/// Operands must have the right types and dominate their uses; constants dominate everything. In
/// unreachable code (see [`is_reachable`](Self::is_reachable)) every call is still allowed and adds
/// nothing, so a front end may skip such code, as long as it ends the constructs that it began.
///
/// ```
/// use lanefold_hir::*;
///
/// let mut b = Builder::new(Optimizations::all());
/// let size = b.variable(Type::B32);
/// let (index, one, two) = (b.built_in(BuiltIn::VertexIndex), b.f32(1.0), b.f32(2.0));
/// b.write(size, one);
/// let first = b.binary_with(Alu::IEq, index, 0);
/// b.begin_if(first, BranchHint::None);
/// b.write(size, two);
/// b.end_if();
/// let size = b.read(size);
/// b.output(Output::PointSize, size);
/// let body = b.finish(Interface::default()).body;
/// assert!(body.values().any(|value| body.matches::<3>(value, Alu::Select).is_some()));
/// ```
#[derive(Debug)]
pub struct Builder {
    draft: Draft,
    variables: Variables,
    control_flow: ControlFlow,
    gvn: ValueNumbering,
    forwarding: Forwarding,
    settings: Settings,
    /// The size of the push constants, as far as it is known.
    push_constant_bytes: u32,
}

/// Starting, settings and finishing.
impl Builder {
    /// An empty shader, to which the builder applies those of `enabled` that it has.
    pub fn new(enabled: Optimizations) -> Self {
        Self {
            draft: Draft::new(),
            variables: Variables::default(),
            control_flow: ControlFlow::new(enabled),
            gvn: ValueNumbering::new(enabled),
            forwarding: Forwarding::default(),
            settings: Settings { enabled, target: None, floats: FloatControls::default() },
            push_constant_bytes: u32::MAX,
        }
    }

    /// A builder for a new version of some `size` instructions. Only the last rebuild lowers.
    pub(crate) fn for_rebuild(
        size: usize,
        interface: &Interface,
        options: &Options,
        is_last: bool,
    ) -> Self {
        let (enabled, capacity) = (options.optimizations, size + size / 2);
        let mut new = Self::new(enabled);
        new.draft.known_bits = KnownBitsTable::for_launch(interface, options.wave_size);
        new.reserve(capacity);
        let need_usage =
            Optimizations::SIMPLIFY | Optimizations::REASSOCIATE | Optimizations::GVN_HOIST;
        if is_last && enabled.intersects(need_usage) {
            new.draft.track_usage(capacity);
        }
        let target = (is_last && options.lower).then_some(*options);
        new.settings = Settings { enabled, target, floats: interface.floats };
        new.push_constant_bytes = interface.push_constant_bytes;
        new
    }

    /// The body so far, for its arrays, source lines and files.
    pub(crate) fn tables(&mut self) -> &mut Body {
        &mut self.draft.body
    }

    /// Whether its rules go by how often values are expected to be used.
    pub(crate) fn counts_uses(&self) -> bool {
        self.draft.usage.is_some()
    }

    /// The finished shader. Every construct must have ended.
    pub fn finish(self, interface: Interface) -> Shader {
        assert_eq!(self.control_flow.depth(), 0, "every construct ends before the shader does");
        Shader { interface, body: dce::finish(self.draft) }
    }

    /// Makes room for about `count` instructions.
    pub fn reserve(&mut self, count: usize) {
        self.draft.reserve(count);
        self.gvn.reserve(count);
    }

    /// How many instructions have been made, for limits on growth.
    pub fn size(&self) -> usize {
        self.draft.body.len()
    }

    /// Says how floats behave. Call it before any float is computed.
    pub fn set_float_controls(&mut self, floats: FloatControls) {
        self.settings.floats = floats;
    }

    /// How floats of this type behave.
    pub fn float_mode(&self, ty: Type) -> FloatMode {
        self.settings.floats.of(ty)
    }

    /// Whether signed zeros, infinities and NaNs of this type must follow IEEE 754.
    pub fn preserves_signed_zero_inf_nan(&self, ty: Type) -> bool {
        self.float_mode(ty).signed_zero_inf_nan_preserve
    }

    /// Says whether the float operations that follow are `NoContraction`, and gives the old
    /// setting.
    pub fn set_exact(&mut self, exact: bool) -> bool {
        std::mem::replace(&mut self.draft.exact, exact)
    }

    /// Registers a source file, and gives its number for [`SourceLine::file`].
    pub fn add_file(&mut self, path: String, text: Option<String>) -> u32 {
        self.draft.body.files.push((path, text));
        self.draft.body.files.len() as u32 - 1
    }

    /// Says where the instructions that follow come from.
    pub fn set_line(&mut self, line: Option<SourceLine>) {
        let draft = &mut self.draft;
        if line != draft.line.map(|id| draft.body.lines[id]) {
            draft.line = line.map(|line| draft.body.lines.push(line));
        }
    }

    /// Gives the instructions that follow the source line and the `exact` flag of `inst`.
    #[inline]
    pub(crate) fn inherit_from(&mut self, inst: &Inst) {
        (self.draft.line, self.draft.exact) = (inst.line, inst.exact);
    }

    /// The view of this builder that rewrite rules get.
    #[inline]
    pub(crate) fn rewriter(&mut self) -> Rewriter<'_> {
        Rewriter::new(&mut self.draft, &mut self.gvn, &self.settings)
    }
}

impl AluBuilder for Builder {
    #[inline]
    fn type_of(&self, value: Value) -> Type {
        self.draft.body[value].ty
    }

    #[inline]
    fn as_constant(&self, value: Value) -> Option<u64> {
        self.draft.body.constant(self.draft.resolve(value))
    }

    #[inline]
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.gvn.constant(&mut self.draft, ty, bits)
    }

    #[inline]
    fn compute(&mut self, op: Alu, ty: Type, args: &[Value]) -> Value {
        self.rewriter().compute(op, ty, args)
    }
}

/// Variables and control flow.
impl Builder {
    /// A variable that may be used anywhere. It is undefined until written.
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.variables.declare(self.draft.undef(ty), 0)
    }

    /// A variable that lives only until the innermost open construct, or branch of an `if`, ends.
    /// It costs less, as the constructs around it need no phis for it.
    pub fn local(&mut self, ty: Type) -> Variable {
        self.variables.declare(self.draft.undef(ty), self.control_flow.depth())
    }

    /// The value of `variable` here.
    #[inline]
    pub fn read(&mut self, variable: Variable) -> Value {
        self.variables.read(&mut self.draft, variable)
    }

    /// Gives `variable` a new value.
    #[inline]
    pub fn write(&mut self, variable: Variable, value: Value) {
        self.variables.write(&mut self.draft, variable, value);
    }

    /// The work that exits and ends of constructs have spent on variables, for limits on growth.
    pub fn variable_visits(&self) -> usize {
        self.variables.visits()
    }

    /// How many phi operands the exits of the innermost construct may come to, for limits on
    /// growth.
    pub fn pending_phi_operands(&self) -> usize {
        self.variables.pending_phi_operands()
    }

    /// Whether any lane can be here: not after an exit, nor in the dead branch of a known
    /// condition.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.draft.reachable
    }

    /// Starts the branch that runs where `condition` is true.
    pub fn begin_if(&mut self, condition: Value, hint: BranchHint) {
        self.variables.begin_construct();
        self.control_flow.begin_if(&mut self.draft, condition, hint);
    }

    /// Starts the `else` branch. An `if` need not have one.
    pub fn begin_else(&mut self) {
        self.variables.begin_else(&self.draft);
        self.control_flow.begin_else(&mut self.draft);
    }

    /// Ends the innermost construct, which is an `if`.
    pub fn end_if(&mut self) {
        if !self.control_flow.is_in_else() {
            self.begin_else();
        }
        self.variables.fall_through(&self.draft);
        let merge = self.control_flow.end_if(&mut self.draft);
        self.merge_variables(merge);
    }

    /// Starts a construct that [`exit`](Self::exit) can leave. It costs nothing if no exit does.
    pub fn begin_scope(&mut self) -> Label {
        self.variables.begin_construct();
        self.control_flow.begin_scope(&mut self.draft)
    }

    /// Jumps to the end of an open scope.
    pub fn exit(&mut self, label: Label) {
        self.variables.add_edge(&self.draft, label.depth());
        self.control_flow.exit(&mut self.draft, label);
    }

    /// Ends the innermost construct, which is a scope.
    pub fn end_scope(&mut self) {
        self.variables.fall_through(&self.draft);
        let merge = self.control_flow.end_scope(&mut self.draft);
        self.merge_variables(merge);
    }

    /// Starts a body that repeats whenever it reaches its end.
    pub fn begin_loop(&mut self, hint: LoopHint) {
        self.forwarding.clobber_all();
        let header = self.control_flow.begin_loop(&mut self.draft, hint);
        self.variables.begin_loop(header);
    }

    /// Ends the innermost construct, which is a loop. What follows is unreachable.
    pub fn end_loop(&mut self) {
        self.variables.end_loop(&mut self.draft);
        self.control_flow.end_loop(&mut self.draft);
    }

    /// Runs `body` where `condition` is true.
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.begin_if(condition, BranchHint::None);
        body(self);
        self.end_if();
    }

    /// Runs `then` where `condition` is true, and `otherwise` elsewhere.
    pub fn either(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        self.begin_if(condition, BranchHint::None);
        then(self);
        self.begin_else();
        otherwise(self);
        self.end_if();
    }

    /// Runs `body` until it exits to the label that it is given.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self, Label)) {
        let done = self.begin_scope();
        self.begin_loop(LoopHint::DontUnroll);
        body(self, done);
        self.end_loop();
        self.end_scope();
    }

    fn merge_variables(&mut self, merge: Merge) {
        let Self { draft, variables, gvn, settings, .. } = self;
        variables.end_construct(draft, |draft, incoming| match merge {
            Merge::Phi(place) => ssa::phi(draft, place, incoming),
            Merge::Select(condition) => {
                Rewriter::new(draft, gvn, settings).select(condition, incoming[0], incoming[1])
            }
        });
    }
}

/// Instructions other than plain arithmetic and memory accesses.
impl Builder {
    /// A value with any bits.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.draft.undef(ty)
    }

    /// Computes `op`, and gives each of its results. The operands may have any one width.
    pub fn multi_alu(&mut self, op: MultiAlu, a: Value, b: Value) -> ValueList {
        self.rewriter().multi_alu(op, a, b)
    }

    /// Runs an operation across lanes. Its value may be a boolean.
    pub fn subgroup(&mut self, op: Subgroup, args: &[Value]) -> Value {
        subgroup::build(&mut self.rewriter(), op, args)
    }

    /// A value that the pipeline supplies.
    pub fn built_in(&mut self, built_in: BuiltIn) -> Value {
        self.pure(Op::BuiltIn(built_in), built_in.ty(), &[])
    }

    /// A vertex attribute or a flat fragment input, of 32 or 16 bits.
    pub fn input(&mut self, slot: Slot, ty: Type) -> Value {
        self.pure(Op::Input(slot), ty, &[])
    }

    /// A fragment input of 32 or 16 bits, as one vertex has it.
    pub fn input_at(&mut self, slot: Slot, corner: Corner, ty: Type) -> Value {
        self.pure(Op::InputAt(slot, corner), ty, &[])
    }

    /// The barycentric coordinates for an interpolation mode.
    pub fn barycentrics(&mut self, mode: Interpolation) -> [Value; 2] {
        [0, 1].map(|axis| self.built_in(BuiltIn::Barycentric(mode, axis)))
    }

    /// A fragment input, a float of 32 or 16 bits.
    pub fn interpolate(&mut self, slot: Slot, ty: Type, barycentrics: [Value; 2]) -> Value {
        self.pure(Op::Interpolate(slot), ty, &barycentrics)
    }

    /// Where `sample` lies in its pixel, from 0 to 1.
    pub fn sample_position(&mut self, sample: Value) -> [Value; 2] {
        [0, 1].map(|axis| self.pure(Op::SamplePosition(axis), Type::B32, &[sample]))
    }

    /// Sets a result of the shader: once, at top level, after all else. An undefined one is
    /// dropped.
    pub fn output(&mut self, output: Output, value: Value) {
        if !self.draft.is_undef(self.draft.resolve(value)) {
            self.draft.append(Op::Output(output), Type::Void, &[value]);
        }
    }

    /// Loads a descriptor. Ask for it anew at each access: that costs nothing.
    pub fn descriptor(&mut self, descriptor: Descriptor, index: Value) -> Value {
        let non_uniform = descriptor.non_uniform && self.as_constant(index).is_none();
        let op = Op::Descriptor(Descriptor { non_uniform, ..descriptor });
        self.pure(op, Type::Descriptor, &[index])
    }

    /// The size in bytes of the buffer that `descriptor` describes.
    pub fn buffer_size(&mut self, descriptor: Value) -> Value {
        self.pure(Op::BufferSize, Type::B32, &[descriptor])
    }

    /// Makes a private array, and gives the base for accesses to it. That is valid everywhere.
    pub fn array(&mut self, bytes: u32) -> Value {
        self.add_array(Array { bytes, contents: None, pinned: false })
    }

    /// The same for one that stays in memory, whatever is done with it.
    pub fn pinned_array(&mut self, bytes: u32) -> Value {
        self.add_array(Array { bytes, contents: None, pinned: true })
    }

    fn add_array(&mut self, array: Array) -> Value {
        let array = self.draft.body.arrays.push(array);
        self.pure(Op::Array(array), Type::Descriptor, &[])
    }

    /// The difference in `value` between neighbours in the quad.
    pub fn derivative(&mut self, derivative: Derivative, value: Value) -> Value {
        self.pure(Op::Derivative(derivative), self.type_of(value), &[value])
    }

    /// Ends the lanes in which `condition` is true. The code that follows stays reachable.
    pub fn discard(&mut self, condition: Value) {
        self.kill(Op::Discard, condition);
    }

    /// Makes helpers of the lanes in which `condition` is true.
    pub fn demote(&mut self, condition: Value) {
        self.kill(Op::Demote, condition);
    }

    /// Whether the lane is a helper now.
    pub fn is_helper(&mut self) -> Value {
        self.pure(Op::IsHelper, Type::Bool, &[])
    }

    /// The time on the clock that all of `scope` share.
    pub fn clock(&mut self, scope: MemoryScope) -> Value {
        self.draft.append(Op::Clock(scope), Type::B64, &[])
    }

    /// Adds a discard or a demote.
    pub(crate) fn kill(&mut self, op: Op, condition: Value) {
        let draft = &mut self.draft;
        if draft.known_condition(draft.resolve(condition)) != Some(false) && draft.reachable {
            draft.last_exec_change = Some(draft.append(op, Type::Void, &[condition]));
        }
    }

    /// The value of an instruction that has no side effects.
    pub(crate) fn pure(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.gvn.number(&mut self.draft, op, ty, args)
    }
}
