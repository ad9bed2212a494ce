//! What to compile for, and how.

mod names;

use std::sync::Arc;

use lanefold_backend::Scheme;
use lanefold_isa::{Target, WaveSize};
use lanefold_object::{Abi, ExportFormat, SetLayout, VertexInput};
use serde::{Deserialize, Serialize};

/// A value for a specialization constant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SpecValue {
    /// For a boolean constant.
    Bool(bool),
    /// For a constant of any type that can hold it.
    Integer(i128),
    /// For a floating-point constant.
    Float(f64),
    /// The constant's own bits, as Vulkan's `VkSpecializationInfo` gives them.
    Bits(u64),
}

/// What to compile for, and how. Only the target must be given.
///
/// With `serde`, a field that is left out has its default, and one that is not known is an error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Options {
    #[serde(with = "names::target")]
    pub(crate) target: Target,
    #[serde(default, with = "names::wave")]
    pub(crate) wave: Option<WaveSize>,
    #[serde(default)]
    pub(crate) entry: Option<String>,
    #[serde(default)]
    pub(crate) specs: Vec<(u32, SpecValue)>,
    #[serde(default)]
    pub(crate) abi: Abi,
    #[serde(default)]
    pub(crate) robust: bool,
    #[serde(default, rename = "exec_masks", with = "names::scheme")]
    pub(crate) scheme: Scheme,
    #[serde(default)]
    pub(crate) max_vgprs: Option<u32>,
    #[serde(default)]
    pub(crate) max_sgprs: Option<u32>,
    #[serde(default = "yes")]
    pub(crate) optimize: bool,
    #[serde(default)]
    pub(crate) validate: bool,
    #[serde(default = "yes")]
    pub(crate) check_launch: bool,
    #[serde(default)]
    pub(crate) scalar_stores: bool,
    #[serde(default)]
    pub(crate) legacy_vertex: bool,
    #[serde(default)]
    pub(crate) primitive_id: bool,
    #[serde(default = "yes")]
    pub(crate) second_source: bool,
    #[serde(default)]
    pub(crate) sample_shading: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) coarse_shading: bool,
    #[serde(default, rename = "descriptor_sets")]
    pub(crate) set_layouts: Vec<SetLayout>,
    #[serde(default)]
    pub(crate) vertex_inputs: Vec<VertexInput>,
    #[serde(default)]
    pub(crate) color_formats: Vec<(u32, ExportFormat)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) patch_control_points: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ray_recursion: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ray_stack_bytes: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ray_flags: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    linked_with: Vec<Partner>,
}

/// Another shader of the same pipeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Partner {
    options: Options,
    words: Arc<[u32]>,
}

fn yes() -> bool {
    true
}

