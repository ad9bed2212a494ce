//! The rules that span several operands or modifiers.

use super::packer::Packer;
use crate::encoding::Encoding;
use crate::error::Problem;
use crate::immediate::{Dim, DppControl, ExportTarget, Select};
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::modifier::Modifier;
use crate::operand::{Operand, Role};
use crate::register::Register;
use crate::shape::address_dwords;
use crate::tables::Opcode;
use crate::tables::schema::{Layout, accept, fact};
use crate::target::{Feature, Quirk, WaveSize};

type Checked = Result<(), Problem>;

fn require(condition: bool, rule: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(Problem::Rule(rule)) }
}

fn allow(condition: bool, modifier: Modifier) -> Checked {
    if condition { Ok(()) } else { Err(Problem::ModifierValue(modifier)) }
}

#[inline(never)]
pub(super) fn check(
    isa: Isa,
    layout: &Layout,
    instruction: &Instruction,
    packer: &Packer,
) -> Checked {
    use Encoding::*;
    require(
        !packer.has_conflict(),
        "operands that share a bit disagree: a half with `op_sel`, or an accumulator with a vector register",
    )?;
    if instruction.opcode == Opcode::v_cndmask_b16 {
        selected_halves(instruction)?;
    }
    match layout.encoding {
        Sop1 | Sop2 | Sopk | Sopc | Sopp | Vinterp | LdsDirect | Vopd => return Ok(()),
        Ds => return global_wave_sync(isa, instruction),
        Vop3p if isa.target().has(Feature::Accumulators) => matrix(instruction)?,
        Smem | Mubuf | Mtbuf | Flat => return memory(layout, instruction),
        Mimg => return image(isa, layout, instruction),
        Export => return export(isa, instruction),
        Sdwa => selections(instruction)?,
        Dpp | Vop3Dpp => dpp_control(isa, layout, instruction)?,
        Dpp8 | Vop3Dpp8 if !instruction.has(Modifier::Dpp8) => {
            return Err(Problem::MissingModifier(Modifier::Dpp8));
        }
        _ => {}
    }
    // Every target's bus carries one value.
    let named = packer.scalars + u8::from(packer.literal.is_some());
    if named <= 1 && !instruction.opcode.is(fact::READS_VCC | fact::READS_M0) {
        return Ok(());
    }
    let mut bus = ConstantBus::new(packer);
    bus.read_sources(isa, layout, instruction);
    bus.check(isa.constant_bus_limit(instruction.opcode) as u8)
}

pub(super) fn check_dual(isa: Isa, halves: &[Instruction; 2], packer: &Packer) -> Checked {
    require(isa.wave() == WaveSize::Wave32, "dual instructions need 32-lane waves")?;
    let mut bus = ConstantBus::new(packer);
    let [x, y] = halves.each_ref().map(|half| {
        let mut layouts = isa.rows(half.opcode).map(|row| row.layout());
        let layout =
            layouts.find(|it| it.encoding == Encoding::Vopd).expect("the half was encoded");
        bus.read_sources(isa, layout, half);
        let vector = |role| {
            let index = layout.slots.iter().position(|slot| slot.role == role)?;
            half.operands[index].register().filter(|it| it.is_vector()).map(Register::index)
        };
        let addend = if half.opcode.is(fact::READS_DST) { Role::Dst } else { Role::Src2 };
        [Role::Dst, Role::Src0, Role::Src1, addend].map(vector)
    });
    let clash = |index: usize, banks: u8| {
        x[index].zip(y[index]).is_some_and(|(x, y)| x % banks == y % banks)
    };
    let two_moves = isa.target().has(Feature::DualMovePort)
        && halves.iter().all(|it| it.opcode == Opcode::v_mov_b32);
    require(!clash(0, 2), "one half must write an even register, and the other an odd one")?;
    require(
        two_moves || !clash(1, 4),
        "the halves' first sources must lie in different banks (modulo 4)",
    )?;
    require(!clash(2, 4), "the halves' second sources must lie in different banks (modulo 4)")?;
    require(!clash(3, 2), "one half must add an even register, and the other an odd one")?;
    bus.check(isa.target().constant_bus_limit() as u8)
}

