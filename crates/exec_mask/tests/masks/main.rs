//! WQM and exec masks on small programs: as snapshots, and run against a reference interpreter.

mod generated;
mod program;
mod reference;
mod rules;
mod wave;

use lanefold_cfg::Function;
use lanefold_exec_mask::Scheme;
use lanefold_isa::WaveSize;

use crate::program::Statement;
use crate::reference::LANES;

const SCHEMES: [Scheme; 2] = [Scheme::Restore, Scheme::Rejoin];

fn with_switches(statements: &[Statement], wave: WaveSize) -> Function {
    let mut function = program::build(statements, wave);
    lanefold_wqm::run(&mut function).unwrap();
    function.validate_structure().unwrap_or_else(|invalid| panic!("{invalid}\n{function}"));
    function
}

fn with_masks(statements: &[Statement], wave: WaveSize, scheme: Scheme) -> Function {
    let mut function = with_switches(statements, wave);
    lanefold_exec_mask::run(&mut function, scheme).unwrap();
    function.renumber_values();
    function.validate_structure().unwrap_or_else(|invalid| panic!("{invalid}\n{function}"));
    function
}

/// Checks that each lane stores what the reference interpreter says, under both schemes.
fn check_against_reference(
    statements: &[Statement],
    wave: WaveSize,
    seeds: [u32; LANES],
    live: u64,
) {
    let expected = reference::run(statements, seeds, live);
    for scheme in SCHEMES {
        let function = with_masks(statements, wave, scheme);
        assert_eq!(
            function.to_string().parse::<Function>().unwrap().to_string(),
            function.to_string()
        );
        for skip in [true, false] {
            let stored = wave::run(&function, seeds, live, skip);
            for (lane, (stored, expected)) in stored.iter().zip(&expected).enumerate() {
                let agree = stored.len() == expected.len()
                    && stored
                        .iter()
                        .zip(expected)
                        .all(|(stored, expected)| expected.is_none() || stored == expected);
                assert!(
                    agree,
                    "lane {lane} stores {stored:?}, not {expected:?}, under {scheme:?}\n{function}"
                );
            }
        }
    }
}
