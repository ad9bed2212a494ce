//! How long compiling takes: beside the peer, in each pass, and on two cores.

use std::time::Duration;

use anyhow::ensure;
use lanefold::{Compiler, Options, Pass, Scheme};
use lanefold_benches::timing::{self, Timing};

use crate::aco::Peer;
use crate::corpus::Module;
use crate::ours;
use crate::ratio::{Ratio, Ratios, by_application};

pub(crate) fn report(
    modules: &[Module],
    options: &Options,
    peer: Option<&Peer>,
    repeat: u32,
    worst: usize,
) -> anyhow::Result<()> {
    println!("\n== compile time on {}, the least of {repeat}", options.target());
    let mut compiler = Compiler::new();
    let mut time = |options: &Options| -> anyhow::Result<Vec<Timing>> {
        modules
            .iter()
            .map(|module| timing::time(&mut compiler, &module.words, options, repeat))
            .collect()
    };
    let timings = time(options)?;
    print_passes(&timings);
    let Some(peer) = peer else { return Ok(()) };

    let theirs = peer.time(options.target(), modules, repeat)?;
    let rejoined = time(&options.clone().exec_masks(Scheme::Rejoin))?;
    let compare = |timings: &[Timing]| -> Vec<Ratio> {
        let times = timings.iter().zip(&theirs);
        let times = times.map(|(ours, &theirs)| (micros(ours.total), micros(theirs)));
        modules.iter().zip(times).map(|(module, times)| Ratio::new(module, times)).collect()
    };
    let ratios = compare(&timings);
    println!("\n{:17}{:>12}{:>10}{:>8}{:>8}", "", "lanefold ms", "ACO ms", "mean", "total");
    by_application(&ratios, |it| it.module).for_each(|(name, ratios)| print_row(name, ratios));
    print_row("all, rejoin", &compare(&rejoined));
    Ratios::from_iter(ratios).print_worst("microseconds", worst);
    print_speed_up(modules, options, repeat)
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

fn print_row(name: &str, ratios: &[Ratio]) {
    let millis = |side: fn(&Ratio) -> f64| ratios.iter().map(side).sum::<f64>() / 1e3;
    let (ours, theirs) = (millis(|it| it.ours), millis(|it| it.theirs));
    let ratios = Ratios::from_iter(ratios.iter().copied());
    println!("{name:17}{ours:12.1}{theirs:10.1}{:>8}{:>8}", ratios.mean(0.0), ratios.total());
}

fn print_passes(timings: &[Timing]) {
    let total: Duration = timings.iter().map(|timing| timing.total).sum();
    let rows = Pass::all().map(|pass| (pass.name(), timings.iter().map(|it| it.of(pass)).sum()));
    let rest = total - rows.clone().map(|(_, time): (_, Duration)| time).sum();
    for (name, time) in rows.chain([("code object", rest), ("all", total)]) {
        let share = 100.0 * time.div_duration_f64(total);
        println!("{name:17}{:9.1} ms {share:5.1}%", micros(time) / 1e3);
    }
}

fn print_speed_up(modules: &[Module], options: &Options, repeat: u32) -> anyhow::Result<()> {
    let [mut alone, mut together] = [Duration::MAX; 2];
    for _ in 0..repeat {
        let (one, expected) = ours::batch(modules, options, 1)?;
        let (two, objects) = ours::batch(modules, options, 2)?;
        ensure!(objects == expected, "two threads give other bytes than one");
        (alone, together) = (alone.min(one), together.min(two));
    }
    let speed_up = alone.div_duration_f64(together);
    println!("\na batch on two threads is {speed_up:.2} times as fast, with the same bytes");
    Ok(())
}
