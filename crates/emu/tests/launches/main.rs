//! Runs assembly through the public interface.

mod arithmetic;
mod draws;
mod judgments;
mod lanes;
mod memory;
mod modules;
mod random_code;
mod threads;

use lanefold_emu::{Device, Dispatch, Fault};
use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_isa::{Isa, Target, WaveSize};
use lanefold_object::{Abi, CodeObject, ComputeStage, Interface, Metadata, Stage, Usage, UserData};

/// The dwords in the output buffer.
const OUTPUT: usize = 128;

/// A code object of instructions that are separated by `;`.
fn assemble(isa: Isa, source: &str, interface: Interface, usage: Usage) -> CodeObject {
    let words = isa.assemble(&format!("{source};s_endpgm").replace(';', "\n"));
    let words = words.unwrap_or_else(|errors| panic!("{source}: {errors:?}"));
    let metadata =
        Metadata::new(isa.target(), isa.wave(), interface, usage, 4 * words.len() as u32);
    CodeObject::new(metadata, words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// A kernel whose instructions are separated by `;`. It starts with the descriptor of the output
/// buffer in `s[0:3]`, that buffer's address in `s[4:5]` and each invocation's number in `v0`.
struct Kernel {
    isa: Isa,
    source: String,
    invocations: u32,
    usage: Usage,
}

impl Kernel {
    fn new(target: Target, source: &str) -> Self {
        let (isa, usage) = (Isa::new(target, WaveSize::Wave64), Usage::new(16, 32, 16));
        Self { isa, source: source.into(), invocations: 64, usage }
    }

    fn wave32(self) -> Self {
        Self { isa: Isa::new(self.isa.target(), WaveSize::Wave32), invocations: 32, ..self }
    }

    fn object(&self) -> CodeObject {
        let mut stage = ComputeStage::default();
        stage.workgroup_size = Some([self.invocations, 1, 1]);
        let mut interface = Interface::new("test", Abi::Vulkan, Stage::Compute(stage));
        interface.lds_bytes = 1024;
        for word in 0..6 {
            interface.push_user_sgpr(UserData::PushConstantWord(4 * word));
        }
        for _ in interface.user_sgpr_count()..self.isa.target().min_launch_sgprs(self.isa.wave()) {
            interface.push_user_sgpr(UserData::Padding);
        }
        assemble(self.isa, &self.source, interface, self.usage)
    }

    fn run_on(&self, device: &mut Device) -> Result<Vec<u32>, Fault> {
        let output = device.memory_mut().allocate(4 * OUTPUT)?;
        let descriptor =
            BufferDescriptor::raw(device.target().generation(), output, 4 * OUTPUT as u32);
        let user_data = [&descriptor.words()[..], &[output as u32, (output >> 32) as u32]].concat();
        let program = device.load(&self.object())?;
        device.dispatch(&program, &Dispatch::new([1, 1, 1]).with_user_data(&user_data))?;
        (0..OUTPUT as u64).map(|index| Ok(device.memory().dword(output + 4 * index)?)).collect()
    }

    fn run(&self) -> Result<Vec<u32>, Fault> {
        self.run_on(&mut Device::new(self.isa.target()))
    }

    /// What each invocation leaves in `v1`.
    #[track_caller]
    fn results(mut self) -> Vec<u32> {
        let enable = match self.isa.wave().lanes() {
            32 => "s_mov_b32 exec_lo, -1",
            _ => "s_mov_b64 exec, -1",
        };
        let store = "v_lshlrev_b32 v15, 2, v0; buffer_store_dword v1, v15, s[0:3], s31 offen";
        self.source = format!("s_mov_b32 s31, 0; {}; {enable}; {store}", self.source);
        let mut output = self.run().unwrap_or_else(|fault| panic!("{}: {fault}", self.source));
        output.truncate(self.invocations as usize);
        output
    }

    /// Checks `v1` against a function of the invocation's number.
    #[track_caller]
    fn expect(self, expected: impl Fn(u32) -> u32) {
        let (source, expected) = (self.source.clone(), (0..self.invocations).map(expected));
        assert_eq!(self.results(), expected.collect::<Vec<_>>(), "{source}");
    }
}
