//! Makes up programs whose results are defined, with no regard for what an encoding takes.

use fastrand::Rng;
use lanefold_isa::{Isa, Opcode};

use super::program::*;

const MAX_DEPTH: u32 = 3;
/// Every compute program has these lanes, so any of them may be read by number.
const MIN_LANES: usize = 8;

pub(super) fn generate(random: &mut Rng, isa: Isa) -> Program {
    let stage = match random.bool() {
        true => Stage::Compute(random.usize(MIN_LANES..=isa.wave().lanes() as usize)),
        false => Stage::Fragment,
    };
    let mut generator = Generator { random, isa, stage, has_discarded: false };
    let mut body = generator.prologue();
    let count = generator.random.usize(3..16);
    body.extend(generator.block(Context::default(), count));
    for variable in 0..VECTORS {
        let address = Address { space: Space::Buffer, slot: variable as u32 };
        body.push(Statement::AtomicAdd(address, Source::Vector(variable), None));
    }
    let scalars = std::array::from_fn(|_| random.u32(..));
    let memory = (0..LANES as u32 * SLOTS).map(|_| random.u32(..)).collect();
    Program { stage, scalars, memory, body }
}

#[derive(Clone, Copy, Default)]
struct Context {
    depth: u32,
    is_in_loop: bool,
    /// Whether SCC holds a value that is yet to be read.
    keeps_scc: bool,
}

struct Generator<'a> {
    random: &'a mut Rng,
    isa: Isa,
    stage: Stage,
    /// After a discard a quad may lack lanes.
    has_discarded: bool,
}

