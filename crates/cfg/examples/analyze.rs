//! Reads a loop as text, and prints each block's dominator, loop depth and live registers.

use lanefold_cfg::{Dominators, Function, Graph, Liveness, Loops};

const SHADER: &str = "
lanefold-ir 1 gfx1030 wave32 structured
entry:
    %id:v1@!v0 = p_start
    p_jump -> before
before: scope
    p_jump -> header
header: loop
    %x:v1 = p_phi %id, %half
    %done:s1 = v_cmp_eq_u32 0, %x
    p_branch %done -> leave stay
leave: then
    p_jump -> after
stay: else
    p_jump -> latch
latch: end
    %half:v1 = v_lshrrev_b32 1, %x
    p_jump -> header
after: end end
    p_end
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut function: Function = SHADER.parse()?;
    function.validate()?;

    let liveness = Liveness::of(&mut function);
    let (dominators, loops) = (Dominators::of(&function, Graph::Logical), Loops::of(&function));
    for block in function.blocks() {
        let (dominator, live) = (dominators.immediate_dominator(block), liveness.demand_out(block));
        println!(
            "{block}: dominator {dominator:?}, loop depth {}, {} VGPRs live at its end",
            loops.depth(block),
            live.vgprs()
        );
    }
    Ok(())
}
