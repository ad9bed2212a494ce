//! Random machine IR, compiled by the back end alone and run on the emulator against an interpreter.

mod generate;
mod interpret;
mod program;
mod translate;

use std::path::PathBuf;

use fastrand::Rng;
use lanefold::Compiler;
use lanefold_backend::{Backend, Compiled, Options, Scheme};
use lanefold_emu::{Device, Dispatch, Draw, Framebuffer, RenderState};
use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_isa::{Isa, Target, words_from_bytes};

use self::program::{Program, SIDE, SLOTS, Stage};
use super::worker::{self, Fuzzer};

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
        let mut device = Device::new(target);
        let bytes = Vec::from_iter(program.memory.iter().flat_map(|word| word.to_le_bytes()));
        let memory = device.memory_mut().upload(&bytes)?;
        let descriptor =
            BufferDescriptor::raw(target.generation(), memory, bytes.len() as u32).words();
        let mut user_data =
            [&descriptor[..], &[memory as u32, (memory >> 32) as u32], &program.scalars].concat();
        user_data.resize(compiled.metadata().interface.user_sgpr_count() as usize, 0);

        let shader = device.load(compiled.object())?;
        if program.stage == Stage::Fragment {
            let triangle =
                Compiler::new().compile(&self.triangle, &lanefold::Options::new(target))?;
            let interface = &triangle.metadata().interface;
            let mut vertex_data = vec![0; interface.user_sgpr_count() as usize];
            if let Some(register) = interface.user_sgpr(lanefold_object::UserData::AttributeRing) {
                let ring = lanefold_emu::Memory::ATTRIBUTE_RING;
                let ring = BufferDescriptor::structured(target.generation(), ring, 16, u32::MAX);
                vertex_data[(register - interface.first_user_sgpr()) as usize..][..4]
                    .copy_from_slice(&ring.with_interleave(16, 32).words());
            }
            let triangle = device.load(triangle.object())?;
            let (framebuffer, state) = (Framebuffer::new([SIDE as u32; 2]), RenderState::default());
            let draw = Draw::new(&triangle, &vertex_data, &framebuffer, &state);
            device.draw(&draw.with_fragment(&shader, &user_data).with_vertex_count(3))?;
        } else {
            device.dispatch(&shader, &Dispatch::new([1; 3]).with_user_data(&user_data))?;
        }
        Ok(words_from_bytes(&device.memory().bytes(memory, bytes.len())?)?)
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
