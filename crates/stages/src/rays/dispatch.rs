//! Chooses a shader by its number, in a binary search.
//!
//! A *continuation* says what a lane runs next. Its high half is the number of a shader, as handles
//! have it, and its low half is the call at which that resumes, or else 0.

use lanefold_hir::{Alu, AluBuilder, BranchHint, Builder, Call, Coroutine, Op, Stage, Value};

use crate::error::{Result, check_limit};
use crate::hardware::HardwareStage;

const POINT_BITS: u32 = 16;
pub(super) const MAX_CALLS: u32 = (1 << POINT_BITS) - 1;
const MAX_SHADERS: u32 = (1 << POINT_BITS) - 2;

/// The continuation of an invocation that has ended, and of a handle that names no shader.
pub(super) const END: u32 = 0;
/// That of a lane whose ray is to be traced.
pub(super) const TRACE: u32 = u32::MAX;

/// A shader, with its number.
pub(super) type Numbered = (u32, Coroutine);

/// Those of a pipeline's shaders that have not been inlined yet.
pub(super) struct Shaders {
    waiting: Vec<Numbered>,
    /// The stages and the calls of all.
    stages: Vec<Stage>,
    calls: Vec<Op>,
}

pub(super) fn continuation(number: u32, point: u32) -> u32 {
    number << POINT_BITS | point
}

/// The continuation that starts the shader which a handle names.
pub(super) fn start_of(b: &mut Builder, number: Value) -> Value {
    b.binary_with(Alu::Shl, number, POINT_BITS.into())
}

pub(super) fn point_of(b: &mut Builder, continuation: Value) -> Value {
    b.binary_with(Alu::And, continuation, MAX_CALLS.into())
}

impl Shaders {
    pub(super) fn new(shaders: Vec<Coroutine>) -> Result<Self> {
        check_limit("shaders in its pipeline", shaders.len() as u32, MAX_SHADERS)?;
        let calls = shaders.iter().flat_map(Coroutine::calls).collect();
        let stages = shaders.iter().map(|it| it.shader().interface.stage).collect();
        Ok(Self { waiting: (1..).zip(shaders).collect(), stages, calls })
    }

    pub(super) fn take_only(&mut self) -> Numbered {
        self.waiting.remove(0)
    }

    /// Whether any is of this stage.
    pub(super) fn have(&self, stage: Stage) -> bool {
        self.stages.contains(&stage)
    }

    pub(super) fn trace_rays(&self) -> bool {
        self.calls.contains(&Op::Call(Call::Trace))
    }

    /// Whether any makes a call that the main loop serves.
    pub(super) fn call(&self) -> bool {
        self.trace_rays() || self.calls.contains(&Op::Call(Call::Callable))
    }

    /// Has `run` inline each shader of some stages, where `next` names it. It must name one of them.
    pub(super) fn dispatch(
        &mut self,
        stage: &mut HardwareStage,
        stages: &[Stage],
        next: Value,
        mut run: impl FnMut(&mut HardwareStage, Numbered),
    ) {
        let is_chosen = |(_, it): &mut Numbered| stages.contains(&it.shader().interface.stage);
        search(stage, self.waiting.extract_if(.., is_chosen).collect(), next, &mut run);
    }
}

fn search(
    stage: &mut HardwareStage,
    mut shaders: Vec<Numbered>,
    next: Value,
    run: &mut impl FnMut(&mut HardwareStage, Numbered),
) {
    if shaders.len() <= 1 {
        return shaders.into_iter().for_each(|only| run(stage, only));
    }
    let later = shaders.split_off(shaders.len() / 2);
    let is_earlier = stage.b().binary_with(Alu::ULt, next, continuation(later[0].0, 0).into());
    stage.b().begin_if(is_earlier, BranchHint::DontFlatten);
    search(stage, shaders, next, run);
    stage.b().begin_else();
    search(stage, later, next, run);
    stage.b().end_if();
}
