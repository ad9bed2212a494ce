//! Variables, loads and stores.

use spirv::StorageClass;

use super::state::{Lane, LaneState, LaunchState, Machine};
use crate::buffer::{History, Invocation, WriteKind};
use crate::case::Usage;
use crate::instruction::{Id, Instruction};
use crate::module::Module;

use crate::scalar::{Known, Object, Pointer, Scalar, ScalarType};
use crate::stop::Stop;
use crate::types::Kind;
use crate::values::Values;

/// One scalar in memory.
#[derive(Clone, Copy)]
pub(super) struct Location {
    pub(super) object: Object,
    pub(super) offset: usize,
    pub(super) number: ScalarType,
}

impl Location {
    pub(super) fn at(pointer: Pointer, number: ScalarType) -> Self {
        Self { object: pointer.object, offset: pointer.offset as usize, number }
    }
}

impl<'a, 'b> Machine<'a, 'b> {
    /// A machine with its global variables in place, and its inputs unknown.
    pub(crate) fn new(
        module: &'a Module<'a>,
        launch: &'b mut LaunchState<'a>,
        lanes: usize,
    ) -> Self {
        launch.groups += 1;
        let mut machine = Self {
            module,
            launch,
            lanes: vec![Lane::default(); lanes],
            values: module.constants.clone(),
            variables: Values::new(module.bound),
            histories: vec![Vec::new(); module.bound],
            barriers: 0,
        };
        for variable in &module.variables {
            let pointer = machine.global(variable);
            machine.values.set_constant(variable.id, vec![pointer]);
        }
        machine
    }

    fn global(&mut self, variable: &Instruction<'_>) -> Scalar {
        let (id, types) = (variable.id, &self.module.types);
        let (class, ty) = types.pointee(id);
        let slot = types.slot(id);
        if class == StorageClass::Workgroup {
            let contents = match variable.operands.get(1) {
                Some(&initial) => self.values.get(initial, 0).to_vec(),
                None => vec![Scalar::Unknown(variable.origin); types.scalars(ty)],
            };
            self.variables.set_constant(id, contents);
            self.histories[id as usize] = vec![History::default(); types.scalars(ty)];
            return Scalar::Pointer(Pointer::to(Object::Shared(id)));
        }
        if slot.is_none() && class != StorageClass::PushConstant {
            return (0..self.lanes.len())
                .fold(Scalar::UNKNOWN, |_, lane| self.allocate(variable, lane));
        }
        let is_bound =
            |usage: Usage| slot.map_or(usage == Usage::PushConstants, |_| usage.slot() == slot);
        let found = (0..).zip(self.launch.resources).find(|(_, it)| is_bound(it.usage));
        let Some((index, resource)) = found else { return Scalar::UNKNOWN };
        Scalar::Pointer(Pointer::to(match (resource.usage, types.kind(ty)) {
            (Usage::Addressed(_), _) => Object::AddressOf(index),
            (_, Kind::Array(..)) => Object::Descriptors(index),
            _ => Object::Resource(index),
        }))
    }

    /// Starts the life of a lane's own variable.
    pub(super) fn allocate(&mut self, variable: &Instruction<'_>, lane: usize) -> Scalar {
        let types = &self.module.types;
        self.variables.reserve(
            variable.id,
            types.scalars(types.pointee(variable.id).1),
            self.lanes.len(),
        );
        let contents = self.variables.get_mut(variable.id, lane);
        match variable.operands.get(1) {
            Some(&initial) => contents.copy_from_slice(self.values.get(initial, lane)),
            None => contents.fill(Scalar::UNKNOWN),
        }
        Scalar::Pointer(Pointer::to(Object::Private(variable.id)))
    }

    /// Calls `visit` with each scalar of the `ty` at `pointer`.
    fn scalars(
        &mut self,
        pointer: Pointer,
        ty: Id,
        visit: &mut impl FnMut(&mut Self, Location) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let types = &self.module.types;
        match *types.kind(ty) {
            Kind::Scalar(number) => visit(self, Location::at(pointer, number)),
            Kind::Pointer(..) => visit(self, Location::at(pointer, ScalarType::Int(64))),
            _ => (0..types.parts(ty).count()).try_for_each(|index| {
                let (pointer, part) = self.part(pointer, ty, index)?;
                self.scalars(pointer, part, visit)
            }),
        }
    }

    /// The pointer that is an operand, and the type that it points at.
    pub(super) fn target(
        &self,
        instruction: &Instruction<'_>,
        operand: usize,
        lane: usize,
    ) -> Known<(Pointer, Id)> {
        let it = self.operands(instruction, lane);
        Ok((it.at(operand, 0).pointer()?, it.types.pointee(it.id(operand)).1))
    }

