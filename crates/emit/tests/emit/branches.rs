//! Branches reach their targets, however far.

use lanefold_isa::{Instruction, Opcode};

use crate::{emit, listing};

const FILLER: &str = "v0 = v_mov_b32 0\n";

/// The first instruction other than `s_branch` that the branch at `index` leads to.
fn follow(code: &[(usize, Instruction)], mut index: usize) -> Opcode {
    loop {
        let (word, branch) = code[index];
        let displacement = branch.operands().next().and_then(|it| it.immediate()).unwrap() as i16;
        let target = (word + 1).wrapping_add_signed(displacement.into());
        index = code
            .binary_search_by_key(&target, |it| it.0)
            .expect("a branch leads to an instruction");
        if code[index].1.opcode() != Opcode::s_branch {
            return code[index].1.opcode();
        }
    }
}

#[test]
fn long_branches_go_through_trampolines_in_both_directions() {
    let body = format!(
        "p_jump -> b1\nb1:\n v1 = v_not_b32 v1\n p_branch exec -> b2 b3
         b2:\n{}p_jump -> b3
         b3:\n v1 = v_bfrev_b32 v1\n p_branch scc -> b1 b4\nb4:",
        "v0 = v_mov_b32 0x12345\n".repeat(20_000)
    );
    let (_, code) = emit("gfx1030 wave32", &body);
    let find = |opcode| code.iter().position(|it| it.1.opcode() == opcode).unwrap();
    assert_eq!(follow(&code, find(Opcode::s_cbranch_execz)), Opcode::v_bfrev_b32);
    assert_eq!(follow(&code, find(Opcode::s_cbranch_scc1)), Opcode::v_not_b32);
    assert_eq!(follow(&code, find(Opcode::s_branch)), Opcode::v_mov_b32);
}

#[test]
fn rdna1_avoids_the_displacement_0x3f() {
    let body = format!("p_branch scc -> b1 b2\nb1:\n{}p_jump -> b2\nb2:", FILLER.repeat(0x3f));
    assert_eq!(listing("gfx1010 wave32", &body)[..2], ["s_cbranch_scc0 64", "s_nop 0"]);
    assert_eq!(listing("gfx1030 wave32", &body)[0], "s_cbranch_scc0 63");
}

#[test]
fn an_early_exit_exports_what_its_generation_wants() {
    for (configuration, export) in [
        ("gfx900 wave64", "exp null off, off, off, off done vm"),
        ("gfx1100 wave64", "exp mrt0 off, off, off, off done"),
    ] {
        assert_eq!(
            listing(configuration, "p_end_if_none scc"),
            ["s_cbranch_scc0 1", "s_endpgm", "s_mov_b64 exec, 0", export]
        );
    }
}
