//! Draws a shaded triangle on an emulated Radeon RX 7900, and prints it as text.

use std::error::Error;

use lanefold_runtime::{
    Attachment, Bindings, Buffer, Device, Draw, Format, GraphicsPipeline, GraphicsPipelineInfo,
    Image, ImageInfo, Rendering, RenderingInfo, Shader, ShaderModule, Target,
};

const SIZE: [u32; 2] = [48, 16];
const SHADES: &[u8] = b" .:-=+*#%@";

const WGSL: &str = "
    struct Varyings { @builtin(position) position: vec4f, @location(0) shade: f32 }

    @vertex fn vertex(@location(0) corner: vec3f) -> Varyings {
        return Varyings(vec4f(corner.x, -corner.y, 0.0, 1.0), corner.z);
    }

    @fragment fn fragment(in: Varyings) -> @location(0) f32 { return in.shade; }";

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::new(Target::GFX1100);
    let module = ShaderModule::new(&spirv(WGSL)?);
    let [vertex, fragment] = ["vertex", "fragment"].map(|name| Shader::from(&module).entry(name));
    let pipeline =
        GraphicsPipeline::new(&device, &GraphicsPipelineInfo::new(vertex, Some(fragment)))?;

    // With no layout given, the attributes have the shader's types and lie in vertex buffer 0.
    let corners = [[0.0_f32, -1.0, 1.0], [-1.0, 1.0, 0.15], [1.0, 1.0, 0.55]];
    let mut bindings = Bindings::new();
    bindings.bind_strided_vertex_buffer(0, &Buffer::from_slice(&device, &corners)?, 12);

    let image = Image::new(&device, &ImageInfo::new_2d(Format::R8_UNORM, SIZE))?;
    let color = Attachment::new(&image.view()?).with_clear([0.0_f32; 4]);
    let rendering = Rendering::begin(&device, &RenderingInfo::new(SIZE, [color]))?;
    let counters = rendering.draw(&pipeline, &bindings, Draw::vertices(0, 3))?;
    rendering.end()?;

    for row in image.to_vec::<u8>(&image.level(0))?.chunks(SIZE[0] as usize) {
        let shade = |&pixel: &u8| char::from(SHADES[usize::from(pixel) * SHADES.len() / 256]);
        println!("{}", row.iter().map(shade).collect::<String>());
    }
    println!("{} pixels", counters.draws.samples_passed);
    for stage in pipeline.executables() {
        let instructions = stage.compiled().map_or(0, |it| it.statistics().instructions);
        println!("{}: {instructions} instructions", stage.stage());
    }
    Ok(())
}

fn spirv(wgsl: &str) -> Result<Vec<u32>, Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(wgsl)?;
    let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
    Ok(naga::back::spv::write_vec(
        &module,
        &validator.validate(&module)?,
        &Default::default(),
        None,
    )?)
}
