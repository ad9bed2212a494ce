//! Traces a pipeline's ray: a query, whose candidates go to intersection and any-hit shaders.
//!
//! ```text
//! while the query has a candidate {
//!     loop {
//!         procedural: run the intersection shader until it reports a hit, or exit when it ends
//!         run the any-hit shader, and commit the hit unless that ignores it
//!         triangle: exit
//!     }
//! }
//! ```

use lanefold_hir::{Alu, AluBuilder, Builder, Label, LoopHint, RayValue, Stage, Value, Verdict};
use lanefold_object::rays::{handle, launch};
use lanefold_rays::{Hit, RayFlags, Search, Stack};

use super::dispatch::{END, Shaders};

use super::shaders::Inliner;
use super::state::{BARYCENTRICS, State, record_in};
use crate::Options;
use crate::hardware::HardwareStage;
use crate::plumbing::Plumbing;

struct Tracer<'a> {
    inliner: &'a Inliner<'a>,
    state: &'a State,
    shaders: &'a mut Shaders,
    /// The end of the search.
    done: Label,
}

/// Searches, and makes the closest-hit or the miss shader the next.
pub(super) fn trace(
    stage: &mut HardwareStage,
    inliner: &Inliner<'_>,
    shaders: &mut Shaders,
    options: &Options,
) {
    let (state, b) = (inliner.state, stage.b());
    let skipped = if shaders.have(Stage::Intersection) { 0 } else { RayFlags::SKIP_AABBS };
    let search = Search {
        asks_about_triangles: shaders.have(Stage::AnyHit),
        flags: options.ray_flags | skipped,
    };
    let stack = Stack { array: b.array(Stack::BYTES), offset: b.u32(0) };
    let top = b.read(state.top);
    state.query.start(b);

    let done = b.begin_scope();
    b.begin_loop(LoopHint::DontUnroll);
    let has_candidate = state.query.proceed(b, stack, search);
    let is_over = b.unary(Alu::Not, has_candidate);
    b.when(is_over, |b| b.exit(done));
    Tracer { inliner, state, shaders, done }.decide(stage);
    let b = stage.b();
    b.end_loop();
    b.end_scope();

    b.write(state.top, top);
    choose_shader(b, state, shaders);
    state.leave_if_null(b);
}

