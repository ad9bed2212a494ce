//! Choosing one of a module's entry points.

use spirv::ExecutionModel;

use crate::error::{Error, ErrorKind, Result, invalid};
use crate::module::{EntryPoint, Module};

/// How many entry points an error lists.
const LISTED: usize = 16;

/// The suffixes that tell entry points of one name apart.
const STAGES: [(&str, ExecutionModel); 3] = [
    (":compute", ExecutionModel::GLCompute),
    (":vertex", ExecutionModel::Vertex),
    (":fragment", ExecutionModel::Fragment),
];

/// The entry point that `wanted` names, as [`Options::entry`](crate::Options::entry) describes.
pub(in crate::translate) fn choose_entry_point<'a>(
    module: &'a Module<'a>,
    wanted: Option<&str>,
) -> Result<&'a EntryPoint<'a>> {
    let entries = &module.entry_points;
    let name = wanted.unwrap_or("main");
    let mut named = entries.iter().filter(|entry| {
        entry.name.is(name) || name.strip_suffix(suffix(entry)).is_some_and(|it| entry.name.is(it))
    });
    let problem = match (&entries[..], wanted, named.next(), named.next()) {
        ([], ..) => return Err(invalid!("the module has no entry point")),
        ([entry], None, ..) | (_, _, Some(entry), None) => return Ok(entry),
        (_, Some(_), None, _) => format!("there is no entry point \"{name}\""),
        _ => "there are several entry points".into(),
    };
    let listed = entries.iter().take(LISTED);
    let names: Vec<_> = listed.map(|it| format!("\"{}{}\"", it.name, suffix(it))).collect();
    let message = format_args!("{problem}: the module has {}", names.join(", "));
    Err(Error::new(ErrorKind::Options, message)
        .with_remedy("name one of those as the entry point (--entry)"))
}

fn suffix(entry: &EntryPoint<'_>) -> &'static str {
    STAGES.iter().find(|&&(_, model)| model == entry.model).map_or("", |&(suffix, _)| suffix)
}
