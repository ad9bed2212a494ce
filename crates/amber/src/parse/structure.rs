//! `ACCELERATION_STRUCTURE`.

use lanefold_runtime::{Geometry, Instance};

use super::Parser;
use super::lexer::{Lexer, Token};
use crate::error::Result;
use crate::script::{Structure, StructureId};

const OPAQUE: u8 = 1;

/// No any-hit shader ever runs twice for a primitive, so the second changes nothing.
const GEOMETRY_FLAGS: [(&str, u8); 2] = [("OPAQUE", OPAQUE), ("NO_DUPLICATE_ANY_HIT", 2)];

const INSTANCE_FLAGS: [(&str, u8); 6] = [
    ("TRIANGLE_FACING_CULL_DISABLE", 1),
    ("TRIANGLE_FLIP_FACING", 2),
    ("FORCE_OPAQUE", 4),
    ("FORCE_NO_OPAQUE", 8),
    ("FORCE_OPACITY_MICROMAP_2_STATE", 16),
    ("DISABLE_OPACITY_MICROMAPS", 32),
];

/// The largest custom index, and the largest offset of records.
const MAX_INDEX: u32 = (1 << 24) - 1;

impl<'a> Parser<'a> {
    pub(super) fn acceleration_structure(&mut self, opener: Token<'a>) -> Result<()> {
        let is_top = self.lexer.choice("level", &[("BOTTOM_LEVEL", false), ("TOP_LEVEL", true)])?;
        let name = self.lexer.token("a name")?;
        let (mut geometry, mut instances) = (Vec::new(), Vec::new());
        while let Some(token) = self.lexer.next_in_block(opener)? {
            match (token.text, is_top) {
                ("GEOMETRY", false) => geometry.push(primitives(&mut self.lexer, token)?),
                ("BOTTOM_LEVEL_INSTANCE", true) => instances
                    .push((self.structure_of_level(false)?, instance(&mut self.lexer, token)?)),
                (_, false) => return Err(token.unexpected("GEOMETRY")),
                (_, true) => return Err(token.unexpected("BOTTOM_LEVEL_INSTANCE")),
            }
        }
        let structure = match is_top {
            true => Structure::Top(opener.position, instances),
            false => Structure::Bottom(opener.position, geometry),
        };
        self.structures.declare(name, self.script.structures.push(structure))
    }

    /// Reads the name of a structure of the top level, or of one of the bottom level.
    pub(super) fn structure_of_level(&mut self, is_top: bool) -> Result<StructureId> {
        let (name, id) = (self.lexer.peek(), *self.structures.read(&mut self.lexer)?);
        match name.filter(|_| matches!(self.script.structures[id], Structure::Top(..)) != is_top) {
            Some(name) if is_top => Err(name.unexpected("a TOP_LEVEL structure")),
            Some(name) => Err(name.unexpected("a BOTTOM_LEVEL structure")),
            None => Ok(id),
        }
    }
}

fn primitives<'a>(lexer: &mut Lexer<'a>, opener: Token<'a>) -> Result<Geometry> {
    let are_boxes = lexer.choice("geometry type", &[("TRIANGLES", false), ("AABBS", true)])?;
    let (mut numbers, mut bits) = (Vec::new(), 0);
    while let Some(token) = lexer.next_in_block(opener)? {
        match token.text {
            "FLAGS" => bits |= flags(lexer, token, &GEOMETRY_FLAGS)?,
            _ => numbers.push(token.number()?.as_f64() as f32),
        }
    }
    let geometry = match numbers.as_chunks() {
        (points, []) if are_boxes && points.len() % 2 == 0 => Geometry::boxes(points.as_chunks().0),
        (points, []) if !are_boxes && points.len() % 3 == 0 => {
            Geometry::triangles(points.as_chunks().0)
        }
        _ => return Err(opener.position.error("a triangle has nine numbers, and a box six")),
    };
    Ok(geometry.opaque(bits & OPAQUE != 0))
}

fn instance<'a>(lexer: &mut Lexer<'a>, opener: Token<'a>) -> Result<Instance> {
    let mut instance = Instance::default();
    while let Some(token) = lexer.next_in_block(opener)? {
        match token.text {
            "INDEX" => instance.custom_index = lexer.integer_in(0..=MAX_INDEX)?,
            "OFFSET" => instance.record_offset = lexer.integer_in(0..=MAX_INDEX)?,
            "MASK" => instance.mask = lexer.byte()?,
            "FLAGS" => instance.flags = flags(lexer, token, &INSTANCE_FLAGS)?,
            "TRANSFORM" => instance.transform = transform(lexer, token)?,
            _ => return Err(token.unsupported("instance setting")),
        }
    }
    Ok(instance)
}

fn transform<'a>(lexer: &mut Lexer<'a>, opener: Token<'a>) -> Result<[[f32; 4]; 3]> {
    let numbers = lexer.list(opener)?.into_iter().map(|it| Ok(it.number()?.as_f64() as f32));
    match numbers.collect::<Result<Vec<_>>>()?.as_chunks() {
        (&[x, y, z], []) => Ok([x, y, z]),
        _ => Err(opener.position.error("a TRANSFORM has three rows of four numbers")),
    }
}

fn flags<'a>(lexer: &mut Lexer<'a>, opener: Token<'a>, names: &[(&str, u8)]) -> Result<u8> {
    lexer.list(opener)?.into_iter().try_fold(0, |all, token| {
        let bits = token.text.parse().or_else(|_| token.choose("flag", names))?;
        Ok(all | bits)
    })
}
