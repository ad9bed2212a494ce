//! Compute pipelines, their dispatches and their faults.

use std::sync::{Barrier, Mutex};

use lanefold::isa::Isa;
use lanefold::object::{Argument, ArgumentKind, ComputeStage, Interface, Stage, Usage, UserData};
use lanefold::{Abi, CodeObject, Compiler, Metadata, WaveSize};
use lanefold_runtime::*;

use crate::{device, devices, fails, module};

/// Each workgroup adds its id, the grid's size and a push constant to a record.
const TALLY: &str = "
    @group(0) @binding(0) var<storage, read_write> sums: array<atomic<u32>>;
    var<immediate> bonus: u32;
    @compute @workgroup_size(2)
    fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {
        atomicAdd(&sums[0], id.x + 10 * id.y + 100 * id.z);
        atomicMax(&sums[1], count.x + 10 * count.y + 100 * count.z);
        atomicMax(&sums[2], bonus + arrayLength(&sums));
    }";

fn tally(
    device: &Device,
    shader: impl Into<Shader>,
) -> Result<(ComputePipeline, Bindings, Buffer)> {
    let (pipeline, sums) = (ComputePipeline::new(device, shader)?, Buffer::new(device, 12)?);
    let mut bindings = Bindings::for_layout(device, pipeline.layout())?;
    bindings.write(0, 0, &sums)?;
    bindings.push_constants(0, &[40_u32])?;
    Ok((pipeline, bindings, sums))
}

#[test]
fn a_grid_has_a_base_and_may_come_from_a_buffer() -> Result<()> {
    let module = module(TALLY);
    for device in devices() {
        let (pipeline, bindings, sums) = tally(&device, &module)?;
        let counters = pipeline.dispatch(&bindings, Grid::new([2, 1, 1]).with_base([3, 2, 1]))?;
        assert_eq!(sums.to_vec::<u32>()?, [2 * (123 + 124), 112, 43]);
        assert_eq!(counters.compute_invocations, 4);

        sums.fill(0)?;
        let arguments = Buffer::from_slice(&device, &[9_u32, 1, 2, 3])?;
        pipeline.dispatch_indirect(&bindings, &arguments.slice(4..)?)?;
        assert_eq!(sums.to_vec::<u32>()?, [2 * (30 + 600), 321, 43]);
        let short = pipeline.dispatch_indirect(&bindings, &arguments.slice(8..)?);
        fails(short, "bytes 0..12 lie beyond the 8 that there are");
    }
    Ok(())
}

#[test]
fn kernels_and_ready_objects_take_the_same_bindings() -> Result<()> {
    let module = module(TALLY);
    for (device, abi) in devices().flat_map(|it| [(it.clone(), Abi::Hsa), (it, Abi::Vulkan)]) {
        let options = Options::new(device.target()).abi(abi);
        let object = Compiler::new().compile(module.words(), &options).unwrap().object().clone();
        for (shader, is_ready) in
            [(Shader::with_options(&module, options), false), (object.into(), true)]
        {
            let (pipeline, bindings, sums) = tally(&device, shader)?;
            pipeline.dispatch(&bindings, [2, 1, 1])?;
            assert_eq!(sums.to_vec::<u32>()?, [2, 112, 43]);
            assert_eq!(pipeline.executable().compiled().is_none(), is_ready);
        }
    }
    Ok(())
}

