//! The latency model: how long a result takes, and how long an instruction takes to issue.
//!
//! The figures are typical ones, for schedulers and static estimates. Nothing that must be right
//! rests on them: what a wave has to wait for is a [`Counter`](crate::Counter) or a
//! [`Quirk`](crate::Quirk).

use crate::tables::Opcode;
use crate::target::{Feature, Target};
use crate::unit::Unit;

/// Operations whose results take about as long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LatencyClass {
    /// Scalar arithmetic.
    Salu,
    /// Vector arithmetic and interpolation.
    Valu,
    /// Reciprocals, roots, logarithms and sines.
    Transcendental,
    /// The load of an attribute from LDS.
    ParameterLoad,
    /// Scalar memory.
    Smem,
    /// LDS.
    Lds,
    /// Vector memory.
    Vmem,
    /// A branch.
    Branch,
    /// Waits, messages and exports, which have no result.
    Other,
}

impl LatencyClass {
    /// The cycles from an instruction's issue until one that depends on it can issue.
    #[inline]
    pub const fn cycles(self) -> u32 {
        match self {
            Self::Other => 0,
            Self::Salu => 2,
            Self::Valu => 5,
            Self::ParameterLoad => 8,
            Self::Transcendental => 10,
            Self::Branch => 16,
            Self::Smem | Self::Lds => 30,
            Self::Vmem => 300,
        }
    }

    /// The same as a scheduler counts it, in instructions. `s_delay_alu` can name the last four
    /// vector instructions, and a transcendental result has no hazard after six.
    #[inline]
    pub const fn distance(self) -> u32 {
        match self {
            Self::Valu => 4,
            Self::Transcendental => 7,
            _ => self.cycles(),
        }
    }

    /// The cycles for which an instruction keeps its wave from issuing the next.
    #[inline]
    pub fn issue_cycles(self, target: Target) -> u32 {
        match self {
            Self::Branch => self.cycles(),
            Self::Lds | Self::Vmem | Self::Other => 8,
            // Without wave32, a SIMD turns to each wave every fourth cycle.
            _ if !target.has(Feature::Wave32) => 4,
            Self::Salu | Self::Smem => 2,
            Self::Valu | Self::Transcendental | Self::ParameterLoad => 1,
        }
    }
}

impl Opcode {
    /// How long the operation takes.
    #[inline]
    pub fn latency_class(self) -> LatencyClass {
        match self.unit() {
            Unit::ScalarAlu => LatencyClass::Salu,
            Unit::VectorAlu if self.is_transcendental() => LatencyClass::Transcendental,
            _ if matches!(self, Self::lds_param_load | Self::lds_direct_load) => {
                LatencyClass::ParameterLoad
            }
            Unit::VectorAlu | Unit::Interpolation => LatencyClass::Valu,
            Unit::ScalarMemory => LatencyClass::Smem,
            Unit::Lds => LatencyClass::Lds,
            Unit::Buffer | Unit::Image | Unit::Flat | Unit::Global | Unit::Scratch => {
                LatencyClass::Vmem
            }
            Unit::Branch => LatencyClass::Branch,
            Unit::Control | Unit::Export => LatencyClass::Other,
        }
    }
}
