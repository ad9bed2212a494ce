//! A flag that cannot apply is an error.

use crate::desk::Desk;

#[test]
fn a_flag_needs_a_target_and_an_input_that_can_use_it() {
    let desk = Desk::new();
    desk.succeeds("compile leaves.wgsl collatz.spv -t gfx900 --scalar-stores --no-bounds-checks");
    desk.fails("compile leaves.wgsl -t gfx1030 --scalar-stores", 2, "GFX8 or GFX9");
    desk.fails("stats collatz.spv -t gfx900 --scalar-stores", 2, "no input is a fragment shader");
    desk.fails("report leaves.wgsl -t gfx1100 --legacy-vertex", 2, "GFX10 or GFX10.3");
    desk.fails("report leaves.wgsl -t gfx1030 --legacy-vertex", 2, "no input is a vertex shader");
    desk.fails("compile collatz.spv -t gfx900 --no-bounds-checks", 2, "no input is WGSL");
    desk.fails("compile leaves.wgsl -t gfx900 --shift-registers", 2, "no input is HLSL");
    desk.fails("compile leaves.wgsl -t gfx900 --primitive-id", 2, "no input is a vertex shader");
    desk.fails("compile collatz.spv -t gfx900 --no-second-source", 2, "no input is a fragment");
    desk.fails("compile collatz.spv -t gfx900 --no-opt --print-after polish", 1, "does not run");

    desk.write("draws.amber", crate::read("tests/shaders/wgsl/discard.amber"));
    desk.write("computes.amber", crate::read("tests/shaders/collatz.amber"));
    desk.succeeds("run draws.amber computes.amber -t all --scalar-stores --legacy-vertex");
    desk.fails("run computes.amber -t all --legacy-vertex", 2, "no input is a vertex shader");
}

#[test]
fn machine_ir_takes_only_the_flags_of_passes_still_to_come() {
    let desk = Desk::new();
    desk.succeeds("compile collatz.spv -t gfx1030 --print-after isel -o early.lf");
    desk.succeeds("compile collatz.spv -t gfx1030 -o late.lf");
    for flag in ["--robust", "--entry main", "--spec 0=1", "--legacy-vertex"] {
        desk.fails(&format!("compile early.lf -t gfx1030 {flag}"), 2, "cannot apply");
    }
    for flag in ["--exec-masks restore", "--max-vgprs 32", "--max-sgprs 64", "--no-opt"] {
        desk.succeeds(&format!("compile early.lf -t gfx1030 {flag}"));
        desk.fails(&format!("compile late.lf -t gfx1030 {flag}"), 2, "cannot apply");
    }
    desk.fails("compile early.lf collatz.spv -t gfx1030 --robust -o out", 1, "early.lf: --robust");
    assert!(desk.path("out/collatz.elf").exists() && !desk.path("out/early.elf").exists());
}

/// `collatz` in either byte order, with its 3 as the specialization constant 9, `factor`.
fn write_specializable(desk: &Desk) {
    const NAME: u32 = 5;
    const CONSTANT: u32 = 43;
    const SPEC_CONSTANT: u32 = 50;
    const DECORATE: u32 = 71;
    const SPEC_ID: u32 = 1;
    let opening = |opcode| 4 << 16 | opcode;
    let mut words = crate::sample("collatz");
    let constant =
        words.windows(4).position(|it| it[0] == opening(CONSTANT) && it[3] == 3).unwrap();
    words[constant] = opening(SPEC_CONSTANT);
    let (id, [fact, or]) = (words[constant + 2], [*b"fact", *b"or\0\0"].map(u32::from_le_bytes));
    let preamble = words.iter().position(|&word| word == opening(DECORATE)).unwrap();
    words.splice(
        preamble..preamble,
        [opening(NAME), id, fact, or, opening(DECORATE), id, SPEC_ID, 9],
    );
    desk.write_words("a.spv", &words);
    desk.write_words("swapped.spv", &words.iter().map(|it| it.swap_bytes()).collect::<Vec<_>>());
}

#[test]
fn spec_names_a_constant_of_some_input() {
    let desk = Desk::new();
    write_specializable(&desk);
    for rest in ["a.spv --spec 9=4661", "swapped.spv collatz.wgsl --spec factor=4661"] {
        assert!(desk.succeeds(&format!("compile -t gfx1030 {rest}")).contains("0x1235"));
    }
    desk.fails(
        "compile a.spv collatz.wgsl -t gfx1030 --spec 8=1 -o out",
        2,
        "--spec 8 cannot apply",
    );
    assert!(!desk.path("out").exists());
    desk.fails("stats a.spv -t gfx1030 --spec fctor=1", 2, "of that name");
    desk.fails("stats a.spv absent.spv -t gfx1030 --spec fctor=1", 1, "absent.spv");
}

#[test]
fn machine_ir_with_no_interface_is_listed_but_gets_no_object() {
    let desk = Desk::new();
    desk.write(
        "bare.lf",
        "lanefold-ir 1 gfx900 wave64 structured
        b0:
            %p:s2@!s[0:1], %id:v1@!v0 = p_start
            global_store_dword %id, 1000, %p
            p_end",
    );
    desk.succeeds("compile bare.lf -t gfx900 --validate");
    desk.succeeds("stats bare.lf -t gfx900");
    desk.fails("compile bare.lf -t gfx900 -o bare.elf", 1, "p_start takes s[0:1]");
    desk.fails("compile bare.lf -t gfx900 --emit json", 1, "no launch by the shader's interface");
}
