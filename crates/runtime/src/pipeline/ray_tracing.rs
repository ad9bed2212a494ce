//! Ray tracing pipelines, and their launches.

use std::sync::Arc;

use lanefold::Options;
use lanefold_emu::Dispatch;
use lanefold_object::rays::{handle, launch};
use lanefold_object::{ComputeStage, RayStack, ShaderStage, Stage};

use super::executable::Executable;
use super::layout::PipelineLayout;
use super::shader::Shader;
use crate::acceleration::read;
use crate::buffer::Buffer;
use crate::descriptor::Bindings;
use crate::device::Device;
use crate::element::to_bytes;
use crate::error::{DeviceFault, Error, Result, require};
use crate::launch::Launch;

/// What a [`RayTracingPipeline`] is made from. Start from `default`, and then assign.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RayTracingPipelineInfo {
    /// Its shaders, as SPIR-V. At least one generates rays.
    pub shaders: Vec<(ShaderStage, Shader)>,
    /// The layout of its sets. What that lacks follows from the shaders.
    pub layout: PipelineLayout,
    /// How deep its rays may recurse. It is 1 if only ray generation shaders trace any.
    pub max_recursion: u32,
    /// The least size of its stack, for callable shaders that nest more than two deep.
    pub stack_bytes: u32,
    /// Those of SPIR-V's ray flags that hold for all its rays.
    pub ray_flags: u32,
}

/// The shaders that one record of a binding table runs, by their places in the pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShaderGroup {
    /// A ray generation, miss, callable or closest-hit shader.
    pub general: Option<u32>,
    /// An any-hit shader.
    pub any_hit: Option<u32>,
    /// An intersection shader.
    pub intersection: Option<u32>,
}

impl ShaderGroup {
    /// The size of a handle.
    pub const HANDLE_BYTES: usize = handle::BYTES as usize;

    /// A group of one ray generation, miss, callable or closest-hit shader.
    pub fn of(shader: u32) -> Self {
        Self { general: Some(shader), ..Self::default() }
    }

    /// A hit group.
    pub fn hit(closest_hit: Option<u32>, any_hit: Option<u32>, intersection: Option<u32>) -> Self {
        Self { general: closest_hit, any_hit, intersection }
    }

    /// The same group in a pipeline where its shaders have other places.
    #[must_use]
    pub fn renumbered(self, place: impl Fn(u32) -> u32) -> Self {
        Self::hit(self.general.map(&place), self.any_hit.map(&place), self.intersection.map(&place))
    }

    /// What a record starts with. The data for its shaders follows.
    pub fn handle(self) -> [u8; Self::HANDLE_BYTES] {
        let mut bytes = [0; Self::HANDLE_BYTES];
        let fields = [
            (handle::GENERAL, self.general),
            (handle::ANY_HIT, self.any_hit),
            (handle::INTERSECTION, self.intersection),
        ];
        for (offset, shader) in fields {
            let number = shader.map_or(0, |place| place.saturating_add(1));
            bytes[offset as usize..][..4].copy_from_slice(&number.to_le_bytes());
        }
        bytes
    }
}

/// The records of a shader binding table, in device memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BindingTable {
    /// The address of the first.
    pub address: u64,
    /// The bytes from one to the next.
    pub stride: u64,
}

impl BindingTable {
    /// Records that start at `address`, and lie `stride` bytes apart.
    pub fn new(address: u64, stride: u64) -> Self {
        Self { address, stride }
    }

    /// Those that a buffer holds.
    pub fn of(buffer: &Buffer, stride: u64) -> Self {
        Self::new(buffer.address(), stride)
    }
}

/// One launch of a ray tracing pipeline. Start from [`new`](Self::new), and then assign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RayLaunch {
    /// The width, the height and the depth of its grid of invocations.
    pub size: [u32; 3],
    /// The address of the ray generation shader's record.
    pub generation: u64,
    /// The records of miss shaders.
    pub miss: BindingTable,
    /// Those of hit groups.
    pub hit: BindingTable,
    /// Those of callable shaders.
    pub callable: BindingTable,
}

impl RayLaunch {
    /// A launch with no table but the record at the address `generation`.
    pub fn new(size: [u32; 3], generation: u64) -> Self {
        let [miss, hit, callable] = Default::default();
        Self { size, generation, miss, hit, callable }
    }

    /// The same with the size that lies at a device address now.
    pub fn with_size_at(self, device: &Device, address: u64) -> Result<Self> {
        Ok(Self { size: read(device, address)?, ..self })
    }

