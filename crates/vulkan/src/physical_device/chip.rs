//! The product that stands for a target, and the ways in which chips differ to a program.

use lanefold_isa::{Feature, Generation, Isa, Opcode, Target, WaveSize};

/// AMD's PCI vendor id.
pub(crate) const VENDOR_ID: u32 = 0x1002;

#[derive(Clone, Copy)]
pub(crate) struct Chip {
    pub(crate) target: Target,
    /// The subgroup size of pipelines that ask for none.
    pub(crate) wave: WaveSize,
    pub(super) product: Product,
}

#[derive(Clone, Copy)]
pub(super) struct Product {
    /// Its PCI device id.
    pub(super) id: u32,
    pub(super) compute_units: u32,
    pub(super) is_integrated: bool,
}

impl Chip {
    pub(super) fn new(target: Target, wave: Option<WaveSize>) -> Self {
        let product = Product::of(target).expect("each target that we compile for has a product");
        Self { target, wave: wave.unwrap_or(WaveSize::Wave64), product }
    }

    pub(super) fn since(self, generation: Generation) -> bool {
        self.target.generation() >= generation
    }

    pub(super) fn has(self, opcode: Opcode) -> bool {
        Isa::new(self.target, self.wave).has(opcode)
    }

    pub(super) fn has_matrices(self) -> bool {
        self.target.has(Feature::WaveMatrices)
    }

    pub(super) fn has_mesh_shaders(self) -> bool {
        self.target.has(Feature::MeshShaders)
    }

    pub(super) fn has_ray_tracing(self) -> bool {
        self.target.has(Feature::RayTracing)
    }

    pub(super) fn has_shading_rates(self) -> bool {
        self.target.has(Feature::ShadingRate)
    }

    pub(super) fn has_barycentrics(self) -> bool {
        self.target.has(Feature::DrawnVertexOrder)
    }

    pub(super) fn has_interlock(self) -> bool {
        self.target.has(Feature::OrderedPixels)
    }

    /// GFX8 has instructions on halves too, but none that are packed, so drivers leave them out.
    pub(super) fn has_float16(self) -> bool {
        self.since(Generation::Gfx9)
    }

    /// Whether a shader's float controls can cover doubles.
    pub(super) fn has_float64_controls(self) -> bool {
        self.since(Generation::Gfx8)
    }

    /// Whether a sampler can take the least or the greatest of its texels.
    pub(super) fn has_filter_min_max(self) -> bool {
        self.since(Generation::Gfx7)
    }

    /// Whether memory has an atomic minimum and maximum of floats, which GFX8 and GFX9 lack.
    pub(super) fn has_float_atomic_min_max(self) -> bool {
        !self.since(Generation::Gfx8) || self.since(Generation::Gfx10)
    }
}

impl Product {
    /// Where several products share a target, it is the best known.
    fn of(target: Target) -> Option<Self> {
        let card = |id, compute_units| Self { id, compute_units, is_integrated: false };
        let apu = |id, compute_units| Self { id, compute_units, is_integrated: true };
        Some(match target.name() {
            "gfx600" => card(0x6798, 32),
            "gfx601" => card(0x6818, 20),
            "gfx602" => card(0x6611, 6),
            "gfx700" => apu(0x130f, 8),
            "gfx701" => card(0x67a0, 44),
            "gfx702" => card(0x67b0, 44),
            "gfx703" => apu(0x9830, 2),
            "gfx704" => card(0x6658, 14),
            "gfx705" => apu(0x9850, 2),
            "gfx801" => apu(0x9874, 8),
            "gfx802" => card(0x6939, 28),
            "gfx803" => card(0x67df, 36),
            "gfx805" => card(0x6929, 32),
            "gfx810" => apu(0x98e4, 3),
            "gfx900" => card(0x687f, 64),
            "gfx902" => apu(0x15dd, 11),
            "gfx904" => card(0x69af, 20),
            "gfx906" => card(0x66af, 60),
            "gfx909" => apu(0x15d8, 3),
            "gfx90c" => apu(0x1636, 8),
            "gfx1010" => card(0x731f, 40),
            "gfx1011" => card(0x7360, 40),
            "gfx1012" => card(0x7340, 22),
            "gfx1013" => apu(0x13fe, 24),
            "gfx1030" => card(0x73bf, 80),
            "gfx1031" => card(0x73df, 40),
            "gfx1032" => card(0x73ff, 32),
            "gfx1033" => apu(0x163f, 8),
            "gfx1034" => card(0x743f, 16),
            "gfx1035" => apu(0x1681, 12),
            "gfx1036" => apu(0x164e, 2),
            "gfx1100" => card(0x744c, 96),
            "gfx1101" => card(0x747e, 60),
            "gfx1102" => card(0x7480, 32),
            "gfx1103" => apu(0x15bf, 12),
            "gfx1150" => apu(0x150e, 16),
            "gfx1151" => apu(0x1586, 40),
            "gfx1152" => apu(0x1114, 8),
            "gfx1153" => apu(0x1902, 4),
            "gfx1200" => card(0x7590, 32),
            "gfx1201" => card(0x7550, 64),
            _ => return None,
        })
    }
}
