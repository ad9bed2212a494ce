//! Writes the expressions that depend on other lanes, and samples.

use spirv::Op::{self, *};
use spirv::{BuiltIn, GroupOperation, ImageOperands, Scope};

use super::generator::{Generator, Goal, Spread};
use super::idiom::{built_in, convert};
use crate::assembler::Type;
use crate::program::stage::Stage;
use crate::program::tree::{Kind, Node};
use crate::scalar::Number;

const BALLOT: Type = Type::UINT.times(4);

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
            true => convert(self.expression(Type::UINT.times(ty.count), Spread::Lane, depth), ty),
            false => self.expression(ty, Spread::Lane, depth),
        };
        Node::op(op, ty, [operand])
    }

    pub(super) fn sample(&mut self, goal: Goal) -> Node {
        let pair = Type::FLOAT.times(2);
        let scaled = |value, factor| Node::op(FMul, pair, [value, Node::float(pair, factor)]);
        let position = scaled(self.operand(goal, pair), self.pick(&[0.25, 0.0625, 0.015625]));
        let spread = goal.spread.min(self.pick(&[Spread::Quad, Spread::Quad, Spread::Lane]));
        let which = if self.one_in(3) { self.source(spread) } else { Node::uint(0) };
        let mut operands = vec![Node::statement(Kind::Texture, [which]), position];
        let is_implicit =
            self.is_fragment() && self.scope.flow() <= Spread::Quad && goal.spread == Spread::Lane;
        let (op, mut mask) = match self.random.u32(..if is_implicit { 10 } else { 4 }) {
            0 => (ImageGather, ImageOperands::NONE),
            1 => (ImageSampleExplicitLod, ImageOperands::GRAD),
            2 | 3 => (ImageSampleExplicitLod, ImageOperands::LOD),
            4 => (ImageSampleImplicitLod, ImageOperands::BIAS),
            _ => (ImageSampleImplicitLod, ImageOperands::NONE),
        };
        let mut extras = match mask {
            ImageOperands::GRAD => {
                vec![scaled(self.operand(goal, pair), 0.03125), Node::float(pair, 0.0625)]
            }
            ImageOperands::NONE => Vec::new(),
            _ => vec![convert(self.condition(goal.spread), Type::FLOAT)],
        };
        if self.one_in(3) {
            mask |= ImageOperands::CONST_OFFSET;
            extras
                .push(Node::statement(Kind::Fixed(Type::UINT.times(2), self.random.u64(1..4)), []));
        }
        operands.extend((op == ImageGather).then(|| Node::fixed(self.random.u32(..4))));
        operands.extend((!mask.is_empty()).then(|| Node::literal(mask.bits())));
        self.reshape(Node::op(op, Type::FLOAT.times(4), [operands, extras].concat()), goal.ty)
    }

    pub(super) fn across_quad(&mut self, goal: Goal) -> Node {
        let (op, choices) =
            self.pick(&[(GroupNonUniformQuadBroadcast, 4), (GroupNonUniformQuadSwap, 3)]);
        subgroup(
            op,
            goal.ty,
            [self.operand(goal, goal.ty), Node::fixed(self.random.u32(..choices))],
        )
    }

    pub(super) fn across_subgroup(&mut self, goal: Goal) -> Node {
        let (ty, varies) = (goal.ty, goal.spread == Spread::Lane);
        let spread = if self.one_in(5) { Spread::Uniform } else { Spread::Lane };
        let value = self.expression(ty, spread, goal.depth);
        let scans = [
            GroupOperation::Reduce,
            GroupOperation::InclusiveScan,
            GroupOperation::ExclusiveScan,
            GroupOperation::ClusteredReduce,
        ];
        let ballot = |predicate| subgroup(GroupNonUniformBallot, BALLOT, [predicate]);
        match (self.random.u32(..10), ty) {
            (0 | 1, Type::BOOL) if varies => subgroup(GroupNonUniformElect, ty, []),
            (0..=3, Type::BOOL) => subgroup(
                self.pick(&[GroupNonUniformAll, GroupNonUniformAny, GroupNonUniformAllEqual]),
                ty,
                [value],
            ),
            (0, Type::UINT) => ballot(self.condition(spread)).component(self.random.u32(..2)),
            (1, Type::UINT) => {
                let scan =
                    Node::literal(scans[if varies { self.random.usize(..3) } else { 0 }] as u32);
                subgroup(GroupNonUniformBallotBitCount, ty, [scan, ballot(self.condition(spread))])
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
            _ => {
                let op = match ty.number {
                    Number::Bool => self.pick(&[
                        GroupNonUniformLogicalAnd,
                        GroupNonUniformLogicalOr,
                        GroupNonUniformLogicalXor,
                    ]),
                    Number::Float(_) => self.pick(&[
                        GroupNonUniformFAdd,
                        GroupNonUniformFAdd,
                        GroupNonUniformFMul,
                        GroupNonUniformFMin,
                        GroupNonUniformFMax,
                    ]),
                    Number::Int(_) => self.pick(&[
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
                let scan = if varies { self.pick(&scans) } else { GroupOperation::Reduce };
                let cluster = (scan == GroupOperation::ClusteredReduce)
                    .then(|| Node::fixed(1 << self.random.u32(..6)));
                subgroup(
                    op,
                    ty,
                    Vec::from_iter([Node::literal(scan as u32), value].into_iter().chain(cluster)),
                )
            }
        }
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
        let spread = if is_uniform { Spread::Uniform } else { self.spread() };
        let operand = match self.one_in(2) {
            true => Node::uint(self.pick(&[1, 2, 3, 4, 7, 8, 16, 31, 32])),
            false => Node::op(BitwiseAnd, Type::UINT, [self.source(spread), last.clone()]),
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
