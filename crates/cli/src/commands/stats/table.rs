//! Statistics as a table.

use std::io::{self, Write};

use anstyle::Style;
use lanefold_capture::{Metric, Metrics, Record};

const BOLD: Style = Style::new().bold();

pub(super) fn write(out: &mut impl Write, records: &[Record]) -> io::Result<()> {
    let shaders: Vec<_> =
        records.iter().filter_map(|it| Some((it.to_string(), it.metrics.as_ref()?))).collect();
    if shaders.is_empty() {
        return Ok(());
    }
    let width =
        shaders.iter().map(|(file, _)| file.chars().count()).fold("shader".len(), usize::max);
    let all = || shaders.iter().map(|&(_, metrics)| metrics);
    let columns: Vec<_> = Metric::ALL.iter().filter(|it| it.sum(all()).is_some()).collect();
    let headings = columns.iter().map(|metric| metric.heading.to_owned());
    writeln!(out, "{BOLD}{}{BOLD:#}", row(width, "shader", "stage", headings, "ms"))?;
    for (file, metrics) in &shaders {
        let cells = columns.iter().filter_map(|it| Some(it.of(metrics)?.to_string()));
        writeln!(out, "{}", row(width, file, &metrics.stage, cells, &milliseconds([*metrics])))?;
    }
    if shaders.len() > 1 {
        let totals = columns.iter().map(|metric| match metric.name {
            "vgprs" | "sgprs" | "waves_per_simd" | "lds_bytes" => String::new(),
            _ => metric.sum(all()).unwrap_or_default().to_string(),
        });
        writeln!(out, "{BOLD}{}{BOLD:#}", row(width, "total", "", totals, &milliseconds(all())))?;
    }
    Ok(())
}

fn row(
    width: usize,
    file: &str,
    stage: &str,
    cells: impl Iterator<Item = String>,
    time: &str,
) -> String {
    let cells: String = cells.map(|cell| format!(" {cell:>8}")).collect();
    format!("{file:<width$} {stage:<5}{cells} {time:>8}")
}

fn milliseconds<'a>(metrics: impl IntoIterator<Item = &'a Metrics>) -> String {
    format!("{:.2}", metrics.into_iter().map(|it| it.compile_us).sum::<f64>() / 1e3)
}
