//! The modifiers that follow an instruction's operands, printed and parsed.

use alloc::format;

use super::cursor::{Cursor, Parsed};
use super::error::ParseError;
use super::swizzle;
use super::symbolic::{symbol, symbols};
use crate::encoding::Encoding;
use crate::immediate::DppControl;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::lines::Lines;
use crate::modifier::Modifier;
use crate::operand::{Operand, Role};
use crate::spelling::{MODIFIERS, Notation, spelling};
use crate::tables::Opcode;
use crate::tables::schema::{Field, Layout, NO, Place, SymbolKind, fact};
use crate::target::{Feature, Generation};

/// GFX12's name for [`Modifier::WaitVdst`].
const WAIT_VA_VDST: &str = "wait_va_vdst";

#[inline(never)]
pub(super) fn print(
    isa: Isa,
    layout: &Layout,
    field: &Field,
    instruction: &Instruction,
    out: &mut Lines,
) {
    let (modifier, value) = (field.modifier, instruction.modifier(field.modifier));
    let (name, notation) = spelling(modifier);
    let is_shown = match notation {
        Notation::OnOperand => false,
        Notation::AlwaysDecimal | Notation::AlwaysHex => true,
        Notation::Named(_) => value != 0 || modifier != Modifier::Scope,
        _ if modifier == Modifier::Offset && layout.encoding == Encoding::Smem => {
            instruction.operand(Role::Soffset) != Some(Operand::Off)
        }
        _ => {
            value != field.default.into()
                || matches!(modifier, Modifier::DppControl | Modifier::Dpp8)
        }
    };
    if !is_shown {
        return;
    }
    match modifier {
        Modifier::Omod => return out.push_all([" ", OUTPUT_SCALES[value as usize - 1]]),
        Modifier::DppControl => return print_dpp_control(isa, value, out),
        Modifier::WaitVdst if isa.generation >= Generation::Gfx12 => {
            out.push_all([" ", WAIT_VA_VDST])
        }
        _ if matches!((notation, field.place), (Notation::List, Place::Scattered(_, 0))) => return,
        _ => out.push_all([" ", name]),
    }
    if notation == Notation::Flag {
        return;
    }
    out.push(':');
    match (modifier, notation, field.place) {
        (Modifier::Offset, ..) if layout.encoding == Encoding::Smem => out.push_hex(value),
        (Modifier::Offset, ..) if instruction.opcode == Opcode::ds_swizzle_b32 => {
            swizzle::print(isa, value, out)
        }
        (Modifier::Dpp8, ..) => print_list((0..8).map(|lane| value >> (3 * lane) & 7), out),
        (Modifier::Format, ..) => print_format(isa, value, out),
        (Modifier::Th, ..) => print_hint(instruction, value, out),
        (_, Notation::List, Place::Scattered(positions, shown)) => {
            // The result of `v_fmac_f16` is its third source too.
            let is_tied = positions[2] == NO && instruction.opcode.is(fact::READS_DST);
            let value = if is_tied { value | value >> 1 & 4 } else { value };
            print_list((0..4).filter(|bit| shown >> bit & 1 != 0).map(|bit| value >> bit & 1), out);
        }
        (_, Notation::Named(names), _) => out.push_str(names[value as usize]),
        (_, Notation::Hex | Notation::AlwaysHex, _) => out.push_hex(value),
        (_, Notation::HexAboveTen, _) if value > 10 => out.push_hex(value),
        _ => out.push_decimal(value),
    }
}

/// Reads one modifier into the instruction.
pub(super) fn parse(
    isa: Isa,
    cursor: &mut Cursor,
    instruction: &mut Instruction,
) -> Parsed<Modifier> {
    let (before, name) = (*cursor, cursor.word());
    let written = || MODIFIERS.iter().filter(|modifier| modifier.2 != Notation::OnOperand);
    let known = match name {
        "div" => Some(Modifier::Omod),
        WAIT_VA_VDST => Some(Modifier::WaitVdst),
        _ => written().find(|modifier| modifier.1 == name).map(|modifier| modifier.0),
    };
    let Some(modifier) = known.or(DPP_CONTROLS.contains(&name).then_some(Modifier::DppControl))
    else {
        let names = written().map(|modifier| modifier.1).chain(DPP_CONTROLS);
        return Err(before.expected("a modifier or the end of the line").or_nearest(name, names));
    };
    let notation = spelling(modifier).1;
    if notation != Notation::Flag && modifier != Modifier::DppControl {
        cursor.expect(":")?;
    }
    let value = match (modifier, notation) {
        (Modifier::DppControl, _) => parse_dpp_control(name, cursor)?,
        (Modifier::Omod, _) => parse_output_scale(name, cursor)?,
        (Modifier::Offset, _) if cursor.eat_call("swizzle") => swizzle::parse(cursor)?,
        (Modifier::Dpp8, _) => parse_list(cursor, 3, 8..=8)?.0,
        (Modifier::Format, _) => parse_format(isa, cursor)?,
        (Modifier::Th, _) => parse_hint(cursor, instruction.opcode)?,
        // For historical reasons `bound_ctrl:0` sets the flag too.
        (Modifier::BoundCtrl, _) => cursor.integer(0..=1).map(|_| 1)?,
        (Modifier::FetchInactive, _) => cursor.integer(0..=1)?,
        (_, Notation::Flag) => 1,
        (_, Notation::List) => parse_bits(isa, cursor, modifier, instruction.opcode)?,
        (_, Notation::Named(names)) => {
            // The common start of a dimension's name may be left out.
            let short = names.iter().map(|name| name.trim_start_matches("SQ_RSRC_IMG_"));
            let all = (0..).zip(names.iter().copied()).chain((0..).zip(short));
            cursor.choice("one of the modifier's named values", all)?
        }
        _ => cursor.signed()?,
    };
    if instruction.has(modifier) {
        return Err(ParseError::new(cursor.since(before.position), "this modifier is given twice")
            .suggesting("remove one"));
    }
    instruction.set(modifier, value);
    Ok(modifier)
}

