//! Whatever arithmetic compiles with VGPRs for sources also does with SGPRs and constants.

use lanefold_backend::cfg::Builder;
use lanefold_backend::ir::{
    Bank, Def, Detail, Dpp, Encoder, Inst, Operand, Pseudo, RegClass, Resources, Sdwa,
};
use lanefold_backend::isa::{Accepts, Encoding, Implicit, Isa, Opcode, Slot, Target, Type, Unit};
use lanefold_backend::object::{Abi, Interface, Stage};
use lanefold_backend::{Backend, Error, MachineShader, Options};

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// In a VGPR, if the slot takes one.
    Natural,
    Sgpr,
    Inline,
    Literal,
}

use Kind::*;

/// Among them, each pair of sources has each pair of scalar kinds.
const SOURCES: [[Kind; 4]; 12] = [
    [Sgpr, Sgpr, Sgpr, Sgpr],
    [Sgpr, Inline, Inline, Inline],
    [Sgpr, Literal, Literal, Literal],
    [Inline, Sgpr, Inline, Literal],
    [Inline, Inline, Literal, Sgpr],
    [Inline, Literal, Sgpr, Inline],
    [Literal, Sgpr, Literal, Inline],
    [Literal, Inline, Sgpr, Literal],
    [Literal, Literal, Inline, Sgpr],
    [Literal, Natural, Natural, Natural],
    [Natural, Literal, Natural, Natural],
    [Natural, Natural, Literal, Natural],
];

#[test]
fn any_source_may_be_scalar_or_constant() {
    let mut backend = Backend::new();
    let (mut tried, mut failures) = (0, Vec::new());
    for (target, wave) in Target::compute_configurations() {
        let isa = Isa::new(target, wave);
        for (opcode, detail) in distinct_shapes(isa) {
            let mut compile = |sources| compile(&mut backend, isa, opcode, detail, sources);
            if compile(&[[Natural; 4]]).is_ok() {
                tried += 1;
                failures.extend(
                    compile(&SOURCES).err().map(|error| format!("{target} {wave}: {error}")),
                );
            }
        }
    }
    assert_eq!(failures, [""; 0]);
    assert!(tried > 1500, "only {tried} opcodes compile at all");
}

/// One opcode for each shape of operands that the target has, plain and with DPP and SDWA.
fn distinct_shapes(isa: Isa) -> Vec<(Opcode, Detail)> {
    let mut seen = std::collections::HashSet::new();
    let mut shapes = Vec::new();
    for opcode in Opcode::all().filter(|it| matches!(it.unit(), Unit::ScalarAlu | Unit::VectorAlu))
    {
        let slots = isa
            .forms(opcode)
            .flat_map(|form| form.slots().map(move |slot| (form.encoding(), slot)));
        let slots = Vec::from_iter(
            slots.map(|(encoding, it)| (encoding, it.accepts(), it.ty(), it.dwords())),
        );
        let implicit =
            (isa.implicit_reads(opcode), isa.implicit_writes(opcode), isa.ties_result(opcode));
        if isa.has(opcode) && seen.insert((slots, implicit, isa.constant_bus_limit(opcode))) {
            let has = |encoding| isa.form(opcode, encoding).is_some();
            shapes.push((opcode, Detail::None));
            shapes.extend(
                (has(Encoding::Dpp) || has(Encoding::Vop3Dpp))
                    .then_some((opcode, Dpp::default().into())),
            );
            shapes.extend(has(Encoding::Sdwa).then_some((opcode, Sdwa::default().into())));
        }
    }
    shapes
}

/// Compiles an instruction for each row of `sources`.
fn compile(
    backend: &mut Backend,
    isa: Isa,
    opcode: Opcode,
    detail: Detail,
    sources: &[[Kind; 4]],
) -> Result<(), Error> {
    let mut b = Builder::new(isa.target(), isa.wave(), Resources::default().workgroup_size(1));
    for &kinds in sources {
        let inst = instruction(&mut b, isa, opcode, kinds);
        b.push(inst.with(detail));
    }
    let interface = Interface::new("main", Abi::Vulkan, Stage::Compute(Default::default()));
    backend
        .compile(MachineShader::new(b.finish(), interface), &Options::default().optimize(false))
        .map(drop)
}

fn instruction(b: &mut Builder, isa: Isa, opcode: Opcode, kinds: [Kind; 4]) -> Inst {
    let form = Encoder::new(isa, opcode).expect("the target has it").form();
    let mut inst = Inst::new(opcode, &[], &[]);
    Encoder::def_slots(form).for_each(|slot| inst.push_def(b.new_def(class(slot))));
    let tied = Encoder::def_slots(form).next().filter(|_| isa.ties_result(opcode));
    for (index, slot) in Encoder::operand_slots(form).chain(tied).enumerate() {
        let is_field = !slot.accepts().intersects(Accepts::VGPR | Accepts::SGPR | Accepts::VCC);
        let scalar = class(slot).in_bank(Bank::Scalar);
        let literal = 1000 + index as i32;
        inst.push_operand(match kinds[index] {
            _ if is_field => Operand::constant(1),
            Natural => value(b, class(slot)),
            Sgpr => value(b, scalar),
            Inline => Operand::sized_constant(1, scalar),
            Literal if slot.ty() == Type::I64 => Operand::sized_constant(-literal, scalar),
            Literal => Operand::sized_constant(literal, scalar),
        });
    }
    let (reads, writes) = (isa.implicit_reads(opcode), isa.implicit_writes(opcode));
    if reads.contains(Implicit::VCC) {
        inst.push_operand(value(b, b.function().lane_mask()));
    }
    if reads.contains(Implicit::SCC) {
        b.push(Inst::new(Opcode::s_cmp_eq_u32, &[Def::SCC], &[Operand::constant(0); 2]));
        inst.push_operand(Operand::SCC);
    }
    if writes.contains(Implicit::SCC) {
        inst.push_def(Def::SCC);
    }
    if writes.contains(Implicit::EXEC) {
        inst.push_def(b.function().exec_def());
    }
    inst
}

fn class(slot: Slot) -> RegClass {
    let bank = if slot.accepts().contains(Accepts::VGPR) { Bank::Vector } else { Bank::Scalar };
    RegClass::new(bank, slot.dwords().unwrap_or(1).into())
}

fn value(b: &mut Builder, class: RegClass) -> Operand {
    let def = b.new_def(class);
    b.push(Inst::new(Pseudo::Copy, &[def], &[Operand::sized_constant(0, class)]));
    def.operand()
}