    /// The `VkTraceRaysIndirectCommand2KHR` at a device address.
    pub fn read(device: &Device, address: u64) -> Result<Self> {
        let at = |offset: u32| address.wrapping_add(offset.into());
        let table = |offset| -> Result<_> {
            Ok(BindingTable::new(
                read(device, at(offset))?,
                read(device, at(offset + launch::STRIDE))?,
            ))
        };
        Ok(Self {
            size: read(device, at(launch::SIZE))?,
            generation: read(device, at(launch::RAY_GENERATION))?,
            miss: table(launch::MISS)?,
            hit: table(launch::HIT)?,
            callable: table(launch::CALLABLE)?,
        })
    }

    /// What the shader reads of that structure.
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let mut bytes = vec![0; launch::BYTES as usize];
        let mut put = |offset: u32, field: Vec<u8>| {
            bytes[offset as usize..][..field.len()].copy_from_slice(&field)
        };
        put(launch::RAY_GENERATION, to_bytes(&[self.generation]));
        for (offset, table) in
            [(launch::MISS, self.miss), (launch::HIT, self.hit), (launch::CALLABLE, self.callable)]
        {
            put(offset, to_bytes(&[table.address]));
            put(offset + launch::STRIDE, to_bytes(&[table.stride]));
        }
        put(launch::SIZE, to_bytes(&self.size));
        bytes
    }
}

/// Ray tracing shaders that have been compiled into one. A clone is another handle on it.
#[derive(Clone, Debug)]
pub struct RayTracingPipeline {
    executable: Executable,
    layout: Arc<PipelineLayout>,
}

impl RayTracingPipeline {
    /// Compiles a pipeline.
    pub fn new(device: &Device, info: &RayTracingPipelineInfo) -> Result<Self> {
        let stages = || info.shaders.iter().map(|&(stage, _)| stage);
        require(stages().all(ShaderStage::traces_rays), "a shader is not one that traces rays")?;
        let has_generation = stages().any(|stage| stage == ShaderStage::RayGeneration);
        require(has_generation, "a ray tracing pipeline needs a ray generation shader")?;
        let inform = |options: Options| {
            let options = options.ray_recursion(info.max_recursion).ray_flags(info.ray_flags);
            info.layout.inform(options.ray_stack_bytes(info.stack_bytes))
        };
        let source = |(stage, shader): &(_, Shader)| {
            shader
                .source(device, *stage, inform)
                .ok_or(Error::Invalid("ray tracing shaders must be SPIR-V"))
        };
        let mut sources = info.shaders.iter().map(source).collect::<Result<Vec<_>>>()?;
        sources[0].options = sources[1..].iter().fold(sources[0].options.clone(), |all, it| {
            all.linked_with(it.module.shared_words(), it.options.clone())
        });
        let executable = Executable::link(device, &sources)?.swap_remove(0);
        let executable = executable.expect("the first shader stands for them all");
        let layout = info.layout.completed([&executable])?;
        layout.check_serves(&executable)?;
        Ok(Self { executable, layout: Arc::new(layout) })
    }

    /// The layout of the sets that it takes.
    pub fn layout(&self) -> &PipelineLayout {
        &self.layout
    }

    /// Its machine code.
    pub fn executable(&self) -> &Executable {
        &self.executable
    }

    /// The size of its stack, and how much of that each shader takes.
    pub fn stack(&self) -> &RayStack {
        self.stage().ray_stack.as_ref().expect("it has been compiled as a ray tracing pipeline")
    }

    fn stage(&self) -> &ComputeStage {
        match &self.executable.metadata().interface.stage {
            Stage::Compute(stage) => stage,
            _ => unreachable!("a ray tracing pipeline runs as a compute shader"),
        }
    }

    /// Runs the ray generation shader for each invocation of a launch.
    pub fn trace(&self, bindings: &Bindings, rays: &RayLaunch) -> Result<()> {
        let (device, metadata) = (self.executable.device(), self.executable.metadata());
        let tile = self.stage().workgroup_size.unwrap_or([1; 3]);
        let workgroups = [0, 1, 2].map(|axis| rays.size[axis].div_ceil(tile[axis]));
        let launch = Launch { rays: Some(rays), ..Launch::new(device, &self.layout, bindings) };
        let sgprs = launch.user_sgprs(&self.executable, metadata)?;
        let dispatch = Dispatch::new(workgroups).with_user_data(&sgprs.words);
        let run = || device.emulator().dispatch(self.executable.program(), &dispatch);
        let result = device.admit(metadata.workarounds.exclusive_dispatch, run);
        Ok(result.map_err(|fault| DeviceFault::in_launch(fault, None, Some(&self.executable)))?)
    }
}
