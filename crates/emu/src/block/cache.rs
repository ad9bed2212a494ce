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
    /// For each word, the instruction and the block that start there.
    decoded: Vec<OnceLock<Arc<Decoded>>>,
    blocks: Vec<OnceLock<Arc<Block>>>,
    judged: boxcar::Vec<JudgedBlock>,
    indices: Mutex<FxHashMap<Key, usize>>,
    entry: (Edge, Judge),
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    word: usize,
    reaches_lds: bool,
    judge: Judge,
}

/// The index of the judged block that some wave has gone on to.
type Edge = OnceLock<usize>;

/// A block, with what the judges make of it in one state.
pub(crate) struct JudgedBlock {
    pub(crate) block: Arc<Block>,
    /// The words of the text at which it starts and ends, and its number of instructions.
    start: usize,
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
            blocks: text.iter().map(|_| OnceLock::new()).collect(),
            judged: boxcar::Vec::new(),
            indices: Mutex::default(),
            entry: (Edge::new(), Judge::new(&rules)),
            rules,
            text,
        }
    }

    /// Where a wave starts, whose entry point is at `word`.
    pub(crate) fn entry(&self, word: usize) -> Result<Cursor<'_>, Violation> {
        self.follow(&self.entry.0, word, false, &self.entry.1)
    }

    /// Where a wave goes that leaves a block for `word`.
    #[inline]
    pub(crate) fn successor(
        &self,
        from: &JudgedBlock,
        word: usize,
    ) -> Result<Cursor<'_>, Violation> {
        self.follow(&from.successors[usize::from(word != from.end)], word, false, &from.judge_after)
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
        self.follow(edge, of.start, true, judge).ok()
    }

    #[inline]
    fn follow(
        &self,
        edge: &Edge,
        word: usize,
        reaches_lds: bool,
        judge: &Judge,
    ) -> Result<Cursor<'_>, Violation> {
        // A jump through registers may lead elsewhere than it did the first time.
        match edge.get().map(|&index| &self.judged[index]) {
            Some(known) if known.start == word => Ok(Cursor::Shared(known)),
            _ => self.find(edge, word, reaches_lds, judge),
        }
    }

    #[cold]
    fn find(
        &self,
        edge: &Edge,
        word: usize,
        reaches_lds: bool,
        judge: &Judge,
    ) -> Result<Cursor<'_>, Violation> {
        let (block, key) = (self.block(word)?, Key { word, reaches_lds, judge: judge.clone() });
        let mut indices = self.indices.lock().unwrap_or_else(PoisonError::into_inner);
        let index = match indices.get(&key) {
            Some(&index) => index,
            None if indices.len() >= SPARE_BLOCKS + self.text.len() => {
                drop(indices);
                return Ok(Cursor::Own(self.judge(block, reaches_lds, key.judge).into()));
            }
            None => {
                let index = self.judged.push(self.judge(block, reaches_lds, judge.clone()));
                *indices.entry(key).or_insert(index)
            }
        };
        _ = edge.set(index);
        Ok(Cursor::Shared(&self.judged[index]))
    }

    fn judge(&self, block: Arc<Block>, reaches_lds: bool, mut judge: Judge) -> JudgedBlock {
        let instructions = &block.instructions;
        let has_twin = instructions[0].is_flat() && !reaches_lds;
        let twin = has_twin.then(|| Box::new((Edge::new(), judge.clone())));
        let mut findings = Vec::new();
        for (index, decoded) in instructions.iter().enumerate() {
            let report = &mut |finding| findings.push((index, finding));
            judge.observe(&self.rules, decoded.info(reaches_lds), report);
        }
        JudgedBlock {
            start: instructions[0].word,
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

    fn block(&self, word: usize) -> Result<Arc<Block>, Violation> {
        let first = self.decode(word)?;
        let is_last = |action: &Action| {
            matches!(action, Action::Control(_))
                || self.rules.splits_lds_loads() && action.loads_lds()
        };
        let new = || Arc::new(Block::new(first, is_last, |word| self.decode(word).ok()));
        Ok(self.blocks[word].get_or_init(new).clone())
    }

    fn decode(&self, word: usize) -> Result<Arc<Decoded>, Violation> {
        if let Some(decoded) = self.decoded.get(word).and_then(OnceLock::get) {
            return Ok(decoded.clone());
        }
        let decoded = Decoded::new(&self.rules, &self.text, word)?;
        Ok(self.decoded[word].get_or_init(|| decoded.into()).clone())
    }
}
