//! A shader with all its inputs.

use std::collections::BTreeMap;

use crate::host::Hosted;
use crate::image::Image;
use crate::triangle::Triangle;

/// A shader with all its inputs.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) module: Vec<u32>,
    pub(crate) launch: Launch,
    /// Neighbours with the same usage form an array of descriptors.
    pub(crate) resources: Vec<Resource>,
    /// What a script runs in place of `module`.
    pub(crate) hosted: Option<Hosted>,
}

impl Case {
    /// Whether its script needs task, mesh or ray tracing shaders, which older chips lack.
    pub fn needs_mesh_or_rays(&self) -> bool {
        self.hosted.is_some() && matches!(self.launch, Launch::Compute(_))
    }

    /// Whether its script is a compute shader on buffers, which an accelerator can run.
    pub fn only_computes(&self) -> bool {
        let is_buffer = |resource: &Resource| {
            !matches!(resource.usage, Usage::Texture { .. } | Usage::Image(..))
        };
        self.hosted.is_none()
            && matches!(self.launch, Launch::Compute(_))
            && self.resources.iter().all(is_buffer)
    }
}

/// The bits of the four components at each location, for each vertex.
pub(crate) type Attributes = BTreeMap<u32, Vec<[u32; 4]>>;

#[derive(Clone, Debug)]
pub(crate) enum Launch {
    /// So many workgroups.
    Compute([u32; 3]),
    /// The pixels of a triangle, with the attributes of its three corners.
    Fragment(Triangle, Attributes),
    /// [`VERTICES`] vertices.
    Vertex(Attributes),
}

/// Those of two triangles, which is what shaders that index by vertex mostly expect.
pub(crate) const VERTICES: u32 = 6;

/// The location that stands for a vertex's position.
pub(crate) const POSITION: u32 = 31;

#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub(crate) usage: Usage,
    pub(crate) bytes: Vec<u8>,
}

/// A descriptor set and a binding in it.
pub(crate) type Binding = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    Storage(Binding),
    Uniform(Binding),
    PushConstants,
    /// A buffer without a descriptor. The uniform buffer in this slot holds its address.
    Addressed(Binding),
    /// Floats, sampled at the nearest and repeated. Levels after the first are zero. A comparison
    /// holds if the reference is less.
    Texture {
        slot: Binding,
        image: Image,
        levels: u32,
    },
    Image(Binding, Image),
    /// Four words for each pixel or vertex, which receive the output at this location.
    Output(u32),
}

impl Usage {
    pub(crate) fn slot(self) -> Option<Binding> {
        match self {
            Self::Storage(slot) | Self::Uniform(slot) | Self::Addressed(slot) => Some(slot),
            Self::Texture { slot, .. } | Self::Image(slot, _) => Some(slot),
            Self::PushConstants | Self::Output(_) => None,
        }
    }

    pub(crate) fn is_writable(self) -> bool {
        match self {
            Self::Storage(_) | Self::Addressed(_) | Self::Output(_) => true,
            Self::Image(_, image) => image.is_storage,
            Self::Uniform(_) | Self::PushConstants | Self::Texture { .. } => false,
        }
    }
}
