//! Random structured programs must report what they would if each lane ran them alone.

use proptest::collection::vec;
use proptest::prelude::*;

use super::{LANES, input, options_with, prepared, report, seeded, subsets, wave};
use crate::constant_fold::evaluate;
use crate::*;

const VARIABLES: usize = 5;
/// The variable that starts as the lane's number. The others start as constants and inputs.
const LANE: usize = 0;
/// The words of a small array, of a large one, and of each lane's share of workgroup memory.
const WORDS: [u32; 3] = [4, 65, 8];

#[derive(Clone, Copy, Debug)]
enum Operand {
    Constant(u32),
    Variable(usize),
    /// The number of the innermost loop's iteration.
    Iteration,
}

#[derive(Clone, Copy, Debug)]
enum Test {
    Compare(Alu, Operand, Operand),
    Flag,
}

#[derive(Clone, Debug)]
enum Statement {
    Assign(usize, Alu, Operand, Operand),
    /// Sets a variable, and the flag to the carry.
    AssignWithCarry(usize, MultiAlu, Operand, Operand),
    SetFlag(Test),
    Report(Operand),
    Load(usize, usize, Operand),
    Store(usize, Operand, Operand),
    If(Test, Vec<Statement>, Vec<Statement>),
    Scope(Vec<Statement>),
    /// Repeats as often as the operand's low two bits say.
    Loop(Operand, Vec<Statement>),
    /// Leaves the scope this far out, or the outermost.
    Exit(usize),
    Discard,
}

fn operand() -> impl Strategy<Value = Operand> {
    prop_oneof![
        2 => (0..6_u32).prop_map(Operand::Constant),
        4 => (0..VARIABLES).prop_map(Operand::Variable),
        1 => Just(Operand::Iteration),
    ]
}

fn test() -> impl Strategy<Value = Test> {
    let op = prop::sample::select(&[Alu::IEq, Alu::INe, Alu::ULt, Alu::SLe][..]);
    let compare = (op, operand(), operand()).prop_map(|(op, a, b)| Test::Compare(op, a, b));
    prop_oneof![4 => compare, 1 => Just(Test::Flag)]
}

fn program() -> impl Strategy<Value = Vec<Statement>> {
    use Statement::*;
    let op = prop::sample::select(&[Alu::IAdd, Alu::ISub, Alu::Xor, Alu::And, Alu::UMin][..]);
    let carrying = prop::sample::select(&[MultiAlu::IAddCarry, MultiAlu::ISubBorrow][..]);
    let leaf = prop_oneof![
        12 => (0..VARIABLES, op, operand(), operand()).prop_map(|(to, op, a, b)| Assign(to, op, a, b)),
        2 => (0..VARIABLES, carrying, operand(), operand()).prop_map(|(to, op, a, b)| AssignWithCarry(to, op, a, b)),
        2 => test().prop_map(SetFlag),
        5 => operand().prop_map(Report),
        3 => (0..VARIABLES, 0..3_usize, operand()).prop_map(|(to, from, at)| Load(to, from, at)),
        3 => (0..3_usize, operand(), operand()).prop_map(|(to, at, value)| Store(to, at, value)),
        3 => (0..4_usize).prop_map(Exit),
        5 => (test(), 0..4_usize).prop_map(|(test, far)| If(test, vec![Exit(far)], vec![])),
        1 => test().prop_map(|test| If(test, vec![Discard], vec![])),
    ];
    let statement = leaf.prop_recursive(5, 80, 3, |inner| {
        let block = || vec(inner.clone(), 0..5);
        prop_oneof![
            3 => (test(), block(), block()).prop_map(|(test, a, b)| If(test, a, b)),
            2 => block().prop_map(Scope),
            2 => (operand(), block()).prop_map(|(count, body)| Loop(count, body)),
        ]
    });
    vec(statement, 1..7)
}

/// One lane, running a program as it is written.
struct Lane {
    variables: [u32; VARIABLES],
    flag: bool,
    iteration: u32,
    memories: [Vec<u32>; 3],
    results: Vec<u64>,
}

/// Why a block ended early: an exit so many scopes out, or a discard.
type Leave = Option<usize>;

impl Lane {
    fn get(&self, operand: Operand) -> u32 {
        match operand {
            Operand::Constant(value) => value,
            Operand::Variable(index) => self.variables[index],
            Operand::Iteration => self.iteration,
        }
    }

