//! Finds out, for each operand of a seed, where it is encoded and what may stand in its place.

use super::formats::Field;
use super::line::Registers;
use super::probe::{Change, Probe};

/// What is known of one operand. Names are those of `lanefold-isa`'s tables.
#[derive(Clone, Default)]
pub(super) struct Slot {
    pub role: &'static str,
    pub codec: String,
    pub ty: &'static str,
    /// How many registers it takes in a 32-lane and in a 64-lane wave.
    pub dwords: [u32; 2],
    pub shift: u32,
    pub width: u32,
    pub divisor: u32,
    pub accepts: Vec<&'static str>,
    /// The bits that mark a high half, an accumulator, and a scalar in a vector's field.
    pub half: u128,
    pub accumulator: u128,
    pub scalar: u128,
    /// The bits of `neg`, `abs` and `sext`.
    pub modifiers: [u128; 3],
    /// All bits that the operand decides.
    pub mask: u128,
}

/// Text that gives away how a number is printed.
const STYLES: [(&str, &str); 9] = [
    ("hwreg", "HwReg"),
    ("sendmsg", "Message"),
    ("vmcnt", "Waitcnt"),
    ("depctr", "DepCtr"),
    ("instid", "DelayAlu"),
    ("gpr_idx", "IndexMode"),
    ("mrt", "Target"),
    ("p20", "Parameter"),
    ("0x4", "Hex"),
];

/// The code of the inline constant -1.
const MINUS_ONE: u32 = 193;

/// The slot of one operand, with `Src0` for every source. It has no role if no probe moved it.
pub(super) fn slot(probe: &mut Probe, index: usize) -> Slot {
    let seed = probe.seed;
    let (text, encoding) = (&seed.line.operands[index], seed.format.encoding);
    let is_last = index + 1 == seed.line.operands.len();
    let first_address = text.trim_start_matches('[').split(", ").next().unwrap_or(text);
    if let Some(registers) = Registers::parse(first_address) {
        return register_slot(probe, index, registers);
    }
    match text.as_str() {
        "vcc" | "vcc_lo" => mask_slot(probe, index),
        "null" => {
            let slot = placed(&seed.format.operands[0], "Register");
            Slot { dwords: [1; 2], accepts: vec!["NULL"], ..slot }
        }
        "off" if encoding == "Flat" => absent(if is_last { "Saddr" } else { "Vaddr" }),
        "off" => {
            let address = seed.format.operands.iter().find(|field| field.name == "Vaddr");
            let slot = placed(address.expect("a buffer has an address"), "BufferAddress");
            Slot { accepts: vec!["VGPR"], ..slot }
        }
        _ if text.starts_with("attr") => attribute_slot(probe, index),
        _ if encoding == "Smem" && is_last && text.starts_with("0x") => absent("Soffset"),
        _ => number_slot(probe, index),
    }
}

fn absent(role: &'static str) -> Slot {
    Slot { role, codec: "Absent".into(), ..Slot::default() }
}

fn placed(field: &Field, codec: &str) -> Slot {
    Slot {
        role: field.name,
        codec: codec.into(),
        shift: field.bits.0[0],
        width: field.bits.0.len() as u32,
        divisor: field.divisor,
        mask: field.bits.mask(),
        ..Slot::default()
    }
}

/// The operand field that a change moved.
fn locate<'a>(probe: &Probe<'a>, change: &Change) -> Option<&'a Field> {
    let fields = probe.seed.format.operands.iter().filter(|field| field.name != "Attribute");
    fields.into_iter().find(|field| field.bits.mask() & change.flipped != 0)
}

