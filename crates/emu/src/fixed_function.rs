//! The hardware around a wave, which differs by shader stage.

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

    fn message(&mut self, _wave: &Wave, _id: u32) -> Result<(), Fault> {
        Err(Violation::Unimplemented("this message in this stage").into())
    }

    /// Records that the wave has reached its workgroup's barrier.
    fn barrier(&mut self) {}

    /// Judges a wave that has reached its end.
    fn finish(&mut self, _wave: &Wave) -> Result<(), Fault> {
        Ok(())
    }
}
