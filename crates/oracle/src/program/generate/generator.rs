//! What the generator knows while it writes a program.

use fastrand::Rng;
use spirv::Decoration;

use super::type_pool::TypePool;
use crate::assembler::Type;
use crate::host::Host;
use crate::image::Image;
use crate::program::data::{self, pick};
use crate::program::place::{Contents, Place, Storage};
use crate::program::shape::Shape;
use crate::program::stage::Stage;
use crate::program::tree::{Function, Node};
use crate::triangle::{FRAME, Triangle};

/// How divergent a value or control flow is meant to be: uniform, uniform in each quad, or per
/// lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Divergence {
    Uniform,
    Quad,
    Lane,
}

/// The constraints on an expression to generate.
#[derive(Clone, Copy)]
pub(super) struct Goal<T = Type> {
    pub(super) ty: T,
    pub(super) divergence: Divergence,
    /// That of its operands.
    pub(super) depth: u32,
}

impl<T> Goal<T> {
    pub(super) fn of<U>(self, ty: U) -> Goal<U> {
        Goal { ty, divergence: self.divergence, depth: self.depth }
    }
}

/// How often a program uses each feature. As in swarm testing, each program leaves many out, so
/// that the rest interact.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weights {
    pub(super) loops: u32,
    pub(super) switches: u32,
    pub(super) exits: u32,
    pub(super) returns: u32,
    pub(super) discards: u32,
    pub(super) demotes: u32,
    pub(super) derivatives: u32,
    pub(super) samples: u32,
    pub(super) subgroups: u32,
    pub(super) atomics: u32,
    pub(super) sharing: u32,
    pub(super) inexact: u32,
    pub(super) uniformity: u32,
    pub(super) aggregates: u32,
    pub(super) matrices: u32,
    pub(super) pointers: u32,
    pub(super) addresses: u32,
    pub(super) images: u32,
    pub(super) wrapping: u32,
}

impl Weights {
    fn new(random: &mut Rng, stage: Stage, host: Option<Host>) -> Self {
        // Other hosts may put invocations in subgroups as they like.
        let in_subgroups = u32::from(host.is_none_or(Host::has_workgroups));
        let in_fragments = u32::from(matches!(stage, Stage::Fragment(_)));
        let in_workgroups = in_subgroups * u32::from(matches!(stage, Stage::Compute { .. }));
        let mut weight = || pick(random, &[0, 0, 1, 2, 4]);
        Self {
            loops: weight() + weight(),
            switches: weight(),
            exits: 1 + weight(),
            returns: weight() / 2,
            discards: in_fragments * weight().div_ceil(2),
            demotes: in_fragments * weight().div_ceil(2),
            derivatives: in_subgroups * u32::from(stage.has_quads()) * weight()
                / (2 - in_fragments)
                + in_fragments * weight(),
            samples: weight(),
            subgroups: in_subgroups * weight(),
            atomics: weight(),
            sharing: in_workgroups * weight(),
            inexact: weight() / 4,
            uniformity: 1 + 2 * weight(),
            aggregates: weight() & !1,
            matrices: weight() & !1,
            pointers: weight() & !1,
            addresses: weight() / 2,
            images: weight() & !1,
            wrapping: weight(),
        }
    }
}

pub(super) struct Generator {
    pub(super) random: Rng,
    pub(super) stage: Stage,
    pub(super) host: Option<Host>,
    pub(super) is_strict: bool,
    pub(super) weights: Weights,
    pub(super) type_pool: TypePool,
    pub(super) places: Vec<(Place, Divergence)>,
    /// The places that belong to one statement, in order.
    pub(super) reserved: Vec<usize>,
    pub(super) images: Vec<Image>,
    /// How many of the images all statements may choose.
    pub(super) common_images: usize,
    pub(super) textures: Vec<Image>,
    /// Bodies are written from the last to the first.
    pub(super) functions: Vec<Function>,
    pub(super) scope: Scope,
}

/// Where in a function the generator stands.
#[derive(Clone, Debug)]
pub(super) struct Scope {
    pub(super) function: usize,
    /// How many more statements it may have.
    pub(super) budget: u32,
    pub(super) loops: usize,
    pub(super) is_in_switch: bool,
    pub(super) is_continuing: bool,
    /// How the enclosing constructs, the exits of this loop, and returns have made control flow
    /// diverge.
    pub(super) nested: Divergence,
    pub(super) exited: Divergence,
    pub(super) returned: Divergence,
    /// Expressions to write again, for constant folding and value numbering to find.
    pub(super) recent: Vec<(Node, Divergence)>,
}

impl Scope {
    pub(super) fn new(function: usize, budget: u32) -> Self {
        let nested = if function == 0 { Divergence::Uniform } else { Divergence::Quad };
        Self {
            function,
            budget,
            loops: 0,
            is_in_switch: false,
            is_continuing: false,
            nested,
            exited: Divergence::Uniform,
            returned: Divergence::Uniform,
            recent: Vec::new(),
        }
    }

