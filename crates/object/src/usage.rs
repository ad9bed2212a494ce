//! What finished code takes from the machine.

use serde::{Deserialize, Serialize};

/// The registers and scratch memory that a shader's code uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The number of VGPRs, those that the hardware fills at launch among them. On an accelerator it
    /// is [combined](lanefold_isa::Target::combined_vgprs) with that of the accumulators.
    pub vgprs: u32,
    /// The number of accumulators.
    #[serde(default, skip_serializing_if = "crate::interface::is_default")]
    pub accumulators: u32,
    /// The number of SGPRs. Before GFX10 it includes `vcc` and `flat_scratch`.
    pub sgprs: u32,
    /// The bytes of scratch memory that each lane needs.
    pub scratch_bytes_per_lane: u32,
    /// How many VGPRs were spilled.
    pub spilled_vgprs: u32,
    /// How many SGPRs were spilled.
    pub spilled_sgprs: u32,
    /// Whether a workgroup may spread over both compute units of a workgroup processor.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wgp_mode: bool,
    /// Whether the stack of a foreign kernel may outgrow its scratch memory, as with recursion or
    /// an indirect call. The runtime then chooses how much it gets.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dynamic_stack: bool,
}

impl Usage {
    /// The usage of code that spills nothing.
    pub fn new(vgprs: u32, sgprs: u32, scratch_bytes_per_lane: u32) -> Self {
        Self { vgprs, sgprs, scratch_bytes_per_lane, ..Self::default() }
    }
}
