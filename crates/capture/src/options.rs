//! The compiler's options as JSON.

use std::path::{Path, PathBuf};

use lanefold::{Options, Target};
use serde_json::{Map, Value};

/// Where a dump has the options of the shader at `path`.
pub fn beside(path: &Path) -> PathBuf {
    path.with_extension("options.json")
}

/// Reads options. `target` takes the place of the one that they name, if any.
pub fn parse(json: &str, target: Option<Target>) -> serde_json::Result<Options> {
    let mut fields: Map<_, _> = serde_json::from_str(json)?;
    fields.extend(target.map(|target| ("target".to_owned(), target.name().into())));
    serde_json::from_value(fields.into())
}

/// The fields in which `options` differ from `base`.
pub(crate) fn changes(base: &Options, options: &Options) -> Map<String, Value> {
    let (base, mut changes) = (fields(base), fields(options));
    changes.retain(|name, value| base.get(name) != Some(value));
    changes
}

fn fields(options: &Options) -> Map<String, Value> {
    let fields = serde_json::to_value(options).and_then(serde_json::from_value);
    fields.expect("a pipeline's options fit in a JSON object")
}
