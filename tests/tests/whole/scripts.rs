//! Every Amber script in `tests/shaders/`, on the emulator.

use std::path::Path;

use lanefold::isa::Generation;
use lanefold::{Abi, ExportFormat, Options, Scheme, Target};
use lanefold_amber::Run;
use lanefold_cli::source::FrontEnd;
use rayon::prelude::*;

use crate::desk::Desk;

/// Runs every script on the twelve configurations, with the options that `vary` gives. Those in
/// `bounds/` always have their bounds checks, and those in `rdna2/` need GFX10.3 or later.
fn check_all(unchecked: bool, vary: impl Fn(Options) -> Options + Sync) {
    let paths = crate::files("tests/shaders", "amber");
    let failures = paths.par_iter().flat_map(|path| {
        let unchecked = unchecked && !path.parent().unwrap().ends_with("bounds");
        check(path, &FrontEnd { unchecked, ..FrontEnd::default() }, &vary)
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

fn check(path: &Path, front_end: &FrontEnd, vary: impl Fn(Options) -> Options) -> Vec<String> {
    let script = front_end
        .load(&crate::read(path), path, |source| Ok(front_end.translate(source)?.words))
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let is_newer = path.parent().unwrap().ends_with("rdna2");
    let runs = |(target, _): &(Target, _)| !is_newer || target.generation() >= Generation::Gfx10_3;
    let failures = Target::configurations().filter(runs).filter_map(|(target, wave)| {
        let options = vary(Options::new(target).wave(wave).validate(true));
        let failure = match Run::new(&script, &options).map(|mut it| it.execute()) {
            Ok(outcome) if outcome.failures.is_empty() && outcome.passed > 0 => return None,
            Ok(outcome) => outcome.failures.first().map(ToString::to_string),
            Err(error) => Some(error.to_string()),
        };
        let failure = failure.as_deref().unwrap_or("it expects nothing");
        Some(format!("{} on {target} wave{}: {failure}", path.display(), wave.lanes()))
    });
    failures.collect()
}

#[test]
fn under_restore() {
    check_all(false, |options| options.exec_masks(Scheme::Restore));
}

#[test]
fn unchecked_under_rejoin_with_scalar_stores_and_legacy_vertices() {
    check_all(true, |options| {
        options.exec_masks(Scheme::Rejoin).scalar_stores(true).legacy_vertex(true)
    });
}

#[test]
fn with_the_export_formats_that_a_driver_would_choose() {
    use ExportFormat::*;
    let formats = (0..).zip([Float16, Unorm16, Snorm16, Uint16, Sint16, R32, Gr32, Ar32]);
    let path = crate::workspace().join("tests/shaders/fs_export_formats.amber");
    let failures = check(&path, &FrontEnd::default(), |options| {
        formats.clone().fold(options, |all, (at, it)| all.color_format(at, it))
    });
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn unoptimized_with_few_registers() {
    check_all(false, |options| options.optimize(false).max_vgprs(24).max_sgprs(32));
}

#[test]
fn kernels_have_bounds_checks_too() {
    let front_end = FrontEnd { abi: Abi::Hsa, ..FrontEnd::default() };
    for name in ["buffers", "variables"] {
        let path = crate::workspace().join(format!("tests/shaders/bounds/{name}.amber"));
        assert_eq!(check(&path, &front_end, |options| options.abi(Abi::Hsa)), [""; 0]);
    }
}

#[test]
fn a_folder_is_run_whole_whatever_fails_in_it() {
    let desk = Desk::new();
    let script = crate::read("tests/shaders/collatz.amber");
    desk.write("in/LOUD.AMBER", script.replace(" 111 ", " 112 "));
    // naga validates this, and then its writer panics.
    let fatal = "var<private> n: u32; @compute @workgroup_size(1) fn main() { n = sign(n); }";
    desk.write("in/fatal.amber", format!("#!amber\nSHADER compute fatal WGSL\n{fatal}\nEND"));
    desk.write("in/sound.amber", script);
    let ran = desk.fails("run in --target gfx1030", 1, "LOUD.AMBER");
    assert!(ran.err.contains("naga cannot translate this shader: "), "{ran:#?}");
    assert!(ran.out.contains("1 of 3 scripts passed") && !ran.err.contains("panicked"), "{ran:#?}");
}

#[test]
fn overrides_come_from_the_command_unless_the_script_sets_them() {
    let desk = Desk::new();
    let script = crate::read("tests/shaders/wgsl/overrides.amber");
    desk.write("a.amber", script.replace("EQ 10 11 0", "EQ 40 41 0"));
    desk.succeeds("run a.amber -t gfx900 --spec base=40 --spec lanes=1");
    desk.fails("run a.amber -t gfx900 --spec base=40 --spec bass=1", 2, "--spec bass cannot apply");
    desk.write("b.amber", script.replace("SPECIALIZE negate", "SPECIALIZE 6"));
    desk.fails("run b.amber -t gfx900", 1, "there is no override `6`");
}

#[test]
fn a_wrong_expectation_says_which_value_and_where() {
    let desk = Desk::new();
    desk.write("wrong.amber", crate::read("tests/shaders/collatz.amber").replace(" 111 ", " 112 "));
    let ran = desk.fails("run wrong.amber --target gfx1030", 1, "wrong.amber:");
    assert!(["111", "112", "24"].iter().all(|word| ran.err.contains(word)), "{}", ran.err);
}
