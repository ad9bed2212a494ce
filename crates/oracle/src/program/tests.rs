//! The interpreter on programs whose outcomes were worked out by hand, and the generator's yield.

use std::collections::HashSet;

use spirv::{BuiltIn, GlslStd450Op, GroupOperation, Op, Scope};

use super::layout::{Layout, Rule};
use super::place::{Contents, Place, Storage};
use super::shape::Shape;
use super::stage::Stage;
use super::tree::{Exit, Function, Induction, Kind, Node, Program, SwitchCase};
use crate::assembler::Type;
use crate::buffer::Byte;
use crate::instruction;
use crate::scalar::ScalarType;
use crate::stop::Stop;
use crate::triangle::Triangle;

const FOUR_LANES: Stage = Stage::Compute { size: [4, 1], groups: 1 };

/// It covers the first three pixels of the top row, and the first of the next.
const TWO_QUADS: Stage = Stage::Fragment(Triangle { origin: [0, 0], legs: [4, 2] });

/// A word for each invocation's result, and four more at a device address and in a buffer.
fn places() -> [Place; 3] {
    [(Storage::Ssbo, 1), (Storage::DeviceAddress, 4), (Storage::ReadOnlySsbos, 4)].map(
        |(storage, count)| Place {
            storage,
            shape: Shape::UINT.repeated(count),
            layout: Layout { rule: Rule::Std430, is_row_major: false, is_padded: false },
            qualifier: None,
            contents: Contents::Zero,
        },
    )
}

fn place(index: usize, owner: Node) -> Node {
    Node::value(Kind::Place(index), places()[index].pointer(), [owner])
}

/// The word that each invocation leaves in its record, which starts as 99, if it is known.
fn results(stage: Stage, statements: Vec<Node>) -> Result<Vec<Option<u64>>, Stop> {
    let body = Node::block([vec![record(Node::uint(99))], statements].concat());
    let program = Program {
        stage,
        host: None,
        is_strict: false,
        places: places().into(),
        images: Vec::new(),
        textures: Vec::new(),
        functions: vec![Function { result: None, parameters: Vec::new(), body }],
    };
    let buffer = &program.run(64)?.1.buffers[0];
    let owners = stage.owners(Storage::Ssbo) as usize;
    let word =
        |owner| buffer.get(owner * buffer.bytes.len() / owners, ScalarType::Int(32)).bits().ok();
    Ok((0..owners).map(word).collect())
}

fn record(value: Node) -> Node {
    place(0, Node::invocation_index()).store(value)
}

fn in_lane(lane: u32, statement: Node) -> Node {
    let condition = Node::op(Op::IEqual, Type::BOOL, [Node::invocation_index(), Node::uint(lane)]);
    Node::statement(Kind::If, [condition, statement, Node::block([])])
}

fn active_lanes() -> Node {
    let [scope, reduce] =
        [Node::fixed(Scope::Subgroup as u32), Node::literal(GroupOperation::Reduce as u32)];
    Node::op(Op::GroupNonUniformIAdd, Type::UINT, [scope, reduce, Node::uint(1)])
}

#[test]
fn lanes_reconverge_at_the_end_of_a_construct() {
    let inside = in_lane(1, record(active_lanes()));
    assert_eq!(results(FOUR_LANES, vec![inside.clone()]), Ok([99, 1, 99, 99].map(Some).into()));
    assert_eq!(results(FOUR_LANES, vec![inside, record(active_lanes())]), Ok(vec![Some(4); 4]));
}

#[test]
fn a_lane_counts_only_in_the_iterations_that_it_runs() {
    let body = Node::block([
        record(active_lanes()),
        in_lane(2, Node::statement(Kind::Exit(Exit::Break), [])),
    ]);
    let counted_loop = Node::statement(
        Kind::Loop(Induction::PLAIN),
        [Node::invocation_index(), body, Node::block([])],
    );
    assert_eq!(results(FOUR_LANES, vec![counted_loop]), Ok([99, 3, 3, 1].map(Some).into()));
}

#[test]
fn a_case_falls_into_the_next() {
    let cases = [(0, true), (1, false), (2, false)]
        .map(|(value, falls_through)| SwitchCase { values: vec![value], falls_through });
    let children =
        [Node::invocation_index(), Node::block([]), record(Node::uint(5)), record(Node::uint(6))];
    let switch = Node::statement(Kind::Switch(cases.into()), children);
    assert_eq!(results(FOUR_LANES, vec![switch]), Ok([5, 5, 6, 99].map(Some).into()));
}

#[test]
fn a_demoted_lane_still_feeds_derivatives_and_a_discarded_one_does_not() {
    let x = Node::value(Kind::BuiltIn(BuiltIn::FragCoord), Type::FLOAT.times(4), []).component(0);
    let derivative =
        record(Node::op(Op::ConvertFToU, Type::UINT, [Node::op(Op::DPdxFine, Type::FLOAT, [x])]));
    let top_row = |op| {
        let end = in_lane(1, Node::statement(Kind::Op(op), []));
        results(TWO_QUADS, vec![end, derivative.clone()]).map(|words| words[..3].to_vec())
    };
    assert_eq!(top_row(Op::DemoteToHelperInvocation), Ok(vec![Some(1), Some(99), Some(1)]));
    assert_eq!(top_row(Op::Kill), Ok(vec![None, Some(99), Some(1)]));
}

