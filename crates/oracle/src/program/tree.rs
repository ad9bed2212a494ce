//! A program as a tree, in which any node may be replaced by another of its type.

use spirv::{BuiltIn, GlslStd450Op, LoopControl, Op, SpvAmdShaderTrinaryMinmaxOp};

use super::place::{Contents, Place, Storage};
use super::shape::{Pointer, Shape};
use super::stage::Stage;
use crate::assembler::Type;
use crate::host::Host;
use crate::image::Image;

/// A generated shader, with how it is launched.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) stage: Stage,
    pub(super) host: Option<Host>,
    /// Whether floats keep denormals and specials, and round after each operation.
    pub(super) is_strict: bool,
    pub(super) places: Vec<Place>,
    /// Each stands for an array of descriptors.
    pub(super) images: Vec<Image>,
    /// Likewise, with samplers.
    pub(super) textures: Vec<Image>,
    /// The first is the entry point. Each calls only later ones.
    pub(super) functions: Vec<Function>,
}

#[derive(Clone, Debug)]
pub(super) struct Function {
    pub(super) result: Option<Shape>,
    pub(super) parameters: Vec<Shape>,
    pub(super) body: Node,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    /// Statements and fixed operands have none.
    pub(super) ty: Option<Shape>,
    pub(super) children: Vec<Node>,
}

/// What a node does. The comments list its children.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// Statements, or expressions whose value is dropped.
    Block,
    /// Condition, then, else. With a type, the branches are expressions that meet in a phi.
    If,
    /// Selector, and a body for each case.
    Switch(Vec<SwitchCase>),
    /// Limit, body, continuing part. The limit is taken modulo `MAX_ITERATIONS + 1`.
    Loop(Induction),
    /// Perhaps a condition. It does nothing where there is no such construct to leave.
    Exit(Exit),
    /// Perhaps a value.
    Return,
    /// Its child, between two workgroup barriers.
    BetweenBarriers,
    /// Arguments.
    Call(usize),
    /// An instruction, with its operands.
    Op(Op),
    Glsl(GlslStd450Op),
    Trinary(SpvAmdShaderTrinaryMinmaxOp),
    /// A load, a store, a copy or an atomic: pointer, other operands.
    Access(Op),
    /// A pointer to the place with this index: its owner, if it has any, modulo their number.
    Place(usize),
    /// A pointer into a composite: pointer, index.
    Part,
    /// A pointer into the image with this index: descriptor, coordinates.
    Texel(usize),
    /// The length of the runtime array of which the place with this index is part.
    Length(usize),
    /// These bits in each component.
    Constant(u64),
    /// A constant, or an undefined value, of any shape.
    Filled(Contents),
    /// The counter of the loop that is this many further out, or zero.
    Counter(usize),
    Parameter(usize),
    BuiltIn(BuiltIn),
    /// The input at this location. In a fragment, the first is smooth and the second flat.
    Attribute(u32),
    /// The invocation's number, among all or within its workgroup.
    InvocationIndex,
    /// The texture with this index: descriptor.
    Texture(usize),
    /// The image with this index: descriptor.
    Image(usize),
    Literal(u32),
    /// A constant that must stay as it is.
    Fixed(Type, u64),
}

pub(super) const MAX_ITERATIONS: u32 = 3;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct SwitchCase {
    /// None for the default.
    pub(super) values: Vec<u32>,
    pub(super) falls_through: bool,
}

/// A loop's induction variable and exit condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Induction {
    pub(super) start: i32,
    pub(super) step: i32,
    /// Compares the counter with what it is after as many steps as the limit says.
    pub(super) condition: Op,
    pub(super) tests_first: bool,
    pub(super) control: LoopControl,
}

impl Induction {
    pub(super) const PLAIN: Self = Self {
        start: 0,
        step: 1,
        condition: Op::ULessThan,
        tests_first: true,
        control: LoopControl::NONE,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Break,
    Continue,
    EndSwitch,
}

impl Node {
    pub(super) fn value(kind: Kind, ty: impl Into<Shape>, children: impl Into<Vec<Self>>) -> Self {
        Self { kind, ty: Some(ty.into()), children: children.into() }
    }

    pub(super) fn statement(kind: Kind, children: impl Into<Vec<Self>>) -> Self {
        Self { kind, ty: None, children: children.into() }
    }

    pub(super) fn op(op: Op, ty: impl Into<Shape>, children: impl Into<Vec<Self>>) -> Self {
        Self::value(Kind::Op(op), ty, children)
    }

    pub(super) fn constant(ty: Type, bits: u64) -> Self {
        Self::value(Kind::Constant(bits & ty.number.mask()), ty, [])
    }

    pub(super) fn float(ty: Type, value: f64) -> Self {
        Self::constant(ty, ty.number.encode(value))
    }

    pub(super) fn uint(value: u32) -> Self {
        Self::constant(Type::UINT, value.into())
    }

    pub(super) fn literal(word: u32) -> Self {
        Self::statement(Kind::Literal(word), [])
    }

