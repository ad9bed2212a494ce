//! Test programs: tiny shaders that are nothing but control flow and what depends on it.
//!
//! Each lane has a number `x`, a boolean `b` and a word of private memory. `if v` tests a bit of
//! `x`, `if b` the boolean, and `if u` is uniform. `exit N` leaves the `N`th scope around it.

use lanefold_cfg::{Builder, Function, Scope};
use lanefold_ir::{
    Access, Def, Dpp, Inst, Memory, Mode, Operand, Pseudo, Reg, RegClass, Resources, Stage, Storage,
};
use lanefold_isa::{Opcode, Target, WaveSize};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Condition {
    /// Whether this bit of `x` is set.
    Bit(u32),
    Boolean,
    Uniform(bool),
    /// Whether the innermost loop has reached the lane's trip count, which is at most three.
    TripCountReached,
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    /// Hashes `x`.
    Hash,
    /// Sets `b`.
    SetBoolean(Condition),
    /// Stores `x`.
    Store,
    /// Stores the `x` of the next lane in the quad.
    Derivative,
    /// Swaps `x` with private memory.
    SwapPrivate,
    /// Stores whether the next lane in the quad is a helper now, or was one at launch.
    QueryHelper {
        at_launch: bool,
    },
    Discard(Condition),
    Demote(Condition),
    If(Condition, Vec<Statement>, Vec<Statement>),
    Scope(Vec<Statement>),
    Loop(Vec<Statement>),
    Exit(usize),
}

pub(crate) const HASH_FACTOR: u32 = 0x9e37_79b1;

/// Reads statements up to the closing brace.
pub(crate) fn parse<'a>(words: &mut impl Iterator<Item = &'a str>) -> Vec<Statement> {
    let condition = |word: Option<&str>| match word.expect("a condition") {
        "v" => Condition::Bit(0),
        "b" => Condition::Boolean,
        "u" => Condition::Uniform(true),
        "done" => Condition::TripCountReached,
        other => panic!("{other} is no condition"),
    };
    let mut statements = Vec::new();
    while let Some(word) = words.next().filter(|&word| word != "}") {
        let statement = match word {
            "{" => continue,
            "hash" => Statement::Hash,
            "set_b" => Statement::SetBoolean(condition(words.next())),
            "store" => Statement::Store,
            "derivative" => Statement::Derivative,
            "swap_private" => Statement::SwapPrivate,
            "is_helper" | "was_helper" => {
                Statement::QueryHelper { at_launch: word == "was_helper" }
            }
            "discard" => Statement::Discard(condition(words.next())),
            "demote" => Statement::Demote(condition(words.next())),
            "if" => Statement::If(condition(words.next()), parse(words), Vec::new()),
            "else" => match statements.pop() {
                Some(Statement::If(condition, then, _)) => {
                    Statement::If(condition, then, parse(words))
                }
                _ => panic!("`else` without `if`"),
            },
            "scope" => Statement::Scope(parse(words)),
            "loop" => Statement::Loop(parse(words)),
            "exit" => Statement::Exit(words.next().expect("a depth").parse().expect("a number")),
            other => panic!("{other} is no statement"),
        };
        statements.push(statement);
    }
    statements
}

/// The program as a structured pixel shader.
pub(crate) fn build(statements: &[Statement], wave: WaveSize) -> Function {
    let resources = Resources::default().stage(Stage::Fragment);
    let mut builder = Builder::new(Target::GFX1030, wave, resources);
    let x = builder.new_def(RegClass::V1).fixed(Reg::vgpr(0));
    builder.push(Inst::new(Pseudo::Start, &[x], &[]));
    let state = State { x: x.operand(), b: Operand::sized_constant(0, RegClass::lane_mask(wave)) };
    let iterations = Operand::constant(0);
    let mut program =
        ProgramBuilder { builder, state, seed: x.operand(), iterations, scopes: Vec::new() };
    program.block(statements);
    program.builder.finish()
}

#[derive(Clone, Copy)]
struct State {
    x: Operand,
    b: Operand,
}

struct ProgramBuilder {
    builder: Builder,
    state: State,
    /// The first `x`.
    seed: Operand,
    /// How many iterations the innermost loop has made.
    iterations: Operand,
    scopes: Vec<(Scope, Vec<State>)>,
}

