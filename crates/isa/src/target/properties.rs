//! What each chip can do, and what it does wrong: one line a fact, with the chips it holds for.
//!
//! Whether a single instruction exists is the opcode table's business. These are the facts that
//! no one opcode stands for.

use super::chips::Generation::*;
use super::chips::{ChipSet, before, chips, since, span};

/// Something that a target has or lacks: a [`Feature`] or a [`Quirk`].
pub trait Property: Sealed {}

/// Keeps [`Property`] closed, and the table's layout private.
pub trait Sealed: Copy {
    /// The chips that have it, for a target that ignores this quirk.
    fn chips_with(self, ignored: Option<Quirk>) -> ChipSet;
}

impl Sealed for Feature {
    #[inline]
    fn chips_with(self, _: Option<Quirk>) -> ChipSet {
        self.chips()
    }
}

impl Sealed for Quirk {
    #[inline]
    fn chips_with(self, ignored: Option<Quirk>) -> ChipSet {
        if ignored == Some(self) { 0 } else { self.chips() }
    }
}

macro_rules! properties {
    ($(#[$about:meta])* $kind:ident { $($(#[$doc:meta])* $name:ident = $chips:expr,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $kind { $($(#[$doc])* $name,)* }

        impl $kind {
            /// Every one that some chip has.
            pub fn all() -> impl ExactSizeIterator<Item = Self> + Clone {
                [$(Self::$name,)*].into_iter()
            }

            #[inline]
            fn chips(self) -> ChipSet {
                match self { $(Self::$name => const { $chips },)* }
            }
        }

        impl Property for $kind {}
    };
}

const CDNA: ChipSet = chips(&["gfx908"]) | SINCE_CDNA2;
const SINCE_CDNA2: ChipSet = chips(&["gfx90a"]) | SINCE_CDNA3;
const SINCE_CDNA3: ChipSet = chips(&["gfx942", "gfx950"]);
const ALL: ChipSet = since(Gfx6);
const GFX6: ChipSet = before(Gfx7);
const GFX9: ChipSet = span(Gfx9, Gfx10);
const RDNA1: ChipSet = span(Gfx10, Gfx10_3);
const RDNA3: ChipSet = span(Gfx11, Gfx12);

properties! {
    /// A feature of some chips.
    Feature {
        /// Pixel and vertex shaders, and image sampling. Accelerators lack them.
        Graphics = !CDNA,
        /// Accumulation registers and the matrix instructions that use them.
        Accumulators = CDNA,
        /// Accumulators and vector registers share one file. Memory instructions reach both, and a
        /// matrix product may keep its sums in either.
        UnifiedRegisterFile = SINCE_CDNA2,
        /// A tuple of vector registers starts at an even one.
        AlignedTuples = SINCE_CDNA2,
        /// Arithmetic on pairs of 32-bit floats.
        PackedSingles = SINCE_CDNA2,
        /// DPP has `row_newbcast`, which alone can take 64 bits.
        WideDpp = SINCE_CDNA2,
        /// A matrix product of one block of narrow factors takes half as long as others.
        FastMatrices = SINCE_CDNA3,
        /// One of double-precision floats takes twice as long.
        SlowDoubleMatrices = chips(&["gfx950"]),
        /// The result of a product of narrow factors is written a cycle later.
        LongMatrixPipeline = chips(&["gfx950"]),
        /// A workgroup can have 160 KiB of LDS.
        LargeLds = chips(&["gfx950"]),
        /// 8-bit floats are those of the Open Compute Project, which SPIR-V has too. Those of gfx942
        /// have a bias one higher, no infinity and no negative zero.
        OcpFloat8 = since(Gfx12) | chips(&["gfx950"]),
        /// A wave's lanes multiply matrices together (WMMA).
        WaveMatrices = since(Gfx11),
        /// Each row of sixteen lanes must then hold the whole of both factors.
        ReplicatedFactors = RDNA3,
        /// Cache policy is a scope in `sc0` and `sc1`, and each die has a second-level cache of its own.
        ScopeBits = SINCE_CDNA3,
        /// Waves of 32 lanes, beside those of 64.
        Wave32 = since(Gfx10),
        /// Compute units pair up into workgroup processors.
        WorkgroupProcessor = since(Gfx10),
        /// The mode has bits for IEEE's signalling NaNs and for clamping a NaN to zero.
        NanModes = before(Gfx12),
        /// 16-bit integer and float arithmetic.
        Arithmetic16 = since(Gfx8),
        /// Arithmetic on pairs of 16-bit values (VOP3P).
        PackedMath = since(Gfx9),
        /// `op_sel` picks register halves in VOP3.
        OpSel = since(Gfx9),
        /// Every 16-bit operation keeps the other half of its result's register.
        KeptHalves = since(Gfx10),
        /// 16-bit operands name register halves, as in `v0.h`.
        True16 = since(Gfx11),
        /// Sub-dword addressing.
        Sdwa = span(Gfx8, Gfx11),
        /// SDWA takes scalar registers and inline constants.
        SdwaScalar = span(Gfx9, Gfx11),
        /// Data-parallel primitives: a source read from another lane.
        Dpp = since(Gfx8),
        /// The DPP controls that cross rows: `row_bcast` and the wave shifts.
        DppBroadcast = span(Gfx8, Gfx10),
        /// DPP8, and the controls `row_share` and `row_xmask`.
        Dpp8 = since(Gfx10),
        /// `v_permlane64_b32` swaps the halves of a wave64.
        Permlane64 = since(Gfx11),
        /// `ds_swizzle_b32` can rotate, and has the patterns of a Fourier transform.
        RotatingSwizzles = since(Gfx9),
        /// VOP3 and VOP3P take a literal.
        Vop3Literal = since(Gfx10),
        /// 1/(2π) is an inline constant.
        InverseTwoPi = since(Gfx8),
        /// Vector addition and subtraction without a carry out.
        CarrylessAdd = since(Gfx9),
        /// `v_fma_f32` runs at full rate.
        FastFma = since(Gfx9) | chips(&["gfx600", "gfx701", "gfx702", "gfx801"]),
        /// A 64-bit vector shift takes no longer than two moves.
        FastShift64 = span(Gfx10, Gfx11),
        /// `v_cmpx` writes exec alone, with no second destination.
        CmpxWritesOnlyExec = since(Gfx10),
        /// Dual issue (VOPD), in wave32.
        DualIssue = since(Gfx11),
        /// The second of two dual moves reads through the port of a third source.
        DualMovePort = since(Gfx12),
        /// Float arithmetic in the scalar unit.
        ScalarFloat = since(Gfx11_5),
        /// Stores by the scalar unit.
        ScalarStores = span(Gfx8, Gfx10_3),
        /// Scalar loads add a register and an immediate offset at once.
        ScalarOffsetPair = since(Gfx9),
        /// The immediate offset of a scalar load counts bytes, not words.
        ScalarByteOffsets = since(Gfx8),
        /// The offset of a scalar load may be a literal.
        ScalarLiteralOffset = span(Gfx7, Gfx8),
        /// A typed access has one code for its format, rather than one for data and one for numbers.
        UnifiedFormats = since(Gfx10),
        /// Buffer and global accesses need no alignment, in the mode that drivers set.
        UnalignedAccess = since(Gfx9),
        /// Flat instructions.
        Flat = since(Gfx7),
        /// Global and scratch instructions.
        GlobalAndScratch = since(Gfx9),
        /// The hardware points scratch instructions at the wave's memory by itself.
        ArchitectedScratch = since(Gfx11) | SINCE_CDNA3,
        /// `flat_scratch` is a pair of scalar registers, not of hardware registers.
        FlatScratchPair = span(Gfx7, Gfx10),
        /// Scratch instructions need neither a scalar nor a vector address.
        ScratchOffsetOnly = since(Gfx10_3) | SINCE_CDNA3,
        /// Image addresses need not be consecutive registers (NSA).
        Nsa = since(Gfx10),
        /// The last address of an NSA instruction may be a tuple that holds the rest.
        PartialNsa = since(Gfx11),
        /// Image addresses are always named one by one, and only sampling has the `unorm` flag.
        OnlyNsa = since(Gfx12),
        /// Image instructions name the image's shape, rather than only whether it is an array.
        ImageDim = since(Gfx10),
        /// `image_msaa_load` gives one channel of four samples, as a gather does.
        GatheringMsaaLoad = since(Gfx11),
        /// Exports have a flag that says that exec is the mask of valid pixels.
        ValidMaskFlag = before(Gfx11),
        /// Exports of packed 16-bit pairs set the `compr` flag.
        CompressedExports = before(Gfx11),
        /// The two colours of dual-source blending have export targets of their own.
        DualSourceTargets = since(Gfx11),
        /// The viewport index is exported in the high half of the layer.
        ViewportWithLayer = since(Gfx9),
        /// Attributes are loaded from LDS, then interpolated in registers.
        LdsParameterLoads = since(Gfx11),
        /// Vertex shaders that run as the hardware's VS stage.
        LegacyVertex = before(Gfx11) & !CDNA,
        /// Vertex shaders that run as primitive shaders (NGG).
        Ngg = since(Gfx10),
        /// A primitive shader gets its ids in `v3` and `v4`, and a corner's index in nine bits.
        CompactNgg = since(Gfx12),
        /// Vertex parameters are stored to a ring in memory, not exported.
        AttributeRing = since(Gfx11),
        /// The LS stage runs in the waves of the HS stage, and the ES stage in those of the GS stage.
        MergedStages = since(Gfx9) & !CDNA,
        /// The factors of a workgroup's patches follow a control word.
        TessControlWord = before(Gfx9),
        /// Task and mesh shaders.
        MeshShaders = since(Gfx10_3),
        /// A mesh shader is told the three ids of its workgroup, and a primitive's layer has 13 bits.
        MeshGrid = since(Gfx11),
        /// Instructions that test a ray against a node of a bounding volume hierarchy.
        RayTracing = since(Gfx10_3),
        /// Their address is five vectors: the node, the extent, and the three of the ray.
        RayVectors = since(Gfx11),
        /// A pixel shader can read each vertex's attributes in the order of the draw.
        DrawnVertexOrder = since(Gfx10_3),
        /// A pixel shader can learn whether its primitive covers all of its pixel.
        InnerCoverage = since(Gfx9),
        /// Primitive-ordered pixel shading (POPS): a wave can wait for those that it overlaps.
        OrderedPixels = since(Gfx9),
        /// It names its packer in a register of its own, rather than in MODE.
        PackerRegister = since(Gfx10),
        /// It waits with one instruction, and its last export lets the next wave in.
        OrderedByExport = since(Gfx11),
        /// A hardware register counts a wave's cycles.
        CycleRegister = since(Gfx10_3),
        /// That count has 64 bits, in two registers, rather than 20.
        WideCycleRegister = since(Gfx12),
        /// A fragment may cover several pixels.
        ShadingRate = since(Gfx10_3),
        /// A shading rate is one number, with the width in its high bits, rather than two.
        ShadingRateCodes = since(Gfx11),
        /// Memory has an atomic addition that takes workgroups in their order.
        OrderedAdd = since(Gfx12),
        /// The three local invocation ids arrive packed in `v0`.
        PackedLocalIds = since(Gfx11) | SINCE_CDNA2,
        /// Workgroup ids arrive in trap temporaries, not after the user registers.
        ArchitectedWorkgroupIds = since(Gfx12),
        /// The wave's number stands at bit 20 of the workgroup information, rather than at bit 6.
        HighWaveId = since(Gfx10_3),
        /// Stores have a wait counter of their own.
        StoreCounter = since(Gfx10),
        /// Every wait counter has its own instruction, and sampling and scalar loads count apart.
        SplitCounters = since(Gfx12),
        /// A barrier is a signal followed by a wait.
        SplitBarrier = since(Gfx12),
        /// Cache policy is a scope and a temporal hint, not `glc`, `slc` and `dlc`.
        CacheScopes = since(Gfx12),
        /// A cache for each shader array lies between a compute unit's and the device's.
        ShaderArrayCache = span(Gfx10, Gfx12),
        /// A load that must see the whole device's stores sets `dlc` beside `glc`.
        CoherentDlc = span(Gfx10, Gfx11),
        /// A graphics stage has a bit that keeps loads and samples in order.
        GraphicsMemOrdered = span(Gfx10, Gfx12),
        /// `s_clause` keeps memory instructions together.
        HardClauses = since(Gfx10),
        /// A clause may be made of stores.
        StoreClauses = since(Gfx11),
        /// `s_delay_alu` tells the scheduler of dependencies between ALU instructions.
        DelayAlu = since(Gfx11),
        /// A wave may give up its vector registers while its stores are still in flight.
        VgprRelease = since(Gfx11),
        /// Instructions are fetched ahead, so code must be padded at its end.
        InstructionPrefetch = since(Gfx10) | SINCE_CDNA2,
        /// A launch says how much of the code to fetch ahead.
        LaunchPrefetch = since(Gfx11),
        /// A mode in which a memory instruction is replayed after a page fault (XNACK).
        Xnack = chips(&["gfx801", "gfx810"]) | GFX9 | RDNA1,
        /// A mode in which registers correct errors, and so are written whole (SRAMECC).
        SramEcc = chips(&["gfx906"]) | CDNA,
    }
}

properties! {
    /// A hazard or erratum of some chips, which software must work around.
    Quirk {
        /// Some dependencies have no interlock, and need a number of wait states instead.
        WaitStates = before(Gfx10),
        /// A scalar load needs wait states after the write of a register that it reads.
        SmemReadsSgprLate = GFX6,
        /// A lane read needs a wait state after the interpolation that it reads.
        InterpThenReadLane = GFX6,
        /// Relative moves, interpolation and LDS need a wait state after a write of m0.
        M0ReadLate = GFX9,
        /// A store holds its data registers until the export counter drains.
        StoreHoldsData = GFX6,
        /// A scalar load in flight may corrupt the flag that `s_cbranch_vccz` tests.
        VcczCorruption = before(Gfx8),
        /// A buffer instruction's scalar offset escapes the bounds check.
        BufferOffsetUnchecked = before(Gfx8),
        /// LDS instructions check their address against m0.
        LdsLimitInM0 = before(Gfx9),
        /// An LDS offset is wrong when the base address is negative.
        LdsNegativeBase = GFX6,
        /// Every wave must be given exactly 96 scalar registers.
        SgprInit = chips(&["gfx802", "gfx805"]),
        /// A compute or pixel wave of 32 lanes must start with at least 16 scalar registers filled.
        UserSgprInit = chips(&["gfx1100", "gfx1102"]),
        /// `v_interp_p1_f32` must not overwrite its source.
        SixteenBankLds = chips(&["gfx702", "gfx703", "gfx705", "gfx810"]),
        /// A depth export must enable its first channel.
        DepthExportNeedsX = chips(&["gfx600", "gfx601"]),
        /// Workgroups of more than 256 threads can hang, unless the driver lets each dispatch end.
        LargeWorkgroupHang = GFX6 | chips(&["gfx703", "gfx704", "gfx705"]),
        /// A pixel shader must export, even with no output and no discard.
        AlwaysExport = before(Gfx10),
        /// An export of red and alpha alone carries alpha in its second channel.
        LoneAlphaInY = since(Gfx10),
        /// If there is a depth export, alpha to coverage takes its alpha from there.
        AlphaWithDepth = since(Gfx11),
        /// With no parameter export to wait for, pixels may start once the position is out.
        PixelsStartAtPosition = since(Gfx10),
        /// A buffer descriptor with a stride still counts its records in bytes.
        RecordsInBytes = span(Gfx8, Gfx9),
        /// A buffer descriptor with a stride counts bytes for an access that has no index.
        UnindexedRecordsInBytes = GFX9,
        /// A scalar load can overtake a scalar store to the same address.
        ScalarLoadPassesStore = RDNA1,
        /// There is no null export target.
        NoNullExport = since(Gfx11),
        /// Sine and cosine take only arguments within 256 turns of zero.
        NarrowTrigRange = before(Gfx9),
        /// Minimum, maximum and median keep denormals in every mode.
        MinMaxKeepsDenormals = before(Gfx9),
        /// A 1D image is laid out and addressed as a 2D one.
        Image1dAs2d = GFX9,
        /// A gather from an integer format lands half a texel too far along each axis.
        IntegerGatherShift = before(Gfx9),
        /// Each 16-bit channel of a buffer or an image takes a whole register.
        UnpackedD16 = span(Gfx8, Gfx9) & !chips(&["gfx810"]),
        /// A 16-bit image store is checked as though each channel took a register.
        ImageStoreD16 = chips(&["gfx810"]),
        /// A 16-bit gather is checked as though it wrote four registers.
        GatherD16 = GFX9 | chips(&["gfx810"]),
        /// Scratch instructions fault on negative offsets.
        NegativeScratchOffset = span(Gfx9, Gfx11),
        /// They do so with a scalar address, rather than with a vector one and an unaligned offset.
        NegativeScalarScratchOffset = GFX9,
        /// `s_inst_prefetch` can hang.
        PrefetchHang = RDNA1,
        /// A scalar write can overtake a vector memory instruction's read of that register.
        VmemToScalarWrite = RDNA1,
        /// A vector write of a scalar register can overtake a scalar load's read of it.
        SmemToVectorWrite = RDNA1,
        /// A vector write of exec can overtake a scalar read of it.
        VcmpxExecWar = RDNA1,
        /// LDS and vector memory instructions on either side of a branch can be reordered.
        LdsBranchVmemWar = RDNA1,
        /// NSA with more than five addresses is unstable, as when a buffer access follows it.
        NsaToVmem = RDNA1,
        /// An NSA instruction must not follow `v_writelane_b32`.
        NsaAfterWriteLane = RDNA1,
        /// An NSA instruction must not stand in a clause.
        NsaClause = RDNA1,
        /// A long NSA instruction must not follow a scalar write of exec.
        ExecBeforeNsa = span(Gfx10, Gfx11),
        /// A branch must not have the displacement 0x3f.
        BranchOffset3f = RDNA1,
        /// Flat instructions ignore their offset.
        FlatSegmentOffset = RDNA1,
        /// In WGP mode, a misaligned LDS access of more than a word fails.
        MisalignedLdsInWgp = RDNA1,
        /// The first position export must set the valid mask.
        PositionValidMask = RDNA1,
        /// All waves of a primitive shader must have started before the first asks for export space.
        BarrierBeforeAllocation = RDNA1,
        /// `s_denorm_mode` needs three wait states after a float atomic.
        FloatAtomicToDenormMode = span(Gfx10, Gfx11),
        /// A lane permutation must not follow `v_cmpx`.
        VcmpxPermlane = RDNA1 | since(Gfx11),
        /// `v_nop` is dropped early, and so does not keep those two apart.
        DroppedNops = RDNA1 | since(Gfx11),
        /// A wave64 lane-mask result must not overlap the instruction's scalar sources.
        MaskResultOverlap = since(Gfx10),
        /// The result of a 64-bit multiply-add must not overlap its sources.
        WideMadOverlap = RDNA3,
        /// `ds_bpermute_b32` stays within each half of a wave64.
        HalfWavePermute = span(Gfx10, Gfx12),
        /// A parameter load can overwrite a register that an earlier instruction has yet to use.
        LdsDirectWar = since(Gfx11),
        /// A transcendental result can be read before it is written.
        TransUse = span(Gfx11, Gfx11_5),
        /// In wave64, forwarding fails for two sources written either side of an exec write.
        PartialForwarding = RDNA3,
        /// In wave64, a register read as a lane mask and then overwritten can be read stale.
        MaskWrite = RDNA3,
        /// A scalar register that the vector unit has read, once overwritten, can be read stale.
        ValuReadSgpr = since(Gfx12),
        /// Exports must run at a raised priority, and be followed by a drop in it.
        ExportPriority = span(Gfx11_5, Gfx12),
        /// Stores to the attribute ring must finish before a position or a primitive is exported.
        AttributeStoresBeforeExport = RDNA3,
        /// Samples that need no filtering can return out of order with other samples.
        PointSampleOrder = span(Gfx11_5, Gfx12),
        /// `s_getpc_b64` does not extend the sign of the program counter's 48 bits.
        UnsignedProgramCounter = since(Gfx12),
        /// Vector loads of one kind can write their registers out of order.
        LoadsWriteOutOfOrder = since(Gfx12),
        /// Vector memory needs wait states after the vector unit has written exec.
        ExecThenVmem = span(Gfx8, Gfx10),
        /// DPP needs wait states after a load of its source, as after any other write.
        LoadThenDpp = span(Gfx8, Gfx10),
        /// A write of half of vcc leaves the flag that `s_cbranch_vccz` tests as it was.
        VcczPartialWrite = before(Gfx10),
        /// A wave cannot leave `s_barrier` to handle a fault, so nothing may be in flight there.
        BarrierNeedsIdle = before(Gfx10) & !SINCE_CDNA2,
        /// No vector load may be in flight when a cache is invalidated.
        InvalidateNeedsIdle = before(Gfx12),
        /// DPP permutes the second source of a reversed integer subtraction or shift.
        ReversedDpp = since(Gfx8),
        /// A dual instruction can miss a fresh source if both halves' have the same parity.
        VopdInterlock = RDNA3,
        /// Each half of a dual instruction can read only one scalar register or literal.
        VopdScalarSources = since(Gfx11),
        /// A matrix product cannot take the result of the instruction before it as a factor.
        MatrixResultUse = since(Gfx11),
        /// The matrix cores of an accelerator have no interlock with the vector registers.
        MatrixWaitStates = CDNA,
        /// The result of a dot product needs wait states, unless the same opcode adds to it.
        DotResultUse = SINCE_CDNA2,
        /// The vector unit does not forward transcendental, partial and scalar results, nor to a lane read.
        LimitedForwarding = SINCE_CDNA3,
        /// An atomic, or a query that reads no memory, must not share a clause with other types.
        MixedClause = since(Gfx10),
        /// A sample that may skip the sampler has no one type, and must not stand in a clause.
        PointSampleClause = span(Gfx11_5, Gfx12),
        /// The first-level cache corrupts a store of less than a word, unless that sets `glc`.
        SubdwordStore = GFX6,
        /// The scalar cache sees no vector store, and no acquire invalidates it.
        StaleScalarCache = ALL,
        /// A scalar buffer load touches memory out of range too, even through a null descriptor.
        ScalarLoadOutOfRange = before(Gfx8),
        /// A scalar buffer load that starts in range touches the memory of all its words.
        ScalarLoadOverrun = chips(&["gfx900", "gfx902", "gfx904", "gfx906"]),
        /// A scratch access with two addresses is swizzled wrongly if their low bits carry.
        ScratchSvsSwizzle = RDNA3,
        /// In WGP mode, a store can come between the two halves of a wave64's LDS load.
        SplitLdsLoad = since(Gfx10),
        /// A typed buffer access hangs unless it is aligned to the whole size of its format.
        UnalignedTypedFetch = GFX6 | since(Gfx10),
        /// An indexed buffer access is out of range if its offset passes the stride.
        OffsetBeyondStride = before(Gfx8),
        /// A load goes wrong through an image descriptor that lets stores be compressed.
        ImageLoadDcc = chips(&["gfx1032", "gfx1033", "gfx1035"]),
        /// A gather picks the wrong texels if its sampler truncates coordinates.
        GatherTruncation = ALL,
        /// No shift of the coordinates corrects a gather from a cube of four 8-bit integers.
        IntegerCubeGather = before(Gfx9),
        /// A colour export must enable its first channel.
        ColorExportNeedsX = chips(&["gfx600", "gfx601"]),
        /// A pixel shader whose export formats are all zero cannot discard, or close its wave.
        NeedsExportMemory = ALL,
        /// Primitive shaders do not work reliably.
        UnreliableNgg = chips(&["gfx1012"]),
        /// A workgroup of a primitive shader hangs if it exports no primitive that is not null.
        FullyCulledHang = RDNA1,
        /// With tessellation, an invocation of a geometry shader cannot have a workgroup to itself.
        NoGroupPerInvocationAfterTess = span(Gfx10, Gfx11),
        /// In a wave with no lane of the HS stage, the LS stage's VGPRs start at `v0`.
        LsVgprInit = chips(&["gfx900", "gfx902"]),
        /// A workgroup of the LS and HS stages must be one wave.
        OneWaveHull = GFX6,
        /// A workgroup that spans two instances numbers its patches on from the first.
        PatchIdAcrossInstances = GFX6,
        /// A fragment that is two pixels wide gets the depth that lies an eighth of a pixel to its left.
        CoarseDepthOffset = chips(&["gfx1030", "gfx1031", "gfx1033"]),
    }
}
