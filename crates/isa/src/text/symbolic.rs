//! Numeric operands that have a syntax of their own, printed and parsed.
//!
//! A number that its syntax cannot express exactly is printed as a plain number.

use super::cursor::{Cursor, Parsed};
use crate::immediate::{DepCtr, Dependency, ExportTarget, HwReg, Waitcnt};
use crate::isa::Isa;
use crate::lines::Lines;
use crate::operand::Operand;
use crate::tables::SYMBOLS;
use crate::tables::schema::{Style, SymbolKind};
use crate::target::{Counter, Generation};

pub(super) fn print(isa: Isa, style: Style, value: i32, out: &mut Lines) {
    match style {
        Style::Decimal => out.push_decimal(value),
        Style::Branch => out.push_decimal(value as u16),
        Style::Mixed if value <= 64 => out.push_decimal(value),
        Style::Hex | Style::SignedHex | Style::UnsignedHex | Style::Mixed => out.push_hex(value),
        Style::Waitcnt => print_counts(isa, value, out),
        Style::DepCtr => print_dependencies(isa, value, out),
        Style::DelayAlu => print_delays(value, out),
        Style::HwReg => print_hardware_register(isa, value, out),
        Style::Message => print_message(isa, value, out),
        Style::IndexMode => print_index_mode(value, out),
        Style::Version => print_version(isa, value, out),
        Style::Target => print_target(value, out),
        Style::Parameter => out.push_str(PARAMETERS[value as usize]),
    }
}

pub(super) fn parse(isa: Isa, style: Style, cursor: &mut Cursor) -> Parsed<Operand> {
    Ok(match style {
        Style::Branch => (cursor.integer(-0x8000..=0xffff)? as i16 as i32).into(),
        Style::Version => parse_version(isa, cursor)?.into(),
        Style::Target => parse_target(cursor)?.into(),
        Style::Parameter => cursor.one_of("p10, p20 or p0", &PARAMETERS)?.into(),
        _ if cursor.at_number() => cursor.signed()?.into(),
        Style::Waitcnt => parse_counts(isa, cursor)?.into(),
        Style::DepCtr => parse_dependencies(isa, cursor)?.into(),
        Style::DelayAlu => parse_delays(cursor)?.into(),
        Style::HwReg => parse_hardware_register(isa, cursor)?.into(),
        Style::Message => parse_message(isa, cursor)?.into(),
        Style::IndexMode => parse_index_mode(cursor)?.into(),
        _ => cursor.signed()?.into(),
    })
}

/// The names of one kind that a target has, with their numbers.
pub(super) fn symbols(
    isa: Isa,
    kind: SymbolKind,
) -> impl Iterator<Item = (i32, &'static str)> + Clone {
    let from_first = &SYMBOLS[SYMBOLS.partition_point(|symbol| symbol.0 < kind)..];
    let of_kind = from_first.iter().take_while(move |symbol| symbol.0 == kind);
    of_kind.filter(move |symbol| symbol.2 & isa.set != 0).map(|symbol| (symbol.1.into(), symbol.3))
}

pub(super) fn symbol(isa: Isa, kind: SymbolKind, value: i32) -> Option<&'static str> {
    symbols(isa, kind).find(|symbol| symbol.0 == value).map(|symbol| symbol.1)
}

fn print_symbol(isa: Isa, kind: SymbolKind, value: i32, out: &mut Lines) {
    match symbol(isa, kind, value) {
        Some(name) => out.push_str(name),
        None => out.push_decimal(value),
    }
}

fn parse_symbol(isa: Isa, kind: SymbolKind, highest: i64, cursor: &mut Cursor) -> Parsed<i32> {
    match cursor.at_number() {
        true => cursor.integer(0..=highest),
        false => cursor.choice("a name that the target knows, or a number", symbols(isa, kind)),
    }
}

const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];

const COUNTERS: [(Counter, &str); 3] =
    [(Counter::Vm, "vmcnt"), (Counter::Exp, "expcnt"), (Counter::Lgkm, "lgkmcnt")];

