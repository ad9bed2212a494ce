//! Writes a program as SPIR-V.

mod access;
mod capabilities;
mod flow;
mod host;
mod images;
mod interface;
mod memory;
mod types;

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::{Decoration, Op, StorageClass};

use super::layout::Layout;
use super::place::Storage;
use super::shape::Shape;
use super::tree::{Kind, Node, Program};
use crate::assembler::{Assembler, Type};
use crate::case::{Binding, Case, Resource};
use crate::host::{Host, Hosted};
use crate::instruction::Id;
use crate::scalar::Origin;
use flow::Construct;
use images::Descriptors;
use memory::Address;

/// The source map: which node each span of a module's functions comes from.
pub(super) struct SourceMap {
    first_word: usize,
    /// Where each span starts, and the number of its node.
    spans: Vec<(usize, usize)>,
}

impl SourceMap {
    pub(super) fn node_at(&self, origin: Origin) -> usize {
        let offset = (origin.0 as usize).saturating_sub(self.first_word);
        self.spans[self.spans.partition_point(|&(start, _)| start <= offset).max(1) - 1].1
    }
}

struct Emitter<'a> {
    program: &'a Program,
    host: Option<Host>,
    module: Assembler,
    resources: Vec<Resource>,
    numbers: HashMap<*const Node, usize>,
    spans: Vec<(usize, usize)>,

    types: HashMap<(Shape, Option<Layout>), Id>,
    used_places: Vec<usize>,
    addresses: HashMap<usize, Address>,
    inputs: BTreeMap<(Decoration, u32), Id>,
    descriptors: HashMap<Binding, Descriptors>,
    non_uniform: HashSet<Id>,
    functions: Vec<Id>,
    /// The private variable that holds the invocation's number.
    invocation_index: Id,
    callable_data: Option<Id>,

    parameters: Vec<Id>,
    constructs: Vec<Construct>,
    /// The block that is being written, unless it has just ended.
    block: Option<Id>,
}

pub(super) fn case(program: &Program) -> (Case, SourceMap) {
    let hosted = program.host.map(|host| {
        let mut emitter = Emitter::with_functions(program, Some(host));
        emitter.launch();
        emitter.entry_point(host);
        Hosted { host, module: emitter.module.finish(host.model), size: program.stage.bounds()[1] }
    });
    let mut emitter = Emitter::with_functions(program, None);
    let (model, launch) = emitter.launch();
    let Emitter { module, resources, spans, .. } = emitter;
    let words = module.finish(model);
    let source_map = SourceMap { first_word: words.len() - module.code.len(), spans };
    (Case { module: words, launch, resources, hosted }, source_map)
}

impl<'a> Emitter<'a> {
    fn with_functions(program: &'a Program, host: Option<Host>) -> Self {
        let mut emitter = Self::new(program, host);
        emitter.globals();
        for (index, _) in program.called().iter().enumerate().filter(|(_, called)| **called) {
            emitter.function(index);
        }
        emitter
    }

    fn new(program: &'a Program, host: Option<Host>) -> Self {
        let mut module = Assembler::new();
        let first = if host.is_some() { module.id() } else { Assembler::MAIN };
        let others = program.functions[1..].iter().map(|_| module.id());
        let functions = [first].into_iter().chain(others).collect();
        let uint = module.ty(Type::UINT);
        let invocation_index = module.variable(StorageClass::Private, uint, None);
        Self {
            program,
            host,
            module,
            resources: Vec::new(),
            numbers: program.nodes().map(std::ptr::from_ref).zip(0..).collect(),
            spans: vec![(0, 0)],
            types: HashMap::new(),
            used_places: program.used_places(),
            addresses: HashMap::new(),
            inputs: BTreeMap::new(),
            callable_data: None,
            descriptors: HashMap::new(),
            non_uniform: HashSet::new(),
            functions,
            invocation_index,
            parameters: Vec::new(),
            constructs: Vec::new(),
            block: None,
        }
    }

    fn function(&mut self, index: usize) {
        let function = &self.program.functions[index];
        let result = function.result.as_ref().map(|shape| self.value_type(shape));
        let parameters = Vec::from_iter(function.parameters.iter().map(|it| self.value_type(it)));
        self.parameters = self.module.function(self.functions[index], result, &parameters);
        for (&id, shape) in self.parameters.iter().zip(&function.parameters) {
            if let Shape::Pointer(_) = shape {
                self.module.decorate(id, Decoration::Aliased, &[]);
            }
        }
        let [entry] = self.labels();
        self.start(entry);
        self.places_in(Storage::Local(index)).into_iter().for_each(|place| self.variable(place));
        if index == 0 {
            self.prologue();
        }
        self.node(&function.body);
        match result.map(|ty| self.module.intern(Op::ConstantNull, ty, &[])) {
            Some(zero) => self.end(Op::ReturnValue, &[zero]),
            None => self.end(Op::Return, &[]),
        };
        self.module.emit(Op::FunctionEnd, &[]);
    }

