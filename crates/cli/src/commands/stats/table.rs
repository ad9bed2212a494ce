//! Statistics as a table.

use std::io::{self, Write};

use anstyle::Style;

use super::record::{METRICS, Metrics, Record};

const BOLD: Style = Style::new().bold();

pub(super) fn write(out: &mut impl Write, records: &[Record]) -> io::Result<()> {
    let shaders: Vec<_> =
        records.iter().filter_map(|it| Some((&it.file, it.metrics.as_ref()?))).collect();
    if shaders.is_empty() {
        return Ok(());
    }
    let width =
        shaders.iter().map(|(file, _)| file.chars().count()).fold("shader".len(), usize::max);
    let headings = METRICS.iter().map(|metric| metric.heading.to_owned());
    writeln!(out, "{BOLD}{}{BOLD:#}", row(width, "shader", "stage", headings, "ms"))?;
    for (file, metrics) in &shaders {
        let cells = METRICS.iter().map(|metric| (metric.get)(metrics).to_string());
        writeln!(out, "{}", row(width, file, &metrics.stage, cells, &milliseconds([*metrics])))?;
    }
    if shaders.len() > 1 {
        let all = || shaders.iter().map(|&(_, metrics)| metrics);
        let totals = METRICS.iter().map(|metric| match metric.name {
            "vgprs" | "sgprs" | "waves_per_simd" | "lds_bytes" => String::new(),
            _ => all().map(|metrics| u64::from((metric.get)(metrics))).sum::<u64>().to_string(),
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