fn register_slot(probe: &mut Probe, index: usize, registers: Registers) -> Slot {
    let text = &probe.seed.line.operands[index];
    let moved = String::from(Registers { first: registers.first + 16, ..registers });
    let moved = text.replacen(&String::from(registers), &moved, 1);
    // A second scalar may overload the constant bus, where a constant does not.
    let change = probe.operand(index, moved).or_else(|| probe.operand(index, "1"));
    let Some(field) = change.and_then(|change| locate(probe, &change)) else {
        return Slot::default();
    };
    let mut slot = Slot { dwords: [registers.count; 2], ..placed(field, "Register") };
    match (probe.seed.format.encoding, field.name) {
        ("Mimg", "Vaddr") => slot.codec = "ImageAddress".into(),
        ("Mimg" | "Mubuf" | "Mtbuf", "Data") => slot.codec = "Payload".into(),
        ("Export", _) => slot.codec = "Channel".into(),
        _ => {}
    }
    slot.accepts.push(match registers.file {
        's' => "SGPR",
        'v' => "VGPR",
        _ => "AGPR",
    });
    let is_source = field.name == "Src0";
    if is_source && registers.file != 's' {
        let scalar = Registers { file: 's', first: 16, half: "", ..registers };
        let scalar = probe.operand(index, scalar);
        slot.accepts.extend(scalar.as_ref().map(|_| "SGPR"));
        let scalar = scalar.or_else(|| probe.operand(index, "1"));
        slot.scalar = scalar.map_or(0, |change| change.flipped & !slot.mask);
    }
    if registers.file != 's' {
        vector_variants(probe, index, registers, &mut slot);
    }
    if is_source || slot.accepts.contains(&"SGPR") {
        scalar_variants(probe, index, &mut slot);
    }
    if is_source && probe.seed.format.words > 1 {
        source_modifiers(probe, index, &mut slot);
    }
    slot.mask |= slot.half | slot.accumulator | slot.scalar;
    slot
}

/// Halves and accumulators.
fn vector_variants(probe: &mut Probe, index: usize, registers: Registers, slot: &mut Slot) {
    if !registers.half.is_empty() {
        let high = probe.operand(index, Registers { half: ".h", ..registers });
        slot.half = high.map_or(0, |change| change.flipped);
        slot.accepts.push("HALF");
    }
    if !probe.llvm.target.has(lanefold_isa::Feature::Accumulators) || registers.file == 'a' {
        return;
    }
    // Operands that share their bit must all be accumulators, or none.
    let operands = &probe.seed.line.operands;
    let is_alu =
        matches!(probe.seed.format.encoding, "Vop1" | "Vop2" | "Vopc" | "Vop3" | "Sdwa" | "Dpp");
    let mut groups: Vec<u32> = (0..1 << operands.len()).filter(|it| it >> index & 1 == 1).collect();
    groups.sort_by_key(|group| group.count_ones());
    let change = groups.iter().filter(|_| !is_alu).find_map(|group| {
        let mut line = probe.seed.line.clone();
        for (other, operand) in operands.iter().enumerate().filter(|it| group >> it.0 & 1 == 1) {
            let vector = Registers::parse(operand).filter(|registers| registers.file == 'v')?;
            line.operands[other] = Registers { file: 'a', ..vector }.into();
        }
        probe.line(&line)
    });
    if let Some(change) = change.filter(|change| change.flipped != 0) {
        slot.accumulator = change.flipped;
        slot.accepts.push("AGPR");
    }
}

/// Constants and special registers.
fn scalar_variants(probe: &mut Probe, index: usize, slot: &mut Slot) {
    // A number in a scalar load's offset makes another form of it.
    let is_number_inline = probe.seed.format.encoding != "Smem" && slot.width >= 8;
    let mut accepts =
        |text: &str| probe.lone_scalar(index, text).is_some_and(|it| !it.adds_literal);
    if matches!(slot.role, "Src0" | "Soffset") && is_number_inline && accepts("1") {
        slot.accepts.push("INLINE");
        slot.ty = if slot.dwords[0] >= 2 && !accepts("0x3f000000") && accepts("0x3fe0000000000000")
        {
            "I64"
        } else if accepts("0x3800") {
            if accepts("0xfff0") { "F16" } else { "F16x2" }
        } else if accepts("0x3f00") {
            if accepts("0xfff0") { "Bf16" } else { "Bf16x2" }
        } else if accepts("0x38003800") {
            "F16Twice"
        } else if accepts("0x3f000000") {
            "I32"
        } else {
            "I16"
        };
    }
    if slot.accepts.contains(&"SGPR") || slot.accepts.contains(&"INLINE") {
        let exec = if slot.dwords[0] == 1 { "exec_lo" } else { "exec" };
        let specials = [
            ("M0", "m0"),
            ("EXEC", exec),
            ("EXEC_HI", "exec_hi"),
            ("NULL", "null"),
            ("STATUS", "src_scc"),
        ];
        slot.accepts.extend(specials.iter().filter(|it| accepts(it.1)).map(|it| it.0));
    }
    if slot.width == 9 && slot.shift.is_multiple_of(32) && accepts("src_lds_direct") {
        slot.accepts.push("LDS_DIRECT");
    }
    // An instruction that already has a literal takes only that one.
    if slot.accepts.contains(&"INLINE") && slot.role == "Src0" {
        slot.accepts.extend(probe.operand(index, "0x1234").map(|_| "LITERAL"));
    }
}

