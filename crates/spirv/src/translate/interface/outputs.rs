//! The stage's outputs. An invocation's own live in SSA variables until it ends, or emits a vertex.

use std::collections::BTreeMap;

use lanefold_hir::{
    self as hir, AluBuilder, Builder, Interface, Output, Slot, Stage, Type as HirType, Value,
    ValueList, Varying,
};
use spirv::Op;

use super::ShaderInfo;
use super::built_ins::built_in_output;
use super::captures::{Captures, STREAMS};
use super::locations::{Semantic, assign_locations};
use crate::error::{Result, ensure, invalid};
use crate::layout::{Layout, Object};
use crate::math::packing;
use crate::translate::memory::{
    Direction, Lifetime, Memory, Pointer, Root, SsaVariable, SsaVariables,
};
use crate::translate::reader::{Dest, Reader};

const MAX_COLOR_ATTACHMENTS: u8 = 8;

#[derive(Default)]
pub(crate) struct Outputs {
    sources: BTreeMap<Output, Source>,
    varyings: Vec<Varying>,
    captures: Captures,
}

/// Where an output's value is kept.
#[derive(Clone, Copy)]
struct Source {
    variable: SsaVariable,
    /// Which word of it.
    word: u32,
    stream: u32,
}

impl Outputs {
    pub(crate) fn declare(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        info: &ShaderInfo,
        memory: &mut Memory,
        dest: Dest,
    ) -> Result<Pointer> {
        let mut assignment = assign_locations(r, info, dest)?;
        self.varyings.append(&mut assignment.varyings);
        let object = Object::new(assignment.ty, Layout::Flat);
        if let Some(shape) = assignment.shared {
            let scalars = assignment.io_scalars(info.stage)?;
            let root = memory.shared_io.add(b, scalars, shape, Direction::Out);
            return Ok(Pointer::new(dest.ty, root, object));
        }
        let first = memory.ssa.add(r, b, object.ty, Lifetime::Shader)?;
        let is_color = info.stage == Stage::Fragment;
        for ((semantic, ty, qualifiers), index) in assignment.scalars.into_iter().zip(0..) {
            let output = match semantic {
                Semantic::BuiltIn(built_in, index) => {
                    built_in_output(info.stage, built_in, index, ty)?
                }
                Semantic::Location(slot)
                    if is_color
                        && (ty == HirType::B64 || slot.location >= MAX_COLOR_ATTACHMENTS) =>
                {
                    return Err(invalid!(
                        "location {} cannot be a colour attachment",
                        slot.location
                    ));
                }
                Semantic::Location(slot) if qualifiers.second_source => {
                    ensure!(
                        is_color && slot.location == 0,
                        "only colour attachment 0 has a second source for dual-source blending"
                    );
                    Output::SecondSource(slot.component)
                }
                Semantic::Location(slot) => Output::Location(slot),
            };
            // The high half of a 64-bit number goes to the next component.
            let high = match (output, ty) {
                (Output::Location(slot), HirType::B64) => {
                    Some((Output::Location(Slot { component: slot.component + 1, ..slot }), 1))
                }
                _ => None,
            };
            let stream = qualifiers.placement.stream;
            let streams = if info.stage == Stage::Geometry { STREAMS } else { 1 };
            ensure!(stream < streams, "there is no vertex stream {stream}");
            for (output, word) in std::iter::once((output, 0)).chain(high) {
                let source = Source { variable: first.plus(index), word, stream };
                let is_new = self.sources.insert(output, source).is_none();
                ensure!(is_new, "two outputs are both {output:?}");
                if info.captures && !is_color {
                    let is_captured = qualifiers.placement.offset.is_some();
                    ensure!(!is_captured || ty >= HirType::B32, "16 bits cannot be captured");
                    self.captures.add(output, qualifiers.placement, word)?;
                }
            }
        }
        Ok(Pointer::new(dest.ty, Root::Ssa(first), object))
    }

    /// `OpEmitVertex`, `OpEndPrimitive`, and their forms that name a stream.
    pub(crate) fn emit(
        &self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        ssa: &SsaVariables,
        op: Op,
    ) -> Result<()> {
        let names_stream = matches!(op, Op::EmitStreamVertex | Op::EndStreamPrimitive);
        let stream = if names_stream { r.take_constant(b)? } else { 0 };
        ensure!(stream < STREAMS, "there is no vertex stream {stream}");
        if matches!(op, Op::EndPrimitive | Op::EndStreamPrimitive) {
            b.effect(hir::Op::EndPrimitive(stream as u8), &[]);
            return Ok(());
        }
        r.budget.spend(self.sources.len())?;
        // What has not been written yet may still be, before the next round of a loop.
        for (&output, source) in self.sources.iter().filter(|(_, it)| it.stream == stream) {
            let value = ssa.read(b, source.variable);
            source.output(b, output, value);
        }
        b.effect(hir::Op::EmitVertex(stream as u8), &[]);
        Ok(())
    }

    /// Hands the final value of each output that is ever written to the builder.
    pub(crate) fn finish(
        &mut self,
        b: &mut Builder,
        ssa: &SsaVariables,
        interface: &mut Interface,
    ) -> Result<()> {
        let Self { sources, varyings, captures } = std::mem::take(self);
        (interface.outputs, interface.captures) = (varyings, captures.finish()?);
        for (output, source) in sources.into_iter().filter(|_| interface.stage != Stage::Geometry) {
            if let Some(value) = ssa.read_if_written(b, source.variable) {
                source.output(b, output, value);
            }
        }
        Ok(())
    }
}

impl Source {
    fn output(self, b: &mut Builder, output: Output, value: Value) {
        let (mut words, ty) = (ValueList::new(), b.type_of(value).min(HirType::B32));
        packing::unpack_bits(b, value, ty, &mut words);
        b.output(output, words[self.word as usize]);
    }
}
