//! Set layouts, and writing and copying descriptors.

use lanefold::Abi;
use lanefold_runtime::DescriptorKind as Kind;
use lanefold_runtime::*;

use crate::{device, devices, evaluate, fails, image, module};

/// Copies the first word of two uniform buffers, and the length of a storage buffer, to set 1.
const GATHER: &str = "
    @group(0) @binding(1) var<uniform> first: u32;
    @group(0) @binding(3) var<uniform> second: u32;
    @group(0) @binding(4) var<storage> third: array<u32>;
    @group(1) @binding(0) var<storage, read_write> result: vec3u;
    @compute @workgroup_size(1) fn main() { result = vec3u(first, second, arrayLength(&third)); }";

/// What a shader writes to set 1, with `set` as set 0.
fn run<T: Element>(
    (device, shader): (&Device, &ShaderModule),
    set: &DescriptorSet,
    offsets: &[u32],
) -> Result<[T; 3]> {
    // Its dynamic buffer follows those of set 0 in their table.
    let output = DescriptorSetLayout::new([SetBinding::new(0, Kind::DynamicBuffer, 1)])?;
    let layout = PipelineLayout::new([(0, set.layout().clone()), (1, output.clone())]);
    let (output, result) = (DescriptorSet::new(device, &output)?, Buffer::new(device, 32)?);
    output.write(0, &result.slice(..16)?)?;
    let mut bindings = Bindings::new();
    bindings.bind_set(0, set, offsets)?;
    bindings.bind_set(1, &output, &[16])?;
    ComputePipeline::with_layout(device, shader, &layout)?.dispatch(&bindings, [1; 3])?;
    result.read(16)
}

fn set_of<const N: usize>(device: &Device, bindings: [SetBinding; N]) -> Result<DescriptorSet> {
    DescriptorSet::new(device, &DescriptorSetLayout::new(bindings)?)
}

fn buffers(kinds: [Kind; 3]) -> [SetBinding; 3] {
    [(1, 0), (3, 1), (4, 2)].map(|(number, index)| SetBinding::new(number, kinds[index], 1))
}

#[test]
fn descriptors_start_null_and_can_be_written_at_any_time() -> Result<()> {
    let shader = module(GATHER);
    for (device, kind) in
        devices().flat_map(|it| [Kind::Buffer, Kind::Mutable].map(|kind| (it.clone(), kind)))
    {
        let (set, words) =
            (set_of(&device, buffers([kind; 3]))?, Buffer::from_slice(&device, &[5_u32, 6, 7])?);
        assert_eq!(run::<u32>((&device, &shader), &set, &[])?, [0, 0, 0]);
        // One write goes on through all three bindings.
        let parts = [words.slice(8..)?, words.slice(4..)?, words.slice(..11)?];
        set.write_array(1, 0, parts.map(Descriptor::Buffer))?;
        assert_eq!(run::<u32>((&device, &shader), &set, &[])?, [7, 6, 2]);
        set.write(1, Descriptor::Null)?;
        assert_eq!(run::<u32>((&device, &shader), &set, &[])?, [0, 6, 2]);
    }
    Ok(())
}

#[test]
fn dynamic_offsets_go_by_binding_and_element() -> Result<()> {
    let shader = module(GATHER);
    for device in devices() {
        let mut bindings = buffers([Kind::DynamicBuffer, Kind::DynamicBuffer, Kind::Buffer]);
        bindings[0] = SetBinding::new(1, Kind::DynamicBuffer, 2);
        bindings.reverse();
        let (set, words) =
            (set_of(&device, bindings)?, Buffer::from_slice(&device, &[5_u32, 6, 7])?);
        set.write(1, &words.slice(..4)?)?;
        assert_eq!(run::<u32>((&device, &shader), &set, &[4, 0, 8])?, [6, 0, 0]);
        set.copy((3, 0), &set, (1, 0), 1)?;
        assert_eq!(run::<u32>((&device, &shader), &set, &[4, 0, 8])?, [6, 7, 0]);
        fails(
            run::<u32>((&device, &shader), &set, &[12, 0, 0]),
            "bytes 12..16 lie beyond the 12 that there are",
        );
        fails(
            run::<u32>((&device, &shader), &set, &[0]),
            "a set is bound with one offset for each of its dynamic buffers",
        );
    }
    Ok(())
}

