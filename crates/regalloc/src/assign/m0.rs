//! m0 as a cache.
//!
//! No value lives in m0. An operand that is precolored to it is copied there, unless every path to
//! the instruction has left that very operand in it.

use lanefold_cfg::{Block, Function, Graph};
use lanefold_entity::SideTable;
use lanefold_ir::{Def, Inst, Operand, Pseudo, Reg, Source};

/// Every instruction that needs m0 or writes it, in program order.
#[derive(Default)]
pub(super) struct M0Uses(Vec<M0Use>);

struct M0Use {
    block: Block,
    /// What it leaves in m0, if that is known.
    contents: Option<Source>,
    /// How often the contents have changed up to here.
    changes: u32,
}

impl M0Uses {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// Records that `block` needs `operand` in m0, or with `None` that it overwrites m0.
    pub(super) fn record(&mut self, block: Block, operand: Option<Operand>) {
        let contents = operand.map(Operand::source);
        let last = self.0.last();
        if last.is_some_and(|last| last.block == block && last.contents == contents) {
            return;
        }
        let changes = last.map_or(0, |last| last.changes + u32::from(last.contents != contents));
        self.0.push(M0Use { block, contents, changes });
    }

    /// Whether the blocks from `first` to `last` leave `contents` in m0.
    fn all_preserve(&self, contents: Source, first: Block, last: Block) -> bool {
        let start = self.0.partition_point(|it| it.block < first);
        let uses = &self.0[start..self.0.partition_point(|it| it.block <= last)];
        uses.first().zip(uses.last()).is_none_or(|(first, last)| {
            first.contents == Some(contents) && first.changes == last.changes
        })
    }
}

/// What is in m0.
#[derive(Default)]
pub(super) struct M0Cache {
    current: Option<Source>,
    at_end: SideTable<Block, Option<Source>>,
}

impl M0Cache {
    pub(super) fn enter(&mut self, function: &Function, block: Block, uses: &M0Uses) {
        let predecessors = function[block].predecessors(Graph::Linear);
        self.current =
            predecessors.first().and_then(|&pred| self.at_end[pred]).filter(|&contents| {
                predecessors.iter().all(|&pred| match pred < block {
                    true => self.at_end[pred] == Some(contents),
                    false => uses.all_preserve(contents, block, pred),
                })
            });
    }

    pub(super) fn leave(&mut self, block: Block) {
        if self.current.is_some() {
            self.at_end[block] = self.current;
        }
    }

    pub(super) fn invalidate(&mut self) {
        self.current = None;
    }

    /// Whether m0 has what `operand` reads.
    #[inline]
    pub(super) fn contains(&self, operand: Operand) -> bool {
        self.current == Some(operand.source())
    }

    /// The copy that brings `source` into m0, if one is needed.
    pub(super) fn load(&mut self, source: Operand) -> Option<Inst> {
        let def = match source.value() {
            Some(value) => Def::new(value, source.class()).at(Reg::M0),
            None => Def::register(Reg::M0, source.class()),
        };
        let is_there = self.current.replace(source.source()) == Some(source.source());
        (!is_there).then(|| Inst::new(Pseudo::Copy, &[def], &[source]))
    }
}