#[test]
fn a_foreign_kernel_takes_its_arguments_and_workgroup_size() -> Result<()> {
    let (device, wave) = (Device::new(Target::GFX900), WaveSize::Wave64);
    let text = "s_load_dwordx2 s[2:3], s[0:1], 0
        v_lshlrev_b32 v1, 2, v0
        s_waitcnt lgkmcnt(0)
        global_store_dword v1, v0, s[2:3]
        s_endpgm";
    let words = Isa::new(device.target(), wave).assemble(text).unwrap();
    let mut interface = Interface::new("iota", Abi::Hsa, Stage::Compute(ComputeStage::default()));
    interface.push_user_sgpr(UserData::Arguments);
    interface.arguments.push(Argument::new(0, 8, ArgumentKind::Foreign("global_buffer".into())));
    let (usage, bytes) = (Usage::new(2, 8, 0), 4 * words.len() as u32);
    let metadata = Metadata::new(device.target(), wave, interface, usage, bytes);
    let object = CodeObject::new(metadata, words.into_iter().flat_map(u32::to_le_bytes).collect());

    let pipeline = ComputePipeline::new(&device, Shader::from(object).entry("iota"))?;
    let (mut bindings, numbers) = (Bindings::new(), Buffer::new(&device, 16)?);
    let grid = Grid::new([1; 3]).with_workgroup_size([3, 1, 1]);
    fails(pipeline.dispatch(&bindings, grid), "cannot launch: the argument at byte 0 is missing");
    bindings.kernel_arguments(&numbers.address().to_le_bytes());
    assert_eq!(pipeline.dispatch(&bindings, grid)?.compute_invocations, 3);
    assert_eq!(numbers.to_vec::<u32>()?, [0, 1, 2, 0]);
    Ok(())
}

#[test]
fn scratch_and_indexed_push_constants_are_reached() -> Result<()> {
    let module = module(
        "@group(0) @binding(0) var<storage, read_write> sums: array<u32>;
        var<immediate> table: array<vec4u, 2>;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) lane: u32) {
            var spilled: array<u32, 500>;
            for (var i = 0u; i < table[0].x; i++) { spilled[i * 10 + lane] = i + table[lane & 1].y; }
            sums[lane] = spilled[table[0].z + lane];
        }",
    );
    for device in devices() {
        let (pipeline, mut bindings, sums) = tally(&device, &module)?;
        assert!(pipeline.executable().metadata().usage.scratch_bytes_per_lane > 0);
        bindings.push_constants(4, &[100_u32, 70, 0, 0, 200])?;
        pipeline.dispatch(&bindings, [1; 3])?;
        assert_eq!(sums.to_vec::<u32>()?, [107, 207, 107]);
    }
    Ok(())
}

#[test]
fn dispatches_take_no_memory_and_objects_give_theirs_back() -> Result<()> {
    let device = device();
    let shader = module(
        "@group(0) @binding(0) var<storage, read_write> sum: u32;
        var<immediate> table: array<vec4u, 2>;
        @compute @workgroup_size(1) fn main() { sum += table[sum & 1].x; }",
    );
    let set = DescriptorSetLayout::new([SetBinding::new(0, DescriptorKind::DynamicBuffer, 1)])?;
    let pipeline =
        ComputePipeline::with_layout(&device, &shader, &PipelineLayout::new([(0, set)]))?;
    let (mut bindings, sum) =
        (Bindings::for_layout(&device, pipeline.layout())?, Buffer::new(&device, 4)?);
    bindings.write(0, 0, &sum)?;
    let before = device.allocated_bytes();
    for round in 0..10_000_u32 {
        bindings.push_constants(0, &[[1, round, 0, 0]; 2])?;
        pipeline.dispatch(&bindings, [1; 3])?;
    }
    assert_eq!((sum.read::<u32>(0)?, device.allocated_bytes()), (10_000, before));
    drop((pipeline, sum));
    assert_eq!(device.allocated_bytes(), 4, "the set keeps its buffer");
    drop(bindings);
    assert_eq!(device.allocated_bytes(), 0);
    Ok(())
}

#[test]
fn pipelines_that_need_the_same_code_share_it() -> Result<()> {
    let (device, module) = (device(), module(TALLY));
    let _first = ComputePipeline::new(&device, &module)?;
    let one = device.allocated_bytes();
    let _second = ComputePipeline::new(&device, &module)?;
    assert_eq!(device.allocated_bytes(), one);
    let robust = Options::new(device.target()).robust(true);
    let _third = ComputePipeline::new(&device, Shader::with_options(&module, robust))?;
    assert!(device.allocated_bytes() > one);
    Ok(())
}