const DEPENDENCIES: [(Dependency, &str); 7] = [
    (Dependency::HoldCnt, "depctr_hold_cnt"),
    (Dependency::SaSdst, "depctr_sa_sdst"),
    (Dependency::VaVdst, "depctr_va_vdst"),
    (Dependency::VaSdst, "depctr_va_sdst"),
    (Dependency::VaSsrc, "depctr_va_ssrc"),
    (Dependency::VaVcc, "depctr_va_vcc"),
    (Dependency::VmVsrc, "depctr_vm_vsrc"),
];

/// Prints `name(count)` for each counter that is waited for, or for all if none is.
fn print_waits<'a>(
    waits: impl Iterator<Item = (&'a str, Option<u8>, u8)> + Clone,
    out: &mut Lines,
) {
    let is_idle = waits.clone().all(|wait| wait.1.is_none());
    for (index, (name, count, maximum)) in
        waits.filter(|wait| is_idle || wait.1.is_some()).enumerate()
    {
        out.push_str(if index == 0 { "" } else { " " });
        out.push_str(name);
        out.push('(');
        out.push_decimal(count.unwrap_or(maximum));
        out.push(')');
    }
}

/// Reads `name(count)` up to the end of the line, and folds each into `wait`.
fn parse_waits<W, C: Copy>(
    cursor: &mut Cursor,
    mut wait: W,
    counters: &[(C, &str)],
    maximum: impl Fn(C) -> u8,
    with: fn(W, C, u8) -> W,
) -> Parsed<W> {
    loop {
        let index = cursor.choice("a counter", (0..).zip(counters.iter().map(|it| it.1)))?;
        let counter = counters[index as usize].0;
        cursor.expect("(")?;
        wait = with(wait, counter, cursor.integer(0..=maximum(counter).into())? as u8);
        cursor.expect(")")?;
        if !(cursor.eat("&") || cursor.eat(",")) && cursor.is_done() {
            return Ok(wait);
        }
    }
}

fn print_counts(isa: Isa, value: i32, out: &mut Lines) {
    if value & !Waitcnt::new(isa.generation).bits() != 0 {
        return out.push_hex(value);
    }
    let wait = Waitcnt::from_bits(isa.generation, value);
    let waits = COUNTERS.map(|(counter, name)| (name, wait.get(counter), wait.maximum(counter)));
    print_waits(waits.into_iter(), out);
}

fn parse_counts(isa: Isa, cursor: &mut Cursor) -> Parsed<Waitcnt> {
    let none = Waitcnt::new(isa.generation);
    parse_waits(cursor, none, &COUNTERS, |counter| none.maximum(counter), Waitcnt::with)
}

/// The counters that a target has, and the bits that they take together.
fn dependencies(isa: Isa) -> (&'static [(Dependency, &'static str)], i32) {
    let all = &DEPENDENCIES[usize::from(isa.generation < Generation::Gfx10_3)..];
    (all, all.iter().map(|it| i32::from(it.0.field().1) << it.0.field().0).sum())
}

fn print_dependencies(isa: Isa, value: i32, out: &mut Lines) {
    let (all, used) = dependencies(isa);
    if value & !used != 0 {
        return out.push_hex(value);
    }
    let wait = DepCtr::from_bits(value);
    print_waits(all.iter().map(|&(it, name)| (name, wait.get(it), it.field().1)), out);
}

fn parse_dependencies(isa: Isa, cursor: &mut Cursor) -> Parsed<DepCtr> {
    let (all, used) = dependencies(isa);
    parse_waits(cursor, DepCtr::from_bits(used), all, |it| it.field().1, DepCtr::with)
}

const DELAYS: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

/// Each field of `s_delay_alu`: its name, its lowest bit, its mask, and its values' names.
const DELAY_FIELDS: [(&str, u32, i32, &[&str]); 3] =
    [("instid0", 0, 15, DELAYS), ("instskip", 4, 7, SKIPS), ("instid1", 7, 0x1ff, DELAYS)];