    pub(super) fn load(
        &mut self,
        load: &Instruction<'_>,
        lane: usize,
        out: &mut Vec<Scalar>,
    ) -> Result<(), Stop> {
        self.load_from(self.target(load, 0, lane)?, lane, out)
    }

    fn load_from(
        &mut self,
        (pointer, ty): (Pointer, Id),
        lane: usize,
        out: &mut Vec<Scalar>,
    ) -> Result<(), Stop> {
        let types = &self.module.types;
        match (pointer.object, types.kind(ty)) {
            (Object::Private(id), _) => {
                out.extend(
                    &self.variables.get(id, lane)[pointer.offset as usize..][..types.scalars(ty)],
                );
            }
            (Object::AddressOf(index), _) => out.push(Pointer::to(Object::Resource(index)).into()),
            (_, Kind::Image { .. }) => out.push(Scalar::Pointer(pointer)),
            _ => self.scalars(pointer, ty, &mut |this, location| {
                this.read(location, lane).map(|it| out.push(it))
            })?,
        }
        Ok(())
    }

    pub(super) fn store(&mut self, store: &Instruction<'_>, lane: usize) -> Result<(), Stop> {
        let scalars = self.values.get(store.operands[1], lane).to_vec();
        self.store_to(self.target(store, 0, lane)?, lane, &scalars)
    }

    pub(super) fn copy_memory(&mut self, copy: &Instruction<'_>, lane: usize) -> Result<(), Stop> {
        let mut scalars = Vec::new();
        self.load_from(self.target(copy, 1, lane)?, lane, &mut scalars)?;
        self.store_to(self.target(copy, 0, lane)?, lane, &scalars)
    }

    fn store_to(
        &mut self,
        (pointer, ty): (Pointer, Id),
        lane: usize,
        scalars: &[Scalar],
    ) -> Result<(), Stop> {
        if let Object::Private(id) = pointer.object {
            self.variables.get_mut(id, lane)[pointer.offset as usize..][..scalars.len()]
                .copy_from_slice(scalars);
            return Ok(());
        }
        let mut index = 0;
        self.scalars(pointer, ty, &mut |this, location| {
            index += 1;
            this.write(location, lane, WriteKind::Store, scalars[index - 1])
        })
    }

    pub(super) fn read(&mut self, location: Location, lane: usize) -> Result<Scalar, Stop> {
        let invocation = self.invocation(lane);
        self.histories(location)?.iter_mut().try_for_each(|history| history.read(invocation))?;
        Ok(self.get(location))
    }

    pub(super) fn write(
        &mut self,
        location: Location,
        lane: usize,
        change: WriteKind,
        scalar: Scalar,
    ) -> Result<(), Stop> {
        if self.lanes[lane].state == LaneState::Helper {
            return Ok(());
        }
        let (invocation, mut is_racing) = (self.invocation(lane), false);
        for history in self.histories(location)? {
            is_racing |= history.write(invocation, change)?;
        }
        let scalar = scalar.without_terms();
        let scalar =
            if is_racing && self.get(location) != scalar { Scalar::UNKNOWN } else { scalar };
        match location.object {
            Object::Resource(index) => {
                self.launch.buffers[index as usize].set(location.offset, location.number, scalar)
            }
            Object::Shared(id) => self.variables.get_mut(id, 0)[location.offset] = scalar,
            _ => unreachable!("only shared memory has histories"),
        }
        Ok(())
    }

    pub(super) fn get(&self, location: Location) -> Scalar {
        match location.object {
            Object::Resource(index) => {
                self.launch.buffers[index as usize].get(location.offset, location.number)
            }
            Object::Shared(id) => self.variables.get(id, 0)[location.offset],
            _ => unreachable!("only shared memory has histories"),
        }
    }

    /// The histories of a place, which must lie in shared memory.
    pub(super) fn histories(&mut self, location: Location) -> Result<&mut [History], Stop> {
        match location.object {
            Object::Resource(index) => {
                self.launch.buffers[index as usize].histories(location.offset, location.number)
            }
            Object::Shared(id) => {
                Ok(&mut self.histories[id as usize][location.offset..=location.offset])
            }
            other => Err(Stop::unsupported(other)),
        }
    }

    fn invocation(&self, lane: usize) -> Invocation {
        Invocation { group: self.launch.groups, lane: lane as u16, barriers: self.barriers }
    }
}
