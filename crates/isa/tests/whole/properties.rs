//! No input panics, and every round trip ends where it began.

use lanefold_isa::{DecodeError, Instruction, Isa, Modifier, Opcode, Operand, Register, Target};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::recorded::{CASES, Case};

fn any_isa() -> impl Strategy<Value = Isa> {
    let all = Target::all().flat_map(|it| it.wave_sizes().map(move |wave| Isa::new(it, wave)));
    select(all.collect::<Vec<_>>())
}

fn any_case() -> impl Strategy<Value = &'static Case> {
    any::<Index>().prop_map(|index| index.get(&CASES))
}

fn any_operand() -> impl Strategy<Value = Operand> {
    prop_oneof![
        (0..1000u16, 0..5u8).prop_map(|(code, count)| Register::from_code(code, count).into()),
        any::<(u16, u8)>().prop_map(|(code, count)| Register::from_code(code, count).into()),
        (-20..70).prop_map(Operand::Immediate),
        any::<i32>().prop_map(Operand::Immediate),
        any::<u32>().prop_map(Operand::Literal),
        Just(Operand::Off),
        Just(Operand::Addresses),
    ]
}

fn any_modifier() -> impl Strategy<Value = (Modifier, i32)> {
    use Modifier::*;
    let names = &[Offset, DppControl, Dpp8, Neg, OpSel, Omod, Dmask, Dim, Th, DstSel, Format, Tfe];
    (select(names), prop_oneof![0..8, any::<i32>()])
}

/// Checks whatever the words decode to against the encoder and the parser.
fn check_words(isa: Isa, words: &[u32]) {
    assert_eq!(isa.assemble(&isa.disassemble(words)).as_deref(), Ok(words));
    let Ok((instruction, length)) = isa.decode(words) else { return };
    assert_eq!(*isa.encode(&instruction).unwrap(), words[..length]);
    assert_eq!(isa.parse(&isa.display(&instruction).to_string()), Ok(instruction));
    assert_eq!(isa.slots(&instruction).count(), instruction.operands().len());
    assert!(isa.reads(&instruction).chain(isa.writes(&instruction)).all(|it| it.count() > 0));
    assert!(isa.decode(&words[..length - 1]).is_err());
}

fn check_text(isa: Isa, text: &str) {
    match isa.assemble(text) {
        Ok(words) => check_words(isa, &words),
        Err(errors) => assert!(errors.iter().all(|error| text.get(error.span()).is_some())),
    }
    if let Ok(instruction) = isa.parse(text) {
        assert_eq!(isa.parse(&isa.display(&instruction).to_string()), Ok(instruction));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: ProptestConfig::default().cases.max(1500),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_words_round_trip(isa in any_isa(), words in vec(any::<u32>(), 0..6)) {
        check_words(isa, &words);
    }

    #[test]
    fn changed_instructions_round_trip(case in any_case(), bits in vec(0..160usize, 0..5)) {
        let mut words = case.words.clone();
        words.resize(5, 0x3c00);
        bits.iter().for_each(|bit| words[bit / 32] ^= 1 << (bit % 32));
        check_words(case.isa, &words);
    }

    #[test]
    fn changed_text_is_read_or_refused(
        case in any_case(),
        donor in any_case(),
        [from, to, start] in any::<[Index; 3]>(),
        noise in "[-|,:;/*#(). \\[\\]0-9a-x\né\u{feff}]{0,3}",
        has_donor: bool,
    ) {
        let (from, text) = (from.index(case.text.len()), case.text);
        let to = from + to.index((text.len() - from).min(4) + 1);
        let rest = if has_donor { &donor.text[start.index(donor.text.len())..] } else { &text[to..] };
        check_text(case.isa, &format!("{}{noise}{rest}", &text[..from]));
    }

    #[test]
    fn whatever_is_encoded_is_decoded(
        case in any_case(),
        changes in vec((0..6usize, any_operand()), 0..3),
        modifiers in vec(any_modifier(), 0..2),
    ) {
        let opcode = case.isa.decode(&case.words).map_or(Opcode::v_add_f32, |it| it.0.opcode());
        let old = case.isa.decode(&case.words).map_or(Instruction::new(opcode), |it| it.0);
        let mut new = Instruction::new(opcode);
        for (index, operand) in old.operands().enumerate() {
            new.push(changes.iter().find(|change| change.0 == index).map_or(operand, |it| it.1));
        }
        modifiers.into_iter().for_each(|(modifier, value)| new.set(modifier, value));
        let text = case.isa.display(&new).to_string();
        if let Ok(words) = case.isa.encode(&new) {
            let decoded = case.isa.decode(&words).map(|it| (it.0.opcode(), it.1));
            prop_assert_eq!(decoded, Ok((opcode, words.len())), "{}", text);
            prop_assert_eq!(case.isa.assemble(&text), Ok(words.to_vec()), "{}", text);
        }
    }
}

#[test]
fn the_decoder_says_what_is_wrong() {
    let isa = crate::wave32(Target::GFX1030);
    assert_eq!(isa.decode(&[]), Err(DecodeError::Truncated));
    assert_eq!(isa.decode(&[0x7e00_02ff]), Err(DecodeError::Truncated));
    assert_eq!(isa.decode(&[0xffff_ffff]), Err(DecodeError::UnknownOpcode(0xffff_ffff)));
    assert_eq!(isa.decode(&[0xbe81_0400]), Err(DecodeError::Malformed(Opcode::s_mov_b64)));
}
