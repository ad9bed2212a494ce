//! The optimizer's pipeline: from a shader as it was built to one that a back end can take.

use lanefold_entity::BitSet;

use crate::analysis::{Divergence, KnownBitsTable, Nesting, Uses};
use crate::edit::Edit;
use crate::ir::{Body, Op, Shader, Value};
use crate::lcssa;
use crate::motion::plan_moves;
use crate::options::{Optimizations, Options};
use crate::rebuild::{Phase, rebuild};

/// Optimizes and lowers `shader`, and analyzes the result.
///
/// With [`Options::lower`], what comes out has no division, no `FindUMsb` or `FindSMsb` and no derived built-in. It computes
/// with 32 bits, and with 16 if the target can. Of 64-bit integers it only adds, subtracts,
/// compares, shifts and combines bits, and it converts only between 32-bit integers and floats of
/// 32 or 64 bits.
pub fn prepare(shader: Shader, options: &Options) -> (Shader, Analysis) {
    let _span = tracing::debug_span!("optimize").entered();
    prepare_simplified(simplify(shader, options), options)
}

/// The rest of [`prepare`], after [`simplify`].
pub fn prepare_simplified(shader: Shader, options: &Options) -> (Shader, Analysis) {
    finish(rebuild(shader, options, Phase::Last), options)
}

/// The first step of [`prepare`]: unrolls loops and promotes arrays, if that may uncover constants.
pub fn simplify(shader: Shader, options: &Options) -> Shader {
    let early = Optimizations::UNROLL | Optimizations::SROA | Optimizations::COPY_PROPAGATION;
    match options.optimizations.intersects(early) && needs_early_rebuild(&shader.body) {
        true => rebuild(shader, options, Phase::Early),
        false => shader,
    }
}

/// The steps that follow the last rebuild.
pub(crate) fn finish(mut shader: Shader, options: &Options) -> (Shader, Analysis) {
    let nesting = Nesting::new(&shader.body);
    let moves = plan_moves(&shader.body, &nesting, shader.interface.stage, options.optimizations);
    if moves.is_empty() {
        return analyze_nested(shader, nesting, options);
    }
    let mut edit = Edit::new(shader.body);
    moves.into_iter().for_each(|(value, anchor)| edit.move_before(value, anchor));
    shader.body = edit.finish();
    analyze(shader, options)
}

/// What a back end asks about the values of a prepared shader.
#[derive(Debug)]
pub struct Analysis {
    divergent: BitSet<Value>,
    uses: Uses,
    known_bits: KnownBitsTable,
}

impl Analysis {
    /// Whether active lanes may disagree on `value`. Ask of an `If`, a `Scope`, a `Loop` or an
    /// `Exit` whether lanes may diverge there. A descriptor is divergent only if it is marked
    /// non-uniform.
    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        self.divergent.contains(value)
    }

    /// The instructions that use `value`, in order, each once for every operand that does.
    #[inline]
    pub fn users(&self, value: Value) -> &[Value] {
        self.uses.of(value)
    }

    /// How many operands name `value`.
    #[inline]
    pub fn use_count(&self, value: Value) -> usize {
        self.users(value).len()
    }

    /// How many of the lowest bits of `value` are always clear.
    #[inline]
    pub fn trailing_zeros(&self, value: Value) -> u32 {
        self.known_bits[value].trailing_zeros()
    }

    /// A number that `value`, read without a sign, never exceeds.
    #[inline]
    pub fn upper_bound(&self, value: Value) -> u64 {
        self.known_bits[value].max
    }
}

/// Whether one rebuild may leave work for another: constants flow through arrays only once those
/// are gone, and the accesses of a loop can be vectorized only once it is unrolled.
fn needs_early_rebuild(body: &Body) -> bool {
    // How many loops are open, from the outermost one on that may be unrolled.
    let mut depth = 0_usize;
    body.values().any(|value| {
        match body[value].op {
            Op::Array(_) => return true,
            Op::Loop(_) if depth > 0 || may_have_trip_count(body, value) => depth += 1,
            Op::EndLoop => depth = depth.saturating_sub(1),
            Op::Load(_) | Op::Store(_) => return depth > 0,
            Op::LoadInput(io) | Op::LoadOutput(io) | Op::StoreOutput(io) => {
                return depth > 0 && io.reach > 0;
            }
            _ => {}
        }
        false
    })
}

/// Whether a loop does not start by testing its counter against a limit that is unknown.
fn may_have_trip_count(body: &Body, opener: Value) -> bool {
    let is_unknown = |&value: &Value| value < opener && body.constant(value).is_none();
    let test = body.after(opener).find(|&value| body[value].op.is_control());
    let condition = test.and_then(|test| body.args(test).first());
    !condition.is_some_and(|&condition| body.args(condition).iter().any(is_unknown))
}

/// Analyzes a shader that needs no lowering. It changes nothing but to add LCSSA copies.
pub fn analyze(shader: Shader, options: &Options) -> (Shader, Analysis) {
    let nesting = Nesting::new(&shader.body);
    analyze_nested(shader, nesting, options)
}

fn analyze_nested(mut shader: Shader, nesting: Nesting, options: &Options) -> (Shader, Analysis) {
    let uses = Uses::new(&shader.body);
    let divergence = Divergence::new(&shader.body, &nesting, &uses);
    if lcssa::is_needed(&shader.body, &divergence) {
        // This makes nothing divergent that was not, so it is needed only once.
        shader.body = lcssa::insert_copies(shader.body, &nesting, &divergence);
        return analyze(shader, options);
    }
    let known_bits = KnownBitsTable::of(&shader, options.wave_size);
    (shader, Analysis { divergent: divergence.divergent, uses, known_bits })
}
