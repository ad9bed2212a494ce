//! Divergence of constructs: in which ones inactive lanes wait to reconverge, and from where on.
//!
//! An exit is *uniform* if no lane waits in a construct between it and its target: then the wave
//! just jumps. Otherwise it is *divergent*: its lanes wait at the target's end while the others go
//! on.

use lanefold_cfg::{Block, BranchKind, Construct, ConstructKind, Constructs, Event, Function};
use lanefold_entity::SideTable;
use lanefold_ir::Pseudo;

use crate::error::Error;

/// For each construct, the blocks during which lanes may be waiting in it.
pub(crate) struct WaitingLanes<'a> {
    constructs: &'a Constructs,
    /// For a scope, the first such block.
    first_block: SideTable<Construct, Option<Block>>,
}

struct Exit {
    block: Block,
    target: Construct,
    /// Whether it leaves an exact region, at whose end helper lanes wait.
    leaves_exact_region: bool,
}

impl<'a> WaitingLanes<'a> {
    pub(crate) fn find(function: &Function, constructs: &'a Constructs) -> Result<Self, Error> {
        let exits = exits(function, constructs)?;
        let mut this = Self { constructs, first_block: SideTable::new() };
        // Iterate to a fixed point: lanes that have left a loop are still waiting in its next
        // iteration, which can make the exits earlier in that loop divergent.
        while exits.iter().filter(|exit| this.propagate(exit)).count() > 0 {}
        Ok(this)
    }

    /// Whether lanes may be waiting in `construct` while `block`, which is part of it, runs.
    pub(crate) fn any_in(&self, construct: Construct, block: Block) -> bool {
        let data = &self.constructs[construct];
        match data.kind() {
            ConstructKind::DivergentIf => {
                Some(block) < data.else_block() || self.then_reaches_end(construct)
            }
            _ => self.first_block[construct].is_some_and(|from| from <= block),
        }
    }

    /// Whether lanes may have waited for the end of `construct`.
    pub(crate) fn any_at_end(&self, construct: Construct) -> bool {
        self.any_in(construct, self.constructs[construct].last())
    }

    fn then_reaches_end(&self, construct: Construct) -> bool {
        self.constructs[construct].else_block().is_some_and(|else_block| {
            self.constructs.branch_kind(Block::new(else_block.index() - 1))
                == BranchKind::Exit(construct)
        })
    }

    /// Makes lanes wait in the target if the exit is divergent. Returns whether that changes
    /// anything for the blocks before the exit.
    fn propagate(&mut self, exit: &Exit) -> bool {
        let (mut waits, mut from) = (exit.leaves_exact_region, exit.block);
        for crossed in self.constructs.around(exit.block).take_while(|&it| it != exit.target) {
            waits |= self.any_in(crossed, exit.block);
            if self.constructs[crossed].kind() == ConstructKind::Loop {
                from = self.constructs[crossed].first();
            }
        }
        let changed = waits && !self.any_in(exit.target, from);
        if changed {
            self.first_block[exit.target] = Some(from);
        }
        changed && from < exit.block
    }
}

/// The mode at some point of the shader, as its mode switches give it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ModeState {
    BeforeWqm,
    Wqm,
    /// In an exact region, directly within this construct.
    ExactRegion(Option<Construct>),
    AfterWqm,
}

/// Lists the exits from scopes, and checks the mode switches on the way.
fn exits(function: &Function, constructs: &Constructs) -> Result<Vec<Exit>, Error> {
    let mut exits = Vec::new();
    let mut state = ModeState::BeforeWqm;
    for block in function.blocks() {
        for event in constructs.events(block) {
            if let Event::Else(ended) | Event::Close(ended) = event
                && state == ModeState::ExactRegion(Some(ended))
            {
                state = ModeState::Wqm;
            }
        }
        let innermost = constructs.innermost(block);
        for pseudo in function[block].insts().iter().filter_map(|inst| inst.pseudo()) {
            state = match (pseudo, state) {
                (Pseudo::EnterWqm, ModeState::BeforeWqm) if block == Function::ENTRY => {
                    ModeState::Wqm
                }
                (Pseudo::EnterWqm, ModeState::ExactRegion(parent)) if parent == innermost => {
                    ModeState::Wqm
                }
                (Pseudo::EnterExact, ModeState::Wqm) => ModeState::ExactRegion(innermost),
                (Pseudo::LeaveWqm, ModeState::Wqm) if innermost.is_none() => ModeState::AfterWqm,
                (Pseudo::EnterWqm | Pseudo::EnterExact | Pseudo::LeaveWqm, _) => {
                    return Err(Error::MisplacedSwitch(block));
                }
                _ => state,
            };
        }
        let branch_kind = constructs.branch_kind(block);
        if state == ModeState::ExactRegion(innermost)
            && !matches!(branch_kind, BranchKind::Enter(_))
        {
            return Err(Error::MisplacedSwitch(block));
        }
        if let BranchKind::Exit(target) = branch_kind
            && constructs[target].kind() == ConstructKind::Scope
        {
            let leaves_exact_region =
                matches!(state, ModeState::ExactRegion(parent) if Some(target) <= parent);
            exits.push(Exit { block, target, leaves_exact_region });
        }
    }
    Ok(exits)
}
