//! The time of each pass, within whole compilations for gfx1030.
//!
//! `cargo bench -p lanefold-benches --bench passes [-- PASS]`. It compiles a generated shader of
//! each shape or, with `LANEFOLD_CORPUS` set to a folder, the modules there.

mod shapes;

use criterion::{Criterion, SamplingMode};
use lanefold::{Compiler, Options, Pass, Target};
use lanefold_benches::{corpus, timing};

use self::shapes::Shape;

/// How large the generated shaders are.
const COUNT: u32 = 50;

fn main() -> anyhow::Result<()> {
    let (workload, modules): (_, Vec<_>) = match corpus::from_environment()? {
        Some(corpus) => ("corpus", corpus.into_iter().map(|module| module.words).collect()),
        None => ("generated", Shape::ALL.map(|shape| shape.module(COUNT)).into()),
    };
    let (mut compiler, options) = (Compiler::new(), Options::new(Target::GFX1030));
    for module in &modules {
        compiler.compile(module, &options)?;
    }

    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group(workload);
    group.sampling_mode(SamplingMode::Flat);
    for pass in Pass::all().map(Some).chain([None]) {
        let mut time = |module: &Vec<u32>| {
            let times =
                timing::time(&mut compiler, module, &options, 1).expect("it compiled before");
            pass.map_or(times.total, |pass| times.of(pass))
        };
        group.bench_function(pass.map_or("all", Pass::name), |bencher| {
            bencher.iter_custom(|iterations| {
                (0..iterations).flat_map(|_| &modules).map(&mut time).sum()
            });
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
