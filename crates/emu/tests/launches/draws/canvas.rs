//! A device with attachments, and two shaders that draw vertices as they are given.

use lanefold_emu::{
    Codec, Device, Draw, DrawStatistics, Fault, Framebuffer, IndexBuffer, Rect, RenderState,
    Surface, Topology,
};
use lanefold_isa::descriptor::{BufferDescriptor, DataFormat, Format, NumberFormat, Swizzle};
use lanefold_isa::{Feature, Isa, Target, WaveSize};
use lanefold_object::{
    Abi, ColorExport, ExportFormat, FragmentStage, Interface, Parameter, PixelInputs, Stage, Usage,
    UserData, Varying, VertexStage,
};

use crate::assemble;

pub(crate) const FLOATS: Format = Format::new(DataFormat::D32_32_32_32, NumberFormat::Float);
pub(crate) const RGBA8: Format = Format::new(DataFormat::D8_8_8_8, NumberFormat::Unorm);
pub(crate) const D16: Format = Format::new(DataFormat::D16, NumberFormat::Unorm);
pub(crate) const D24: Format = Format::new(DataFormat::D8_24, NumberFormat::Unorm);
pub(crate) const D32: Format = Format::new(DataFormat::D32, NumberFormat::Float);
pub(crate) const S8: Format = Format::new(DataFormat::D8, NumberFormat::Uint);

/// Exports the vertex at `s[0:3]` whose number is its id, plus `s4` for each instance.
const VERTEX: &str = "v_mad_u32_u24 v0, v1, s4, v0; v_mul_u32_u24 v0, 48, v0;
    buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 offen;
    buffer_load_dwordx4 v[8:11], v0, s[0:3], 0 offen offset:16;
    buffer_load_dwordx4 v[12:15], v0, s[0:3], 0 offen offset:32; s_waitcnt vmcnt(0);
    exp pos0 v4, v5, v6, v7; exp pos1 v8, v9, v10, v11 done; exp param0 v12, v13, v14, v15";

/// Leaves the interpolated colour in `v[8:11]`. Further inputs start at `v2`.
const INTERPOLATE: &str = "s_mov_b32 m0, s0; s_nop 1;
    v_interp_p1_f32 v8, v0, attr0.x; v_interp_p2_f32 v8, v1, attr0.x;
    v_interp_p1_f32 v9, v0, attr0.y; v_interp_p2_f32 v9, v1, attr0.y;
    v_interp_p1_f32 v10, v0, attr0.z; v_interp_p2_f32 v10, v1, attr0.z;
    v_interp_p1_f32 v11, v0, attr0.w; v_interp_p2_f32 v11, v1, attr0.w";
const EXPORT: &str = "exp mrt0 v8, v9, v10, v11; exp mrt1 v8, v9, v10, v11 done vm";

#[derive(Clone, Copy)]
pub(crate) struct Vertex {
    /// In pixels of the whole framebuffer.
    pub(crate) at: [f32; 2],
    pub(crate) depth: f32,
    pub(crate) color: [f32; 4],
    pub(crate) point_size: f32,
    pub(crate) layer: u32,
    pub(crate) viewport: u32,
}

pub(crate) fn vertex(x: f32, y: f32) -> Vertex {
    Vertex { at: [x, y], depth: 0.5, color: [1.0; 4], point_size: 1.0, layer: 0, viewport: 0 }
}

/// A counter-clockwise triangle over all of a canvas of up to 256 pixels a side.
pub(crate) fn cover(depth: f32, color: [f32; 4]) -> [Vertex; 3] {
    [(0.0, 0.0), (0.0, 512.0), (512.0, 0.0)].map(|(x, y)| Vertex { depth, color, ..vertex(x, y) })
}

/// Zeroed pixels, with a gap after each row and after each of three layers.
#[derive(Clone, Copy)]
pub(crate) struct Image {
    pub(crate) surface: Surface,
    pub(crate) address: u64,
    format: Format,
    /// From one sample to the next, and from one pixel, row and layer.
    pitches: [u64; 4],
}