fn source_modifiers(probe: &mut Probe, index: usize, slot: &mut Slot) {
    let text = &probe.seed.line.operands[index];
    let spellings = [
        ("NEG", format!("-{text}")),
        ("ABS", format!("|{text}|")),
        ("SEXT", format!("sext({text})")),
    ];
    for (bit, (name, text)) in slot.modifiers.iter_mut().zip(spellings) {
        let change =
            probe.operand(index, &text).filter(|it| it.printed_line.operands[index] == text);
        *bit = change.map_or(0, |change| change.flipped);
        slot.accepts.extend((*bit != 0).then_some(name));
    }
}

/// A lane mask that the seed spells `vcc`.
fn mask_slot(probe: &mut Probe, index: usize) -> Slot {
    let count = probe.llvm.wave.mask_dwords();
    let registers = Registers { file: 's', first: 16, count, half: "" };
    let change = probe.operand(index, registers);
    let slot = match change.as_ref().and_then(|change| locate(probe, change)) {
        Some(field) if probe.seed.format.encoding == "Sdwa" => {
            let slot = Slot { accepts: vec!["SGPR"], ..placed(field, "SdwaMask") };
            Slot {
                scalar: 1 << (slot.shift + slot.width),
                mask: slot.mask | slot.mask << 1,
                ..slot
            }
        }
        Some(field) => Slot { accepts: vec!["SGPR"], ..placed(field, "Register") },
        None => Slot { role: "Mask", codec: "Vcc".into(), accepts: vec!["VCC"], ..Slot::default() },
    };
    let mut slot = Slot { dwords: [count; 2], ..slot };
    scalar_variants(probe, index, &mut slot);
    slot
}

fn attribute_slot(probe: &mut Probe, index: usize) -> Slot {
    let field = probe.seed.format.operands.iter().find(|field| field.name == "Attribute");
    let text = probe.seed.line.operands[index].replace(".x", ".w");
    let (Some(field), Some(channel)) = (field, probe.operand(index, text)) else {
        return Slot::default();
    };
    let slot = placed(field, &format!("Attribute({})", channel.flipped.trailing_zeros()));
    Slot { mask: slot.mask | channel.flipped, ..slot }
}

fn number_slot(probe: &mut Probe, index: usize) -> Slot {
    let seed = probe.seed;
    let Some(small) = ["4", "mrt4", "p20"].iter().find_map(|&text| probe.operand(index, text))
    else {
        return Slot::default();
    };
    let large =
        probe.operand(index, "100").map(|change| change.printed_line.operands[index].clone());
    let style =
        match STYLES.iter().find(|style| small.printed_line.operands[index].contains(style.0)) {
            Some(&(_, style)) => style,
            None if large.as_deref() == Some("100") => "Decimal",
            None => "Mixed",
        };
    let Some(field) = locate(probe, &small) else {
        let one = probe.operand(index, "1.0").map(|change| change.bits >> (32 * seed.format.words));
        let ty = if one == Some(0x3c00) { "F16" } else { "I32" };
        let (codec, accepts) = (format!("Literal({style})"), vec!["LITERAL"]);
        let mask = u128::from(u32::MAX) << (32 * seed.format.words);
        return Slot { role: "Src0", codec, ty, dwords: [1; 2], accepts, mask, ..Slot::default() };
    };
    let minus_one = probe.operand(index, "-1");
    if minus_one.as_ref().is_some_and(|change| field.bits.read(change.bits) == MINUS_ONE) {
        let mut slot = Slot { dwords: [1; 2], ..placed(field, "Register") };
        scalar_variants(probe, index, &mut slot);
        return slot;
    }
    let style = match style {
        "Hex" if seed.line.mnemonic == "s_version" => "Version",
        "Hex" if seed.format.encoding == "Smem" => "SignedHex",
        "Hex" if minus_one.is_none() => "UnsignedHex",
        "Decimal" if !seed.line.mnemonic.starts_with("s_endpgm") => "Branch",
        style => style,
    };
    let slot = Slot { role: "Immediate", ..placed(field, &format!("Number({style})")) };
    // A number in the field of a scalar load's data may not fill it.
    let highest = probe.operand(index, "127").filter(|_| field.name == "Data");
    let width = highest.map_or(slot.width, |change| field.bits.read(change.bits).count_ones());
    Slot { width, ..slot }
}