/// The scalar values that a vector instruction reads.
struct ConstantBus {
    /// Enough to notice one value too many.
    registers: [Option<Register>; 3],
    has_literal: bool,
}

impl ConstantBus {
    #[inline]
    fn new(packer: &Packer) -> Self {
        Self { registers: [None; 3], has_literal: packer.literal.is_some() }
    }

    #[inline]
    fn read_sources(&mut self, isa: Isa, layout: &Layout, instruction: &Instruction) {
        for (slot, operand) in layout.slots.iter().zip(&instruction.operands) {
            if let Operand::Register(register) = *operand
                && !register.is_vector()
                && slot.role.source_index().is_some()
                && ![Register::NULL, Register::LDS_DIRECT].contains(&register)
                // The lane to write may come from `m0` without taking the bus.
                && (register, slot.role, instruction.opcode) != (Register::M0, Role::Src1, Opcode::v_writelane_b32)
            {
                self.read(register);
            }
        }
        if instruction.opcode.is(fact::READS_VCC) {
            self.read(isa.vcc());
        }
        if instruction.opcode.is(fact::READS_M0) {
            self.read(Register::M0);
        }
    }

    fn read(&mut self, register: Register) {
        let mut places = self.registers.iter_mut();
        if let Some(place) = places.find(|place| place.is_none_or(|other| other == register)) {
            *place = Some(register);
        }
    }

    #[inline]
    fn check(&self, limit: u8) -> Checked {
        let count = self.registers.iter().flatten().count() as u8 + u8::from(self.has_literal);
        if count <= limit { Ok(()) } else { Err(Problem::ConstantBus(limit)) }
    }
}

fn selections(instruction: &Instruction) -> Checked {
    for modifier in [Modifier::DstSel, Modifier::Src0Sel, Modifier::Src1Sel] {
        allow(Select::from_bits(instruction.modifier(modifier)).is_some(), modifier)?;
    }
    allow(instruction.modifier(Modifier::DstUnused) <= 2, Modifier::DstUnused)?;
    let is_partial = instruction.has(Modifier::DstSel)
        && instruction.modifier(Modifier::DstSel) != Select::Dword.into();
    let accumulates = matches!(instruction.opcode, Opcode::v_mac_f32 | Opcode::v_mac_f16);
    allow(!(is_partial && accumulates), Modifier::DstSel)
}

/// Where `op_sel` cannot be written, only a vector register can say which half is meant.
fn selected_halves(instruction: &Instruction) -> Checked {
    let mut high = (0..2).filter(|source| instruction.modifier(Modifier::OpSel) >> source & 1 != 0);
    let is_vector = |source: usize| {
        instruction.operands[1 + source].register().is_some_and(Register::is_vector)
    };
    allow(high.all(is_vector), Modifier::OpSel)
}

fn global_wave_sync(isa: Isa, instruction: &Instruction) -> Checked {
    use Opcode::*;
    let has_data = matches!(instruction.opcode, ds_gws_init | ds_gws_sema_br | ds_gws_barrier);
    let is_odd = instruction.operands[0].register().is_some_and(|data| data.index() % 2 != 0);
    require(
        !(has_data && is_odd && isa.target().has(Feature::AlignedTuples)),
        "the register must be an even one",
    )
}

fn matrix(instruction: &Instruction) -> Checked {
    let [result, _, _, addend, ..] = instruction.operands.map(Operand::register);
    let has_conflict = result.zip(addend).is_some_and(|(result, addend)| {
        result.count() > 4 && addend.count() > 4 && result != addend && result.overlaps(addend)
    });
    require(!has_conflict, "the result must be the third source, or not overlap it")
}

fn dpp_control(isa: Isa, layout: &Layout, instruction: &Instruction) -> Checked {
    use DppControl::*;
    require(
        instruction.has(Modifier::DppControl),
        "DPP needs a lane pattern, such as `quad_perm` or `row_shl`",
    )?;
    let target = isa.target();
    let is_wide = layout.slots.iter().any(|slot| slot.takes(accept::VGPR) && isa.dwords(slot) > 1);
    let exists = match DppControl::from_bits(instruction.modifier(Modifier::DppControl)) {
        None => false,
        Some(RowShare(_)) => !target.has(Feature::DppBroadcast) || target.has(Feature::WideDpp),
        Some(_) if is_wide && target.has(Feature::WideDpp) => false,
        Some(RowXmask(_)) => !target.has(Feature::DppBroadcast),
        Some(WaveShl | WaveRol | WaveShr | WaveRor | RowBcast15 | RowBcast31) => {
            target.has(Feature::DppBroadcast)
        }
        Some(_) => true,
    };
    require(exists, "the target has no such lane pattern for this instruction")
}

