//! The values that are live at the ends of each block, by backward data flow along each graph.
//!
//! Only values that cross an edge take part. A first sweep, from the last block up, takes every use to
//! the headers of the loops around it. A second, in reverse postorder of the reversed graph, takes what
//! is live at each header around its loop. However deep loops nest, that is all that SSA needs; values
//! with several defs may take further sweeps.

use lanefold_entity::{Arena, BitSet, SideTable, entity};
use lanefold_ir::Value;

use super::demand::Demand;
use super::trie::{Member, Set, Sets};
use crate::block::{Block, Graph};
use crate::function::Function;

const GRAPHS: [Graph; 2] = [Graph::Logical, Graph::Linear];

/// An end of a block.
#[derive(Clone, Copy, Debug)]
pub(super) enum End {
    In,
    Out,
}

#[derive(Clone, Debug, Default)]
pub(super) struct LiveSets {
    records: SideTable<Value, Record>,
    flows: [Dataflow; GRAPHS.len()],
}

#[derive(Clone, Copy, Debug, Default)]
struct Record {
    /// The last block that defined or read the value.
    seen: Option<Block>,
    last_def: Option<Block>,
    member: Option<(Graph, Member)>,
}

impl LiveSets {
    pub(super) fn update(&mut self, function: &Function) {
        self.flows.iter_mut().for_each(|flow| flow.reset(function));
        if function.block_count() == 1 {
            return self.records.reset(0);
        }
        self.collect_defs_and_uses(function);
        for graph in GRAPHS {
            self.flows[graph as usize].solve(function, graph);
        }
    }

    #[inline]
    pub(super) fn values(&self, block: Block, end: End) -> impl Iterator<Item = Value> {
        let flows = self.flows.iter();
        flows.flat_map(move |flow| flow.sets.difference(flow.live(block, end), Set::default()))
    }

    /// The values along `graph` that are live at one point, but not at the other.
    #[inline]
    pub(super) fn difference(
        &self,
        graph: Graph,
        (block, end): (Block, End),
        (other, other_end): (Block, End),
    ) -> impl Iterator<Item = Value> {
        let flow = &self.flows[graph as usize];
        flow.sets.difference(flow.live(block, end), flow.live(other, other_end))
    }

    #[inline]
    pub(super) fn contains(&self, block: Block, end: End, value: Value) -> bool {
        self.records[value].member.is_some_and(|(graph, member)| {
            let flow = &self.flows[graph as usize];
            flow.sets.contains(flow.live(block, end), member)
        })
    }

    pub(super) fn demand(&self, block: Block, end: End) -> Demand {
        let [logical, linear] = self.flows.each_ref().map(|it| it.sets.demand(it.live(block, end)));
        logical + linear
    }

    #[cfg(test)]
    pub(super) fn node_count(&self) -> usize {
        self.flows.iter().map(|flow| flow.sets.node_count()).sum()
    }

    /// Records each block's defs and upward-exposed uses of the values that cross an edge.
    fn collect_defs_and_uses(&mut self, function: &Function) {
        self.records.reset(function.value_count());
        // The spiller defines a value anew where it reloads it, so there can be several defs.
        let mut defs = Vec::new();
        for block in function.blocks() {
            let data = &function[block];
            for inst in data.insts() {
                if inst.is_phi() {
                    let predecessors = data.predecessors(Graph::of_phi(inst));
                    for (operand, &from) in inst.operands().iter().zip(predecessors) {
                        if let Some(value) = operand.value() {
                            self.record_use(function, value, from, Role::PhiUse);
                        }
                    }
                } else {
                    for value in inst.used_values() {
                        if self.records[value].seen.replace(block) != Some(block) {
                            self.record_use(function, value, block, Role::UpwardUse);
                        }
                    }
                }
                for value in inst.defined_values() {
                    let record = &mut self.records[value];
                    record.seen = Some(block);
                    if let Some(earlier) = record.last_def.replace(block) {
                        defs.push((value, earlier));
                    }
                }
            }
        }

        let crossing = self.flows.iter().flat_map(|flow| flow.sets.values());
        defs.extend(crossing.filter_map(|value| Some((value, self.records[value].last_def?))));
        for (value, block) in defs {
            if let Some((graph, member)) = self.records[value].member {
                self.flows[graph as usize].record(block, Role::Def, member);
            }
        }
    }