pub(crate) struct Canvas {
    pub(crate) device: Device,
    pub(crate) size: [u32; 2],
    pub(crate) framebuffer: Framebuffer,
    /// The attachment at location 0.
    pub(crate) color: Image,
    pub(crate) state: RenderState,
    pub(crate) topology: Topology,
    pub(crate) indices: Option<(IndexBuffer, u32)>,
    pub(crate) instances: u32,
    /// What the fragment shader does before it exports `v[8:11]` to locations 0 and 1.
    pub(crate) code: &'static str,
    pub(crate) fragment: Option<FragmentStage>,
}

impl Canvas {
    pub(crate) fn new(size: [u32; 2]) -> Self {
        Self::with(Target::GFX900, size, FLOATS, 1)
    }

    pub(crate) fn with(target: Target, size: [u32; 2], format: Format, samples: u32) -> Self {
        let mut device = Device::new(target);
        let color = Image::new(&mut device, size, format, samples);
        let mut fragment = FragmentStage::default();
        fragment.inputs = PixelInputs::PERSPECTIVE_CENTER;
        fragment.parameters = vec![Parameter::new(Varying::Location(0), false)];
        fragment.colors =
            [0, 1].map(|location| ColorExport::new(location, ExportFormat::Abgr32)).into();
        Self {
            device,
            size,
            framebuffer: Framebuffer::new(size).with_samples(samples).with_color(0, color.surface),
            color,
            state: RenderState::default(),
            topology: Topology::TriangleList,
            indices: None,
            instances: 1,
            code: "s_nop 0",
            fragment: Some(fragment),
        }
    }

    pub(crate) fn stage(&mut self) -> &mut FragmentStage {
        self.fragment.as_mut().unwrap()
    }

    /// An image of the colour's size and samples, whose first layer has this value in all channels.
    pub(crate) fn image(&mut self, format: Format, value: u32) -> Image {
        let samples = self.color.pitches[1] / self.color.pitches[0];
        let image = Image::new(&mut self.device, self.size, format, samples as u32);
        self.clear(image, [value; 4]);
        image
    }

    pub(crate) fn attach_depth(&mut self, format: Format, depth: f32) -> Image {
        let image = self.image(format, depth.to_bits());
        self.framebuffer = self.framebuffer.with_depth(image.surface);
        image
    }

    pub(crate) fn attach_stencil(&mut self, value: u8) -> Image {
        let image = self.image(S8, value.into());
        self.framebuffer = self.framebuffer.with_stencil(image.surface);
        image
    }

    pub(crate) fn clear(&self, image: Image, value: [u32; 4]) {
        self.device.clear(&image.surface, Rect::new([0; 2], self.size), 0..1, value).unwrap();
    }

    #[track_caller]
    pub(crate) fn draw(&mut self, vertices: &[Vertex]) -> DrawStatistics {
        self.try_draw(vertices).unwrap_or_else(|fault| panic!("{fault}"))
    }

    /// Each instance takes an equal share of the vertices.
    pub(crate) fn try_draw(&mut self, vertices: &[Vertex]) -> Result<DrawStatistics, Fault> {
        let target = self.device.target();
        let words = vertices.iter().flat_map(|vertex| self.words(vertex));
        let bytes = Vec::from_iter(words.flat_map(u32::to_le_bytes));
        let address = self.device.memory_mut().upload(&bytes)?;
        let share = vertices.len() as u32 / self.instances.max(1);
        let buffer = BufferDescriptor::raw(target.generation(), address, bytes.len() as u32);
        let user_data = [&buffer.words()[..], &[share]].concat();

        let load = |source: &str, stage, user_sgprs| {
            let mut interface = Interface::new("test", Abi::Vulkan, stage);
            (0..user_sgprs)
                .for_each(|it| _ = interface.push_user_sgpr(UserData::PushConstantWord(4 * it)));
            let (isa, usage) = (Isa::new(target, WaveSize::Wave64), Usage::new(16, 32, 0));
            self.device.load(&assemble(isa, source, interface, usage))
        };
        let mut stage = VertexStage::default();
        (stage.instance_id, stage.point_size, stage.layer, stage.viewport_index) =
            (true, true, true, true);
        stage.parameters = vec![Varying::Location(0)];
        let vertex = load(VERTEX, Stage::Vertex(stage), 5)?;
        let source = format!("{INTERPOLATE}; {}; {EXPORT}", self.code);
        let fragment =
            self.fragment.clone().map(|it| load(&source, Stage::Fragment(it), 0)).transpose()?;

        let mut draw = Draw::new(&vertex, &user_data, &self.framebuffer, &self.state)
            .with_topology(self.topology)
            .with_vertex_count(share)
            .with_instance_count(self.instances);
        if let Some((indices, count)) = self.indices {
            draw = draw.with_indices(indices).with_vertex_count(count);
        }
        self.device.draw(&fragment.as_ref().map_or(draw, |it| draw.with_fragment(it, &[])))
    }

