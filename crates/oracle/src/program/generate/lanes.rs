//! Writes the expressions that depend on other lanes.

use spirv::Op::{self, *};
use spirv::{BuiltIn, GroupOperation, Scope};

use super::generator::{Divergence, Generator, Goal};
use super::idiom::{built_in, convert};
use crate::assembler::Type;
use crate::program::stage::Stage;
use crate::program::tree::Node;
use crate::scalar::ScalarType;

const BALLOT: Type = Type::UINT.times(4);

const SCANS: [GroupOperation; 4] = [
    GroupOperation::Reduce,
    GroupOperation::InclusiveScan,
    GroupOperation::ExclusiveScan,
    GroupOperation::ClusteredReduce,
];

fn subgroup(op: Op, ty: Type, operands: impl Into<Vec<Node>>) -> Node {
    Node::op(op, ty, [vec![Node::fixed(Scope::Subgroup as u32)], operands.into()].concat())
}

impl Generator {
    pub(super) fn derivative(&mut self, ty: Type, depth: u32) -> Node {
        let op = self.pick(&[
            DPdxFine, DPdyFine, DPdxFine, DPdyFine, DPdxCoarse, DPdyCoarse, FwidthFine, DPdx,
            Fwidth,
        ]);
        let operand = match self.one_in(2) {
            true => {
                convert(self.expression(Type::UINT.times(ty.count), Divergence::Lane, depth), ty)
            }
            false => self.expression(ty, Divergence::Lane, depth),
        };
        Node::op(op, ty, [operand])
    }

    pub(super) fn across_quad(&mut self, goal: Goal) -> Node {
        if goal.ty == Type::BOOL && self.one_in(2) {
            let op = self.pick(&[GroupNonUniformQuadAllKHR, GroupNonUniformQuadAnyKHR]);
            return Node::op(op, goal.ty, [self.condition(Divergence::Lane)]);
        }
        let (op, choices) =
            self.pick(&[(GroupNonUniformQuadBroadcast, 4), (GroupNonUniformQuadSwap, 3)]);
        subgroup(
            op,
            goal.ty,
            [self.operand(goal, goal.ty), Node::fixed(self.random.u32(..choices))],
        )
    }

    pub(super) fn across_subgroup(&mut self, goal: Goal) -> Node {
        let (ty, varies) = (goal.ty, goal.divergence == Divergence::Lane);
        let divergence = if self.one_in(5) { Divergence::Uniform } else { Divergence::Lane };
        let value = self.expression(ty, divergence, goal.depth);
        let ballot = |predicate| subgroup(GroupNonUniformBallot, BALLOT, [predicate]);
        match (self.random.u32(..10), ty) {
            (0, Type::BOOL) if self.one_in(2) => Node::op(
                self.pick(&[SubgroupAllKHR, SubgroupAnyKHR, SubgroupAllEqualKHR]),
                ty,
                [value],
            ),
            (0, Type::UINT) if self.one_in(3) => {
                Node::op(SubgroupBallotKHR, BALLOT, [self.condition(divergence)])
                    .component(self.random.u32(..2))
            }
            (4, Type::UINT | Type::FLOAT) if self.one_in(3) => {
                Node::op(SubgroupFirstInvocationKHR, ty, [value])
            }
            (0 | 1, Type::BOOL) if varies => subgroup(GroupNonUniformElect, ty, []),
            (0..=3, Type::BOOL) => subgroup(
                self.pick(&[GroupNonUniformAll, GroupNonUniformAny, GroupNonUniformAllEqual]),
                ty,
                [value],
            ),
            (0, Type::UINT) => ballot(self.condition(divergence)).component(self.random.u32(..2)),
            (1, Type::UINT) => {
                let scan =
                    Node::literal(SCANS[if varies { self.random.usize(..3) } else { 0 }] as u32);
                subgroup(
                    GroupNonUniformBallotBitCount,
                    ty,
                    [scan, ballot(self.condition(divergence))],
                )
            }
            (2, Type::UINT) => {
                let op = self.pick(&[GroupNonUniformBallotFindLSB, GroupNonUniformBallotFindMSB]);
                subgroup(op, ty, [ballot(Node::constant(Type::BOOL, 1))])
            }
            (3, Type::UINT) if varies => self.subgroup_input(),
            (4, Type::BOOL) if varies && self.one_in(2) => subgroup(
                GroupNonUniformInverseBallot,
                ty,
                [ballot(value).with(BitwiseXor, self.random.u64(..))],
            ),
            (4, _) => subgroup(GroupNonUniformBroadcastFirst, ty, [value]),
            (5 | 6, _) if varies => self.shuffle(ty, value),
            _ => self.reduction(value, varies),
        }
    }