    #[inline]
    fn record_use(&mut self, function: &Function, value: Value, block: Block, role: Role) {
        let (graph, member) = *self.records[value].member.get_or_insert_with(|| {
            let class = function.class(value);
            let graph = Graph::of(class);
            (graph, self.flows[graph as usize].sets.intern(value, Demand::of(class)))
        });
        self.flows[graph as usize].record(block, role, member);
    }
}

/// What a block does to a value.
#[derive(Clone, Copy, Debug)]
enum Role {
    Def,
    /// It reads the value before any def of its own.
    UpwardUse,
    /// A successor's phi reads the value at its end.
    PhiUse,
}

entity! {
    /// An entry in a list of the values that have one role in one block.
    struct Link = "link";
}

/// The dataflow problem of one graph.
#[derive(Clone, Debug, Default)]
struct Dataflow {
    sets: Sets,
    blocks: SideTable<Block, BlockState>,
    links: Arena<Link, (Member, Option<Link>)>,
    /// How many blocks are stale.
    stale: usize,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockState {
    live: [Set; 2],
    /// The list of each [`Role`].
    lists: [Option<Link>; 3],
    /// Whether more is live into a successor than when it was last visited.
    is_stale: bool,
}

impl Dataflow {
    fn reset(&mut self, function: &Function) {
        self.sets.clear();
        self.blocks.reset(function.block_count());
        self.links.clear();
    }

    #[inline]
    fn live(&self, block: Block, end: End) -> Set {
        self.blocks[block].live[end as usize]
    }

    #[inline]
    fn record(&mut self, block: Block, role: Role, member: Member) {
        let list = &mut self.blocks[block].lists[role as usize];
        *list = Some(self.links.push((member, *list)));
        self.mark_stale(block);
    }

    #[inline]
    fn mark_stale(&mut self, block: Block) {
        self.stale += usize::from(!std::mem::replace(&mut self.blocks[block].is_stale, true));
    }

    fn solve(&mut self, function: &Function, graph: Graph) {
        function.blocks().rev().for_each(|block| self.visit(function, graph, block));
        if self.stale > 0 {
            let order = postorder_of_reverse(function, graph);
            while self.stale > 0 {
                order.iter().rev().for_each(|&block| self.visit(function, graph, block));
            }
        }
    }

    /// Brings the sets of `block` up to date.
    #[inline]
    fn visit(&mut self, function: &Function, graph: Graph, block: Block) {
        let Self { sets, blocks, links, stale } = self;
        if !std::mem::take(&mut blocks[block].is_stale) {
            return;
        }
        *stale -= 1;
        let BlockState { live: [old_in, _], lists, .. } = blocks[block];
        let with_role = |role: Role| {
            let mut next = lists[role as usize];
            let links = &*links;
            std::iter::from_fn(move || {
                let member;
                (member, next) = links[next?];
                Some(member)
            })
        };
        let mut after = Set::default();
        for &successor in function[block].successors(graph) {
            after = sets.union(after, blocks[successor].live[End::In as usize]);
        }
        let live_out = sets.edit(after, [], with_role(Role::PhiUse));
        let live_in = sets.edit(live_out, with_role(Role::Def), with_role(Role::UpwardUse));
        blocks[block].live = [live_in, live_out];
        // Sets only grow, so one that takes the same registers is the same.
        if sets.demand(live_in) != sets.demand(old_in) {
            function[block].predecessors(graph).iter().for_each(|&from| self.mark_stale(from));
        }
    }
}

/// The blocks in postorder of a depth-first search that follows edges backward.
fn postorder_of_reverse(function: &Function, graph: Graph) -> Vec<Block> {
    let mut order = Vec::with_capacity(function.block_count());
    let (mut seen, mut path) = (BitSet::with_len(function.block_count()), Vec::new());
    let enter = |block| (block, function[block].predecessors(graph).iter());
    for root in function.blocks().rev() {
        path.extend(seen.insert(root).then(|| enter(root)));
        while let Some((block, predecessors)) = path.last_mut() {
            match predecessors.find(|&&from| seen.insert(from)) {
                Some(&from) => path.push(enter(from)),
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
    }
    order
}
