//! Statistics that were written earlier.

use std::fmt;
use std::path::Path;

use anyhow::ensure;
use lanefold_capture::Record;

use crate::diagnostic::Located;
use crate::files;

pub(super) fn read(path: &Path) -> anyhow::Result<Vec<Record>> {
    let text = files::read_text(path)?;
    let mut records = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let error_at = |message: &dyn fmt::Display| {
            Located::at_word(message, path, &text, number, "")
                .help("make statistics with `lanefold stats --json` or `lanefold vulkan --stats`")
        };
        let json: serde_json::Value = serde_json::from_str(line).map_err(|it| error_at(&it))?;
        let is_newer = json["version"].as_u64() > Some(Record::VERSION.into());
        ensure!(!is_newer, error_at(&"a newer lanefold wrote this line"));
        let record: Record = serde_json::from_value(json).map_err(|it| error_at(&it))?;
        let is_whole = record.metrics.is_some() || record.error.is_some();
        ensure!(is_whole, error_at(&"a figure is missing"));
        records.push(record);
    }
    Ok(records)
}
