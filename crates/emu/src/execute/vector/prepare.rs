//! Reads a vector instruction's operands and modifiers, once.

use lanefold_isa::{Feature, Instruction, Isa, Modifier, Opcode, Operand, Role, Type};

use super::{Destination, DstUnused, Vector};
use crate::alu::{DataType, Mnemonic, Operation, Semantics, small_float};
use crate::execute::source::{Dpp, Source, SubdwordSel, apply_output_modifiers, has_bit};
use crate::float::Mode;
use crate::garbage;
use crate::operand::{Value, clobbers_addend, position, register};
use crate::wave::special;

/// The bit of `op_sel` that stands for the result.
const RESULT_BIT: usize = 3;

impl Vector {
    pub(crate) fn new(isa: Isa, instruction: &Instruction) -> Option<Self> {
        let opcode = instruction.opcode();
        let mnemonic = Mnemonic::of(opcode.name());
        let mut operation = operation(isa, instruction, mnemonic)?;
        apply_output_modifiers(&mut operation, instruction);

        let result = instruction.operand(Role::Dst).unwrap_or(Operand::Off);
        let mut operands = source_operands(instruction);
        let mut flags_in = Value::Constant(0);
        if mnemonic.accumulates() {
            operands[2] = result;
        } else if operation.sources[2] == DataType::Flag {
            flags_in = Value::new(std::mem::replace(&mut operands[2], Operand::Off), Type::I64);
        } else if mnemonic.op_name == "div_fmas" {
            flags_in = Value::Scalar(special::VCC);
        }

        let half = |high: bool| {
            std::array::from_fn(|index| {
                Source::packed(instruction, index, operands[index], operation.sources[index], high)
            })
        };
        let mut sources = if mnemonic.packed {
            half(false)
        } else {
            std::array::from_fn(|it| {
                Source::new(instruction, it, operands[it], operation.sources[it])
            })
        };
        let destination = Destination::new(isa, instruction, mnemonic, operation.result);
        adjust_sources(&mut sources, instruction, mnemonic, destination);
        if clobbers_addend(isa, instruction) {
            sources[2].neg_mask = u64::from(garbage::WORDS[0]) << u32::BITS;
        }
        let dpp = Dpp::new(instruction).map(|(dpp, permutation)| {
            sources[0].permutation = Some(Box::new(permutation));
            dpp
        });

        let flags_out = if operation.result == DataType::Flag { Role::Dst } else { Role::CarryOut };
        Some(Self {
            source_count: operands.iter().filter(|&&operand| operand != Operand::Off).count(),
            high_sources: mnemonic.packed.then(|| half(true)),
            flags_out: [
                register(instruction, flags_out),
                mnemonic.op_name.starts_with("cmpx").then_some(special::EXEC),
            ],
            is_move: opcode == Opcode::v_mov_b32,
            operation,
            sources,
            dpp,
            flags_in,
            destination,
        })
    }

    /// The two halves of an instruction on packed 32-bit values.
    pub(crate) fn pair(isa: Isa, instruction: &Instruction) -> Option<[Self; 2]> {
        let (name, is_move) = match instruction.opcode() {
            Opcode::v_pk_add_f32 => ("v_add_f32", false),
            Opcode::v_pk_mul_f32 => ("v_mul_f32", false),
            Opcode::v_pk_fma_f32 => ("v_fma_f32", false),
            Opcode::v_pk_mov_b32 => ("v_mov_b32", true),
            _ => return None,
        };
        let mut operation = Mnemonic::of(name).operation_on(isa.target(), false)?;
        apply_output_modifiers(&mut operation, instruction);
        let (first, operands) = (register(instruction, Role::Dst)?, source_operands(instruction));
        Some([0, 1].map(|half| {
            // Each half of a move has a source of its own.
            let source = |index: usize| match is_move {
                true => Source::packed_dword(instruction, half, operands[half], false),
                false => Source::packed_dword(instruction, index, operands[index], half == 1),
            };
            Self {
                operation,
                sources: std::array::from_fn(source),
                source_count: operands.iter().filter(|&&operand| operand != Operand::Off).count(),
                high_sources: None,
                dpp: None,
                flags_in: Value::Constant(0),
                flags_out: [None; 2],
                destination: Some(Destination {
                    vgpr: first + half,
                    part: SubdwordSel::DWORD,
                    unused: DstUnused::Pad,
                }),
                is_move: false,
            }
        }))
    }
}

fn source_operands(instruction: &Instruction) -> [Operand; 3] {
    [Role::Src0, Role::Src1, Role::Src2]
        .map(|role| instruction.operand(role).unwrap_or(Operand::Off))
}

