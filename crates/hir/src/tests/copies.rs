//! A load from a copy of an array gives what was copied, whatever has changed since.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{input, options_with, prepared, report, seeded, subsets, wave};
use crate::*;

const LEN: usize = 12;
/// The source is workgroup memory, and the others are private arrays.
const ARRAYS: usize = 3;
const ITERATIONS: u32 = 2;

#[derive(Clone, Debug)]
enum Step {
    /// Copies the elements of a range.
    Copy {
        to: usize,
        from: usize,
        first: usize,
        end: usize,
    },
    Write {
        array: usize,
        position: usize,
        is_indexed: bool,
    },
    Read {
        array: usize,
        position: usize,
        is_indexed: bool,
    },
    If(bool, Vec<Step>),
    Loop(Vec<Step>),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let range = select(&[(0, LEN), (0, LEN), (0, LEN), (0, 6), (2, LEN)][..]);
    let place = || (0..ARRAYS, 0..LEN - 3, any::<bool>());
    let simple = prop_oneof![
        3 => (1..ARRAYS, 0..ARRAYS, range)
            .prop_map(|(to, from, (first, end))| Step::Copy { to, from, first, end }),
        1 => place()
            .prop_map(|(array, position, is_indexed)| Step::Write { array, position, is_indexed }),
        4 => place()
            .prop_map(|(array, position, is_indexed)| Step::Read { array, position, is_indexed }),
    ];
    let nested = simple.prop_recursive(2, 12, 4, |inner| {
        let branch = (any::<bool>(), vec(inner.clone(), 1..4));
        prop_oneof![
            branch.prop_map(|(is_taken, branch)| Step::If(is_taken, branch)),
            vec(inner, 1..5).prop_map(Step::Loop),
        ]
    });
    vec(nested, 1..10)
}

/// A shader under construction. Its inputs are an index below 4, the number 1, and [`ITERATIONS`].
struct Program {
    b: Builder,
    element: Type,
    /// How many elements apart those of the source lie.
    stride: u32,
    bases: [Option<Value>; ARRAYS],
    /// How many writes have run. Each writes that number.
    writes: Variable,
}

impl Program {
    fn new(element: Type, stride: u32, enabled: Optimizations) -> Self {
        let mut b = Builder::new(enabled);
        let bytes = LEN as u32 * element.bytes();
        let bases = [None, Some(b.array(bytes)), Some(b.array(bytes))];
        let (writes, one) = (b.variable(Type::B64), input(&mut b, Type::B64, 1));
        b.write(writes, one);
        Self { b, element, stride, bases, writes }
    }

    fn address(&mut self, array: usize, position: usize, is_indexed: bool) -> (Access, Value) {
        let (space, stride) =
            if array == 0 { (Space::Workgroup, self.stride) } else { (Space::Private, 1) };
        let b = &mut self.b;
        let index = if is_indexed { input(b, Type::B32, 0) } else { b.u32(0) };
        // The optimizer knows a bound for some indices.
        let index =
            if position.is_multiple_of(2) { b.binary_with(Alu::UMin, index, 3) } else { index };
        let index = b.binary_with(Alu::IAdd, index, position as u64);
        let offset = b.binary_with(Alu::IMul, index, (stride * self.element.bytes()).into());
        (Access::new(space, self.element, 1), offset)
    }

    fn load(&mut self, array: usize, position: usize, is_indexed: bool) -> Value {
        let (access, offset) = self.address(array, position, is_indexed);
        self.b.load(access, self.bases[array], offset)[0]
    }

    fn store(&mut self, array: usize, position: usize, is_indexed: bool, value: Value) {
        let (access, offset) = self.address(array, position, is_indexed);
        self.b.store(access, self.bases[array], offset, &[value]);
    }

    fn build(&mut self, steps: &[Step]) {
        for step in steps {
            match *step {
                Step::Copy { to, from, first, end } => {
                    let all: Vec<_> = (first..end).map(|at| self.load(from, at, false)).collect();
                    (first..).zip(all).for_each(|(at, value)| self.store(to, at, false, value));
                }
                Step::Write { array, position, is_indexed } => {
                    let count = self.b.read(self.writes);
                    let next = self.b.binary_with(Alu::IAdd, count, 1);
                    self.b.write(self.writes, next);
                    let value = self.b.convert(Alu::Truncate, self.element, count);
                    self.store(array, position, is_indexed, value);
                }
                Step::Read { array, position, is_indexed } => {
                    let value = self.load(array, position, is_indexed);
                    report(&mut self.b, value);
                }
                Step::If(is_taken, ref branch) => {
                    let one = input(&mut self.b, Type::B32, 1);
                    let condition = self.b.binary_with(Alu::IEq, one, is_taken.into());
                    self.b.begin_if(condition, BranchHint::None);
                    self.build(branch);
                    self.b.end_if();
                }
                Step::Loop(ref body) => self.repeat(2, |this| this.build(body)),
            }
        }
    }