    fn words(&self, vertex: &Vertex) -> [u32; 12] {
        let [x, y] = [0, 1].map(|axis| 2.0 * vertex.at[axis] / self.size[axis] as f32 - 1.0);
        let [layer, viewport] = match self.device.target().has(Feature::ViewportWithLayer) {
            true => [vertex.layer | vertex.viewport << 16, 0],
            false => [vertex.layer, vertex.viewport],
        };
        let misc = [vertex.point_size.to_bits(), 0, layer, viewport];
        let words =
            [[x, y, vertex.depth, 1.0].map(f32::to_bits), misc, vertex.color.map(f32::to_bits)];
        words.as_flattened().try_into().unwrap()
    }

    /// The bytes of a sample, by its index and its pixel's X, Y and layer.
    pub(crate) fn bytes(&self, image: Image, place: [u32; 4]) -> Vec<u8> {
        let offset: u64 =
            place.iter().zip(image.pitches).map(|(&at, pitch)| u64::from(at) * pitch).sum();
        self.device.memory().bytes(image.address + offset, image.pitches[0] as usize).unwrap()
    }

    pub(crate) fn texel(&self, image: Image, place: [u32; 4]) -> [u32; 4] {
        let codec = Codec::new(image.format, Swizzle::natural(image.format.data()));
        codec.decode(&self.bytes(image, place))[0]
    }

    pub(crate) fn floats(&self, image: Image, [x, y]: [u32; 2]) -> [f32; 4] {
        self.texel(image, [0, x, y, 0]).map(f32::from_bits)
    }

    /// All of an image's memory.
    pub(crate) fn contents(&self, image: Image) -> Vec<u8> {
        self.device.memory().bytes(image.address, 3 * image.pitches[3] as usize).unwrap()
    }

    /// The red of each pixel as a digit, or as a dot if it is zero, with a space between rows.
    pub(crate) fn picture(&self) -> String {
        self.picture_of(self.color, 0)
    }

    pub(crate) fn picture_of(&self, image: Image, layer: u32) -> String {
        let digit = |x, y| match f32::from_bits(self.texel(image, [0, x, y, layer])[0]) {
            0.0 => ".".into(),
            red => red.to_string(),
        };
        let row = |y| String::from_iter((0..self.size[0]).map(|x| digit(x, y)));
        Vec::from_iter((0..self.size[1]).map(row)).join(" ")
    }
}

impl Image {
    pub(crate) fn new(
        device: &mut Device,
        [width, height]: [u32; 2],
        format: Format,
        samples: u32,
    ) -> Self {
        let sample = u64::from(format.data().bytes());
        let pixel = sample * u64::from(samples);
        let row = pixel * u64::from(width + 3);
        let layer = row * u64::from(height + 1);
        let address = device.memory_mut().allocate(3 * layer as usize).unwrap();
        let surface = Surface::new(address, format, Swizzle::natural(format.data()), row);
        let surface = surface.with_layer_pitch(layer).with_samples(samples);
        Self { surface, address, format, pitches: [sample, pixel, row, layer] }
    }
}
