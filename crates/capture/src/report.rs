//! One page that explains a shader. It has no script and loads nothing.

mod graph;
mod listing;
mod occupancy;
mod pressure;
mod rows;

use lanefold::{Compiled, Explanation};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::record::stage_name;

/// The HTML of the page about the shader `name`.
pub fn report(name: &str, explanation: &Explanation) -> String {
    let compiled = explanation.compiled();
    let metadata = compiled.metadata();
    let rows = rows::of(explanation);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (name) " on " (metadata.target.name()) }
                style { (PreEscaped(include_str!("report/style.css"))) }
            }
            body {
                header {
                    h1 { (name) }
                    p {
                        code { (metadata.interface.name) } " · " (stage_name(compiled)) " · "
                        (metadata.target.name()) " · wave" (metadata.wave.lanes())
                    }
                }
                (metrics(compiled))
                div.overview {
                    section { h2 { "Occupancy" } (occupancy::render(compiled)) }
                    section { h2 { "Live registers" } (pressure::render(&rows, compiled)) }
                }
                main {
                    section.flow { h2 { "Control flow" } (graph::render(explanation.flow(), &rows)) }
                    section { h2 { "Listing" } (listing::render(explanation, &rows)) }
                }
            }
        }
    };
    page.into_string()
}

fn metrics(compiled: &Compiled) -> Markup {
    let statistics = compiled.statistics();
    let metrics = [
        ("instructions", statistics.instructions),
        ("bytes of code", statistics.code_bytes),
        ("VGPRs", statistics.vgprs),
        ("SGPRs", statistics.sgprs),
        ("waves per SIMD", statistics.waves_per_simd),
        ("branches", statistics.branches),
        ("bytes of LDS", statistics.lds_bytes),
        ("bytes of scratch", statistics.scratch_bytes),
        ("spilled registers", statistics.spilled_vgprs + statistics.spilled_sgprs),
    ];
    html! {
        ul.figures {
            @for (name, value) in metrics { li { b { (value) } (name) } }
        }
    }
}