    /// Writes a node, and gives its value or its literal.
    fn node(&mut self, node: &Node) -> u32 {
        let outer = self.spans[self.spans.len() - 1].1;
        self.spans.push((self.module.code.len(), self.numbers[&std::ptr::from_ref(node)]));
        let value = match &node.ty {
            Some(shape) => self.expression(node, shape),
            None => self.statement(node).unwrap_or(0),
        };
        self.spans.push((self.module.code.len(), outer));
        value
    }

    fn nodes(&mut self, nodes: &[Node]) -> Vec<u32> {
        nodes.iter().map(|node| self.node(node)).collect()
    }

    /// Writes a node that has no type, and gives its word if it is an operand.
    fn statement(&mut self, node: &Node) -> Option<u32> {
        let children = &node.children[..];
        if matches!(node.kind, Kind::If | Kind::Exit(_) | Kind::Call(_)) {
            self.suspend();
        }
        match node.kind {
            Kind::Literal(word) => return Some(word),
            Kind::Fixed(ty, bits) => return Some(self.module.constant(ty, bits)),
            Kind::Texture(index) => return Some(self.texture(index, &children[0])),
            Kind::Image(index) => return Some(self.image(index, &children[0])),
            Kind::If => _ = self.branch(children),
            Kind::Switch(ref cases) => self.switch(cases, children),
            Kind::Loop(induction) => self.loop_statement(induction, children),
            Kind::Exit(exit) => self.exit(exit, children.first()),
            Kind::Return => {
                let value = self.nodes(children);
                self.end(if value.is_empty() { Op::Return } else { Op::ReturnValue }, &value);
            }
            Kind::Op(op @ (Op::Kill | Op::TerminateInvocation)) => {
                capabilities::enable(&mut self.module, op);
                self.end(op, &[]);
            }
            Kind::Op(op) => {
                let operands = self.nodes(children);
                capabilities::enable(&mut self.module, op);
                self.module.emit(op, &operands);
            }
            Kind::Call(callee) => {
                let operands = self.arguments(callee, children);
                self.module.call(&operands);
            }
            Kind::Access(op) => self.write(op, children),
            _ => children.iter().try_for_each(|child| self.block.map(|_| _ = self.node(child)))?,
        }
        None
    }

    fn expression(&mut self, node: &Node, shape: &Shape) -> Id {
        let children = &node.children[..];
        let (op, operands) = match node.kind {
            Kind::Constant(bits) => return self.module.constant(node.plain(), bits),
            Kind::Filled(contents) => return self.filled(shape, contents),
            Kind::Parameter(index) => return self.parameters[index],
            Kind::BuiltIn(built_in) => return self.built_in(built_in, node.plain()),
            Kind::Attribute(location) => {
                return self.input(Decoration::Location, location, node.plain());
            }
            Kind::Counter(outward) => return self.counter(outward),
            Kind::BetweenBarriers => return self.between_barriers(&children[0]),
            Kind::Place(_) | Kind::Part => return self.access_chain(node),
            Kind::Texel(index) => return self.texel(index, node),
            Kind::Access(op) => return self.read(op, children),
            Kind::Length(place) => (Op::ArrayLength, vec![self.addresses[&place].variable, 0]),
            Kind::InvocationIndex => (Op::Load, vec![self.invocation_index]),
            Kind::If => (Op::Phi, self.branch(children)),
            Kind::Call(callee) => (Op::FunctionCall, self.arguments(callee, children)),
            Kind::Glsl(op) => {
                (Op::ExtInst, [vec![Assembler::GLSL, op as u32], self.nodes(children)].concat())
            }
            Kind::Trinary(op) => (
                Op::ExtInst,
                [vec![self.module.trinary(), op as u32], self.nodes(children)].concat(),
            ),
            Kind::Op(op) => (op, self.nodes(children)),
            ref kind => unreachable!("{kind:?} has no value"),
        };
        let value = self.value(op, shape, &operands);
        let may_contract = matches!(
            op,
            Op::FAdd | Op::FSub | Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar
        );
        if self.program.is_strict && may_contract {
            self.module.decorate(value, Decoration::NoContraction, &[]);
        }
        value
    }

    fn arguments(&mut self, callee: usize, arguments: &[Node]) -> Vec<Id> {
        [vec![self.functions[callee]], self.nodes(arguments)].concat()
    }

    fn value(&mut self, op: Op, shape: impl Into<Shape>, operands: &[u32]) -> Id {
        let ty = self.value_type(&shape.into());
        capabilities::enable(&mut self.module, op);
        self.module.value(op, ty, operands)
    }

    fn with(&mut self, op: Op, value: Id, constant: u32) -> Id {
        let constant = self.module.uint(constant);
        self.value(op, Type::UINT, &[value, constant])
    }

    /// An integer, modulo `count`.
    fn below(&mut self, node: &Node, count: u32) -> Id {
        if let Kind::Constant(bits) = node.kind {
            return self.module.uint(bits as u32 % count);
        }
        let value = self.node(node);
        self.with(Op::UMod, value, count)
    }
}