fn memory(layout: &Layout, instruction: &Instruction) -> Checked {
    let has = |modifier| instruction.has(modifier);
    let is_indexed = has(Modifier::Offen) || has(Modifier::Idxen);
    require(!(has(Modifier::Addr64) && is_indexed), "`addr64` excludes `offen` and `idxen`")?;
    let (hint, scope) = (instruction.modifier(Modifier::Th), instruction.modifier(Modifier::Scope));
    let opcode = instruction.opcode;
    let is_defined = match hint {
        // An atomic cascades only without a result, and only beyond the shader engine.
        4.. if opcode.is(fact::ATOMIC) => hint & 1 == 0 && scope >= 2,
        // At the scope of the system, LLVM takes this hint for the bypass that atomics lack.
        3 if opcode.is(fact::ATOMIC) => scope != 3,
        7 => opcode.is(fact::STORE),
        _ => true,
    };
    allow(is_defined, Modifier::Th)?;
    if layout.encoding == Encoding::Flat && opcode.is(fact::ATOMIC) {
        let returns = hint & 1 != 0 || has(Modifier::Glc) || has(Modifier::Sc0);
        require(
            returns == (layout.slots[0].role == Role::Dst),
            "an atomic has a result exactly when it is told to return one",
        )?;
    }
    Ok(())
}

fn image(isa: Isa, layout: &Layout, instruction: &Instruction) -> Checked {
    let (opcode, dmask) = (instruction.opcode, instruction.modifier(Modifier::Dmask));
    if opcode.is(fact::ATOMIC) {
        let compares =
            matches!(opcode, Opcode::image_atomic_cmpswap | Opcode::image_atomic_fcmpswap);
        allow(dmask == 0b11 || dmask == if compares { 0b1111 } else { 0b1 }, Modifier::Dmask)?;
    }
    if opcode == Opcode::image_msaa_load {
        let dim = Dim::from_bits(instruction.modifier(Modifier::Dim));
        allow(matches!(dim, Some(Dim::D2Msaa | Dim::D2MsaaArray)), Modifier::Dim)?;
    }
    let is_multisampled = instruction.modifier(Modifier::Dim) == Dim::D2MsaaArray.into();
    if is_multisampled && opcode.is(fact::SAMPLES | fact::LEVEL) {
        // Multisampled images have no levels and are not filtered, so no address is any longer.
        let longest = instruction.with(Modifier::Dim, Dim::D3).with(Modifier::A16, false);
        allow(address_dwords(instruction) <= address_dwords(&longest).max(4), Modifier::Dim)?;
    }
    if isa.gathers(opcode) {
        let is_packed = instruction.has(Modifier::D16) && !isa.target().has(Quirk::UnpackedD16);
        allow(
            !(is_packed && instruction.has(Modifier::Tfe) && opcode.is(fact::GATHERS)),
            Modifier::Tfe,
        )?;
        require(dmask.count_ones() == 1, "a gather's `dmask` must have exactly one bit set")?;
    }
    memory(layout, instruction)
}

fn export(isa: Isa, instruction: &Instruction) -> Checked {
    let target = isa.target();
    let exists = match instruction.operands[0].immediate().and_then(ExportTarget::from_bits) {
        None => false,
        Some(ExportTarget::Null) => !target.has(Quirk::NoNullExport),
        Some(ExportTarget::Parameter(_)) => !target.has(Feature::AttributeRing),
        Some(ExportTarget::Position(4) | ExportTarget::Primitive) => target.has(Feature::Ngg),
        Some(ExportTarget::DualSourceBlend(_)) => target.has(Feature::DualSourceTargets),
        Some(_) => true,
    };
    require(exists, "the target cannot export there")
}