    /// Builds a loop that runs as often as an input says.
    fn repeat(&mut self, iterations: usize, body: impl FnOnce(&mut Self)) {
        let (left, iterations) =
            (self.b.variable(Type::B32), input(&mut self.b, Type::B32, iterations));
        self.b.write(left, iterations);
        let done = self.b.begin_scope();
        self.b.begin_loop(LoopHint::None);
        body(self);
        let b = &mut self.b;
        let before = b.read(left);
        let after = b.binary_with(Alu::ISub, before, 1);
        b.write(left, after);
        let is_last = b.binary_with(Alu::IEq, after, 0);
        b.begin_if(is_last, BranchHint::None);
        b.exit(done);
        b.end_if();
        b.end_loop();
        b.end_scope();
    }
}

/// Plain evaluation.
#[derive(Default)]
struct Model {
    arrays: [[u64; LEN]; ARRAYS],
    index: usize,
    writes: u64,
    results: Vec<u64>,
}

impl Model {
    fn run(&mut self, steps: &[Step]) {
        for step in steps {
            let at = |position, is_indexed| position + self.index * usize::from(is_indexed);
            match *step {
                Step::Copy { to, from, first, end } => {
                    let source = self.arrays[from];
                    self.arrays[to][first..end].copy_from_slice(&source[first..end]);
                }
                Step::Write { array, position, is_indexed } => {
                    self.arrays[array][at(position, is_indexed)] = self.writes + 1;
                    self.writes += 1;
                }
                Step::Read { array, position, is_indexed } => {
                    self.results.push(self.arrays[array][at(position, is_indexed)]);
                }
                Step::If(is_taken, ref branch) => self.run(if is_taken { branch } else { &[] }),
                Step::Loop(ref body) => (0..ITERATIONS).for_each(|_| self.run(body)),
            }
        }
    }
}

/// Runs `steps` after filling the arrays, and gives the prepared body.
fn check(steps: &[Step], element: Type, stride: u32, index: usize, enabled: Optimizations) -> Body {
    let write = |at| Step::Write { array: at / LEN, position: at % LEN, is_indexed: false };
    let fill: Vec<_> = (0..ARRAYS * LEN).map(write).collect();
    let mut program = Program::new(element, stride, enabled);
    // A loop of one iteration keeps the builder from forwarding what was stored.
    program.repeat(1, |this| this.build(&fill));
    program.repeat(1, |_| {});
    program.build(steps);
    let mut model = Model { index, ..Model::default() };
    model.run(&fill);
    model.run(steps);

    let (shader, analysis) = prepared(program.b, &options_with(enabled));
    let [found, ..] = wave::run(&shader, &analysis, &[index as u64, 1, ITERATIONS.into()]);
    assert_eq!(found, model.results, "\n{}", shader.body);
    shader.body
}

#[test]
fn an_element_of_a_copy_of_a_copy_is_one_load() {
    let copy = |to, from| Step::Copy { to, from, first: 0, end: LEN };
    let read = Step::Read { array: 2, position: 1, is_indexed: true };
    let steps = [copy(1, 0), Step::Loop(vec![copy(2, 1), Step::Loop(vec![read])])];
    for (stride, expected) in
        [(1, &[Space::Workgroup][..]), (4, &[Space::Constant, Space::Workgroup])]
    {
        let body = check(&steps, Type::B32, stride, 2, Optimizations::all());
        let loads = body.values().filter_map(|value| match body[value].op {
            Op::Load(Access { space, .. }) if space != Space::Push => Some(space),
            _ => None,
        });
        assert_eq!(loads.collect::<Vec<_>>(), expected, "\n{body}");
    }
}

#[test]
fn a_copy_too_large_for_scratch_memory_is_never_made() {
    const BYTES: u32 = 160_000;
    let mut b = Builder::new(Optimizations::all());
    let (array, index) = (b.array(BYTES), input(&mut b, Type::B32, 0));
    let descriptor =
        Descriptor { resource: ResourceId::new(0), sampler: false, non_uniform: false };
    let zero = b.u32(0);
    let buffer = b.descriptor(descriptor, zero);
    for offset in (0..BYTES).step_by(64) {
        let offset = b.u32(offset);
        let words = b.load(Access::new(Space::Buffer, Type::B32, 16), Some(buffer), offset);
        b.store(Access::new(Space::Private, Type::B32, 16), Some(array), offset, &words);
    }
    let offset = b.binary_with(Alu::IMul, index, 4);
    let word = b.load(Access::new(Space::Private, Type::B32, 1), Some(array), offset)[0];
    report(&mut b, word);
    let body = prepared(b, &Options::default()).0.body;
    assert!(
        body.len() < 16 && body.values().all(|it| !matches!(body[it].op, Op::Array(_))),
        "{body}"
    );
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn copies_among_writes_branches_and_loops(
        steps in steps(),
        (element, stride) in (select(&[Type::B32, Type::B64][..]), 1..3_u32),
        index in 0..4_usize,
        enabled in prop_oneof![3 => Just(Optimizations::all()), 1 => subsets()],
    ) {
        check(&steps, element, stride, index, enabled);
    }
}
