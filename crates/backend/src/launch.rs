//! Checks that a launch by the interface is one that the chip can make, and gives the code all that
//! it takes.

use lanefold_cfg::Function;
use lanefold_ir::{Def, Inst, Pseudo, Reg, Storage};
use lanefold_isa::{Feature, Quirk, Target, Unit};
use lanefold_object::{Abi, Interface, Stage, UserData, VertexPipeline};

use crate::error::Error;
use crate::machine_shader::MachineShader;

pub(crate) fn check(shader: &MachineShader) -> Result<(), Error> {
    let MachineShader { function, interface, .. } = shader;
    check_user_sgprs(interface, function.target())?;
    check_stage(interface, function)?;
    check_inputs(function, interface)?;
    check_memory(function)
}

fn require(condition: bool, rule: impl std::fmt::Display) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(Error::invalid(rule)) }
}

fn check_user_sgprs(interface: &Interface, target: Target) -> Result<(), Error> {
    let most = target.max_user_sgprs(!matches!(interface.stage, Stage::Compute(_)));
    require(
        interface.user_sgpr_count() <= most,
        format_args!("this stage has {most} user SGPRs at most on {target}"),
    )?;
    let mut next = interface.first_user_sgpr();
    for sgpr in &interface.user_sgprs {
        require(
            sgpr.register == next,
            format_args!("user SGPRs leave no gaps, so {:?} must be in s{next}", sgpr.content),
        )?;
        next += sgpr.content.dwords();
    }
    if interface.abi == Abi::Hsa {
        let mut order = UserData::HSA_ORDER.iter();
        let contents = interface.user_sgprs.iter().map(|sgpr| sgpr.content);
        let mut rest = contents.skip_while(|content| order.any(|it| it == content));
        require(
            rest.all(|content| content == UserData::Padding),
            format_args!(
                "under HSA the user SGPRs are some of {:?}, in that order",
                UserData::HSA_ORDER
            ),
        )?;
    }
    Ok(())
}

fn check_stage(interface: &Interface, function: &Function) -> Result<(), Error> {
    let target = function.target();
    match (&interface.stage, interface.abi) {
        (Stage::Compute(_), Abi::Hsa) => {
            let most = target.max_concurrent_workgroup_size();
            let rule =
                format_args!("under HSA a workgroup of more than {most} could hang {target}");
            require(function.resources().workgroup_size <= most, rule)
        }
        (_, Abi::Hsa) => Err(Error::invalid("HSA has only compute kernels")),
        (Stage::Fragment(fragment), _) => require(
            fragment.inputs.has_required_barycentrics(),
            "a pixel shader must enable some barycentrics, and for the position's W perspective ones",
        ),
        (Stage::Vertex(vertex), _) => {
            let exists = match vertex.pipeline {
                VertexPipeline::NggAttributeRing => target.has(Feature::AttributeRing),
                _ if target.has(Feature::AttributeRing) => false,
                VertexPipeline::Legacy => true,
                _ => target.has(Feature::Ngg) && !target.has(Quirk::UnreliableNgg),
            };
            require(
                exists,
                format_args!("{target} cannot run a vertex shader as {:?}", vertex.pipeline),
            )
        }
        (Stage::Local(_) | Stage::Export(_), _) => require(
            !target.has(Feature::MergedStages),
            format_args!("{target} runs the LS and ES stages only as part of the next"),
        ),
        (Stage::Hull(_) | Stage::Geometry(_), _) => require(
            interface.is_merged() == target.has(Feature::MergedStages),
            "the HS and GS stages run two shaders from GFX9 on, and one before",
        ),
        _ => Ok(()),
    }
}

/// Each register that `p_start` defines and something reads must have been filled.
fn check_inputs(function: &Function, interface: &Interface) -> Result<(), Error> {
    let Some(start) = function.insts().next().filter(|inst| inst.is(Pseudo::Start)) else {
        return Ok(());
    };
    let target = function.target();
    let sgprs = interface.launch_sgprs(target, function.resources().scratch_bytes > 0);
    let is_padding = |index| {
        interface
            .user_sgprs
            .iter()
            .any(|it| (it.register, it.content) == (index, UserData::Padding))
    };
    let is_filled = |reg: Reg| match reg.is_vgpr() {
        true => reg.index() < interface.launch_vgprs(target),
        // GFX12 passes the workgroup's id in trap temporaries.
        false if (Reg::VCC.plus(2)..Reg::M0).contains(&reg) => {
            target.has(Feature::ArchitectedWorkgroupIds)
        }
        false => reg.number() < sgprs && !is_padding(reg.index()),
    };
    let is_read = |def: &Def| match def.value() {
        Some(value) => function.insts().flat_map(Inst::used_values).any(|it| it == value),
        None => !def.is_dead() && !def.is_exec(),
    };
    let mut unfilled = start.defs().iter().filter_map(|def| {
        let range = def.reg_range()?;
        (!range.numbers().map(Reg::new).all(is_filled) && is_read(def)).then_some(range)
    });
    unfilled.next().map_or(Ok(()), |range| {
        Err(Error::invalid(format_args!(
            "p_start takes {range}, which no launch by the shader's interface fills; \
             declare it there, in text with an `//! interface` line"
        )))
    })
}

/// Accesses beyond what a wave is given are dropped without a word.
fn check_memory(function: &Function) -> Result<(), Error> {
    let resources = function.resources();
    let accesses = |unit| {
        let mut insts = function.insts().filter(|inst| inst.storage() != Storage::empty());
        let is_gds = |inst: &Inst| inst.detail().memory().is_some_and(|memory| memory.gds);
        insts.any(|inst| !is_gds(inst) && inst.opcode().is_some_and(|opcode| opcode.unit() == unit))
    };
    require(
        resources.lds_bytes > 0 || !accesses(Unit::Lds),
        "the shader uses LDS, but `lds_bytes` is zero",
    )?;
    require(
        resources.scratch_bytes > 0 || !accesses(Unit::Scratch),
        "the shader uses scratch memory, but `scratch_bytes` is zero",
    )
}
