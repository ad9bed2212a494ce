//! Prints a shader. Values are numbered in order, so equal shaders give equal text.

use std::fmt::{self, Display, Formatter};

use lanefold_entity::SideTable;

use super::syntax::{Attribute, Line, Syntax};
use super::{IMAGE_LABELS, is_literal, omits_base};
use crate::constant_fold::float_value;
use crate::ir::*;

/// Deeper constructs are indented no further, so that the text stays linear in the body's size.
const MAX_INDENT: usize = 32;
/// Larger integers are printed in hexadecimal.
const MAX_DECIMAL: u64 = 4096;

impl Display for Shader {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let interface = &self.interface;
        writeln!(f, "{}", directive(".shader", interface))?;
        if interface.modes != Modes::default() {
            writeln!(f, "{}", directive(".modes", &interface.modes))?;
        }
        if interface.primitives != Primitives::default() {
            writeln!(f, "{}", directive(".primitives", &interface.primitives))?;
        }
        for ty in [Type::B16, Type::B32, Type::B64] {
            let mode = interface.floats.of(ty);
            if mode != FloatMode::default() {
                writeln!(f, "{}", directive(&format!(".float{}", ty.bits()), &mode))?;
            }
        }
        for (id, resource) in interface.resources.iter() {
            writeln!(f, "{}  ; {id}", directive(".resource", resource))?;
        }
        for (name, varyings) in [(".input", &interface.inputs), (".output", &interface.outputs)] {
            varyings.iter().try_for_each(|varying| writeln!(f, "{}", directive(name, varying)))?;
        }
        for capture in &interface.captures {
            writeln!(f, "{}", directive(".capture", capture))?;
        }
        self.body.fmt(f)
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, array) in self.arrays.iter() {
            writeln!(f, "{}  ; {id}", directive(".array", array))?;
        }
        for (path, text) in &self.files {
            let mut line = Line(directive(".file", path));
            text.iter().for_each(|text| text.print_as("text", &mut line));
            writeln!(f, "{}", line.0)?;
        }
        let (printer, mut depth) = (Printer::new(self), 0_usize);
        for value in self.values() {
            let op = self[value].op;
            let is_empty_else = op == Op::Else
                && self.after(value).next().is_some_and(|next| self[next].op == Op::EndIf);
            if is_literal(op) || matches!(op, Op::Result(_)) || is_empty_else {
                continue;
            }
            let closes = matches!(op, Op::Else | Op::EndIf | Op::EndScope | Op::EndLoop);
            depth = depth.saturating_sub(closes.into());
            let indent = depth.min(MAX_INDENT) * 2;
            writeln!(f, "{:indent$}{}", "", printer.instruction(value))?;
            depth += usize::from(matches!(op, Op::If(_) | Op::Else | Op::Scope | Op::Loop(_)));
        }
        Ok(())
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&directive("", self))
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&directive("", self))
    }
}

/// The line that defines `value` in the listing of `body`.
pub(crate) fn instruction_text(body: &Body, value: Value) -> String {
    Printer::new(body).instruction(value)
}

fn directive(name: &str, item: &impl Syntax) -> String {
    let mut line = Line(name.into());
    line.put(item);
    line.0
}

struct Printer<'a> {
    body: &'a Body,
    numbers: SideTable<Value, usize>,
}

impl<'a> Printer<'a> {
    fn new(body: &'a Body) -> Self {
        let is_named = |&value: &Value| {
            let Inst { op, ty, .. } = body[value];
            op == Op::Scope || (ty != Type::Void && !is_literal(op))
        };
        let mut numbers = SideTable::with_len(body.len());
        body.values().filter(is_named).enumerate().for_each(|(n, value)| numbers[value] = n);
        Self { body, numbers }
    }

    fn instruction(&self, value: Value) -> String {
        let Inst { mut op, exact, line, .. } = self.body[value];
        let mut out = Line::default();
        self.results(value, &mut out);
        if exact {
            out.word("exact");
        }
        if let Some(access) = op.access_mut()
            && u32::from(access.align) == access.element.bytes()
        {
            access.align = 0;
        }
        match op {
            Op::Exit(scope) => out.word(format_args!("exit %{}", self.numbers[scope])),
            _ => out.put(&op),
        };
        self.operands(value, &mut out);
        if let Some(SourceLine { file, line }) = line.and_then(|id| self.body.lines.get(id)) {
            out.word(format_args!("@{file}:{line}"));
        }
        out.0.truncate(out.0.trim_end().len());
        out.0
    }

    fn results(&self, value: Value, out: &mut Line) {
        let Inst { op, ty, .. } = self.body[value];
        if op == Op::Scope {
            out.word(format_args!("%{} =", self.numbers[value]));
        } else if ty != Type::Void {
            out.word(format_args!("%{}: {ty} =", self.numbers[value]));
        }
        let mut used = self.body.results(value).peekable();
        let is_unused = used.peek().is_none();
        for index in 0..op.result_count() {
            match used.next_if(|&(number, _)| number == index) {
                Some((_, result)) => {
                    out.word(format_args!("%{}: {}", self.numbers[result], self.body[result].ty))
                }
                None if is_unused => out.word(format_args!("_: {}", op.result_type(index))),
                None => out.word("_"),
            };
            out.attach(if index + 1 == op.result_count() { " =" } else { "," });
        }
    }

    fn operands(&self, value: Value, out: &mut Line) {
        let (op, args) = (self.body[value].op, self.body.args(value));
        let mut labels = vec![None; args.len()];
        if let Op::Image(image) = op {
            let mut start = 1;
            for (label, length) in IMAGE_LABELS.into_iter().zip(image.group_lengths(args.len())) {
                if let Some(first) = labels.get_mut(start).filter(|_| length > 0) {
                    *first = Some(label);
                }
                start += length;
            }
        }
        let first = usize::from(omits_base(op));
        for (index, (&arg, label)) in args.iter().zip(labels).enumerate().skip(first) {
            out.attach(if index == first { "" } else { "," });
            if let Some(label) = label {
                out.word(label).attach(":");
            }
            self.operand(arg, op.is_float() && (op, index) != (Op::Alu(Alu::FLdexp), 1), out);
        }
    }

    fn operand(&self, arg: Value, is_float: bool, out: &mut Line) {
        let Some(&Inst { op, ty, .. }) = self.body.insts.get(arg) else {
            out.word("?");
            return;
        };
        match op {
            Op::Const(bits) if ty == Type::Bool => out.word(bits != 0),
            Op::Const(bits) if is_float && float_value(ty, bits).is_finite() => match ty {
                Type::B32 => out.word(format_args!("{:?}", f32::from_bits(bits as u32))),
                _ => out.word(format_args!("{:?}", float_value(ty, bits))),
            },
            Op::Const(bits @ ..=MAX_DECIMAL) => out.word(bits),
            Op::Const(bits) => out.word(format_args!("{bits:#x}")),
            Op::Undef => out.word("undef"),
            Op::Array(array) => out.word(array),
            _ => out.word(format_args!("%{}", self.numbers[arg])),
        };
        let is_number = matches!(op, Op::Const(_)) && ty != Type::Bool;
        if (is_number || op == Op::Undef) && ty != Type::B32 {
            out.attach(format_args!(":{ty}"));
        }
    }
}