impl ProgramBuilder {
    fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            if self.builder.block().is_some() {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let (x, mask) = (self.state.x, self.state.b.class());
        let private = Memory::default().storage(Storage::PRIVATE);
        match *statement {
            Statement::Hash => {
                self.state.x = self.emit(
                    Opcode::v_mul_hi_u32,
                    RegClass::V1,
                    &[Operand::constant(HASH_FACTOR), x],
                );
            }
            Statement::SetBoolean(condition) => self.state.b = self.mask(condition),
            Statement::Store => self.store(x),
            Statement::Derivative => self.store_neighbour(x),
            Statement::SwapPrivate => {
                let def = self.builder.new_def(RegClass::V1);
                self.builder.push(
                    Inst::new(Opcode::scratch_load_dword, &[def], &[])
                        .with(private.access(Access::READ)),
                );
                self.builder.push(
                    Inst::new(Opcode::scratch_store_dword, &[], &[x])
                        .with(private.access(Access::WRITE)),
                );
                self.state.x = def.operand();
            }
            Statement::QueryHelper { at_launch } => {
                let helpers = self.emit(
                    if at_launch { Pseudo::WasHelper } else { Pseudo::IsHelper },
                    mask,
                    &[],
                );
                let operands = [Operand::constant(0), Operand::constant(1), helpers];
                let answer = self.emit(Opcode::v_cndmask_b32, RegClass::V1, &operands);
                self.store_neighbour(answer);
            }
            Statement::Discard(condition) | Statement::Demote(condition) => {
                let op = if matches!(statement, Statement::Discard(_)) {
                    Pseudo::Discard
                } else {
                    Pseudo::Demote
                };
                let lanes = self.mask(condition);
                self.builder.push(Inst::new(op, &[], &[lanes]));
            }
            Statement::If(condition, ref then, ref otherwise) => {
                self.branch(condition, then, otherwise)
            }
            Statement::Scope(ref body) => {
                self.scopes.push((self.builder.begin_scope(), Vec::new()));
                self.block(body);
                let (_, mut incoming) = self.scopes.pop().expect("the scope is open");
                incoming.extend(self.reached());
                self.join(&incoming);
            }
            Statement::Loop(ref body) => self.repeat(body),
            Statement::Exit(depth) => {
                let level = self.scopes.len() - depth;
                self.scopes[level].1.push(self.state);
                self.builder.exit(self.scopes[level].0);
            }
        }
    }

    fn branch(&mut self, condition: Condition, then: &[Statement], otherwise: &[Statement]) {
        let condition = if let Condition::Uniform(is_true) = condition {
            let operands = [Operand::constant(is_true.into()), Operand::constant(0)];
            self.builder.push(Inst::new(Opcode::s_cmp_lg_u32, &[Def::SCC], &operands));
            Operand::SCC
        } else {
            self.mask(condition)
        };
        let before = self.state;
        self.builder.begin_if(condition);
        self.block(then);
        let mut incoming = Vec::from_iter(self.reached());
        self.builder.begin_else();
        self.state = before;
        self.block(otherwise);
        incoming.extend(self.reached());
        self.join(&incoming);
    }

    fn repeat(&mut self, body: &[Statement]) {
        let outer = self.iterations;
        self.builder.begin_loop();
        self.state.x = self.emit(Pseudo::Phi, RegClass::V1, &[self.state.x]);
        self.state.b = self.emit(Pseudo::Phi, self.state.b.class(), &[self.state.b]);
        self.iterations = self.emit(Pseudo::LinearPhi, RegClass::S1, &[Operand::constant(0)]);
        self.block(body);
        let iterations = self.builder.new_def(RegClass::S1);
        self.builder.push(Inst::new(
            Opcode::s_add_u32,
            &[iterations, Def::SCC],
            &[self.iterations, Operand::constant(1)],
        ));
        self.builder.end_loop([self.state.x, self.state.b, iterations.operand()]);
        self.iterations = outer;
    }

    fn reached(&self) -> Option<State> {
        self.builder.block().map(|_| self.state)
    }

    fn join(&mut self, incoming: &[State]) {
        self.builder.end();
        let mut phi = |part: fn(&State) -> Operand| {
            let operands: Vec<_> = incoming.iter().map(part).collect();
            let first = *operands.first()?;
            // A boolean always takes a phi, since it may come out of a loop.
            let is_trivial = operands.iter().all(|&it| it == first)
                && (first.value().is_none() || !first.class().is_scalar());
            Some(if is_trivial { first } else { self.emit(Pseudo::Phi, first.class(), &operands) })
        };
        if let Some((x, b)) = phi(|state| state.x).zip(phi(|state| state.b)) {
            self.state = State { x, b };
        }
    }

    fn mask(&mut self, condition: Condition) -> Operand {
        let class = self.state.b.class();
        let (bits, from, limit) = match condition {
            Condition::Boolean => return self.state.b,
            Condition::Uniform(is_true) => {
                return Operand::sized_constant(-i32::from(is_true), class);
            }
            Condition::Bit(bit) => (1 << bit, self.state.x, None),
            Condition::TripCountReached => (3, self.seed, Some(self.iterations)),
        };
        let part = self.emit(Opcode::v_and_b32, RegClass::V1, &[Operand::constant(bits), from]);
        match limit {
            Some(iterations) => self.emit(Opcode::v_cmp_ge_u32, class, &[iterations, part]),
            None => self.emit(Opcode::v_cmp_ne_u32, class, &[Operand::constant(0), part]),
        }
    }

    fn store_neighbour(&mut self, value: Operand) {
        const SWAP_PAIRS: u32 = 0b10_11_00_01;
        let def = self.builder.new_def(RegClass::V1);
        let swap =
            Inst::new(Opcode::v_mov_b32, &[def], &[value]).with(Dpp::default().control(SWAP_PAIRS));
        self.builder.push(swap.in_mode(Mode::Wqm));
        self.store(def.operand());
    }

    fn store(&mut self, value: Operand) {
        let memory = Memory::default().storage(Storage::BUFFER).access(Access::WRITE);
        self.builder.push(Inst::new(Opcode::global_store_dword, &[], &[value]).with(memory));
    }

    fn emit(
        &mut self,
        op: impl Into<lanefold_ir::Op>,
        class: RegClass,
        operands: &[Operand],
    ) -> Operand {
        let def = self.builder.new_def(class);
        self.builder.push(Inst::new(op, &[def], operands));
        def.operand()
    }
}
