//! Location assignment: which location and component, or which built-in, each scalar of an input or
//! output variable is.

use lanefold_hir::{Numeric, Output, Rate, Sampling, Slot, Stage, Type as HirType, Varying};
use spirv::{BuiltIn, Decoration, StorageClass};

use super::ShaderInfo;
use super::built_ins::{built_in_output, is_system_value, rate_of, takes_primitives};
use super::captures::Placement;
use crate::error::{Result, ensure, invalid, too_large, unsupported};
use crate::layout::{Layout, Object, descriptors};
use crate::limits;
use crate::module::DecorationEntry;
use crate::translate::memory::{IoScalar, IoShape};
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
    rate: Rate,
    per_vertex: bool,
    pub(super) placement: Placement,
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
    /// Where transform feedback puts the next scalar.
    next_offset: Option<u32>,
    /// The type that the variable points to.
    pub(crate) ty: Type,
    /// How it is reached, if other invocations share it. An array then lists only one element.
    pub(crate) shared: Option<IoShape>,
    /// The length of a fragment input that has an element for each vertex. Only one is listed.
    pub(crate) corners: Option<u8>,
    pub(crate) scalars: Vec<(Semantic, HirType, Qualifiers)>,
    pub(crate) varyings: Vec<Varying>,
}

/// The locations of a variable.
pub(super) fn assign_locations(
    r: &mut Reader<'_>,
    info: &ShaderInfo,
    dest: Dest,
) -> Result<Assignment> {
    let (storage, ty) = r.types.pointer(dest.ty)?;
    r.types.value_len(ty)?;
    let mut qualifiers = Qualifiers::default();
    r.module.decorations.of(dest.id).for_each(|entry| qualifiers.add(entry));
    let shared = shared_shape(r, info.stage, storage, ty, qualifiers)?;
    let per_vertex = (info.stage, storage) == (Stage::Fragment, StorageClass::Input)
        && (qualifiers.per_vertex || members_have(r, ty, Decoration::PerVertexKHR)?);
    let (element, corners) = match (shared, r.types[ty].kind) {
        (Some(IoShape::Arrayed), Kind::Array { element, .. }) => (element, None),
        (Some(IoShape::Arrayed), _) => return Err(invalid!("it is not an array")),
        (_, Kind::Array { element, len: Some(len @ ..=3) }) if per_vertex => {
            (element, Some(len as u8))
        }
        _ if per_vertex => return Err(invalid!("it is not an array of at most three vertices")),
        _ => (ty, None),
    };
    qualifiers.flat |= per_vertex;
    let mut assignment = Assignment {
        name: r.name_of(dest.id, element)?,
        next_location: None,
        next_offset: None,
        ty,
        shared,
        corners,
        scalars: Vec::new(),
        varyings: Vec::new(),
    };
    assign(r, element, qualifiers, &mut assignment)?;
    let has_locations = match info.stage {
        Stage::Mesh => storage == StorageClass::Output,
        stage => !stage.has_workgroups() && !stage.traces_rays(),
    };
    ensure!(has_locations || assignment.varyings.is_empty(), "it must be a built-in");
    Ok(assignment)
}

/// The shape of a variable that belongs to a whole patch, primitive or mesh.
fn shared_shape(
    r: &mut Reader<'_>,
    stage: Stage,
    storage: StorageClass,
    ty: Type,
    qualifiers: Qualifiers,
) -> Result<Option<IoShape>> {
    let built_in = qualifiers.built_in.and_then(BuiltIn::from_u32);
    let is_shared = match storage {
        StorageClass::Input => {
            takes_primitives(stage) && !built_in.is_some_and(|it| is_system_value(stage, it))
        }
        _ => matches!(stage, Stage::TessControl | Stage::Mesh),
    };
    if !is_shared {
        return Ok(None);
    }
    let is_patch = built_in.map_or(qualifiers.rate, rate_of) == Rate::Primitive
        || members_have(r, ty, Decoration::Patch)?;
    Ok(Some(if is_patch && stage != Stage::Mesh { IoShape::Single } else { IoShape::Arrayed }))
}

/// Whether some member of a block, or of an array of blocks, has a decoration.
fn members_have(r: &mut Reader<'_>, ty: Type, decoration: Decoration) -> Result<bool> {
    let (block, _) = descriptors(ty, &r.types);
    let mut entries = r.module.decorations.of_members(r.types[block].id);
    entries.try_fold(false, |found, it| {
        r.budget.spend(1).map(|()| found || it.decoration == decoration)
    })
}

