//! Parses a shader, instruction by instruction as it is written: nothing is folded.

use std::str::FromStr;

use rustc_hash::FxHashMap;
use thiserror::Error;

use super::keywords::default_interface;
use super::syntax::{Attribute, Result, Syntax, Tokens, parse_number};
use super::{IMAGE_LABELS, is_literal, omits_base};
use crate::constant_fold::float_bits;
use crate::ir::*;
use crate::validate::validate;

/// Text that is not a valid shader.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line at fault, from 1.
    pub line: usize,
    /// What is wrong with it.
    pub message: String,
}

/// Parses and validates.
impl FromStr for Shader {
    type Err = ParseError;

    fn from_str(text: &str) -> std::result::Result<Self, ParseError> {
        let mut parser =
            Parser { interface: default_interface(Stage::Compute), ..Parser::default() };
        for (line, text) in (1..).zip(text.lines()) {
            parser.statement(&mut Tokens(text)).map_err(|message| ParseError { line, message })?;
            parser.lines.resize(parser.body.len(), line);
        }
        parser.finish()
    }
}

#[derive(Default)]
struct Parser<'a> {
    interface: Interface,
    /// The instructions so far, with each literal just before its first user.
    body: Body,
    /// The line of each of them.
    lines: Vec<usize>,
    names: FxHashMap<&'a str, Value>,
    literals: FxHashMap<(Op, Type), Value>,
    /// The operands of phis that name a later value: the phi, the operand's index and the name.
    forward_references: Vec<(Value, usize, &'a str)>,
    /// For each open `if`, whether it has had its `else`.
    has_else: Vec<bool>,
}

/// What stands left of `=` for one result: a name unless it is `_`, and perhaps a type.
type Definition<'a> = (Option<&'a str>, Option<Type>);

impl<'a> Parser<'a> {
    fn statement(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        match tokens.peek() {
            "" => {}
            word if word.starts_with('.') => self.directive(tokens)?,
            _ => self.instruction(tokens)?,
        }
        if tokens.peek().is_empty() {
            Ok(())
        } else {
            Err(tokens.unexpected("the end of the line"))
        }
    }

    fn directive(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let Self { interface, body, .. } = self;
        match tokens.next() {
            ".primitives" => interface.primitives = tokens.take()?,
            ".capture" => interface.captures.push(tokens.take()?),
            ".shader" => {
                let Interface { resources, inputs, outputs, modes, floats, .. } =
                    std::mem::take(interface);
                *interface =
                    Interface { resources, inputs, outputs, modes, floats, ..tokens.take()? };
            }
            ".modes" => interface.modes = tokens.take()?,
            ".float16" => interface.floats.half = tokens.take()?,
            ".float32" => interface.floats.single = tokens.take()?,
            ".float64" => interface.floats.double = tokens.take()?,
            ".resource" => _ = interface.resources.push(tokens.take()?),
            ".input" => interface.inputs.push(tokens.take()?),
            ".output" => interface.outputs.push(tokens.take()?),
            ".array" => _ = body.arrays.push(tokens.take()?),
            ".file" => {
                let (path, mut text) = (tokens.take()?, None::<String>);
                text.parse_as("text", tokens)?;
                body.files.push((path, text));
            }
            other => return Err(format!("there is no directive `{other}`")),
        }
        Ok(())
    }

    fn instruction(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let definitions = definitions(tokens)?;
        let exact = tokens.eat("exact");
        let mut op = match tokens.eat("exit") {
            true => Op::Exit(self.operand(tokens)?),
            false => tokens.take()?,
        };
        let first_reference = self.forward_references.len();
        let args = self.operands(&mut op, tokens)?;
        self.infer_access(&mut op, &definitions, &args);
        let line = self.source_line(tokens)?;
        self.add_missing_else(op);

        let inst = |op, ty| Inst { exact, line, ..Inst::new(op, ty) };
        let ty = match (self.default_type(op, &args), &definitions[..]) {
            (Type::Void, _) => Type::Void,
            (default, [(_, ty)]) => ty.unwrap_or(default),
            (default, _) => default,
        };
        let value = self.body.push(inst(op, ty), &args);
        self.forward_references[first_reference..].iter_mut().for_each(|it| it.0 = value);

        let count = op.result_count().max(usize::from(ty != Type::Void || op == Op::Scope));
        if definitions.len() > count {
            return Err(format!("this operation has {count} results, not {}", definitions.len()));
        }
        for (index, &(name, ty)) in definitions.iter().enumerate() {
            let Some(name) = name else { continue };
            let mut result = value;
            if op.result_count() > 0 {
                let ty = ty.unwrap_or(op.result_type(index));
                result = self.body.push(inst(Op::Result(index as u8), ty), &[value]);
            }
            if self.names.insert(name, result).is_some() {
                return Err(format!("`{name}` is defined twice"));
            }
        }
        Ok(())
    }

