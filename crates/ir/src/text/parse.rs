//! Text to instructions.

use crate::class::RegClass;
use crate::inst::{Inst, Mode, SourceLine};
use crate::op::Op;
use crate::operand::{Def, Operand, Value};
use crate::record::read_number;
use crate::reg::RegRange;
use crate::syntax_error::SyntaxError;

type Result<T> = std::result::Result<T, SyntaxError>;

/// Gives the value called `%name`, and its class.
type Names<'a> = &'a dyn Fn(&str) -> Option<(Value, RegClass)>;

impl Inst {
    /// The name and class of each value that the instruction in `text` defines.
    ///
    /// A phi may use a value ahead of its definition, so a reader gathers these from every line
    /// before it [parses](Self::parse) any.
    pub fn declarations(text: &str) -> impl Iterator<Item = Result<(&str, RegClass)>> {
        items(Line::new(text).defs).filter_map(|def| {
            let text = Decorated::new(def, '&').body.strip_prefix('%')?;
            let named = text.split_once(':').ok_or_else(|| SyntaxError::expected("a class", def));
            Some(named.and_then(|(name, class)| Ok((name, class.parse()?))))
        })
    }

    /// Reads one instruction, as [`Display`](std::fmt::Display) writes it. `names` gives the value
    /// that a name stands for, and its class.
    pub fn parse(text: &str, names: impl Fn(&str) -> Option<(Value, RegClass)>) -> Result<Self> {
        let line = Line::new(text);
        let op = Op::from_name(line.op);
        let op = op.ok_or_else(|| SyntaxError::expected("an operation", line.op))?;
        let mut inst = Self::new(op, &[], &[]);
        for def in items(line.defs) {
            inst.push_def(parse_def(def, &names)?);
        }
        for operand in items(line.operands) {
            inst.push_operand(parse_operand(operand, &names)?);
        }
        for annotation in
            line.annotations.split(';').map(str::trim).filter(|annotation| !annotation.is_empty())
        {
            match (annotation, annotation.strip_prefix("line")) {
                ("wqm", _) => inst.set_mode(Some(Mode::Wqm)),
                ("exact", _) => inst.set_mode(Some(Mode::Exact)),
                (_, Some(number)) => {
                    let number = number.trim().parse();
                    let number =
                        number.map_err(|_| SyntaxError::expected("a line number", annotation))?;
                    inst.set_line(SourceLine::new(number));
                }
                _ => inst.set_detail(annotation.parse::<crate::Detail>()?),
            }
        }
        Ok(inst)
    }
}

/// The parts of `defs = op operands ; annotations`.
struct Line<'a> {
    defs: &'a str,
    op: &'a str,
    operands: &'a str,
    annotations: &'a str,
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Self {
        let (text, annotations) = text.split_once(';').unwrap_or((text, ""));
        let (defs, text) = text.split_once('=').unwrap_or(("", text));
        let text = text.trim();
        let (op, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        Self { defs, op, operands, annotations }
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.trim().split_terminator(',').map(str::trim)
}

/// The parts of `^body@!range~`.
struct Decorated<'a> {
    prefixed: bool,
    body: &'a str,
    range: Option<&'a str>,
    is_kill_or_dead: bool,
}

impl<'a> Decorated<'a> {
    fn new(text: &'a str, prefix: char) -> Self {
        let (prefixed, is_kill_or_dead) = (text.starts_with(prefix), text.ends_with('~'));
        let text = text.trim_start_matches(prefix).trim_end_matches('~');
        let (body, range) = text.split_once('@').map_or((text, None), |(a, b)| (a, Some(b)));
        Self { prefixed, body, range, is_kill_or_dead }
    }

