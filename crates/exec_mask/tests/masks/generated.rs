//! Property tests on generated programs.

use lanefold_isa::WaveSize;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::program::{Condition, Statement};
use crate::reference::LANES;

fn condition() -> impl Strategy<Value = Condition> + Clone {
    prop_oneof![
        4 => (0..8u32).prop_map(Condition::Bit),
        1 => Just(Condition::Boolean),
        2 => any::<bool>().prop_map(Condition::Uniform),
    ]
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    let exit = (1..4usize).prop_map(Statement::Exit);
    let leaf = prop_oneof![
        3 => Just(Statement::Hash),
        3 => Just(Statement::Store),
        1 => Just(Statement::Derivative),
        1 => Just(Statement::SwapPrivate),
        2 => condition().prop_map(Statement::SetBoolean),
        1 => any::<bool>().prop_map(|at_launch| Statement::QueryHelper { at_launch }),
        1 => condition().prop_map(Statement::Discard),
        1 => condition().prop_map(Statement::Demote),
        1 => exit.clone(),
        2 => (condition(), exit.clone()).prop_map(|(it, exit)| Statement::If(it, vec![exit], vec![])),
    ];
    let statement = leaf.prop_recursive(5, 60, 3, move |inner| {
        let body = prop::collection::vec(inner, 0..5);
        let last_iteration = prop_oneof![4 => exit.clone(), 1 => Just(Statement::Discard(Condition::Uniform(true)))];
        prop_oneof![
            3 => (condition(), body.clone(), body.clone()).prop_map(|(it, a, b)| Statement::If(it, a, b)),
            2 => body.clone().prop_map(Statement::Scope),
            2 => (body.clone(), last_iteration, body).prop_map(|(before, last_iteration, after)| {
                let test = Statement::If(Condition::TripCountReached, vec![last_iteration], vec![]);
                Statement::Scope(vec![Statement::Loop([before, vec![test], after].concat())])
            }),
        ]
    });
    // Three scopes around it all give every exit somewhere to go.
    prop::array::uniform4(prop::collection::vec(statement, 0..3))
        .prop_map(|[core, rest @ ..]| {
            rest.into_iter()
                .fold(core, |inside, after| [vec![Statement::Scope(inside)], after].concat())
        })
        .prop_map(|all| {
            vec![
                Statement::Scope(vec![Statement::Scope(vec![Statement::Scope(all)])]),
                Statement::Store,
            ]
        })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_lane_does_what_the_reference_does(
        statements in statements(),
        seeds in any::<[u32; LANES]>(),
        live in 1..1u64 << LANES,
        wave in prop::sample::select(&[WaveSize::Wave32, WaveSize::Wave64][..]),
    ) {
        crate::check_against_reference(&statements, wave, seeds, live);
    }
}
