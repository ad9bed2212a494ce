//! The stage's outputs, which live in SSA variables until the shader ends.

use std::collections::BTreeMap;

use lanefold_hir::{
    AluBuilder, Builder, Interface, Output, Slot, Stage, Type as HirType, ValueList, Varying,
};

use super::ShaderInfo;
use super::built_ins::{MAX_DISTANCES, built_in_output};
use super::locations::{Semantic, assign_locations};
use crate::error::{Result, ensure, invalid};
use crate::layout::{Layout, Object};
use crate::math::packing;
use crate::translate::memory::{Lifetime, Pointer, Root, SsaVariable, SsaVariables};
use crate::translate::reader::{Dest, Reader};

const MAX_COLOR_ATTACHMENTS: u8 = 8;

#[derive(Default)]
pub(crate) struct Outputs {
    /// The variable of each output, and which word of it.
    sources: BTreeMap<Output, (SsaVariable, usize)>,
    varyings: Vec<Varying>,
}

impl Outputs {
    pub(crate) fn declare(
        &mut self,
        r: &mut Reader<'_>,
        b: &mut Builder,
        info: &ShaderInfo,
        ssa: &mut SsaVariables,
        dest: Dest,
    ) -> Result<Pointer> {
        let (ty, assignment) = assign_locations(r, info, dest)?;
        let first = ssa.add(r, b, ty, Lifetime::Shader)?;
        let is_color = info.stage == Stage::Fragment;
        for ((semantic, ty, qualifiers), index) in assignment.scalars.into_iter().zip(0..) {
            let output = match semantic {
                Semantic::BuiltIn(built_in, index) => built_in_output(info, built_in, index, ty)?,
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
            for (output, word) in std::iter::once((output, 0)).chain(high) {
                let is_new = self.sources.insert(output, (first.plus(index), word)).is_none();
                ensure!(is_new, "two outputs are both {output:?}");
            }
        }
        self.varyings.extend(assignment.varyings);
        Ok(Pointer::new(dest.ty, Root::Ssa(first), Object::new(ty, Layout::Flat)))
    }

    /// Hands the final value of each output that is ever written to the builder.
    pub(crate) fn finish(
        &mut self,
        b: &mut Builder,
        ssa: &SsaVariables,
        interface: &mut Interface,
    ) -> Result<()> {
        interface.outputs = std::mem::take(&mut self.varyings);
        for (output, (variable, word)) in std::mem::take(&mut self.sources) {
            let Some(value) = ssa.read_if_written(b, variable) else { continue };
            let (mut words, ty) = (ValueList::new(), b.type_of(value).min(HirType::B32));
            packing::unpack_bits(b, value, ty, &mut words);
            b.output(output, words[word]);
            match output {
                Output::ClipDistance(index) => interface.clip_distances = index + 1,
                Output::CullDistance(index) => interface.cull_distances = index + 1,
                _ => {}
            }
        }
        let distances = interface.clip_distances + interface.cull_distances;
        ensure!(
            u32::from(distances) <= MAX_DISTANCES,
            "it has over {MAX_DISTANCES} clip and cull distances"
        );
        Ok(())
    }
}