/// The operation, also where its types depend on more than the mnemonic.
fn operation(isa: Isa, instruction: &Instruction, mnemonic: Mnemonic) -> Option<Operation> {
    let like = |name| Mnemonic::of(name).operation_on(isa.target(), false);
    let (single, half) = (DataType::F32, DataType::F16);
    let typed = |name, result, sources| Some(Operation { result, sources, ..like(name)? });
    let truncating = |it: Operation| Operation { mode_set: Mode::ROUNDING, ..it };
    let mixed = |index| if has_bit(instruction, Modifier::OpSelHi, index) { half } else { single };
    // The mixed-sign dot products take their sources' signedness from the `neg` bits.
    let signed = |index, bits| match has_bit(instruction, Modifier::NegLo, index) {
        true => DataType::Signed(bits),
        false => DataType::Unsigned(bits),
    };
    use Opcode::*;
    match instruction.opcode() {
        v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 => {
            typed("v_fma_f32", mnemonic.result, [0, 1, 2].map(mixed))
        }
        v_mad_mix_f32 | v_mad_mixlo_f16 | v_mad_mixhi_f16 => {
            let fma = typed("v_fma_f32", mnemonic.result, [0, 1, 2].map(mixed))?;
            Some(Operation { mode_clear: Mode::SINGLE_DENORMALS, ..fma })
        }
        v_dot4_i32_iu8 => {
            typed("v_dot4_i32_i8", DataType::I32, [signed(0, 8), signed(1, 8), DataType::I32])
        }
        v_dot8_i32_iu4 => {
            typed("v_dot8_i32_i4", DataType::I32, [signed(0, 4), signed(1, 4), DataType::I32])
        }
        v_interp_p10_f32 => like("v_fma_f32"),
        v_interp_p2_f32 if isa.target().has(Feature::LdsParameterLoads) => like("v_fma_f32"),
        v_interp_p10_f16_f32 => typed("v_fma_f32", single, [half, single, half]),
        v_interp_p10_rtz_f16_f32 => {
            typed("v_fma_f32", single, [half, single, half]).map(truncating)
        }
        v_interp_p2_f16_f32 => typed("v_fma_f32", half, [half, single, single]),
        v_interp_p2_rtz_f16_f32 => typed("v_fma_f32", half, [half, single, single]).map(truncating),
        v_accvgpr_read_b32 | v_accvgpr_write_b32 | v_accvgpr_mov_b32 => like("v_mov_b32"),
        v_bitop3_b16 | v_bitop3_b32 => {
            let table = Semantics::TruthTable(instruction.modifier(Modifier::BitOp3) as u8);
            Some(Operation::new(mnemonic.result, [mnemonic.source; 3], table))
        }
        _ if mnemonic.packed && mnemonic.source.bits() != 16 => None,
        opcode => small_float::operation(opcode, isa.target())
            .or_else(|| mnemonic.operation_on(isa.target(), false)),
    }
}

/// Deals with the sources that their own modifiers do not describe.
fn adjust_sources(
    sources: &mut [Source; 3],
    instruction: &Instruction,
    mnemonic: Mnemonic,
    destination: Option<Destination>,
) {
    let from_quad = |lane: u8| Some(Box::new(std::array::from_fn(|own| own as u8 & !3 | lane)));
    match mnemonic.op_name {
        // A parameter load leaves P0, P10 and P20 in the first three lanes of each quad.
        "interp_p10" | "interp_p10_rtz" => {
            (sources[0].permutation, sources[2].permutation) = (from_quad(1), from_quad(0));
        }
        "interp_p2" | "interp_p2_rtz" => sources[0].permutation = from_quad(2),
        "mac" | "fmac" if mnemonic.source == DataType::F16 && !mnemonic.packed => {
            sources[2].part =
                destination.map_or(SubdwordSel::DWORD, |destination| destination.part);
        }
        _ if instruction.has(Modifier::ByteSel) => {
            sources[0].part =
                SubdwordSel { shift: 8 * instruction.modifier(Modifier::ByteSel) as u32, bits: 8 };
        }
        // Mixed-precision instructions keep their `abs` bits where `neg_hi` would be.
        op_name if op_name.contains("_mix") => {
            for (index, source) in sources.iter_mut().enumerate() {
                let is_half = has_bit(instruction, Modifier::OpSelHi, index);
                source.part = if is_half { source.part } else { SubdwordSel::DWORD };
                if has_bit(instruction, Modifier::NegHi, index) {
                    source.abs_mask = 1 << if is_half { 15 } else { 31 };
                }
            }
        }
        _ => {}
    }
}

impl Destination {
    fn new(
        isa: Isa,
        instruction: &Instruction,
        mnemonic: Mnemonic,
        kind: DataType,
    ) -> Option<Self> {
        let operand = instruction.operand(Role::Dst)?;
        let vgpr = position(operand.register().filter(|register| register.is_vector())?);
        if let Some(part) = SubdwordSel::selected(instruction, Modifier::DstSel) {
            let unused = match instruction.modifier(Modifier::DstUnused) {
                0 if instruction.has(Modifier::DstUnused) => DstUnused::Pad,
                1 => DstUnused::Sext,
                _ => DstUnused::Preserve,
            };
            return Some(Self { vgpr, part, unused });
        }
        if kind.bits() != 16 || mnemonic.packed {
            return Some(Self { vgpr, part: SubdwordSel::DWORD, unused: DstUnused::Pad });
        }
        let part = match mnemonic.op_name {
            "fma_mixhi" | "mad_mixhi" => SubdwordSel::half(true),
            _ => SubdwordSel::named_half(instruction, RESULT_BIT, operand),
        };
        let keeps = isa.target().has(Feature::KeptHalves)
            || isa.target().has(Feature::OpSel)
                && (part.shift != 0 || keeps_high_half_on_gfx9(mnemonic));
        Some(Self { vgpr, part, unused: if keeps { DstUnused::Preserve } else { DstUnused::Pad } })
    }
}

/// GFX9's new 16-bit instructions keep the other half. Those it shares with GFX8 clear it.
fn keeps_high_half_on_gfx9(Mnemonic { op_name, result, .. }: Mnemonic) -> bool {
    match op_name {
        "cvt_pk_fp8" | "cvt_pk_bf8" | "ashr_pk" | "bitop3" => true,
        "add_nc" | "sub_nc" => result == DataType::Signed(16),
        "mad" | "mac" | "madak" | "madmk" | "fma" | "div_fixup" | "min3" | "max3" | "med3" => true,
        _ => op_name.contains("_mix"),
    }
}
