//! The names of the pipeline's steps.

use std::fmt;

macro_rules! passes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A step of the pipeline.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Pass {
            $($(#[$doc])* $variant,)*
        }

        impl Pass {
            /// Every pass, in the order in which they run.
            pub fn all() -> impl Iterator<Item = Self> + Clone {
                [$(Self::$variant),*].into_iter()
            }

            /// The name that `--print-after` takes.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

passes! {
    /// Reads SPIR-V, inlines it and constructs SSA.
    Spirv = "spirv",
    /// Links, lowers to a hardware stage, optimizes, and finds what differs between lanes.
    Optimize = "optimize",
    /// Selects instructions.
    Isel = "isel",
    /// Makes operands fit their encodings. What `isel` gives fits already.
    Legalize = "legalize",
    /// Decides what runs in whole-quad mode.
    Wqm = "wqm",
    /// Turns divergent control flow into exec masks.
    ExecMask = "exec_mask",
    /// Orders instructions to hide latency.
    Schedule = "schedule",
    /// Spills, and assigns registers.
    Regalloc = "regalloc",
    /// Leaves SSA.
    SsaElim = "ssa_elim",
    /// Applies the peepholes that need final registers.
    Polish = "polish",
    /// Inserts waits and the workarounds for hazards, and encodes.
    Emit = "emit",
}

impl From<lanefold_backend::Pass> for Pass {
    fn from(pass: lanefold_backend::Pass) -> Self {
        Self::all()
            .find(|it| it.name() == pass.name())
            .expect("every pass of the back end is listed")
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
