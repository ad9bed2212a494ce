//! The walk over `hir`, which hands each instruction to the part that selects it.
//!
//! Every part emits through the [`Builder`], and finds the operands of `hir` values in the
//! [`ValueMap`]. Whatever else it needs it gets when it is made, or as an argument.

mod alu;
mod args;
mod clock;
mod control_flow;
mod descriptor;
mod image;
mod launch_lanes;
mod memory;
mod message;
mod product;
mod stage;
mod subgroup;
mod user_table;
mod values;

use lanefold_cfg::Function;
use lanefold_hir::{Analysis, FloatControls, Op, Shader, Value};
use lanefold_ir::{self as ir, Inst, Operand, Pseudo, Resources, SourceLine};
use lanefold_isa::Isa;
use lanefold_object::Interface;

use crate::abi::{Layout, StageInfo};
use crate::builder::{Builder, cross_lane};
use crate::error::{Error, Result};
use crate::options::Options;
use crate::prepass;
use alu::boolean;
use control_flow::ControlFlow;
use descriptor::Descriptors;
use launch_lanes::LaunchLanes;
use memory::addressing::Addressing;
use memory::load_store::LoadStore;
use memory::{atomic, barrier};
use stage::StageIo;
use stage::outputs::Outputs;
use values::ValueMap;

/// Selects all of `shader`, which is launched as `interface` says.
pub(crate) fn run(
    shader: &Shader,
    analysis: &Analysis,
    options: &Options,
    interface: &Interface,
    layout: &Layout,
) -> Result<Function> {
    let (body, isa) = (&shader.body, Isa::new(options.target, options.wave));
    let mut builder = Builder::new(isa, resources(interface, layout), body.len());
    let bld = &mut builder;
    let values = &mut ValueMap::new(body, analysis, prepass::run(body, analysis, options));
    if options.target.has(lanefold_isa::Feature::UnifiedRegisterFile) {
        values.count_sum_registers();
    }
    let (sgprs, mut vgprs) = args::define(bld, interface);
    let launch_lanes = LaunchLanes::start(bld, values, interface, &mut vgprs);
    let descriptors = Descriptors::new(&shader.interface, layout, options, &sgprs);
    let mut selector = Selector {
        floats: shader.interface.floats,
        control_flow: ControlFlow::default(),
        launch_lanes,
        descriptors: &descriptors,
        addressing: Addressing::new(options, interface, layout, &sgprs, &descriptors),
        load_store: LoadStore::new(options, interface, layout, &sgprs),
        stage: StageIo::new(&shader.interface, interface, options, &sgprs, vgprs),
        outputs: Outputs::new(&shader.interface.outputs),
    };

    for value in body.values() {
        // A value that was folded into an earlier instruction has its operand already.
        if values.get(value).is_none() {
            values.advance_to(value);
            bld.set_line(body[value].line.and_then(|it| SourceLine::new(it.index() as u32 + 1)));
            selector.select(bld, values, value)?;
        }
    }
    bld.set_line(None);
    selector.stage.epilogue(bld, values, &selector.outputs);
    Ok(builder.finish())
}

/// The parts that have state. Only the dispatch below sees them all.
struct Selector<'a> {
    floats: FloatControls,
    control_flow: ControlFlow,
    launch_lanes: LaunchLanes,
    descriptors: &'a Descriptors<'a>,
    addressing: Addressing<'a>,
    load_store: LoadStore<'a>,
    stage: StageIo<'a>,
    outputs: Outputs<'a>,
}

