//! Test-case reduction: shrinks a program while it keeps some property.

use super::place::Contents;
use super::shape::Shape;
use super::stage::Stage;
use super::tree::{Kind, Node, Program};
use crate::triangle::Triangle;

impl Program {
    /// The program after every simplification that leaves `still_fails` true.
    #[must_use]
    pub fn shrink(mut self, mut still_fails: impl FnMut(&Self) -> bool) -> Self {
        let mut attempt = |best: &mut Self, change: &dyn Fn(&mut Self)| {
            let mut candidate = best.clone();
            change(&mut candidate);
            still_fails(&candidate).then(|| *best = candidate).is_some()
        };
        loop {
            let before = self.nodes().count();
            for stage in smaller_stages(self.stage) {
                if attempt(&mut self, &|it| it.stage = stage) {
                    break;
                }
            }
            if self.host.is_some() {
                attempt(&mut self, &|it| it.host = None);
            }
            if self.is_strict {
                attempt(&mut self, &|it| it.is_strict = false);
            }
            // Statements go first, as each takes its expressions with it.
            for is_expression in [false, true] {
                let mut number = 0;
                while let Some(node) = self.node_mut(number) {
                    let candidates =
                        if node.ty.is_some() == is_expression { simpler(node) } else { Vec::new() };
                    let replace = |it: &mut Self, node: &Node| {
                        _ = it.node_mut(number).map(|old| *old = node.clone())
                    };
                    if !candidates.iter().any(|node| attempt(&mut self, &|it| replace(it, node))) {
                        number += 1;
                    }
                }
            }
            if self.nodes().count() == before {
                return self;
            }
        }
    }
}

fn smaller_stages(stage: Stage) -> Vec<Stage> {
    let smaller = match stage {
        Stage::Compute { .. } => {
            [1, 2, 4, 16].map(|lanes| Stage::Compute { size: [lanes, 1], groups: 1 }).to_vec()
        }
        Stage::Fragment(it) => {
            [[2, 1], [4, 2]].map(|legs| Stage::Fragment(Triangle { legs, ..it })).to_vec()
        }
        Stage::Vertex => Vec::new(),
    };
    let lanes = |stage: &Stage| stage.bounds()[1].iter().product::<u32>();
    let fits = |other: &Stage| match (other, stage) {
        (Stage::Fragment(new), Stage::Fragment(old)) => {
            new.legs[0] <= old.legs[0] && new.legs[1] <= old.legs[1]
        }
        _ => true,
    };
    smaller.into_iter().filter(|it| fits(it) && lanes(it) < lanes(&stage)).collect()
}

/// Smaller nodes that could stand in a node's place, the smallest first.
fn simpler(node: &Node) -> Vec<Node> {
    let is_trivial = |node: &Node| {
        matches!(node.kind, Kind::Block | Kind::Constant(_) | Kind::Filled(Contents::Zero))
            && node.children.is_empty()
    };
    if node.is_fixed() || is_trivial(node) || node.kind == Kind::InvocationIndex {
        return Vec::new();
    }
    let mut simpler = Vec::from_iter(node.trivial());
    if let Some(Shape::Plain(ty)) = node.ty {
        simpler.push(Node::constant(ty, 1));
    }
    if node.kind != Kind::Block {
        let below = node.walk().skip(1).filter(|below| below.ty == node.ty && !below.is_fixed());
        simpler.extend(below.take(6).cloned());
    } else if node.children.iter().any(is_trivial) {
        let rest = node.children.iter().filter(|child| !is_trivial(child));
        simpler.push(Node::block(rest.cloned()));
    }
    simpler
}
