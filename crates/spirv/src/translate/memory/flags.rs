//! Access flags, from decorations.

use lanefold_hir::AccessFlags;
use spirv::Decoration;

use crate::translate::reader::{Dest, Reader};
use crate::types::Kind;

/// The flags of a volatile or atomic access.
pub(crate) const VOLATILE: AccessFlags = AccessFlags::VOLATILE.union(AccessFlags::COHERENT);

/// What a decoration of a variable or a member says about accesses to it.
pub(crate) fn access_flags(decoration: Decoration) -> AccessFlags {
    match decoration {
        Decoration::NonWritable => AccessFlags::READ_ONLY,
        Decoration::Coherent => AccessFlags::COHERENT,
        Decoration::Volatile => VOLATILE,
        Decoration::Restrict => AccessFlags::RESTRICT,
        _ => AccessFlags::empty(),
    }
}

/// What the decorations of a variable or a parameter require of accesses through it.
pub(super) fn declared_coherence(r: &mut Reader<'_>, dest: Dest) -> AccessFlags {
    let decorations = r.module.decorations.of(dest.id);
    let flags: AccessFlags = decorations.map(|it| access_flags(it.decoration)).collect();
    let Kind::Pointer { pointee: Some(pointee), .. } = r.types[dest.ty].kind else {
        return AccessFlags::empty();
    };
    r.types.propagate_coherence(pointee, flags.coherence());
    flags.coherence()
}

/// Drops `READ_ONLY` from an access that writes, or that is coherent with another invocation's writes.
pub(crate) fn drop_read_only_if_written(flags: AccessFlags, writes: bool) -> AccessFlags {
    if writes || flags.is_coherent() { flags - AccessFlags::READ_ONLY } else { flags }
}
