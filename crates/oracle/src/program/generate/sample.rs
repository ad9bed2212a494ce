//! Writes samples and gathers.

use spirv::ImageOperands;
use spirv::Op::{self, *};

use super::generator::{Divergence, Generator, Goal};
use super::idiom::convert;
use crate::assembler::Type;
use crate::image::{Format, Image, ViewType};
use crate::program::tree::{Kind, Node};

/// By whether they project, whether they compare, and whether their level is explicit.
const SAMPLES: [[[Op; 2]; 2]; 2] = [
    [
        [ImageSampleImplicitLod, ImageSampleExplicitLod],
        [ImageSampleDrefImplicitLod, ImageSampleDrefExplicitLod],
    ],
    [
        [ImageSampleProjImplicitLod, ImageSampleProjExplicitLod],
        [ImageSampleProjDrefImplicitLod, ImageSampleProjDrefExplicitLod],
    ],
];

/// Image operands, in the order of their bits.
type OptionalOperands = Vec<(ImageOperands, Vec<Node>)>;

impl Generator {
    pub(super) fn declare_textures(&mut self) {
        for _ in 0..self.random.u32(1..=2) {
            let (view_type, extent) = self.pick(&[
                (ViewType::D1, [4, 1, 1]),
                (ViewType::D1Array, [4, 3, 1]),
                (ViewType::D2, [4, 4, 1]),
                (ViewType::D2, [4, 2, 1]),
                (ViewType::D2Array, [4, 2, 3]),
                (ViewType::D3, [2, 4, 2]),
            ]);
            let format = if view_type != ViewType::D3 && self.one_in(4) {
                Format::DEPTH
            } else {
                Format::RGBA32F
            };
            self.textures.push(Image { view_type, format, extent, is_storage: false });
        }
    }

    pub(super) fn sample(&mut self, goal: Goal) -> Node {
        let index = self.random.usize(..self.textures.len());
        let (view_type, compares) =
            (self.textures[index].view_type, self.textures[index].format == Format::DEPTH);
        let gathers = matches!(view_type, ViewType::D2 | ViewType::D2Array) && self.one_in(5);
        let projects = !gathers && !view_type.is_array() && self.one_in(5);
        let is_explicit =
            !self.has_whole_quads() || goal.divergence < Divergence::Lane || self.one_in(3);

        let divergence =
            goal.divergence.min(self.pick(&[Divergence::Quad, Divergence::Quad, Divergence::Lane]));
        let which = if self.one_in(3) { self.source(divergence) } else { Node::uint(0) };
        let mut operands = vec![
            Node::statement(Kind::Texture(index), [which]),
            self.position(goal, view_type, projects),
        ];
        match compares {
            true => operands.push(self.scaled(goal, 1, 0.125)),
            false => operands.extend(gathers.then(|| Node::fixed(self.random.u32(..4)))),
        }
        let extras = if gathers {
            self.gather_offset(goal)
        } else {
            self.extras(goal, view_type, is_explicit)
        };
        let mask = extras.iter().map(|extra| extra.0.bits()).sum();
        operands.extend((mask != 0).then(|| Node::literal(mask)));
        operands.extend(extras.into_iter().flat_map(|extra| extra.1));

        let (op, count) = match (gathers, compares) {
            (true, true) => (ImageDrefGather, 4),
            (true, false) => (ImageGather, 4),
            _ => (
                SAMPLES[usize::from(projects)][usize::from(compares)][usize::from(is_explicit)],
                if compares { 1 } else { 4 },
            ),
        };
        self.reshape(Node::op(op, Type::FLOAT.times(count), operands), goal.ty)
    }

    /// The coordinates, and then a layer or a divisor.
    fn position(&mut self, goal: Goal, view_type: ViewType, projects: bool) -> Node {
        let (count, factor) = (view_type.dimensions() as u32, self.pick(&[0.25, 0.0625, 0.015625]));
        let within = self.scaled(goal, count, factor);
        let last = if projects {
            let condition = self.condition(goal.divergence.min(Divergence::Quad));
            Node::op(
                Select,
                Type::FLOAT,
                [condition, Node::float(Type::FLOAT, 2.0), Node::float(Type::FLOAT, 0.5)],
            )
        } else if view_type.is_array() {
            self.scaled(goal, 1, 0.5)
        } else {
            return within;
        };
        Node::op(CompositeConstruct, Type::FLOAT.times(count + 1), [within, last])
    }

    fn extras(&mut self, goal: Goal, view_type: ViewType, is_explicit: bool) -> OptionalOperands {
        let count = view_type.dimensions() as u32;
        let level = |this: &mut Self| vec![convert(this.condition(goal.divergence), Type::FLOAT)];
        let mut extras = match (is_explicit, self.random.u32(..6)) {
            (true, ..2) => {
                let gradients = vec![
                    self.scaled(goal, count, 0.03125),
                    Node::float(Type::FLOAT.times(count), 0.0625),
                ];
                vec![(ImageOperands::GRAD, gradients)]
            }
            (true, _) => vec![(ImageOperands::LOD, level(self))],
            (false, 0) => vec![(ImageOperands::BIAS, level(self))],
            (false, _) => Vec::new(),
        };
        if self.one_in(3) {
            let offset =
                Kind::Fixed(Type::UINT.times(count), (self.random.i32(-3..4) as u32).into());
            extras.push((ImageOperands::CONST_OFFSET, vec![Node::statement(offset, [])]));
        }
        if extras.iter().all(|extra| extra.0 != ImageOperands::LOD) && self.one_in(6) {
            extras.push((ImageOperands::MIN_LOD, level(self)));
        }
        extras
    }

    /// Only a gather's offset may be computed.
    fn gather_offset(&mut self, goal: Goal) -> OptionalOperands {
        let offset = self
            .one_in(2)
            .then(|| self.operand(goal, Type::UINT.times(2)).with(BitwiseAnd, 7).with(ISub, 4));
        Vec::from_iter(offset.map(|offset| (ImageOperands::OFFSET, vec![offset])))
    }

    fn scaled(&mut self, goal: Goal, count: u32, factor: f64) -> Node {
        let ty = Type::FLOAT.times(count);
        Node::op(FMul, ty, [self.operand(goal, ty), Node::float(ty, factor)])
    }
}
