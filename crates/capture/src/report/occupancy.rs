//! Occupancy: how many waves fit on a SIMD, and what limits that.

use lanefold::Compiled;
use lanefold_isa::{Limiter, Usage};
use maud::{Markup, html};

pub(super) fn render(compiled: &Compiled) -> Markup {
    let (metadata, statistics, usage) =
        (compiled.metadata(), compiled.statistics(), compiled.usage());
    let (target, wave) = (metadata.target, metadata.wave);
    let (occupancy, most) = (target.occupancy(usage), target.max_waves());

    // What each resource allows if the others cost nothing.
    let (alone, no_registers) = (Usage::new(wave), usage.vgprs(0).sgprs(0));
    let resources = [
        (Limiter::Vgprs, "VGPRs", alone.vgprs(statistics.vgprs)),
        (Limiter::Sgprs, "SGPRs", usage.vgprs(0).lds_bytes(0).pixel_inputs(0).workgroup_size(1)),
        (Limiter::Lds, "LDS and inputs", no_registers),
        (Limiter::Workgroups, "Workgroup size", no_registers.lds_bytes(0).pixel_inputs(0)),
    ];
    let fewer = (1..statistics.vgprs)
        .rev()
        .map(|vgprs| (vgprs, target.occupancy(usage.vgprs(vgprs)).waves()));
    let step = fewer.into_iter().find(|&(_, waves)| waves > occupancy.waves());
    html! {
        p {
            b { (occupancy.waves()) " of " (most) " waves" } " fit on a SIMD"
            @if occupancy.limiter() == Limiter::WaveSlots { ": nothing limits it." }
            @else { ", limited by " b { (occupancy.limiter()) } "." }
            @if let Some((vgprs, waves)) = step { " With " (vgprs) " VGPRs, " (waves) " would." }
        }
        table.limits {
            @for (limiter, name, usage) in resources {
                @let waves = target.occupancy(usage).waves();
                tr.limiting[limiter == occupancy.limiter()] {
                    th { (name) }
                    td.bar { span style={ "width:" (100 * waves / most) "%" } {} }
                    td { (waves) }
                }
            }
        }
    }
}