    pub(super) fn flow(&self) -> Divergence {
        self.nested.max(self.exited).max(self.returned)
    }
}

fn stage(random: &mut Rng) -> Stage {
    if random.u32(..10) == 0 {
        return Stage::Vertex;
    }
    if random.bool() {
        let sizes = [[4, 1], [7, 1], [4, 3], [16, 1], [20, 1], [32, 1], [8, 5], [64, 1], [36, 2]];
        let size = pick(random, &sizes);
        return Stage::Compute {
            size,
            groups: if size[0] * size[1] <= 16 { random.u32(1..=2) } else { 1 },
        };
    }
    let legs = pick(random, &[[4, 2], [8, 2], [2, 8], [8, 4], [8, 4], [4, 8], [16, 4]]);
    Stage::Fragment(Triangle { origin: legs.map(|leg| random.u32(..=FRAME - leg)), legs })
}

fn host(random: &mut Rng, stage: Stage) -> Option<Host> {
    match (stage, random.u32(..4)) {
        (Stage::Vertex, 1..) => {
            let stages = pick(random, &Host::CHAINS);
            Some(Host { model: pick(random, stages), stages })
        }
        (Stage::Compute { .. }, 0) => Some(pick(random, &Host::OF_COMPUTE)),
        _ => None,
    }
}

impl Generator {
    pub(super) fn new(mut random: Rng) -> Self {
        let stage = stage(&mut random);
        // The choice of a host takes nothing from the numbers that make the program.
        let host = host(&mut Rng::with_seed(!random.get_seed()), stage);
        Self {
            stage,
            host,
            is_strict: random.u32(..4) == 0,
            weights: Weights::new(&mut random, stage, host),
            type_pool: TypePool::new(&mut random),
            random,
            places: Vec::new(),
            reserved: Vec::new(),
            images: Vec::new(),
            common_images: 0,
            textures: Vec::new(),
            functions: Vec::new(),
            scope: Scope::new(0, 0),
        }
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(&mut self.random, choices)
    }

    pub(super) fn weighted<T: Copy>(&mut self, choices: &[(u32, T)]) -> T {
        let mut rest = self.random.u32(..choices.iter().map(|choice| choice.0).sum::<u32>());
        let is_chosen =
            |choice: &&(u32, T)| rest.checked_sub(choice.0).map(|left| rest = left).is_none();
        choices.iter().find(is_chosen).expect("the draw is below the total").1
    }

    pub(super) fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    /// True in `weight` cases of `count`.
    pub(super) fn by_weight(&mut self, weight: u32, count: u32) -> bool {
        self.random.u32(..count) < weight
    }

    pub(super) fn is_fragment(&self) -> bool {
        matches!(self.stage, Stage::Fragment(_))
    }

    pub(super) fn has_whole_quads(&self) -> bool {
        self.stage.has_quads()
            && self.host.is_none_or(Host::has_workgroups)
            && self.scope.flow() <= Divergence::Quad
    }

    pub(super) fn divergence(&mut self) -> Divergence {
        let quads = if self.is_fragment() { 3 } else { 1 };
        self.weighted(&[
            (self.weights.uniformity, Divergence::Uniform),
            (quads, Divergence::Quad),
            (4, Divergence::Lane),
        ])
    }

    pub(super) fn constant(&mut self, ty: Type) -> Node {
        Node::constant(ty, data::bits(&mut self.random, ty.number, self.is_strict))
    }

    pub(super) fn add_place(
        &mut self,
        storage: Storage,
        shape: impl Into<Shape>,
        divergence: Divergence,
    ) -> usize {
        let (layout, contents) = (self.layout(storage), Contents::Seeded(self.random.u64(..)));
        let is_qualified =
            matches!(storage, Storage::Ssbo | Storage::DeviceAddress) && self.one_in(10);
        let qualifier =
            is_qualified.then(|| self.pick(&[Decoration::Coherent, Decoration::Volatile]));
        self.places.push((
            Place { storage, shape: shape.into(), layout, qualifier, contents },
            divergence,
        ));
        self.places.len() - 1
    }

    /// A new place that no other statement will choose.
    pub(super) fn reserve_place(&mut self, storage: Storage, shape: impl Into<Shape>) -> usize {
        let place = self.add_place(storage, shape, Divergence::Lane);
        self.reserved.push(place);
        place
    }

    /// One of the places in scope that `is_wanted`.
    pub(super) fn place(
        &mut self,
        is_wanted: impl Fn(&Place, Divergence) -> bool,
    ) -> Option<usize> {
        let in_scope = |storage| match storage {
            Storage::Local(function) => function == self.scope.function,
            _ => true,
        };
        let places = self
            .places
            .iter()
            .enumerate()
            .filter(|(index, _)| self.reserved.binary_search(index).is_err());
        let fitting = places.filter(|(_, (place, divergence))| {
            in_scope(place.storage) && is_wanted(place, *divergence)
        });
        self.random.choice(fitting.map(|(index, _)| index).collect::<Vec<_>>())
    }
}
