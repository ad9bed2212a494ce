//! Clobber analysis: infers `READ_ONLY` and `NO_CLOBBER`, which let loads move and use the scalar
//! unit.

use lanefold_entity::BitSet;

use crate::ir::*;

/// Marks the loads from device memory that nothing writes, or nothing has written yet. A coherent
/// load is never one of them: another stage, another dispatch or the host may write at any time.
pub(super) fn infer_access_flags(body: &mut Body, interface: &Interface) {
    // Such a shader runs after others of its pipeline. Only all of them together tell.
    if interface.stage.traces_rays() {
        return;
    }
    let written = Written::new(body, interface);
    let clobbered_from = written.any.then(|| first_clobber(body)).flatten();
    for value in body.values() {
        let Op::Load(access) = body[value].op else { continue };
        if access.space.kind() != Some(MemoryKind::Device) || access.flags.is_coherent() {
            continue;
        }
        let flags = match written.cannot_clobber(access, body[body.args(value)[0]].op) {
            true => access.flags | AccessFlags::READ_ONLY,
            false if Some(value) < clobbered_from => access.flags | AccessFlags::NO_CLOBBER,
            false => continue,
        };
        body.insts[value].op = Op::Load(Access { flags, ..access });
    }
}

/// The device memory that may be seen to change while a shader runs.
struct Written {
    /// Whether any may.
    any: bool,
    /// Whether the shader writes through a pointer, which may point anywhere, or acquires what
    /// other shaders have written.
    anywhere: bool,
    resources: BitSet<ResourceId>,
}

impl Written {
    fn new(body: &Body, interface: &Interface) -> Self {
        let mut written = Self { any: false, anywhere: false, resources: BitSet::new() };
        let clobbers = |op| writes_device(op) || acquires_device(op);
        for (value, _) in body.insts.iter().filter(|(_, inst)| clobbers(inst.op)) {
            written.any = true;
            match body.args(value).first().map(|&base| body[base].op) {
                Some(Op::Descriptor(Descriptor { resource, .. }))
                    if !written.resources.contains(resource) =>
                {
                    let binding = |resource: &Resource| (resource.set, resource.binding);
                    let wanted = binding(&interface.resources[resource]);
                    let aliases =
                        interface.resources.iter().filter(|(_, other)| binding(other) == wanted);
                    written.resources.extend(aliases.map(|(alias, _)| alias));
                }
                Some(Op::Descriptor(_)) => {}
                _ => written.anywhere = true,
            }
        }
        written
    }

    /// Whether nothing can change what a load from `base` reads.
    fn cannot_clobber(&self, access: Access, base: Op) -> bool {
        let is_untouched = access.flags.contains(AccessFlags::RESTRICT)
            && !self.anywhere
            && matches!(base, Op::Descriptor(found) if !self.resources.contains(found.resource));
        !self.any || is_untouched
    }
}

/// The first place that can be reached after a write to device memory, or after a barrier that may
/// show another invocation's. In a loop, that is its start.
fn first_clobber(body: &Body) -> Option<Value> {
    let (mut outermost, mut depth) = (None, 0_usize);
    body.values().find_map(|value| {
        match body[value].op {
            Op::Loop(_) => (outermost, depth) = (outermost.or(Some(value)), depth + 1),
            Op::EndLoop => (outermost, depth) = (outermost.filter(|_| depth > 1), depth - 1),
            op if writes_device(op) || matches!(op, Op::Barrier(_)) => {
                return outermost.or(Some(value));
            }
            _ => {}
        }
        None
    })
}

pub(super) fn writes_device(op: Op) -> bool {
    match op {
        Op::Store(access) | Op::Atomic(_, access) => {
            access.space.kind() == Some(MemoryKind::Device)
        }
        Op::Image(image) => image.writes(),
        Op::Call(_) => true,
        _ => false,
    }
}

fn acquires_device(op: Op) -> bool {
    matches!(op, Op::Barrier(Barrier { acquire: true, memory: MemoryScope::Device, storage, .. })
        if storage.intersects(Storage::BUFFER | Storage::IMAGE))
}
