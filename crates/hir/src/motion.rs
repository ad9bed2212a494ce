//! Code motion: moves instructions to where they run least often, without much more register
//! pressure.
//!
//! [`licm`] and [`sink`] each choose a new place for some instructions, and one edit moves them
//! all. Nothing convergent moves, nor any memory access but a load of memory that never changes.

mod licm;
mod sink;

use crate::analysis::Nesting;

use crate::ir::*;
use crate::options::Optimizations;

/// The instructions that are to move, each with the one before which it goes.
pub(crate) fn plan_moves(
    body: &Body,
    nesting: &Nesting,
    stage: Stage,
    enabled: Optimizations,
) -> Vec<(Value, Value)> {
    if !enabled.intersects(Optimizations::LICM | Optimizations::SINK)
        || nesting.constructs.is_empty() && stage != Stage::Fragment
    {
        return Vec::new();
    }
    let usages = find_usages(body, nesting);
    // For each instruction, itself, or the unmoved one before which it goes.
    let mut anchors: Vec<Value> = body.values().collect();
    if enabled.contains(Optimizations::LICM) {
        licm::hoist(body, nesting, &usages, &mut anchors);
    }
    if enabled.contains(Optimizations::SINK) {
        sink::sink(body, nesting, usages, stage, &mut anchors);
        sink::sink_scopes(body, nesting, &mut anchors);
    }
    body.values().zip(anchors).filter(|(value, anchor)| value != anchor).collect()
}

/// How a value is used.
#[derive(Clone, Copy, Default)]
struct Usage {
    count: u32,
    last_user: Option<Value>,
    /// Whether other lanes may read it, even those that take a branch that its own lane skips.
    has_convergent_user: bool,
    /// Where it is first and last read, by the users whose places are final.
    span: Option<(Value, Value)>,
}

impl Usage {
    #[inline]
    fn read_at(&mut self, at: Value) {
        let (first, last) = self.span.unwrap_or((at, at));
        self.span = Some((first.min(at), last.max(at)));
    }
}

/// The usage of each value. Its span covers only phis so far, which never move.
fn find_usages(body: &Body, nesting: &Nesting) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); body.len()];
    for user in body.values() {
        let (is_phi, is_convergent) =
            (matches!(body[user].op, Op::Phi), body[user].op.is_convergent());
        for (index, arg) in body.args(user).iter().enumerate() {
            let usage = &mut usages[arg.index()];
            usage.count += 1;
            usage.last_user = Some(user);
            usage.has_convergent_user |= is_convergent;
            if is_phi {
                usage.read_at(nesting.use_position(body, user, index));
            }
        }
    }
    usages
}

/// An instruction and its results, which move as one.
fn with_results(body: &Body, inst: Value) -> impl Iterator<Item = Value> + Clone {
    std::iter::once(inst).chain(body.results(inst).map(|(_, result)| result))
}

/// About how many registers a value takes.
fn registers(ty: Type) -> i32 {
    match ty {
        Type::Void => 0,
        Type::Descriptor => 6,
        Type::B64 => 2,
        _ => 1,
    }
}