    /// A reduction or, where the result may vary, a scan or a reduction of clusters.
    fn reduction(&mut self, value: Node, varies: bool) -> Node {
        let ty = value.plain();
        let op = match ty.number {
            ScalarType::Bool => self.pick(&[
                GroupNonUniformLogicalAnd,
                GroupNonUniformLogicalOr,
                GroupNonUniformLogicalXor,
            ]),
            ScalarType::Float(_) => self.pick(&[
                GroupNonUniformFAdd,
                GroupNonUniformFAdd,
                GroupNonUniformFMul,
                GroupNonUniformFMin,
                GroupNonUniformFMax,
            ]),
            ScalarType::Int(_) => self.pick(&[
                GroupNonUniformIAdd,
                GroupNonUniformIAdd,
                GroupNonUniformIMul,
                GroupNonUniformUMin,
                GroupNonUniformUMax,
                GroupNonUniformSMin,
                GroupNonUniformSMax,
                GroupNonUniformBitwiseAnd,
                GroupNonUniformBitwiseOr,
                GroupNonUniformBitwiseXor,
            ]),
        };
        let scan = if varies { self.pick(&SCANS) } else { GroupOperation::Reduce };
        let cluster = (scan == GroupOperation::ClusteredReduce)
            .then(|| Node::fixed(1 << self.random.u32(..6)));
        subgroup(
            op,
            ty,
            Vec::from_iter([Node::literal(scan as u32), value].into_iter().chain(cluster)),
        )
    }

    fn subgroup_input(&mut self) -> Node {
        use BuiltIn::*;
        if matches!(self.stage, Stage::Compute { .. }) && self.one_in(3) {
            return built_in(self.pick(&[SubgroupId, NumSubgroups]), Type::UINT);
        }
        let mask = self.pick(&[
            SubgroupEqMask,
            SubgroupGeMask,
            SubgroupGtMask,
            SubgroupLeMask,
            SubgroupLtMask,
        ]);
        built_in(mask, BALLOT).component(self.random.u32(..2))
    }

    /// Reads another lane if that one runs, and otherwise gives a constant.
    fn shuffle(&mut self, ty: Type, value: Node) -> Node {
        let own = built_in(BuiltIn::SubgroupLocalInvocationId, Type::UINT);
        let last = built_in(BuiltIn::SubgroupSize, Type::UINT).with(ISub, 1);
        let (op, arithmetic) = self.pick(&[
            (GroupNonUniformShuffle, None),
            (GroupNonUniformShuffleXor, Some(BitwiseXor)),
            (GroupNonUniformShuffleUp, Some(ISub)),
            (GroupNonUniformShuffleDown, Some(IAdd)),
            (GroupNonUniformBroadcast, None),
            (GroupNonUniformRotateKHR, Some(IAdd)),
        ]);
        let is_uniform = matches!(op, GroupNonUniformBroadcast | GroupNonUniformRotateKHR);
        let divergence = if is_uniform { Divergence::Uniform } else { self.divergence() };
        let operand = match self.one_in(2) {
            true => Node::uint(self.pick(&[1, 2, 3, 4, 7, 8, 16, 31, 32])),
            false => Node::op(BitwiseAnd, Type::UINT, [self.source(divergence), last.clone()]),
        };
        let mut lane = arithmetic
            .map_or(operand.clone(), |it| Node::op(it, Type::UINT, [own, operand.clone()]));
        if op == GroupNonUniformRotateKHR {
            lane = Node::op(BitwiseAnd, Type::UINT, [lane, last.clone()]);
        }
        let active = subgroup(GroupNonUniformBallot, BALLOT, [Node::constant(Type::BOOL, 1)]);
        let runs = subgroup(GroupNonUniformBallotBitExtract, Type::BOOL, [active, lane.clone()]);
        let is_there = Node::op(
            LogicalAnd,
            Type::BOOL,
            [Node::op(ULessThanEqual, Type::BOOL, [lane, last]), runs],
        );
        Node::op(Select, ty, [is_there, subgroup(op, ty, [value, operand]), self.constant(ty)])
    }
}
