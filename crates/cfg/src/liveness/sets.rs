//! The values that are live at the ends of each block.
//!
//! Only values that cross an edge take part. They are dealt into *batches* of 64 that live along
//! one graph, and each batch is pushed backward from its uses as one word (path exploration, from
//! Brandner et al., *Computing liveness sets for SSA-form programs*). A block keeps a word only
//! for the batches that reach it.

use lanefold_entity::{Arena, SideTable, entity};
use lanefold_ir::{Bank, Value};

use super::demand::Demand;
use crate::block::{Block, Graph};
use crate::function::Function;

entity! {
    /// Up to 64 values that live along the same graph.
    struct Batch = "batch";
}

const BATCH_SIZE: usize = u64::BITS as usize;
/// Values of these sizes, in registers, are counted a word at a time.
const USUAL_SIZES: [u32; 3] = [1, 2, 4];

#[derive(Clone, Debug)]
struct BatchData {
    graph: Graph,
    values: [Value; BATCH_SIZE],
    len: u8,
    /// The members that take each of [`USUAL_SIZES`] in the graph's usual bank.
    usual: [u64; USUAL_SIZES.len()],
}

/// A value's place among the batches.
#[derive(Clone, Copy, Debug)]
struct Seat {
    batch: Batch,
    bit: u8,
}

/// The members of one batch that are live into and out of one block.
#[derive(Clone, Copy, Debug)]
struct Word {
    batch: Batch,
    live: [u64; 2],
}

/// An end of a block.
#[derive(Clone, Copy, Debug)]
pub(super) enum End {
    In,
    Out,
}

/// What a block does to a value.
#[derive(Clone, Copy, Debug)]
enum Fact {
    LiveAt(End),
    Defines,
}

#[derive(Clone, Debug, Default)]
pub(super) struct LiveSets {
    survey: Survey,
    flow: Flow,
    /// Sorted by batch.
    found: Vec<(Block, Word)>,
    /// Sorted by block and then by batch.
    words: Vec<Word>,
    /// Where each block's words start, and at the end their number.
    starts: Vec<u32>,
}

