//! The largest module that is translated. Every limit is far above what real shaders need, and
//! together they bound the time and memory that any input can take.

/// The words in a module: 64 MiB.
pub const MODULE_WORDS: usize = 1 << 24;

/// The id bound, as in SPIR-V's universal limits.
pub const ID_BOUND: u32 = (1 << 22) - 1;

/// Constructs and inlined calls that are open at once. A loop counts as three and an if as two, so
/// the 1,023 levels of SPIR-V's universal limits fit.
pub const NESTING: usize = 4096;

/// Types within types, as in SPIR-V's universal limit on structures.
pub const TYPE_DEPTH: u32 = 255;

/// The scalars in one value: a constant, a loaded composite, a stage input or output.
pub const VALUE_SCALARS: u32 = 1 << 18;

/// The bytes in one variable in `Function`, `Private` or `Workgroup` storage.
pub const VARIABLE_BYTES: u32 = 1 << 20;

/// The descriptor bindings of a shader.
pub const BINDINGS: usize = 4096;

/// The locations of a stage's inputs, and of its outputs, as in the hardware.
pub const LOCATIONS: u32 = 32;

/// The invocations in a workgroup.
pub const WORKGROUP_INVOCATIONS: u32 = 1024;

/// The bytes that a task shader hands to its mesh shaders.
pub const TASK_PAYLOAD_BYTES: u32 = 16384;

/// The scalars of a ray's payload, of a callable shader's data, or of a hit's attributes.
pub const PAYLOAD_SCALARS: u32 = 4096;

/// The work of translating a shader with all its calls inlined. Reading an instruction is a step,
/// and so is making or copying a scalar, or an operand of a phi.
pub const STEPS: usize = 1 << 23;

/// The scalar operations of a shader with all its calls inlined, dead ones too.
pub const OPERATIONS: usize = 1 << 20;

/// An estimate of the machine instructions that the live ones become. This bounds the work of the
/// passes that follow.
pub const WEIGHT: usize = 1 << 19;

/// The variables that a construct has changed, counted at each exit from it, over all constructs.
pub const VARIABLE_VISITS: usize = 1 << 25;
