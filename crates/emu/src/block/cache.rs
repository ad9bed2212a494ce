//! A program's blocks, each decoded when a wave first reaches it, and judged once for each state in
//! which the judges reach it.
//!
//! What a judge finds in a block follows from its state at the block's start, and waves come by in
//! few different states. So the pairs of a block and a state form a graph that is built as waves
//! walk it, as a lazy DFA is, and a wave on a known edge is judged at no cost. All threads and all
//! launches share the graph.

use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::{Block, Decoded};
use crate::execute::Action;
use crate::fault::Violation;
use crate::judge::{Finding, Judge, Rules};

/// How many judged blocks are kept, besides one for each word of the text. Past that a wave judges
/// each new one as it goes, which is slower and finds the same.
const SPARE_BLOCKS: usize = 4096;

pub(crate) struct BlockCache {
    pub(crate) rules: Rules,
    pub(crate) text: Vec<u32>,
    /// For each word, the instruction that starts there.
    decoded: Vec<OnceLock<Arc<Decoded>>>,
    judged: boxcar::Vec<JudgedBlock>,
    tables: Mutex<Tables>,
    start: (Edge, Judge),
}

#[derive(Default)]
struct Tables {
    blocks: FxHashMap<Entry, Arc<Block>>,
    indices: FxHashMap<Key, usize>,
}

/// The word of the text at which a wave enters a block, and its MODE register then.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub(crate) word: usize,
    pub(crate) mode: u32,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    entry: Entry,
    reaches_lds: bool,
    judge: Judge,
}

/// The index of the judged block that some wave has gone on to.
type Edge = OnceLock<usize>;

/// A block, with what the judges make of it in one state.
pub(crate) struct JudgedBlock {
    pub(crate) block: Arc<Block>,
    entry: Entry,
    /// The word of the text at which it ends, and its number of instructions.
    pub(crate) end: usize,
    pub(crate) length: u64,
    /// In order, each with the index of its instruction.
    pub(crate) findings: Vec<(usize, Finding)>,
    /// Whether it starts with a flat access that is taken to reach LDS.
    pub(crate) reaches_lds: bool,
    /// If it starts with one that is not, the way to its twin.
    twin: Option<Box<(Edge, Judge)>>,
    /// Where a wave goes that falls through, and where one goes that jumps.
    successors: [Edge; 2],
    pub(crate) judge_after: Box<Judge>,
}

/// The block at which a wave stands.
pub(crate) enum Cursor<'p> {
    Shared(&'p JudgedBlock),
    Own(Box<JudgedBlock>),
}

impl Deref for Cursor<'_> {
    type Target = JudgedBlock;

    #[inline]
    fn deref(&self) -> &JudgedBlock {
        match self {
            Self::Shared(block) => block,
            Self::Own(block) => block,
        }
    }
}

impl BlockCache {
    pub(crate) fn new(rules: Rules, text: Vec<u32>) -> Self {
        Self {
            decoded: text.iter().map(|_| OnceLock::new()).collect(),
            judged: boxcar::Vec::new(),
            tables: Mutex::default(),
            start: (Edge::new(), Judge::new(&rules)),
            rules,
            text,
        }
    }

    /// The block at which a wave starts.
    pub(crate) fn entry(&self, entry: Entry) -> Result<Cursor<'_>, Violation> {
        self.follow(&self.start.0, entry, false, &self.start.1)
    }

    /// The block that a wave goes on to.
    #[inline]
    pub(crate) fn successor(
        &self,
        from: &JudgedBlock,
        entry: Entry,
    ) -> Result<Cursor<'_>, Violation> {
        self.follow(
            &from.successors[usize::from(entry.word != from.end)],
            entry,
            false,
            &from.judge_after,
        )
    }

    /// The block that stands in for one whose first instruction, a flat access, reaches LDS.
    #[inline]
    pub(crate) fn twin(
        &self,
        of: &JudgedBlock,
        reaches_lds: impl FnOnce(&Action) -> bool,
    ) -> Option<Cursor<'_>> {
        let (edge, judge) =
            of.twin.as_deref().filter(|_| reaches_lds(&of.block.instructions[0].action))?;
        self.follow(edge, of.entry, true, judge).ok()
    }

    #[inline]
    fn follow(
        &self,
        edge: &Edge,
        entry: Entry,
        reaches_lds: bool,
        judge: &Judge,
    ) -> Result<Cursor<'_>, Violation> {
        // A jump or a mode from registers may be another than it was the first time.
        match edge.get().map(|&index| &self.judged[index]) {
            Some(known) if known.entry == entry => Ok(Cursor::Shared(known)),
            _ => self.find(edge, entry, reaches_lds, judge),
        }
    }

    #[cold]
    fn find(
        &self,
        edge: &Edge,
        entry: Entry,
        reaches_lds: bool,
        judge: &Judge,
    ) -> Result<Cursor<'_>, Violation> {
        let key = Key { entry, reaches_lds, judge: judge.clone() };
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        let index = match (tables.indices.get(&key), tables.blocks.get(&entry)) {
            (Some(&index), _) => index,
            (None, block) => {
                let block =
                    block.map_or_else(|| self.translate(entry), |block| Ok(block.clone()))?;
                let capacity = SPARE_BLOCKS + self.text.len();
                if tables.blocks.len() < capacity {
                    tables.blocks.insert(entry, block.clone());
                }
                if tables.indices.len() >= capacity {
                    drop(tables);
                    return Ok(Cursor::Own(self.judge(block, key).into()));
                }
                let index = self.judged.push(self.judge(block, key.clone()));
                *tables.indices.entry(key).or_insert(index)
            }
        };
        _ = edge.set(index);
        Ok(Cursor::Shared(&self.judged[index]))
    }

    fn judge(&self, block: Arc<Block>, Key { entry, reaches_lds, mut judge }: Key) -> JudgedBlock {
        let instructions = &block.instructions;
        let has_twin = instructions[0].is_flat() && !reaches_lds;
        let twin = has_twin.then(|| Box::new((Edge::new(), judge.clone())));
        let mut findings = Vec::new();
        for (index, decoded) in instructions.iter().enumerate() {
            let report = &mut |finding| findings.push((index, finding));
            judge.observe(&self.rules, decoded.info(reaches_lds), report);
        }
        JudgedBlock {
            entry,
            end: instructions[instructions.len() - 1].next,
            length: instructions.len() as u64,
            block,
            findings,
            reaches_lds,
            twin,
            successors: Default::default(),
            judge_after: judge.into(),
        }
    }

    fn translate(&self, Entry { word, mode }: Entry) -> Result<Arc<Block>, Violation> {
        let is_last = |action: &Action| {
            matches!(action, Action::Control(_))
                || self.rules.splits_lds_loads() && action.loads_lds()
        };
        Ok(Block::new(self.decode(word)?, mode, is_last, |word| self.decode(word).ok()).into())
    }

    fn decode(&self, word: usize) -> Result<Arc<Decoded>, Violation> {
        if let Some(decoded) = self.decoded.get(word).and_then(OnceLock::get) {
            return Ok(decoded.clone());
        }
        let decoded = Decoded::new(&self.rules, &self.text, word)?;
        Ok(self.decoded[word].get_or_init(|| decoded.into()).clone())
    }
}
