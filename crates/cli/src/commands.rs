//! The subcommands, a module each.

mod asm;
mod compile;
mod completions;
mod disasm;
mod report;
mod run;
mod stats;
mod targets;
mod vulkan;

/// How a command ended that has already said all there is to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Success,
    Failure,
    /// With the exit status of the program that it ran.
    Status(u8),
}

impl Outcome {
    pub(crate) fn of(success: bool) -> Self {
        if success { Self::Success } else { Self::Failure }
    }
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Compile shaders to code objects, machine code, assembly or IR
    Compile(compile::Arguments),
    /// Show each shader's size, registers, occupancy and compile time
    Stats(stats::Arguments),
    /// Explain a shader on one HTML page
    Report(report::Arguments),
    /// Compile the shaders of Amber scripts, run them on the emulator and check the results
    Run(run::Arguments),
    /// Run a Vulkan program, with an emulated chip as its only device
    Vulkan(vulkan::Arguments),
    /// Turn assembly in LLVM's syntax into bare machine code
    Asm(asm::Arguments),
    /// Turn bare machine code or a code object into assembly
    Disasm(disasm::Arguments),
    /// List the chips that --target takes
    Targets(targets::Arguments),
    /// Print a shell's completions
    Completions(completions::Arguments),
}

impl Command {
    pub(crate) fn run(self, definition: fn() -> clap::Command) -> anyhow::Result<Outcome> {
        match self {
            Self::Run(arguments) => run::run(&arguments),
            Self::Compile(arguments) => compile::run(&arguments),
            Self::Stats(arguments) => stats::run(&arguments),
            Self::Report(arguments) => report::run(&arguments),
            Self::Vulkan(arguments) => vulkan::run(&arguments),
            Self::Asm(arguments) => asm::run(&arguments),
            Self::Disasm(arguments) => disasm::run(&arguments),
            Self::Targets(arguments) => targets::run(&arguments),
            Self::Completions(arguments) => completions::run(&arguments, definition()),
        }
    }
}
