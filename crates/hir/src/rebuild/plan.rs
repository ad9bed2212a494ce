//! Finds out where falling off a construct's end leads, to see which exits are needless.
//!
//! A construct is a *tail* if exits lead out of it and no code follows it: its end is just a stop on
//! the way to the end of another. Its *destination* is where that way ends. An exit is needless if its
//! scope has the same destination as the construct in which it stands.

use lanefold_entity::{Arena, SideTable};

use crate::analysis::{Construct, Nesting};
use crate::ir::*;

pub(super) struct Plan<'a> {
    body: &'a Body,
    pub(super) nesting: Nesting,
    /// For a marker at which lanes set out for phis: the phis' construct, and which operand they take.
    pub(super) ways: SideTable<Value, Option<(Construct, u32)>>,
    /// Where each value is last read.
    pub(super) last_use: SideTable<Value, Option<Value>>,
    /// How often each value is read, up to 255.
    pub(super) use_counts: Vec<u8>,
    routes: Arena<Construct, Route>,
}

#[derive(Clone, Copy)]
struct Route {
    /// For a tail, the marker that follows it.
    onward: Option<Value>,
    destination: Construct,
}

/// One side of an `if`: the instructions between two markers.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub(super) opener: Value,
    pub(super) end: Value,
}

impl<'a> Plan<'a> {
    pub(super) fn new(body: &'a Body, optimize: bool) -> Self {
        let nesting = Nesting::new(body);
        let constructed = if nesting.constructs.is_empty() { 0 } else { body.len() };
        let mut ways = SideTable::with_len(constructed);
        for (construct, data) in nesting.constructs.iter() {
            for (index, &way) in data.ways.iter().enumerate() {
                ways[way] = Some((construct, index as u32));
            }
        }
        let mut last_use = SideTable::<Value, Option<Value>>::with_len(constructed);
        for user in body.values().take(constructed) {
            for (index, &arg) in body.args(user).iter().enumerate() {
                last_use[arg] = last_use[arg].max(Some(nesting.use_position(body, user, index)));
            }
        }
        let mut use_counts = vec![0_u8; body.len()];
        for arg in body.values().flat_map(|user| body.args(user)) {
            use_counts[arg.index()] = use_counts[arg.index()].saturating_add(1);
        }
        let mut plan = Self { body, nesting, ways, last_use, use_counts, routes: Arena::new() };
        for construct in plan.nesting.constructs.keys() {
            let onward = plan.find_onward(construct).filter(|_| optimize);
            let next = onward.map(|marker| plan.bound_for(marker));
            let destination = next.map_or(construct, |next| plan.destination(next));
            plan.routes.push(Route { onward, destination });
        }
        plan
    }

    /// The marker that follows `construct`, if that is a tail.
    pub(super) fn onward(&self, construct: Construct) -> Option<Value> {
        self.routes[construct].onward
    }

    pub(super) fn destination(&self, construct: Construct) -> Construct {
        self.routes[construct].destination
    }

    /// The construct to whose end lanes go from `marker`.
    pub(super) fn bound_for(&self, marker: Value) -> Construct {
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
            && self.onward(self.nesting.construct(previous)) == Some(marker)
    }

    pub(super) fn sides(&self, branch: Construct) -> [Side; 2] {
        let data = &self.nesting[branch];
        [
            Side { opener: data.opener, end: data.middle },
            Side { opener: data.middle, end: data.end },
        ]
    }

    /// Whether no lane reaches the end of `side`.
    pub(super) fn is_closed(&self, side: Side) -> bool {
        self.ways[side.end].is_none()
    }

    /// The exit in which a closed side ends, looking into `if`s with two closed sides.
    pub(super) fn closing_exit(&self, side: Side) -> Option<Value> {
        let last = (0..side.end.index()).rev().map(Value::new);
        let mut last = last.skip_while(|&value| self.body[value].op == Op::EndIf);
        last.next()
            .filter(|&exit| self.is_closed(side) && matches!(self.body[exit].op, Op::Exit(_)))
    }

    /// How many more exits from the scope of `exit` follow it before `end`.
    pub(super) fn like_exits_between(&self, exit: Value, end: Value) -> usize {
        let ways = &self.nesting[self.bound_for(exit)].ways;
        ways.partition_point(|&way| way < end) - ways.partition_point(|&way| way <= exit)
    }

    fn find_onward(&self, construct: Construct) -> Option<Value> {
        let (body, end) = (self.body, self.nesting[construct].end);
        if body[end].op == Op::EndLoop || !self.nesting.is_left(construct) {
            return None;
        }
        let next = body.after(end).find(|&value| body[value].op != Op::Phi)?;
        let leads_on = matches!(body[next].op, Op::Else | Op::EndIf | Op::EndScope | Op::Exit(_));
        (leads_on && body.phis(end).all(|phi| self.last_use[phi] <= Some(next))).then_some(next)
    }
}

impl Side {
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
