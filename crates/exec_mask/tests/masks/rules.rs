//! A program for each numbered rule in `docs/divergence.md`.

use lanefold_isa::WaveSize;

use crate::program::{Statement, parse};
use crate::{SCHEMES, check_against_reference, with_masks, with_switches};

/// Parses a program, and checks it against the reference on quads with none to three helpers.
fn checked(text: &str) -> Vec<Statement> {
    let statements = parse(&mut text.split_whitespace());
    for run in 0..8 {
        let seeds =
            std::array::from_fn(|lane| (lane as u32 + 16 * run).wrapping_mul(0x85eb_ca6b) >> 3);
        for wave in [WaveSize::Wave32, WaveSize::Wave64] {
            check_against_reference(&statements, wave, seeds, 0b1111_0111_1001_0010);
        }
    }
    statements
}

fn switches(text: &str) -> String {
    let mut function = with_switches(&checked(text), WaveSize::Wave64);
    function.renumber_values();
    format!("// {text}\n{function}")
}

fn masks(text: &str, wave: WaveSize) -> String {
    let statements = checked(text);
    SCHEMES
        .map(|scheme| format!("// {scheme:?}: {text}\n{}", with_masks(&statements, wave, scheme)))
        .join("\n")
}

macro_rules! rules {
    ($($name:ident: $text:expr,)*) => {$(
        #[test]
        fn $name() {
            insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
                insta::assert_snapshot!($text);
            });
        }
    )*};
}

use WaveSize::{Wave32, Wave64};

rules! {
    w1_need_flows_through_operands_phis_and_private_memory: switches("hash swap_private if v { hash } swap_private derivative hash store"),
    w2_stores_are_exact: switches("store hash store derivative"),
    w3_scalar_code_passes_the_need_on: switches("scope { loop { if done { exit 1 } hash } } derivative"),
    w4_branches_that_control_wqm_code: switches("scope { if v { exit 1 } derivative if v { exit 1 } store }"),
    w5_a_loop_without_wqm_code_runs_in_exact_mode: switches("if v { scope { loop { if done { exit 1 } } } derivative }"),
    w5_even_if_it_leaves_a_wqm_scope: masks("scope { derivative loop { store if done { exit 1 } } }", Wave64),
    w6_one_mode_needs_no_switch: switches("hash if v { store }"),
    w6_wqm_is_left_for_good: switches("derivative if v { hash store }"),
    w7_discard_keeps_the_wqm_mask: masks("discard v store derivative", Wave64),
    w8_helpers_have_a_logical_edge_around_an_exact_region: masks("hash store derivative", Wave64),
    e1_switches_inside_a_branch: masks("if v { store derivative }", Wave64),
    e2_uniform_if: masks("if u { hash } else { store } store", Wave64),
    e2_divergent_if: masks("if v { hash } else { store } store", Wave64),
    e3_header_phis_only_for_changed_masks: masks("if v { scope { loop { if done { exit 1 } store } } }", Wave64),
    e4_break_and_continue: masks("scope { loop { if done { exit 1 } scope { if v { store exit 1 } if v { exit 2 } } hash } }", Wave64),
    e5_a_loop_ends_with_its_last_lane: masks("if v { loop { discard done store } } store", Wave64),
    e6_discard_at_depth: masks("if v { hash if v { discard b } store } store", Wave64),
    e6_demote_goes_on_as_helper: masks("if v { demote v } derivative", Wave64),
    e6_demote_in_an_exact_region: masks("store demote v store derivative", Wave64),
    e7_the_wave_ends_early: masks("discard v store", Wave64),
    e8_helper_queries: masks("demote v is_helper was_helper", Wave64),
    e9_boolean_phis: masks("scope { loop { hash set_b v if done { exit 1 } } } if b { store }", Wave64),
    e10_wave32: masks("if v { hash } else { demote v } derivative", Wave32),
    p1_a_phi_defines_exec: masks("scope { if v { if u { exit 1 } store } store }", Wave64),
}
