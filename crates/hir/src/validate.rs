//! The validator: a slow and plain check of a [`Body`]'s invariants.

mod types;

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
    let mut walk = Walk {
        body,
        open: Vec::new(),
        last: None,
        reachable: true,
        dominators: Vec::new(),
        incoming: Vec::new(),
    };
    let invalid = |value, reason| Invalid { value, text: instruction_text(body, value), reason };
    for value in body.values() {
        let checked = check_types(shader, value).and_then(|()| walk.step(value));
        checked.map_err(|reason| invalid(value, reason))?;
    }
    match walk.open.last() {
        Some(open) => Err(invalid(open.opener, "this construct never ends")),
        None => Ok(()),
    }
}

type Check = Result<(), &'static str>;

fn require(condition: bool, reason: &'static str) -> Check {
    if condition { Ok(()) } else { Err(reason) }
}

struct Walk<'a> {
    body: &'a Body,
    open: Vec<Open>,
    /// The last marker that dominates this point.
    last: Option<Value>,
    reachable: bool,
    /// For each instruction so far, the last marker before it that dominates it.
    dominators: Vec<Option<Value>>,
    /// The ways into the construct that has just ended.
    incoming: Vec<Option<Value>>,
}

struct Open {
    opener: Value,
    in_else: bool,
    /// The last dominating marker of each way into its end.
    ways: Vec<Option<Value>>,
}

impl Walk<'_> {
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
        match op {
            Op::Part(number) => {
                let (head, before) = (body.args(value)[0], Value::new(value.index() - 1));
                let follows = before == head
                    || matches!(previous, Some(Op::Part(it)) if it < number && body.args(before) == [head]);
                require(follows, "results must follow their instruction, in order")
            }
            Op::Output(_) => require(self.open.is_empty(), "an output is not at top level"),
            _ if op.is_control() => self.follow(value),
            _ => Ok(()),
        }
    }

    fn follow(&mut self, marker: Value) -> Check {
        let body = self.body;
        let way = self.reachable.then_some(self.last);
        let op = body[marker].op;
        match op {
            Op::If(_) | Op::Scope | Op::Loop(_) => {
                self.incoming = vec![self.last];
                self.open.push(Open { opener: marker, in_else: false, ways: Vec::new() });
            }
            Op::Exit(scope) => {
                let mut scopes = self.open.iter_mut().filter(|o| body[o.opener].op == Op::Scope);
                let target = scopes.rfind(|open| open.opener == scope);
                target.ok_or("an exit leaves no open scope")?.ways.extend(way);
                self.reachable = false;
            }
            _ => {
                let mut open = self.open.pop().ok_or("no construct is open")?;
                open.ways.extend(way);
                match (body[open.opener].op, open.in_else, op) {
                    (Op::If(_), false, Op::Else) => {
                        self.dominators[marker.index()] = self.dominators[open.opener.index()];
                        self.open.push(Open { in_else: true, ..open });
                        self.reachable = true;
                    }
                    (Op::If(_), true, Op::EndIf) | (Op::Scope, _, Op::EndScope) => {
                        let meet = open.ways.iter().copied().reduce(|a, b| self.meet(a, b));
                        self.dominators[marker.index()] = meet.flatten();
                        self.reachable = meet.is_some();
                        self.incoming = open.ways;
                    }
                    (Op::Loop(_), _, Op::EndLoop) => {
                        let mut back = body.phis(open.opener).map(|phi| body.args(phi)[1]);
                        let dominated = |arg| arg < marker && self.dominates(arg, self.last);
                        require(back.all(dominated), "a value does not dominate the back edge")?;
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
        let ways = self.incoming.len() + usize::from(in_loop);
        require(args.len() == ways, "a phi needs an operand for each way in")?;
        let dominated = |(&arg, &way): (&Value, _)| arg < phi && self.dominates(arg, way);
        require(args.iter().zip(&self.incoming).all(dominated), "an operand does not reach its phi")
    }

    /// Whether `value` dominates the end of the stretch that begins at `marker`.
    fn dominates(&self, value: Value, marker: Option<Value>) -> bool {
        let home = self.dominators[value.index()];
        self.meet(home, marker) == home
    }

    fn meet(&self, mut a: Option<Value>, mut b: Option<Value>) -> Option<Value> {
        while a != b {
            let (earlier, later) = (a.min(b)?, a.max(b)?);
            (a, b) = (Some(earlier), self.dominators[later.index()]);
        }
        a
    }
}
