//! Descriptor heaps.

use lanefold_runtime::{
    Bindings, Buffer, ComputePipeline, Descriptor, DescriptorHeap, Format, ImageInfo, Result,
    Sampler,
};

use crate::{devices, fails, image};

#[test]
fn a_shader_finds_its_descriptors_by_their_offsets() -> Result<()> {
    let words = lanefold::spirv_words(include_bytes!("heaps.spv")).unwrap();
    for device in devices() {
        let info = ImageInfo::new_2d(Format::R32G32B32A32_SFLOAT, [1, 1]);
        let texture = image(&device, info, &[1.0_f32, 2.0, 3.0, 4.0]);
        let [first, second] =
            [10.0_f32, 20.0].map(|it| Buffer::from_slice(&device, &[it; 4]).unwrap());
        let [resources, samplers] =
            [96, 32].map(|size| DescriptorHeap::new(&device, size).unwrap());
        resources.write(0, &first)?;
        resources.write(16, &second)?;
        resources.write(64, Descriptor::SampledImage(texture.view()?))?;
        samplers.write(16, Sampler::default())?;

        let pipeline = ComputePipeline::new(&device, &words)?;
        let mut bindings = Bindings::for_layout(&device, pipeline.layout())?;
        bindings.bind_resource_heap(&resources);
        fails(pipeline.dispatch(&bindings, [1; 3]), "a descriptor heap is not bound");
        pipeline.dispatch(bindings.bind_sampler_heap(&samplers), [1; 3])?;
        assert_eq!(first.to_vec::<f32>()?, [11.0, 12.0, 13.0, 14.0]);
        assert_eq!(second.to_vec::<f32>()?, [21.0, 22.0, 23.0, 24.0]);
    }
    Ok(())
}
