//! One walk over the structured blocks, which writes the masked ones.
//!
//! The walk keeps a stack of [`Frame`]s, one for each construct that is open. Their masks are
//! *variables*: each has a current SSA value, and gets a linear phi wherever the ways in disagree.
//!
//! No instruction of the shader runs with an empty exec. Wherever the last lane may have gone, the
//! wave branches to the next place at which lanes wait: that of the innermost frame that holds any.

mod branches;
mod exits;
mod frame;
mod joins;
mod loops;
mod pixels;

use lanefold_cfg::{Block, BlockData, Construct, Constructs, Event, Function, Leave, Shape};
use lanefold_entity::{Arena, SideTable};
use lanefold_ir::{Inst, Operand, Pseudo};

use self::frame::{Frame, Variable, Variables};
use crate::holds::Holds;
use crate::repair::Aliases;
use crate::scheme::Scheme;
use crate::writer::Writer;

/// Replaces the blocks of `function`. The result needs [`repair`](crate::repair::repair).
pub(crate) fn lower(
    function: &mut Function,
    constructs: &Constructs,
    holds: &Holds<'_>,
    scheme: Scheme,
) -> Aliases {
    let old: Arena<Block, BlockData> = function.take_blocks().collect();
    let blocks = old.keys();
    let mut lowering = Lowering {
        constructs,
        holds,
        scheme,
        old,
        at: Function::ENTRY,
        out: Writer::new(function),
        frames: Vec::new(),
        levels: SideTable::new(),
        variables: Variables::default(),
        may_be_empty: false,
        quads: None,
        aliases: Aliases::default(),
        done_early: None,
    };
    blocks.for_each(|block| lowering.lower_block(block));
    lowering.end_function();
    lowering.aliases
}

struct Lowering<'a> {
    constructs: &'a Constructs,
    holds: &'a Holds<'a>,
    scheme: Scheme,
    /// The structured blocks, and the one that the walk has come to.
    old: Arena<Block, BlockData>,
    at: Block,
    out: Writer<'a>,
    frames: Vec<Frame>,
    /// Where in `frames` each open construct is.
    levels: SideTable<Construct, usize>,
    variables: Variables,
    /// Whether the last running lane may have gone since exec was last tested.
    may_be_empty: bool,
    /// Present while the shader has helper lanes.
    quads: Option<Quads>,
    aliases: Aliases,
    /// A block that was lowered along with the branch ahead of it.
    done_early: Option<Block>,
}

#[derive(Clone, Copy)]
struct Quads {
    /// The lanes that were live at launch.
    initial: Operand,
    /// The lanes that are live now.
    live: Variable,
}

impl Lowering<'_> {
    fn lower_block(&mut self, block: Block) {
        if self.done_early == Some(block) {
            return;
        }
        for event in self.constructs.events(block) {
            match event {
                Event::Else(_) => self.begin_else(),
                Event::Close(_) => self.close(),
                _ => {}
            }
        }
        self.at = block;
        let phis = self.old[block].phis().len();
        let mut insts = std::mem::take(self.old[block].insts_mut());
        self.out.insts().reserve(insts.len());
        for inst in insts.drain(..).skip(phis) {
            self.lower_inst(inst);
        }
        // Freed now, this memory would go to new blocks, and scatter them.
        *self.old[block].insts_mut() = insts;
    }

    fn lower_inst(&mut self, inst: Inst) {
        self.out.line = inst.line();
        match inst.pseudo() {
            Some(Pseudo::Jump | Pseudo::Branch | Pseudo::End) => self.leave(&inst),
            Some(Pseudo::Discard) => self.discard(inst.operands()[0]),
            Some(Pseudo::Demote) => self.demote(inst.operands()[0]),
            Some(Pseudo::IsHelper | Pseudo::WasHelper) => self.query_helpers(&inst),
            Some(Pseudo::EnterWqm) if self.quads.is_none() => self.start_helpers(),
            Some(Pseudo::EnterWqm) => self.end_stretch(),
            Some(Pseudo::EnterExact) => self.begin_stretch(),
            Some(Pseudo::LeaveWqm) => self.stop_helpers(),
            _ => {
                self.ensure_lanes(Pseudo::Skip);
                self.out.keep(inst);
            }
        }
    }

    fn leave(&mut self, terminator: &Inst) {
        match self.constructs.leave(self.at) {
            Leave::Enter(construct) => match self.constructs[construct].shape() {
                Shape::UniformIf => self.begin_uniform_if(construct),
                Shape::DivergentIf => self.begin_divergent_if(construct, terminator.operands()[0]),
                Shape::Loop => self.begin_loop(construct),
                _ => self.begin_scope(construct),
            },
            Leave::Exit(construct) => self.exit(self.levels[construct], Some(self.at)),
            Leave::Repeat(_) => self.repeat(),
            _ => _ = self.out.terminate(Pseudo::End, &[]),
        }
    }

    fn close(&mut self) {
        self.abandon_stretch();
        if self.innermost().round.is_some() { self.end_loop() } else { self.join() }
    }

    /// Closes what is open in a function that never reaches its end.
    fn end_function(&mut self) {
        self.abandon_stretch();
        while !self.frames.is_empty() {
            self.close();
            self.abandon_stretch();
        }
    }

    fn innermost(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a construct is open")
    }

    /// The level of the innermost frame in which lanes may be waiting now.
    fn holder(&self) -> Option<usize> {
        let holds = |frame: &Frame| {
            frame.mask.is_some() && frame.construct.is_none_or(|it| self.holds.at(it, self.at))
        };
        self.frames.iter().rposition(holds)
    }
}
