//! Which capabilities are supported.
//!
//! Declaring one that is not is harmless in itself: the translator refuses each instruction, type,
//! decoration, built-in and execution mode that it does not know, where the shader uses it.

use spirv::Capability;

use crate::error::{Error, Result, unsupported};

/// Refuses the capabilities that change the meaning of the whole module.
pub(super) fn check(capability: Capability) -> Result<()> {
    if matches!(capability, Capability::Kernel | Capability::Addresses) {
        let error = unsupported!("capability {capability:?}");
        return Err(error.with_remedy("lanefold compiles Vulkan shaders, not OpenCL kernels"));
    }
    Ok(())
}

/// Adds to `error` those of the `declared` capabilities that are not supported.
pub(super) fn name_unsupported(declared: &[Capability], error: Error) -> Error {
    let lacking = declared.iter().filter(|&&capability| !is_supported(capability));
    let names: Vec<_> = lacking.map(|capability| format!("{capability:?}")).collect();
    let cause = match &names[..] {
        [] => return error,
        [name] => format!("lanefold lacks the module's capability {name}"),
        _ => format!("lanefold lacks the module's capabilities {}", names.join(", ")),
    };
    error.caused_by(&cause, "build the shader without the extension or feature that needs it")
}

#[expect(clippy::match_like_matches_macro, reason = "the arms group them by subject")]
fn is_supported(capability: Capability) -> bool {
    use Capability::*;
    match capability {
        Matrix
        | Shader
        | Geometry
        | Tessellation
        | GeometryPointSize
        | TessellationPointSize
        | GeometryStreams
        | TransformFeedback
        | MeshShadingEXT
        | ShaderClockKHR
        | Linkage
        | VulkanMemoryModel
        | VulkanMemoryModelDeviceScope
        | ExpectAssumeKHR
        | ReplicatedCompositesEXT
        | UniformDecoration
        | OptNoneEXT => true,

        RayQueryKHR
        | RayTracingKHR
        | RayTraversalPrimitiveCullingKHR
        | RayCullMaskKHR
        | RayQueryPositionFetchKHR
        | RayTracingPositionFetchKHR => true,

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
        | BitInstructions => true,
        CooperativeMatrixKHR
        | BFloat16TypeKHR
        | BFloat16DotProductKHR
        | BFloat16CooperativeMatrixKHR
        | Float8EXT
        | Float8CooperativeMatrixEXT => true,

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
        | UntypedPointersKHR
        | DescriptorHeapEXT
        | Int64Atomics
        | AtomicFloat16AddEXT
        | AtomicFloat16MinMaxEXT
        | AtomicFloat32AddEXT
        | AtomicFloat64AddEXT
        | AtomicFloat32MinMaxEXT
        | AtomicFloat64MinMaxEXT => true,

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
        | StorageTexelBufferArrayNonUniformIndexing => true,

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
        | SparseResidency
        | ImageGatherExtended
        | StorageImageExtendedFormats
        | StorageImageReadWithoutFormat
        | StorageImageWriteWithoutFormat
        | Int64ImageEXT
        | ImageGatherBiasLodAMD
        | ImageReadWriteLodAMD
        | FragmentMaskAMD
        | Float16ImageAMD => true,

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
        | FragmentBarycentricKHR
        | FragmentShadingRateKHR
        | FragmentFullyCoveredEXT
        | FragmentShaderPixelInterlockEXT
        | FragmentShaderSampleInterlockEXT
        | FragmentShaderShadingRateInterlockEXT
        | DemoteToHelperInvocation
        | SampleMaskPostDepthCoverage => true,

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
        | Groups
        | QuadControlKHR
        | ComputeDerivativeGroupLinearKHR
        | ComputeDerivativeGroupQuadsKHR => true,

        _ => false,
    }
}
