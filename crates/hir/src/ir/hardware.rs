//! The plumbing of a hardware stage: its rings, exports and messages.
//!
//! A front end makes none of these. They come from lowering the stages of a pipeline.

/// Memory through which one hardware stage hands data to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ring {
    /// The attribute ring, which interleaves the parameters of vertices.
    Attributes,
    /// The one with this place in the driver's table of rings.
    Linear(u8),
    /// Likewise, for one that interleaves the words of a wave's lanes.
    Swizzled(u8),
}

/// The immediates of an export of a vertex or a primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Export {
    /// Where it goes.
    pub target: ExportTarget,
    /// Whether it is the last of its kind.
    pub done: bool,
}

/// Where an export goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExportTarget {
    /// To the rasterizer, as one of a vertex's positions.
    Position(u8),
    /// To the pixel shader.
    Parameter(u8),
    /// To the rasterizer, as the corners of a primitive.
    Primitive,
}

/// What a wave tells the hardware around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// Its workgroup will export so many vertices and primitives.
    Allocate,
    /// Each active lane has stored a vertex of this stream.
    Emit(u8),
    /// Each active lane ends its strip in this stream.
    Cut(u8),
    /// It will emit no more.
    GeometryDone,
    /// It waits until all earlier workgroups have left their ordered sections.
    EnterOrdered,
    /// It leaves its own.
    LeaveOrdered,
}
