//! Prints a program as text.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use spirv::Op;

use super::place::{Contents, Place};
use super::shape::Shape;
use super::tree::{Induction, Kind, Node, Program};
use crate::assembler::Type;
use crate::scalar::ScalarType;

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.number {
            ScalarType::Bool => f.write_str("bool"),
            ScalarType::Int(width) => write!(f, "i{width}"),
            ScalarType::Float(width) => write!(f, "f{width}"),
        }?;
        if self.count > 1 { write!(f, "x{}", self.count) } else { Ok(()) }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(ty) => write!(f, "{ty}"),
            Self::Matrix(column, count) => write!(f, "{column}x{count}"),
            Self::Array(element, count) => write!(f, "[{element}; {count}]"),
            Self::Struct(members) => {
                write!(f, "{{{}}}", Vec::from_iter(members.iter().map(Self::to_string)).join(", "))
            }
            Self::Pointer(pointer) => write!(f, "&{}", pointer.pointee),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.storage, self.shape)?;
        if self.storage.is_block() && self.shape.count() > 0 {
            write!(f, ", {:?}", self.layout)?;
        }
        self.qualifier.map_or(Ok(()), |qualifier| write!(f, ", {qualifier:?}"))?;
        match self.contents {
            Contents::Seeded(_) => Ok(()),
            contents => write!(f, ", {contents:?}"),
        }
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{:?}{}",
            self.stage,
            if self.is_strict { ", with strict floats" } else { "" }
        )?;
        if let Some(host) = self.host {
            writeln!(f, "{host:?}")?;
        }
        for index in self.used_places() {
            writeln!(f, "v{index}: {}", self.places[index])?;
        }
        let images = self.nodes().filter_map(|node| match node.kind {
            Kind::Image(index) | Kind::Texel(index) => Some(index),
            _ => None,
        });
        for index in BTreeSet::from_iter(images) {
            let image = self.images[index];
            writeln!(f, "image {index}: {:?} of {:?}", image.view_type, image.format.name)?;
        }
        for (index, texture) in self.textures.iter().enumerate() {
            if self.nodes().any(|node| node.kind == Kind::Texture(index)) {
                writeln!(
                    f,
                    "texture {index}: {:?} of {:?}",
                    texture.view_type, texture.format.encoding
                )?;
            }
        }
        for (index, _) in self.called().iter().enumerate().filter(|(_, called)| **called) {
            writeln!(f, "function {index}")?;
            self.statement(f, &self.functions[index].body, 1)?;
        }
        Ok(())
    }
}

impl Program {
    fn statement(&self, f: &mut Formatter<'_>, node: &Node, depth: usize) -> fmt::Result {
        let (indent, children) = ("  ".repeat(depth), &node.children);
        let titles = match &node.kind {
            Kind::Block => {
                return children.iter().try_for_each(|child| self.statement(f, child, depth));
            }
            Kind::If if node.ty.is_none() => {
                vec![format!("if {}", self.show(&children[0])), "else".to_owned()]
            }
            &Kind::Loop(Induction { start, step, condition, tests_first, control }) => {
                let (limit, kind) =
                    (self.show(&children[0]), if tests_first { "while" } else { "do" });
                let induction =
                    format!("from {start} by {step}, {condition:?}, control {}", control.bits());
                vec![format!("{kind} {limit} iterations ({induction})"), "continuing".to_owned()]
            }
            Kind::Switch(cases) => {
                writeln!(f, "{indent}switch {}", self.show(&children[0]))?;
                let end = |falls| if falls { ", falling through" } else { "" };
                cases
                    .iter()
                    .map(|case| format!("case {:?}{}", case.values, end(case.falls_through)))
                    .collect()
            }
            _ => return writeln!(f, "{indent}{}", self.show(node)),
        };
        for (index, (title, body)) in titles.iter().zip(&children[1..]).enumerate() {
            let is_empty = body.walk().all(|node| node.kind == Kind::Block);
            if index == 0 || !is_empty || matches!(node.kind, Kind::Switch(_)) {
                writeln!(f, "{indent}{title}")?;
                self.statement(f, body, depth + 1)?;
            }
        }
        Ok(())
    }

    fn show(&self, node: &Node) -> String {
        let operands: Vec<_> = node.children.iter().map(|child| self.show(child)).collect();
        let name = match (&node.kind, &node.ty) {
            (&Kind::Constant(bits), &Some(Shape::Plain(ty))) | (&Kind::Fixed(ty, bits), _) => {
                match ty.number {
                    ScalarType::Float(_) => return format!("{:?}", ty.number.decode(bits)),
                    _ if bits > 0xff => return format!("{bits:#x}"),
                    _ => return bits.to_string(),
                }
            }
            (Kind::Literal(word), _) => return word.to_string(),
            (Kind::Place(index), _) => match node.children.first() {
                Some(owner) if owner.kind != Kind::InvocationIndex => {
                    return format!("v{index}<{}>", operands[0]);
                }
                _ => return format!("v{index}"),
            },
            (Kind::Part, _) => return format!("{}[{}]", operands[0], operands[1]),
            (Kind::Access(Op::Load), _) => return operands.concat(),
            (Kind::Access(Op::Store), _) => return operands.join(" = "),
            (Kind::Op(op) | Kind::Access(op), _) => format!("{op:?}"),
            (Kind::Glsl(op), _) => format!("{op:?}"),
            (Kind::Trinary(op), _) => format!("{op:?}"),
            (Kind::BuiltIn(name), _) => format!("{name:?}"),
            (Kind::Exit(exit), _) => format!("{exit:?}"),
            (Kind::Filled(contents), _) => format!("{contents:?}"),
            (kind, _) => format!("{kind:?}"),
        };
        let ty = node.ty.iter().find(|ty| ![Shape::UINT, Shape::BOOL].contains(ty));
        let ty = ty.map_or(String::new(), |ty| format!(".{ty}"));
        if operands.is_empty() { name } else { format!("{name}{ty}({})", operands.join(", ")) }
    }
}