impl Generator<'_> {
    /// Gives the vector variables and LDS their first values.
    fn prologue(&mut self) -> Vec<Statement> {
        let address = |space, slot| Address { space, slot };
        let loads = (0..VECTORS).map(|it| Statement::Load(it, address(Space::Buffer, it as u32)));
        let lds_slots = if self.stage == Stage::Fragment { 0 } else { SLOTS };
        loads
            .chain(
                (0..lds_slots)
                    .map(|slot| Statement::Store(address(Space::Lds, slot), self.source())),
            )
            .collect()
    }

    fn block(&mut self, context: Context, count: usize) -> Vec<Statement> {
        let mut statements = Vec::new();
        while statements.len() < count {
            statements.extend(self.statement(context));
        }
        statements
    }

    fn nested(&mut self, context: Context) -> Vec<Statement> {
        let count = self.random.usize(..5);
        self.block(context, count)
    }

    /// A statement, unless the kind that was drawn cannot stand here.
    fn statement(&mut self, context: Context) -> Option<Statement> {
        use Statement::*;
        let (to, scalar) = (self.random.usize(..VECTORS), self.random.usize(..SCALARS));
        let lane = self.random.u32(..MIN_LANES as u32);
        let is_pixel = self.stage == Stage::Fragment;
        let has_all_lanes = context.depth == 0 && !self.has_discarded;
        let names_lanes = has_all_lanes && !is_pixel;
        let may_branch = !context.keeps_scc && context.depth < MAX_DEPTH;
        let inner = Context { depth: context.depth + 1, ..context };
        Some(match self.random.u32(..26) {
            0..4 => {
                Arithmetic(Variable::Vector(to), self.operation(VECTOR_OPERATIONS), self.sources())
            }
            4 | 5 if !context.keeps_scc => {
                let to = self.choose(&[Variable::Scalar(scalar), Variable::Vector(to)]);
                Arithmetic(to, self.operation(SCALAR_OPERATIONS), self.uniform_sources())
            }
            6 => AddWithCarry(to, self.sources()),
            7 => WideShift(to, self.sources()),
            8 if !context.keeps_scc => {
                let opcodes =
                    [Opcode::v_fma_f32, Opcode::v_fmac_f32, Opcode::v_mad_f32, Opcode::v_mac_f32];
                let opcode = self.choose(&opcodes);
                self.isa.has(opcode).then(|| MultiplyAdd(to, opcode, self.sources()))?
            }
            9 | 10 if !context.keeps_scc => {
                let condition = self.condition();
                let is_uniform = matches!(condition, Condition::Uniform(..));
                let sources = if is_uniform { self.uniform_sources() } else { self.sources() };
                Select(to, condition, sources, self.nested(Context { keeps_scc: true, ..context }))
            }
            11 | 12 if has_all_lanes && is_pixel => {
                QuadSwap(to, self.random.u8(1..4), self.sources())
            }
            11 if names_lanes => ReadLane { to: scalar, from: self.source(), lane },
            12 if !is_pixel => WriteLane { to, value: self.uniform_source(), lane },
            // Only a word that is loaded twice can be stale, so they pick among few.
            13 if names_lanes => ScalarLoad { to: scalar, lane: 1, slot: self.random.u32(..2) },
            14 | 15 => Load(to, self.address()),
            16 | 17 => Store(self.address(), self.source()),
            18 => {
                let old = self.random.bool().then(|| self.random.u32(..SLOTS));
                AtomicAdd(self.address(), self.source(), old)
            }
            19 | 20 if may_branch => If(self.condition(), self.nested(inner), self.nested(inner)),
            21 if may_branch => {
                Loop(self.random.u32(1..4), self.nested(Context { is_in_loop: true, ..inner }))
            }
            22 | 23 if context.is_in_loop && !context.keeps_scc => Break(self.condition()),
            24 if is_pixel => Demote(self.rare_condition()),
            25 if is_pixel && self.random.bool() => {
                self.has_discarded = true;
                Discard(self.rare_condition())
            }
            _ => return None,
        })
    }

    fn condition(&mut self) -> Condition {
        match self.random.u32(..6) {
            0 | 1 => Condition::Uniform(self.operation(SCC_WRITERS), self.uniform_sources()),
            2 if self.stage != Stage::Fragment => Condition::Lanes(self.random.i32(..)),
            _ => Condition::Divergent(self.operation(COMPARISONS), self.sources()),
        }
    }

    /// One that leaves most lanes alive.
    fn rare_condition(&mut self) -> Condition {
        let (variable, limit) = (self.random.usize(..VECTORS), self.random.u32(..1 << 30));
        Condition::Divergent(COMPARISONS[0], [Source::Vector(variable), Source::Constant(limit)])
    }

    fn address(&mut self) -> Address {
        let spaces = [
            (Space::Buffer, true),
            (Space::Global, self.isa.has(Opcode::flat_load_dword)),
            (Space::Lds, self.stage != Stage::Fragment),
        ];
        let spaces = Vec::from_iter(spaces.into_iter().filter(|it| it.1).map(|it| it.0));
        Address { space: self.choose(&spaces), slot: self.random.u32(..SLOTS) }
    }

    fn operation(&mut self, operations: &[Operation]) -> Operation {
        let known = Vec::from_iter(operations.iter().copied().filter(|it| self.isa.has(it.0)));
        self.choose(&known)
    }

    fn sources<const N: usize>(&mut self) -> [Source; N] {
        std::array::from_fn(|_| self.source())
    }

    fn uniform_sources<const N: usize>(&mut self) -> [Source; N] {
        std::array::from_fn(|_| self.uniform_source())
    }

    fn source(&mut self) -> Source {
        match self.random.u32(..8) {
            0 => Source::Id,
            1..4 => Source::Vector(self.random.usize(..VECTORS)),
            _ => self.uniform_source(),
        }
    }

    fn uniform_source(&mut self) -> Source {
        match self.random.u32(..8) {
            0..4 => Source::Scalar(self.random.usize(..SCALARS)),
            4 => Source::Constant(self.random.i32(-20..70) as u32),
            5 => Source::Constant(self.choose(&[1f32.to_bits(), 1000, 0x8000_0000])),
            _ => Source::Constant(self.random.u32(..)),
        }
    }

    fn choose<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }
}
