//! Tests of the crate as a whole: random programs against plain evaluation, and known patterns.

mod arithmetic;
mod copies;
mod memory;
mod passes;
mod pipeline;
mod programs;
mod text;
mod wave;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::*;

/// The lanes of a test's wave and workgroup.
const LANES: usize = 4;

/// The same cases in every run. `PROPTEST_CASES` asks for more.
fn seeded(cases: u32) -> Config {
    let cases =
        if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    let rng_seed = RngSeed::Fixed(1);
    Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 20_000,
        ..Config::default()
    }
}

/// Sets of optimizations: one alone, all but one, or any.
fn subsets() -> impl Strategy<Value = Optimizations> {
    let one = || select(Vec::from_iter(Optimizations::all()));
    let any_set = any::<u16>().prop_map(Optimizations::from_bits_truncate);
    prop_oneof![one(), one().prop_map(Optimizations::complement), any_set]
}

fn options_with(optimizations: Optimizations) -> Options {
    Options { optimizations, ..Options::default() }
}

/// Finishes a compute shader with one storage buffer, and prepares it.
fn prepared(b: Builder, options: &Options) -> (Shader, Analysis) {
    let (workgroup_size, push_constant_bytes) = ([LANES as u32, 1, 1], 64);
    let [half, single, double] = [Type::B16, Type::B32, Type::B64].map(|ty| b.float_mode(ty));
    let floats = FloatControls { half, single, double };
    let mut interface =
        Interface { floats, workgroup_size, push_constant_bytes, ..Interface::default() };
    let kind = ResourceKind::StorageBuffer;
    interface.resources.push(Resource {
        name: String::new(),
        set: 0,
        binding: 0,
        kind,
        count: Some(1),
    });
    let built = b.finish(interface);
    validate(&built).unwrap_or_else(|error| panic!("as built, {error}\n{}", built.body));
    text::assert_round_trip(&built);
    let (shader, analysis) = prepare(built, options);
    validate(&shader).unwrap_or_else(|error| panic!("as prepared, {error}\n{}", shader.body));
    text::assert_round_trip(&shader);
    (shader, analysis)
}

/// Loads the `index`th of the test's inputs, which all lanes share.
fn input(b: &mut Builder, ty: Type, index: usize) -> Value {
    let offset = b.u32(index as u32 * 8);
    b.load(Access::new(Space::Push, ty, 1), None, offset)[0]
}

/// Adds `value` to the lane's results.
fn report(b: &mut Builder, value: Value) {
    let (zero, resource) = (b.u32(0), ResourceId::new(0));
    let buffer = b.descriptor(Descriptor { resource, sampler: false, non_uniform: false }, zero);
    let access = Access::new(Space::Buffer, b.type_of(value), 1);
    b.store(Access { flags: AccessFlags::VOLATILE, ..access }, Some(buffer), zero, &[value]);
}
