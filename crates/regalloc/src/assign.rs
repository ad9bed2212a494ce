//! Register assignment: one walk over the blocks gives each value a register where it is defined.
//!
//! On SSA, a value's def dominates its uses, so at each def the registers that are taken are
//! exactly those of the live values. No interference graph is needed, and as many registers are
//! free as the register demand leaves (Hack, *Register allocation for programs in SSA form*;
//! Colombet et al., *Graph-coloring and treescan register allocation using repairing*). Tuples and
//! precolored registers can still leave no gap that fits. Then live ranges are split: live values
//! move, by one parallel copy, and keep their names:
//!
//! ```text
//! %3:v1@v4 = p_copy %3@v1
//! %7:v2@v0 = buffer_load_dwordx2 ...
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | [`hints`], [`affinity`] | Look ahead for live ranges, and for affinities to coalesce |
//! | [`registers`] | Which value is in which register now |
//! | [`choose`] | Picks the best of the free registers |
//! | [`inst`] | Meets one instruction's constraints: precolored, tied and early-clobber registers |
//! | [`live_range_split`], [`repack`] | Live range splitting, where no free register will do |
//! | [`block_entry`], [`phis`] | Set up the register files at the start of a block |
//! | [`resolve`] | Adds phis where blocks disagree about a value's register |

mod affinity;
mod block_entry;
mod choose;
mod hints;
mod inst;
mod live_range;
mod live_range_split;
mod m0;
mod moved;
mod phis;
mod reg_set;
mod register_file;
mod registers;
mod repack;
mod resolve;

use lanefold_cfg::{Function, Liveness};
use lanefold_entity::SideTable;
use lanefold_ir::{Bank, Value};

use self::block_entry::BlockEntry;
use self::choose::Chooser;
use self::hints::Hints;
use self::inst::Assigner;
use self::moved::MovedValues;
use self::register_file::RegisterFile;
use self::registers::{Assignment, Registers};
pub(crate) use self::repack::ALIGNMENT_SLACK;
use crate::error::Error;
use crate::limits::Budget;

const BANKS: usize = Bank::ALL.len();

/// The memory that is kept from one function to the next.
#[derive(Default)]
pub(crate) struct Buffers {
    hints: Hints,
    assignments: SideTable<Value, Assignment>,
    moved: MovedValues,
}

/// Assigns every value its registers, and returns how many each bank takes. Whole-wave registers
/// (linear VGPRs) are counted from `v0` for now.
pub(crate) fn run(
    function: &mut Function,
    liveness: &Liveness,
    budget: &Budget,
    buffers: &mut Buffers,
) -> Result<[u32; BANKS], Error> {
    let Buffers { mut hints, mut assignments, mut moved } = std::mem::take(buffers);
    hints.update(function, liveness);
    assignments.reset(function.value_count());
    moved.reset();
    let files = std::array::from_fn(|index| {
        RegisterFile::new(
            budget.target,
            Bank::ALL[index],
            budget.at_best_occupancy(Bank::ALL[index]),
        )
    });
    let registers = Registers { files, assignments, moved };

    let mut assigner = Assigner::new(registers, Chooser::new(hints), budget);
    let mut entry = BlockEntry::new(liveness);
    for block in function.blocks() {
        assigner.visit_block(function, block, &mut entry)?;
    }
    let (registers, hints) = assigner.finish();
    resolve::run(function, liveness, &registers)?;

    let Registers { files, assignments, moved } = registers;
    *buffers = Buffers { hints, assignments, moved };
    Ok(files.each_ref().map(RegisterFile::used_count))
}