    fn operands(&mut self, op: &mut Op, tokens: &mut Tokens<'a>) -> Result<Vec<Value>> {
        let mut args =
            Vec::from_iter(omits_base(*op).then(|| self.literal(Op::Undef, Type::Descriptor)));
        // The labelled operands of an image instruction, and the label in force.
        let (mut groups, mut group) = (IMAGE_LABELS.map(|_| Vec::new()), None);
        let mut has_more = !matches!(tokens.peek(), "" | "@");
        while has_more {
            if let Op::Image(_) = op
                && let Some(label) = IMAGE_LABELS.iter().position(|label| tokens.eat(label))
            {
                tokens.expect(":")?;
                group = Some(label);
            }
            let name = tokens.peek();
            let arg = if *op == Op::Phi && name.starts_with('%') && !self.names.contains_key(name) {
                let placeholder = self.body.insts.next_key();
                self.forward_references.push((placeholder, args.len(), tokens.next()));
                Value::new(u32::MAX as usize - 1)
            } else {
                self.operand(tokens)?
            };
            group.map_or(&mut args, |group| &mut groups[group]).push(arg);
            has_more = tokens.eat(",");
        }
        if let Op::Image(image) = op {
            if args.len() != 1 {
                return Err("every operand but the image needs a label".into());
            }
            image.set_group_lengths(groups.each_ref().map(Vec::len));
            let lengths = image.group_lengths(1 + groups.iter().map(Vec::len).sum::<usize>());
            if let Some(wrong) = groups.iter().zip(lengths).position(|(it, n)| it.len() != n) {
                return Err(format!("`{}` has the wrong number of operands", IMAGE_LABELS[wrong]));
            }
            args.extend(groups.concat());
        }
        Ok(args)
    }

    fn operand(&mut self, tokens: &mut Tokens<'a>) -> Result<Value> {
        if let Some(array) = ArrayId::parse(tokens)? {
            return Ok(self.literal(Op::Array(array), Type::Descriptor));
        }
        let before = *tokens;
        let token = tokens.next();
        if token.starts_with('%') {
            return self.names.get(token).copied().ok_or_else(|| undefined(token));
        }
        if let Ok(truth) = token.parse::<bool>() {
            return Ok(self.literal(Op::Const(truth.into()), Type::Bool));
        }
        let ty = if tokens.eat(":") { tokens.take()? } else { Type::B32 };
        let op =
            if token == "undef" { Some(Op::Undef) } else { constant(token, ty).map(Op::Const) };
        let op = op.ok_or_else(|| before.unexpected(format_args!("a value or a {ty} constant")))?;
        Ok(self.literal(op, ty))
    }

    fn literal(&mut self, op: Op, ty: Type) -> Value {
        *self.literals.entry((op, ty)).or_insert_with(|| self.body.push(Inst::new(op, ty), &[]))
    }

    fn source_line(&mut self, tokens: &mut Tokens<'a>) -> Result<Option<LineId>> {
        if !tokens.eat("@") {
            return Ok(None);
        }
        let file: u32 = tokens.take()?;
        tokens.expect(":")?;
        if file as usize >= self.body.files.len() {
            return Err(format!("there is no file {file}"));
        }
        let line = SourceLine { file, line: tokens.take()? };
        let last = self.body.lines.keys().next_back().filter(|&id| self.body.lines[id] == line);
        Ok(Some(last.unwrap_or_else(|| self.body.lines.push(line))))
    }

