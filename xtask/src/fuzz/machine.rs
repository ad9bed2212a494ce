//! Random machine IR, compiled by the back end alone and run on the emulator against an interpreter.

mod generate;
mod interpret;
mod program;
mod translate;

use std::path::PathBuf;

use fastrand::Rng;
use lanefold_backend::{Backend, Compiled, Options, Scheme};
use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_isa::{Isa, Target};
use lanefold_runtime::{
    Bindings, Buffer, ComputePipeline, Device, Draw, GraphicsPipeline, GraphicsPipelineInfo,
    Rendering, RenderingInfo,
};

use self::program::{Program, SIDE, SLOTS, Stage};
use super::worker::{self, Fuzzer};
use crate::tools::one_thread;

/// The corners of the triangle over the top left half of the framebuffer.
const TRIANGLE: &str = "
    @vertex fn main(@builtin(vertex_index) id: u32) -> @builtin(position) vec4f {
        return vec4f(f32(id & 1u) * 2.0 - 1.0, 1.0 - f32(id & 2u), 0.0, 1.0);
    }";

pub(super) struct Machine {
    backend: Backend,
    triangle: Vec<u32>,
}

struct Case {
    isa: Isa,
    scheme: Scheme,
    optimizes: bool,
    program: Program,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let configurations = Vec::from_iter(Target::configurations());
        let (target, wave) = configurations[random.usize(..configurations.len())];
        let isa = Isa::new(target, wave);
        let scheme = if random.bool() { Scheme::Restore } else { Scheme::Rejoin };
        Self {
            isa,
            scheme,
            optimizes: random.u32(..4) > 0,
            program: generate::generate(&mut random, isa),
        }
    }

    fn flags(&self) -> String {
        let scheme = if self.scheme == Scheme::Rejoin { " --exec-masks rejoin" } else { "" };
        let optimizes = if self.optimizes { "" } else { " --no-opt" };
        format!("--target {} --validate{scheme}{optimizes}", self.isa.target())
    }
}

impl Machine {
    pub(super) fn new() -> anyhow::Result<Self> {
        Ok(Self {
            backend: Backend::new(),
            triangle: lanefold_cli::source::wgsl::translate(TRIANGLE, "triangle.wgsl".as_ref())?,
        })
    }

    fn check(&mut self, case: &Case) -> anyhow::Result<()> {
        let options =
            Options::default().validate(true).exec_masks(case.scheme).optimize(case.optimizes);
        let compiled =
            self.backend.compile(translate::translate(&case.program, case.isa), &options)?;
        let (found, expected) =
            (self.launch(&compiled, &case.program)?, interpret::interpret(&case.program));
        match (0..)
            .zip(found.iter().zip(&expected))
            .find(|(_, (found, expected))| found != expected)
        {
            Some((word, (found, expected))) => {
                let (lane, slot) = (word / SLOTS, word % SLOTS);
                anyhow::bail!("lane {lane} has {found:#x} in slot {slot}, and not {expected:#x}")
            }
            None => Ok(()),
        }
    }

    /// What a launch leaves in device memory.
    fn launch(&self, compiled: &Compiled, program: &Program) -> anyhow::Result<Vec<u32>> {
        let target = compiled.metadata().target;
        let device = one_thread(Device::builder(target)).build();
        let memory = Buffer::from_slice(&device, &program.memory)?;
        let (address, mut bindings) = (memory.address(), Bindings::new());
        let descriptor = BufferDescriptor::raw(target.generation(), address, memory.size() as u32);
        let halves = [address as u32, (address >> u32::BITS) as u32];
        bindings
            .push_constants(0, &[&descriptor.words()[..], &halves, &program.scalars].concat())?;

        let shader = compiled.object().clone();
        if program.stage == Stage::Fragment {
            let info = GraphicsPipelineInfo::new((&self.triangle).into(), Some(shader.into()));
            let rendering = Rendering::begin(&device, &RenderingInfo::new([SIDE as u32; 2], []))?;
            rendering.draw(
                &GraphicsPipeline::new(&device, &info)?,
                &bindings,
                Draw::vertices(0, 3),
            )?;
        } else {
            ComputePipeline::new(&device, shader)?.dispatch(&bindings, [1; 3])?;
        }
        Ok(memory.to_vec()?)
    }
}

impl Fuzzer for Machine {
    fn run(&mut self, seed: u64) -> anyhow::Result<Option<String>> {
        let case = Case::new(seed);
        let Err(failure) = self.check(&case) else { return Ok(None) };
        Ok(Some(format!(
            "{failure}\n  lanefold compile {} {}",
            self.save(seed)?.display(),
            case.flags()
        )))
    }

    fn save(&self, seed: u64) -> anyhow::Result<PathBuf> {
        let case = Case::new(seed);
        worker::keep(
            &format!("machine_{seed}.lf"),
            translate::translate(&case.program, case.isa).to_string(),
        )
    }
}