impl Options {
    /// Optimized code for `target`, under the Vulkan ABI; or for an accelerator, under that of HSA.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            wave: None,
            entry: None,
            specs: Vec::new(),
            abi: Abi::usual_for(target),
            robust: false,
            scheme: Scheme::default(),
            max_vgprs: None,
            max_sgprs: None,
            optimize: true,
            validate: false,
            check_launch: true,
            scalar_stores: false,
            legacy_vertex: false,
            primitive_id: false,
            second_source: true,
            sample_shading: false,
            coarse_shading: false,
            set_layouts: Vec::new(),
            vertex_inputs: Vec::new(),
            color_formats: Vec::new(),
            patch_control_points: None,
            ray_recursion: None,
            ray_stack_bytes: None,
            ray_flags: None,
            linked_with: Vec::new(),
        }
    }

    /// The chip to compile for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The wave size to compile for. Unless it is set, it is 64; or, under the HSA ABI, 32 where
    /// the target has that, as HIP expects.
    pub fn wave_size(&self) -> WaveSize {
        let narrow = self.abi == Abi::Hsa && self.target.supports(WaveSize::Wave32);
        self.wave.unwrap_or(if narrow { WaveSize::Wave32 } else { WaveSize::Wave64 })
    }

    /// Sets the wave size.
    pub fn wave(self, wave: WaveSize) -> Self {
        Self { wave: Some(wave), ..self }
    }

    /// Names the entry point, or as in `main:vertex` that of one stage. A module that has only one, or
    /// one called `main`, needs no name.
    pub fn entry(self, name: impl Into<String>) -> Self {
        Self { entry: Some(name.into()), ..self }
    }

    /// Gives the specialization constant `id` a value.
    pub fn spec(mut self, id: u32, value: SpecValue) -> Self {
        self.specs.retain(|&(other, _)| other != id);
        self.specs.push((id, value));
        self
    }

    /// Sets how the shader is launched.
    pub fn abi(self, abi: Abi) -> Self {
        Self { abi, ..self }
    }

    /// Makes buffer accesses out of range read zero and write nothing. No buffer may then be
    /// larger than 4 GiB less 64 KiB.
    pub fn robust(self, robust: bool) -> Self {
        Self { robust, ..self }
    }

    /// Sets how divergent control flow becomes exec masks.
    pub fn exec_masks(self, scheme: Scheme) -> Self {
        Self { scheme, ..self }
    }

    /// Uses no more VGPRs than this, and spills what does not fit.
    pub fn max_vgprs(self, vgprs: u32) -> Self {
        Self { max_vgprs: Some(vgprs), ..self }
    }

    /// Uses no more SGPRs than this, and spills what does not fit.
    pub fn max_sgprs(self, sgprs: u32) -> Self {
        Self { max_sgprs: Some(sgprs), ..self }
    }

    /// Turns the optimizations on or off.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { optimize, ..self }
    }

    /// Checks the IR after every pass. That is several times slower.
    pub fn validate(self, validate: bool) -> Self {
        Self { validate, ..self }
    }

    /// Whether to check that the interface of machine IR provides what its code takes at launch. Turn
    /// it off only to look at the code: the object will not run right.
    pub fn check_launch(self, check_launch: bool) -> Self {
        Self { check_launch, ..self }
    }

    /// Lets a pixel shader on GFX8 and GFX9 make uniform buffer stores with the scalar unit.
    pub fn scalar_stores(self, scalar_stores: bool) -> Self {
        Self { scalar_stores, ..self }
    }

    /// Has vertices on GFX10 and GFX10.3 leave through the hardware's VS stage, rather than NGG.
    pub fn legacy_vertex(self, legacy_vertex: bool) -> Self {
        Self { legacy_vertex, ..self }
    }

    /// Has a vertex or a tessellation evaluation shader export the primitive id, as it must if its
    /// fragment shader reads that. Linking sees to this by itself.
    pub fn primitive_id(self, primitive_id: bool) -> Self {
        Self { primitive_id, ..self }
    }

    /// Says whether blending takes a fragment shader's second source, as is assumed of one that it
    /// declares. If not, that output is dropped.
    pub fn second_source(self, second_source: bool) -> Self {
        Self { second_source, ..self }
    }

    /// Has a fragment shader run for each sample, as its pipeline may ask. Its inputs are then
    /// interpolated at that sample, and its sample mask has only that bit.
    pub fn sample_shading(self, sample_shading: bool) -> Self {
        Self { sample_shading, ..self }
    }

    /// Lets a fragment shader run at a coarse shading rate. Some chips then need its depth corrected.
    pub fn coarse_shading(self, coarse_shading: bool) -> Self {
        Self { coarse_shading, ..self }
    }

    /// Gives the layout of a descriptor set, in place of the one that follows from the module.
    pub fn descriptor_set(mut self, layout: SetLayout) -> Self {
        self.set_layouts.retain(|other| other.set != layout.set);
        self.set_layouts.push(layout);
        self
    }

    /// Says where a vertex attribute comes from, in place of what follows from the module.
    pub fn vertex_input(mut self, input: VertexInput) -> Self {
        self.vertex_inputs.retain(|other| other.location != input.location);
        self.vertex_inputs.push(input);
        self
    }

    /// Sets the format in which the colour at `location` is exported, in place of 32-bit channels.
    pub fn color_format(mut self, location: u32, format: ExportFormat) -> Self {
        self.color_formats.retain(|&(other, _)| other != location);
        self.color_formats.push((location, format));
        self
    }

    /// Gives the number of vertices in a patch of the draw. By default it is that of the patch that the
    /// tessellation control shader makes.
    pub fn patch_control_points(self, vertices: u32) -> Self {
        Self { patch_control_points: Some(vertices), ..self }
    }

    /// Says how deep the rays of a ray tracing pipeline may recurse. By default that is 31 levels, and a
    /// ray generation shader with calls is not a pipeline by itself.
    pub fn ray_recursion(self, levels: u32) -> Self {
        Self { ray_recursion: Some(levels), ..self }
    }

    /// Gives such a pipeline a stack of at least this size. By default it has room for that recursion,
    /// and for two levels of callable shaders.
    pub fn ray_stack_bytes(self, bytes: u32) -> Self {
        Self { ray_stack_bytes: Some(bytes), ..self }
    }

    /// Has all its rays traced as if they had these of SPIR-V's ray flags too.
    pub fn ray_flags(self, flags: u32) -> Self {
        Self { ray_flags: Some(flags), ..self }
    }

    /// Adds another shader of the same pipeline. The shader is then compiled as
    /// [`Compiler::link`](crate::Compiler::link) would compile it with all of those, for this target.
    pub fn linked_with(mut self, words: impl Into<Arc<[u32]>>, options: Self) -> Self {
        self.linked_with.push(Partner { options: options.unlinked(), words: words.into() });
        self
    }

    /// The shaders that it is [linked with](Self::linked_with).
    pub fn linked(&self) -> impl Iterator<Item = (&[u32], &Self)> {
        self.linked_with.iter().map(|partner| (&*partner.words, &partner.options))
    }

    /// The same options without those.
    pub fn unlinked(self) -> Self {
        Self { linked_with: Vec::new(), ..self }
    }

    pub(crate) fn for_backend(&self) -> lanefold_backend::Options {
        use lanefold_backend::Options as To;
        let options = To::default().exec_masks(self.scheme).optimize(self.optimize);
        let options = options.validate(self.validate).check_launch(self.check_launch);
        let options = self.max_vgprs.into_iter().fold(options, To::max_vgprs);
        self.max_sgprs.into_iter().fold(options, To::max_sgprs)
    }
}
