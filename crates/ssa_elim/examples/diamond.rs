//! Takes a divergent `if` out of SSA, and prints it before and after.

use lanefold_cfg::Function;

const DIAMOND: &str = "
    lanefold-ir 1 gfx1030 wave64 allocated
    resources sgprs=2 vgprs=2
    entry:
        %x:v1@!v0, %y:v1@!v1 = p_start
        %less:s2@vcc = v_cmp_lt_f32 %y@v1, %x@v0
        %saved:s2@s[0:1] = s_mov_b64 exec
        exec, scc = s_and_b64 exec, %less@vcc
        p_skip exec -> then bypass | lanes then else
    then:
        p_jump -> invert | lanes merge
    bypass:
        p_jump -> invert | lanes none
    invert:
        exec, scc = s_andn2_b64 %saved@s[0:1], exec
        p_jump -> else | lanes none
    else:
        p_jump -> merge
    merge:
        %low:v1@v0 = p_phi %y@v1, %x@v0
        %high:v1@v1 = p_phi %x@v0, %y@v1
        exec = s_mov_b64 %saved@s[0:1]
        p_logical_start
        ds_write_b32 %low@v0, %high@v1
        p_end
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut function: Function = DIAMOND.parse()?;
    println!("{function}");
    lanefold_ssa_elim::run(&mut function)?;
    print!("{function}");
    Ok(())
}
