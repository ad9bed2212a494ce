//! The tree of constructs that a body's markers form, which is also its loop tree.

use std::ops::Index;

use lanefold_entity::{Arena, entity};
use smallvec::SmallVec;

use crate::ir::{Body, Op, Value};

entity! {
    /// An `if`, a scope or a loop. They are numbered in the order in which they begin.
    pub(crate) struct Construct = "construct";
}

#[derive(Clone, Debug)]
pub(crate) struct ConstructData {
    pub(crate) opener: Value,
    /// The `Else` of an `if`; for the others, the end.
    pub(crate) middle: Value,
    pub(crate) end: Value,
    pub(crate) parent: Option<Construct>,
    /// The innermost loop around it, or itself if it is one.
    pub(crate) in_loop: Option<Construct>,
    /// The outermost scope that an exit in it leaves, or itself if there is none around it.
    pub(crate) outermost_target: Construct,
    /// For each operand of its phis, the marker at which that incoming edge starts.
    pub(crate) edges: SmallVec<[Value; 2]>,
}

#[derive(Debug)]
pub(crate) struct Nesting {
    pub(crate) constructs: Arena<Construct, ConstructData>,
    /// The innermost construct of each instruction. Markers and phis belong to their own.
    owners: Arena<Value, Option<Construct>>,
}

impl Nesting {
    pub(crate) fn new(body: &Body) -> Self {
        let mut constructs = Arena::<Construct, ConstructData>::new();
        let mut owners: Vec<Option<Construct>> = Vec::with_capacity(body.len());
        let mut open = None;
        let mut reachable = true;
        for (value, inst) in body.insts.iter() {
            if !inst.op.is_control() {
                let is_phi = matches!(inst.op, Op::Phi);
                owners.push(if is_phi { owners[value.index() - 1] } else { open });
                continue;
            }
            let op = inst.op;
            if matches!(op, Op::If(_) | Op::Scope | Op::Loop(_)) {
                let new = constructs.next_key();
                let is_loop = matches!(op, Op::Loop(_));
                let outer_loop = open.and_then(|parent| constructs[parent].in_loop);
                open = Some(constructs.push(ConstructData {
                    opener: value,
                    middle: value,
                    end: value,
                    parent: open,
                    in_loop: if is_loop { Some(new) } else { outer_loop },
                    outermost_target: new,
                    edges: is_loop.then_some(value).into_iter().collect(),
                }));
            }
            owners.push(open);
            let Some(innermost) = open else { continue };
            match op {
                Op::Exit(scope) => {
                    let target = owners[scope.index()].expect("an exit names a scope");
                    constructs[target].edges.push(value);
                    let outermost = &mut constructs[innermost].outermost_target;
                    *outermost = target.min(*outermost);
                    reachable = false;
                }
                Op::Else => {
                    constructs[innermost].middle = value;
                    constructs[innermost].edges.extend(reachable.then_some(value));
                    reachable = true;
                }
                Op::EndIf | Op::EndScope | Op::EndLoop => {
                    let data = &mut constructs[innermost];
                    data.end = value;
                    if !matches!(op, Op::EndIf) {
                        data.middle = value;
                    }
                    data.edges.extend(reachable.then_some(value));
                    reachable = !matches!(op, Op::EndLoop) && !data.edges.is_empty();
                    let outermost = data.outermost_target;
                    open = data.parent;
                    if let Some(parent) = open {
                        let outer = &mut constructs[parent].outermost_target;
                        *outer = outermost.min(*outer);
                    }
                }
                _ => {}
            }
        }
        Self { constructs, owners: owners.into_iter().collect() }
    }

    /// The construct of a marker other than an exit, or of a phi.
    #[inline]
    pub(crate) fn construct(&self, marker: Value) -> Construct {
        self.owners[marker].expect("markers and phis belong to constructs")
    }

    /// The innermost loop around `value`.
    #[inline]
    pub(crate) fn innermost_loop(&self, value: Value) -> Option<Construct> {
        self[self.owners[value]?].in_loop
    }

    /// Whether two instructions belong to the same construct, or both to none.
    #[inline]
    pub(crate) fn in_same_construct(&self, a: Value, b: Value) -> bool {
        self.owners[a] == self.owners[b]
    }

    /// The constructs around `value`, from the inside out. An opener stands outside its own.
    pub(crate) fn constructs_around(&self, value: Value) -> impl Iterator<Item = Construct> {
        let outwards = std::iter::successors(self.owners[value], |&inner| self[inner].parent);
        outwards.skip_while(move |&construct| self[construct].opener == value)
    }

    /// The marker that ends the branch or the construct in which `value` lies, if any does.
    pub(crate) fn branch_end(&self, value: Value) -> Option<Value> {
        let data = &self[self.constructs_around(value).next()?];
        Some(if value < data.middle { data.middle } else { data.end })
    }

    /// The loops around `value`, from the inside out.
    pub(crate) fn loops_around(&self, value: Value) -> impl Iterator<Item = Construct> {
        std::iter::successors(self.innermost_loop(value), |&inner| {
            self[self[inner].parent?].in_loop
        })
    }

    /// Whether an exit leads out of `construct`, past its end.
    pub(crate) fn has_exit_past(&self, construct: Construct) -> bool {
        self[construct].outermost_target < construct
    }

    /// Where operand `index` of `user` is read: for a phi, that is at the start of its incoming
    /// edge.
    #[inline]
    pub(crate) fn use_position(&self, body: &Body, user: Value, index: usize) -> Value {
        match body[user].op {
            Op::Phi => self[self.construct(user)].edges[index],
            _ => user,
        }
    }
}

impl Index<Construct> for Nesting {
    type Output = ConstructData;

    #[inline]
    fn index(&self, construct: Construct) -> &ConstructData {
        &self.constructs[construct]
    }
}
