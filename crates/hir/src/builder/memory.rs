//! The builder's loads, stores, atomics, image instructions and barriers.
//!
//! Each address is canonicalized by [`address`], and each access is shown to [`Forwarding`].
//!
//! [`Forwarding`]: super::Forwarding

use smallvec::SmallVec;

use super::draft::Place;
use super::forwarding::BaseAddress;
use super::{AluBuilder, Builder, ValueList, address};
use crate::ir::*;
use crate::options::Optimizations;

/// The push constants that are loaded in the entry block, where all branches and loops share them.
const PRELOADED_PUSH_BYTES: u32 = 128;

impl Builder {
    /// Loads elements from `offset` bytes past `base`, if the space has one.
    pub fn load(&mut self, access: Access, base: Option<Value>, offset: Value) -> ValueList {
        let (access, address) = self.address(access, base, offset);
        let is_preloaded = self.settings.enabled.contains(Optimizations::PRELOAD)
            && access.space == Space::Push
            && self.draft.body.constant(address.offset) == Some(0)
            && access.offset < PRELOADED_PUSH_BYTES;
        if !is_preloaded {
            return self.load_here(access, address);
        }
        if access.offset >= self.push_constant_bytes {
            // A branch may have guarded this load, which must not be speculated.
            return ValueList::from_elem(self.constant(access.element, 0), access.count.into());
        }
        let here = std::mem::replace(&mut self.draft.here, Place::ENTRY);
        let cost = self.draft.speculation_cost;
        let results = self.load_here(access, address);
        (self.draft.here, self.draft.speculation_cost) = (here, cost);
        results
    }

    /// Stores `data`, which has `access.count` elements.
    pub fn store(&mut self, access: Access, base: Option<Value>, offset: Value, data: &[Value]) {
        if !self.draft.reachable || data.iter().all(|&value| self.draft.is_undef(value)) {
            return;
        }
        let (access, address) = self.address(access, base, offset);
        self.append_access(Op::Store(access), Type::Void, address, data);
        // A store to a buffer may be dropped: out of bounds, or in a helper lane.
        let forwards = self.forwards() && matches!(access.space, Space::Workgroup | Space::Private);
        self.forwarding.clobber(access.space, forwards.then_some(address));
        if forwards {
            for (offset, &value) in element_offsets(access).zip(data) {
                self.forwarding.record(&self.draft, address, offset, value);
            }
        }
    }

    /// Changes one element, and gives its old value.
    pub fn atomic(
        &mut self,
        op: Atomic,
        access: Access,
        base: Option<Value>,
        offset: Value,
        data: &[Value],
    ) -> Value {
        let (access, address) = self.address(access, base, offset);
        self.forwarding.clobber(access.space, None);
        self.append_access(Op::Atomic(op, access), access.element, address, data)
    }

    /// Runs an image instruction.
    pub fn image(&mut self, mut image: Image, args: &ImageArgs<'_>) -> ValueList {
        let args = image.flatten(args);
        let op = Op::Image(image);
        if image.writes() {
            self.forwarding.clobber(Space::Buffer, None);
        } else if image.flags.is_coherent() {
            self.draft.constructs.mark_may_spin(self.draft.here.construct);
        }
        let inst = match image.flags.contains(AccessFlags::READ_ONLY) && !op.has_side_effects() {
            true => self.pure(op, Type::Void, &args),
            false => self.draft.append(op, Type::Void, &args),
        };
        self.draft.results(inst, op)
    }

    /// Orders memory and execution.
    pub fn barrier(&mut self, barrier: Barrier) {
        self.forwarding.clobber(Space::Buffer, None);
        self.forwarding.clobber(Space::Workgroup, None);
        self.forwarding.clobber(Space::Ring, None);
        self.draft.append(Op::Barrier(barrier), Type::Void, &[]);
    }

    fn address(
        &mut self,
        access: Access,
        base: Option<Value>,
        offset: Value,
    ) -> (Access, BaseAddress) {
        let base = base.unwrap_or_else(|| self.draft.undef(Type::Descriptor));
        let (access, base, offset) =
            address::canonicalize(&mut self.rewriter(), access, base, offset);
        (access, BaseAddress::new(access, base, offset))
    }

    fn load_here(&mut self, access: Access, address: BaseAddress) -> ValueList {
        if access.flags.is_coherent() {
            self.draft.constructs.mark_may_spin(self.draft.here.construct);
        }
        let forwards = self.forwards() && !access.flags.is_coherent();
        let mut results = ValueList::new();
        for offset in element_offsets(access).take_while(|_| forwards) {
            let Some(known) = self.available(access, address, offset) else { break };
            results.push(known);
        }
        if results.len() == access.count.into() {
            return results;
        }
        let load = self.draft.append(Op::Load(access), Type::Void, &[address.base, address.offset]);
        for (index, offset) in (0..).zip(element_offsets(access)).skip(results.len()) {
            let known = (forwards && index > 0).then(|| self.available(access, address, offset));
            results.push(known.flatten().unwrap_or_else(|| {
                let result = self.draft.append(Op::Result(index), access.element, &[load]);
                if forwards {
                    self.forwarding.record(&self.draft, address, offset, result);
                }
                result
            }));
        }
        results
    }

    fn forwards(&self) -> bool {
        self.draft.reachable && self.settings.enabled.contains(Optimizations::MEMORY_FORWARDING)
    }

    /// The element at `offset`, if it lies in a constant table or an earlier access has it.
    fn available(&mut self, access: Access, address: BaseAddress, offset: u32) -> Option<Value> {
        let body = &self.draft.body;
        if let Op::Array(array) = body[address.base].op
            && let Some(table) = &body.arrays[array].contents
            && body.constant(address.offset) == Some(0)
        {
            let bytes = table.get(offset as usize..)?.get(..access.element.bytes() as usize)?;
            let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            return Some(self.constant(access.element, bits));
        }
        self.forwarding.lookup(&self.draft, address, offset, access.flags)
    }

    fn append_access(&mut self, op: Op, ty: Type, address: BaseAddress, data: &[Value]) -> Value {
        let mut args = SmallVec::<[Value; 8]>::from_slice(&[address.base, address.offset]);
        args.extend_from_slice(data);
        self.draft.append(op, ty, &args)
    }
}

fn element_offsets(access: Access) -> impl Iterator<Item = u32> {
    let step = access.element.bytes();
    (0..access.count.into()).map(move |index: u32| access.offset.wrapping_add(index * step))
}