#[test]
fn an_inline_uniform_block_lies_in_its_set() -> Result<()> {
    let shader = module(GATHER);
    for device in devices() {
        let [first, second] =
            [(1, 4), (3, 20)].map(|(it, bytes)| SetBinding::inline_uniform_block(it, bytes));
        let bindings = [first, second, SetBinding::new(4, Kind::Buffer, 1)];
        let (set, copy) = (set_of(&device, bindings.clone())?, set_of(&device, bindings)?);
        set.write_inline(1, 0, &[9, 0, 0, 0, 1, 1])?;
        set.write(4, &Buffer::new(&device, 8)?)?;
        assert_eq!(run::<u32>((&device, &shader), &set, &[])?, [9, 257, 2]);
        copy.copy((1, 1), &set, (1, 0), 4)?;
        copy.copy((4, 0), &set, (4, 0), 1)?;
        drop(set);
        assert_eq!(run::<u32>((&device, &shader), &copy, &[])?, [9 << 8, 0, 2]);
    }
    Ok(())
}

#[test]
fn an_immutable_sampler_outlasts_writes_and_copies() -> Result<()> {
    let shader = module(
        "@group(0) @binding(0) var fixed: sampler;
        @group(0) @binding(1) var free: sampler;
        @group(0) @binding(2) var picture: texture_2d<f32>;
        @group(1) @binding(0) var<storage, read_write> result: vec2f;
        @compute @workgroup_size(1) fn main() {
            let at = vec2f(0.625, 0.5);
            result = vec2f(textureSampleLevel(picture, fixed, at, 0).x, textureSampleLevel(picture, free, at, 0).x);
        }",
    );
    for device in devices() {
        let linear = Sampler::new(Filter::Linear, AddressMode::ClampToEdge);
        let fixed = SetBinding::new(0, Kind::Sampler, 1).with_immutable_samplers([linear]);
        let others = [1, 2].map(|number| SetBinding::new(number, Kind::CombinedImageSampler, 1));
        let set = set_of(&device, [fixed, others[0].clone(), others[1].clone()])?;
        let view = image(&device, ImageInfo::new_2d(Format::R32_SFLOAT, [2, 1]), &[0.0_f32, 8.0])
            .view()?;
        set.write(0, Sampler::default())?;
        set.write(2, Descriptor::CombinedImageSampler(view, linear))?;
        assert_eq!(run::<f32>((&device, &shader), &set, &[])?, [6.0, 8.0, 0.0]);
        set.copy((0, 0), &set_of(&device, [SetBinding::new(0, Kind::Sampler, 1)])?, (0, 0), 1)?;
        set.copy((1, 0), &set, (2, 0), 1)?;
        assert_eq!(run::<f32>((&device, &shader), &set, &[])?, [6.0, 6.0, 0.0]);
    }
    Ok(())
}

#[test]
fn many_sets_are_reached_through_a_table() -> Result<()> {
    let declare = |set| format!("@group({set}) @binding(0) var<storage, read_write> b{set}: u32;");
    let shader = module(&format!(
        "{} @compute @workgroup_size(1) fn main() {{ b0 = b1 + b2 + b3 + b4 + b5 + b6 + b7 + b8 + b9; }}",
        (0..10).map(declare).collect::<String>()
    ));
    for device in devices() {
        let (pipeline, words) =
            (ComputePipeline::new(&device, &shader)?, Vec::from_iter(0..10_u32));
        let (bindings, words) = (
            Bindings::for_layout(&device, pipeline.layout())?,
            Buffer::from_slice(&device, &words)?,
        );
        (0..10).try_for_each(|set| bindings.write(set, 0, &words.slice(4 * u64::from(set)..)?))?;
        pipeline.dispatch(&bindings, [1; 3])?;
        assert_eq!(words.read::<u32>(0)?, 45);
    }
    Ok(())
}

#[test]
fn a_set_that_is_declared_but_not_used_need_not_be_bound() -> Result<()> {
    let (device, mut bindings) = (device(), Bindings::new());
    let shader = module(
        "@group(0) @binding(0) var<storage, read_write> used: u32;
        @group(1) @binding(0) var<storage, read_write> unused: u32;
        @compute @workgroup_size(1) fn main() { used = 1; }",
    );
    let (set, word) =
        (set_of(&device, [SetBinding::new(0, Kind::Buffer, 1)])?, Buffer::new(&device, 4)?);
    set.write(0, &word)?;
    bindings.bind_set(0, &set, &[])?;
    ComputePipeline::new(&device, &shader)?.dispatch(&bindings, [1; 3])?;
    assert_eq!(word.read::<u32>(0)?, 1);
    Ok(())
}