#[test]
fn objects_are_made_while_a_launch_runs() -> Result<()> {
    static MEETING: Barrier = Barrier::new(2);
    let mut is_first = true;
    let pause = move |_: &Step<'_>| {
        if std::mem::take(&mut is_first) {
            MEETING.wait();
            MEETING.wait();
        }
    };
    let (device, module) = (Device::builder(Target::GFX1100).trace(pause).build(), module(TALLY));
    let ((pipeline, bindings, sums), made) = (tally(&device, &module)?, Mutex::new(None));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            MEETING.wait();
            *made.lock().unwrap() = Some(tally(&device, module.words()));
            MEETING.wait();
        });
        pipeline.dispatch(&bindings, [1; 3])
    })?;
    assert!(made.into_inner().unwrap().is_some_and(|made| made.is_ok()));
    assert_eq!(sums.read::<u32>(8)?, 43);
    Ok(())
}

#[test]
fn a_fault_names_its_pipeline_and_stage() -> Result<()> {
    let device = Device::builder(Target::GFX900).step_limit(1000).build();
    let endless = module(
        "@group(0) @binding(0) var<storage, read_write> flag: atomic<u32>;
        @compute @workgroup_size(1) fn main() { while atomicLoad(&flag) == 0 {} }",
    );
    let (pipeline, bindings, _) = tally(&device, &endless)?;
    let error = pipeline.with_label("spin").dispatch(&bindings, [1; 3]).unwrap_err();
    assert_eq!(error.fault().map(Fault::violation), Some(&Violation::StepLimit(1000)));
    assert_eq!(error.stage(), Some(ShaderStage::Compute));
    assert!(error.to_string().starts_with("pipeline `spin`: `"), "{error}");
    let Error::Fault(fault) = error else { panic!("{error}") };
    assert_eq!(fault.executable.unwrap().source().unwrap().0, endless.words());
    Ok(())
}

#[test]
fn misuse_is_an_error() -> Result<()> {
    let (device, module) = (device(), module(TALLY));
    let error = ComputePipeline::new(&device, &module.words()[..20]).unwrap_err();
    assert!(matches!(error, Error::Compile { stage: ShaderStage::Compute, .. }), "{error}");
    let (pipeline, mut bindings, _) = tally(&device, &module)?;
    fails(pipeline.dispatch(&Bindings::new(), [1; 3]), "descriptor set 0 is not bound");
    fails(
        bindings.push_constants(u32::MAX, &[0_u8]),
        "bytes of push constants 4294967295..4294967296 lie beyond the 1048576 that there are",
    );

    let samplers = DescriptorSetLayout::new([SetBinding::new(0, DescriptorKind::Sampler, 1)])?;
    bindings.bind_set(0, &DescriptorSet::new(&device, &samplers)?, &[])?;
    let message = "descriptor set 0 does not have binding 0 where the shader expects it";
    fails(pipeline.dispatch(&bindings, [1; 3]), message);

    let (_, foreign, _) = tally(&crate::device(), &module)?;
    fails(pipeline.dispatch(&foreign, [1; 3]), "the objects belong to different devices");
    let vertex = crate::module("@vertex fn main() -> @builtin(position) vec4f { return vec4f(); }");
    fails(ComputePipeline::new(&device, &vertex), "the shader is for another stage of a pipeline");

    let small = Device::builder(Target::GFX803).memory_capacity(100).build();
    fails(Buffer::new(&small, 101), "101 more bytes do not fit in device memory");
    assert!(matches!(Memory::new(&device, u64::MAX), Err(Error::OutOfMemory { .. })));
    Ok(())
}