fn print_delays(value: i32, out: &mut Lines) {
    let fields = DELAY_FIELDS
        .map(|(name, shift, mask, values)| (name, (value >> shift & mask) as usize, values));
    if value == 0 || fields.iter().any(|(_, index, values)| *index >= values.len()) {
        return out.push_decimal(value);
    }
    for (position, (name, index, values)) in
        fields.into_iter().filter(|field| field.1 != 0).enumerate()
    {
        out.push_all([if position == 0 { "" } else { " | " }, name, "(", values[index], ")"]);
    }
}

fn parse_delays(cursor: &mut Cursor) -> Parsed<i32> {
    let mut value = 0;
    loop {
        let field =
            cursor.one_of("instid0, instskip or instid1", &DELAY_FIELDS.map(|field| field.0))?;
        let (_, shift, _, values) = DELAY_FIELDS[field as usize];
        cursor.expect("(")?;
        value |= cursor.one_of("the name of a delay", values)? << shift;
        cursor.expect(")")?;
        if !cursor.eat("|") {
            return Ok(value);
        }
    }
}

fn print_hardware_register(isa: Isa, value: i32, out: &mut Lines) {
    let register = HwReg::from_bits(value);
    out.push_str("hwreg(");
    print_symbol(isa, SymbolKind::HwReg, register.id().into(), out);
    if register != HwReg::new(register.id()) {
        print_arguments(&[register.offset().into(), register.size().into()], out);
    }
    out.push(')');
}

fn print_arguments(arguments: &[i32], out: &mut Lines) {
    for &argument in arguments {
        out.push_str(", ");
        out.push_decimal(argument);
    }
}

fn parse_hardware_register(isa: Isa, cursor: &mut Cursor) -> Parsed<HwReg> {
    cursor.expect("hwreg")?;
    cursor.expect("(")?;
    let mut register = HwReg::new(parse_symbol(isa, SymbolKind::HwReg, 63, cursor)? as u8);
    if cursor.eat(",") {
        let offset = cursor.integer(0..=31)?;
        cursor.expect(",")?;
        register = register.field(offset as u8, cursor.integer(1..=32)? as u8);
    }
    cursor.expect(")").map(|()| register)
}

/// The geometry messages, which name a stream unless their operation is none.
const GEOMETRY_MESSAGES: [i32; 2] = [2, 3];

/// The masks of a message's number, its operation and its stream. GFX11 keeps only the number.
fn message_masks(isa: Isa) -> [i32; 3] {
    if isa.generation >= Generation::Gfx11 { [0xff, 0, 0] } else { [0xf, 0x70, 0x300] }
}

fn print_message(isa: Isa, value: i32, out: &mut Lines) {
    let [id, operation, stream] = message_masks(isa).map(|mask| value & mask);
    if id | operation | stream != value {
        return out.push_decimal(value);
    }
    let has_operations = symbols(isa, SymbolKind::MessageOperation).any(|it| it.0 & 15 == id);
    let has_stream = GEOMETRY_MESSAGES.contains(&id) && operation != 0;
    let name = symbol(isa, SymbolKind::Message, id).filter(|_| has_stream || stream == 0);
    out.push_str("sendmsg(");
    match (name, symbol(isa, SymbolKind::MessageOperation, id | operation)) {
        (Some(name), Some(operation)) => {
            out.push_all([name, ", ", operation]);
            print_arguments(&[stream >> 8][..usize::from(has_stream)], out);
        }
        (Some(name), None) if !has_operations && operation == 0 => out.push_str(name),
        _ => {
            out.push_decimal(id);
            print_arguments(&[operation >> 4, stream >> 8], out);
        }
    }
    out.push(')');
}

