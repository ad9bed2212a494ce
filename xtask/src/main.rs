//! The project's own chores. `docs/testing.md` describes them.

mod bench;
mod cross_check;
mod cts;
mod fuzz;
mod install;
mod isa;
mod layering;
mod semver;
mod test_all;
mod tools;

use clap::Parser;

/// The project's own chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every check and test that needs only Rust
    TestAll,
    /// Run the checks that need outside tools or data
    CrossCheck(cross_check::Arguments),
    /// Run a sample of the Vulkan CTS on the driver
    Cts(cts::Arguments),
    /// Install the command, the Vulkan driver and its manifest
    Install(install::Arguments),
    /// Derive the instruction tables from llvm-mc
    IsaTables,
    /// Record a sample of llvm-mc's answers for the tests
    IsaSample,
    /// Check that the offered crates' APIs have only grown since a release
    Semver(semver::Arguments),
    /// Measure lanefold beside Mesa's ACO
    Bench(bench::Arguments),
    /// Look for faults with random programs and mutated inputs
    Fuzz(fuzz::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Semver(arguments) => semver::run(&arguments),
        Task::IsaTables => isa::write_tables(),
        Task::IsaSample => isa::write_sample(),
        Task::Fuzz(arguments) => fuzz::run(&arguments),
        Task::TestAll => test_all::run(),
        Task::CrossCheck(arguments) => cross_check::run(&arguments),
        Task::Cts(arguments) => cts::run(&arguments),
        Task::Install(arguments) => install::run(&arguments),
        Task::Bench(arguments) => bench::run(&arguments),
    }
}
