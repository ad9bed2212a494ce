//! The printer and the parser. Every generated program of the other tests makes the round trip too.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::seeded;
use crate::*;

/// Every directive and kind of instruction, as the printer writes them.
const EVERYTHING: &str = include_str!("everything.hir");
/// Likewise, those of the later stages and their plumbing.
const STAGES: &str = include_str!("stages.hir");

/// Checks that the text of `shader` parses to the same interface and instructions.
pub(super) fn assert_round_trip(shader: &Shader) {
    let text = shader.to_string();
    let parsed: Shader = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(format!("{:?}", parsed.interface), format!("{:?}", shader.interface));
    assert!(parsed.body.arrays.values().eq(shader.body.arrays.values()), "{text}");
    assert_eq!(parsed.body.files, shader.body.files);
    assert!(instructions(&parsed.body).eq(instructions(&shader.body)), "{text}");
}

/// An operand: a literal's operation and type, or how far before its user it is defined.
type Operand = Result<(Op, Type), isize>;

/// The instructions of `body`, in terms that do not depend on the order of its literals.
fn instructions(
    body: &Body,
) -> impl Iterator<Item = (Op, Type, bool, Option<SourceLine>, Vec<Operand>)> {
    let is_literal =
        |value: Value| matches!(body[value].op, Op::Const(_) | Op::Undef | Op::Array(_));
    body.values().filter(move |&value| !is_literal(value)).map(move |value| {
        let Inst { mut op, ty, mut exact, mut line, .. } = body[value];
        match &mut op {
            Op::Exit(scope) => *scope = Value::new(value.index() - scope.index()),
            Op::Else | Op::Result(_) => (exact, line) = (false, None),
            _ => {}
        }
        let args = body.args(value).iter().map(|&arg| match is_literal(arg) {
            true => Ok((body[arg].op, body[arg].ty)),
            false => Err(value.index() as isize - arg.index() as isize),
        });
        (op, ty, exact, line.map(|id| body.lines[id]), args.collect())
    })
}

#[test]
fn every_construct_prints_as_it_was_parsed() {
    for text in [EVERYTHING, STAGES] {
        let shader: Shader = text.parse().unwrap();
        assert_eq!(shader.to_string(), text);
        assert_round_trip(&shader);
    }
}

#[test]
fn defaults_are_filled_in_and_nothing_is_folded() {
    let text = "
        %sum = iadd 1, -1        ; a comment
        %less = flt %sum, 1.5
        if %less
            %a, _, %c: b16 = load push 0
        end_if
        store workgroup %sum, -2.0:b16, 0x10:b16";
    let expected = "\
.shader compute
%0: b32 = iadd 1, 0xffffffff
%1: bool = flt %0, 1.5
if %1
  %2: b16, _, %3: b16 = load push 0
end_if
store workgroup %0, 0xc000:b16, 16:b16
";
    assert_eq!(text.parse::<Shader>().unwrap().to_string(), expected);
}

#[test]
fn errors_name_their_line() {
    for (text, expected) in [
        ("\n%a = imadd 1, 2", "line 2: expected an operation, found `imadd`"),
        ("%a = not %b", "line 1: `%b` is not defined"),
        ("%a = not 1\n%a = not 2", "line 2: `%a` is defined twice"),
        ("%a = not 256:b8", "line 1: expected a value or a b8 constant, found `256`"),
        ("%a = iadd 1, 2:b64", "line 1: the types do not fit the operation"),
        ("%a = iadd 1 2", "line 1: expected the end of the line, found `2`"),
        ("%a, %b = not 1", "line 1: this operation has 1 results, not 2"),
        ("%a, %b: b32 = iadd_carry 1, 2", "line 1: the types do not fit the operation"),
        (
            ".resource storage_buffer\n%s = scope\nloop\n%d = descriptor resource0 0\n\
 if true\nexit %s\nend_if\nend_loop\nend_scope\n%n = buffer_size %d",
            "line 10: a descriptor is used after its loop",
        ),
        ("%a = workgroup_id(3)", "line 1: an axis, a component or a lane is out of range"),
        ("%a = descriptor resource0 0", "line 1: no such resource"),
        ("%a = not 1\n%b = load private array0, 0", "line 2: no such array"),
        (".array 4\n%a = load buffer array0, 0", "line 2: the base does not fit the address space"),
        ("%a = not 1 @0:1", "line 1: there is no file 0"),
        (".shader hull", "line 1: expected a stage, found `hull`"),
        (".stage", "line 1: there is no directive `.stage`"),
        ("if true\n\nscope\nend_scope", "line 1: this construct never ends"),
        ("loop\n%i = phi 0, %next\nend_loop", "line 2: `%next` is not defined"),
        (
            "if true\n%a = not 1\nend_if\n%b = not %a",
            "line 4: an operand does not dominate its use",
        ),
        ("image load 2d undef:descriptor, 0", "line 1: every operand but the image needs a label"),
        (
            "image load 2d undef:descriptor, lod: 0, 1",
            "line 1: `lod` has the wrong number of operands",
        ),
    ] {
        assert_eq!(text.parse::<Shader>().unwrap_err().to_string(), expected);
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    /// Words are deleted, copied from elsewhere, or replaced by noise.
    #[test]
    fn damaged_text_gives_an_error_or_a_valid_shader(
        edits in vec((any::<Index>(), any::<Index>(), prop::option::weighted(0.3, "[%_,:=@\"\\\\()é\n0-9.x -]{0,3}")), 1..3),
    ) {
        let mut words: Vec<&str> = EVERYTHING.split_inclusive([' ', '\n', '(', '=', ':']).collect();
        for (to, from, noise) in &edits {
            let word = noise.as_deref().unwrap_or(*from.get(&words));
            *to.get_mut(&mut words) = word;
        }
        let text = words.concat();
        match text.parse::<Shader>() {
            Ok(shader) => {
                assert_round_trip(&shader);
                assert_eq!(validate(&prepare(shader, &Options::default()).0), Ok(()));
            }
            Err(error) => assert!((1..=text.lines().count()).contains(&error.line)),
        }
    }
}
