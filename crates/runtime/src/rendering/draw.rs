//! Which vertices and instances are drawn: as the host says, or as a buffer does.

use lanefold_emu::IndexBuffer;

use crate::buffer::Buffer;
use crate::descriptor::Bindings;
use crate::device::Device;
use crate::element::Element;
use crate::error::{Error, Result, check_range, require};

/// The vertices and instances of one draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Draw {
    /// Of vertices, or of indices.
    pub(super) count: u32,
    /// The first index, if there are indices.
    first_index: Option<u32>,
    pub(super) base_vertex: u32,
    pub(super) first_instance: u32,
    pub(super) instance_count: u32,
    pub(super) index: u32,
    /// Those of a task or mesh shader.
    pub(super) workgroups: Option<[u32; 3]>,
}

impl Draw {
    /// One instance of `count` vertices, from `first` on.
    pub fn vertices(first: u32, count: u32) -> Self {
        let (first_instance, instance_count) = (0, 1);
        Self {
            count,
            first_index: None,
            base_vertex: first,
            first_instance,
            instance_count,
            index: 0,
            workgroups: None,
        }
    }

    /// This many workgroups of a mesh pipeline's first shader, along X, Y and Z.
    pub fn mesh_tasks(workgroups: [u32; 3]) -> Self {
        Self { workgroups: Some(workgroups), ..Self::vertices(0, 0) }
    }

    /// One instance of the vertices that `count` indices name, from index `first` of the bound
    /// index buffer on. `vertex_offset` is added to each.
    pub fn indices(first: u32, count: u32, vertex_offset: i32) -> Self {
        Self { first_index: Some(first), ..Self::vertices(vertex_offset.cast_unsigned(), count) }
    }

    /// Draws `count` instances, from `first` on.
    pub fn with_instances(self, first: u32, count: u32) -> Self {
        Self { first_instance: first, instance_count: count, ..self }
    }

    /// Gives its place among several draws, which shaders see as `DrawIndex`.
    pub fn with_draw_index(self, index: u32) -> Self {
        Self { index, ..self }
    }

    pub(super) fn index_buffer(
        &self,
        bindings: &Bindings,
        device: &Device,
    ) -> Result<Option<IndexBuffer>> {
        let Some(first) = self.first_index else { return Ok(None) };
        let unbound = Error::Invalid("an indexed draw needs an index buffer");
        let (buffer, ty) = bindings.index_buffer.as_ref().ok_or(unbound)?;
        device.check_is(buffer.device())?;
        let skipped = (u64::from(first) * ty.bytes() as u64).min(buffer.size());
        Ok(Some(IndexBuffer::new(buffer.address() + skipped, buffer.size() - skipped, *ty)))
    }
}

/// A `VkDrawIndirectCommand`: the counts of vertices and of instances, and the first of each.
type Command = [u32; 4];

/// A `VkDrawIndexedIndirectCommand`, which has the vertex offset after the first index.
type IndexedCommand = [u32; 5];

/// A `VkDrawMeshTasksIndirectCommandEXT`: the counts of workgroups.
type MeshCommand = [u32; 3];

#[derive(Clone, Copy, Debug)]
enum CommandKind {
    Vertices,
    Indices,
    MeshTasks,
}

/// Draws that a buffer describes, in Vulkan's structures.
#[derive(Clone, Debug)]
#[must_use]
pub struct IndirectDraws {
    commands: Buffer,
    kind: CommandKind,
    count: u32,
    stride: u32,
    count_buffer: Option<Buffer>,
}

impl IndirectDraws {
    /// `count` of `VkDrawIndirectCommand`, which are `stride` bytes apart in `commands`.
    pub fn vertices(commands: &Buffer, count: u32, stride: u32) -> Self {
        Self {
            commands: commands.clone(),
            kind: CommandKind::Vertices,
            count,
            stride,
            count_buffer: None,
        }
    }

    /// `count` of `VkDrawIndexedIndirectCommand`, which are `stride` bytes apart in `commands`.
    pub fn indices(commands: &Buffer, count: u32, stride: u32) -> Self {
        Self { kind: CommandKind::Indices, ..Self::vertices(commands, count, stride) }
    }

    /// `count` of `VkDrawMeshTasksIndirectCommandEXT`, which are `stride` bytes apart in `commands`.
    pub fn mesh_tasks(commands: &Buffer, count: u32, stride: u32) -> Self {
        Self { kind: CommandKind::MeshTasks, ..Self::vertices(commands, count, stride) }
    }

    /// Runs no more draws than the first word of `buffer` says.
    pub fn with_count_buffer(self, buffer: &Buffer) -> Self {
        Self { count_buffer: Some(buffer.clone()), ..self }
    }

    /// How many draws there are now, if the buffer holds them all.
    pub(super) fn count(&self, device: &Device) -> Result<u32> {
        let mut buffers = self.count_buffer.iter().chain([&self.commands]);
        buffers.try_for_each(|buffer| device.check_is(buffer.device()))?;
        let limit = self.count_buffer.as_ref().map_or(Ok(u32::MAX), |buffer| buffer.read(0))?;
        let count = self.count.min(limit);
        let bytes = match self.kind {
            CommandKind::Vertices => Command::BYTES,
            CommandKind::Indices => IndexedCommand::BYTES,
            CommandKind::MeshTasks => MeshCommand::BYTES,
        };
        require(count <= 1 || self.stride as usize >= bytes, "indirect commands cannot overlap")?;
        if let Some(last) = count.checked_sub(1) {
            check_range("bytes", self.offset(last), bytes as u64, self.commands.size())?;
        }
        Ok(count)
    }

    pub(super) fn read(&self, index: u32) -> Result<Draw> {
        let offset = self.offset(index);
        let draw = match self.kind {
            CommandKind::Vertices => {
                let [count, instances, first, first_instance] =
                    self.commands.read::<Command>(offset)?;
                Draw::vertices(first, count).with_instances(first_instance, instances)
            }
            CommandKind::Indices => {
                let [count, instances, first, vertex_offset, first_instance] =
                    self.commands.read::<IndexedCommand>(offset)?;
                Draw::indices(first, count, vertex_offset.cast_signed())
                    .with_instances(first_instance, instances)
            }
            CommandKind::MeshTasks => Draw::mesh_tasks(self.commands.read::<MeshCommand>(offset)?),
        };
        Ok(draw.with_draw_index(index))
    }

    fn offset(&self, index: u32) -> u64 {
        u64::from(index) * u64::from(self.stride)
    }
}
