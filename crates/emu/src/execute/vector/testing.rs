//! What the tests of the kernels need to know about an instruction.

use super::Vector;
use crate::float::Precision;

impl Vector {
    /// The register that takes a float result, with the precision and the place of each float in it.
    pub(in crate::execute) fn float_results(&self) -> Vec<(usize, Precision, u32)> {
        let packs = self.high_sources.is_some()
            || self.operation.name.contains("pk")
            || self.operation.name == "pack";
        match (self.destination, self.operation.result.precision()) {
            (Some(it), _) if packs && self.operation.sources[0].precision().is_some() => {
                [0, 16].map(|shift| (it.vgpr, Precision::Half, shift)).into()
            }
            (Some(it), Some(precision)) => vec![(it.vgpr, precision, it.part.shift)],
            _ => Vec::new(),
        }
    }
}
