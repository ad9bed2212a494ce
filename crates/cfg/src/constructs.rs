//! The control-flow tree of a structured function, read off the markers of its blocks.

use std::ops::Index;

use lanefold_entity::Arena;
use lanefold_ir::Pseudo;

use crate::block::{Block, Graph, Marker};
use crate::function::Function;
use crate::invalid::Invalid;

lanefold_entity::entity! {
    /// An `if`, a scope or a loop. Constructs are numbered in the order in which they open.
    pub struct Construct = "c";
}

/// The kind of a construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConstructKind {
    /// An `if` on SCC.
    UniformIf,
    /// An `if` on a lane mask.
    DivergentIf,
    /// A region that can be left from anywhere inside.
    Scope,
    /// Code that repeats.
    Loop,
}

/// What is known of a [`Construct`].
#[derive(Clone, Debug)]
pub struct ConstructData {
    kind: ConstructKind,
    parent: Option<Construct>,
    depth: usize,
    first: Block,
    last: Block,
    else_block: Option<Block>,
    merge_block: Option<Block>,
}

impl ConstructData {
    /// Its kind.
    pub fn kind(&self) -> ConstructKind {
        self.kind
    }

    /// The construct around it.
    pub fn parent(&self) -> Option<Construct> {
        self.parent
    }

    /// How many constructs are around it.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Its first block. The branch of an `if` ends the block before.
    pub fn first(&self) -> Block {
        self.first
    }

    /// Its last block.
    pub fn last(&self) -> Block {
        self.last
    }

    /// The first block of the `else` branch of an `if`.
    pub fn else_block(&self) -> Option<Block> {
        self.else_block
    }

    /// Its merge block: the one after it, if anything reaches its end.
    pub fn merge_block(&self) -> Option<Block> {
        self.merge_block
    }
}

/// A [`Marker`], with the construct that it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The construct begins.
    Open(Construct),
    /// The `else` branch of the `if` begins.
    Else(Construct),
    /// The construct ends.
    Close(Construct),
}

/// Where a block's lanes go from its terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BranchKind {
    /// Into the construct that opens next.
    Enter(Construct),
    /// To the end of this `if` or scope.
    Exit(Construct),
    /// Back to the start of this loop.
    BackEdge(Construct),
    /// Nowhere: the wave ends.
    End,
}

/// The constructs of a structured function.
#[derive(Clone, Debug, Default)]
pub struct Constructs {
    constructs: Arena<Construct, ConstructData>,
    events: Vec<Event>,
    blocks: Arena<Block, Nesting>,
    branch_kinds: Arena<Block, BranchKind>,
}

#[derive(Clone, Debug)]
struct Nesting {
    events: std::ops::Range<usize>,
    innermost: Option<Construct>,
    /// The construct whose merge block this is.
    merges: Option<Construct>,
}

impl Constructs {
    /// How deep constructs can nest. The cost of an exec mask grows with its depth.
    pub const MAX_DEPTH: usize = 4096;

    /// Finds the constructs of `function`, or the place where its markers and edges disagree.
    pub fn of(function: &Function) -> Result<Self, Invalid> {
        let mut this = Self::default();
        let mut innermost = None;
        for block in function.blocks() {
            let nesting = this.read_markers(function, block, innermost);
            let nesting = nesting.map_err(|reason| Invalid::block_at(block, reason))?;
            innermost = nesting.innermost;
            this.blocks.push(nesting);
        }
        for construct in this.ancestors(innermost).collect::<Vec<_>>() {
            this.constructs[construct].last = Block::new(function.block_count() - 1);
        }
        for block in function.blocks() {
            let reason = "the terminator and its targets do not fit the constructs around them";
            let branch_kind = this.read_terminator(function, block);
            this.branch_kinds.push(branch_kind.ok_or_else(|| Invalid::block_at(block, reason))?);
        }
        Ok(this)
    }

