//! Runs a program with all lanes in step, knowing nothing of exec masks, registers or encodings.

use super::program::*;

type Lanes = u64;

/// What the program leaves in device memory.
pub(super) fn interpret(program: &Program) -> Vec<u32> {
    let (live, running) = match program.stage {
        Stage::Compute(lanes) => (mask(|lane| lane < lanes), mask(|lane| lane < lanes)),
        Stage::Fragment => (mask(|lane| lane % SIDE + lane / SIDE < SIDE - 1), Lanes::MAX),
    };
    let mut machine = Machine {
        vectors: [[0; LANES]; VECTORS],
        scalars: program.scalars,
        memory: program.memory.clone(),
        lds: vec![0; program.memory.len()],
        live,
    };
    machine.block(&program.body, running);
    machine.memory
}

fn mask(has: impl Fn(usize) -> bool) -> Lanes {
    (0..LANES).filter(|&lane| has(lane)).fold(0, |mask, lane| mask | 1 << lane)
}

fn each(lanes: Lanes) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| lanes >> lane & 1 == 1)
}

struct Machine {
    vectors: [[u32; LANES]; VECTORS],
    scalars: [u32; SCALARS],
    memory: Vec<u32>,
    lds: Vec<u32>,
    /// The lanes whose stores count. A discarded lane differs from a helper in nothing that shows.
    live: Lanes,
}

impl Machine {
    /// Runs a construct's statements, and gives the lanes that did not break out of them.
    fn block(&mut self, statements: &[Statement], running: Lanes) -> Lanes {
        let scalars = self.scalars;
        let left = statements.iter().fold(running, |running, it| self.statement(it, running));
        self.scalars = scalars;
        left
    }

    fn statement(&mut self, statement: &Statement, running: Lanes) -> Lanes {
        use Statement::*;
        match *statement {
            Arithmetic(Variable::Scalar(to), operation, sources) => {
                self.scalars[to] = operation.2(self.read(sources, 0));
            }
            Arithmetic(Variable::Vector(to), operation, sources) => {
                self.assign(to, running, |this, lane| operation.2(this.read(sources, lane)));
            }
            AddWithCarry(to, sources) => self.assign(to, running, |this, lane| {
                let [a, b, c, d] = this.read(sources, lane);
                c.wrapping_add(d).wrapping_add(a.overflowing_add(b).1.into())
            }),
            WideShift(to, sources) => self.assign(to, running, |this, lane| {
                let [low, high, shift] = this.read(sources, lane);
                ((u64::from(high) << 32 | u64::from(low)).wrapping_shl(shift) >> 32) as u32
            }),
            MultiplyAdd(to, _, sources) => self.assign(to, running, |this, lane| {
                let [a, b, c] = sources.map(|it| small_float(it, this.read([it], lane)[0]));
                (a * b + c) as u32
            }),
            Select(to, condition, sources, ref between) => {
                let chosen = self.holds(condition);
                self.block(between, running);
                self.assign(to, running, |this, lane| {
                    this.read(sources, lane)[(!chosen >> lane & 1) as usize]
                });
            }
            QuadSwap(to, bits, [first, second]) => self.assign(to, running, |this, lane| {
                let other = lane ^ usize::from(bits & 1) ^ (usize::from(bits >> 1) * SIDE);
                this.read([first], other)[0] ^ this.read([second], lane)[0]
            }),
            ReadLane { to, from, lane } => self.scalars[to] = self.read([from], lane as usize)[0],
            WriteLane { to, value, lane } => {
                self.assign(to, running & 1 << lane, |this, _| this.read([value], 0)[0])
            }
            Load(to, address) => {
                for lane in each(running) {
                    self.vectors[to][lane] = *self.word(address, lane);
                }
            }
            ScalarLoad { to, lane, slot } => {
                self.scalars[to] = self.memory[(lane * SLOTS + slot) as usize]
            }
            Store(address, data) => {
                for lane in each(running & self.live) {
                    *self.word(address, lane) = self.read([data], lane)[0];
                }
            }
            AtomicAdd(address, data, old_slot) => {
                for lane in each(running & self.live) {
                    let old = *self.word(address, lane);
                    *self.word(address, lane) = old.wrapping_add(self.read([data], lane)[0]);
                    if let Some(slot) = old_slot {
                        *self.word(Address { slot, ..address }, lane) = old;
                    }
                }
            }
            If(condition, ref then, ref otherwise) => {
                let chosen = self.holds(condition);
                return self.block(then, running & chosen)
                    | self.block(otherwise, running & !chosen);
            }
            Loop(count, ref body) => _ = (0..count).fold(running, |left, _| self.block(body, left)),
            Break(condition) => return running & !self.holds(condition),
            Discard(condition) | Demote(condition) => {
                self.live &= !(running & self.holds(condition))
            }
        }
        running
    }

    fn read<const N: usize>(&self, sources: [Source; N], lane: usize) -> [u32; N] {
        sources.map(|source| match source {
            Source::Id => lane as u32,
            Source::Vector(variable) => self.vectors[variable][lane],
            Source::Scalar(variable) => self.scalars[variable],
            Source::Constant(bits) => bits,
        })
    }

    fn holds(&self, condition: Condition) -> Lanes {
        match condition {
            Condition::Divergent(operation, [a, b]) | Condition::Uniform(operation, [a, b]) => {
                mask(|lane| operation.2(self.read([a, b, b], lane)) != 0)
            }
            Condition::Lanes(bits) => bits as Lanes,
        }
    }

    fn assign(&mut self, to: usize, running: Lanes, value: impl Fn(&Self, usize) -> u32) {
        let values: [u32; LANES] = std::array::from_fn(|lane| value(self, lane));
        each(running).for_each(|lane| self.vectors[to][lane] = values[lane]);
    }

    fn word(&mut self, address: Address, lane: usize) -> &mut u32 {
        let words = if address.space == Space::Lds { &mut self.lds } else { &mut self.memory };
        &mut words[lane * SLOTS as usize + address.slot as usize]
    }
}
