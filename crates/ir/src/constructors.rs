//! Constructors of the instructions whose shape is fixed.
//!
//! A scan or a shuffle takes a whole sequence of instructions. That changes exec and works in
//! inactive lanes, so it stays one instruction until registers are assigned. The registers that it
//! needs along the way are extra defs, which the constructors here ask their caller to make.

use lanefold_isa::{ExportTarget, Feature, Opcode, Target, WaveSize};

use crate::class::{Bank, RegClass};
use crate::detail::{Export, Scan};
use crate::inst::Inst;
use crate::op::Pseudo;
use crate::operand::{Def, Operand};
use crate::reg::Reg;

/// Instructions of a fixed shape.
impl Inst {
    /// A null export: the last of a pixel wave that has no colour to give: it only says which
    /// pixels live.
    pub fn null_export(target: ExportTarget) -> Self {
        let target = lanefold_isa::Operand::from(target).immediate().unwrap_or_default();
        let export = Export::default().target(target as u8).done(true).valid_mask(true);
        Self::new(Opcode::exp, &[], &[Operand::undefined(RegClass::V1); 4]).with(export)
    }

    /// A [`Pseudo::Scan`] of the vector value `source`. The result may be scalar if the whole wave
    /// is reduced. `new_def` makes a value of the given class.
    pub fn scan(
        scan: Scan,
        wave: WaveSize,
        result: Def,
        source: Operand,
        mut new_def: impl FnMut(RegClass) -> Def,
    ) -> Self {
        let mask = RegClass::lane_mask(wave);
        let whole = RegClass::new(Bank::WholeWave, source.class().registers());
        let [total, other, saved_exec, scalar] =
            [whole, whole, mask, RegClass::S1].map(|class| new_def(class).early_clobber());
        let vcc = new_def(mask).fixed(Reg::VCC).early_clobber();
        let defs = [result, total, other, saved_exec, scalar, vcc, Def::SCC];
        Self::new(Pseudo::Scan, &defs, &[source]).with(scan)
    }

    /// A [`Pseudo::Shuffle`] of `value`, which like `lane` is one vector register. `new_def` makes
    /// a value of the given class.
    pub fn shuffle(
        target: Target,
        wave: WaveSize,
        result: Def,
        value: Operand,
        lane: Operand,
        mut new_def: impl FnMut(RegClass) -> Def,
    ) -> Self {
        let mask = RegClass::lane_mask(wave);
        let work = if target.has(Feature::Permlane64) { RegClass::W1 } else { RegClass::S1 };
        let [first, second, saved_exec] =
            [work, work, mask].map(|class| new_def(class).early_clobber());
        let vcc = new_def(mask).fixed(Reg::VCC).early_clobber();
        let defs = [result.early_clobber(), first, second, saved_exec, vcc, Def::SCC];
        Self::new(Pseudo::Shuffle, &defs, &[value, lane])
    }
}
