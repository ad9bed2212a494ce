//! Workgroup memory, which is the hardware's LDS: the layout of its variables, and their initializers.

use std::ops::Range;

use lanefold_hir::{
    Access, Alu, AluBuilder, BranchHint, Builder, BuiltIn, LoopHint, Space, Type as HirType,
};
use spirv::{Capability, Decoration, Op};

use super::flags::declared_coherence;
use super::{Pointer, Root};
use crate::budget::check_variable_size;
use crate::error::{Result, ensure, unsupported};
use crate::layout::{Layout, Object};
use crate::translate::barrier::WORKGROUP_BARRIER;
use crate::translate::interface::ShaderInfo;
use crate::translate::reader::{Dest, Reader};

/// Workgroup variables start on a multiple of their size, up to that of the widest access.
const WORKGROUP_ALIGN: u32 = 16;

#[derive(Default)]
pub(crate) struct WorkgroupMemory {
    /// The layout that all variables share.
    layout: Option<Layout>,
    /// The bytes of the blocks that alias one another.
    aliased: Option<Range<u32>>,
    bytes: u32,
    /// How many bytes start as zero.
    zeroed_bytes: u32,
}

impl WorkgroupMemory {
    pub(crate) fn layout(&self) -> Layout {
        self.layout.unwrap_or(Layout::Packed)
    }

    pub(crate) fn bytes(&self) -> u32 {
        self.bytes
    }

    pub(super) fn allocate(
        &mut self,
        r: &mut Reader<'_>,
        b: &Builder,
        dest: Dest,
    ) -> Result<Pointer> {
        let (_, ty) = r.types.pointer(dest.ty)?;
        // naga leaves layout decorations on workgroup types, where they mean nothing.
        let is_explicit = r.module.declares(Capability::WorkgroupMemoryExplicitLayoutKHR)
            && r.module.decorations.has(r.types[ty].id, Decoration::Block);
        let mut object =
            Object::new(ty, if is_explicit { Layout::Explicit } else { Layout::Packed });
        let layout = *self.layout.get_or_insert(object.layout);
        ensure!(layout == object.layout, "some workgroup variables are blocks and some are not");

        let size =
            check_variable_size(object.extent(&r.types, &mut r.budget)?)?.next_multiple_of(4);
        // Typed blocks must be `Aliased` if there are several, and so they are whatever they say.
        let is_aliased = is_explicit
            && (r.instruction.op()? == Op::Variable
                || r.module.decorations.has(dest.id, Decoration::Aliased));
        object.offset = match is_aliased {
            true => self.place_aliased(size)?,
            false => self.bytes.next_multiple_of(size.next_power_of_two().min(WORKGROUP_ALIGN)),
        };
        let end = check_variable_size(object.offset + size)?;
        self.bytes = self.bytes.max(end);
        if !r.operands.is_empty() {
            let value = r.take_value()?;
            r.types.expect_match(value.ty, ty)?;
            let is_zero = r.values.of(value).iter().all(|&it| b.as_constant(it) == Some(0));
            ensure!(is_zero, "workgroup memory can only be initialized with zeros");
            r.budget.spend(value.len as usize)?;
            self.zeroed_bytes = self.zeroed_bytes.max(end);
        }
        let mut pointer = Pointer::new(dest.ty, Root::Workgroup, object);
        pointer.flags |= declared_coherence(r, dest);
        Ok(pointer)
    }

    fn place_aliased(&mut self, size: u32) -> Result<u32> {
        let start = self.bytes.next_multiple_of(WORKGROUP_ALIGN);
        let shared = self.aliased.get_or_insert(start..start);
        if shared.start + size > shared.end && shared.end < self.bytes {
            return Err(unsupported!(
                "aliased workgroup blocks of several sizes beside one that is not"
            ));
        }
        shared.end = shared.end.max(shared.start + size);
        Ok(shared.start)
    }

    /// Has the invocations clear the initialized variables, a word each in turn.
    pub(super) fn zero_initialize(&self, b: &mut Builder, info: &ShaderInfo) {
        let bytes = self.zeroed_bytes;
        if bytes == 0 {
            return;
        }
        let access = Access::new(Space::Workgroup, HirType::B32, 1);
        let invocations: u32 = info.workgroup_size.iter().product();
        let cursor = b.local(HirType::B32);
        let index = b.built_in(BuiltIn::LocalInvocationIndex);
        let first = b.binary_with(Alu::IMul, index, access.bytes().into());
        b.write(cursor, first);

        let done = b.begin_scope();
        b.begin_loop(LoopHint::DontUnroll);
        let (offset, end, zero) = (b.read(cursor), b.u32(bytes), b.u32(0));
        let past_end = b.binary(Alu::ULe, end, offset);
        b.begin_if(past_end, BranchHint::None);
        b.exit(done);
        b.end_if();
        b.store(access, None, offset, &[zero]);
        let next = b.binary_with(Alu::IAdd, offset, (invocations * access.bytes()).into());
        b.write(cursor, next);
        b.end_loop();
        b.end_scope();

        b.barrier(WORKGROUP_BARRIER);
    }
}