fn print_list(elements: impl Iterator<Item = i32>, out: &mut Lines) {
    for (index, element) in elements.enumerate() {
        out.push(if index == 0 { '[' } else { ',' });
        out.push_decimal(element);
    }
    out.push(']');
}

/// A list of numbers of `width` bits each, packed from the lowest bit up, and its length.
fn parse_list(
    cursor: &mut Cursor,
    width: u32,
    lengths: core::ops::RangeInclusive<u32>,
) -> Parsed<(i32, u32)> {
    cursor.expect("[")?;
    let (mut value, mut length) = (0, 0);
    loop {
        value |= cursor.integer(0..=(1 << width) - 1)? << (width * length);
        length += 1;
        if length == *lengths.end() || lengths.contains(&length) && cursor.at("]") {
            return cursor.expect("]").map(|()| (value, length));
        }
        cursor.expect(",")?;
    }
}

/// A list with a bit for each source. In VOP3 the result's follows, and is always bit 3.
fn parse_bits(isa: Isa, cursor: &mut Cursor, modifier: Modifier, opcode: Opcode) -> Parsed<i32> {
    let (value, _) = parse_list(cursor, 1, 1..=4)?;
    let mut fields = isa.rows(opcode).flat_map(|row| row.layout().fields);
    Ok(match fields.find(|field| field.modifier == modifier).map(|field| field.place) {
        Some(Place::Scattered(_, shown @ 8..)) if value >> shown.count_ones() == 0 => {
            let sources = shown.count_ones() - 1;
            value & ((1 << sources) - 1) | value >> sources << 3
        }
        _ => value,
    })
}

const OUTPUT_SCALES: [&str; 3] = ["mul:2", "mul:4", "div:2"];

fn parse_output_scale(name: &str, cursor: &mut Cursor) -> Parsed<i32> {
    let before = *cursor;
    match (name, cursor.bits()?) {
        (_, 1) => Ok(0),
        ("mul", 2) => Ok(1),
        ("mul", 4) => Ok(2),
        ("div", 2) => Ok(3),
        _ => Err(before.expected("mul:2, mul:4 or div:2")),
    }
}

const DPP_CONTROLS: [&str; 14] = [
    "quad_perm",
    "row_shl",
    "row_shr",
    "row_ror",
    "wave_shl",
    "wave_rol",
    "wave_shr",
    "wave_ror",
    "row_mirror",
    "row_half_mirror",
    "row_bcast",
    "row_share",
    "row_newbcast",
    "row_xmask",
];

/// A pattern's name, and its number if it has one.
fn dpp_control_name(control: DppControl, is_cdna: bool) -> (&'static str, Option<u8>) {
    match control {
        DppControl::QuadPerm(_) => ("quad_perm", None),
        DppControl::RowShl(lanes) => ("row_shl", Some(lanes)),
        DppControl::RowShr(lanes) => ("row_shr", Some(lanes)),
        DppControl::RowRor(lanes) => ("row_ror", Some(lanes)),
        DppControl::WaveShl => ("wave_shl", Some(1)),
        DppControl::WaveRol => ("wave_rol", Some(1)),
        DppControl::WaveShr => ("wave_shr", Some(1)),
        DppControl::WaveRor => ("wave_ror", Some(1)),
        DppControl::RowMirror => ("row_mirror", None),
        DppControl::RowHalfMirror => ("row_half_mirror", None),
        DppControl::RowBcast15 => ("row_bcast", Some(15)),
        DppControl::RowBcast31 => ("row_bcast", Some(31)),
        DppControl::RowShare(lane) => {
            (if is_cdna { "row_newbcast" } else { "row_share" }, Some(lane))
        }
        DppControl::RowXmask(lanes) => ("row_xmask", Some(lanes)),
    }
}

