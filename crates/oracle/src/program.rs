//! Random programs: valid SPIR-V with a defined outcome.
//!
//! A program is a tree. The generator only aims at defined behaviour; where the interpreter finds
//! undefined behaviour, the node that causes it is replaced.

mod data;
mod emit;

mod generate;
mod layout;
mod listing;
mod place;
mod shape;
mod shrink;
mod stage;
#[cfg(test)]
mod tests;
mod tree;

use crate::case::Case;
use crate::launch::{Outcome, interpret};
use crate::stop::Stop;
pub use tree::Program;

/// The steps that a program may take in all its lanes.
const STEPS: usize = 400_000;

/// How many nodes may be replaced before a program is given up.
const REPAIRS: usize = 8;

impl Program {
    /// A random program whose outcome is defined for this subgroup size, with its case and that
    /// outcome.
    ///
    /// # Errors
    /// If the interpreter lacks something that the generator made.
    pub fn generate(seed: u64, subgroup_size: u32) -> Result<(Self, Case, Outcome), Stop> {
        let mut random = fastrand::Rng::with_seed(seed);
        loop {
            let mut program = generate::program(random.fork());
            for _ in 0..REPAIRS {
                let (case, source_map) = emit::case(&program);
                match interpret(&case, subgroup_size, STEPS) {
                    Ok(outcome) => return Ok((program, case, outcome)),
                    Err(Stop::Indeterminate(origin) | Stop::Undefined(_, origin)) => {
                        program.simplify_node(source_map.node_at(origin));
                    }
                    Err(Stop::StepLimit) => break,
                    Err(stop) => return Err(stop),
                }
            }
        }
    }

    /// The SPIR-V of a random program, whose outcome may be undefined.
    pub fn module(seed: u64) -> Vec<u32> {
        let (case, _) = emit::case(&generate::program(fastrand::Rng::with_seed(seed)));
        case.hosted.map_or(case.module, |it| it.module)
    }

    /// The case that runs the program, and its outcome.
    ///
    /// # Errors
    /// If it has none for this subgroup size.
    pub fn run(&self, subgroup_size: u32) -> Result<(Case, Outcome), Stop> {
        let (case, _) = emit::case(self);
        interpret(&case, subgroup_size, STEPS).map(|outcome| (case, outcome))
    }
}
