//! The shaders that are measured.

use std::path::Path;

use anyhow::{Context, ensure};
use walkdir::WalkDir;

/// A SPIR-V module of a corpus.
pub struct Module {
    /// Its path in the corpus, such as `vello/coarse.comp.spv`.
    pub name: String,
    /// Its contents.
    pub words: Vec<u32>,
}

impl Module {
    /// The folder that it is in.
    pub fn application(&self) -> &str {
        self.name.split_once('/').map_or("", |(application, _)| application)
    }

    /// Whether it is named like a vertex shader.
    pub fn is_vertex(&self) -> bool {
        self.name.ends_with(".vert.spv")
    }

    /// The name under which the peer writes its listing.
    pub fn listing_name(&self) -> String {
        self.name.trim_end_matches("pv").replace('/', "-")
    }
}

/// The modules, one folder down, whose names contain `only`.
pub fn read(folder: &Path, only: &str) -> anyhow::Result<Vec<Module>> {
    let mut modules = Vec::new();
    for entry in WalkDir::new(folder).min_depth(2).max_depth(2).sort_by_file_name() {
        let path = entry?.into_path();
        let name = path.strip_prefix(folder)?.to_string_lossy().into_owned();
        if name.ends_with(".spv") && name.contains(only) {
            let bytes = std::fs::read(&path).with_context(|| format!("cannot read {name}"))?;
            let words = lanefold::spirv_words(&bytes)?;
            modules.push(Module { name, words });
        }
    }
    ensure!(!modules.is_empty(), "{} holds no APPLICATION/*{only}*.spv", folder.display());
    Ok(modules)
}

/// The corpus in the folder that `LANEFOLD_CORPUS` names, if that is set.
pub fn from_environment() -> anyhow::Result<Option<Vec<Module>>> {
    std::env::var_os("LANEFOLD_CORPUS").map(|folder| read(folder.as_ref(), "")).transpose()
}
