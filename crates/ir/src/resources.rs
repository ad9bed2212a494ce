//! What a function asks of the hardware as a whole.

use crate::record::{keywords, record};

keywords! {
    /// The kind of shader.
    pub enum Stage {
        /// A compute shader.
        Compute = "compute",
        /// A pixel shader.
        Fragment = "fragment",
        /// A vertex shader.
        Vertex = "vertex",
    }
}

record! {
    /// What a function asks of the hardware as a whole. Passes fill in what they decide.
    pub struct Resources {
        /// The kind of shader.
        stage: Stage,
        /// Invocations in a workgroup, or zero if the stage has none.
        workgroup_size: u32,
        /// Workgroup memory in bytes.
        lds_bytes: u32,
        /// Scratch memory in bytes for each lane: private arrays, then spills.
        scratch_bytes: u32,
        /// How many VGPRs are used, once they are assigned.
        vgprs: u32,
        /// How many accumulators are used, likewise.
        accumulators: u32,
        /// How many SGPRs are used, without vcc, once they are assigned.
        sgprs: u32,
        /// How many vector registers were spilled.
        spilled_vgprs: u32,
        /// How many scalar registers were spilled.
        spilled_sgprs: u32,
    }
}