    /// Every construct, outer ones before those inside them.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Construct> + ExactSizeIterator + use<> {
        self.constructs.keys()
    }

    /// What closes and opens on entry to `block`.
    pub fn events(&self, block: Block) -> impl Iterator<Item = Event> {
        self.events[self.blocks[block].events.clone()].iter().copied()
    }

    /// The innermost construct around `block`.
    pub fn innermost(&self, block: Block) -> Option<Construct> {
        self.blocks[block].innermost
    }

    /// The constructs around `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Construct> {
        self.ancestors(self.innermost(block))
    }

    /// The construct whose merge block is `block`.
    pub fn merged_at(&self, block: Block) -> Option<Construct> {
        self.blocks[block].merges
    }

    /// Where the lanes of `block` go.
    pub fn branch_kind(&self, block: Block) -> BranchKind {
        self.branch_kinds[block]
    }

    fn ancestors(&self, start: Option<Construct>) -> impl Iterator<Item = Construct> {
        std::iter::successors(start, |&construct| self[construct].parent)
    }

    /// A block's markers open one construct; or they close some, and may then go over to an `else`.
    fn read_markers(
        &mut self,
        function: &Function,
        block: Block,
        mut innermost: Option<Construct>,
    ) -> Result<Nesting, &'static str> {
        let start = self.events.len();
        let markers = function[block].markers();
        let closing = markers.iter().take_while(|&&marker| marker == Marker::End).count();
        let previous = Block::new(block.index().saturating_sub(1));
        let opens = markers.len() == 1 && block != Function::ENTRY;
        let mut merges = None;
        for (position, &marker) in markers.iter().enumerate() {
            let event = match marker {
                Marker::End if position < closing => {
                    let construct = innermost.ok_or("`end` has nothing to close")?;
                    self.constructs[construct].last = previous;
                    (innermost, merges) = (self[construct].parent, Some(construct));
                    Event::Close(construct)
                }
                Marker::Else if position == closing => {
                    let construct = innermost.ok_or("`else` stands outside an `if`")?;
                    if self.constructs[construct].else_block.replace(block).is_some()
                        || matches!(
                            self[construct].kind,
                            ConstructKind::Scope | ConstructKind::Loop
                        )
                    {
                        return Err("`else` does not follow the `then` branch of an `if`");
                    }
                    merges = None;
                    Event::Else(construct)
                }
                Marker::Scope if opens => {
                    Event::Open(self.open(ConstructKind::Scope, block, &mut innermost)?)
                }
                Marker::Loop if opens => {
                    Event::Open(self.open(ConstructKind::Loop, block, &mut innermost)?)
                }
                Marker::Then if opens => {
                    let uniform = function[previous].terminator().is_some_and(|it| it.reads_scc());
                    let kind =
                        if uniform { ConstructKind::UniformIf } else { ConstructKind::DivergentIf };
                    Event::Open(self.open(kind, block, &mut innermost)?)
                }
                _ => return Err("the markers are out of order"),
            };
            self.events.push(event);
        }
        if let Some(construct) = merges {
            self.constructs[construct].merge_block = Some(block);
        }
        Ok(Nesting { events: start..self.events.len(), innermost, merges })
    }

    fn open(
        &mut self,
        kind: ConstructKind,
        first: Block,
        innermost: &mut Option<Construct>,
    ) -> Result<Construct, &'static str> {
        let parent = *innermost;
        let depth = parent.map_or(0, |parent| self[parent].depth + 1);
        if depth >= Self::MAX_DEPTH {
            return Err("constructs nest too deeply");
        }
        let (last, else_block, merge_block) = (first, None, None);
        let data = ConstructData { kind, parent, depth, first, last, else_block, merge_block };
        Ok(*innermost.insert(self.constructs.push(data)))
    }

    fn read_terminator(&self, function: &Function, block: Block) -> Option<BranchKind> {
        let next = Block::new(block.index() + 1);
        let opened = match self.blocks.get(next).and_then(|_| self.events(next).next()) {
            Some(Event::Open(construct)) => Some(construct),
            _ => None,
        };
        let innermost = self.innermost(block);
        let data = &function[block];
        match (data.terminator()?.pseudo()?, data.successors(Graph::Linear), opened) {
            (Pseudo::End, [], None) => innermost.is_none().then_some(BranchKind::End),
            (Pseudo::Branch, &[then, else_block], Some(opened)) => {
                let fits = then == next && Some(else_block) == self[opened].else_block;
                fits.then_some(BranchKind::Enter(opened))
            }
            (Pseudo::Jump, &[to], Some(opened)) => {
                let fits = to == next
                    && matches!(self[opened].kind, ConstructKind::Scope | ConstructKind::Loop);
                fits.then_some(BranchKind::Enter(opened))
            }
            (Pseudo::Jump, &[to], None) if to <= block => {
                let repeated = innermost?;
                let data = &self[repeated];
                let fits = (data.kind, data.first, data.last) == (ConstructKind::Loop, to, block);
                fits.then_some(BranchKind::BackEdge(repeated))
            }
            (Pseudo::Jump, &[to], None) => {
                let left = self.merged_at(to)?;
                let fits = match self[left].kind {
                    ConstructKind::Scope => self[left].first <= block,
                    ConstructKind::Loop => false,
                    ConstructKind::UniformIf | ConstructKind::DivergentIf => {
                        innermost == Some(left)
                    }
                };
                fits.then_some(BranchKind::Exit(left))
            }
            _ => None,
        }
    }
}

impl Index<Construct> for Constructs {
    type Output = ConstructData;

    fn index(&self, construct: Construct) -> &ConstructData {
        &self.constructs[construct]
    }
}
