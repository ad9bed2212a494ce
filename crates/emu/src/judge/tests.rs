//! Each case is a sequence of instructions, separated by `;`, that the judge sees in order.
//!
//! Those marked `+` are the workaround and those marked `-` the mistake. With the mistake and no
//! workaround the judge must report it, by name; with the workaround and no mistake it must not.

mod hazards;
mod waits;

use lanefold_isa::{Target, WaveSize};
use lanefold_object::{ComputeStage, Interface, Usage, UserData};

use super::*;

fn judge(target: Target, wave: WaveSize, lines: &[&str]) -> Result<(), Violation> {
    let mut interface =
        Interface::new("test", Abi::Vulkan, Stage::Compute(ComputeStage::default()));
    (0..16).for_each(|_| _ = interface.push_user_sgpr(UserData::Padding));
    let isa = Isa::new(target, wave);
    let rules = Rules::new(isa, &Metadata::new(target, wave, interface, Usage::new(32, 48, 0), 0))?;
    let (mut text, mut infos) = (Vec::new(), Vec::new());
    for line in lines {
        let word = text.len();
        text.extend(isa.assemble(line).unwrap_or_else(|errors| panic!("{line}: {errors:?}")));
        infos.push(rules.decode(&text, word)?.1.into());
    }
    let mut judge = Judge::new(&rules);
    infos.iter().try_for_each(|info| judge.observe_in_all_lanes(&rules, info))
}

#[track_caller]
fn check_at(target: Target, wave: WaveSize, expected: &str, case: &str) {
    let without = |mark: char| -> Vec<_> {
        let lines = case.split(';').map(str::trim).filter(|line| !line.starts_with(mark));
        lines.map(|line| line.trim_start_matches(['+', '-'])).collect()
    };
    let verdict = judge(target, wave, &without('+')).map_err(|violation| violation.to_string());
    assert!(verdict.as_ref().is_err_and(|it| it.contains(expected)), "{case}: {verdict:?}");
    assert_eq!(judge(target, wave, &without('-')), Ok(()), "{case}");
}

#[track_caller]
fn check(target: Target, expected: &str, case: &str) {
    check_at(target, WaveSize::Wave64, expected, case);
}
