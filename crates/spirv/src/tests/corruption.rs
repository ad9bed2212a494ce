//! Corrupted modules give an error or well-formed `hir`, and never a panic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::flow::{EARLY_RETURN, FALLTHROUGH_SWITCH, SELECTED_IMAGE, SWAPPING_LOOP};
use super::interface::WIDE_INPUTS;
use super::translate_and_validate;
use crate::Options;

fn samples() -> Vec<Vec<u32>> {
    let modules = [SWAPPING_LOOP, FALLTHROUGH_SWITCH, EARLY_RETURN, SELECTED_IMAGE, WIDE_INPUTS];
    modules.map(super::TestModule::words).into()
}

/// What to put in place of a word, of which the low half is an opcode, an id or a small number.
fn corruption() -> impl Strategy<Value = (Index, u32, u32)> {
    let keep = select([0, 0xffff_0000].as_slice());
    (any::<Index>(), keep, prop_oneof![6 => 0..40_u32, 3 => 0..400_u32, 1 => any::<u32>()])
}

proptest! {
    #![proptest_config(Config { cases: 10_000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn changed_words_never_give_ill_formed_code(
        mut words in select(samples()),
        changes in prop::collection::vec(corruption(), 1..3),
        optimize: bool,
    ) {
        for (place, keep, new) in changes {
            let word = place.get_mut(&mut words);
            *word = *word & keep | new;
        }
        if let Err(error) = translate_and_validate(&words, Options { optimize, ..Options::default() }) {
            prop_assert!(error.word_offset().is_none_or(|offset| offset <= words.len()));
        }
    }
}

#[test]
fn a_module_that_is_truncated_is_refused() {
    for words in samples() {
        for len in 0..words.len() {
            assert!(crate::translate(&words[..len], &Options::default()).is_err(), "{len} words");
        }
    }
}
