//! The runtime, used as a driver would use it. Shaders are WGSL or stored SPIR-V, so no tool is needed.

mod blits;
mod descriptors;
mod dispatches;
mod draws;
mod formats;
mod heaps;
mod meshes;
mod rays;
mod rendering;
mod samplers;
mod transfers;
mod views;

use lanefold_runtime::{
    Attachment, Bindings, Buffer, ComputePipeline, Descriptor, Device, Element, Format,
    GraphicsPipelineInfo, Image, ImageInfo, Rendering, RenderingInfo, Result, Shader, ShaderModule,
    Target,
};
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// One device of each generation.
fn devices() -> impl Iterator<Item = Device> {
    let mut targets = Vec::from_iter(Target::configurations().map(|(target, _)| target));
    targets.dedup();
    targets.into_iter().map(Device::new)
}

/// Those with mesh shaders and rays.
fn newer_devices() -> impl Iterator<Item = Device> {
    devices().filter(|it| it.target().generation() >= Target::GFX1030.generation())
}

/// For what no generation does in a way of its own.
fn device() -> Device {
    Device::new(Target::GFX1030)
}

fn module(wgsl: &str) -> ShaderModule {
    let module = naga::front::wgsl::parse_str(wgsl);
    let module = module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let info =
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    let options = spv::Options {
        lang_version: (1, 5),
        flags: spv::WriterFlags::empty(),
        force_loop_bounding: false,
        ..Default::default()
    };
    ShaderModule::new(&spv::write_vec(&module, &info, &options, None).unwrap())
}

/// The entry points `vs` and `fs` of one module.
fn graphics(module: &ShaderModule) -> GraphicsPipelineInfo {
    let [vertex, fragment] = ["vs", "fs"].map(|name| Shader::from(module).entry(name));
    GraphicsPipelineInfo::new(vertex, Some(fragment))
}

/// The value of `expression`, a vector of four, in a shader with these bindings from number 1 on.
fn evaluate<T: Element, const N: usize>(
    device: &Device,
    resources: [(&str, Descriptor); N],
    expression: &str,
) -> Result<[T; 4]> {
    let declare = |(number, (text, _))| format!("@group(0) @binding({number}) var {text};");
    let declarations: String = (1..).zip(resources.clone()).map(declare).collect();
    let shader = module(&format!(
        "@group(0) @binding(0) var<storage, read_write> result: vec4u; {declarations}
        @compute @workgroup_size(1) fn main() {{ result = bitcast<vec4u>({expression}); }}"
    ));
    let (pipeline, result) = (ComputePipeline::new(device, &shader)?, Buffer::new(device, 16)?);
    let bindings = Bindings::for_layout(device, pipeline.layout())?;
    bindings.write(0, 0, &result)?;
    bindings.set(0)?.write_array(0, 1, resources.map(|(_, descriptor)| descriptor))?;
    pipeline.dispatch(&bindings, [1; 3])?;
    result.read(0)
}

/// An image whose first level holds `texels`.
fn image<T: Element>(device: &Device, info: ImageInfo, texels: &[T]) -> Image {
    let image = Image::new(device, &info).unwrap();
    image.write(&image.level(0), texels).unwrap();
    image
}

fn texels<T: Element>(image: &Image) -> Vec<T> {
    image.to_vec(&image.level(0)).unwrap()
}

/// A rendering to a new image of words, which are zero.
fn render_to_words(device: &Device, size: [u32; 2]) -> Result<(Rendering, Image)> {
    let image = Image::new(device, &ImageInfo::new_2d(Format::R32_UINT, size))?;
    let info = RenderingInfo::new(size, [Attachment::new(&image.view()?)]);
    Ok((Rendering::begin(device, &info)?, image))
}

#[track_caller]
fn fails<T>(result: Result<T>, message: &str) {
    assert_eq!(result.err().map(|error| error.to_string()).as_deref(), Some(message));
}

#[test]
fn every_object_can_be_shared_between_threads() {
    use lanefold_runtime::*;
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(Device, Memory, Buffer, BufferView, Image, ImageView, Sampler, Error)>();
    shared::<(DescriptorSetLayout, DescriptorSet, PipelineLayout, Bindings, QueryPool)>();
    shared::<(ShaderModule, Executable, ComputePipeline, GraphicsPipeline, Rendering)>();
}
