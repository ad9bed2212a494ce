//! Inlines one shader of a ray tracing pipeline: its built-ins, its calls and its return.

use lanefold_hir::{
    Access, Alu, AluBuilder, Builder, BuiltIn, Call, Coroutine, Frame, Lowered, Op, RayValue,
    RayWord, Stage, Type, Value, Variable,
};
use lanefold_object::rays::{handle, launch};
use lanefold_rays::{Hit, Ray};

use super::dispatch::{END, Numbered, TRACE, continuation, point_of};
use super::state::{BARYCENTRICS, RETURN_BYTES, State, WORD, record_in};
use super::{TILE_WIDTH, frame_bytes, launch_field};
use crate::hardware::HardwareStage;
use crate::plumbing::Plumbing;

/// The bits that count of the offset and the stride of hit groups, and of a miss shader's index.
const INDEX_MASKS: [u32; 3] = [0xf, 0xf, 0xffff];

pub(super) struct Inliner<'a> {
    pub(super) state: &'a State,
    launch_id: [Value; 3],
}

/// One shader, while it is being inlined.
struct Activation<'a> {
    state: &'a State,
    launch_id: [Value; 3],
    stage: Stage,
    number: u32,
    /// Where its frame starts, and how large that is.
    frame: Value,
    frame_bytes: u32,
    calls: u32,
    /// How many words of the payload it has stored since its last call.
    payload_words: u32,
}

/// What a shader keeps of a payload that it does not declare, and that its own calls overwrite.
pub(super) fn kept_bytes(shader: &Coroutine, payload_words: u32) -> u32 {
    let interface = &shader.shader().interface;
    let is_called = matches!(interface.stage, Stage::ClosestHit | Stage::Miss | Stage::Callable);
    let keeps = is_called && interface.modes.payload_words == 0 && shader.calls().next().is_some();
    if keeps { payload_words * WORD.bytes() } else { 0 }
}

impl<'a> Inliner<'a> {
    pub(super) fn new(stage: &mut HardwareStage, state: &'a State) -> Self {
        let (tile, b) = ([TILE_WIDTH, stage.lanes / TILE_WIDTH, 1], stage.b());
        let launch_id = [0, 1, 2].map(|axis| {
            let (group, size) = (b.built_in(BuiltIn::WorkgroupId(axis)), tile[usize::from(axis)]);
            let own =
                if size == 1 { b.u32(0) } else { b.built_in(BuiltIn::LocalInvocationId(axis)) };
            let first = b.times(group, size);
            b.add(first, own)
        });
        Self { state, launch_id }
    }

    /// Whether the lane lies within the launch, as not all of a tile may.
    pub(super) fn is_launched(&self, b: &mut Builder) -> Value {
        let [x, y] = [0, 1].map(|axis| {
            let size = launch_size(b, axis);
            b.binary(Alu::ULt, self.launch_id[usize::from(axis)], size)
        });
        b.binary(Alu::And, x, y)
    }

    /// Runs a shader from where the lane's continuation says.
    pub(super) fn inline(&self, stage: &mut HardwareStage, (number, shader): Numbered) {
        let (state, b, interface) = (self.state, stage.b(), &shader.shader().interface);
        let (kept, own_payload) =
            (kept_bytes(&shader, state.payload.len() as u32), interface.modes.payload_words);
        let (own_bytes, has_calls) = (shader.frame_bytes(), shader.calls().next().is_some());
        let next = b.read(state.next);
        let point = if has_calls { point_of(b, next) } else { b.u32(0) };
        let mut activation = Activation {
            state,
            launch_id: self.launch_id,
            stage: interface.stage,
            number,
            frame: b.u32(0),
            frame_bytes: frame_bytes(&shader) + kept,
            calls: 0,
            payload_words: 0,
        };
        activation.find_frame(b, point);
        let kept = (0..kept).step_by(WORD.bytes() as usize).zip(&state.payload);
        let kept = kept.map(|(at, &word)| (Access { offset: own_bytes + at, ..WORD }, word));
        let (stack, offset, is_starting) = (state.stack, activation.frame, b.is_zero(point));
        b.when(is_starting, |b| {
            for (access, word) in kept.clone() {
                let value = b.read(word);
                b.store(access, Some(stack), offset, &[value]);
            }
        });

        let frame = Frame { stack, offset, point, suspend: b.begin_scope() };
        stage.inline_coroutine(shader, frame, &mut |b, op, _, args| activation.lower(b, op, args));
        let b = stage.b();
        for (access, word) in kept {
            let value = b.load(access, Some(stack), offset)[0];
            b.write(word, value);
        }
        activation.finish(b, own_payload);
        b.end_scope();
    }
}

