//! Draws into an image of four pixels in a row, by dynamic rendering and by a render pass.

use ash::vk;

use crate::gpu::{Gpu, spirv};
use crate::gpus;

const FORMAT: vk::Format = vk::Format::R32_UINT;
const AREA: vk::Rect2D = columns(0, 4);
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
const CLEAR: vk::ClearValue = vk::ClearValue { color: vk::ClearColorValue { uint32: [9; 4] } };

/// One triangle covers all pixels, and gives each a hundred times its instance plus its column.
const SHADERS: &str = "
    struct Vertex { @builtin(position) at: vec4f, @location(0) @interpolate(flat) instance: u32 }
    @vertex fn vs(@builtin(vertex_index) n: u32, @builtin(instance_index) instance: u32) -> Vertex {
        return Vertex(vec4f(f32(n & 1) * 4 - 1, f32(n & 2) * 2 - 1, 0, 1), instance);
    }
    @fragment fn fs(it: Vertex) -> @location(0) u32 { return 100 * it.instance + u32(it.at.x); }";

#[test]
fn dynamic_rendering_clears_and_draws_within_the_dynamic_scissor() {
    for gpu in gpus() {
        let pipeline = pipeline(&gpu, vk::RenderPass::null(), 0);
        let pixels = render(&gpu, |commands, view| unsafe {
            let colors = [vk::RenderingAttachmentInfo::default()
                .image_view(view)
                .image_layout(LAYOUT)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .clear_value(CLEAR)];
            let info = vk::RenderingInfo::default().render_area(AREA).layer_count(1);
            gpu.cmd_begin_rendering(commands, &info.color_attachments(&colors));
            draw(&gpu, commands, pipeline, columns(1, 2), 3);
            gpu.cmd_end_rendering(commands);
        });
        assert_eq!(pixels, [9, 301, 302, 9]);
    }
}

#[test]
fn a_render_pass_clears_only_in_the_first_subpass_of_an_attachment() {
    let gpu = crate::gpu();
    let attachments = [vk::AttachmentDescription::default()
        .format(FORMAT)
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .final_layout(LAYOUT)];
    let colors = [vk::AttachmentReference { attachment: 0, layout: LAYOUT }];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&colors); 2];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    let pass = unsafe { gpu.create_render_pass(&info, None) }.unwrap();
    let pixels = render(&gpu, |commands, view| unsafe {
        let (views, info) = ([view], vk::FramebufferCreateInfo::default().render_pass(pass));
        let info = info.attachments(&views).width(4).height(1).layers(1);
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(pass)
            .framebuffer(gpu.create_framebuffer(&info, None).unwrap())
            .render_area(AREA)
            .clear_values(&[CLEAR]);
        gpu.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
        draw(&gpu, commands, pipeline(&gpu, pass, 0), columns(0, 2), 1);
        gpu.cmd_next_subpass(commands, vk::SubpassContents::INLINE);
        draw(&gpu, commands, pipeline(&gpu, pass, 1), columns(1, 2), 2);
        gpu.cmd_end_render_pass(commands);
    });
    assert_eq!(pixels, [100, 201, 202, 9]);
}

const fn columns(x: i32, width: u32) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D { x, y: 0 }, extent: vk::Extent2D { width, height: 1 } }
}

fn draw(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    pipeline: vk::Pipeline,
    scissor: vk::Rect2D,
    instance: u32,
) {
    unsafe {
        // Dynamic state outlasts the binding of a pipeline.
        gpu.cmd_set_scissor(commands, 0, &[scissor]);
        gpu.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
        gpu.cmd_draw(commands, 3, 1, 0, instance);
    }
}

fn pipeline(gpu: &Gpu, pass: vk::RenderPass, subpass: u32) -> vk::Pipeline {
    let module = gpu.module(&spirv(SHADERS));
    let stages = [(vk::ShaderStageFlags::VERTEX, c"vs"), (vk::ShaderStageFlags::FRAGMENT, c"fs")]
        .map(|(it, name)| {
            vk::PipelineShaderStageCreateInfo::default().stage(it).module(module).name(name)
        });
    let input = Default::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewports = [vk::Viewport::default().width(4.0).height(1.0)];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissor_count(1);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let colors = [vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::R)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&colors);
    let dynamic =
        vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&[vk::DynamicState::SCISSOR]);
    let mut formats =
        vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(unsafe { gpu.create_pipeline_layout(&Default::default(), None) }.unwrap())
        .render_pass(pass)
        .subpass(subpass)
        .push_next(&mut formats);
    unsafe { gpu.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }.unwrap()[0]
}

/// The pixels of a new image, after the commands that `record` makes for its view.
fn render(gpu: &Gpu, record: impl FnOnce(vk::CommandBuffer, vk::ImageView)) -> Vec<u32> {
    let (color, extent) = (vk::ImageAspectFlags::COLOR, AREA.extent.into());
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(FORMAT)
        .extent(extent)
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC);
    let range =
        vk::ImageSubresourceRange::default().aspect_mask(color).level_count(1).layer_count(1);
    let layers = vk::ImageSubresourceLayers::default().aspect_mask(color).layer_count(1);
    let region = vk::BufferImageCopy::default().image_subresource(layers).image_extent(extent);
    let pixels = gpu.buffer(&[0; 4]);
    gpu.run(|commands| unsafe {
        let image = gpu.create_image(&info, None).unwrap();
        let memory = gpu.memory(gpu.get_image_memory_requirements(image));
        gpu.bind_image_memory(image, memory, 0).unwrap();
        let view = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(range);
        record(commands, gpu.create_image_view(&view, None).unwrap());
        gpu.cmd_copy_image_to_buffer(commands, image, LAYOUT, pixels.handle, &[region]);
    })
    .unwrap();
    gpu.read(pixels)
}