impl Selector<'_> {
    fn select(&mut self, bld: &mut Builder, values: &mut ValueMap, value: Value) -> Result<()> {
        let args = values.args(value);
        let result = match values.op(value) {
            Op::Alu(op) => alu::select(bld, values, &self.floats, value, op),
            Op::BuiltIn(built_in) => self.stage.built_in(bld, built_in)?,
            Op::Input(slot) => self.stage.input(bld, slot, values.ty(value), None)?,
            Op::Interpolate(slot) => {
                let barycentrics = values.args_array(value).map(|it| values.vgpr_operand(bld, it));
                self.stage.input(bld, slot, values.ty(value), Some(barycentrics))?
            }
            Op::InputAt(slot, corner) => {
                self.stage.input_at(bld, slot, values.ty(value), corner)?
            }
            Op::StructureAddress => self.descriptors.structure_address(bld, values, value),
            Op::Clock(scope) => clock::read(bld, scope),
            Op::SamplePosition(axis) => {
                let sample = values.operand(bld, args[0]);
                self.stage.sample_position(bld, sample, axis)?
            }
            Op::Derivative(derivative) => subgroup::derivative(bld, values, args[0], derivative),
            Op::Subgroup(op) => subgroup::select(bld, values, value, op),
            Op::Dot(formats) => {
                let sources = values.args_array(value).map(|it| values.operand(bld, it));
                product::dot(bld, sources, formats)
            }
            Op::Widen(from) => {
                let source = values.operand(bld, args[0]);
                product::widen(bld, source, from)
            }
            Op::Narrow(to) => product::narrow(bld, values, [args[0]; 2], to),
            Op::LcssaCopy => values.vgpr_operand(bld, args[0]),
            Op::Array(array) => self.addressing.array_base(bld, &values.body().arrays[array]),
            Op::LaneIndex => {
                let base = values.operand(bld, args[0]);
                cross_lane::mbcnt(bld, [Operand::constant(u32::MAX); 2], base)
            }
            Op::FirstLanes(_) if !self.launch_lanes.sets_exec() => {
                launch_lanes::mask(bld, values, value)
            }
            Op::IsHelper => bld.pseudo(Pseudo::IsHelper, bld.lane_mask_class(), &[]),
            _ => return self.select_statement(bld, values, value),
        };
        values.define(bld, value, result);
        Ok(())
    }

    /// Selects what has no result, or defines its results itself.
    fn select_statement(
        &mut self,
        bld: &mut Builder,
        values: &mut ValueMap,
        value: Value,
    ) -> Result<()> {
        let (args, addressing) = (values.args(value), &self.addressing);
        match values.op(value) {
            Op::MultiAlu(op) => alu::carry::select(bld, values, value, op),
            Op::Descriptor(_) => self.descriptors.select(bld, values, value),
            Op::BufferSize => self.descriptors.buffer_size(bld, values, value),
            Op::Load(access) => self.load_store.load(bld, values, addressing, value, access),
            Op::Store(access) => self.load_store.store(bld, values, addressing, value, access),
            Op::Atomic(op, _) => atomic::select(bld, values, addressing, value, op)?,
            Op::Image(op) => image::select(bld, values, self.descriptors, &self.floats, value, op)?,
            Op::IntersectRay => image::intersect_ray(bld, values, value),
            Op::Matrix(matrix) => product::matrix(bld, values, value, matrix),
            Op::Barrier(op) => barrier::select(bld, op),
            Op::BeginInterlock => self.stage.begin_interlock(bld)?,
            Op::Output(output) => self.outputs.record(output, args[0]),
            Op::Attribute(_) => self.stage.fetch_attributes(bld, values, value)?,
            Op::Ring(ring) => values.set(value, addressing.ring_descriptor(bld, ring)),
            Op::Export(export) => stage::export::select(bld, values, export, args),
            Op::Message(message) => {
                let payload = values.operand(bld, args[0]);
                message::select(bld, message, payload);
            }
            Op::If(_)
                if self.launch_lanes.sets_exec()
                    && values.is_divergent(args[0])
                    && values.get(args[0]).is_none() =>
            {
                launch_lanes::set_exec(bld, values, args[0]);
                self.control_flow.begin_if_scc(bld, values, value);
                self.launch_lanes.enter(bld, values, value);
            }
            op @ (Op::LoadInput(_)
            | Op::LoadOutput(_)
            | Op::StoreOutput(_)
            | Op::EmitVertex(_)
            | Op::EndPrimitive(_)
            | Op::Call(_)
            | Op::LoadRay(_)
            | Op::StoreRay(_)
            | Op::SetMeshOutputs
            | Op::EmitMeshTasks) => return Err(Error::Unsupported(op.to_string())),
            Op::Discard => kill(bld, values, Pseudo::Discard, args[0]),
            Op::Demote => kill(bld, values, Pseudo::Demote, args[0]),
            op if op.is_control() => self.control_flow.select(bld, values, value),
            // A constant becomes an operand where it is used.
            _ => {}
        }
        Ok(())
    }
}

/// A discard or a demote of the lanes in which `condition` is true.
fn kill(bld: &mut Builder, values: &ValueMap, pseudo: Pseudo, condition: Value) {
    let lanes = boolean::lane_mask(bld, values, condition);
    bld.push(Inst::new(pseudo, &[], &[lanes]));
}

fn resources(interface: &Interface, layout: &Layout) -> Resources {
    let resources =
        Resources::default().lds_bytes(interface.lds_bytes).scratch_bytes(layout.scratch_bytes);
    match StageInfo::of(interface) {
        StageInfo::Compute(compute) => {
            let invocations: u32 = compute.workgroup_size.into_iter().flatten().product();
            resources.stage(ir::Stage::Compute).workgroup_size(invocations)
        }
        StageInfo::Geometry => {
            resources.stage(ir::Stage::Vertex).workgroup_size(layout.group_lanes.unwrap_or(0))
        }
        StageInfo::Fragment(_) => resources.stage(ir::Stage::Fragment),
    }
}
