//! The hardware around a wave, which differs by shader stage.

use lanefold_isa::Message;

use crate::fault::{Fault, Violation};
use crate::graphics::{ExportInstruction, Interpolation};
use crate::wave::Wave;

/// Takes a wave's exports and messages, and gives it its attributes. The defaults are those of a
/// compute shader, which has none of them.
pub(crate) trait FixedFunction {
    fn export(&mut self, _wave: &Wave, _export: &ExportInstruction) -> Result<(), Fault> {
        Err(Violation::Illegal("this stage cannot export").into())
    }

    /// Executes an instruction that reads attributes from LDS.
    fn interpolate(
        &mut self,
        _wave: &mut Wave,
        _interpolation: &Interpolation,
    ) -> Result<(), Fault> {
        Err(Violation::Illegal("this stage has no attributes").into())
    }

    fn message(&mut self, _wave: &Wave, _message: Message) -> Result<(), Fault> {
        Err(Violation::Unimplemented("this message in this stage").into())
    }

    /// Takes the workgroup's turn at the ordered counter. One that `releases` it ends that turn.
    fn ordered_count(&mut self, _wave: &Wave, _releases: bool) -> Result<(), Fault> {
        Err(Violation::Unimplemented("the ordered counter in this stage").into())
    }

    /// Records that the wave sleeps, or waits for an event.
    fn pause(&mut self, _wave: &mut Wave) {}

    /// Records that the wave has reached its workgroup's barrier.
    fn barrier(&mut self) {}

    /// Judges a wave that has reached its end.
    fn finish(&mut self, _wave: &Wave) -> Result<(), Fault> {
        Ok(())
    }
}

/// A stage whose waves deal only with memory.
pub(crate) struct Compute;

impl FixedFunction for Compute {}
