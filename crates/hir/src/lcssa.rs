//! Loop-closed SSA (LCSSA): carries values out of loops that lanes leave in different iterations.
//!
//! A vector register keeps what each lane last wrote to it. A scalar register or a lane mask does
//! not: later iterations overwrite it for all lanes. So where such a value is read after its loop,
//! it is first copied to a divergent number, inside the loop.
//!
//! ```text
//! loop                       loop
//!   %i = iadd %n, 1            %i = iadd %n, 1
//!   ...                        %kept = lcssa_copy %i
//! store ... %i                 ...
//!                            store ... %kept
//! ```

use lanefold_entity::SideTable;

use crate::analysis::{Divergence, Nesting};
use crate::edit::Edit;
use crate::ir::*;

/// Whether some value needs a copy.
pub(crate) fn is_needed(body: &Body, divergence: &Divergence) -> bool {
    let mut uses = divergence.temporal_uses.iter();
    uses.any(|&(user, index)| is_overwritten(body, divergence, body.args(user)[index]))
}

pub(crate) fn insert_copies(body: Body, nesting: &Nesting, divergence: &Divergence) -> Body {
    let mut copies = SideTable::<Value, Option<Value>>::new();
    let original = Value::new(body.len());
    let mut edit = Edit::new(body);
    let mut constants = None;
    for &(user, index) in &divergence.temporal_uses {
        let value = edit.body.args(user)[index];
        if value >= original || !is_overwritten(&edit.body, divergence, value) {
            continue;
        }
        let ty = edit.body[value].ty;
        let replacement = if ty == Type::Bool {
            let [zero, one] =
                *constants.get_or_insert_with(|| [0, 1].map(|bit| edit.constant(Type::B32, bit)));
            let copy = *copies[value].get_or_insert_with(|| {
                let number =
                    edit.after(value, Op::Alu(Alu::Select), Type::B32, &[value, one, zero]);
                if divergence.divergent.contains(value) {
                    number
                } else {
                    edit.after(value, Op::LcssaCopy, Type::B32, &[number])
                }
            });
            let position = nesting.use_position(&edit.body, user, index);
            edit.before(position, Op::Alu(Alu::INe), Type::Bool, &[copy, zero])
        } else {
            *copies[value].get_or_insert_with(|| edit.after(value, Op::LcssaCopy, ty, &[value]))
        };
        edit.body.args_mut(user)[index] = replacement;
    }
    edit.finish()
}

fn is_overwritten(body: &Body, divergence: &Divergence, value: Value) -> bool {
    body[value].ty == Type::Bool || !divergence.divergent.contains(value)
}
