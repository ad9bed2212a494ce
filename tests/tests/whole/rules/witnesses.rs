//! For each quirk, code that meets it.

use lanefold::isa::Quirk;
use lanefold::{ExportFormat, Options};

pub(super) struct Witness {
    pub(super) configuration: &'static str,
    /// A part of what the emulator says without the workaround.
    pub(super) violation: &'static str,
    pub(super) code: Code,
}

pub(super) enum Code {
    /// A script in `tests/shaders`, and the options that it needs. Only those in `bounds/` are checked.
    Script(&'static str, fn(Options) -> Options),
    /// Machine IR, which is judged without being run.
    Ir(String),
    /// Machine IR that the compiler can only refuse.
    RefusedIr(String),
    /// Assembly, for a quirk that the compiler cannot meet or avoids on every chip alike. It must
    /// pass on a device that ignores the quirk.
    Assembly(&'static str),
}

const GFX6: &str = "gfx600 wave64";
const GFX7: &str = "gfx700 wave64";
const GFX8: &str = "gfx803 wave64";
const GFX9: &str = "gfx900 wave64";
const CDNA3: &str = "gfx942 wave64";
const RDNA1: &str = "gfx1010 wave64";
const RDNA2: &str = "gfx1030 wave64";
const RDNA3: &str = "gfx1100 wave64";
const RDNA3_WAVE32: &str = "gfx1101 wave32";
const RDNA3_5: &str = "gfx1150 wave64";
const RDNA4: &str = "gfx1200 wave64";

/// What a script says of a wrong result.
const WRONG: &str = "expected";
const TRAPPED: &str = "trapped";

const READ_LANE: &str = "s4 = v_readfirstlane_b32 v0";
const LOAD: &str = "v1 = buffer_load_dword undef:v1, s[0:3], s4";
const STORE: &str = "buffer_store_dword v1, undef:v1, s[0:3], s4";
const CMPX: &str = "exec = v_cmpx_eq_u32 v0, v1";
const PERMLANE: &str = "v2 = v_permlanex16_b32 v3, 0, 0";
const BRANCH_ON_VCC: &str = "p_branch vcc -> b1 b2 | b1: | v0 = v_mov_b32 0 | p_jump -> b2 | b2:";
const SAMPLE: &str = "v8 = image_sample v1, v3, s[0:7], s[8:11] ; image(dmask=1 dim=2d)";
const LONG_SAMPLE: &str =
    "v0 = image_sample_d v1, v3, v5, v7, v9, v11, s[0:7], s[8:11] ; image(dmask=1 dim=2d)";

#[rustfmt::skip]
pub(super) fn witness(quirk: Quirk) -> Option<Witness> {
    use Code::Assembly;
    use Quirk::*;
    let script = |name| Code::Script(name, |options| options);
    let ir = |lines: &[&str]| Code::Ir(lines.join(" | "));
    let refused = |line: &str| Code::RefusedIr(line.into());
    let (configuration, violation, code) = match quirk {
        // Wait states.
        WaitStates => (GFX9, "ValuSgprThenVmem", ir(&[READ_LANE, LOAD])),
        SmemReadsSgprLate => (GFX6, "SgprThenSmem", ir(&["s4 = s_mov_b32 0", "s5 = s_buffer_load_dword s[0:3], s4"])),
        InterpThenReadLane => (GFX6, "InterpThenReadLane", ir(&["v0 = v_interp_p1_f32 v1, m0 ; interp()", READ_LANE])),
        M0ReadLate => (GFX9, "SaluM0ThenRead", ir(&["m0 = s_mov_b32 s0", "v0 = v_interp_p1_f32 v1, m0 ; interp()"])),
        ExecThenVmem => (GFX9, "ValuExecThenVmem", ir(&["vcc, exec = v_cmpx_eq_u32 v0, v1", LOAD])),
        LoadThenDpp => (GFX9, "LoadThenDpp", ir(&[LOAD, "v2 = v_mov_b32 v1 ; dpp(control=1)"])),
        FloatAtomicToDenormMode => (RDNA2, "FPAtomicToDenormMode", ir(&["buffer_atomic_fmax v1, undef:v1, s[0:3], s4", "s_denorm_mode 3"])),
        NsaToVmem => (RDNA1, "too many scattered addresses", refused(LONG_SAMPLE)),
        NsaAfterWriteLane => (RDNA1, "NsaCannotFollowWritelane", ir(&["v9 = v_writelane_b32 s0, 0, ^v9", SAMPLE])),
        ExecBeforeNsa => (RDNA2, "ExecBeforeNsa", ir(&["exec = s_mov_b64 s[0:1]", LONG_SAMPLE])),

        // Waits.
        StoreHoldsData => (GFX6, "expcnt", ir(&[STORE, "v1 = v_mov_b32 0"])),
        PointSampleOrder => (RDNA3_5, "vmcnt", ir(&[SAMPLE, "s20 = s_mov_b32 0", SAMPLE])),
        LoadsWriteOutOfOrder => (RDNA4, "loadcnt", ir(&[LOAD, LOAD])),
        BarrierNeedsIdle => (GFX9, "BarrierNeedsIdle", ir(&[LOAD, "p_barrier ; barrier(execution=workgroup)"])),
        InvalidateNeedsIdle => (RDNA2, "InvalidateNeedsIdle", ir(&[LOAD, "buffer_gl0_inv"])),
        VcczCorruption => (GFX7, "VcczCorruption", ir(&["s4 = s_load_dword s[0:1], undef:s1", BRANCH_ON_VCC])),
        VcczPartialWrite => (GFX9, "VcczPartialWrite", ir(&["vcc_lo = s_mov_b32 0", BRANCH_ON_VCC])),

        // Writes that overtake reads, and reads that come too soon.
        VmemToScalarWrite => (RDNA1, "VMEMtoScalarWrite", ir(&[LOAD, "s4 = s_mov_b32 0"])),
        SmemToVectorWrite => (RDNA1, "SMEMtoVectorWrite", ir(&["s8 = s_load_dword s[4:5], undef:s1", READ_LANE])),
        VcmpxExecWar => (RDNA1, "VcmpxExecWAR", ir(&["s[8:9] = s_mov_b64 exec", READ_LANE, CMPX])),
        LdsBranchVmemWar => (RDNA1, "LdsBranchVmemWAR", ir(&["ds_write_b32 v0, v2", "buffer_gl0_inv", BRANCH_ON_VCC, LOAD])),
        VcmpxPermlane => (RDNA3, "VcmpxPermlane", ir(&["v3 = v_rcp_f32 v0", CMPX, PERMLANE])),
        DroppedNops => (RDNA1, "VcmpxPermlane", ir(&[CMPX, "v_nop", PERMLANE])),
        LdsDirectWar => (RDNA3, "LdsDirectVALU", ir(&["v1 = v_mov_b32 v0", "v0 = lds_param_load m0 ; interp()"])),
        TransUse => (RDNA3, "VALUTransUse", ir(&["v0 = v_rcp_f32 v1", "v2 = v_mov_b32 v0"])),
        PartialForwarding => (RDNA3, "VALUPartialForwarding", ir(&["v0 = v_mov_b32 0", "exec = s_mov_b64 s[0:1]", "v1 = v_mov_b32 0", "v2 = v_add_f32 v0, v1"])),
        MaskWrite => (RDNA3, "VALUMaskWrite", ir(&["v0 = v_cndmask_b32 v1, v2, s[8:9]", "v3 = v_mov_b32 s4", "s8 = s_mov_b32 0", LOAD, "s5 = s_mov_b32 s8"])),
        ValuReadSgpr => (RDNA4, "VALUReadSGPR", ir(&["v0 = v_mov_b32 s9", "s8 = s_mov_b32 0", &["s2 = s_mov_b32 0"; 12].join(" | "), "s5 = s_mov_b32 s8"])),
        MatrixResultUse => (RDNA3_WAVE32, "WMMAResultUse", ir(&["v[0:7] = v_wmma_f32_16x16x16_f16 v[8:15], v[8:15], v[0:7]", "v[16:23] = v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23]"])),

        MatrixWaitStates => (CDNA3, "MfmaThenRead", ir(&["v[0:3] = v_mfma_f32_16x16x16f16 v[8:9], v[8:9], v[0:3]", "v4 = v_mov_b32 v0"])),
        DotResultUse => (CDNA3, "DotThenUse", ir(&["v0 = v_dot4_u32_u8 v1, v2, v3", "v4 = v_mov_b32 v0"])),
        LimitedForwarding => (CDNA3, "TransThenUse", ir(&["v0 = v_rcp_f32 v1", "v2 = v_mov_b32 v0"])),

        // Clauses, branches and dual issue.
        NsaClause => (RDNA1, "NSAClause", ir(&[SAMPLE, &SAMPLE.replace("v8", "v9")])),
        MixedClause => (RDNA3, "MixedClause", ir(&[STORE, "buffer_atomic_add v1, undef:v1, s[0:3], s4"])),
        PointSampleClause => (RDNA3_5, "PointSampleClause", ir(&[SAMPLE, &SAMPLE.replace("v8", "v9")])),
        BranchOffset3f => (RDNA1, "Offset3f", ir(&[&BRANCH_ON_VCC.replace("b1: | ", &format!("b1: | {}", "s0 = s_mov_b32 0 | ".repeat(62)))])),
        PrefetchHang => (RDNA1, "InstFwdPrefetch", refused("s_inst_prefetch 1")),
        VopdInterlock => (RDNA3_WAVE32, "VOPDInterlock", ir(&["v0 = v_sub_f32 v2, v3", "v1 = v_sub_f32 v4, v5"])),
        VopdScalarSources => (RDNA3_WAVE32, "VOPDScalarSources", ir(&["v0 = v_fma_f32 s2, v3, 0x40600000", "v1 = v_mov_b32 v4"])),

        // Arithmetic.
        ReversedDpp => (RDNA2, "ReversedDpp", script("errata/arithmetic")),
        HalfWavePermute => (RDNA2, WRONG, script("errata/arithmetic")),
        NarrowTrigRange => (GFX8, WRONG, script("errata/arithmetic")),
        MinMaxKeepsDenormals => (GFX8, TRAPPED, Assembly("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 4), 0; s_nop 1; v_mov_b32 v1, 1; v_max_f32 v1, v1, v1; v_cmp_eq_u32 vcc, 0, v1; s_cbranch_vccnz 1; s_trap 2")),
        SixteenBankLds => ("gfx702 wave64", "SixteenBankLds", allocated("gfx702", "%i:v1@!v0, %m:s1@!s0 = p_start | %x:v1 = v_interp_p1_f32 %i, %m@!m0 ; interp()")),
        WideMadOverlap => (RDNA3, "MADIntraFwd", allocated("gfx1100", "%i:v1@!v0 = p_start | %w:v2, %c:s2 = v_mad_u64_u32 %i, %i, 0:s2 | %x:v1, %y:v1 = p_split %w")),
        MaskResultOverlap => (RDNA2, "MaskResultOverlap", allocated("gfx1030", "%i:v1@!v0, %s:s1@!s0 = p_start | %m:s2@!s[0:1] = v_cmp_eq_u32 %s, %i | %x:v1 = v_cndmask_b32 0, %i, %m")),
        UnsignedProgramCounter => (RDNA4, "outside device memory", script("vs_attribute_formats")),

        // Buffers, scratch and LDS.
        BufferOffsetUnchecked => (GFX7, "outside device memory", script("bounds/scalar_loads")),
        OffsetBeyondStride => (GFX7, WRONG, script("errata/attributes")),
        UnalignedTypedFetch => (RDNA2, "is not a multiple", script("errata/attributes")),
        RecordsInBytes => (GFX8, WRONG, script("errata/green_and_blue")),
        UnindexedRecordsInBytes => (GFX9, TRAPPED, Assembly("s_or_b32 s1, s1, 0x100000; s_mov_b32 s2, 2; s_mov_b32 s3, 0x27fac; buffer_load_dword v1, off, s[0:3], 0; s_waitcnt vmcnt(0); v_cmp_ne_u32 vcc, 0, v1; s_cbranch_vccnz 1; s_trap 2")),
        SubdwordStore => (GFX6, "SubdwordStore", script("errata/images")),
        StaleScalarCache => (RDNA2, "StaleScalarCache", script("bounds/scalar_loads")),
        ScalarLoadOutOfRange => (GFX7, "SmemOutOfRange", script("bounds/scalar_loads")),
        ScalarLoadOverrun => (GFX9, "SmemOutOfRange", script("errata/addresses")),
        ScalarLoadPassesStore => (RDNA1, "SmemStoreLoad", Assembly("s_store_dword s4, s[0:1], 0; s_load_dword s5, s[0:1], 0")),
        FlatSegmentOffset => (RDNA1, "FlatSegmentOffset", refused("v2 = flat_load_dword v[0:1] ; memory(offset=4)")),
        NegativeScratchOffset => (RDNA1, "NegativeScratchOffset", refused("v1 = scratch_load_dword v0, undef:s1 ; memory(offset=-2)")),
        NegativeScalarScratchOffset => (GFX9, "NegativeScratchOffset", refused("v1 = scratch_load_dword undef:v1, s0 ; memory(offset=-4)")),
        ScratchSvsSwizzle => (RDNA3, "ScratchSVSSwizzle", Assembly("v_mov_b32 v0, 2; s_mov_b32 s4, 2; scratch_load_b32 v1, v0, s4")),
        LdsLimitInM0 => (GFX8, "bytes of LDS", script("cs_lds_pairs")),
        LdsNegativeBase => (GFX6, "LdsNegativeBase", script("errata/addresses")),
        MisalignedLdsInWgp => (RDNA1, "LdsMisaligned", Assembly("v_mov_b32 v0, 4; ds_read_b64 v[0:1], v0")),
        SplitLdsLoad => (RDNA2, WRONG, script("errata/racing_lds_load")),

        // Images.
        Image1dAs2d => (GFX9, WRONG, script("errata/images")),
        ImageLoadDcc => ("gfx1032 wave32", "ImageLoadDcc", script("errata/images")),
        GatherTruncation => (RDNA2, "GatherTruncation", script("errata/gathers")),
        IntegerGatherShift => (GFX8, "IntegerCubeGather", script("errata/gathers")),
        IntegerCubeGather => (GFX8, "IntegerCubeGather", script("errata/gathers")),
        GatherD16 => (GFX9, "registers declared", Assembly("s_mov_b64 exec, 0; image_gather4 v[6:7], v0, s[0:7], s[8:11] dmask:1 d16")),
        ImageStoreD16 => ("gfx810 wave64", "registers declared", refused("image_store v[30:31], v0, s[0:7] ; image(dmask=15 d16)")),
        UnpackedD16 => (GFX8, "registers declared", Assembly("s_mov_b64 exec, 0; image_load v[6:9], v0, s[0:7] dmask:15 d16")),

        // Exports.
        AlwaysExport => (GFX9, "NeedsExportMemory", script("errata/no_outputs")),
        NeedsExportMemory => (RDNA2, "NeedsExportMemory", script("errata/no_outputs")),
        NoNullExport => (RDNA3, "does not decode", script("errata/no_outputs")),
        ColorExportNeedsX => (GFX6, "enable X", script("errata/green_and_blue")),
        DepthExportNeedsX => (GFX6, "enable X", script("errata/depth_exports")),
        AlphaWithDepth => (RDNA3, WRONG, script("errata/depth_exports")),
        LoneAlphaInY => (RDNA2, WRONG, Code::Script("errata/depth_exports", |it| it.color_format(0, ExportFormat::Ar32))),
        ExportPriority => (RDNA3_5, "RequiredExportPriority", script("errata/depth_exports")),
        PositionValidMask => (RDNA1, "set the valid mask", script("errata/attributes")),
        PixelsStartAtPosition => (RDNA2, "StoreBeforePosition", script("errata/attributes")),
        AttributeStoresBeforeExport => (RDNA3, "StoreBeforePosition", script("errata/primitive_id")),
        BarrierBeforeAllocation => (RDNA1, "needs a barrier", script("errata/attributes")),

        // The launch.
        SgprInit => ("gfx802 wave64", "SGPRInit", script("errata/images")),
        UserSgprInit => ("gfx1100 wave32", "UserSGPRInit16", script("errata/no_outputs")),
        LargeWorkgroupHang => (GFX6, "LargeWorkgroupHang", ir(&[])),
        UnreliableNgg => ("gfx1012 wave32", "UnreliableNgg", script("errata/attributes")),
        // Tessellation, geometry and coarse pixels.
        CoarseDepthOffset => (RDNA2, WRONG, script("rdna2/coarse_depth")),
        LsVgprInit => (GFX9, "bytes of LDS", script("errata/few_invocations")),
        OneWaveHull => (GFX6, "OneWaveHull", script("errata/large_geometry")),
        PatchIdAcrossInstances => (GFX6, WRONG, script("errata/few_invocations")),
        FullyCulledHang => (RDNA1, "FullyCulledHang", script("errata/large_geometry")),
        NoGroupPerInvocationAfterTess => (RDNA2, "NoGroupPerInvocationAfterTess", script("errata/large_geometry")),
        _ => return None,
    };
    Some(Witness { configuration, violation, code })
}

/// IR whose registers are still to be chosen, and that ends with a use of `%x`.
fn allocated(target: &str, body: &str) -> Code {
    let head = format!("lanefold-ir 1 {target} wave64 masked\nresources workgroup_size=64\nb0:");
    Code::Ir(format!("{head}\n{}\nds_write_b32 %x, %x\np_end", body.replace(" | ", "\n")))
}
