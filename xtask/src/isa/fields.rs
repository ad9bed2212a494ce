//! Finds out which of its format's modifiers a seed takes.

use super::formats::{Bits, Field};
use super::line::Registers;
use super::probe::{Change, Probe};
use super::slots::Slot;

/// A modifier of one form. Names are those of `lanefold-isa`'s tables.
#[derive(Clone)]
pub(super) struct Modifier {
    pub name: &'static str,
    pub place: String,
    pub default: u32,
    /// All bits that the modifier decides.
    pub mask: u128,
}

/// Values to try. A modifier that is not listed is a flag, spelled as its name in lower case.
const SPELLINGS: [(&str, &[&str]); 20] = [
    ("Omod", &["mul:2"]),
    ("Offset0", &["offset0:1"]),
    ("Offset1", &["offset1:1"]),
    ("Format", &["format:22"]),
    ("Th", &["th:TH_LOAD_NT", "th:TH_STORE_NT", "th:TH_ATOMIC_NT", "th:TH_ATOMIC_NT_RETURN"]),
    ("Scope", &["scope:SCOPE_SE"]),
    ("ScaleOffset", &["scale_offset"]),
    ("WaitExp", &["wait_exp:1"]),
    ("WaitVdst", &["wait_vdst:1", "wait_va_vdst:1"]),
    ("WaitVsrc", &["wait_vm_vsrc:1"]),
    ("Cbsz", &["cbsz:1"]),
    ("Abid", &["abid:1"]),
    ("Blgp", &["blgp:1"]),
    ("ByteSel", &["byte_sel:1"]),
    ("BitOp3", &["bitop3:1"]),
    ("RowEn", &["row_en"]),
    ("DstSel", &["dst_sel"]),
    ("DstUnused", &["dst_unused"]),
    ("Src0Sel", &["src0_sel"]),
    ("Src1Sel", &["src1_sel"]),
];

/// Modifiers with a bit for each source.
const LISTS: [(&str, &str); 5] = [
    ("OpSel", "op_sel"),
    ("OpSelHi", "op_sel_hi"),
    ("NegLo", "neg_lo"),
    ("NegHi", "neg_hi"),
    ("MatrixNeg", "neg"),
];

/// The widths that offsets have, widest first.
const OFFSET_WIDTHS: [u32; 8] = [32, 23, 20, 16, 12, 11, 8, 0];

/// The modifiers of a seed's form, in the order in which they are printed.
pub(super) fn modifiers(probe: &mut Probe, slots: &[Slot]) -> Vec<Modifier> {
    let format = &probe.seed.format;
    let mut modifiers = source_modifiers(slots);
    modifiers.extend(format.modifiers.iter().filter_map(|field| modifier(probe, slots, field)));
    if probe.seed.line.mnemonic == "buffer_store_lds_dword" {
        // It alone has `lds` before the cache's flags.
        modifiers.sort_by_key(|modifier| !matches!(modifier.name, "Offset" | "Lds"));
    }
    if format.encoding.ends_with("Dpp8") {
        // Two values of the first source announce DPP8: one fetches inactive lanes, one does not.
        let shift = 32 * (format.words as u32 - 2);
        let place = format!("OneOfTwo({shift})");
        modifiers.push(Modifier { name: "FetchInactive", place, default: 0, mask: 3 << shift });
    }
    modifiers
}

fn source_modifiers(slots: &[Slot]) -> Vec<Modifier> {
    let sources = || slots.iter().filter(|slot| slot.role.starts_with("Src"));
    let names = ["Neg", "Abs", "Sext"].into_iter().enumerate();
    let all = names.map(|(kind, name)| scattered(name, sources().map(|it| it.modifiers[kind]), 0));
    all.filter(|modifier| modifier.mask != 0).collect()
}

fn modifier(probe: &mut Probe, slots: &[Slot], field: &Field) -> Option<Modifier> {
    let (seed, flag) = (probe.seed, field.name.to_lowercase());
    if let Some(&(_, name)) = LISTS.iter().find(|list| list.0 == field.name) {
        return list(probe, slots, field, name);
    }
    let listed = SPELLINGS.iter().find(|spelling| spelling.0 == field.name);
    let spellings = listed.map_or(vec![flag.as_str()], |spelling| spelling.1.to_vec());
    let moves =
        |change: Option<Change>| change.is_some_and(|it| it.flipped & field.bits.mask() != 0);
    let present = match field.name {
        "Offset" => return offset(probe, slots, field),
        "IndexKey" => {
            let width = [3, 1]
                .iter()
                .find(|key| probe.modifier(&seed.line, &format!("index_key:{key}")).is_some());
            let bits = Bits(field.bits.0[..u32::count_ones(*width?) as usize].to_vec());
            return Some(range(field.name, "Unsigned", &bits, 0));
        }
        "DppControl" | "Dpp8" | "RowMask" | "BankMask" | "BoundCtrl" | "A16" => true,
        "FetchInactive" => {
            let mut line = seed.line.clone();
            line.modifiers.push("fi:1".into());
            moves(probe.line(&line))
        }
        "Offen" | "Idxen" | "Addr64" => slots.iter().any(|slot| slot.codec == "BufferAddress"),
        "Dmask" | "Dim" | "DstSel" | "DstUnused" | "Src0Sel" | "Src1Sel" => {
            seed.printed_line.modifier(spellings[0]).is_some()
        }
        // These two change how many registers the data take.
        "Tfe" | "D16" => {
            let data = Registers::parse(seed.line.operands.first()?)?;
            let count = if field.name == "Tfe" { data.count + 1 } else { data.count.div_ceil(2) };
            let resized = seed.line.with_operand(0, Registers { count, ..data });
            [&resized, &seed.line].iter().any(|line| moves(probe.modifier(line, &flag)))
        }
        "Th" if seed.line.modifier("th").is_some() => true,
        _ if seed.line.modifier(&flag).is_some() => {
            return Some(Modifier {
                name: field.name,
                place: "Required".into(),
                default: 0,
                mask: 0,
            });
        }
        _ => spellings.iter().any(|text| moves(probe.modifier(&seed.line, text))),
    };
    let chosen_by_seed = matches!(field.name, "DppControl" | "Dmask" | "Dim" | "Th");
    let default = if chosen_by_seed { 0 } else { field.bits.read(seed.answer.bits()) };
    present.then(|| match field.name {
        "BitOp3" => Modifier {
            name: field.name,
            place: "TruthTable".into(),
            default: 0,
            mask: field.bits.mask(),
        },
        "ByteSel" => scattered(field.name, field.bits.0.iter().map(|bit| 1 << bit), 0),
        _ => range(field.name, "Unsigned", &field.bits, default),
    })
}

