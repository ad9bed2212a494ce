//! What the shaders of a ray tracing pipeline ask of it, and of one another.

/// A call that suspends a shader until others have run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    /// `[structure, flags, cull mask, record offset, record stride, miss index, origin.., t min,
    /// direction.., t max]`: traces a ray. The structure is an address.
    Trace,
    /// `[index]`: runs a callable shader.
    Callable,
    /// `[t, kind]`: reports an intersection.
    Report,
}

/// A word that passes between a shader and its caller or callee. A [`Call`] may change each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RayWord {
    /// A word of a ray's payload, or of a callable shader's data.
    Payload(u32),
    /// A word of a hit's attributes.
    Attribute(u32),
    /// The [`Verdict`] on the hit that was last reported.
    Verdict,
    /// The end of the ray, as a float.
    End,
}

/// What becomes of a candidate hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is dropped.
    Ignore,
    /// It is the closest so far.
    Accept,
    /// It is accepted, and the search ends.
    Terminate,
}

/// What is known of a ray, or of its hit. Each has 32 bits. A number names an axis, unless it says
/// otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "most are SPIR-V's built-ins, by their names")]
pub enum RayValue {
    Flags,
    CullMask,
    TMin,
    WorldOrigin(u8),
    WorldDirection(u8),
    /// The hit's distance along the ray, or else the ray's end.
    T,
    ObjectOrigin(u8),
    ObjectDirection(u8),
    /// A float of the matrix, counted by rows of four.
    ObjectToWorld(u8),
    /// Likewise.
    WorldToObject(u8),
    InstanceId,
    InstanceCustomIndex,
    /// The instance's first record in the table of hit groups.
    RecordOffset,
    GeometryIndex,
    PrimitiveId,
    HitKind,
    Barycentric(u8),
    /// One of the nine coordinates of the triangle's vertices.
    VertexPosition(u8),
}
