//! Puts together all that the probes found out about one target.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use lanefold_isa::WaveSize;

use super::fields::{Modifier, modifiers};
use super::formats::Format;
use super::line::{Line, Registers};
use super::llvm::{Answer, BatchAssembler, Llvm};
use super::patterns::{facts, operation_name};
use super::probe::Probe;
use super::slots::{Slot, slot};
use super::walk::Seed;

/// One way in which a target encodes an operation.
#[derive(Clone)]
pub(super) struct Form {
    pub operation: String,
    pub mnemonic: String,
    pub suffix: &'static str,
    pub encoding: &'static str,
    pub format: usize,
    pub number: u32,
    pub words: usize,
    /// The bits that neither the opcode, nor an operand, nor a modifier decides.
    pub fixed: u128,
    pub slots: Vec<Slot>,
    pub modifiers: Vec<Modifier>,
}

/// The four bits of an export that say which channels it has.
const EXPORT_ENABLES: u128 = 0xf;
/// Where a half of a dual instruction has its result.
const DUAL_RESULT_SHIFT: u32 = 56;

/// The forms that a target's seeds and dual instructions stand for.
pub(super) fn forms(llvm: Llvm, seeds: &[Seed], walked: &[Answer]) -> Result<Vec<Form>> {
    let names: Vec<_> =
        seeds.iter().map(|it| operation_name(llvm.target, &it.printed_line.mnemonic)).collect();
    let mut forms: Vec<Form> = BatchAssembler::run_batched(llvm, |assembler| {
        let probed = seeds.iter().zip(&names);
        probed.map(|(seed, name)| probe_form(&mut Probe { llvm, seed, assembler }, name)).collect()
    })?;
    for (form, seed) in forms.iter().zip(seeds) {
        let bits = |slot: &Slot| {
            [slot.half, slot.accumulator, slot.scalar].into_iter().chain(slot.modifiers)
        };
        let understood =
            |slot: &Slot| !slot.role.is_empty() && bits(slot).all(|it| it.count_ones() <= 1);
        ensure!(
            form.slots.iter().all(understood),
            "{}: cannot make sense of `{}`",
            llvm.target,
            seed.line
        );
    }
    if llvm.wave == WaveSize::Wave32 {
        measure_wave64(llvm, seeds, &mut forms)?;
    }
    forms.iter_mut().for_each(assign_roles);
    assign_types(&mut forms);
    let duals = dual_forms(llvm, walked, &forms);
    Ok([forms, duals].concat())
}

fn probe_form(probe: &mut Probe, operation: &str) -> Form {
    let Seed { line, printed_line, answer, format } = probe.seed;
    let slots: Vec<Slot> = (0..line.operands.len()).map(|index| slot(probe, index)).collect();
    let modifiers = modifiers(probe, &slots);
    let masks = slots.iter().map(|slot| slot.mask).chain(modifiers.iter().map(|it| it.mask));
    let enables = if format.encoding == "Export" { EXPORT_ENABLES } else { 0 };
    let variable = masks.fold(format.opcode.mask() | enables, |all, mask| all | mask);
    // `llvm-mc` prints `v_nop_e64` as `v_nop`, which it then assembles to another form.
    let round_trips = probe.line(printed_line).is_some();
    let literals = slots.iter().filter(|slot| slot.codec.starts_with("Literal")).count();
    Form {
        operation: operation.to_owned(),
        mnemonic: printed_line.mnemonic.clone(),
        suffix: if round_trips { printed_line.suffix } else { line.suffix },
        encoding: if printed_line.mnemonic.starts_with("tbuffer") {
            "Mtbuf"
        } else {
            format.encoding
        },
        format: format.index,
        number: format.opcode.read(answer.bits()),
        words: answer.words.len() - literals,
        fixed: answer.bits() & !variable,
        slots,
        modifiers,
    }
}

/// Lane masks and matrices have other sizes in a 64-lane wave.
fn measure_wave64(llvm: Llvm, seeds: &[Seed], forms: &mut [Form]) -> Result<()> {
    let runs: Vec<_> = seeds.iter().map(|seed| seed.answer.words.clone()).collect();
    let answers = Llvm { wave: WaveSize::Wave64, ..llvm }.disassemble(&runs)?;
    for (form, answer) in forms.iter_mut().zip(answers) {
        let operands = answer.map_or(Vec::new(), |answer| Line::parse(&answer.text).operands);
        for (slot, operand) in form.slots.iter_mut().zip(operands) {
            let count = Registers::parse(&operand).map(|registers| registers.count);
            if form.encoding != "Mimg" {
                slot.dwords[1] =
                    count.or((operand == "vcc").then_some(2)).unwrap_or(slot.dwords[1]);
            }
        }
    }
    Ok(())
}

