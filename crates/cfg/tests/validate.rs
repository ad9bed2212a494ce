//! The validator and the parser name each broken rule.

use lanefold_cfg::{Builder, Function};
use lanefold_isa::{Target, WaveSize};

const VALID: &str = "\
lanefold-ir 1 gfx1030 wave32 structured
resources stage=fragment
b0:
    %0:v1@!v0, %1:s1@!s2 = p_start
    %2:s1 = v_cmp_gt_u32 8, %0
    p_branch %2 -> b1 b2
b1: then
    %3:v1 = v_lshlrev_b32 1, %0
    p_jump -> b3
b2: else
    p_jump -> b3
b3: end
    %4:v1 = p_phi %3, %0
    %5:s1, scc = s_add_u32 %1, 1
    %6:s1 = s_cselect_b32 1, 2, scc
    p_end
";

fn complaint(text: &str) -> Option<String> {
    match text.parse::<Function>() {
        Ok(function) => function.validate().err().map(|invalid| invalid.to_string()),
        Err(error) => Some(error.to_string()),
    }
}

#[test]
fn valid_text_prints_as_it_was_read_however_it_was_saved() {
    let saved = format!("\u{feff}{}", VALID.trim_end().replace('\n', "\r\n").replace("    ", "\t"));
    for text in [VALID, &saved, &VALID.to_uppercase()] {
        assert_eq!(complaint(text), None);
        assert_eq!(text.parse::<Function>().unwrap().to_string(), VALID);
    }
}

#[test]
fn each_edit_breaks_its_rule() {
    for (old, new, rule) in [
        ("ir 1", "ir 2", "version 1"),
        ("gfx1030", "gfx900", "a wave size that the target has"),
        ("-> b1 b2", "-> b1 b9", "line 6"),
        ("-> b1 b2", "-> b1", "wrong number of targets"),
        ("    p_end\n", "", "no terminator"),
        ("b2: else", "b2: scope", "do not fit the constructs"),
        ("%3, %0", "%3", "an operand for each predecessor"),
        ("%3, %0", "%3, %3", "%3 is not defined on every path"),
        ("%6:s1", "%5:s1", "%5 is defined twice"),
        ("%5:s1, scc", "%5:s1", "where the hardware writes it"),
        ("2, scc", "2", "must name scc"),
        ("p_jump -> b3", "%7:s1 = s_cselect_b32 1, 2, scc\n p_jump -> b3", "SCC holds nothing"),
        ("p_jump -> b3", "exec_lo = s_mov_b32 1\n p_jump -> b3", "outside all constructs"),
        ("v_lshlrev_b32 1, %0", "v_fma_f32 %1, %2, 1000", "the constant bus"),
        ("v_lshlrev_b32 1, %0", "v_fma_f32 %0, 1000, 2000", "a second literal"),
        ("v_lshlrev_b32 1, %0", "v_fmac_f32 %0, %0, %0", "tied to the result"),
        ("v_lshlrev_b32 1, %0", "v_lshlrev_b32 1, %0, %0", "does not read"),
        ("v_lshlrev_b32 1, %0", "v_cndmask_b32 %0, %0, vcc_lo", "vcc may have been reused"),
        ("v_lshlrev_b32 1, %0", "ds_read_b32 %1", "must be a vector register"),
        ("v_lshlrev_b32 1, %0", "ds_read_b32 %0 ; memory(offset=65536)", "must lie between"),
        ("v_lshlrev_b32 1, %0", "ds_read_b32 %0 ; alu(clamp)", "another kind of instruction"),
        ("v_lshlrev_b32 1, %0", "v_interp_p1_f32 %0 ; interp()", "an operand in m0"),
        ("v_lshlrev_b32 1, %0", "v_movrels_b32 %0", "does not name"),
        ("p_branch %2", "p_branch 5", "all lanes or none"),
        ("%1, 1", "%0, 1", "no vector registers"),
        ("@!s2", "@!s200", "no such register"),
        ("@!s2", "@!s2, %7:s2@!s[2:3]", "two defs demand one register"),
        ("%3:v1", "%3:v1@v4", "not assigned yet"),
        ("1, %0", "%0", "so few operands"),
        ("stage=fragment", "stage=fragment vgprs=257", "more registers than there are"),
        ("stage=fragment", "workgroup_size=1025", "at most 1024 invocations"),
        ("lanefold-ir 1", "lanefold-ir 2 and more", "the newest that this lanefold reads"),
        ("1, %0", "1, v0", "needs a value"),
        ("v_lshlrev_b32", "p_shuffle", "not those that it works in"),
        ("v_lshlrev_b32", "p_reload", "only the allocator"),
    ] {
        assert!(VALID.contains(old), "{old}");
        let said = complaint(&VALID.replacen(old, new, 1)).unwrap_or_default();
        assert!(said.contains(rule), "`{new}` gives `{said}`");
    }
}

#[test]
#[should_panic = "the scope has ended"]
fn a_scope_that_has_ended_does_not_stand_for_the_next() {
    let mut builder = Builder::new(Target::GFX900, WaveSize::Wave64, Default::default());
    let ended = builder.begin_scope();
    builder.end();
    builder.begin_scope();
    builder.exit(ended);
}

#[test]
fn a_wave_size_that_the_target_lacks_is_invalid() {
    let function = Builder::new(Target::GFX900, WaveSize::Wave32, Default::default()).finish();
    assert_eq!(function.validate().unwrap_err().to_string(), "in b0: gfx900 has no wave32");
}
