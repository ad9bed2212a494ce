//! What a module must declare to use an instruction.

use spirv::{Capability, Op};

use crate::assembler::Assembler;
use crate::instruction::is_in_range;

pub(super) fn enable(module: &mut Assembler, op: Op) {
    capabilities(op).iter().for_each(|&capability| module.require(capability));
    if op == Op::TerminateInvocation {
        module.extend("SPV_KHR_terminate_invocation");
    }
}

fn capabilities(op: Op) -> &'static [Capability] {
    use spirv::Capability as Needs;
    use spirv::Op::*;

    match op {
        DemoteToHelperInvocation | IsHelperInvocationEXT => &[Needs::DemoteToHelperInvocation],
        FmaKHR => &[Needs::FMAKHR],
        PtrEqual | PtrNotEqual | PtrDiff => &[Needs::VariablePointers],
        SubgroupBallotKHR | SubgroupFirstInvocationKHR => {
            &[Needs::GroupNonUniform, Needs::SubgroupBallotKHR]
        }
        SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR => {
            &[Needs::GroupNonUniform, Needs::SubgroupVoteKHR]
        }
        GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => &[Needs::QuadControlKHR],
        GroupNonUniformElect => &[Needs::GroupNonUniform],
        GroupNonUniformShuffle | GroupNonUniformShuffleXor => &[Needs::GroupNonUniformShuffle],
        GroupNonUniformShuffleUp | GroupNonUniformShuffleDown => {
            &[Needs::GroupNonUniformShuffleRelative]
        }
        GroupNonUniformRotateKHR => &[Needs::GroupNonUniform, Needs::GroupNonUniformRotateKHR],
        GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => &[Needs::GroupNonUniformQuad],
        _ if is_in_range(op, DPdxFine, FwidthCoarse) => &[Needs::DerivativeControl],
        _ if is_in_range(op, ImageQuerySizeLod, ImageQuerySamples) => &[Needs::ImageQuery],
        _ if is_in_range(op, GroupNonUniformAll, GroupNonUniformAllEqual) => {
            &[Needs::GroupNonUniformVote]
        }
        _ if is_in_range(op, GroupNonUniformBroadcast, GroupNonUniformBallotFindMSB) => {
            &[Needs::GroupNonUniformBallot]
        }
        _ if is_in_range(op, GroupNonUniformIAdd, GroupNonUniformLogicalXor) => {
            &[Needs::GroupNonUniformArithmetic, Needs::GroupNonUniformClustered]
        }
        _ if is_in_range(op, SDot, SUDotAccSat) => &[
            Needs::DotProduct,
            Needs::DotProductInputAll,
            Needs::DotProductInput4x8Bit,
            Needs::DotProductInput4x8BitPacked,
        ],
        _ => &[],
    }
}
