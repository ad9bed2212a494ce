//! Building structured functions.

use lanefold_ir::{Def, Inst, Operand, Pseudo, RegClass, Resources, SourceLine};
use lanefold_isa::{Target, WaveSize};
use smallvec::SmallVec;

use crate::block::{Block, Marker};
use crate::function::Function;

/// An open scope, which [`Builder::exit`] can leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    depth: usize,
    serial: usize,
}

/// Builds a structured [`Function`] from top to bottom.
///
/// There are three constructs. An `if` has two branches. A *scope* can be left from anywhere inside
/// it. A *loop* repeats when its body ends, and is left only by leaving a scope around it. So
/// `break` is an exit from a scope around the loop, `continue` one from a scope inside it, and
/// `return` one from a scope around the function's body.
///
/// Phis are pushed like other instructions. Right after [`end`](Self::end) they have an operand for
/// each predecessor, in program order. Right after [`begin_loop`](Self::begin_loop) they have just
/// their first value, and [`end_loop`](Self::end_loop) gives the next. Unreachable code is dropped.
///
/// # Panics
/// Methods panic if constructs are not closed in the order in which they were opened, or if a
/// scope is left after its end.
#[derive(Debug)]
pub struct Builder {
    function: Function,
    /// The block being written, unless this point is unreachable.
    current: Option<Block>,
    open: Vec<Frame>,
    /// How many constructs have been opened.
    opened: usize,
    /// The markers that wait for the next block.
    markers: Vec<Marker>,
    line: Option<SourceLine>,
}

#[derive(Debug)]
struct Frame {
    kind: FrameKind,
    /// Tells it from the constructs that were open at its depth before.
    serial: usize,
    /// The blocks that jump to the construct's end.
    exits: SmallVec<[Block; 4]>,
}

#[derive(Clone, Copy, Debug)]
enum FrameKind {
    Then { branch: Block },
    Else,
    Scope,
    Loop { header: Block },
    Unreachable,
}

impl Builder {
    /// Starts a function, in its entry block.
    pub fn new(target: Target, wave: WaveSize, resources: Resources) -> Self {
        let mut function = Function::new(target, wave, resources);
        let current = Some(function.new_block());
        Self { function, current, open: Vec::new(), opened: 0, markers: Vec::new(), line: None }
    }

    /// Ends the wave here, and hands the function over.
    pub fn finish(mut self) -> Function {
        assert!(self.open.is_empty(), "a construct is still open");
        self.terminate(Pseudo::End, &[]);
        self.function
    }

    /// The function so far.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The function so far, for changing instructions that are already in it.
    #[inline]
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.function
    }

    /// The block being written, unless this point is unreachable.
    #[inline]
    pub fn block(&self) -> Option<Block> {
        self.current
    }

    /// Makes a value, and returns the def that will define it.
    #[inline]
    pub fn new_def(&mut self, class: RegClass) -> Def {
        self.function.new_def(class)
    }

    /// Gives the instructions that follow this source line.
    #[inline]
    pub fn set_line(&mut self, line: Option<SourceLine>) {
        self.line = line;
    }

    /// Adds an instruction.
    #[inline]
    pub fn push(&mut self, mut inst: Inst) {
        if let Some(block) = self.current {
            inst.set_line(inst.line().or(self.line));
            self.function[block].insts_mut().push(inst);
        }
    }

    /// Opens an `if`: a uniform one on [`Operand::SCC`], or a divergent one on a lane mask.
    pub fn begin_if(&mut self, condition: Operand) {
        let kind = self.terminate(Pseudo::Branch, &[condition]).map(|branch| {
            self.start_block(Marker::Then, &[branch]);
            FrameKind::Then { branch }
        });
        self.open(kind);
    }

    /// Starts the `else` branch of the innermost construct, which is an `if`.
    pub fn begin_else(&mut self) {
        let depth = self.open.len().checked_sub(1).expect("no `if` is open");
        match self.open[depth].kind {
            FrameKind::Then { branch } => {
                self.exit(self.innermost());
                self.open[depth].kind = FrameKind::Else;
                self.start_block(Marker::Else, &[branch]);
            }
            FrameKind::Unreachable => {}
            _ => panic!("the innermost construct is not the `then` branch of an `if`"),
        }
    }

    /// Opens a scope.
    pub fn begin_scope(&mut self) -> Scope {
        let before = self.terminate(Pseudo::Jump, &[]);
        let first = before.map(|before| self.start_block(Marker::Scope, &[before]));
        self.open(first.map(|_| FrameKind::Scope));
        self.innermost()
    }

    /// Jumps to the end of `scope`.
    pub fn exit(&mut self, scope: Scope) {
        let block = self.terminate(Pseudo::Jump, &[]);
        let frame = self.open.get_mut(scope.depth).filter(|frame| frame.serial == scope.serial);
        frame.expect("the scope has ended").exits.extend(block);
    }

    /// Closes the innermost construct, which is an `if` or a scope.
    pub fn end(&mut self) {
        if let Some(Frame { kind: FrameKind::Then { .. }, .. }) = self.open.last() {
            self.begin_else();
        }
        let mut frame = self.open.pop().expect("no construct is open");
        frame.exits.extend(self.terminate(Pseudo::Jump, &[]));
        match frame.kind {
            FrameKind::Loop { .. } => panic!("a loop is closed with `end_loop`"),
            FrameKind::Unreachable => {}
            _ if frame.exits.is_empty() => self.markers.push(Marker::End),
            _ => _ = self.start_block(Marker::End, &frame.exits),
        }
    }

    /// Opens a loop.
    pub fn begin_loop(&mut self) {
        let preheader = self.terminate(Pseudo::Jump, &[]);
        let header = preheader.map(|preheader| self.start_block(Marker::Loop, &[preheader]));
        self.open(header.map(|header| FrameKind::Loop { header }));
    }

    /// Closes the innermost construct, which is a loop. `next` holds what its phis become, in order.
    pub fn end_loop(&mut self, next: impl IntoIterator<Item = Operand>) {
        match self.open.pop().expect("no loop is open").kind {
            FrameKind::Loop { header } => {
                if let Some(latch) = self.terminate(Pseudo::Jump, &[]) {
                    self.function.add_edges(latch, header);
                    let insts = self.function[header].insts_mut().iter_mut();
                    for (phi, operand) in insts.take_while(|inst| inst.is_phi()).zip(next) {
                        phi.push_operand(operand);
                    }
                }
                self.markers.push(Marker::End);
            }
            FrameKind::Unreachable => {}
            _ => panic!("the innermost construct is not a loop"),
        }
    }

    fn open(&mut self, kind: Option<FrameKind>) {
        let kind = kind.unwrap_or(FrameKind::Unreachable);
        self.open.push(Frame { kind, serial: self.opened, exits: SmallVec::new() });
        self.opened += 1;
    }

    fn innermost(&self) -> Scope {
        let depth = self.open.len() - 1;
        Scope { depth, serial: self.open[depth].serial }
    }

    fn terminate(&mut self, terminator: Pseudo, operands: &[Operand]) -> Option<Block> {
        self.push(Inst::new(terminator, &[], operands));
        self.current.take()
    }

    fn start_block(&mut self, marker: Marker, predecessors: &[Block]) -> Block {
        let block = self.function.next_block();
        for marker in self.markers.drain(..).chain([marker]) {
            self.function[block].push_marker(marker);
        }
        for &predecessor in predecessors {
            self.function.add_edges(predecessor, block);
        }
        self.current = Some(block);
        block
    }
}