fn print_dpp_control(isa: Isa, value: i32, out: &mut Lines) {
    let control = DppControl::from_bits(value).expect("the encoder checked it");
    let (name, number) = dpp_control_name(control, isa.target().has(Feature::WideDpp));
    out.push_all([" ", name]);
    if let DppControl::QuadPerm(lanes) = control {
        out.push(':');
        print_list(lanes.into_iter().map(i32::from), out);
    } else if let Some(number) = number {
        out.push(':');
        out.push_decimal(number);
    }
}

fn parse_dpp_control(name: &str, cursor: &mut Cursor) -> Parsed<i32> {
    let has_number = cursor.eat(":");
    if name == "quad_perm" {
        return Ok(parse_list(cursor, 2, 4..=4)?.0);
    }
    let before = *cursor;
    let number = if has_number { Some(cursor.integer(0..=31)? as u8) } else { None };
    let rows = i32::from(DppControl::RowShl(1))..=i32::from(DppControl::RowXmask(15));
    let mut controls = rows.filter_map(DppControl::from_bits);
    let control =
        controls.find(|&it| dpp_control_name(it, name == "row_newbcast") == (name, number));
    control.map(i32::from).ok_or_else(|| before.expected(&format!("a number that `{name}` takes")))
}

/// The format that is not printed. Before GFX10 each of its two parts is left out by itself.
const DEFAULT_FORMAT: i32 = 1;

fn print_format(isa: Isa, value: i32, out: &mut Lines) {
    let names = match isa.target().has(Feature::UnifiedFormats) {
        true => [symbol(isa, SymbolKind::Format, value), None],
        false => [
            symbol(isa, SymbolKind::DataFormat, value & 15)
                .filter(|_| value & 15 != DEFAULT_FORMAT),
            symbol(isa, SymbolKind::NumberFormat, value >> 4).filter(|_| value >> 4 != 0),
        ],
    };
    match names {
        [None, None] => out.push_decimal(value),
        [Some(data), Some(number)] => out.push_all(["[", data, ",", number, "]"]),
        [Some(name), None] | [None, Some(name)] => out.push_all(["[", name, "]"]),
    }
}

fn parse_format(isa: Isa, cursor: &mut Cursor) -> Parsed<i32> {
    if !cursor.eat("[") {
        return cursor.bits();
    }
    let what = "a buffer format that the target has";
    let mut value = DEFAULT_FORMAT;
    loop {
        value = if isa.target().has(Feature::UnifiedFormats) {
            cursor.choice(what, symbols(isa, SymbolKind::Format))?
        } else if cursor.at("buf_num") {
            value & 15 | cursor.choice(what, symbols(isa, SymbolKind::NumberFormat))? << 4
        } else {
            value & !15 | cursor.choice(what, symbols(isa, SymbolKind::DataFormat))?
        };
        if !cursor.eat(",") {
            return cursor.expect("]").map(|()| value);
        }
    }
}

/// The common start of the names of an operation's temporal hints, and their ends.
fn hints(opcode: Opcode) -> (&'static str, [&'static str; 8]) {
    if opcode.is(fact::ATOMIC) {
        ("TH_ATOMIC_", ["RT", "RETURN", "NT", "NT_RETURN", "CASCADE_RT", "", "CASCADE_NT", ""])
    } else if opcode.is(fact::STORE) {
        ("TH_STORE_", ["RT", "NT", "HT", "WB", "NT_RT", "RT_NT", "NT_HT", "NT_WB"])
    } else {
        ("TH_LOAD_", ["RT", "NT", "HT", "LU", "NT_RT", "RT_NT", "NT_HT", ""])
    }
}

/// At the scope of the system, this hint of loads and stores has another meaning.
const BYPASS: (i32, &str) = (3, "BYPASS");
const SYSTEM_SCOPE: i32 = 3;

fn print_hint(instruction: &Instruction, value: i32, out: &mut Lines) {
    let (start, ends) = hints(instruction.opcode);
    let bypasses = value == BYPASS.0
        && instruction.modifier(Modifier::Scope) == SYSTEM_SCOPE
        && !instruction.opcode.is(fact::ATOMIC);
    out.push_all([start, if bypasses { BYPASS.1 } else { ends[value as usize] }]);
}

fn parse_hint(cursor: &mut Cursor, opcode: Opcode) -> Parsed<i32> {
    let (start, ends) = hints(opcode);
    let (before, word) = (*cursor, cursor.word());
    let (first, last) = word.split_at_checked(start.len()).unwrap_or_default();
    let mut all = (0..).zip(ends).chain([BYPASS, (1, "RT_RETURN")]);
    match all.find(|end| !last.is_empty() && end.1.eq_ignore_ascii_case(last)) {
        Some((value, _)) if first.eq_ignore_ascii_case(start) => Ok(value),
        _ if word == "th_default" => Ok(0),
        _ => Err(before
            .expected("a temporal hint")
            .suggesting(format!("this instruction takes {start}NT and its like"))),
    }
}