impl LiveSets {
    pub(super) fn update(&mut self, function: &Function) {
        let Self { survey, flow, found, words, starts } = self;
        survey.update(function);
        flow.blocks.reset(function.block_count());
        for (batch, data) in survey.batches.iter() {
            flow.solve(function, data.graph, &survey.facts[batch], |block, live| {
                found.push((block, Word { batch, live }));
            });
        }

        starts.clear();
        starts.resize(function.block_count() + 1, 0);
        found.iter().for_each(|(block, _)| starts[block.index()] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        words.resize(found.len(), Word { batch: Batch::new(0), live: [0; 2] });
        for (block, word) in found.drain(..).rev() {
            starts[block.index()] -= 1;
            words[starts[block.index()] as usize] = word;
        }
    }

    #[inline]
    pub(super) fn values(&self, block: Block, end: End) -> impl Iterator<Item = Value> {
        self.words(block).iter().flat_map(move |word| self.members(word, word.live[end as usize]))
    }

    /// The values along `graph` that are live at one point, but not at the other.
    #[inline]
    pub(super) fn difference(
        &self,
        graph: Graph,
        (block, end): (Block, End),
        (other, other_end): (Block, End),
    ) -> impl Iterator<Item = Value> {
        let words = self.words(block).iter();
        words.filter(move |word| self.survey.batches[word.batch].graph == graph).flat_map(
            move |word| {
                self.members(
                    word,
                    word.live[end as usize] & !self.bits(other, other_end, word.batch),
                )
            },
        )
    }

    #[inline]
    pub(super) fn contains(&self, block: Block, end: End, value: Value) -> bool {
        let seat = self.survey.records[value].seat;
        seat.is_some_and(|seat| self.bits(block, end, seat.batch) >> seat.bit & 1 != 0)
    }

    #[inline]
    fn bits(&self, block: Block, end: End, batch: Batch) -> u64 {
        let words = self.words(block);
        let found = words.binary_search_by_key(&batch, |word| word.batch);
        found.map_or(0, |index| words[index].live[end as usize])
    }

    pub(super) fn demand(&self, function: &Function, block: Block, end: End) -> Demand {
        let mut demand = Demand::default();
        for word in self.words(block) {
            let (batch, mut live) = (&self.survey.batches[word.batch], word.live[end as usize]);
            for (size, members) in USUAL_SIZES.into_iter().zip(batch.usual) {
                if live & members != 0 {
                    demand[usual_bank(batch.graph)] += size * (live & members).count_ones();
                    live &= !members;
                }
            }
            for value in self.members(word, live) {
                let class = function.class(value);
                demand[class.bank()] += class.footprint();
            }
        }
        demand
    }

    #[inline]
    fn words(&self, block: Block) -> &[Word] {
        &self.words[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    #[inline]
    fn members(&self, word: &Word, mut bits: u64) -> impl Iterator<Item = Value> {
        let values = &self.survey.batches[word.batch].values;
        std::iter::from_fn(move || {
            let value = *values.get(bits.trailing_zeros() as usize)?;
            bits &= bits - 1;
            Some(value)
        })
    }
}

fn usual_bank(graph: Graph) -> Bank {
    if graph == Graph::Logical { Bank::Vector } else { Bank::Scalar }
}

/// What the blocks do, each by itself, to the values that cross an edge.
#[derive(Clone, Debug, Default)]
struct Survey {
    batches: Arena<Batch, BatchData>,
    records: SideTable<Value, Record>,
    facts: SideTable<Batch, Vec<(Block, u8, Fact)>>,
    /// For each graph, the batch that still has room.
    filling: [Option<Batch>; 2],
}

#[derive(Clone, Copy, Debug, Default)]
struct Record {
    /// The last block that defined or read the value.
    seen: Option<Block>,
    last_def: Option<Block>,
    seat: Option<Seat>,
}

impl Survey {
    fn update(&mut self, function: &Function) {
        self.batches.keys().for_each(|batch| self.facts[batch].clear());
        self.batches.clear();
        self.filling = [None; 2];
        if function.block_count() == 1 {
            return self.records.reset(0);
        }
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
                            self.note(function, value, from, Fact::LiveAt(End::Out));
                        }
                    }
                } else {
                    for value in inst.used_values() {
                        if self.records[value].seen.replace(block) != Some(block) {
                            self.note(function, value, block, Fact::LiveAt(End::In));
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

        let seated = self.batches.values().flat_map(|batch| &batch.values[..batch.len.into()]);
        let last_defs = seated.filter_map(|&value| Some((value, self.records[value].last_def?)));
        last_defs.chain(defs).for_each(|(value, block)| {
            if let Some(seat) = self.records[value].seat {
                self.facts[seat.batch].push((block, seat.bit, Fact::Defines));
            }
        });
    }

    #[inline]
    fn note(&mut self, function: &Function, value: Value, block: Block, fact: Fact) {
        let seat = self.records[value].seat.unwrap_or_else(|| self.seat(function, value));
        self.facts[seat.batch].push((block, seat.bit, fact));
    }

    fn seat(&mut self, function: &Function, value: Value) -> Seat {
        let class = function.class(value);
        let graph = Graph::of(class);
        let filling = &mut self.filling[graph as usize];
        let batch = *filling.get_or_insert_with(|| {
            let (values, usual) = ([value; BATCH_SIZE], Default::default());
            self.batches.push(BatchData { graph, values, len: 0, usual })
        });
        let data = &mut self.batches[batch];
        let bit = data.len;
        data.values[usize::from(bit)] = value;
        data.len += 1;
        for (size, members) in USUAL_SIZES.into_iter().zip(&mut data.usual) {
            let is_member = class.bank() == usual_bank(graph) && class.footprint() == size;
            *members |= u64::from(is_member) << bit;
        }
        filling.take_if(|_| usize::from(data.len) == BATCH_SIZE);
        *self.records[value].seat.insert(Seat { batch, bit })
    }
}

/// The backward flow of one batch.
#[derive(Clone, Debug, Default)]
struct Flow {
    blocks: SideTable<Block, FlowState>,
    /// How many blocks have something to pass on.
    waiting: u32,
    /// One past the last of them. Taking that first lets all that flows into it arrive before.
    cursor: usize,
    reached: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default)]
struct FlowState {
    live: [u64; 2],
    defined: u64,
    waits: bool,
    reached: bool,
}

impl Flow {
    fn solve(
        &mut self,
        function: &Function,
        graph: Graph,
        facts: &[(Block, u8, Fact)],
        mut found: impl FnMut(Block, [u64; 2]),
    ) {
        self.cursor = 0;
        for &(block, bit, fact) in facts {
            let state = self.wake(block);
            match fact {
                Fact::LiveAt(end) => state.live[end as usize] |= 1 << bit,
                Fact::Defines => state.defined |= 1 << bit,
            }
        }
        while self.waiting > 0 {
            self.cursor -= 1;
            let block = Block::new(self.cursor);
            let state = &mut self.blocks[block];
            if !std::mem::take(&mut state.waits) {
                continue;
            }
            self.waiting -= 1;
            state.live[End::In as usize] |= state.live[End::Out as usize] & !state.defined;
            let live = state.live[End::In as usize];
            for &from in function[block].predecessors(graph) {
                if live & !self.blocks[from].live[End::Out as usize] != 0 {
                    self.wake(from).live[End::Out as usize] |= live;
                }
            }
        }
        for block in self.reached.drain(..) {
            found(block, std::mem::take(&mut self.blocks[block]).live);
        }
    }

    #[inline]
    fn wake(&mut self, block: Block) -> &mut FlowState {
        let state = &mut self.blocks[block];
        if !std::mem::replace(&mut state.waits, true) {
            self.waiting += 1;
            self.cursor = self.cursor.max(block.index() + 1);
            if !std::mem::replace(&mut state.reached, true) {
                self.reached.push(block);
            }
        }
        state
    }
}
