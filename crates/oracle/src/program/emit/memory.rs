//! Gives a program's places their variables and their first contents.

use spirv::{Capability, Decoration, Op, StorageClass};

use super::Emitter;
use crate::case::{Resource, Usage};
use crate::instruction::Id;
use crate::program::layout::StructLayout;
use crate::program::place::{Contents, DESCRIPTORS, Place, Storage};
use crate::program::shape::Shape;

const BLOCKS: [(Storage, Usage); 6] = [
    (Storage::Ssbo, Usage::Storage((0, 0))),
    (Storage::ReadOnlySsbos, Usage::Storage((0, 1))),
    (Storage::DeviceAddress, Usage::Addressed((0, 2))),
    (Storage::ReadOnlyAddress, Usage::Addressed((0, 3))),
    (Storage::Uniform, Usage::Uniform((1, 0))),
    (Storage::PushConstants, Usage::PushConstants),
];

/// How a place is reached.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) variable: Id,
    /// If the variable only holds the address of the block, the type of that.
    pub(super) indirection: Option<Id>,
    /// Its index in the block, if it lies in one.
    pub(super) member: Option<u32>,
}

impl Emitter<'_> {
    /// Declares all the places that are used, but for those in functions.
    pub(super) fn globals(&mut self) {
        for (storage, usage) in BLOCKS {
            let places = self.places_in(storage);
            if !places.is_empty() {
                self.block(storage, usage, &places);
            }
        }
        for index in self.used_places.clone() {
            match self.program.places[index].storage {
                Storage::Private | Storage::Workgroup => self.variable(index),
                Storage::Output(location) => self.output(index, location),
                _ => {}
            }
        }
    }

    pub(super) fn places_in(&self, storage: Storage) -> Vec<usize> {
        let all = self.used_places.iter().copied();
        all.filter(|&place| self.program.places[place].storage == storage).collect()
    }

    /// Declares a place that lies in no block.
    pub(super) fn variable(&mut self, index: usize) {
        let place = &self.program.places[index];
        let class = self.class(place.storage.class());
        let shape = match place.storage {
            Storage::Workgroup => {
                Shape::Array(place.shape.clone().into(), self.program.stage.owners(place.storage))
            }
            _ => place.shape.clone(),
        };
        let initial = match (place.storage, place.contents) {
            // Workgroup memory can only start as zero. The prologue fills it otherwise.
            (_, Contents::Undef) | (Storage::Workgroup, Contents::Seeded(_)) => None,
            (_, contents) => Some(self.filled(&shape, contents)),
        };
        let ty = self.value_type(&shape);
        let variable = if class == StorageClass::Function {
            let pointer = self.module.pointer(class, ty);
            self.module.value(
                Op::Variable,
                pointer,
                &[&[class as u32], initial.as_slice()].concat(),
            )
        } else {
            self.module.variable(class, ty, initial)
        };
        match &shape {
            Shape::Pointer(pointer) if pointer.is_address() => {
                self.module.decorate(variable, Decoration::AliasedPointer, &[])
            }
            _ => self.allow_aliases(class, variable),
        }
        self.addresses.insert(index, Address { variable, indirection: None, member: None });
    }

    /// Says that parameters may point into a variable, if any are of its class.
    fn allow_aliases(&mut self, class: StorageClass, variable: Id) {
        let mut parameters = self.program.functions.iter().flat_map(|it| &it.parameters);
        if parameters
            .any(|it| matches!(it, Shape::Pointer(it) if it.class == class && it.may_vary()))
        {
            self.module.decorate(variable, Decoration::Aliased, &[]);
        }
    }

    fn block(&mut self, storage: Storage, usage: Usage, indices: &[usize]) {
        let places = Vec::from_iter(indices.iter().map(|&index| &self.program.places[index]));
        let members = Vec::from_iter(places.iter().map(|place| (&place.shape, place.layout)));
        let struct_layout = StructLayout::of(members.iter().copied());
        for number in places.iter().flat_map(|place| place.shape.numbers()) {
            self.require_storage(storage.class(), number);
        }
        let ty = self.structure(&members, &struct_layout.offsets);
        // A script views a buffer as doubles too.
        let size = struct_layout.size.next_multiple_of(size_of::<f64>() as u32);
        let address = self.block_variable(storage, usage, ty, size);
        for (member, &index) in (0..).zip(indices) {
            if let Some(qualifier) = self.program.places[index].qualifier {
                self.module.decorate_member((ty, member), qualifier, &[]);
            }
            self.addresses.insert(index, Address { member: Some(member), ..address });
        }
        let mut bytes = vec![0; (size * self.program.stage.owners(storage)) as usize];
        for (place, offset) in places.into_iter().zip(struct_layout.offsets) {
            self.fill(place, offset, bytes.chunks_mut(size as usize));
        }
        let parts = bytes.chunks(if storage == Storage::ReadOnlySsbos {
            size as usize
        } else {
            bytes.len()
        });
        self.resources.extend(parts.map(|bytes| Resource { usage, bytes: bytes.to_vec() }));
    }

    /// The variable of a block, of which each owner has a `ty` of this size.
    fn block_variable(&mut self, storage: Storage, usage: Usage, mut ty: Id, size: u32) -> Address {
        let (mut class, mut indirection) = (storage.class(), None);
        if storage.has_owners() && storage != Storage::ReadOnlySsbos {
            let copies = self.strided(Op::TypeRuntimeArray, &[ty], Some(size));
            ty = self.module.structure(&[(copies, 0)]);
        }
        self.module.decorate(ty, Decoration::Block, &[]);
        if storage == Storage::ReadOnlyAddress {
            self.module.decorate_member((ty, 0), Decoration::NonWritable, &[]);
        }
        if storage == Storage::ReadOnlySsbos {
            self.module.require(Capability::StorageBufferArrayNonUniformIndexing);
            ty = self.descriptor_array(ty);
        } else if class == StorageClass::PhysicalStorageBuffer {
            let (holder, address) = self.module.address_holder(ty);
            self.module.decorate(holder, Decoration::Block, &[]);
            (class, ty, indirection) = (StorageClass::Uniform, holder, Some(address));
        }
        let variable = self.module.resource(class, ty, usage.slot());
        match storage {
            Storage::ReadOnlySsbos => self.module.decorate(variable, Decoration::NonWritable, &[]),
            _ => self.allow_aliases(class, variable),
        }
        Address { variable, indirection, member: None }
    }

    pub(super) fn descriptor_array(&mut self, ty: Id) -> Id {
        let count = self.module.uint(DESCRIPTORS);
        self.module.intern(Op::TypeArray, 0, &[ty, count])
    }

    /// Writes a place's first contents into each copy of its block.
    fn fill<'b>(&self, place: &Place, offset: u32, copies: impl Iterator<Item = &'b mut [u8]>) {
        let (mut next, mut runs) = (place.contents.scalars(self.program.is_strict), Vec::new());
        place.layout.runs(&place.shape, offset, &mut |ty, start| runs.push((ty, start as usize)));
        for copy in copies {
            for &(ty, start) in &runs {
                for scalar in copy[start..].chunks_mut(ty.number.bytes()).take(ty.count as usize) {
                    scalar.copy_from_slice(&next(ty.number).to_le_bytes()[..scalar.len()]);
                }
            }
        }
    }
}