impl Activation<'_> {
    /// A callee's frame starts where its caller's ends. So one that resumes steps back.
    fn find_frame(&mut self, b: &mut Builder, point: Value) {
        if self.stage != Stage::RayGeneration {
            let (top, resumes) = (b.read(self.state.top), b.binary_with(Alu::INe, point, 0));
            let back = b.bits_if(resumes, self.frame_bytes);
            self.frame = b.binary(Alu::ISub, top, back);
        }
    }

    fn lower(&mut self, b: &mut Builder, op: Op, args: &[Value]) -> Lowered {
        match op {
            Op::BuiltIn(built_in) => {
                return self.built_in(b, built_in).map_or(Lowered::Unchanged, Lowered::Value);
            }
            Op::LoadRay(word) => return Lowered::Value(self.load(b, word)),
            Op::StoreRay(word) => self.store(b, word, args[0]),
            Op::Call(call) => self.call(b, call, args),
            _ => return Lowered::Unchanged,
        }
        Lowered::Done
    }

    /// The hit that the shader runs for.
    fn hit(&self) -> Hit {
        match self.stage {
            Stage::Intersection | Stage::AnyHit => Hit::Candidate,
            _ => Hit::Committed,
        }
    }

    fn built_in(&self, b: &mut Builder, built_in: BuiltIn) -> Option<Value> {
        Some(match built_in {
            BuiltIn::LaunchId(axis) => self.launch_id[usize::from(axis)],
            BuiltIn::LaunchSize(axis) => launch_size(b, axis),
            BuiltIn::Ray(value) => self.state.query.value(b, self.hit(), value),
            BuiltIn::ShaderRecord => {
                let record = match self.stage {
                    Stage::RayGeneration => launch_field(b, launch::RAY_GENERATION, Type::B64),
                    _ => b.read(self.state.record),
                };
                b.binary_with(Alu::IAdd, record, handle::BYTES.into())
            }
            _ => return None,
        })
    }

    fn load(&self, b: &mut Builder, word: RayWord) -> Value {
        let (state, hit) = (self.state, self.hit());
        match word {
            RayWord::Payload(at) => b.read(state.payload[at as usize]),
            RayWord::Attribute(at @ ..BARYCENTRICS) => {
                state.query.value(b, hit, RayValue::Barycentric(at as u8))
            }
            RayWord::Attribute(at) => {
                let words = state.attributes[(at - BARYCENTRICS) as usize];
                b.read(words[usize::from(hit == Hit::Committed)])
            }
            RayWord::Verdict => b.read(state.verdict),
            RayWord::End => state.query.value(b, Hit::Committed, RayValue::T),
        }
    }

    fn store(&mut self, b: &mut Builder, word: RayWord, value: Value) {
        let variable = match word {
            RayWord::Payload(at) => {
                self.payload_words = at + 1;
                self.state.payload[at as usize]
            }
            RayWord::Attribute(at) => self.state.reported[at as usize],
            RayWord::Verdict => self.state.verdict,
            RayWord::End => unreachable!("only a hit moves the end of a ray"),
        };
        b.write(variable, value);
    }

    fn call(&mut self, b: &mut Builder, call: Call, args: &[Value]) {
        let state = self.state;
        self.calls += 1;
        let resumed = b.u32(continuation(self.number, self.calls));
        let top = b.plus(self.frame, self.frame_bytes);
        if call == Call::Report {
            // The search keeps the continuation itself, as nothing else runs in between.
            state.query.report(b, args[0], args[1]);
            b.write(state.top, top);
            return b.write(state.next, resumed);
        }
        let access = Access { offset: self.frame_bytes - RETURN_BYTES, ..WORD };
        b.store(access, Some(state.stack), self.frame, &[resumed]);
        let payload_words = std::mem::take(&mut self.payload_words);
        self.keep_payload(b, payload_words);
        b.write(state.top, top);
        match (call, args) {
            (
                Call::Trace,
                &[structure, flags, cull_mask, a, c, d, x, y, z, t_min, u, v, w, t_max],
            ) => {
                let (origin, direction) = ([x, y, z], [u, v, w]);
                let ray = Ray { structure, flags, cull_mask, origin, t_min, direction, t_max };
                state.query.set_ray(b, &ray);
                for ((variable, index), mask) in
                    state.indices.into_iter().zip([a, c, d]).zip(INDEX_MASKS)
                {
                    let index = b.binary_with(Alu::And, index, mask.into());
                    b.write(variable, index);
                }
                let next = b.u32(TRACE);
                b.write(state.next, next);
            }
            _ => {
                let record = record_in(b, launch::CALLABLE, args[0]);
                state.choose(b, record);
                state.leave_if_null(b);
            }
        }
    }

    /// Returns, with a payload of so many words if it has declared one.
    fn finish(&self, b: &mut Builder, payload_words: u32) {
        let (state, end) = (self.state, b.u32(END));
        match self.stage {
            Stage::AnyHit => {}
            Stage::RayGeneration => {
                self.keep_payload(b, 0);
                b.write(state.next, end);
            }
            Stage::Intersection => {
                b.write(state.top, self.frame);
                b.write(state.next, end);
            }
            _ => {
                self.keep_payload(b, if payload_words == 0 { u32::MAX } else { payload_words });
                b.write(state.top, self.frame);
                if !state.is_alone {
                    state.leave(b);
                }
            }
        }
    }

    /// Forgets all that has been passed, but for the first words of the payload.
    fn keep_payload(&self, b: &mut Builder, words: u32) {
        let payload = &self.state.payload[..self.state.payload.len().min(words as usize)];
        let is_kept = |it: Variable| payload.binary_search(&it).is_ok();
        self.state.forget(b, is_kept);
    }
}

fn launch_size(b: &mut Builder, axis: u8) -> Value {
    launch_field(b, launch::SIZE + 4 * u32::from(axis), Type::B32)
}
