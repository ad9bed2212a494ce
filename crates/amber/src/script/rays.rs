//! What a script declares for ray tracing.

use std::collections::BTreeMap;

use lanefold_entity::entity;
use lanefold_runtime::{Geometry, Instance, ShaderGroup};

use super::{AttachedShader, Stage};
use crate::error::Position;

entity! {
    /// An `ACCELERATION_STRUCTURE`.
    pub(crate) struct StructureId = "structure";
}

#[derive(Debug)]
pub(crate) enum Structure {
    Bottom(Position, Vec<Geometry>),
    /// Each instance gets its structure's address once that is built.
    Top(Position, Vec<(StructureId, Instance)>),
}

/// The shaders of a ray tracing pipeline, with those of its libraries.
#[derive(Clone, Debug, Default)]
pub(crate) struct RayPipeline {
    pub(crate) shaders: Vec<(Stage, AttachedShader)>,
    pub(crate) groups: BTreeMap<String, ShaderGroup>,
    /// The shader binding tables, with their names.
    pub(crate) tables: Vec<(String, Vec<ShaderGroup>)>,
    pub(crate) max_recursion: Option<u32>,
    pub(crate) is_library: bool,
}

/// A launch. It names tables by their places in its pipeline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trace {
    pub(crate) size: [u32; 3],
    pub(crate) generation: usize,
    /// Those of miss shaders, of hit groups and of callable shaders.
    pub(crate) others: [Option<usize>; 3],
}