#[test]
fn a_set_that_is_not_used_need_not_have_an_entry_in_either_table() -> Result<()> {
    let declare = |set| format!("@group({set}) @binding(0) var<storage, read_write> b{set}: u32;");
    let shader = module(&format!(
        "{} @compute @workgroup_size(1) fn main() {{ b0 = 1 + b2 + b3 + b4 + b5 + b6 + b7 + b8 + b9; }}",
        (0..10).map(declare).collect::<String>()
    ));
    for kind in [Kind::Buffer, Kind::DynamicBuffer] {
        let (device, mut bindings) = (device(), Bindings::new());
        let layout = DescriptorSetLayout::new([SetBinding::new(0, kind, 1)])?;
        let layout = PipelineLayout::new((0..10).map(|set| (set, layout.clone())));
        let pipeline = ComputePipeline::with_layout(&device, &shader, &layout)?;
        // Its layout is made anew, and has a further binding of no descriptors.
        let set =
            set_of(&device, [SetBinding::new(0, kind, 1), SetBinding::new(1, Kind::Image, 0)])?;
        let (word, offsets) =
            (Buffer::new(&device, 4)?, vec![0; set.layout().dynamic_buffers() as usize]);
        set.write(0, &word)?;
        for number in (0..10).filter(|&number| number != 1) {
            bindings.bind_set(number, &set, &offsets)?;
        }
        pipeline.dispatch(&bindings, [1; 3])?;
        bindings.bind_set(1, &set_of(&device, [SetBinding::new(0, Kind::Sampler, 1)])?, &[])?;
        pipeline.dispatch(&bindings, [1; 3])?;
        assert_eq!(word.read::<u32>(0)?, 9);
    }
    Ok(())
}

#[test]
fn a_null_image_reads_as_zero_and_takes_no_writes_if_the_device_allows_it() -> Result<()> {
    let shader = module(
        "@group(0) @binding(0) var<storage, read_write> result: array<vec4f, 3>;
        @group(0) @binding(1) var picture: texture_2d<f32>;
        @group(0) @binding(2) var nearest: sampler;
        @group(0) @binding(3) var written: texture_storage_2d<r32uint, write>;
        @group(0) @binding(4) var counted: texture_storage_2d<r32uint, atomic>;
        @compute @workgroup_size(1) fn main() {
            result[0] = textureLoad(picture, vec2(0), 0);
            result[1] = textureSampleLevel(picture, nearest, vec2(0.5), 0);
            result[2] = textureGather(3, picture, nearest, vec2(0.5));
            textureStore(written, vec2(0), vec4(1));
            textureAtomicAdd(counted, vec2(0), 1u);
        }",
    );
    let run = |device: &Device| {
        let pipeline = ComputePipeline::new(device, &shader)?;
        let bindings = Bindings::for_layout(device, pipeline.layout())?;
        let result = Buffer::from_slice(device, &[7_u32; 12])?;
        bindings.write(0, 0, &result)?;
        pipeline.dispatch(&bindings, [1; 3]).and_then(|_| result.to_vec::<u32>())
    };
    for strict in devices() {
        assert_eq!(run(&Device::builder(strict.target()).null_descriptors(true).build())?, [0; 12]);
        assert!(run(&strict).unwrap_err().to_string().contains("it describes no image"));
    }
    Ok(())
}

#[test]
fn a_texel_of_64_bits_has_an_alpha_of_one_unless_its_descriptor_is_null() -> Result<()> {
    for target in devices().map(|it| it.target()) {
        let device = Device::builder(target).null_descriptors(true).build();
        let picture = image(&device, ImageInfo::new_2d(Format::R64_UINT, [1, 1]), &[7_u64]);
        let load = |descriptor| {
            let declared = "picture: texture_storage_2d<r64uint, atomic>";
            evaluate::<u32, 1>(
                &device,
                [(declared, descriptor)],
                "vec4u(textureLoad(picture, vec2(0)))",
            )
        };
        assert_eq!(load(Descriptor::StorageImage(picture.view()?))?, [7, 0, 0, 1]);
        assert_eq!(load(Descriptor::Null)?, [0; 4]);
    }
    Ok(())
}

