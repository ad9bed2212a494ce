//! The reference interpreter: runs a program's statements plainly on sets of lanes.

use crate::program::{Condition, HASH_FACTOR, Statement};

/// Only this many lanes of a wave are used.
pub(crate) const LANES: usize = 16;

/// What each lane has stored, in order. `None` is a value that nothing is promised about.
pub(crate) type Stored = [Vec<Option<u32>>; LANES];

pub(crate) fn lanes(mask: u64) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 != 0)
}

pub(crate) fn mask_of(is_true: impl Fn(usize) -> bool) -> u64 {
    (0..LANES).map(|lane| u64::from(is_true(lane)) << lane).sum()
}

pub(crate) fn whole_quads(mask: u64) -> u64 {
    mask_of(|lane| mask >> (lane & !3) & 0xf != 0)
}

pub(crate) fn run(statements: &[Statement], seeds: [u32; LANES], live: u64) -> Stored {
    let mut interpreter = Interpreter {
        seeds,
        x: seeds,
        private: seeds,
        initial: live,
        live,
        ..Interpreter::default()
    };
    interpreter.block(statements, whole_quads(live));
    interpreter.stored
}

#[derive(Default)]
struct Interpreter {
    seeds: [u32; LANES],
    x: [u32; LANES],
    private: [u32; LANES],
    b: u64,
    initial: u64,
    live: u64,
    iterations: u32,
    /// The lanes that wait for the end of each open scope.
    scopes: Vec<u64>,
    stored: Stored,
}

impl Interpreter {
    /// Returns the lanes that come to the end.
    fn block(&mut self, statements: &[Statement], active: u64) -> u64 {
        statements.iter().fold(active, |active, statement| self.statement(statement, active))
    }

    fn statement(&mut self, statement: &Statement, active: u64) -> u64 {
        let x = self.x;
        let neighbour = |lane: usize| Some(lane ^ 1).filter(|other| active >> other & 1 != 0);
        match *statement {
            Statement::Hash => lanes(active).for_each(|lane| self.x[lane] = hash(x[lane])),
            Statement::SetBoolean(condition) => {
                self.b = self.b & !active | self.evaluate(condition) & active
            }
            Statement::Store => self.store(active, |lane| Some(x[lane])),
            Statement::Derivative => self.store(active, |lane| Some(x[neighbour(lane)?])),
            Statement::SwapPrivate => lanes(active)
                .for_each(|lane| std::mem::swap(&mut self.x[lane], &mut self.private[lane])),
            Statement::QueryHelper { at_launch } => {
                let helpers = !if at_launch { self.initial } else { self.live };
                self.store(active, |lane| Some((helpers >> neighbour(lane)? & 1) as u32));
            }
            Statement::Discard(condition) => {
                self.live &= !(active & self.evaluate(condition));
                return active & !self.evaluate(condition);
            }
            Statement::Demote(condition) => self.live &= !(active & self.evaluate(condition)),
            Statement::If(condition, ref then, ref otherwise) => {
                let is_true = self.evaluate(condition);
                return self.block(then, active & is_true)
                    | self.block(otherwise, active & !is_true);
            }
            Statement::Scope(ref body) => {
                self.scopes.push(0);
                return self.block(body, active) | self.scopes.pop().expect("the scope is open");
            }
            Statement::Loop(ref body) => {
                let (outer, mut active) = (std::mem::take(&mut self.iterations), active);
                while active != 0 {
                    active = self.block(body, active);
                    self.iterations += 1;
                }
                self.iterations = outer;
                return 0;
            }
            Statement::Exit(depth) => {
                let level = self.scopes.len() - depth;
                self.scopes[level] |= active;
                return 0;
            }
        }
        active
    }

    fn evaluate(&self, condition: Condition) -> u64 {
        match condition {
            Condition::Bit(bit) => mask_of(|lane| self.x[lane] >> bit & 1 != 0),
            Condition::Boolean => self.b,
            Condition::Uniform(is_true) => mask_of(|_| is_true),
            Condition::TripCountReached => mask_of(|lane| self.iterations >= self.seeds[lane] & 3),
        }
    }

    fn store(&mut self, active: u64, value: impl Fn(usize) -> Option<u32>) {
        lanes(active & self.live).for_each(|lane| self.stored[lane].push(value(lane)));
    }
}

pub(crate) fn hash(x: u32) -> u32 {
    ((u64::from(x) * u64::from(HASH_FACTOR)) >> 32) as u32
}