/// Turns the names of fields into the roles of operands.
fn assign_roles(form: &mut Form) {
    let (unit, facts) = facts(&form.operation);
    let sends_data = facts.contains(&"STORE") || facts.contains(&"ATOMIC") || unit == "Lds";
    let mut sources = ["Src0", "Src1", "Src2", "Src3"].into_iter().peekable();
    for (index, slot) in form.slots.iter_mut().enumerate() {
        let is_scalar = !slot.accepts.contains(&"VGPR") && !slot.accepts.contains(&"AGPR");
        if unit == "VectorAlu" && is_scalar && slot.dwords[1] == 2 {
            slot.dwords[0] = 1;
            slot.accepts.push("LANE_MASK");
        }
        slot.role = match slot.role {
            "Mask" if index == 0 => "Dst",
            "Mask" if sources.peek() == Some(&"Src0") => "CarryOut",
            "Dst" if !facts.contains(&"NO_RESULT") => "Dst",
            "Mask" | "Dst" | "Src0" => sources.next().expect("at most four sources"),
            "Data" if !sends_data => "Dst",
            role => role,
        };
    }
}

/// Probes tell how wide a constant is. Whether 32 or 64 bits are a float follows from the name,
/// and from whether the source can be negated.
fn assign_types(forms: &mut [Form]) {
    let slots = |form: &Form| {
        form.slots.iter().map(|slot| (form.operation.clone(), slot.clone())).collect::<Vec<_>>()
    };
    let all: Vec<_> = forms.iter().flat_map(slots).collect();
    let negated = all.iter().filter(|it| it.1.accepts.contains(&"NEG"));
    let negated: HashSet<_> =
        negated.flat_map(|(name, it)| [(name.as_str(), it.role), (name, "")]).collect();
    let probed = all.iter().filter(|it| !it.1.ty.is_empty());
    let probed: std::collections::HashMap<_, _> =
        probed.map(|(name, it)| ((name.as_str(), it.role), it.ty)).collect();
    for form in forms {
        let name = form.operation.as_str();
        let is_arithmetic = matches!(facts(name).0, "ScalarAlu" | "VectorAlu" | "Interpolation");
        let types: Vec<&str> =
            name.split('_').filter(|part| part.contains(['1', '2', '3', '4', '8', '0'])).collect();
        for slot in &mut form.slots {
            let named = if slot.role == "Dst" { types.first() } else { types.last() };
            let named = named.copied().filter(|_| is_arithmetic).unwrap_or("");
            let named_result = types
                .iter()
                .find(|it| it.starts_with(['f', 'i', 'u', 'b']))
                .filter(|_| is_arithmetic);
            let named =
                if slot.role == "Dst" { named_result.copied().unwrap_or("") } else { named };
            let is_float = match negated.contains(&(name, "")) && slot.role != "Dst" {
                true => negated.contains(&(name, slot.role)) && !named.starts_with('b'),
                false => ["f16", "f32", "f64"].contains(&named),
            };
            let is_packed = name.contains("_pk");
            let known = Some(slot.ty).filter(|ty| !ty.is_empty());
            let width = known.or(probed.get(&(name, slot.role)).copied()).unwrap_or(
                match (named, slot.dwords[1]) {
                    ("f16", 1) => {
                        if is_packed {
                            "F16x2"
                        } else {
                            "F16"
                        }
                    }
                    ("i16" | "u16" | "b16", 1) if !is_packed => "I16",
                    (_, 2) if !is_packed => "I64",
                    _ => "I32",
                },
            );
            slot.ty = match width {
                _ if slot.accepts.contains(&"LANE_MASK") => "I64",
                "I32" if is_packed && ["i16", "u16", "b16"].contains(&named) => "I16x2",
                "I32" if is_float => "F32",
                "I64" if is_float => "F64",
                width => width,
            };
        }
    }
}

/// Each half of a dual instruction has the operands of its one-word form.
fn dual_forms(llvm: Llvm, walked: &[Answer], forms: &[Form]) -> Vec<Form> {
    let mut duals: Vec<Form> = Vec::new();
    for answer in walked {
        let Some((_, second)) = answer.text.split_once(" :: ") else { continue };
        let Some(format) =
            Format::of(llvm.target, answer.bits()).filter(|it| it.encoding == "Vopd")
        else {
            continue;
        };
        let mnemonic = Line::parse(second).mnemonic;
        let operation = operation_name(llvm.target, &mnemonic);
        if duals.iter().any(|dual| dual.operation == operation) {
            continue;
        }
        // Where an operation exists only as a half, it has the operands of a multiply-accumulate.
        let like = |name: &str| {
            forms.iter().find(|it| it.operation == name && matches!(it.encoding, "Vop1" | "Vop2"))
        };
        let mut slots = like(&operation).or(like("v_fmac_f32")).expect("v_fmac_f32").slots.clone();
        slots[0].shift = DUAL_RESULT_SHIFT;
        if operation.contains("dot2") {
            let ty = if operation.ends_with("bf16") { "Bf16x2" } else { "F16x2" };
            slots[1..].iter_mut().for_each(|slot| slot.ty = ty);
        }
        duals.push(Form {
            operation,
            mnemonic,
            suffix: "",
            encoding: "Vopd",
            format: format.index,
            number: format.opcode.read(answer.bits()),
            words: format.words,
            fixed: format.prefix_bits().into(),
            slots,
            modifiers: Vec::new(),
        });
    }
    duals
}
