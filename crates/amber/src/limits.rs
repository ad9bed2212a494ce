//! Limits that keep a script's memory and time bounded. All lie far above what real scripts need.

/// The bytes of all of a script's buffers together.
pub(crate) const BUFFER_BYTES: usize = 256 << 20;

/// The device memory of a run: its buffers, its images with their padding, its code and descriptors.
pub(crate) const DEVICE_BYTES: u64 = 1 << 30;

/// The width or height of an image or a framebuffer.
pub(crate) const EXTENT: u32 = 16_384;

/// The images or cubes in an array.
pub(crate) const LAYERS: u32 = 1024;

/// The numbers in all of a script's structures together.
pub(crate) const STRUCT_SCALARS: usize = 1 << 20;

/// The commands that a script runs, with every `REPEAT` written out.
pub(crate) const COMMANDS: u64 = 100_000;

/// The shaders, buffers, samplers, structures or pipelines that a script declares, of each kind.
pub(crate) const DECLARATIONS: usize = 4096;

/// The descriptors in a pipeline.
pub(crate) const DESCRIPTORS: usize = 4096;

/// The workgroups of one dispatch.
pub(crate) const WORKGROUPS: u64 = 1 << 20;

/// The shader groups of a pipeline, and the records in all its binding tables.
pub(crate) const SHADER_GROUPS: usize = 256;

/// The invocations of one launch of a ray tracing pipeline.
pub(crate) const RAY_INVOCATIONS: u64 = 1 << 24;

/// The vertices of one draw, over all its instances.
pub(crate) const VERTICES: u64 = 1 << 22;

/// The bytes that all clears, copies, resolves and expectations go through, with every `REPEAT`
/// written out.
pub(crate) const ACCESSED_BYTES: u64 = 2 << 30;

/// The steps of work that the device does in one run.
pub(crate) const WORK: u64 = 1_000_000_000;
