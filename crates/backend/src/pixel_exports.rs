//! The last export of a pixel wave, which tells the hardware that it is done and which pixels live.

use lanefold_cfg::{Block, ConstructKind, Constructs, Form, Function, Graph};
use lanefold_entity::SideTable;
use lanefold_ir::{Inst, Pseudo};
use lanefold_isa::Opcode;
use lanefold_object::FragmentStage;

use crate::error::Error;

/// Checks the exports of a pixel shader, and has the last carry the valid mask. A shader with none
/// gets a null export, if the hardware would wait for one.
pub(crate) fn complete(function: &mut Function, fragment: &FragmentStage) -> Result<(), Error> {
    if function.insts().any(|inst| inst.is(Opcode::exp)) {
        check_every_path(function)?;
        check_is_uniform(function)?;
        set_valid_mask(function);
    } else if fragment.must_export(function.target()) {
        add_null_export(function, fragment);
    }
    Ok(())
}

fn is_done(inst: &Inst) -> bool {
    inst.detail().export().is_some_and(|export| export.done)
}

fn require(condition: bool, block: Block, rule: &str) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(Error::invalid(format_args!("in {block}: {rule}"))) }
}

/// Each path of the wave has one export that is `done`, and neither exports nor kills after it.
fn check_every_path(function: &Function) -> Result<(), Error> {
    const ONCE: &str = "a pixel shader's last export must be `done`, on every path";
    let mut done_on_entry = SideTable::<Block, Option<bool>>::new();
    done_on_entry[Function::ENTRY] = Some(false);
    for block in function.blocks() {
        let Some(mut done) = done_on_entry[block] else { continue };
        for inst in function[block].insts() {
            let rule = "a pixel shader can neither export nor discard after its `done` export";
            require(!(done && (inst.kills_pixels() || inst.is(Opcode::exp))), block, rule)?;
            require(done || !inst.is(Pseudo::End), block, ONCE)?;
            done |= is_done(inst);
        }
        for &next in function[block].successors(Graph::Linear) {
            require(*done_on_entry[next].get_or_insert(done) == done, next, ONCE)?;
        }
    }
    Ok(())
}

/// Where lanes may part, the wave takes the paths of them all.
fn check_is_uniform(function: &Function) -> Result<(), Error> {
    if function.form() != Form::Structured {
        return Ok(());
    }
    let constructs = Constructs::of(function).map_err(Error::invalid)?;
    let mut blocks = function.blocks().filter(|&block| function[block].insts().iter().any(is_done));
    blocks.try_for_each(|block| {
        let mut kinds = constructs.around(block).map(|construct| constructs[construct].kind());
        let rule = "a `done` export may stand in no construct but an `if` on SCC";
        require(kinds.all(|kind| kind == ConstructKind::UniformIf), block, rule)
    })
}

fn set_valid_mask(function: &mut Function) {
    for block in function.blocks() {
        for inst in function[block].insts_mut() {
            if let Some(export) = inst.detail().export().filter(|export| export.done) {
                inst.set_detail(export.valid_mask(true));
            }
        }
    }
}

fn add_null_export(function: &mut Function, fragment: &FragmentStage) {
    let export = Inst::null_export(fragment.null_export_target(function.target()));
    for block in function.blocks() {
        let insts = function[block].insts_mut();
        if insts.last().is_some_and(|inst| inst.is(Pseudo::End)) {
            insts.insert(insts.len() - 1, export.clone());
        }
    }
}