#[test]
fn races_and_branches_on_unknown_values_have_no_outcome() {
    let first = place(0, Node::uint(0)).load();
    assert!(matches!(results(FOUR_LANES, vec![record(first.clone())]), Err(Stop::Undefined(..))));
    let between_barriers = Node::value(Kind::BetweenBarriers, Type::UINT, [first]);
    assert_eq!(results(FOUR_LANES, vec![record(between_barriers)]), Ok(vec![Some(99); 4]));

    let quotient = Node::op(Op::UDiv, Type::UINT, [Node::uint(6), Node::invocation_index()]);
    assert_eq!(
        results(FOUR_LANES, vec![record(quotient.clone())]),
        Ok(vec![None, Some(6), Some(3), Some(2)])
    );
    let counted_loop =
        Node::statement(Kind::Loop(Induction::PLAIN), [quotient, Node::block([]), Node::block([])]);
    assert!(matches!(results(FOUR_LANES, vec![counted_loop]), Err(Stop::Indeterminate(_))));
}

#[test]
fn only_an_address_may_step_out_of_its_array() {
    let step = |index, owner, distance: i32| {
        let start = place(index, owner).element(Node::uint(1));
        Node::op(Op::PtrAccessChain, start.shape().clone(), [start, Node::uint(distance as u32)])
    };
    let read = |index, distance| {
        results(FOUR_LANES, vec![record(step(index, Node::uint(0), distance).load())])
    };
    assert_eq!([read(1, 3), read(2, 2), read(2, -1)], [(); 3].map(|()| Ok(vec![Some(0); 4])));
    assert!(matches!(
        [read(2, 3), read(2, -2)],
        [Err(Stop::Undefined(..)), Err(Stop::Undefined(..))]
    ));

    let first = place(1, Node::invocation_index()).element(Node::uint(0));
    let statements = vec![
        step(1, Node::invocation_index(), -1).store(Node::invocation_index()),
        record(first.load()),
    ];
    assert_eq!(results(FOUR_LANES, statements), Ok([0, 1, 2, 3].map(Some).into()));
}

#[test]
fn the_bits_of_an_address_are_unknown() {
    let bits = Node::op(
        Op::ConvertPtrToU,
        Type::UINT.of(ScalarType::Int(64)),
        [place(1, Node::invocation_index())],
    );
    assert_eq!(
        results(FOUR_LANES, vec![record(Node::op(Op::UConvert, Type::UINT, [bits]))]),
        Ok(vec![None; 4])
    );
}

#[test]
fn a_determinant_is_known_only_if_it_is_exact() {
    let determinant = |entries: [[f64; 2]; 2]| {
        let column = Type::FLOAT.times(2);
        let columns = entries.map(|it| {
            Node::op(Op::CompositeConstruct, column, it.map(|it| Node::float(Type::FLOAT, it)))
        });
        let matrix = Node::op(Op::CompositeConstruct, Shape::Matrix(column, 2), columns);
        let value = Node::value(Kind::Glsl(GlslStd450Op::Determinant), Type::FLOAT, [matrix]);
        results(FOUR_LANES, vec![record(Node::op(Op::ConvertFToU, Type::UINT, [value]))])
            .map(|words| words[0])
    };
    assert_eq!(determinant([[4.0, 2.0], [3.0, 5.0]]), Ok(Some(14)));
    assert_eq!(determinant([[4.1, 2.0], [3.0, 5.1]]), Ok(None));
}

#[test]
fn programs_use_every_feature_and_leave_little_unknown() {
    let (mut ops, mut known, mut unknown) = (HashSet::new(), 0, 0);
    for seed in 0..120 {
        let (_, case, outcome) = Program::generate(seed, 64).unwrap();
        ops.extend(instruction::split(&case.module).unwrap().iter().map(|it| it.op));
        known += outcome.known_changes(&case);
        unknown +=
            outcome.buffers[0].bytes.iter().filter(|byte| matches!(byte, Byte::Unknown(_))).count();
    }
    assert!(unknown * 10 < known, "{unknown} bytes are unknown, and {known} known");
    let features = [
        Op::LoopMerge,
        Op::Switch,
        Op::FunctionCall,
        Op::Kill,
        Op::DemoteToHelperInvocation,
        Op::DPdxFine,
        Op::ImageSampleImplicitLod,
        Op::GroupNonUniformBallot,
        Op::ControlBarrier,
        Op::AtomicIAdd,
        Op::MatrixTimesMatrix,
        Op::CopyLogical,
        Op::CompositeInsert,
        Op::PtrAccessChain,
        Op::ConvertUToPtr,
        Op::ImageWrite,
        Op::ImageTexelPointer,
    ];
    assert_eq!(Vec::from_iter(features.iter().filter(|op| !ops.contains(op))), [&Op::Nop; 0]);
}

#[test]
fn shrinking_keeps_only_what_is_needed() {
    let has_switch = |program: &Program| program.to_string().contains("switch");
    let program =
        (0..).map(|seed| Program::generate(seed, 64).unwrap().0).find(has_switch).unwrap();
    let shrunk = program.shrink(has_switch);
    assert!(has_switch(&shrunk) && shrunk.nodes().count() < 30, "{shrunk}");
}
