//! What a compilation gives.

use lanefold_emit::Program;
use lanefold_isa::{Isa, Usage};
use lanefold_object::{CodeObject, Metadata, Stage};

use crate::machine_shader::MachineShader;

/// A compiled shader.
#[derive(Clone, Debug)]
pub struct Compiled {
    object: CodeObject,
    counts: lanefold_emit::Statistics,
    has_constants: bool,
    /// The copy shader, and the object that holds both.
    copy: Option<Box<(Self, CodeObject)>>,
}

impl Compiled {
    pub(crate) fn new(shader: &MachineShader, program: Program) -> Self {
        let (target, wave) = (shader.function.target(), shader.function.wave());
        let metadata =
            Metadata::new(target, wave, program.interface, program.usage, program.code_bytes)
                .with_workarounds(program.workarounds);
        Self {
            object: CodeObject::new(metadata, program.code),
            counts: program.statistics,
            has_constants: !shader.constants.is_empty(),
            copy: None,
        }
    }

    /// This geometry shader, with its copy shader after it in its [object](Self::object).
    #[must_use]
    pub fn with_copy_shader(self, copy: Self) -> Self {
        let both = self.object.clone().followed_by(&copy.object);
        Self { copy: Some(Box::new((copy, both))), ..self }
    }

    /// What the VS stage runs after a geometry shader that does not use NGG.
    pub fn copy_shader(&self) -> Option<&Self> {
        self.copy.as_ref().map(|copy| &copy.0)
    }

    /// The code object. [`CodeObject::to_elf`] gives its bytes.
    pub fn object(&self) -> &CodeObject {
        self.copy.as_ref().map_or(&self.object, |copy| &copy.1)
    }

    /// All that a driver programs to launch the shader.
    pub fn metadata(&self) -> &Metadata {
        self.object.shaders().next().expect("a compiled object holds one shader")
    }

    /// The instructions. To run, they must be followed by the [`constants`](Self::constants).
    pub fn code(&self) -> &[u8] {
        self.object.code(self.metadata())
    }

    /// The same instructions as words, as [`isa`](crate::isa) takes them.
    pub fn code_words(&self) -> Vec<u32> {
        self.object.code_words(self.metadata())
    }

    /// The tables that the code reads from behind its end, with the padding before them. Most
    /// shaders have none.
    pub fn constants(&self) -> &[u8] {
        if self.has_constants { &self.object.text()[self.code().len()..] } else { &[] }
    }

    /// The code in LLVM's syntax, an instruction a line.
    pub fn listing(&self) -> String {
        self.isa().disassemble(&self.code_words())
    }

    /// What a wave of it takes from a SIMD. [`Target::occupancy`](lanefold_isa::Target::occupancy) says
    /// how many fit, and why no more.
    pub fn usage(&self) -> Usage {
        let Metadata { wave, usage, interface, .. } = self.metadata();
        let usage = Usage::new(*wave)
            .vgprs(usage.vgprs)
            .sgprs(self.own_sgprs())
            .scratch(usage.scratch_bytes_per_lane > 0)
            .lds_bytes(interface.lds_bytes)
            .wgp_mode(self.metadata().registers.wgp_mode());
        match &interface.stage {
            Stage::Compute(compute) => {
                let sizes = compute.workgroup_size.into_iter().flatten();
                usage.workgroup_size(sizes.fold(1, u32::saturating_mul))
            }
            Stage::Fragment(fragment) => usage.pixel_inputs(fragment.parameters.len() as u32),
            _ => usage.workgroup_size(interface.group_lanes().unwrap_or(0)),
        }
    }

    /// The cycles that one pass over the code takes in a simple static model: one for each
    /// instruction, and a stall at each wait until its loads return. It is no run time.
    pub fn estimated_cycles(&self) -> u64 {
        lanefold_emit::estimate_cycles(self.isa(), &self.code_words())
    }

    /// Figures about the code.
    pub fn statistics(&self) -> Statistics {
        let &Metadata { target, wave, usage, code_bytes, ref interface, .. } = self.metadata();
        let scratch = usage.scratch_bytes_per_lane;
        Statistics {
            instructions: self.counts.instructions,
            hints: self.counts.hints,
            code_bytes,
            vgprs: target.allocated_vgprs(wave, usage.vgprs),
            sgprs: target.allocated_sgprs(self.own_sgprs(), scratch > 0),
            spilled_vgprs: usage.spilled_vgprs,
            spilled_sgprs: usage.spilled_sgprs,
            scratch_bytes: scratch
                .saturating_mul(wave.lanes())
                .next_multiple_of(target.scratch_granule()),
            lds_bytes: interface.lds_bytes.next_multiple_of(target.lds_granule()),
            waves_per_simd: target.occupancy(self.usage()).waves(),
            branches: self.counts.branches,
            copies: self.counts.copies,
        }
    }

    /// Its SGPRs without `vcc` and the like.
    fn own_sgprs(&self) -> u32 {
        let Metadata { target, usage, .. } = self.metadata();
        usage.sgprs.saturating_sub(target.reserved_sgprs(usage.scratch_bytes_per_lane > 0))
    }

    fn isa(&self) -> Isa {
        Isa::new(self.metadata().target, self.metadata().wave)
    }
}

/// Figures about a compiled shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// All that the hardware fetches, waits and nops too, without the padding at the end.
    pub instructions: u32,
    /// Those of them that are `s_clause` or `s_delay_alu`.
    pub hints: u32,
    /// The size of the instructions.
    pub code_bytes: u32,
    /// VGPRs as allocated, so rounded up.
    pub vgprs: u32,
    /// SGPRs as allocated, so rounded up.
    pub sgprs: u32,
    /// Vector registers that were spilled to scratch.
    pub spilled_vgprs: u32,
    /// Scalar registers that were spilled to vector lanes.
    pub spilled_sgprs: u32,
    /// Scratch memory for each wave.
    pub scratch_bytes: u32,
    /// LDS for each workgroup.
    pub lds_bytes: u32,
    /// How many waves of the shader's own size a SIMD holds.
    pub waves_per_simd: u32,
    /// Branch instructions.
    pub branches: u32,
    /// Moves and swaps.
    pub copies: u32,
}