fn assign(
    r: &mut Reader<'_>,
    ty: Type,
    mut qualifiers: Qualifiers,
    assignment: &mut Assignment,
) -> Result<()> {
    r.budget.spend(1)?;
    assignment.next_location = qualifiers.location.take().or(assignment.next_location);
    assignment.next_offset = qualifiers.placement.offset.take().or(assignment.next_offset);
    if let Some(number) = qualifiers.built_in {
        let built_in =
            BuiltIn::from_u32(number).ok_or_else(|| unsupported!("built-in {number}"))?;
        qualifiers.rate = rate_of(built_in);
        return r.with_leaves(Object::new(ty, Layout::Flat), |_, leaves| {
            for leaf in leaves {
                assignment.add_scalar(
                    Semantic::BuiltIn(built_in, leaf.offset),
                    leaf.ty,
                    qualifiers,
                );
            }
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
        ) => (0..len).try_for_each(|index| {
            // Each of an array of blocks is captured to a buffer of its own.
            let (block, blocks) = descriptors(element, &r.types);
            let mut qualifiers = qualifiers;
            if let Some(buffer) = &mut qualifiers.placement.buffer
                && r.module.decorations.has(r.types[block].id, Decoration::Block)
            {
                *buffer = buffer.saturating_add(index * blocks.unwrap_or(1));
            }
            assign(r, element, qualifiers, assignment)
        }),
        (Kind::Struct { members, .. }, _) => {
            let mut of_members = vec![qualifiers; members as usize];
            let is_block = r.module.decorations.has(data.id, Decoration::Block);
            let (start, align) = (assignment.next_offset, data.packed_align);
            for entry in r.module.decorations.of_members(data.id) {
                r.budget.spend(1)?;
                if is_block || start.is_none() || entry.decoration != Decoration::Offset {
                    of_members[entry.member.unwrap_or(0) as usize].add(entry);
                }
            }
            assignment.align_offset(align);
            for (index, member) in of_members.into_iter().enumerate() {
                assign(r, r.types.members(ty)[index].ty, member, assignment)?;
                // A member that is captured does not bring the next along.
                assignment.next_offset = assignment.next_offset.filter(|_| start.is_some());
            }
            assignment.align_offset(align);
            Ok(())
        }
        _ => Err(invalid!("type {} cannot pass between stages", data.id)),
    }
}

impl Assignment {
    /// The scalars of a shared variable, which `writer` has as outputs.
    pub(super) fn io_scalars(&self, writer: Stage) -> Result<Vec<IoScalar>> {
        let scalar = |&(semantic, ty, Qualifiers { rate, .. }): &(_, _, Qualifiers)| {
            let name = match semantic {
                Semantic::BuiltIn(built_in, index) => built_in_output(writer, built_in, index, ty)?,
                Semantic::Location(slot) => Output::Location(slot),
            };
            Ok(IoScalar { name, rate, ty })
        };
        self.scalars.iter().map(scalar).collect()
    }

    fn align_offset(&mut self, bytes: u32) {
        self.next_offset = self.next_offset.and_then(|it| it.checked_next_multiple_of(bytes));
    }

    fn add_scalar(&mut self, semantic: Semantic, ty: HirType, mut qualifiers: Qualifiers) {
        self.align_offset(ty.bytes().max(1));
        qualifiers.placement.offset = self.next_offset;
        self.next_offset = self.next_offset.map(|offset| offset.saturating_add(ty.bytes()));
        self.scalars.push((semantic, ty, qualifiers));
    }
    /// Puts a scalar or a vector at the next location, and the one after it if it needs two.
    fn add_vector(&mut self, shape: Shape, signed: bool, mut qualifiers: Qualifiers) -> Result<()> {
        let ty = shape.scalar.ty;
        let can_pass = ty >= HirType::B16 && shape.scalar.small_float().is_none();
        ensure!(can_pass, "{shape} cannot pass between stages");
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
        qualifiers.flat |=
            numeric != Numeric::Float || ty == HirType::B64 || qualifiers.rate == Rate::Primitive;
        let Qualifiers { flat, second_source, rate, .. } = qualifiers;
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
                rate,
            });
        }
        for component in (first..end).step_by(width as usize) {
            self.add_scalar(Semantic::Location(slot(component)), ty, qualifiers);
        }
        Ok(())
    }
}

impl Qualifiers {
    fn add(&mut self, entry @ DecorationEntry { decoration, literal, .. }: DecorationEntry) {
        match decoration {
            Decoration::BuiltIn => self.built_in = Some(literal),
            Decoration::Location => self.location = Some(literal),
            Decoration::Component => self.component = literal,
            Decoration::Index => self.second_source = literal != 0,
            Decoration::Flat | Decoration::ExplicitInterpAMD => self.flat = true,
            Decoration::PerVertexKHR => self.per_vertex = true,
            Decoration::NoPerspective => self.no_perspective = true,
            Decoration::Centroid => self.sampling = self.sampling.or(Some(Sampling::Centroid)),
            Decoration::Sample => self.sampling = Some(Sampling::Sample),
            Decoration::Volatile => self.volatile = true,
            Decoration::Patch | Decoration::PerPrimitiveEXT => self.rate = Rate::Primitive,
            _ => self.placement.add(entry),
        }
    }
}
