//! The plot of register pressure along the code.

use lanefold::{Compiled, Note};
use maud::{Markup, html};

use super::rows::Row;

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 130.0;
/// Longer code shares each column among several instructions, and shows their peak.
const MAX_COLUMNS: usize = 380;

pub(super) fn render(rows: &[Row], compiled: &Compiled) -> Markup {
    let columns: Vec<_> = rows.chunks(rows.len().div_ceil(MAX_COLUMNS).max(1)).collect();
    let [vgprs, sgprs] = [Note::live_vgprs, Note::live_sgprs].map(|live| {
        let peak = |rows: &&[Row]| rows.iter().map(|row| live(row.note)).max().unwrap_or(0);
        columns.iter().map(peak).collect::<Vec<_>>()
    });
    let [most_vgprs, most_sgprs] = [&vgprs, &sgprs].map(|it| it.iter().copied().max().unwrap_or(0));
    let allocated = compiled.statistics().vgprs;
    let top = most_vgprs.max(most_sgprs).max(allocated).max(1).next_multiple_of(8);
    let y = |registers: u32| HEIGHT * (1.0 - f64::from(registers) / f64::from(top));
    let step = WIDTH / columns.len() as f64;
    let stairs = |counts: &[u32]| {
        let steps = counts.iter().map(|&count| format!("V{:.1}h{step:.2}", y(count)));
        format!("M0 {HEIGHT}{}V{HEIGHT}", steps.collect::<String>())
    };
    html! {
        p.legend {
            span { i.vgprs {} "VGPRs, peak " (most_vgprs) }
            span { i.sgprs {} "SGPRs, peak " (most_sgprs) }
            span { i.allocated {} (allocated) " VGPRs allocated" }
            span { "Counted before spilling. Click to go to the code." }
        }
        svg.plot viewBox={ "-30 -8 " (WIDTH + 34.0) " " (HEIGHT + 26.0) } role="img" aria-label="Live registers" {
            @for tick in [0, top / 2, top] {
                line.grid x2=(WIDTH) y1=(y(tick)) y2=(y(tick)) {}
                text x="-6" y=(y(tick) + 4.0) text-anchor="end" { (tick) }
            }
            text y=(HEIGHT + 15.0) { "first instruction" }
            text x=(WIDTH) y=(HEIGHT + 15.0) text-anchor="end" { "instruction " (rows.len()) }
            path.vgprs d=(stairs(&vgprs)) {}
            path.sgprs d=(stairs(&sgprs)) {}
            line.allocated x2=(WIDTH) y1=(y(allocated)) y2=(y(allocated)) {}
            @for (index, column) in columns.iter().enumerate() {
                a href={ "#at" (column[0].offset) } {
                    rect x=(format!("{:.2}", index as f64 * step)) width=(format!("{step:.2}")) height=(HEIGHT) {
                        title { (vgprs[index]) " VGPRs, " (sgprs[index]) " SGPRs at " (column[0].text) }
                    }
                }
            }
        }
    }
}
