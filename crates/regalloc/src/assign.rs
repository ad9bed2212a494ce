//! Assignment: one walk over the blocks gives each value a register where it is defined.
//!
//! On SSA, a value's def comes before all its uses, so at each def the registers that are taken
//! are exactly those of the live values, and as many are free as the demand leaves (Hack,
//! *Register allocation for programs in SSA form*; Colombet et al., *Graph-coloring and treescan
//! register allocation using repairing*). Tuples and constraints can still leave no fitting hole.
//! Then live values move, by one parallel copy, and keep their names:
//!
//! ```text
//! %3:v1@v4 = p_copy %3@v1
//! %7:v2@v0 = buffer_load_dwordx2 ...
//! ```
//!
//! [`hints`] looks ahead and [`choose`] picks registers. [`inst`] meets one instruction's
//! constraints, with [`rearrange`] where that takes moves. [`edges`] carries the state from block
//! to block, and [`joins`] makes the blocks agree.

mod choose;
mod edges;
mod file;
mod groups;
mod hints;
mod inst;
mod joins;
mod life;
mod m0;
mod puzzle;
mod rearrange;
mod reg_set;

use lanefold_cfg::{Block, Function, Liveness};
use lanefold_entity::SideTable;
use lanefold_ir::{Bank, Inst, Reg, RegClass, Value};

use self::edges::Displaced;
use self::file::File;
use self::hints::Hints;
use self::m0::M0Cache;
pub(crate) use self::puzzle::ALIGNMENT_SLACK;
use crate::error::Error;
use crate::limits::Budget;

/// The memory that is kept from one function to the next.
#[derive(Default)]
pub(crate) struct Buffers {
    hints: Hints,
    values: SideTable<Value, Seat>,
    displaced: Displaced,
}

/// Assigns every value its registers, and returns how many each bank takes. Whole-wave registers
/// are counted from `v0` for now.
pub(crate) fn run(
    function: &mut Function,
    liveness: &Liveness,
    budget: &Budget,
    buffers: &mut Buffers,
) -> Result<[u32; 3], Error> {
    let Buffers { mut hints, mut values, mut displaced } = std::mem::take(buffers);
    hints.update(function, liveness);
    values.reset(function.value_count());
    displaced.reset();
    let mut assigner = Assigner {
        liveness,
        budget,
        hints,
        files: std::array::from_fn(|at| File::new(Bank::ALL[at], budget.aim(Bank::ALL[at]))),
        values,
        displaced,
        previous: [Function::ENTRY; 2],
        m0: M0Cache::default(),
        restored: None,
        now: 0,
        copies: Vec::new(),
    };
    for block in function.blocks() {
        assigner.visit_block(function, block)?;
    }
    assigner.join_edges(function)?;
    let Assigner { hints, values, displaced, files, .. } = assigner;
    *buffers = Buffers { hints, values, displaced };
    Ok(files.each_ref().map(|file| file.top))
}

/// Where a value is, by the index of its first register.
#[derive(Clone, Copy)]
struct Seat {
    class: RegClass,
    /// Where it was first defined. It is there at the ends of a block unless [`Displaced`].
    origin: Option<u8>,
    now: u8,
}

impl Default for Seat {
    fn default() -> Self {
        Self { class: RegClass::S1, origin: None, now: 0 }
    }
}

struct Assigner<'a> {
    liveness: &'a Liveness,
    budget: &'a Budget,
    hints: Hints,
    files: [File; 3],
    values: SideTable<Value, Seat>,
    displaced: Displaced,
    /// For each graph, the block at whose end the files of its values stand.
    previous: [Block; 2],
    m0: M0Cache,
    /// The register that exec was last restored from. Saving exec there again may cost nothing.
    restored: Option<Reg>,
    /// The position of the instruction at hand.
    now: u32,
    /// The copies that must come ahead of it.
    copies: Vec<Inst>,
}

impl Assigner<'_> {
    fn visit_block(&mut self, function: &mut Function, block: Block) -> Result<(), Error> {
        let start = self.hints.starts[block];
        self.now = start;
        self.m0.enter(function, block, &self.hints.m0);
        if !self.pass_through(function, block) {
            self.enter(function, block)?;
            let mut added = Vec::new();
            let insts = function[block].insts_mut().iter_mut().enumerate();
            for (index, inst) in insts.skip_while(|(_, inst)| inst.is_phi()) {
                self.now = start + index as u32;
                self.visit(inst)?;
                if !self.copies.is_empty() {
                    self.copies.iter_mut().for_each(|copy| copy.set_line(inst.line()));
                    added.extend(self.copies.drain(..).map(|copy| (index, copy)));
                }
            }
            if !added.is_empty() {
                function[block].insert_all(added);
            }
            self.leave(block);
        }
        self.m0.leave(block);
        Ok(())
    }

    #[inline]
    fn file(&self, class: RegClass) -> &File {
        &self.files[class.bank() as usize]
    }

    #[inline]
    fn file_mut(&mut self, class: RegClass) -> &mut File {
        &mut self.files[class.bank() as usize]
    }

    /// The register that `value` is in.
    #[inline]
    fn reg_of(&self, value: Value) -> Reg {
        let seat = self.values[value];
        self.file(seat.class).reg(seat.now.into())
    }

    /// Puts `value` into the registers at `at`.
    #[inline(always)]
    fn seat(&mut self, value: Value, class: RegClass, at: u32) {
        let (seat, now) = (&mut self.values[value], at as u8);
        *seat = Seat { class, origin: seat.origin.or(Some(now)), now };
        if seat.origin != Some(now) {
            self.displaced.note(value);
        }
        self.files[class.bank() as usize].occupy(at, value, class);
    }

    /// Whether `value` is in its file.
    fn is_seated(&self, value: Value) -> bool {
        let seat = self.values[value];
        self.file(seat.class).holder(seat.now.into()) == Some(value)
    }

    /// Frees the registers of `value`.
    #[inline]
    fn release(&mut self, value: Value) {
        let Seat { class, now, .. } = self.values[value];
        self.file_mut(class).free.insert(now.into(), class.registers());
    }
}
