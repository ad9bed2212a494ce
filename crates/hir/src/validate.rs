//! The validator: a slow and plain check of a [`Body`]'s invariants.

mod types;

use lanefold_entity::BitSet;
use thiserror::Error;

use self::types::check_types;
use crate::ir::*;
use crate::text::instruction_text;

/// A broken invariant, which is a fault of the code that made the body.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("invalid hir at `{text}`: {reason}")]
pub struct Invalid {
    /// The instruction at fault.
    pub value: Value,
    /// That instruction, as a listing shows it.
    pub text: String,
    /// What is wrong with it.
    pub reason: &'static str,
}

/// Checks nesting, reachability, dominance and types.
pub fn validate(shader: &Shader) -> Result<(), Invalid> {
    let body = &shader.body;
    let mut check = DominanceCheck {
        body,
        stage: shader.interface.stage,
        open: Vec::new(),
        last: None,
        reachable: true,
        dominators: Vec::new(),
        incoming: Vec::new(),
        descriptors: Vec::new(),
        expired: BitSet::new(),
    };
    let invalid = |value, reason| Invalid { value, text: instruction_text(body, value), reason };
    for value in body.values() {
        let checked = check_types(shader, value).and_then(|()| check.step(value));
        checked.map_err(|reason| invalid(value, reason))?;
    }
    match check.open.last() {
        Some(open) => Err(invalid(open.opener, "this construct never ends")),
        None => Ok(()),
    }
}

type Check = Result<(), &'static str>;

fn require(condition: bool, reason: &'static str) -> Check {
    if condition { Ok(()) } else { Err(reason) }
}

struct DominanceCheck<'a> {
    body: &'a Body,
    stage: Stage,
    open: Vec<Open>,
    /// The last marker that dominates this point.
    last: Option<Value>,
    reachable: bool,
    /// For each instruction so far, the last marker before it that dominates it.
    dominators: Vec<Option<Value>>,
    /// The edges to the end of the construct that has just ended.
    incoming: Vec<Option<Value>>,
    /// The descriptors so far, but for those that have `expired` with the end of their loop.
    descriptors: Vec<Value>,
    expired: BitSet<Value>,
}

struct Open {
    opener: Value,
    in_else: bool,
    /// The last dominating marker of each edge to its end.
    edges: Vec<Option<Value>>,
}

impl DominanceCheck<'_> {
    fn step(&mut self, value: Value) -> Check {
        let body = self.body;
        let op = body[value].op;
        let ends = matches!(op, Op::Else | Op::EndIf | Op::EndScope);
        require(self.reachable || ends, "unreachable code")?;
        self.dominators.push(self.last);
        let previous = value.index().checked_sub(1).map(|index| body[Value::new(index)].op);
        if op == Op::Phi {
            let placed = matches!(previous, Some(Op::Phi | Op::EndIf | Op::EndScope | Op::Loop(_)));
            require(placed, "a phi follows no marker")?;
            return self.check_phi(value);
        }
        let dominated = |&arg: &Value| arg < value && self.dominates(arg, self.last);
        require(body.args(value).iter().all(dominated), "an operand does not dominate its use")?;
        let is_expired = |&arg: &Value| self.expired.contains(arg);
        require(!body.args(value).iter().any(is_expired), "a descriptor is used after its loop")?;
        match op {
            Op::Descriptor(_) | Op::Ring(_) => {
                self.descriptors.push(value);
                Ok(())
            }
            Op::Result(number) => {
                let (inst, before) = (body.args(value)[0], Value::new(value.index() - 1));
                let is_later = matches!(previous, Some(Op::Result(it)) if it < number);
                let follows = before == inst || (is_later && body.args(before) == [inst]);
                require(follows, "results must marker their instruction, in order")
            }
            Op::Output(_) => require(
                self.open.is_empty() || self.stage == Stage::Geometry,
                "an output is not at top level",
            ),
            _ if op.is_control() => self.visit_marker(value),
            _ => Ok(()),
        }
    }

    fn visit_marker(&mut self, marker: Value) -> Check {
        let body = self.body;
        let edge = self.reachable.then_some(self.last);
        let op = body[marker].op;
        match op {
            Op::If(_) | Op::Scope | Op::Loop(_) => {
                self.incoming = vec![self.last];
                self.open.push(Open { opener: marker, in_else: false, edges: Vec::new() });
            }
            Op::Exit(scope) => {
                let mut scopes = self.open.iter_mut().filter(|o| body[o.opener].op == Op::Scope);
                let target = scopes.rfind(|open| open.opener == scope);
                target.ok_or("an exit leaves no open scope")?.edges.extend(edge);
                self.reachable = false;
            }
            _ => {
                let mut open = self.open.pop().ok_or("no construct is open")?;
                open.edges.extend(edge);
                match (body[open.opener].op, open.in_else, op) {
                    (Op::If(_), false, Op::Else) => {
                        self.dominators[marker.index()] = self.dominators[open.opener.index()];
                        self.open.push(Open { in_else: true, ..open });
                        self.reachable = true;
                    }
                    (Op::If(_), true, Op::EndIf) | (Op::Scope, _, Op::EndScope) => {
                        let dominator =
                            open.edges.iter().copied().reduce(|a, b| self.common_dominator(a, b));
                        self.dominators[marker.index()] = dominator.flatten();
                        self.reachable = dominator.is_some();
                        self.incoming = open.edges;
                    }
                    (Op::Loop(_), _, Op::EndLoop) => {
                        let mut back = body.phis(open.opener).map(|phi| body.args(phi)[1]);
                        let dominated = |arg| arg < marker && self.dominates(arg, self.last);
                        require(back.all(dominated), "a value does not dominate the back edge")?;
                        let first = self.descriptors.partition_point(|&it| it < open.opener);
                        self.expired.extend(self.descriptors.drain(first..));
                        self.reachable = false;
                    }
                    _ => return Err("this marker does not fit the open construct"),
                }
            }
        }
        self.last = Some(marker);
        Ok(())
    }

    fn check_phi(&self, phi: Value) -> Check {
        let args = self.body.args(phi);
        let in_loop = self.last.is_some_and(|marker| matches!(self.body[marker].op, Op::Loop(_)));
        let edges = self.incoming.len() + usize::from(in_loop);
        require(args.len() == edges, "a phi needs an operand for each incoming edge")?;
        let dominated = |(&arg, &edge): (&Value, _)| arg < phi && self.dominates(arg, edge);
        require(args.iter().zip(&self.incoming).all(dominated), "an operand does not reach its phi")
    }

    /// Whether `value` dominates the end of the block that begins at `marker`.
    fn dominates(&self, value: Value, marker: Option<Value>) -> bool {
        let block = self.dominators[value.index()];
        self.common_dominator(block, marker) == block
    }

    fn common_dominator(&self, mut a: Option<Value>, mut b: Option<Value>) -> Option<Value> {
        while a != b {
            let (earlier, later) = (a.min(b)?, a.max(b)?);
            (a, b) = (Some(earlier), self.dominators[later.index()]);
        }
        a
    }
}
