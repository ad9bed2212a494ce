//! The crates form a strict stack.

use anyhow::{Context, ensure};
use cargo_metadata::{DependencyKind, MetadataCommand};

/// Which of our crates a crate may depend on.
#[derive(Clone, Copy)]
enum Needs {
    /// Any that stands before it in [`STACK`].
    Earlier,
    /// These alone, so that it is usable alone or can judge the others.
    Only(&'static [&'static str]),
}

use Needs::{Earlier, Only};

const STACK: &[(&str, Needs)] = &[
    ("entity", Only(&[])),
    ("isa", Only(&[])),
    ("ir", Earlier),
    ("cfg", Earlier),
    ("legalize", Earlier),
    ("wqm", Earlier),
    ("exec-mask", Earlier),
    ("ssa-elim", Earlier),
    ("regalloc", Earlier),
    ("tune", Earlier),
    ("object", Only(&["isa"])),
    ("emu", Only(&["isa", "object"])),
    ("emit", Earlier),
    // What stands later, the front end, is thus no part of the back end.
    ("backend", Earlier),
    ("hir", Only(&["entity"])),
    ("rays", Only(&["isa", "object", "hir"])),
    ("spirv", Only(&["entity", "hir", "rays"])),
    ("stages", Only(&["isa", "object", "hir", "rays"])),
    ("isel", Earlier),
    ("lanefold", Earlier),
    ("runtime", Only(&["isa", "object", "emu", "lanefold"])),
    // It reaches the emulator only through the runtime.
    ("amber", Only(&["entity", "isa", "lanefold", "runtime"])),
    ("capture", Only(&["isa", "ir", "cfg", "object", "lanefold", "runtime"])),
    ("cli", Earlier),
    // It stands after the command, which finds it at run time and does not link it.
    ("vulkan", Only(&["isa", "object", "lanefold", "runtime", "capture"])),
    ("oracle", Only(&[])),
    ("tests", Earlier),
    ("benches", Earlier),
    ("stopwatch", Only(&[])),
    ("xtask", Earlier),
];

pub(crate) fn check() -> anyhow::Result<()> {
    let metadata =
        MetadataCommand::new().current_dir(crate::tools::workspace()).no_deps().exec()?;
    for package in &metadata.packages {
        let level = level_of(&package.name)?;
        for dependency in package.dependencies.iter().filter(|it| it.path.is_some()) {
            let below = level_of(&dependency.name)?;
            let allowed = match STACK[level].1 {
                Only(names) if dependency.kind == DependencyKind::Normal => {
                    names.contains(&STACK[below].0)
                }
                _ => below < level,
            };
            ensure!(allowed, "{} must not depend on {}", package.name, dependency.name);
        }
    }
    println!("layering: {} crates stand in order", metadata.packages.len());
    Ok(())
}

fn level_of(package: &str) -> anyhow::Result<usize> {
    let name = package.strip_prefix("lanefold-").unwrap_or(package);
    let level = STACK.iter().position(|&(other, _)| other == name);
    level.with_context(|| format!("{package} has no place in the stack"))
}