    fn compute(&self, op: Alu, a: Operand, b: Operand) -> u32 {
        let args = [self.get(a).into(), self.get(b).into(), 0];
        evaluate(op, Type::B32, Type::B32, args, FloatControls::default()).unwrap() as u32
    }

    fn is_true(&self, test: Test) -> bool {
        if let Test::Compare(op, a, b) = test { self.compute(op, a, b) != 0 } else { self.flag }
    }

    fn word(&mut self, memory: usize, at: Operand) -> &mut u32 {
        let index = self.get(at) % WORDS[memory];
        &mut self.memories[memory][index as usize]
    }

    fn run(&mut self, block: &[Statement]) -> Result<(), Leave> {
        let end_scope = |left| match left {
            Err(Some(far)) => usize::checked_sub(far, 1).map_or(Ok(()), |far| Err(Some(far))),
            other => other,
        };
        for statement in block {
            match *statement {
                Statement::Assign(to, op, a, b) => self.variables[to] = self.compute(op, a, b),
                Statement::AssignWithCarry(to, op, a, b) => {
                    (self.variables[to], self.flag) = match op {
                        MultiAlu::IAddCarry => self.get(a).overflowing_add(self.get(b)),
                        MultiAlu::ISubBorrow => self.get(a).overflowing_sub(self.get(b)),
                    };
                }
                Statement::SetFlag(test) => self.flag = self.is_true(test),
                Statement::Report(value) => self.results.push(self.get(value).into()),
                Statement::Load(to, from, at) => self.variables[to] = *self.word(from, at),
                Statement::Store(to, at, value) => *self.word(to, at) = self.get(value),
                Statement::If(test, ref a, ref b) => {
                    self.run(if self.is_true(test) { a } else { b })?
                }
                Statement::Scope(ref body) => end_scope(self.run(body))?,
                Statement::Loop(count, ref body) => {
                    let outer = self.iteration;
                    let left = (0..self.get(count) % 4).try_for_each(|iteration| {
                        self.iteration = iteration;
                        end_scope(self.run(body))
                    });
                    self.iteration = outer;
                    end_scope(left)?;
                }
                Statement::Exit(far) => return Err(Some(far)),
                Statement::Discard => return Err(None),
            }
        }
        Ok(())
    }
}

/// Describes a program to the builder.
struct Translator {
    b: Builder,
    variables: [Variable; VARIABLES],
    flag: Variable,
    iteration: Value,
    arrays: [Value; 2],
    scopes: Vec<Label>,
}

impl Translator {
    fn get(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Constant(value) => self.b.u32(value),
            Operand::Variable(index) => self.b.read(self.variables[index]),
            Operand::Iteration => self.iteration,
        }
    }

    fn compute(&mut self, op: Alu, a: Operand, b: Operand) -> Value {
        let (a, b) = (self.get(a), self.get(b));
        self.b.binary(op, a, b)
    }

    fn is_true(&mut self, test: Test) -> Value {
        if let Test::Compare(op, a, b) = test {
            self.compute(op, a, b)
        } else {
            self.b.read(self.flag)
        }
    }

    fn word(&mut self, memory: usize, at: Operand) -> (Access, Option<Value>, Value) {
        let (base, at) = (self.arrays.get(memory).copied(), self.get(at));
        let mut index = self.b.binary_with(Alu::URem, at, WORDS[memory].into());
        if base.is_none() {
            let lane = self.b.built_in(BuiltIn::LocalInvocationIndex);
            let share = self.b.binary_with(Alu::IMul, lane, WORDS[memory].into());
            index = self.b.binary(Alu::IAdd, share, index);
        }
        let space = if base.is_some() { Space::Private } else { Space::Workgroup };
        (Access::new(space, Type::B32, 1), base, self.b.binary_with(Alu::IMul, index, 4))
    }

    fn scope(&mut self, inside: impl FnOnce(&mut Self, Label)) {
        let label = self.b.begin_scope();
        self.scopes.push(label);
        inside(self, label);
        self.scopes.pop();
        self.b.end_scope();
    }

    fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Assign(to, op, a, b) => {
                let value = self.compute(op, a, b);
                self.b.write(self.variables[to], value);
            }
            Statement::AssignWithCarry(to, op, a, b) => {
                let (a, b) = (self.get(a), self.get(b));
                let results = self.b.multi_alu(op, a, b);
                self.b.write(self.variables[to], results[0]);
                self.b.write(self.flag, results[1]);
            }
            Statement::SetFlag(test) => {
                let value = self.is_true(test);
                self.b.write(self.flag, value);
            }
            Statement::Report(value) => {
                let value = self.get(value);
                report(&mut self.b, value);
            }
            Statement::Load(to, from, at) => {
                let (access, base, offset) = self.word(from, at);
                let value = self.b.load(access, base, offset)[0];
                self.b.write(self.variables[to], value);
            }
            Statement::Store(to, at, value) => {
                let ((access, base, offset), value) = (self.word(to, at), self.get(value));
                self.b.store(access, base, offset, &[value]);
            }
            Statement::If(test, ref a, ref b) => {
                let condition = self.is_true(test);
                self.b.begin_if(condition, BranchHint::None);
                self.block(a);
                self.b.begin_else();
                self.block(b);
                self.b.end_if();
            }
            Statement::Scope(ref body) => self.scope(|this, _| this.block(body)),
            Statement::Loop(count, ref body) => {
                self.scope(|this, done| this.repeat(count, body, done));
            }
            Statement::Exit(far) => {
                self.b.exit(self.scopes[(self.scopes.len() - 1).saturating_sub(far)])
            }
            Statement::Discard => {
                let always = self.b.bool(true);
                self.b.discard(always);
                self.b.exit(self.scopes[0]);
            }
        }
    }

    fn repeat(&mut self, count: Operand, body: &[Statement], done: Label) {
        let count = self.compute(Alu::And, count, Operand::Constant(3));
        let (counter, zero, outer) = (self.b.local(Type::B32), self.b.u32(0), self.iteration);
        self.b.write(counter, zero);
        self.b.begin_loop(LoopHint::None);
        self.iteration = self.b.read(counter);
        let continues = self.b.binary(Alu::ULt, self.iteration, count);
        self.b.begin_if(continues, BranchHint::None);
        self.b.begin_else();
        self.b.exit(done);
        self.b.end_if();
        self.scope(|this, _| this.block(body));
        let next = self.b.binary_with(Alu::IAdd, self.iteration, 1);
        self.b.write(counter, next);
        self.b.end_loop();
        self.iteration = outer;
    }
}

