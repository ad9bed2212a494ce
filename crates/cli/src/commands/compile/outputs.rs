//! The names of a batch's outputs.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use crate::arguments::usage_error;
use crate::batch::Input;
use crate::files::canonical_path;
use crate::loader::stage_named;

/// A file in `folder` for each input. Inputs that would share one keep more of their paths.
pub(super) fn in_folder(folder: &Path, inputs: &[Input], extension: &str) -> Vec<PathBuf> {
    let names: Vec<_> = inputs.iter().map(|it| short_name(&it.relative, extension)).collect();
    let mut paths_by_name = HashMap::<_, Vec<_>>::new();
    for (name, input) in names.iter().zip(inputs) {
        paths_by_name.entry(name).or_default().push(&*input.path);
    }
    let output = |(name, input): (_, &Input)| match &paths_by_name[name][..] {
        [_] => folder.join(name),
        colliding => {
            folder.join(distinct_part(&input.path, colliding)).with_added_extension(extension)
        }
    };
    names.iter().zip(inputs).map(output).collect()
}

/// Refuses outputs that would take the place of an input, or of each other.
pub(super) fn check(inputs: &[Input], outputs: &[PathBuf]) -> anyhow::Result<()> {
    let mut taken: HashMap<_, _> =
        inputs.iter().map(|it| (canonical_path(&it.path), "an input")).collect();
    for (input, output) in inputs.iter().zip(outputs) {
        if let Some(overwritten) = taken.insert(canonical_path(output), "another output") {
            let (input, output) = (input.path.display(), output.display());
            return Err(usage_error(format_args!(
                "the output of {input}, {output}, would take the place of {overwritten}; \
                 rename one, or change -o"
            )));
        }
    }
    Ok(())
}

/// The stage in a name like blur.frag stays, so that blur.vert gets another file.
fn short_name(input: &Path, extension: &str) -> PathBuf {
    match input.extension().and_then(|it| stage_named(it.to_str()?)).is_some() {
        true => input.with_added_extension(extension),
        false => input.with_extension(extension),
    }
}

/// The part of `path` below the deepest folder that holds all `colliding`.
fn distinct_part(path: &Path, colliding: &[&Path]) -> PathBuf {
    let folder_of = |file: &Path| canonical_path(&Path::new(".").join(file).with_file_name(""));
    let (own, folders) =
        (folder_of(path), Vec::from_iter(colliding.iter().map(|it| folder_of(it))));
    let common = own.ancestors().find(|above| folders.iter().all(|it| it.starts_with(above)));
    let below = own.components().skip(common.map_or(0, |it| it.components().count()));
    let names = below.filter(|part| matches!(part, Component::Normal(_)));
    PathBuf::from_iter(names).join(path.file_name().unwrap_or_default())
}
