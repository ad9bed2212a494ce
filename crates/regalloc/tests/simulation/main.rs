//! Random functions run on a small machine before and after allocation, and must store the same.

mod copies;
mod machine;
mod programs;

use std::cell::RefCell;

use lanefold_exec_mask::Scheme;
use lanefold_isa::{Feature, Target, WaveSize};
use lanefold_regalloc::{Allocator, Limits, check};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn configurations() -> impl Strategy<Value = (Target, WaveSize)> {
    prop::sample::select(Target::compute_configurations().collect::<Vec<_>>())
}

fn seeded() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

thread_local! {
    static REUSED: RefCell<Allocator> = RefCell::default();
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn allocation_keeps_the_meaning(
        (target, wave) in configurations(),
        choices in prop::collection::vec(any::<u16>(), 0..1500),
        scheme in prop::sample::select(&[Scheme::Restore, Scheme::Rejoin][..]),
        (vgprs, sgprs) in prop::sample::select(&[(24, 32), (24, 128), (40, 48), (256, 128)][..]),
    ) {
        let mut function = programs::generate(target, wave, &choices);
        lanefold_exec_mask::run(&mut function, scheme)?;
        function.validate_structure()?;
        let expected = machine::run(&function);

        // Aligned tuples of an odd size leave gaps, among whole-wave values too.
        let vgprs = if target.has(Feature::AlignedTuples) { vgprs.max(32) } else { vgprs };
        let limits = Limits::default().vgprs(vgprs).sgprs(sgprs);
        let mut with_reused_allocator = function.clone();
        Allocator::new().run(&mut function, limits)?;
        REUSED.with_borrow_mut(|allocator| allocator.run(&mut with_reused_allocator, limits))?;
        prop_assert!(with_reused_allocator == function, "an allocator remembers an earlier function");
        function.validate_structure()?;
        let result = check(&function);
        prop_assert!(result.is_ok(), "{result:?}\n{function}");
        lanefold_ssa_elim::run(&mut function).unwrap();
        function.validate_structure()?;
        prop_assert!(machine::run(&function) == expected, "{function}");

        let resources = function.resources();
        let reserved = target.reserved_sgprs(resources.scratch_bytes > 0);
        prop_assert!(resources.vgprs.max(resources.accumulators) <= vgprs);
        prop_assert!(resources.sgprs + reserved <= sgprs);
    }
}
