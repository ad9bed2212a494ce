//! `cargo xtask cross-check`: the checks that need outside tools or data, a module each.

mod clients;
mod conformance;
mod corpus;
mod hsa;
mod kernels;
mod matrices;
mod reference;
mod rules;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, ensure};
use lanefold::Target;

use crate::tools::Tool;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder of Amber scripts
    #[arg(long, value_name = "DIR")]
    conformance: Option<PathBuf>,
    /// The folder of SPIR-V modules, with a folder for each application
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Have the part `corpus` take only the configurations of these chips
    #[arg(long, value_name = "CHIP", value_delimiter = ',')]
    target: Vec<Target>,
    /// Run only these parts
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<String>,
    /// Try more encodings, compare modules on every configuration, and measure what each workaround
    /// costs
    #[arg(long)]
    exhaustive: bool,
}

impl Arguments {
    fn conformance(&self) -> anyhow::Result<&Path> {
        self.conformance.as_deref().context("give the folder of scripts with --conformance")
    }

    fn corpus(&self) -> anyhow::Result<&Path> {
        self.corpus.as_deref().context("give the folder of modules with --corpus")
    }
}

/// A check, and the tools that it needs.
struct Part {
    name: &'static str,
    tools: &'static [Tool],
    run: fn(&Arguments) -> anyhow::Result<()>,
}

const PARTS: &[Part] = &[
    Part { name: "isa", tools: &[Tool::LLVM_MC], run: |it| crate::isa::check(it.exhaustive) },
    Part { name: "corpus", tools: &[Tool::LLVM_MC, Tool::LLVM_OBJDUMP], run: corpus::run },
    Part { name: "rules", tools: &[], run: rules::run },
    Part { name: "conformance", tools: &[Tool::GLSLANG, Tool::SPIRV_AS], run: conformance::run },
    Part { name: "hsa", tools: hsa::TOOLS, run: hsa::run },
    Part { name: "matrices", tools: matrices::TOOLS, run: matrices::run },
    Part { name: "kernels", tools: &[Tool::CLANG, Tool::LLD], run: kernels::run },
    Part { name: "reference", tools: &[], run: reference::run },
    Part { name: "clients", tools: clients::TOOLS, run: clients::run },
];

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let names: Vec<_> = PARTS.iter().map(|part| part.name).collect();
    for name in &arguments.only {
        ensure!(names.contains(&name.as_str()), "`{name}` is not one of {}", names.join(", "));
    }
    let chosen =
        |part: &&Part| arguments.only.is_empty() || arguments.only.iter().any(|it| it == part.name);
    let parts = PARTS.iter().filter(chosen);
    parts.clone().flat_map(|part| part.tools).try_for_each(|tool| tool.require())?;

    let mut failed = Vec::new();
    for part in parts {
        let start = Instant::now();
        println!("== {}", part.name);
        if let Err(error) = (part.run)(arguments) {
            println!("error: {error:#}");
            failed.push(part.name);
        }
        println!("== {} took {:.0?}", part.name, start.elapsed());
    }
    ensure!(failed.is_empty(), "these parts failed: {}", failed.join(", "));
    Ok(())
}
