//! Text tests: `hir` goes in as it is written, and machine IR is compared with a snapshot.
//!
//! Run with `INSTA_UPDATE=always` to write the snapshots anew, and read their diff.

/// Compares what [`select_for_each`] gives with the snapshot that is named after the test.
macro_rules! check {
    ($targets:expr, $hir:expr) => {
        check!($targets, $hir, |_| {})
    };
    ($targets:expr, $hir:expr, $configure:expr) => {
        insta::with_settings!({ omit_expression => true }, {
            insta::assert_snapshot!($crate::select_for_each($targets, &$hir, $configure));
        })
    };
}

mod alu;
mod control_flow;
mod errors;
mod image;
mod legalize;
mod memory;
mod stage;
mod subgroup;

use lanefold_cfg::Function;
use lanefold_hir::{Shader, Stage};
use lanefold_isa::WaveSize;
use lanefold_isel::{Error, Options};
use lanefold_stages::{HardwareShader, Part};

/// A compute shader with `body`, which may use the divergent `%id` and `%v0` to `%v3`, and the
/// uniform `%s0` to `%s3`. A store to workgroup memory keeps a result alive.
fn compute(body: &str) -> String {
    format!(
        ".shader compute workgroup_size=(64, 1, 1) workgroup_bytes=1024 push_constant_bytes=64
        %id = local_invocation_id(0)
        %v0, %v1, %v2, %v3 = load workgroup align=16 %id
        %s0, %s1, %s2, %s3 = load push align=16 0
        {body}"
    )
}

/// The machine IR for each of `targets`, which spaces separate.
fn select_for_each<'a>(targets: &str, hir: &str, configure: impl Fn(&mut Options<'a>)) -> String {
    let listing = |target| match select(target, hir, &configure) {
        Ok(function) => function.to_string(),
        Err(error) => panic!("{target}: {error}"),
    };
    targets.split(' ').map(listing).collect::<Vec<_>>().join("\n")
}

/// Selects and validates. `target` is a chip, with `/32` after it for wave32.
fn select<'a>(
    target: &str,
    hir: &str,
    configure: impl Fn(&mut Options<'a>),
) -> Result<Function, Error> {
    let (chip, wave) = match target.strip_suffix("/32") {
        Some(chip) => (chip, WaveSize::Wave32),
        None => (target, WaveSize::Wave64),
    };
    let mut options = Options::new(chip.parse().unwrap(), wave);
    configure(&mut options);
    let shader: Shader = hir.parse().unwrap_or_else(|error| panic!("{error}\n{hir}"));
    let preparation = lanefold_isel::preparation(&options, false);
    let HardwareShader { shader, analysis, launch } = if shader.interface.stage == Stage::Vertex {
        let Options { target, vertex_inputs, .. } = options;
        let (legacy_vertex, primitive_id, patch_control_points) = Default::default();
        let pipeline = lanefold_stages::Options {
            ray_flags: 0,
            ray_recursion: None,
            ray_stack_bytes: 0,
            target,
            legacy_vertex,
            primitive_id,
            patch_control_points,
            vertex_inputs,
        };
        lanefold_stages::lower(vec![Part { shader, preparation }], &pipeline).unwrap().remove(0)
    } else {
        let (shader, analysis) = lanefold_hir::analyze(shader, &preparation);
        HardwareShader { shader, analysis, launch: None }
    };
    let options = Options { launch: launch.as_ref(), ..options };
    let function = lanefold_isel::select(&shader, &analysis, &options)?.function;
    function.validate().unwrap_or_else(|error| panic!("{error}\n{function}"));
    Ok(function)
}