fn parse_message(isa: Isa, cursor: &mut Cursor) -> Parsed<i32> {
    let [id, operation, stream] = message_masks(isa).map(i64::from);
    cursor.expect("sendmsg")?;
    cursor.expect("(")?;
    let mut value = parse_symbol(isa, SymbolKind::Message, id, cursor)?;
    if cursor.eat(",") {
        let id = value;
        let operations = symbols(isa, SymbolKind::MessageOperation).filter(|it| it.0 & 15 == id);
        value |= match cursor.at_number() {
            true => cursor.integer(0..=operation >> 4)? << 4,
            false => cursor.choice("an operation of this message", operations)?,
        };
        if cursor.eat(",") {
            value |= cursor.integer(0..=stream >> 8)? << 8;
        }
    }
    cursor.expect(")").map(|()| value)
}

const INDEXED: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

fn print_index_mode(value: i32, out: &mut Lines) {
    out.push_str("gpr_idx(");
    for (position, bit) in (0..INDEXED.len()).filter(|bit| value >> bit & 1 != 0).enumerate() {
        out.push_all([if position == 0 { "" } else { "," }, INDEXED[bit]]);
    }
    out.push(')');
}

fn parse_index_mode(cursor: &mut Cursor) -> Parsed<i32> {
    cursor.expect("gpr_idx")?;
    cursor.expect("(")?;
    let mut value = 0;
    while !cursor.eat(")") {
        value |= 1 << cursor.one_of("SRC0, SRC1, SRC2 or DST", &INDEXED)?;
        cursor.eat(",");
    }
    Ok(value)
}

const VERSION_FLAGS: [(i32, &str); 3] = [
    (1 << 13, "UC_VERSION_W64_BIT"),
    (1 << 14, "UC_VERSION_W32_BIT"),
    (1 << 15, "UC_VERSION_MDP_BIT"),
];

fn print_version(isa: Isa, value: i32, out: &mut Lines) {
    let flags = VERSION_FLAGS.iter().filter(|flag| value & flag.0 != 0);
    let version = flags.clone().fold(value, |rest, flag| rest & !flag.0);
    if version > 0xff {
        return out.push_hex(value);
    }
    flags.clone().skip(1).for_each(|_| out.push('('));
    print_symbol(isa, SymbolKind::Version, version, out);
    for (position, (_, name)) in flags.enumerate() {
        out.push_all([if position == 0 { "|" } else { ")|" }, name]);
    }
}

/// Terms joined by `|`. Brackets make no difference to that, so they are passed over.
fn parse_version(isa: Isa, cursor: &mut Cursor) -> Parsed<i32> {
    let mut value = 0;
    loop {
        while cursor.eat("(") {}
        value |= match cursor.at_number() {
            true => cursor.signed()?,
            false => cursor
                .choice("a version", symbols(isa, SymbolKind::Version).chain(VERSION_FLAGS))?,
        };
        while cursor.eat(")") {}
        if !cursor.eat("|") {
            return Ok(value);
        }
    }
}

/// A target's name, and its index if it has one.
fn target_name(target: ExportTarget) -> (&'static str, Option<u8>) {
    match target {
        ExportTarget::Mrt(index) => ("mrt", Some(index)),
        ExportTarget::MrtZ => ("mrtz", None),
        ExportTarget::Null => ("null", None),
        ExportTarget::Position(index) => ("pos", Some(index)),
        ExportTarget::Primitive => ("prim", None),
        ExportTarget::DualSourceBlend(index) => ("dual_src_blend", Some(index)),
        ExportTarget::Parameter(index) => ("param", Some(index)),
    }
}

fn print_target(value: i32, out: &mut Lines) {
    let (name, index) =
        target_name(ExportTarget::from_bits(value).expect("the encoder checked it"));
    out.push_str(name);
    index.into_iter().for_each(|index| out.push_decimal(index));
}

fn parse_target(cursor: &mut Cursor) -> Parsed<ExportTarget> {
    let (before, word) = (*cursor, cursor.word());
    let name = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let wanted = (name, word[name.len()..].parse().ok());
    let mut targets = (0..64).filter_map(ExportTarget::from_bits);
    targets.find(|&target| target_name(target) == wanted).ok_or_else(|| {
        before
            .expected("an export target")
            .suggesting("some are mrt0, mrtz, null, pos0, prim and param0")
    })
}
