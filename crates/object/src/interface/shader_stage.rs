//! The stages of a pipeline, as an API has them.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! stages {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $extension:literal,)*) => {
        /// A stage of a pipeline. Those of a draw stand in the order in which they run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum ShaderStage {
            $($(#[$doc])* $variant,)*
        }

        impl ShaderStage {
            /// Every stage.
            pub fn all() -> impl Iterator<Item = Self> + Clone {
                [$(Self::$variant),*].into_iter()
            }

            /// Its name, as it may follow that of an entry point.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The extension of a GLSL file for it.
            pub const fn extension(self) -> &'static str {
                match self {
                    $(Self::$variant => $extension,)*
                }
            }
        }
    };
}

stages! {
    /// A vertex shader.
    Vertex = "vertex" "vert",
    /// A tessellation control shader.
    TessellationControl = "tessellation_control" "tesc",
    /// A tessellation evaluation shader.
    TessellationEvaluation = "tessellation_evaluation" "tese",
    /// A geometry shader.
    Geometry = "geometry" "geom",
    /// A task shader.
    Task = "task" "task",
    /// A mesh shader.
    Mesh = "mesh" "mesh",
    /// A fragment shader.
    Fragment = "fragment" "frag",
    /// A compute shader or a kernel.
    Compute = "compute" "comp",
    /// A ray generation shader.
    RayGeneration = "ray_generation" "rgen",
    /// An intersection shader.
    Intersection = "intersection" "rint",
    /// An any-hit shader.
    AnyHit = "any_hit" "rahit",
    /// A closest-hit shader.
    ClosestHit = "closest_hit" "rchit",
    /// A miss shader.
    Miss = "miss" "rmiss",
    /// A callable shader.
    Callable = "callable" "rcall",
}

impl ShaderStage {
    /// Whether it belongs to a ray tracing pipeline.
    pub fn traces_rays(self) -> bool {
        self >= Self::RayGeneration
    }
}

impl fmt::Display for ShaderStage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.name().replace('_', " "))
    }
}
