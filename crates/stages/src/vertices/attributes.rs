//! The attributes of a vertex shader, and which element of its buffer each is fetched from.

use std::collections::BTreeMap;

use lanefold_hir::{
    self as hir, Alu, AluBuilder, Body, Builder, BuiltIn, Op, Shader, Slot, Type, Value,
};
use lanefold_object::{ChannelLayout, InputRate, NumericFormat, VertexFormat, VertexInput};

use super::Registers;
use crate::plumbing::Plumbing;

/// The ids of the lane's vertex, which arrive without the draw's bases.
#[derive(Clone, Copy)]
pub(super) struct Ids(pub(super) Registers);

impl Ids {
    pub(super) fn vertex_index(self, b: &mut Builder) -> Value {
        let (base, id) = (b.built_in(BuiltIn::BaseVertex), self.0.vgpr(b, self.0.first_vgpr));
        b.add(base, id)
    }

    /// The `divisor` applies before the base is added. Over zero, every id is zero.
    pub(super) fn instance_index(self, b: &mut Builder, divisor: u32) -> Value {
        let (base, id) = (b.built_in(BuiltIn::BaseInstance), self.0.vgpr(b, self.0.instance_vgpr));
        let quotient = match divisor {
            0 => return base,
            1 => id,
            _ => b.binary_with(Alu::UDiv, id, divisor.into()),
        };
        b.add(base, quotient)
    }
}

/// Those of the attributes that `shader` reads: of the `given` ones, or else of its own.
pub(super) fn inputs_read(shader: &Shader, given: &[VertexInput]) -> Vec<VertexInput> {
    let mut inputs = match given {
        [] => default_inputs(&shader.interface.inputs),
        _ => given.to_vec(),
    };
    let read =
        slots_read(&shader.body).fold(0_u64, |all, (slot, _)| all | 1 << (slot.location % 64));
    inputs.retain(|input| input.locations().any(|it| read.checked_shr(it).unwrap_or(0) & 1 != 0));
    inputs
}

/// Fetches all that `body` reads, side by side so that it can share loads.
pub(super) fn fetch(
    b: &mut Builder,
    body: &Body,
    inputs: &[VertexInput],
    ids: Ids,
) -> BTreeMap<(Slot, Type), Value> {
    let element = |input: &VertexInput| match input.rate {
        InputRate::Instance => ids.instance_index(b, input.divisor.unwrap_or(1)),
        _ => ids.vertex_index(b),
    };
    let elements: Vec<_> = inputs.iter().map(element).collect();
    let word = |(slot, ty): (Slot, Type)| {
        let input = inputs.iter().position(|it| it.locations().contains(&slot.location.into()));
        let word = input.map(|index| b.attribute(slot, ty, elements[index]));
        ((slot, ty), word.unwrap_or_else(|| b.constant(ty, 0)))
    };
    slots_read(body).map(word).collect()
}

fn slots_read(body: &Body) -> impl Iterator<Item = (Slot, Type)> {
    body.values().filter_map(|value| match body[value].op {
        Op::Input(slot) => Some((slot, body[value].ty)),
        _ => None,
    })
}

/// Each location in the shader's own type, side by side in one buffer.
fn default_inputs(declared: &[hir::Varying]) -> Vec<VertexInput> {
    let mut varyings: Vec<_> = declared.iter().collect();
    varyings.sort_by_key(|varying| varying.slot);
    let mut offset = 0;
    let attribute = |at_location: &[&hir::Varying]| {
        let last = at_location[at_location.len() - 1];
        let (layout, numeric) = match (last.ty, last.numeric) {
            (Type::B64, _) => (ChannelLayout::Bits32, NumericFormat::Uint),
            (ty, numeric) => (
                if ty == Type::B16 { ChannelLayout::Bits16 } else { ChannelLayout::Bits32 },
                match numeric {
                    hir::Numeric::Float => NumericFormat::Float,
                    hir::Numeric::Signed => NumericFormat::Sint,
                    hir::Numeric::Unsigned => NumericFormat::Uint,
                },
            ),
        };
        let format =
            VertexFormat::new(layout, u32::from(last.slot.component + last.components), numeric);
        let input = VertexInput::new(last.slot.location.into(), 0, offset, format);
        offset += format.bytes().next_multiple_of(4);
        input
    };
    varyings.chunk_by(|a, b| a.slot.location == b.slot.location).map(attribute).collect()
}
