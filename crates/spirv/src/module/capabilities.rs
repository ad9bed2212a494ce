//! Which capabilities a module may declare.
//!
//! Declaring a capability is harmless in itself: the translator refuses each instruction, type and
//! built-in that it does not know. Refusing the capability first gives a plainer message.

use spirv::Capability;

use crate::error::{Result, unsupported};

pub(super) fn check(capability: Capability) -> Result<()> {
    use Capability::*;
    let remedy = match capability {
        // Vertex and fragment shaders declare `Geometry` or `Tessellation` for the sake of a
        // built-in, and modules with several entry points for the sake of another stage.
        Matrix
        | Shader
        | Geometry
        | Tessellation
        | GeometryPointSize
        | TessellationPointSize
        | MeshShadingEXT
        | Linkage
        | VulkanMemoryModel
        | VulkanMemoryModelDeviceScope
        | ExpectAssumeKHR
        | ReplicatedCompositesEXT
        | UniformDecoration
        | OptNoneEXT => return Ok(()),

        Int8
        | Int16
        | Int64
        | Float16
        | Float64
        | DenormPreserve
        | DenormFlushToZero
        | SignedZeroInfNanPreserve
        | RoundingModeRTE
        | RoundingModeRTZ
        | FloatControls2
        | FMAKHR
        | DotProduct
        | DotProductInputAll
        | DotProductInput4x8Bit
        | DotProductInput4x8BitPacked
        | BitInstructions => return Ok(()),

        StorageBuffer8BitAccess
        | UniformAndStorageBuffer8BitAccess
        | StoragePushConstant8
        | StorageBuffer16BitAccess
        | UniformAndStorageBuffer16BitAccess
        | StoragePushConstant16
        | StorageInputOutput16
        | VariablePointers
        | VariablePointersStorageBuffer
        | PhysicalStorageBufferAddresses
        | WorkgroupMemoryExplicitLayoutKHR
        | WorkgroupMemoryExplicitLayout8BitAccessKHR
        | WorkgroupMemoryExplicitLayout16BitAccessKHR
        | Int64Atomics
        | AtomicFloat32AddEXT
        | AtomicFloat64AddEXT
        | AtomicFloat32MinMaxEXT
        | AtomicFloat64MinMaxEXT => return Ok(()),

        ShaderNonUniform
        | RuntimeDescriptorArray
        | UniformBufferArrayDynamicIndexing
        | StorageBufferArrayDynamicIndexing
        | SampledImageArrayDynamicIndexing
        | StorageImageArrayDynamicIndexing
        | InputAttachmentArrayDynamicIndexing
        | UniformTexelBufferArrayDynamicIndexing
        | StorageTexelBufferArrayDynamicIndexing
        | UniformBufferArrayNonUniformIndexing
        | StorageBufferArrayNonUniformIndexing
        | SampledImageArrayNonUniformIndexing
        | StorageImageArrayNonUniformIndexing
        | InputAttachmentArrayNonUniformIndexing
        | UniformTexelBufferArrayNonUniformIndexing
        | StorageTexelBufferArrayNonUniformIndexing => return Ok(()),

        Sampled1D
        | Image1D
        | SampledBuffer
        | ImageBuffer
        | SampledCubeArray
        | ImageCubeArray
        | ImageMSArray
        | StorageImageMultisample
        | InputAttachment
        | ImageQuery
        | MinLod
        | ImageGatherExtended
        | StorageImageExtendedFormats
        | StorageImageReadWithoutFormat
        | StorageImageWriteWithoutFormat
        | Int64ImageEXT
        | ImageGatherBiasLodAMD
        | ImageReadWriteLodAMD
        | FragmentMaskAMD
        | Float16ImageAMD => return Ok(()),

        ClipDistance
        | CullDistance
        | SampleRateShading
        | DerivativeControl
        | InterpolationFunction
        | MultiViewport
        | ShaderLayer
        | ShaderViewportIndex
        | ShaderViewportIndexLayerEXT
        | DrawParameters
        | MultiView
        | DeviceGroup
        | StencilExportEXT
        | DemoteToHelperInvocation
        | SampleMaskPostDepthCoverage => return Ok(()),

        GroupNonUniform
        | GroupNonUniformVote
        | GroupNonUniformArithmetic
        | GroupNonUniformBallot
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleRelative
        | GroupNonUniformClustered
        | GroupNonUniformQuad
        | GroupNonUniformRotateKHR
        | GroupNonUniformPartitionedEXT
        | SubgroupBallotKHR
        | SubgroupVoteKHR
        | QuadControlKHR
        | ComputeDerivativeGroupLinearKHR
        | ComputeDerivativeGroupQuadsKHR => return Ok(()),

        Kernel | Addresses => "lanefold compiles Vulkan shaders, not OpenCL kernels",
        RayQueryKHR | RayQueryProvisionalKHR | RayTracingKHR | RayTracingNV => {
            "use a variant of the shader without ray tracing or ray queries"
        }
        CooperativeMatrixKHR | CooperativeMatrixNV => {
            "use a variant of the shader without cooperative matrices"
        }
        _ => "build the shader without the extension or feature that needs it",
    };
    Err(unsupported!("capability {capability:?}").with_remedy(remedy))
}
