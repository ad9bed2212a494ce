//! What flags need of the targets and the inputs. A flag that can apply to none is an error.

use std::sync::Mutex;

use lanefold::cfg::Form;
use lanefold::isa::{Feature, Quirk};
use lanefold::{MachineShader, Target};
use lanefold_amber::{Language, SpecKey, Stage};

use crate::arguments::{CodeFlags, CompilerFlags, usage_error};

/// What some input must be or have, for a flag to apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Requirement {
    /// A specialization constant or an override.
    Constant(SpecKey),
    Language(Language),
    /// A shader of this stage whose instructions are yet to be selected.
    Stage(&'static [Stage]),
    /// Anything but machine IR in this form or a later one.
    Before(Form),
}

/// The flags that have applied to no input so far.
pub(crate) struct Requirements(Mutex<Vec<(String, Requirement)>>);

impl Requirements {
    /// What `flags` need of the inputs, if they can apply to one of `targets` at all.
    pub(crate) fn new(flags: &CompilerFlags, targets: &[Target]) -> anyhow::Result<Self> {
        check_targets(&flags.code, targets)?;
        let switches = [
            (flags.no_bounds_checks, "--no-bounds-checks", Requirement::Language(Language::Wgsl)),
            (flags.shift_registers, "--shift-registers", Requirement::Language(Language::Hlsl)),
            (flags.no_second_source, "--no-second-source", Requirement::Stage(&[Stage::Fragment])),
            (flags.code.scalar_stores, "--scalar-stores", Requirement::Stage(&[Stage::Fragment])),
            (
                flags.code.legacy_vertex,
                "--legacy-vertex",
                Requirement::Stage(&[
                    Stage::Vertex,
                    Stage::TessellationEvaluation,
                    Stage::Geometry,
                ]),
            ),
            (
                flags.patch_control_points.is_some(),
                "--patch-control-points",
                Requirement::Stage(&[Stage::TessellationControl, Stage::TessellationEvaluation]),
            ),
            (
                flags.primitive_id,
                "--primitive-id",
                Requirement::Stage(&[Stage::Vertex, Stage::TessellationEvaluation]),
            ),
        ];
        let switches = switches
            .into_iter()
            .filter(|it| it.0)
            .map(|(_, flag, requirement)| (flag.into(), requirement));
        let passes = pass_flags(flags).map(|(flag, form)| (flag.into(), Requirement::Before(form)));
        let specs = flags
            .spec
            .iter()
            .map(|(key, _)| (format!("--spec {key}"), Requirement::Constant(key.clone())));
        Ok(Self(Mutex::new(switches.chain(passes).chain(specs).collect())))
    }

    /// Removes the requirements that an input `satisfies`.
    pub(crate) fn satisfy(&self, satisfies: impl Fn(&Requirement) -> bool) {
        self.unsatisfied().retain(|(_, requirement)| !satisfies(requirement));
    }

    /// Drops all requirements, as an input that could not be read might have satisfied any.
    pub(crate) fn waive_all(&self) {
        self.unsatisfied().clear();
    }

    /// Refuses the first flag that has applied to no input.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        let Some((flag, requirement)) = self.unsatisfied().first().cloned() else { return Ok(()) };
        let reason = match requirement {
            Requirement::Constant(SpecKey::Id(_)) => {
                "no input has a specialization constant or an override with that id"
            }
            Requirement::Constant(SpecKey::Name(_)) => {
                "no input has a specialization constant or an override of that name"
            }
            Requirement::Language(Language::Wgsl) => "no input is WGSL",
            Requirement::Language(_) => "no input is HLSL",
            Requirement::Stage([Stage::Vertex, ..]) => {
                "no input is a vertex shader in source or SPIR-V"
            }
            Requirement::Stage([Stage::TessellationControl, ..]) => {
                "no input is a tessellation shader in source or SPIR-V"
            }
            Requirement::Stage(_) => "no input is a fragment shader in source or SPIR-V",
            Requirement::Before(_) => TOO_LATE,
        };
        Err(usage_error(format_args!("{flag} cannot apply: {reason}")))
    }

    fn unsatisfied(&self) -> std::sync::MutexGuard<'_, Vec<(String, Requirement)>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

/// Refuses a flag that can apply to none of `targets`.
pub(crate) fn check_targets(flags: &CodeFlags, targets: &[Target]) -> anyhow::Result<()> {
    if flags.scalar_stores && !targets.iter().copied().any(has_scalar_stores) {
        return Err(usage_error("--scalar-stores needs a target of GFX8 or GFX9"));
    }
    if flags.legacy_vertex && !targets.iter().copied().any(has_two_vertex_stages) {
        return Err(usage_error("--legacy-vertex needs a target of GFX10 or GFX10.3"));
    }
    Ok(())
}

const TOO_LATE: &str =
    "the machine IR is past the pass that it controls; compile its source with it";

/// Refuses machine IR that would come out as if a flag had not been given.
pub(crate) fn check_machine(flags: &CompilerFlags, shader: &MachineShader) -> anyhow::Result<()> {
    let passed = pass_flags(flags).find(|&(_, form)| shader.function().form() >= form);
    let other_abi = flags.abi().is_some_and(|abi| abi != shader.interface().abi);
    match passed.map(|(flag, _)| flag).or(other_abi.then_some("--abi")) {
        Some(flag) => anyhow::bail!("{flag} cannot apply: {TOO_LATE}"),
        None => Ok(()),
    }
}

/// The flags given that apply to every input, each with the form that its pass leaves.
fn pass_flags(flags: &CompilerFlags) -> impl Iterator<Item = (&'static str, Form)> {
    let all = [
        (flags.entry.is_some(), "--entry", Form::Structured),
        (flags.code.robust, "--robust", Form::Structured),
        (flags.code.exec_masks.is_some(), "--exec-masks", Form::Masked),
        (flags.code.max_vgprs.is_some(), "--max-vgprs", Form::Allocated),
        (flags.code.max_sgprs.is_some(), "--max-sgprs", Form::Allocated),
        (flags.code.no_opt, "--no-opt", Form::Lowered),
    ];
    all.into_iter().filter(|it| it.0).map(|(_, flag, form)| (flag, form))
}

/// Whether `--scalar-stores` can apply to `target`.
pub fn has_scalar_stores(target: Target) -> bool {
    target.has(Feature::ScalarStores) && !target.has(Quirk::ScalarLoadPassesStore)
}

/// Whether `--legacy-vertex` can apply to `target`.
pub fn has_two_vertex_stages(target: Target) -> bool {
    target.has(Feature::Ngg) && !target.has(Feature::AttributeRing)
}