    /// Takes the type and the count of a memory access from its results or its data.
    fn infer_access(&self, op: &mut Op, definitions: &[Definition<'_>], args: &[Value]) {
        let data = args.get(2..).unwrap_or_default();
        let (count, element) = match op {
            Op::Load(_) => (definitions.len(), definitions.iter().find_map(|&(_, ty)| ty)),
            Op::Store(_) => (data.len(), data.first().map(|&arg| self.body[arg].ty)),
            Op::Atomic(..) => (1, data.first().map(|&arg| self.body[arg].ty)),
            _ => return,
        };
        let Some(access) = op.access_mut() else { return };
        access.count = count.try_into().unwrap_or(u8::MAX);
        access.element = element.unwrap_or(Type::B32);
        if access.align == 0 {
            access.align = access.element.bytes() as u8;
        }
    }

    /// The type of an instruction whose text gives none.
    fn default_type(&self, op: Op, args: &[Value]) -> Type {
        let mut types = args.iter().filter_map(|&arg| Some(self.body.insts.get(arg)?.ty));
        let first = types.next().unwrap_or(Type::B32);
        let last = types.next_back().unwrap_or(first);
        let ty = match op {
            Op::Alu(op) => op.result_type(first, last),
            Op::Phi | Op::LcssaCopy | Op::Derivative(_) => Some(first),
            Op::Subgroup(op) => op.result_type().or(Some(first)),
            _ => op.fixed_type(),
        };
        ty.filter(|&ty| ty != Type::Void || op.fixed_type().is_some()).unwrap_or(Type::B32)
    }

    fn add_missing_else(&mut self, op: Op) {
        match op {
            Op::If(_) => self.has_else.push(false),
            Op::Else => self.has_else.last_mut().into_iter().for_each(|it| *it = true),
            Op::EndIf if self.has_else.pop() == Some(false) => {
                self.body.push(Inst::new(Op::Else, Type::Void), &[]);
            }
            _ => {}
        }
    }

    /// Resolves the forward references, moves the literals to the front, and validates.
    fn finish(self) -> std::result::Result<Shader, ParseError> {
        let Self { interface, mut body, lines, names, forward_references, .. } = self;
        for (phi, index, name) in forward_references {
            let error = || ParseError { line: lines[phi.index()], message: undefined(name) };
            body.args_mut(phi)[index] = *names.get(name).ok_or_else(error)?;
        }
        let mut placed: Vec<_> =
            body.values().map(|value| (value, u32::from(!is_literal(body[value].op)))).collect();
        placed.sort_by_key(|&(_, key)| key);
        let shader = Shader { interface, body: body.reordered(&placed, 2) };
        match validate(&shader) {
            Ok(()) => Ok(shader),
            Err(invalid) => {
                let (written, _) = placed[invalid.value.index()];
                Err(ParseError { line: lines[written.index()], message: invalid.reason.into() })
            }
        }
    }
}

fn definitions<'a>(tokens: &mut Tokens<'a>) -> Result<Vec<Definition<'a>>> {
    let is_definition = |token: &&str| token.starts_with('%') || *token == "_";
    let mut definitions = Vec::new();
    while let Some(name) = tokens.next_if(|token| Some(token).filter(is_definition)) {
        let ty = if tokens.eat(":") { Some(tokens.take()?) } else { None };
        definitions.push(((name != "_").then_some(name), ty));
        if !tokens.eat(",") {
            return tokens.expect("=").map(|()| definitions);
        }
    }
    if definitions.is_empty() { Ok(definitions) } else { Err(tokens.unexpected("a name or `_`")) }
}

/// The bits of an integer that fits `ty`, with or without a sign, or of a float.
fn constant(token: &str, ty: Type) -> Option<u64> {
    let digits = token.strip_prefix('-').unwrap_or(token);
    if let Some(magnitude) = parse_number(digits) {
        let (bits, max) = if digits == token {
            (magnitude, ty.mask())
        } else {
            (magnitude.wrapping_neg(), ty.sign_bit())
        };
        return (magnitude <= max).then_some(bits & ty.mask());
    }
    match ty {
        _ if !token.contains(['.', 'e']) => None,
        Type::B32 => Some(token.parse::<f32>().ok()?.to_bits().into()),
        Type::B16 | Type::B64 => Some(float_bits(ty, token.parse().ok()?)),
        _ => None,
    }
}

fn undefined(name: &str) -> String {
    format!("`{name}` is not defined")
}
