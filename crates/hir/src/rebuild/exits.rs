//! Finds the redundant exits, from where falling through a construct's end leads.
//!
//! A construct is a *tail* if exits lead out of it and no code follows it: its end is an empty
//! block that only jumps to the end of another. Its *destination* is where those jumps end, as jump
//! threading would find it. An exit is redundant if its scope has the same destination as the
//! construct in which it stands.

use lanefold_entity::{Arena, SideTable};

use crate::analysis::{Construct, Nesting};
use crate::ir::*;

pub(super) struct Exits<'a> {
    body: &'a Body,
    pub(super) nesting: Nesting,
    /// For a marker at which an edge starts: the construct that it leads to, and its phi operand's
    /// index.
    pub(super) edges: SideTable<Value, Option<(Construct, u32)>>,
    /// Where each value is last read.
    pub(super) last_use: SideTable<Value, Option<Value>>,
    jumps: Arena<Construct, Jump>,
}

#[derive(Clone, Copy)]
struct Jump {
    /// For a tail, the marker that follows it.
    successor: Option<Value>,
    destination: Construct,
}

/// One branch of an `if`: the instructions between two markers.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub(super) opener: Value,
    pub(super) end: Value,
}

impl<'a> Exits<'a> {
    pub(super) fn new(body: &'a Body, threads_jumps: bool) -> Self {
        let nesting = Nesting::new(body);
        let table_len = if nesting.constructs.is_empty() { 0 } else { body.len() };
        let mut edges = SideTable::with_len(table_len);
        for (construct, data) in nesting.constructs.iter() {
            for (index, &edge) in data.edges.iter().enumerate() {
                edges[edge] = Some((construct, index as u32));
            }
        }
        let mut last_use = SideTable::<Value, Option<Value>>::with_len(table_len);
        let mut phis = Vec::new();
        for (user, inst) in body.insts.iter().take(table_len) {
            match inst.op {
                Op::Phi => phis.push(user),
                _ => body.args(user).iter().for_each(|&arg| last_use[arg] = Some(user)),
            }
        }
        for phi in phis {
            for (index, &arg) in body.args(phi).iter().enumerate() {
                last_use[arg] = last_use[arg].max(Some(nesting.use_position(body, phi, index)));
            }
        }
        let mut exits = Self { body, nesting, edges, last_use, jumps: Arena::new() };
        for construct in exits.nesting.constructs.keys() {
            let successor = exits.find_successor(construct).filter(|_| threads_jumps);
            let next = successor.map(|marker| exits.target(marker));
            let destination = next.map_or(construct, |next| exits.destination(next));
            exits.jumps.push(Jump { successor, destination });
        }
        exits
    }

    /// The marker that follows `construct`, if that is a tail.
    pub(super) fn successor(&self, construct: Construct) -> Option<Value> {
        self.jumps[construct].successor
    }

    pub(super) fn destination(&self, construct: Construct) -> Construct {
        self.jumps[construct].destination
    }

    /// The construct to whose end lanes go from `marker`.
    pub(super) fn target(&self, marker: Value) -> Construct {
        self.nesting.construct(if let Op::Exit(scope) = self.body[marker].op {
            scope
        } else {
            marker
        })
    }

    /// Whether a tail comes right before `marker`.
    pub(super) fn follows_tail(&self, marker: Value) -> bool {
        let previous = before(marker);
        matches!(self.body[previous].op, Op::Phi | Op::EndIf | Op::EndScope)
            && self.successor(self.nesting.construct(previous)) == Some(marker)
    }

    pub(super) fn branches(&self, construct: Construct) -> [Branch; 2] {
        let data = &self.nesting[construct];
        [
            Branch { opener: data.opener, end: data.middle },
            Branch { opener: data.middle, end: data.end },
        ]
    }

    /// Whether no lane reaches the end of `branch`.
    pub(super) fn always_exits(&self, branch: Branch) -> bool {
        self.edges[branch.end].is_none()
    }

    /// The exit in which `branch` ends, looking into `if`s whose branches both exit.
    pub(super) fn final_exit(&self, branch: Branch) -> Option<Value> {
        let last = (0..branch.end.index()).rev().map(Value::new);
        let mut last = last.skip_while(|&value| self.body[value].op == Op::EndIf);
        last.next()
            .filter(|&exit| self.always_exits(branch) && matches!(self.body[exit].op, Op::Exit(_)))
    }

    /// How many more exits from the scope of `exit` follow it before `end`.
    pub(super) fn later_exits_before(&self, exit: Value, end: Value) -> usize {
        let edges = &self.nesting[self.target(exit)].edges;
        edges.partition_point(|&edge| edge < end) - edges.partition_point(|&edge| edge <= exit)
    }

    fn find_successor(&self, construct: Construct) -> Option<Value> {
        let (body, end) = (self.body, self.nesting[construct].end);
        if body[end].op == Op::EndLoop || !self.nesting.has_exit_past(construct) {
            return None;
        }
        let next = body.after(end).find(|&value| body[value].op != Op::Phi)?;
        let jumps_on = matches!(body[next].op, Op::Else | Op::EndIf | Op::EndScope | Op::Exit(_));
        (jumps_on && body.phis(end).all(|phi| self.last_use[phi] <= Some(next))).then_some(next)
    }
}

impl Branch {
    /// How many instructions it has.
    pub(super) fn len(self) -> usize {
        self.end.index() - self.opener.index() - 1
    }
}

pub(super) fn before(value: Value) -> Value {
    Value::new(value.index() - 1)
}

pub(super) fn after(value: Value) -> Value {
    Value::new(value.index() + 1)
}