    /// Applies the register after `@`, if there is one, to `item`.
    fn placed<T>(
        &self,
        item: T,
        class: RegClass,
        at: fn(T, crate::Reg) -> T,
        fixed: fn(T, crate::Reg) -> T,
    ) -> Result<T> {
        let Some(text) = self.range else { return Ok(item) };
        let range: RegRange = text.trim_start_matches('!').parse()?;
        if range.class() != class {
            return Err(SyntaxError::expected("a register of the value's class", text));
        }
        Ok(if text.starts_with('!') { fixed(item, range.reg()) } else { at(item, range.reg()) })
    }
}

fn look_up(text: &str, names: Names<'_>) -> Result<(Value, RegClass)> {
    let name = text[1..].split(':').next().unwrap_or_default();
    names(name).ok_or_else(|| SyntaxError::expected("a value that is defined", text))
}

fn parse_def(text: &str, names: Names<'_>) -> Result<Def> {
    let decorated = Decorated::new(text, '&');
    let def = if decorated.body.starts_with('%') {
        let (value, class) = look_up(decorated.body, names)?;
        Def::new(value, class)
    } else {
        decorated.body.parse::<RegRange>()?.into()
    };
    let mut def = decorated.placed(def, def.class(), Def::at, Def::fixed)?;
    def.set_dead(decorated.is_kill_or_dead);
    Ok(if decorated.prefixed { def.early_clobber() } else { def })
}

fn parse_operand(text: &str, names: Names<'_>) -> Result<Operand> {
    let decorated = Decorated::new(text, '^');
    let operand = if decorated.body.starts_with('%') {
        let (value, class) = look_up(decorated.body, names)?;
        Operand::new(value, class)
    } else if let Some(class) = decorated.body.strip_prefix("undef:") {
        Operand::undefined(class.parse()?)
    } else if decorated.body.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
        parse_constant(decorated.body)?
    } else {
        decorated.body.parse::<RegRange>()?.into()
    };
    let mut operand = decorated.placed(operand, operand.class(), Operand::at, Operand::fixed)?;
    operand.set_kill(decorated.is_kill_or_dead);
    Ok(if decorated.prefixed { operand.tied() } else { operand })
}

fn parse_constant(text: &str) -> Result<Operand> {
    let (number, class) = text.split_once(':').unwrap_or((text, "s1"));
    let class: RegClass = class.parse()?;
    let bits = (class.bytes() * 8).min(64);
    let number =
        read_number(number).filter(|number| (-1 << (bits - 1)..1 << bits).contains(number));
    let constant = number.and_then(|number| match class.bytes() {
        ..8 => Some(Operand::sized_constant(number as i32, class)),
        8 => Operand::constant64(number as u64),
        _ => Some(Operand::sized_constant(number.try_into().ok()?, class)),
    });
    constant.ok_or_else(|| SyntaxError::expected("a constant that fits its class", text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Inst> {
        let classes = [RegClass::V1, RegClass::S2, RegClass::V2B];
        Inst::parse(text, |name: &str| {
            let index: usize = name.parse().ok()?;
            Some((Value::new(index), *classes.get(index)?))
        })
    }

    #[test]
    fn text_survives_a_round_trip() {
        for text in [
            "p_end",
            "%0:v1@v2 = v_fmac_f32 %0@v0~, 0x3f000000, ^%0@v2 ; alu(neg=1 clamp) ; wqm ; line 12",
            "&%1:s2@!vcc~, scc, exec = s_and_saveexec_b64 -1:s2, exec",
            "v3.b[2:3], w[4:5] = p_copy %2@v1.b[0:1], 0x4000000000000000:s2",
            "buffer_store_dword %0, undef:v1, s[0:3], 0 ; memory(offset=-4 access=read|write)",
        ] {
            assert_eq!(parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn errors_name_the_word() {
        for (text, word) in [
            ("v_bogus", "v_bogus"),
            ("p_copy %9", "%9"),
            ("p_copy v[3:2]", "v[3:2]"),
            ("p_copy %0@s1", "s1"),
            ("p_copy 0x100000000", "0x100000000"),
            ("p_copy 1 ; alu(negate=1)", "negate"),
        ] {
            assert_eq!(parse(text).unwrap_err().found(), word);
        }
    }
}
