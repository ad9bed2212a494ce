//! What a vertex shader fetches and exports.

use lanefold_isa::{Feature, Target};
use serde::{Deserialize, Serialize};

use super::geometry::{Geometry, StreamoutBuffer, VertexSource};

/// The state of the hardware stage that exports vertices: the last before the rasterizer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VertexStage {
    /// The hardware stage that runs it.
    pub pipeline: VertexPipeline,
    /// Whether it reads the instance id's VGPR.
    pub instance_id: bool,
    /// The attributes that it fetches.
    pub inputs: Vec<VertexInput>,
    /// What each parameter carries, by parameter number.
    pub parameters: Vec<Varying>,
    /// Whether it exports a point size.
    pub point_size: bool,
    /// Whether it exports a layer.
    pub layer: bool,
    /// Whether it exports a viewport index.
    pub viewport_index: bool,
    /// How many clip distances it exports.
    pub clip_distances: u32,
    /// How many cull distances it exports, after the clip distances.
    pub cull_distances: u32,
    /// Whether it exports a shading rate.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub shading_rate: bool,
    /// Where its vertices come from.
    #[serde(default, skip_serializing_if = "VertexSource::is_draw")]
    pub source: VertexSource,
    /// The geometry shader that it runs on them, under NGG.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub geometry: Option<Geometry>,
    /// How many of a mesh shader's parameters, the last ones, belong to primitives.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub primitive_parameters: u32,
    /// The buffers that it captures vertices to, by rising number.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub streamout: Vec<StreamoutBuffer>,
    /// The most vertices in a workgroup, if it passes its primitives through and they need LDS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group_vertices: Option<u32>,
}

impl VertexStage {
    /// The VGPRs in which the vertex id and the instance id arrive, without their bases.
    pub fn id_vgprs(&self, target: Target) -> [u32; 2] {
        match self.pipeline {
            VertexPipeline::Legacy if target.has(Feature::Ngg) => [0, 3],
            VertexPipeline::Legacy => [0, 1],
            _ if target.has(Feature::CompactNgg) => [3, 4],
            _ => [5, 8],
        }
    }

    /// Whether one of its parameters is the primitive id.
    pub fn exports_primitive_id(&self) -> bool {
        self.parameters.contains(&Varying::PrimitiveId)
    }

    /// The VGPR in which the primitive id arrives, if the shader exports it: in the VS stage for
    /// each vertex, and under NGG for each primitive.
    pub fn primitive_id_vgpr(&self, target: Target) -> Option<u32> {
        let vgpr = if target.has(Feature::CompactNgg) { 1 } else { 2 };
        (self.exports_primitive_id() && self.is_vertex_shader()).then_some(vgpr)
    }

    /// Whether all that it runs is a vertex shader.
    pub fn is_vertex_shader(&self) -> bool {
        self.source.is_draw() && self.geometry.is_none()
    }

    /// Whether it runs as NGG, and exports the primitives that it is given.
    pub fn is_passthrough(&self) -> bool {
        self.pipeline != VertexPipeline::Legacy
            && self.geometry.is_none()
            && !matches!(self.source, VertexSource::Mesh(_))
    }

    /// How many of its parameters belong to vertices. The others follow, and belong to primitives.
    pub fn vertex_parameters(&self) -> usize {
        let has_id = self.pipeline == VertexPipeline::NggAttributeRing
            && self.is_vertex_shader()
            && self.exports_primitive_id();
        self.parameters
            .len()
            .saturating_sub(self.primitive_parameters as usize + usize::from(has_id))
    }

    /// A bit for each VGPR that these fields ask the hardware to fill.
    pub(crate) fn declared_vgprs(&self, target: Target) -> u32 {
        let [_, instance_id] = self.id_vgprs(target);
        u32::from(self.instance_id) << instance_id
            | self.primitive_id_vgpr(target).map_or(0, |vgpr| 1 << vgpr)
    }

    /// Whether position export 1 is the vector of point size, shading rate, layer and viewport index.
    pub fn exports_misc_vector(&self) -> bool {
        self.point_size || self.shading_rate || self.layer || self.viewport_index
    }

    /// The number of position exports: the position, that vector, then distances in fours.
    pub fn position_exports(&self) -> u32 {
        let distances = self.clip_distances.saturating_add(self.cull_distances);
        1 + u32::from(self.exports_misc_vector()) + distances.div_ceil(4)
    }
}

