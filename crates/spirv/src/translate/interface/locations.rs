//! Location assignment: which location and component, or which built-in, each scalar of an input or
//! output variable is.

use lanefold_hir::{Numeric, Sampling, Slot, Stage, Type as HirType, Varying};
use spirv::{BuiltIn, Decoration};

use super::ShaderInfo;
use crate::error::{Result, ensure, invalid, too_large, unsupported};
use crate::layout::{Layout, Object};
use crate::limits;
use crate::module::DecorationEntry;
use crate::translate::reader::{Dest, Reader};
use crate::types::{BaseType, Kind, Shape, Type};

const COMPONENTS_PER_LOCATION: u32 = 4;

/// What the decorations of a variable, and of the members that enclose a part of it, say.
#[derive(Clone, Copy, Default)]
pub(crate) struct Qualifiers {
    built_in: Option<u32>,
    /// Where this variable or member starts, if it says so itself.
    location: Option<u32>,
    component: u32,
    pub(crate) flat: bool,
    pub(crate) no_perspective: bool,
    pub(crate) sampling: Option<Sampling>,
    pub(crate) second_source: bool,
    pub(crate) volatile: bool,
}

/// What a scalar of a variable is.
#[derive(Clone, Copy)]
pub(crate) enum Semantic {
    /// This scalar of a built-in.
    BuiltIn(BuiltIn, u32),
    Location(Slot),
}

/// The scalars of one variable, and the locations that they fill.
pub(crate) struct Assignment {
    name: String,
    next_location: Option<u32>,
    pub(crate) scalars: Vec<(Semantic, HirType, Qualifiers)>,
    pub(crate) varyings: Vec<Varying>,
}

/// The type that a variable points to, and its locations.
pub(super) fn assign_locations(
    r: &mut Reader<'_>,
    info: &ShaderInfo,
    dest: Dest,
) -> Result<(Type, Assignment)> {
    let (_, ty) = r.types.pointer(dest.ty)?;
    r.types.value_len(ty)?;
    let mut qualifiers = Qualifiers::default();
    r.module.decorations.of(dest.id).for_each(|entry| qualifiers.add(entry));
    let name = r.name_of(dest.id, ty)?;
    let mut assignment =
        Assignment { name, next_location: None, scalars: Vec::new(), varyings: Vec::new() };
    assign(r, ty, qualifiers, &mut assignment)?;
    let has_locations = info.stage != Stage::Compute;
    ensure!(
        has_locations || assignment.varyings.is_empty(),
        "a compute shader has only built-in inputs"
    );
    Ok((ty, assignment))
}

fn assign(
    r: &mut Reader<'_>,
    ty: Type,
    mut qualifiers: Qualifiers,
    assignment: &mut Assignment,
) -> Result<()> {
    r.budget.spend(1)?;
    assignment.next_location = qualifiers.location.take().or(assignment.next_location);
    if let Some(number) = qualifiers.built_in {
        let built_in =
            BuiltIn::from_u32(number).ok_or_else(|| unsupported!("built-in {number}"))?;
        return r.with_leaves(Object::new(ty, Layout::Flat), |_, leaves| {
            let semantic = |index| Semantic::BuiltIn(built_in, index);
            assignment
                .scalars
                .extend(leaves.iter().map(|leaf| (semantic(leaf.offset), leaf.ty, qualifiers)));
            Ok(())
        });
    }
    let data = &r.types[ty];
    match (data.kind, data.shape) {
        (kind, Some(shape)) => {
            let scalar = kind.elements().map_or(kind, |(element, _)| r.types[element].kind);
            r.budget.spend(assignment.name.len() / size_of::<u32>())?;
            let signed = matches!(scalar, Kind::Scalar { signed: true, .. });
            assignment.add_vector(shape, signed, qualifiers)
        }
        (
            Kind::Array { element, len: Some(len) }
            | Kind::Matrix { column: element, columns: len },
            _,
        ) => (0..len).try_for_each(|_| assign(r, element, qualifiers, assignment)),
        (Kind::Struct { members, .. }, _) => {
            let mut of_members = vec![qualifiers; members as usize];
            for entry in r.module.decorations.of_members(data.id) {
                r.budget.spend(1)?;
                of_members[entry.member.unwrap_or(0) as usize].add(entry);
            }
            (of_members.into_iter().enumerate()).try_for_each(|(index, member)| {
                let ty = r.types.members(ty)[index].ty;
                assign(r, ty, member, assignment)
            })
        }
        _ => Err(invalid!("type {} cannot pass between stages", data.id)),
    }
}

impl Assignment {
    /// Puts a scalar or a vector at the next location, and the one after it if it needs two.
    fn add_vector(&mut self, shape: Shape, signed: bool, mut qualifiers: Qualifiers) -> Result<()> {
        let ty = shape.scalar.ty;
        ensure!(ty >= HirType::B16, "{shape} cannot pass between stages");
        let location =
            self.next_location.ok_or_else(|| invalid!("it has no Location decoration"))?;
        let width = ty.bytes().div_ceil(4);
        let (first, len) = (qualifiers.component, width * u32::from(shape.len));
        let fits = first == 0
            || first % width == 0 && first.saturating_add(len) <= COMPONENTS_PER_LOCATION;
        ensure!(fits, "{shape} cannot start at component {first}");
        let next = location.saturating_add(len.div_ceil(COMPONENTS_PER_LOCATION));
        if next > limits::LOCATIONS {
            return Err(too_large!("it goes past location {}", limits::LOCATIONS - 1));
        }
        self.next_location = Some(next);

        let numeric = match shape.scalar.base_type {
            BaseType::Float => Numeric::Float,
            _ if signed => Numeric::Signed,
            _ => Numeric::Unsigned,
        };
        qualifiers.flat |= numeric != Numeric::Float || ty == HirType::B64;
        let Qualifiers { flat, second_source, .. } = qualifiers;
        let slot = |component: u32| Slot {
            location: (location + component / COMPONENTS_PER_LOCATION) as u8,
            component: (component % COMPONENTS_PER_LOCATION) as u8,
        };
        let end = first + len;
        for start in (first..end).step_by(COMPONENTS_PER_LOCATION as usize) {
            let (name, components) =
                (self.name.clone(), (end - start).min(COMPONENTS_PER_LOCATION) as u8);
            self.varyings.push(Varying {
                name,
                slot: slot(start),
                components,
                ty,
                numeric,
                flat,
                second_source,
            });
        }
        let starts = (first..end).step_by(width as usize);
        self.scalars
            .extend(starts.map(|component| (Semantic::Location(slot(component)), ty, qualifiers)));
        Ok(())
    }
}

impl Qualifiers {
    fn add(&mut self, DecorationEntry { decoration, literal, .. }: DecorationEntry) {
        match decoration {
            Decoration::BuiltIn => self.built_in = Some(literal),
            Decoration::Location => self.location = Some(literal),
            Decoration::Component => self.component = literal,
            Decoration::Index => self.second_source = literal != 0,
            Decoration::Flat => self.flat = true,
            Decoration::NoPerspective => self.no_perspective = true,
            Decoration::Centroid => self.sampling = self.sampling.or(Some(Sampling::Centroid)),
            Decoration::Sample => self.sampling = Some(Sampling::Sample),
            Decoration::Volatile => self.volatile = true,
            _ => {}
        }
    }
}