fn offset(probe: &mut Probe, slots: &[Slot], field: &Field) -> Option<Modifier> {
    let line = &probe.seed.line;
    let is_operand = probe.seed.format.encoding == "Smem" && line.modifier("offset").is_none();
    if is_operand && slots.last()?.codec != "Absent" {
        return None;
    }
    let (mask, kept) = (field.bits.mask(), !field.bits.mask() & probe.seed.answer.bits());
    let mut holds = |value: i64| {
        let change = match is_operand {
            true => probe.operand(slots.len() - 1, value.to_string()),
            false => probe.modifier(line, &format!("offset:{value}")),
        };
        change.is_some_and(|it| {
            it.bits & !mask == kept && it.bits & mask == field.bits.place(value as u32)
        })
    };
    let fitting = OFFSET_WIDTHS.into_iter().filter(|&width| width as usize <= field.bits.0.len());
    let width = fitting.into_iter().find(|&width| width == 0 || holds((1 << width) - 1))? as usize;
    match width {
        0 => None,
        _ if width < field.bits.0.len() && holds(-1) => {
            Some(range("Offset", "Signed", &field.bits, 0))
        }
        _ => Some(range("Offset", "Unsigned", &Bits(field.bits.0[..width].to_vec()), 0)),
    }
}

/// A modifier written as a list, of which only some elements may exist.
fn list(probe: &mut Probe, slots: &[Slot], field: &Field, name: &str) -> Option<Modifier> {
    let (seed, length) = (probe.seed, field.bits.0.len());
    let spell = |set: usize| {
        let elements: Vec<_> =
            (0..length).map(|index| if index == set { "1" } else { "0" }).collect();
        format!("{name}:[{}]", elements.join(","))
    };
    let mut changes = Vec::new();
    let mut cleared = seed.answer.bits();
    if let Some(zero) = probe.silent_modifier(&seed.line, &spell(length)) {
        cleared = zero.bits;
        changes.extend((0..length).filter_map(|set| probe.modifier(&seed.line, &spell(set))));
    }
    for index in (0..slots.len()).filter(|&index| slots[index].half & field.bits.mask() != 0) {
        changes.extend(probe.operand(index, seed.line.operands[index].replace(".l", ".h")));
    }
    let usable = changes.iter().fold(0, |usable, change| usable | change.bits ^ cleared);
    let printed = changes.iter().find_map(|change| change.printed_line.modifier(name));
    let count = printed.map_or(0, |list| list.split(',').count());
    // In VOP3 the last element is the result's, and has the fourth bit.
    let ends_with_result =
        length == 4 && count > slots.iter().filter(|it| it.role == "Src0").count();
    let shown = if ends_with_result { 8 | ((1 << (count - 1)) - 1) } else { (1 << count) - 1 };
    let modifier = scattered(field.name, field.bits.0.iter().map(|bit| usable & 1 << bit), shown);
    let default = field.bits.read(seed.answer.bits()) & shown;
    (modifier.mask != 0).then_some(Modifier { default, ..modifier })
}

fn range(name: &'static str, kind: &str, bits: &Bits, default: u32) -> Modifier {
    Modifier {
        name,
        place: format!("{kind}({}, {})", bits.0[0], bits.0.len()),
        default,
        mask: bits.mask(),
    }
}

/// A modifier whose bits lie anywhere. An element that does not exist has an empty mask.
fn scattered(name: &'static str, masks: impl Iterator<Item = u128>, shown: u32) -> Modifier {
    let mut masks: Vec<u128> = masks.collect();
    masks.resize(4, 0);
    let positions: Vec<String> = masks.iter().map(|&mask| position(mask)).collect();
    let place = format!("Scattered([{}], {shown:#b})", positions.join(", "));
    Modifier { name, place, default: 0, mask: masks.iter().fold(0, |all, mask| all | mask) }
}

/// How the tables write the position of a mask's one bit.
pub(super) fn position(mask: u128) -> String {
    if mask == 0 { "NO".into() } else { mask.trailing_zeros().to_string() }
}