    pub(super) fn fixed(value: u32) -> Self {
        Self::statement(Kind::Fixed(Type::UINT, value.into()), [])
    }

    pub(super) fn invocation_index() -> Self {
        Self::value(Kind::InvocationIndex, Type::UINT, [])
    }

    pub(super) fn block(statements: impl IntoIterator<Item = Self>) -> Self {
        Self::statement(Kind::Block, Vec::from_iter(statements))
    }

    pub(super) fn shape(&self) -> &Shape {
        self.ty.as_ref().expect("an operand has a type")
    }

    /// Its type, which is that of a scalar or a vector.
    pub(super) fn plain(&self) -> Type {
        match *self.shape() {
            Shape::Plain(ty) => ty,
            ref other => unreachable!("{other} is no scalar or vector"),
        }
    }

    /// Its type, which is that of a pointer.
    pub(super) fn pointer(&self) -> &Pointer {
        match self.shape() {
            Shape::Pointer(pointer) => pointer,
            other => unreachable!("{other} is no pointer"),
        }
    }

    /// An access through this pointer.
    pub(super) fn access(self, op: Op, operands: impl IntoIterator<Item = Self>) -> Self {
        let has_result = !matches!(op, Op::Store | Op::AtomicStore | Op::CopyMemory);
        let ty = has_result.then(|| self.pointer().pointee.clone());
        Self { kind: Kind::Access(op), ty, children: [self].into_iter().chain(operands).collect() }
    }

    pub(super) fn load(self) -> Self {
        self.access(Op::Load, [])
    }

    pub(super) fn store(self, value: Self) -> Self {
        self.access(Op::Store, [value])
    }

    /// A pointer to an element, a column or a component of what this points at.
    pub(super) fn element(self, index: Self) -> Self {
        Self::value(Kind::Part, self.pointer().part(0), [self, index])
    }

    pub(super) fn member(self, index: u32) -> Self {
        Self::value(Kind::Part, self.pointer().part(index), [self, Self::fixed(index)])
    }

    /// The operation `op` on this and a constant.
    pub(super) fn with(self, op: Op, bits: u64) -> Self {
        let ty = self.plain();
        Self::op(op, ty, [self, Self::constant(ty, bits)])
    }

    pub(super) fn component(self, index: u32) -> Self {
        Self::op(Op::CompositeExtract, self.shape().part(index), [self, Self::literal(index)])
    }

    /// Whether it is neither a statement nor an expression.
    pub(super) fn is_fixed(&self) -> bool {
        matches!(self.kind, Kind::Texture(_) | Kind::Image(_) | Kind::Literal(_) | Kind::Fixed(..))
    }

    /// The simplest node of its type. No pointer is valid everywhere.
    pub(super) fn trivial(&self) -> Option<Self> {
        match &self.ty {
            None => Some(Self::block([])),
            Some(Shape::Plain(ty)) => Some(Self::constant(*ty, 0)),
            Some(Shape::Pointer(_)) => None,
            Some(shape) => Some(Self::value(Kind::Filled(Contents::Zero), shape, [])),
        }
    }

    /// It and all below it, parents first.
    pub(super) fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            pending.pop().inspect(|node| pending.extend(node.children.iter().rev()))
        })
    }

    fn find(&mut self, skip: &mut usize) -> Option<&mut Self> {
        let Some(rest) = skip.checked_sub(1) else { return Some(self) };
        *skip = rest;
        self.children.iter_mut().find_map(|child| child.find(skip))
    }
}

impl Program {
    /// All nodes. Their positions here are their numbers.
    pub(super) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.functions.iter().flat_map(|function| function.body.walk())
    }

    pub(super) fn node_mut(&mut self, mut number: usize) -> Option<&mut Node> {
        self.functions.iter_mut().find_map(|function| function.body.find(&mut number))
    }

    /// Replaces a node by an operand of its type, or else by the simplest node.
    pub(super) fn simplify_node(&mut self, number: usize) {
        if let Some(node) = self.node_mut(number) {
            let operand =
                node.children.iter().find(|child| child.ty.is_some() && child.ty == node.ty);
            if let Some(simpler) = operand.cloned().or_else(|| node.trivial()) {
                *node = simpler;
            }
        }
    }

    /// Whether each function can be reached from the entry point.
    pub(super) fn called(&self) -> Vec<bool> {
        let mut called: Vec<_> = (0..self.functions.len()).map(|index| index == 0).collect();
        for (index, function) in self.functions.iter().enumerate() {
            for node in function.body.walk() {
                if let Kind::Call(callee) = node.kind {
                    called[callee] |= called[index];
                }
            }
        }
        called
    }

    /// The indices of the outputs, and of the places that some node names.
    pub(super) fn used_places(&self) -> Vec<usize> {
        let is_output = |place: &Place| matches!(place.storage, Storage::Output(_));
        let mut used = Vec::from_iter(self.places.iter().map(is_output));
        for node in self.nodes() {
            if let Kind::Place(place) | Kind::Length(place) = node.kind {
                used[place] = true;
            }
        }
        (0..used.len()).filter(|&place| used[place]).collect()
    }
}
