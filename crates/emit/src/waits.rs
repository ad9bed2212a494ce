//! Waitcnt insertion: waits for memory as late as possible, and for no more than is needed.
//!
//! Memory instructions finish long after they issue, and nothing stops a wave from using a result
//! that has not arrived. It must wait until a counter of instructions in flight is low enough.
//! Instructions with one [`WaitEvent`] finish in order, so a load that `n` more with its event have
//! followed is done once its counter is at most `n`, whatever else shares that counter.
//!
//! ```text
//! buffer_load_dword v0, ..
//! buffer_load_dword v1, ..
//! s_waitcnt vmcnt(1)          <- one load followed that of v0
//! v_add_f32 v2, v0, v0
//! ```
//!
//! Where paths meet, each instruction in flight keeps the smallest `n` that it has on any of them.

mod event;
mod merge;
mod scoreboard;

use lanefold_isa::{Quirk, Target, Unit};

use self::event::WaitEvent;
use self::scoreboard::Scoreboard;
use crate::dataflow;
use crate::stream::{Accesses, InstFlags, Stream, Wait};

/// Gives each item of the stream the wait that it needs.
pub(crate) fn insert(stream: &mut Stream, target: Target) {
    compute_waits(stream, target);
    if let Some(branch) = branch_to_hoist_scalar_wait_to(stream, target) {
        stream.items[branch].awaits |= Accesses::SCALAR;
        compute_waits(stream, target);
    }
    merge::run(stream, target);
    if target.has(Quirk::ExportPriority) {
        keep_exports_together(stream);
    }
}

/// Nothing may stand between the exports of a run, so the first waits for all of them.
fn keep_exports_together(stream: &mut Stream) {
    for index in (1..stream.items.len()).rev() {
        if let [.., earlier, later] = &mut stream.items[..=index]
            && (earlier.unit, later.unit) == (Unit::Export, Unit::Export)
        {
            let wait = std::mem::replace(&mut later.prefix.wait, Wait::NONE);
            wait.counts().for_each(|(counter, count)| earlier.prefix.wait.require(counter, count));
        }
    }
}

fn compute_waits(stream: &mut Stream, target: Target) {
    dataflow::solve(stream, |scoreboard: &mut Scoreboard, stream, index| {
        let inst = stream.get(index);
        let mut wait = scoreboard.wait_for(inst, target);
        if inst.item.unit != Unit::VectorAlu && inst.item.unit != Unit::ScalarAlu {
            scoreboard.drain_for(inst.item.opcode, target, &mut wait);
            scoreboard.issue(inst, target);
        }
        stream.items[index].prefix.wait = wait;
    });
}

/// The first branch, if scalar loads are in flight there, and several blocks then each wait for
/// loads that are not their own. One wait ahead of the branch serves them all.
fn branch_to_hoist_scalar_wait_to(stream: &Stream, target: Target) -> Option<usize> {
    let counter = WaitEvent::Scalar.counter(target);
    let branch = stream.items.iter().position(|item| item.target.is_some())?;
    let last = stream.items[..=branch]
        .iter()
        .rfind(|it| it.unit == Unit::ScalarMemory || it.prefix.wait.get(counter) == Some(0))?;
    if last.unit != Unit::ScalarMemory {
        return None;
    }
    let (mut has_own_load, mut waits) = (false, 0);
    for item in &stream.items[branch..] {
        has_own_load &= !item.flags.contains(InstFlags::BRANCH_TARGET);
        waits += u32::from(!has_own_load && item.prefix.wait.get(counter) == Some(0));
        has_own_load |= matches!(item.unit, Unit::ScalarMemory | Unit::Lds);
    }
    (waits > 1).then_some(branch)
}