/// The hardware stage that runs a vertex shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum VertexPipeline {
    /// The VS stage, up to GFX10.3.
    #[default]
    Legacy,
    /// The GS stage under NGG. The shader requests its export space.
    Ngg,
    /// The same from GFX11 on, with parameters in the attribute ring, and in passthrough mode no request.
    NggAttributeRing,
}

/// What a parameter carries from the vertex shader to the fragment shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Varying {
    /// The four 32-bit components of this location.
    Location(u32),
    /// Four distances: 0 and 1 name the clip distances, 2 and 3 the cull distances.
    Distances(u32),
    /// The viewport index, in X.
    ViewportIndex,
    /// The primitive id, in X.
    PrimitiveId,
    /// The point coordinate, in X and Y, which the rasterizer generates.
    PointCoord,
    /// Nothing: it stands in for the one parameter of a vertex that the attribute ring must have.
    Padding,
}

impl Varying {
    /// The one that carries clip distance `index`, or that cull distance.
    pub fn of_distance(cull: bool, index: u8) -> Self {
        Self::Distances(u32::from(index / 4) + if cull { 2 } else { 0 })
    }
}

/// Where one attribute lies, and in what format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VertexInput {
    /// The location that it feeds.
    pub location: u32,
    /// The vertex buffer that holds it. The stride is in that buffer's descriptor.
    pub binding: u32,
    /// Its byte offset within an element.
    pub offset: u32,
    /// Its format.
    pub format: VertexFormat,
    /// What picks the element.
    pub rate: InputRate,
    /// The stride that the buffer will have, if that is known. It allows wider loads before GFX8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stride: Option<u32>,
    /// How many instances share an element, if its rate is theirs and that is not one. Zero means all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub divisor: Option<u32>,
}

impl VertexInput {
    /// An attribute that advances with each vertex.
    pub fn new(location: u32, binding: u32, offset: u32, format: VertexFormat) -> Self {
        Self {
            location,
            binding,
            offset,
            format,
            rate: InputRate::Vertex,
            stride: None,
            divisor: None,
        }
    }

    /// The locations that it feeds: two, if it has more than 16 bytes.
    pub fn locations(&self) -> std::ops::Range<u32> {
        self.location..self.location.saturating_add(if self.format.bytes() > 16 { 2 } else { 1 })
    }

    /// The same, in a buffer whose stride is known.
    #[must_use]
    pub fn with_stride(self, stride: u32) -> Self {
        Self { stride: Some(stride), ..self }
    }
}

/// What picks an element of a vertex buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InputRate {
    /// The vertex index.
    Vertex,
    /// The instance index.
    Instance,
}

/// The format of a vertex attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VertexFormat {
    /// The width of the channels.
    pub layout: ChannelLayout,
    /// How many channels there are, from 1 to 4.
    pub channels: u32,
    /// What their bits mean.
    pub numeric: NumericFormat,
    /// Whether blue comes first and red third.
    pub bgra: bool,
}

impl VertexFormat {
    /// A format with red first.
    pub fn new(layout: ChannelLayout, channels: u32, numeric: NumericFormat) -> Self {
        Self { layout, channels, numeric, bgra: false }
    }

    /// The size of one attribute.
    pub fn bytes(self) -> u32 {
        self.layout.channel_bytes().map_or(4, |bytes| self.channels.saturating_mul(bytes))
    }
}

/// The width of a format's channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChannelLayout {
    /// 8 bits each.
    Bits8,
    /// 16 bits each.
    Bits16,
    /// 32 bits each.
    Bits32,
    /// 64 bits each.
    Bits64,
    /// 10, 10, 10 and 2 bits, from the low end of one word.
    Packed10_10_10_2,
    /// 11, 11 and 10 bits, from the low end of one word.
    Packed11_11_10,
}

impl ChannelLayout {
    /// The size of each channel, unless the channels share a word.
    pub fn channel_bytes(self) -> Option<u32> {
        match self {
            Self::Bits8 => Some(1),
            Self::Bits16 => Some(2),
            Self::Bits32 => Some(4),
            Self::Bits64 => Some(8),
            Self::Packed10_10_10_2 | Self::Packed11_11_10 => None,
        }
    }
}

/// What the bits of a channel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NumericFormat {
    /// A fraction from 0 to 1.
    Unorm,
    /// A fraction from -1 to 1.
    Snorm,
    /// An unsigned integer, read as a float.
    Uscaled,
    /// A signed integer, read as a float.
    Sscaled,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float.
    Float,
}
