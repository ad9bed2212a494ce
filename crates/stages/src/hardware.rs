//! A hardware stage that is being put together from its shaders.

use lanefold_hir::{
    self as hir, Builder, Composition, Denormals, FloatControls, FloatMode, Lowering, Passes,
    Rounding, Value,
};
use lanefold_object::{Abi, Interface, ShaderStage, Stage};

use crate::error::{Error, Result};
use crate::pipeline::shader_stage;
use crate::plumbing::{Field, Plumbing};
use crate::{HardwareShader, Part};

pub(crate) struct HardwareStage {
    composition: Composition,
    /// The lanes of a wave.
    pub(crate) lanes: u32,
    pub(crate) shaders: Vec<ShaderStage>,
    pub(crate) inferred: Vec<ShaderStage>,
}

impl HardwareStage {
    /// Starts a stage that runs `last`, after `first` if it merges two shaders.
    pub(crate) fn new(first: Option<&Part>, last: &Part, passes: Passes) -> Result<Self> {
        Self::of_all(&Vec::from_iter(first.into_iter().chain([last])), passes, |_| {})
    }

    /// Starts a stage that runs all of `parts`. It is like the last, but for what `adjust` changes.
    pub(crate) fn of_all(
        parts: &[&Part],
        passes: Passes,
        adjust: impl FnOnce(&mut hir::Interface),
    ) -> Result<Self> {
        let (last, others) = parts.split_last().expect("a stage runs a shader");
        let own = &last.shader.interface;
        let mut interface = hir::Interface {
            name: own.name.clone(),
            stage: own.stage,
            workgroup_size: own.workgroup_size,
            workgroup_bytes: own.workgroup_bytes,
            push_constant_bytes: own.push_constant_bytes,
            modes: own.modes,
            floats: own.floats,
            ..hir::Interface::default()
        };
        let mut preparation = last.preparation;
        for part in others {
            let other = &part.shader.interface;
            let conflict = Error::FloatModes(shader_stage(other.stage), shader_stage(own.stage));
            interface.floats = merge_floats(interface.floats, other.floats).ok_or(conflict)?;
            interface.push_constant_bytes =
                interface.push_constant_bytes.max(other.push_constant_bytes);
            preparation.robust |= part.preparation.robust;
            assert_eq!(part.preparation.wave_size, preparation.wave_size, "they share waves");
        }
        adjust(&mut interface);
        let size = parts.iter().map(|part| part.shader.body.len()).sum();
        Ok(Self {
            composition: Composition::new(interface, size, &preparation, passes),
            lanes: preparation.wave_size,
            shaders: parts.iter().map(|part| shader_stage(part.stage())).collect(),
            inferred: Vec::new(),
        })
    }

    pub(crate) fn b(&mut self) -> &mut Builder {
        &mut self.composition.b
    }

    pub(crate) fn inline(&mut self, part: Part, lowering: &mut Lowering<'_>) {
        self.composition.inline(part.shader, lowering);
    }

    pub(crate) fn inline_coroutine(
        &mut self,
        part: hir::Coroutine,
        frame: hir::Frame,
        lowering: &mut Lowering<'_>,
    ) {
        self.composition.inline_coroutine(part, frame, lowering);
    }

    /// Runs `body` where `condition` is true.
    pub(crate) fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.b().begin_if(condition, hir::BranchHint::None);
        body(self);
        self.b().end_if();
    }

    /// Runs `body` in as many of the wave's first lanes as `count` says.
    pub(crate) fn in_lanes(&mut self, count: Field, body: impl FnOnce(&mut Self)) {
        let condition = count.covers_lane(self.b());
        self.when(condition, body);
    }

    /// The lane's number in its workgroup, given that of its wave.
    pub(crate) fn lane_in_group(&mut self, wave_index: Field) -> Value {
        let (lanes, b) = (self.lanes, self.b());
        let wave = wave_index.get(b);
        let first = b.times(wave, lanes);
        b.lane_index(first)
    }

    /// Records that the shader before it is not given. A merged stage leaves its half out.
    pub(crate) fn infer_first(&mut self, first: ShaderStage, is_merged: bool) {
        self.inferred.push(first);
        if is_merged {
            self.shaders.insert(0, first);
        }
    }

    pub(crate) fn finish(self, stage: Stage, lds_bytes: u32) -> HardwareShader {
        let (mut shader, analysis) = self.composition.finish();
        shader.interface.workgroup_bytes = lds_bytes;
        let mut launch = Interface::new(String::new(), Abi::Vulkan, stage);
        if self.shaders != [ShaderStage::Vertex] {
            launch.shaders = self.shaders;
        }
        launch.inferred = self.inferred;
        HardwareShader { shader, analysis, launch: Some(launch) }
    }
}

/// The float controls that satisfy both, if there are any.
fn merge_floats(a: FloatControls, b: FloatControls) -> Option<FloatControls> {
    let (half, double) = (merge_modes(a.half, b.half)?, merge_modes(a.double, b.double)?);
    // The hardware has one mode for 16 and 64 bits.
    let shared = merge_modes(half, double)?;
    let rounded = |mode: FloatMode| FloatMode { rounding: shared.rounding, ..mode };
    Some(FloatControls {
        half: rounded(half),
        single: merge_modes(a.single, b.single)?,
        double: rounded(double),
    })
}

fn merge_modes(a: FloatMode, b: FloatMode) -> Option<FloatMode> {
    Some(FloatMode {
        denormals: agree(a.denormals, b.denormals, Denormals::Any)?,
        rounding: agree(a.rounding, b.rounding, Rounding::Any)?,
        signed_zero_inf_nan_preserve: a.signed_zero_inf_nan_preserve
            || b.signed_zero_inf_nan_preserve,
    })
}

fn agree<T: PartialEq>(a: T, b: T, any: T) -> Option<T> {
    if a == any { Some(b) } else { (b == any || a == b).then_some(a) }
}