fn check(program: &[Statement], inputs: [u32; 2], enabled: Optimizations) {
    // Every word that a program can name by a constant starts as its index.
    let prologue: Vec<Statement> = (0..WORDS.len())
        .flat_map(|memory| (0..WORDS[memory]).map(move |word| (memory, Operand::Constant(word))))
        .map(|(memory, word)| Statement::Store(memory, word, word))
        .collect();
    let mut epilogue: Vec<_> =
        (0..VARIABLES).map(Operand::Variable).map(Statement::Report).collect();
    epilogue.push(Statement::If(Test::Flag, vec![Statement::Report(Operand::Iteration)], vec![]));

    let mut b = Builder::new(enabled);
    let (variables, flag) =
        ([(); VARIABLES].map(|()| b.variable(Type::B32)), b.variable(Type::Bool));
    let mut starts =
        [b.u32(0), b.u32(1), b.u32(2), input(&mut b, Type::B32, 0), input(&mut b, Type::B32, 1)];
    starts[LANE] = b.built_in(BuiltIn::LocalInvocationIndex);
    variables.iter().zip(starts).for_each(|(&variable, start)| b.write(variable, start));
    let (no, iteration, arrays) = (b.bool(false), b.u32(0), [0, 1].map(|n| b.array(WORDS[n] * 4)));
    b.write(flag, no);
    let mut translator = Translator { b, variables, flag, iteration, arrays, scopes: Vec::new() };
    translator.block(&prologue);
    translator.scope(|this, _| this.block(program));
    translator.block(&epilogue);
    let (shader, analysis) = prepared(translator.b, &options_with(enabled));

    let expected = std::array::from_fn::<_, LANES, _>(|lane| {
        let variables = [lane as u32, 1, 2, inputs[0], inputs[1]];
        let memories = WORDS.map(|words| (0..words).collect());
        let mut lane = Lane { variables, flag: false, iteration: 0, memories, results: Vec::new() };
        if lane.run(program) != Err(None) {
            lane.run(&epilogue).unwrap();
        }
        lane.results
    });
    assert_eq!(
        wave::run(&shader, &analysis, &inputs.map(u64::from)),
        expected,
        "\n{}",
        shader.body
    );
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn programs_keep_their_meaning(program in program(), inputs in [0..5_u32, 0..5_u32], subset in subsets()) {
        for enabled in [Optimizations::standard(true), Optimizations::standard(false), subset] {
            check(&program, inputs, enabled);
        }
    }
}
