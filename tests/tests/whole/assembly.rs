//! `lanefold asm` and `lanefold disasm`.

use crate::desk::Desk;

#[test]
fn any_words_come_back_through_text() {
    let desk = Desk::new();
    let words: Vec<_> = (0..10_000u32).map(|index| index.wrapping_mul(0x9e37_79b9)).collect();
    desk.write_words("a.bin", &words);
    for target in ["gfx600", "gfx1200"] {
        desk.succeeds(&format!("disasm a.bin --target {target} -o a.s"));
        desk.succeeds(&format!("asm a.s --target {target} -o b.bin"));
        assert_eq!(desk.read("b.bin"), desk.read("a.bin"));
    }
}

#[test]
fn every_bad_line_is_shown_and_nothing_is_written() {
    let desk = Desk::new();
    desk.write("a.s", "\u{feff}V_AD_F32 v0, v1, v2\r\ns_nop 0\r\ns_mov_b64 s[1:2], 0\r\n");
    desk.write("a.bin", "kept");
    let ran = desk.fails("asm a.s --target gfx900 -o a.bin", 1, "did you mean `v_add_f32`?");
    assert!(ran.err.contains("a.s:1:1") && ran.err.contains("a.s:3:11"), "{}", ran.err);
    assert_eq!(desk.read("a.bin"), b"kept");
}

#[test]
fn the_wave_size_is_checked_only_if_it_is_given() {
    let desk = Desk::new();
    desk.write("a.s", "v_cmp_eq_u32 vcc, v0, v1");
    desk.succeeds("asm a.s --target gfx1030 -o a.bin");
    desk.fails("asm a.s --target gfx1030 --wave 32 -o a.bin", 1, "1 register wide");
    assert!(desk.succeeds("disasm a.bin --target gfx1030").contains("vcc_lo,"));
    assert!(desk.succeeds("disasm a.bin --target gfx1030 --wave 64").contains("vcc,"));
}

#[test]
fn what_cannot_be_disassembled_is_refused() {
    let desk = Desk::new();
    desk.write("odd.bin", [0; 5]);
    desk.fails("disasm odd.bin", 2, "give --target");
    desk.fails("disasm odd.bin --target gfx900", 1, "4-byte words");
    desk.succeeds("compile collatz.spv --target gfx900 -o a.elf");
    desk.fails("disasm a.elf --target gfx1030", 1, "the code is for gfx900");
    desk.write("cut.elf", &desk.read("a.elf")[..100]);
    desk.fails("disasm cut.elf", 1, "malformed");
}