#[test]
fn a_set_that_is_missing_or_does_not_fit_is_an_error_however_it_is_reached() -> Result<()> {
    let device = device();
    let declare = |set| format!("@group({set}) @binding(0) var<storage, read_write> b{set}: u32;");
    let layout = |kind| DescriptorSetLayout::new([SetBinding::new(0, kind, 1)]);
    // Set 1 is reached by its address, through either table, and as a kernel's argument.
    for (last, kind, abi) in [
        (1, Kind::Buffer, Abi::Vulkan),
        (9, Kind::Buffer, Abi::Vulkan),
        (1, Kind::DynamicBuffer, Abi::Vulkan),
        (1, Kind::Buffer, Abi::Hsa),
    ] {
        let declarations: String = (0..=last).map(declare).collect();
        let sum: String = (1..=last).map(|set| format!(" + b{set}")).collect();
        let shader = module(&format!(
            "{declarations} @compute @workgroup_size(1) fn main() {{ b0 = 1{sum}; }}"
        ));
        let shader = Shader::with_options(&shader, Options::new(device.target()).abi(abi));
        let (layout, samplers) = (layout(kind)?, layout(Kind::Sampler)?);
        let all = PipelineLayout::new((0..=last).map(|set| (set, layout.clone())));
        let pipeline = ComputePipeline::with_layout(&device, shader, &all)?;

        let (set, word) = (DescriptorSet::new(&device, &layout)?, Buffer::new(&device, 4)?);
        set.write(0, &word)?;
        let (mut bindings, offsets) = (Bindings::new(), vec![0; layout.dynamic_buffers() as usize]);
        for number in (0..=last).filter(|&number| number != 1) {
            bindings.bind_set(number, &set, &offsets)?;
        }
        fails(pipeline.dispatch(&bindings, [1; 3]), "descriptor set 1 is not bound");
        bindings.bind_set(1, &DescriptorSet::new(&device, &samplers)?, &[])?;
        let message = "descriptor set 1 does not have binding 0 where the shader expects it";
        fails(pipeline.dispatch(&bindings, [1; 3]), message);
        bindings.bind_set(1, &DescriptorSet::new(&crate::device(), &layout)?, &offsets)?;
        fails(pipeline.dispatch(&bindings, [1; 3]), "the objects belong to different devices");
        bindings.bind_set(1, &set, &offsets)?;
        pipeline.dispatch(&bindings, [1; 3])?;
        assert_eq!(word.read::<u32>(0)?, 1);
    }
    Ok(())
}

#[test]
fn a_buffer_starts_at_a_whole_word() -> Result<()> {
    let (device, dynamic) = (device(), SetBinding::new(0, Kind::DynamicBuffer, 1));
    let (set, bytes) = (set_of(&device, [dynamic])?, Buffer::new(&device, 8)?);
    fails(
        set.write(0, &bytes.slice(2..)?),
        "the offset of a uniform or storage buffer must be a multiple of 4, which 2 is not",
    );
    fails(
        Bindings::new().bind_set(0, &set, &[1]),
        "a dynamic offset must be a multiple of 4, which 1 is not",
    );
    Ok(())
}

#[test]
fn a_variable_count_bounds_the_writes() -> Result<()> {
    let device = device();
    let layout =
        DescriptorSetLayout::new([SetBinding::new(2, Kind::Sampler, 8).with_variable_count()])?;
    let set = DescriptorSet::with_variable_count(&device, &layout, 3)?;
    set.write_array(2, 2, [Sampler::default().into()])?;
    fails(
        set.write_array(2, 3, [Sampler::default().into()]),
        "binding 2 and those after it have too few elements",
    );
    fails(
        DescriptorSet::with_variable_count(&device, &layout, 9),
        "descriptors 0..9 lie beyond the 8 that there are",
    );
    Ok(())
}

#[test]
fn a_set_takes_memory_for_its_own_count_alone() -> Result<()> {
    let device = device();
    let binding = SetBinding::new(0, Kind::Image, 1 << 20).with_variable_count();
    let _set =
        DescriptorSet::with_variable_count(&device, &DescriptorSetLayout::new([binding])?, 3)?;
    assert_eq!(device.allocated_bytes(), 3 * 32);
    Ok(())
}

#[test]
fn misuse_is_an_error() -> Result<()> {
    let (device, buffer) = (device(), SetBinding::new(1, Kind::Buffer, 1));
    let later = SetBinding::new(2, Kind::Image, u32::MAX);
    fails(set_of(&device, [buffer.clone(), buffer.clone()]), "binding 1 is in the layout twice");
    fails(set_of(&device, [later.clone()]), "binding 2 ends more than 2 GiB into its set");
    let message =
        "binding 1 cannot have a variable count: only the last can, and no dynamic buffer";
    fails(set_of(&device, [buffer.clone().with_variable_count(), later]), message);
    let with_sampler = buffer.clone().with_immutable_samplers([Sampler::default()]);
    fails(set_of(&device, [with_sampler]), "binding 1 holds no samplers");

    let set = set_of(&device, [buffer, SetBinding::new(2, Kind::Image, 1)])?;
    fails(set.write(0, Descriptor::Null), "binding 0 is not in the set's layout");
    fails(set.write(1, Sampler::default()), "binding 1 holds another kind of descriptor");
    fails(set.copy((2, 0), &set, (1, 0), 1), "binding 2 holds another kind of descriptor");
    fails(set.write_inline(1, 0, &[0]), "binding 1 is no inline uniform block");
    fails(set.write(1, &Buffer::new(&device, 1 << 32)?), "a descriptor covers less than 4 GiB");
    fails(
        set.write(1, &Buffer::new(&crate::device(), 4)?),
        "the objects belong to different devices",
    );
    Ok(())
}