impl Tracer<'_> {
    /// Runs the shaders of the candidate's hit group.
    fn decide(&mut self, stage: &mut HardwareStage) {
        let (state, query, b) = (self.state, &self.state.query, stage.b());
        let (has_procedural, has_any_hit) =
            (self.shaders.have(Stage::Intersection), self.shaders.have(Stage::AnyHit));
        let record = hit_record(b, state, Hit::Candidate);
        let is_triangle = match (has_procedural, has_any_hit) {
            (true, true) => query.is_triangle(b, Hit::Candidate),
            _ => b.bool(!has_procedural),
        };
        let is_procedural = b.unary(Alu::Not, is_triangle);
        let [any_hit, intersection] =
            [handle::ANY_HIT, handle::INTERSECTION].map(|it| state.shader_in(b, record, it));
        // A triangle that is a candidate is not opaque.
        let (is_opaque, end) = (query.is_opaque(b), b.u32(END));
        let skips_any_hit = b.binary(Alu::And, is_procedural, is_opaque);
        let any_hit = b.select(skips_any_hit, end, any_hit);
        b.write(state.record, record);
        b.write(state.next, intersection);

        let decided = b.begin_scope();
        b.begin_loop(LoopHint::DontUnroll);
        let round = b.begin_scope();
        stage.when(is_procedural, |stage| self.intersect(stage, decided, round));
        self.judge(stage, any_hit);
        let b = stage.b();
        b.when(is_triangle, |b| b.exit(decided));
        b.end_scope();
        b.end_loop();
        b.end_scope();
    }

    /// Runs the intersection shader up to a hit within the ray. It leaves `round` at any other.
    fn intersect(&mut self, stage: &mut HardwareStage, decided: Label, round: Label) {
        let (state, query, inliner) = (self.state, &self.state.query, self.inliner);
        let next = stage.b().read(state.next);
        let is_named = stage.b().binary_with(Alu::INe, next, END.into());
        stage.when(is_named, |stage| {
            self.shaders.dispatch(stage, &[Stage::Intersection], next, |stage, shader| {
                inliner.inline(stage, shader)
            })
        });
        let b = stage.b();
        let next = b.read(state.next);
        let has_ended = b.binary_with(Alu::IEq, next, END.into());
        b.when(has_ended, |b| b.exit(decided));

        let [t_min, t, t_max] = [
            (Hit::Candidate, RayValue::TMin),
            (Hit::Candidate, RayValue::T),
            (Hit::Committed, RayValue::T),
        ]
        .map(|(hit, value)| query.value(b, hit, value));
        let (is_before, is_beyond) = (b.binary(Alu::FLtU, t, t_min), b.binary(Alu::FLtU, t_max, t));
        let is_outside = b.binary(Alu::Or, is_before, is_beyond);
        set_verdict(b, state, Verdict::Ignore);
        b.when(is_outside, |b| b.exit(round));
        for (at, &reported) in state.reported.iter().enumerate() {
            let word = b.read(reported);
            match at.checked_sub(BARYCENTRICS as usize) {
                Some(beyond) => b.write(state.attributes[beyond][0], word),
                None => query.set_barycentric(b, at, word),
            }
        }
    }

    /// Asks the any-hit shader, if there is one, and acts on its verdict.
    fn judge(&mut self, stage: &mut HardwareStage, any_hit: Value) {
        let (state, inliner) = (self.state, self.inliner);
        set_verdict(stage.b(), state, Verdict::Accept);
        let is_named = stage.b().binary_with(Alu::INe, any_hit, END.into());
        stage.when(is_named, |stage| {
            self.shaders.dispatch(stage, &[Stage::AnyHit], any_hit, |stage, shader| {
                inliner.inline(stage, shader)
            })
        });
        let b = stage.b();
        let verdict = b.read(state.verdict);
        let is_accepted = b.binary_with(Alu::INe, verdict, Verdict::Ignore as u64);
        b.when(is_accepted, |b| {
            state.query.commit(b);
            for &[candidate, committed] in &state.attributes {
                let word = b.read(candidate);
                b.write(committed, word);
            }
            let is_asked = b.binary_with(Alu::IEq, verdict, Verdict::Terminate as u64);
            let is_first = state.query.flags(b).has(b, RayFlags::TERMINATE_ON_FIRST_HIT);
            let is_last = b.binary(Alu::Or, is_asked, is_first);
            b.when(is_last, |b| b.exit(self.done));
        });
    }
}

fn set_verdict(b: &mut Builder, state: &State, verdict: Verdict) {
    let verdict = b.u32(verdict as u32);
    b.write(state.verdict, verdict);
}

fn hit_record(b: &mut Builder, state: &State, hit: Hit) -> Value {
    let [offset, stride, _] = state.indices.map(|it| b.read(it));
    let [first, geometry] =
        [RayValue::RecordOffset, RayValue::GeometryIndex].map(|it| state.query.value(b, hit, it));
    let (first, within) = (b.add(first, offset), b.binary(Alu::IMul, geometry, stride));
    let index = b.add(first, within);
    record_in(b, launch::HIT, index)
}

/// A table is not read if the pipeline has no shader that it could name.
fn choose_shader(b: &mut Builder, state: &State, shaders: &Shaders) {
    let (has_hit, end) = (state.query.has_hit(b), b.u32(END));
    b.write(state.next, end);
    b.begin_if(has_hit, Default::default());
    if shaders.have(Stage::ClosestHit) {
        let is_skipped = state.query.flags(b).has(b, RayFlags::SKIP_CLOSEST_HIT);
        let runs = b.unary(Alu::Not, is_skipped);
        b.when(runs, |b| {
            let record = hit_record(b, state, Hit::Committed);
            state.choose(b, record);
        });
    }
    b.begin_else();
    if shaders.have(Stage::Miss) {
        let index = b.read(state.indices[2]);
        let record = record_in(b, launch::MISS, index);
        state.choose(b, record);
    }
    b.end_if();
}
