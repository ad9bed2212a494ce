//! A ray tracing pipeline, as one compute shader.
//!
//! Its shaders call one another through tables in memory, to any depth. So each becomes a
//! [coroutine](Coroutine), and a loop runs whichever is next for a lane:
//!
//! ```text
//! next = the ray generation shader
//! loop {
//!     run `next`, until it calls or returns
//!     if it has ended the invocation { exit }
//!     if it traces a ray { search; next = the closest-hit or the miss shader }
//! }
//! ```
//!
//! Each shader is there once, and so is the [search](traversal). Arguments and results pass in
//! [registers](state), and what is live across a call waits on a stack in scratch memory.

mod dispatch;
mod shaders;
mod state;
mod traversal;

use lanefold_hir::{self as hir, Alu, AluBuilder, BuiltIn, Call, Coroutine, Op, Passes, Stage};
use lanefold_object::{self as object, ComputeStage, RayStack};

use self::dispatch::{END, Shaders, TRACE};
use self::shaders::Inliner;
use self::state::{RETURN_BYTES, State};
use crate::error::{Error, Result, check_limit};
use crate::hardware::HardwareStage;
use crate::pipeline::shader_stage;

use crate::{HardwareShader, Options, Part};

/// What Vulkan lets a pipeline ask for, and what is assumed if it does not say.
const MAX_RECURSION: u32 = 31;
/// How deep callable shaders nest, unless the stack is given more room. It is Vulkan's default.
const CALLABLE_DEPTH: u32 = 2;
/// The most values that a shader saves, over all its calls.
const MAX_SAVED_VALUES: u32 = 1 << 18;
/// A workgroup is one wave, which takes a tile of the launch that is this wide.
const TILE_WIDTH: u32 = 8;

pub(crate) fn lower(parts: Vec<Part>, options: &Options) -> Result<HardwareShader> {
    let mut stage = HardwareStage::of_all(&parts.iter().collect::<Vec<_>>(), Passes::Two, |it| {
        (it.name, it.stage) = (parts[0].shader.interface.name.clone(), Stage::Compute);
        it.workgroup_size = [TILE_WIDTH, parts[0].preparation.wave_size / TILE_WIDTH, 1];
    })?;
    let coroutines = parts.into_iter().map(coroutine).collect::<Result<Vec<_>>>()?;
    let stack = stack_of(&coroutines, options);
    let is_alone = is_alone(&coroutines, options)?;
    let state = State::new(stage.b(), &coroutines, stack.bytes, is_alone);
    let mut shaders = Shaders::new(coroutines)?;
    let inliner = Inliner::new(&mut stage, &state);
    if is_alone {
        let caller = state.load_arguments(stage.b());
        inliner.inline(&mut stage, shaders.take_only());
        state.store_results(stage.b(), caller);
        stage.inferred.push(object::ShaderStage::RayGeneration);
    } else {
        let is_launched = inliner.is_launched(stage.b());
        stage.when(is_launched, |stage| run(stage, &inliner, &mut shaders, options));
    }
    stage.shaders.sort_unstable();
    stage.shaders.dedup();
    let mut compute = ComputeStage::default();
    compute.ray_stack = Some(stack);
    Ok(stage.finish(object::Stage::Compute(compute), 0))
}

fn run(stage: &mut HardwareStage, inliner: &Inliner<'_>, shaders: &mut Shaders, options: &Options) {
    let (state, traces) = (inliner.state, shaders.trace_rays());
    let b = stage.b();
    state.start(b);
    let done = b.begin_scope();
    b.begin_loop(hir::LoopHint::DontUnroll);
    let next = b.read(state.next);
    let has_ended = b.binary_with(Alu::IEq, next, END.into());
    b.when(has_ended, |b| b.exit(done));
    let general = [Stage::RayGeneration, Stage::ClosestHit, Stage::Miss, Stage::Callable];
    shaders.dispatch(stage, &general, next, |stage, shader| inliner.inline(stage, shader));
    if !shaders.call() {
        stage.b().exit(done);
    } else if traces {
        let next = stage.b().read(state.next);
        let is_tracing = stage.b().binary_with(Alu::IEq, next, TRACE.into());
        stage.when(is_tracing, |stage| traversal::trace(stage, inliner, shaders, options));
    }
    stage.b().end_loop();
    stage.b().end_scope();
}

fn coroutine(part: Part) -> Result<Coroutine> {
    let (what, limit) = ("values saved across calls", MAX_SAVED_VALUES);
    let coroutine = Coroutine::new(part.shader, limit as usize);
    let coroutine =
        coroutine.ok_or(Error::Limit { what, needed: limit + 1, limit, stage: None })?;
    check_limit("calls", coroutine.calls().count() as u32, dispatch::MAX_CALLS)?;
    Ok(coroutine)
}

/// Whether one shader is compiled to be looked at, with no pipeline around it.
fn is_alone(shaders: &[Coroutine], options: &Options) -> Result<bool> {
    let stage_of = |it: &Coroutine| it.shader().interface.stage;
    match shaders {
        [only] if stage_of(only) != Stage::RayGeneration => Ok(true),
        [only] => Ok(only.calls().next().is_some() && options.ray_recursion.is_none()),
        _ if shaders.iter().any(|it| stage_of(it) == Stage::RayGeneration) => Ok(false),
        _ => Err(Error::Missing(
            shader_stage(stage_of(&shaders[0])),
            object::ShaderStage::RayGeneration,
        )),
    }
}

/// The bytes from a shader's frame to that of its callee.
fn frame_bytes(shader: &Coroutine) -> u32 {
    let has_calls = shader.calls().next().is_some();
    if has_calls { shader.frame_bytes().saturating_add(RETURN_BYTES) } else { 0 }
}

/// Sizes the stack as Vulkan's default does, but for calls that no shader makes.
fn stack_of(shaders: &[Coroutine], options: &Options) -> RayStack {
    let mut stack = RayStack::default();
    let kept = state::payload_words(shaders);
    stack.frames =
        shaders.iter().map(|it| frame_bytes(it) + shaders::kept_bytes(it, kept)).collect();
    let of = |stages: &'static [Stage]| {
        let all = shaders.iter().zip(&stack.frames);
        all.filter(move |(it, _)| stages.contains(&it.shader().interface.stage))
    };
    let most = |stages| of(stages).map(|(_, &bytes)| bytes).max().unwrap_or(0);
    let hits = &[Stage::ClosestHit, Stage::Miss];
    let recurses = of(hits).any(|(it, _)| it.calls().any(|op| op == Op::Call(Call::Trace)));
    let depth = if recurses { options.ray_recursion.unwrap_or(MAX_RECURSION).max(1) } else { 1 };
    let terms = [
        most(&[Stage::RayGeneration]),
        most(hits).saturating_mul(depth),
        most(&[Stage::Intersection]),
        most(&[Stage::Callable]).saturating_mul(CALLABLE_DEPTH),
    ];
    stack.bytes = terms.into_iter().fold(0, u32::saturating_add).max(options.ray_stack_bytes);
    stack
}

/// A field of the driver's description of the launch.
fn launch_field(b: &mut hir::Builder, offset: u32, ty: hir::Type) -> hir::Value {
    let launch = b.built_in(BuiltIn::RayLaunch);
    lanefold_rays::load_constant(b, launch, offset, ty, 1)[0]
}
