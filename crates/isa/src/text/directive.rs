//! The directives that bare machine code can have.

use alloc::borrow::ToOwned;
use alloc::format;

use super::cursor::{Cursor, Number, Parsed};
use super::error::ParseError;
use crate::program::Program;
use crate::target::Target;

#[derive(Clone, Copy)]
enum Directive {
    Words,
    DoubleWords,
    AlignToBytes,
    AlignToPower,
    /// It names the chip that the text is for.
    Target,
    /// It speaks of symbols or of the one section, which bare machine code has no use for.
    Ignored,
}

const DIRECTIVES: [(&str, Directive); 16] = [
    (".long", Directive::Words),
    (".int", Directive::Words),
    (".4byte", Directive::Words),
    (".quad", Directive::DoubleWords),
    (".align", Directive::AlignToBytes),
    (".balign", Directive::AlignToBytes),
    (".p2align", Directive::AlignToPower),
    (".p2alignl", Directive::AlignToPower),
    (".text", Directive::Ignored),
    (".globl", Directive::Ignored),
    (".global", Directive::Ignored),
    (".hidden", Directive::Ignored),
    (".protected", Directive::Ignored),
    (".type", Directive::Ignored),
    (".size", Directive::Ignored),
    (".amdgcn_target", Directive::Target),
];

/// Kernels start at multiples of 256 bytes, and nothing needs more than a page.
const MAX_ALIGNMENT: i64 = 4096;

/// Reads the rest of a line that starts with a dot.
pub(super) fn apply(program: &mut Program, target: Target, mut cursor: Cursor) -> Parsed<()> {
    let (before, name) = (cursor, cursor.word());
    let Some(&(_, directive)) = DIRECTIVES.iter().find(|known| known.0 == name) else {
        let error = before.expected("a directive that bare machine code can have");
        let error = error.suggesting("`.long` appends words, and `.p2align` pads the code");
        return Err(error.or_nearest(name, DIRECTIVES.map(|known| known.0)));
    };
    match directive {
        Directive::Ignored => Ok(()),
        Directive::Target => check_target(target, &mut cursor).map_err(|error| {
            error.or_suggesting(|| format!("it is written like `\"amdgcn-amd-amdhsa--{target}\"`"))
        }),
        Directive::Words | Directive::DoubleWords => {
            data(program, directive, &mut cursor).map_err(|error| {
                error.or_suggesting(|| "it takes integers, with commas between".into())
            })
        }
        _ => align(program, directive, name.ends_with('l'), &mut cursor)
            .map_err(|error| error.or_suggesting(|| "it is written like `.p2align 8`".into())),
    }
}

/// Reads a target ID, such as `"amdgcn-amd-amdhsa--gfx900:xnack-"`. Its features change no encoding.
fn check_target(target: Target, cursor: &mut Cursor) -> Parsed<()> {
    cursor.expect("\"")?;
    for _ in ["architecture", "vendor", "system", "environment"] {
        cursor.word();
        cursor.expect("-")?;
    }
    let (start, mut chip) = (cursor.position, cursor.word().to_owned());
    // A generic target, such as `gfx10-3-generic`, spells the start of its chips' names.
    let mut is_generic = false;
    while !is_generic && cursor.eat("-") {
        match cursor.word() {
            "generic" => is_generic = true,
            minor => chip.push_str(minor),
        }
    }
    if !(target.name() == chip || is_generic && target.name().starts_with(&chip)) {
        let error = ParseError::new(cursor.since(start), format!("this code is not for {target}"));
        return Err(error.suggesting("assemble it for that chip, or change the directive"));
    }
    while cursor.eat(":") || cursor.eat("+") || cursor.eat("-") {
        cursor.word();
    }
    cursor.expect("\"")?;
    if cursor.is_done() { Ok(()) } else { Err(cursor.expected("the end of the line")) }
}

fn data(program: &mut Program, directive: Directive, cursor: &mut Cursor) -> Parsed<()> {
    loop {
        let before = *cursor;
        match directive {
            Directive::Words => program.push_word(cursor.bits()? as u32),
            _ => match cursor.number()? {
                Number::Integer(both) => {
                    program.push_word(both as u32);
                    program.push_word((both >> 32) as u32);
                }
                Number::Float(_) => return Err(before.expected("an integer")),
            },
        }
        if cursor.is_done() {
            return Ok(());
        }
        cursor.expect(",")?;
    }
}

fn align(
    program: &mut Program,
    directive: Directive,
    fills: bool,
    cursor: &mut Cursor,
) -> Parsed<()> {
    let before = *cursor;
    let bytes = match directive {
        Directive::AlignToPower => 1 << cursor.integer(0..=MAX_ALIGNMENT.ilog2().into())?,
        _ => cursor.integer(1..=MAX_ALIGNMENT)? as usize,
    };
    if !bytes.is_power_of_two() {
        return Err(before.expected("a power of two"));
    }
    let filler = if fills && cursor.eat(",") { Some(cursor.bits()? as u32) } else { None };
    program.align(bytes.div_ceil(4), filler);
    if cursor.is_done() { Ok(()) } else { Err(cursor.expected("the end of the line")) }
}
