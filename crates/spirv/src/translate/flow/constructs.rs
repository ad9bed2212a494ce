//! The stack of open constructs and inlined calls, and the blocks that are pending on it.

use lanefold_entity::{BitSet, SideTable};
use lanefold_hir::Label;

use super::Edge;
use super::calls::Call;
use super::switch::Switch;
use crate::dominance::{Join, Region};
use crate::error::{Result, too_large};
use crate::limits;
use crate::module::{Block, Function};

pub(crate) struct ConstructStack {
    frames: Vec<Frame>,
    blocks: SideTable<Block, BlockState>,
    /// The functions that are being inlined.
    open_functions: BitSet<Function>,
    activation: Activation,
    activations: u32,
}

/// One inlined call of a function.
#[derive(Clone, Copy, Default)]
pub(super) struct Activation {
    /// The frame of the call.
    pub(super) frame: usize,
    /// A number that no other call has.
    number: u32,
}

/// What is known of a block during one activation of its function.
#[derive(Clone, Copy, Default)]
struct BlockState {
    activation: u32,
    entered: bool,
    /// Whether the search for a case's fall-through has passed it.
    searched: bool,
    /// The frame whose end leads to this block.
    pending: Option<u16>,
}

/// An open construct.
pub(super) struct Frame {
    pub(super) construct: Construct,
    /// The scope to exit, for a construct that may be left from anywhere inside.
    pub(super) scope: Option<Label>,
    /// The pending block.
    pub(super) target: Option<Block>,
    pub(super) join: Join,
    /// The frame at whose end control arrives when it falls off the end of this one.
    fallthrough: usize,
}

pub(super) enum Construct {
    /// A selection, a scope or a switch, whose target follows it.
    Merge,
    /// The body of a loop whose header is its own continue target.
    Repeat,
    Loop,
    /// The then branch of an if, with the region of its header and the edge of its else branch.
    Then(Region, Edge),
    Else,
    /// An if around some cases of a switch, whose other cases follow it.
    Case(Box<Switch>),
    Call(Box<Call>),
}

/// How a branch gets to its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Route {
    /// The block is not pending, so it is translated next.
    Next,
    /// It falls through to the end of this frame.
    FallTo(usize),
    /// It exits the scope of this frame.
    ExitTo(usize),
}

impl ConstructStack {
    pub(crate) fn new(blocks: usize) -> Self {
        Self {
            frames: Vec::new(),
            blocks: SideTable::with_len(blocks),
            open_functions: BitSet::default(),
            activation: Activation::default(),
            activations: 0,
        }
    }

    /// Whether no construct is open in the current function.
    pub(crate) fn is_at_top_of_function(&self) -> bool {
        self.depth() == self.activation.frame + 1
    }

    pub(super) fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Opens a construct, which makes `target` pending.
    pub(super) fn push(
        &mut self,
        construct: Construct,
        scope: Option<Label>,
        target: Option<Block>,
    ) -> Result<()> {
        let index = self.frames.len();
        if index == limits::NESTING {
            return Err(too_large!("control flow and calls are nested over {index} deep"));
        }
        if let Some(target) = target {
            self.state(target).pending = Some(index as u16);
        }
        let fallthrough = match &construct {
            Construct::Then(..) | Construct::Else => self.fallthrough(),
            Construct::Case(switch) if switch.is_nested() => self.fallthrough(),
            _ => index,
        };
        self.frames.push(Frame { construct, scope, target, join: Join::default(), fallthrough });
        Ok(())
    }

    /// Closes the innermost construct.
    pub(super) fn pop(&mut self) -> Frame {
        let frame = self.frames.pop().expect("the walk ends with its last frame");
        if let Some(target) = frame.target {
            self.state(target).pending = None;
        }
        frame
    }

    pub(super) fn frame_mut(&mut self, frame: usize) -> &mut Frame {
        &mut self.frames[frame]
    }

    pub(super) fn has_scope(&self, frame: usize) -> bool {
        self.frames[frame].scope.is_some()
    }

    /// The frame at whose end control arrives if nothing more is translated here.
    pub(super) fn fallthrough(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.fallthrough)
    }

    /// The frame whose end leads to `block`.
    pub(super) fn pending(&mut self, block: Block) -> Option<usize> {
        self.state(block).pending.map(usize::from)
    }

    pub(super) fn route(&mut self, block: Block) -> Route {
        match self.pending(block) {
            None => Route::Next,
            Some(frame) if frame == self.fallthrough() => Route::FallTo(frame),
            Some(frame) => Route::ExitTo(frame),
        }
    }

    pub(super) fn is_entered(&mut self, block: Block) -> bool {
        self.state(block).entered
    }

    pub(super) fn mark_entered(&mut self, block: Block) {
        self.state(block).entered = true;
    }

    /// Marks `block` as searched for a fall-through, and says whether it is for the first time.
    pub(super) fn mark_searched(&mut self, block: Block) -> bool {
        !std::mem::replace(&mut self.state(block).searched, true)
    }

    /// Whether `function` is being inlined.
    pub(super) fn is_active(&self, function: Function) -> bool {
        self.open_functions.contains(function)
    }

    pub(super) fn activation(&self) -> Activation {
        self.activation
    }

    /// Opens a call, in which every block of its function is new.
    pub(super) fn push_call(&mut self, call: Call, scope: Label) -> Result<()> {
        self.open_functions.insert(call.function);
        self.activations += 1;
        self.activation = Activation { frame: self.depth(), number: self.activations };
        self.push(Construct::Call(Box::new(call)), Some(scope), None)
    }

    /// Goes back to `caller`, once the frame of a call of `function` has been popped.
    pub(super) fn return_to(&mut self, function: Function, caller: Activation) {
        self.open_functions.remove(function);
        self.activation = caller;
    }

    pub(super) fn current_call(&self) -> &Call {
        match &self.frames[self.activation.frame].construct {
            Construct::Call(call) => call,
            _ => unreachable!("every block is translated within a call"),
        }
    }

    #[inline]
    fn state(&mut self, block: Block) -> &mut BlockState {
        let (state, activation) = (&mut self.blocks[block], self.activation.number);
        if state.activation != activation {
            *state = BlockState { activation, ..BlockState::default() };
        }
        state
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_falls_through_ifs_and_exits_anything_else() {
        let (mut stack, [outer, inner]) = (ConstructStack::new(2), [0, 1].map(Block::new));
        stack.push(Construct::Merge, None, Some(outer)).unwrap();
        stack.push(Construct::Else, None, None).unwrap();
        assert_eq!([stack.route(outer), stack.route(inner)], [Route::FallTo(0), Route::Next]);
        stack.push(Construct::Merge, None, Some(inner)).unwrap();
        assert_eq!([stack.route(outer), stack.route(inner)], [Route::ExitTo(0), Route::FallTo(2)]);
        stack.pop();
        assert_eq!([stack.route(outer), stack.route(inner)], [Route::FallTo(0), Route::Next]);
    }
}
