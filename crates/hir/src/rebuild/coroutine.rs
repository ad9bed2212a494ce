//! Coroutines: makes a shader suspend at each of its calls, and resume there when it is run again.
//!
//! The values that are live across a call are saved in the shader's stack frame, and so are its
//! private arrays. The code stays in one piece, in which guards lead past all that lies before the
//! resume point. That is how Binaryen's Asyncify does it, and it keeps the control flow structured.
//!
//! ```text
//! %a = ...                 if %point == 0 { %a = ...; save %a; call trace; exit }
//! call trace               %a = restore; %point = 0
//! use %a                   use %a
//! ```

use std::ops::Range;

use lanefold_entity::SideTable;
use smallvec::SmallVec;

use super::copier::Copier;
use super::instructions::InstructionCopier;
use crate::analysis::Nesting;
use crate::builder::{AluBuilder, Builder, Label, Variable};
use crate::ir::*;

const WORD_BYTES: u32 = 4;
/// The most words that one instruction saves or restores.
const CHUNK_WORDS: usize = 4;

/// A shader with calls, and what it must save at each.
#[derive(Debug)]
pub struct Coroutine {
    pub(super) shader: Shader,
    plan: Plan,
}

/// Where a coroutine runs from.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// The private array that holds the frames.
    pub stack: Value,
    /// Where its own frame starts in that.
    pub offset: Value,
    /// The number of the call to resume from, counted from 1. With 0 it starts.
    pub point: Value,
    /// The scope that it leaves when it suspends.
    pub suspend: Label,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// Each call, with the values that are live across it.
    calls: Vec<(Value, Vec<Value>)>,
    /// The values that need variables: the phis, and those with a guard before some use.
    held: Vec<Value>,
    /// Where each private array lies in the frame.
    arrays: SideTable<ArrayId, u32>,
    /// Where the saved values start.
    saved_offset: u32,
    frame_bytes: u32,
}

impl Coroutine {
    /// Plans for a shader that has been [simplified](crate::simplify()). It gives none if more than
    /// `limit` values would be saved, over all calls.
    pub fn new(shader: Shader, limit: usize) -> Option<Self> {
        let plan = Plan::new(&shader.body, limit)?;
        Some(Self { shader, plan })
    }

    /// The shader.
    pub fn shader(&self) -> &Shader {
        &self.shader
    }

    /// Its calls, in the order of their numbers.
    pub fn calls(&self) -> impl Iterator<Item = Op> {
        self.plan.calls.iter().map(|&(call, _)| self.shader.body[call].op)
    }

    /// The bytes that it keeps on the stack.
    pub fn frame_bytes(&self) -> u32 {
        self.plan.frame_bytes
    }

    pub(super) fn into_parts(self) -> (Shader, Plan) {
        (self.shader, self.plan)
    }
}

impl Plan {
    fn new(body: &Body, limit: usize) -> Option<Self> {
        let calls = body.values().filter(|&value| matches!(body[value].op, Op::Call(_)));
        let mut plan =
            Self { calls: calls.map(|it| (it, Vec::new())).collect(), ..Self::default() };
        if plan.calls.is_empty() {
            return Some(plan);
        }
        let (nesting, mut saved) = (Nesting::new(body), 0);
        let guards = plan.guard_positions(&nesting);
        for (value, end) in live_ends(body, &nesting).into_iter().enumerate() {
            let value = Value::new(value);
            if let Op::Array(array) = body[value].op
                && body.arrays[array].contents.is_none()
            {
                plan.arrays[array] = plan.saved_offset;
                let bytes = body.arrays[array].bytes.next_multiple_of(WORD_BYTES);
                plan.saved_offset = plan.saved_offset.checked_add(bytes)?;
            } else if needs_saving(body, value) {
                let next_guard = guards.get(guards.partition_point(|&guard| guard < value));
                if body[value].op == Op::Phi || next_guard.is_some_and(|&guard| guard < end) {
                    plan.held.push(value);
                }
                let crossed = plan.calls_within(value, end);
                saved += crossed.len();
                (saved <= limit).then_some(())?;
                plan.calls[crossed].iter_mut().for_each(|(_, live)| live.push(value));
            }
        }
        let words = |live: &[Value]| live.iter().map(|&it| word_count(body[it].ty)).sum::<u32>();
        let most = plan.calls.iter().map(|(_, live)| words(live)).max().unwrap_or(0);
        plan.frame_bytes = plan.saved_offset.checked_add(most * WORD_BYTES)?;
        Some(plan)
    }

    pub(super) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Where guards end, in order: at each call, and at each construct with one.
    fn guard_positions(&self, nesting: &Nesting) -> Vec<Value> {
        let constructs = nesting.constructs.values();
        let around_calls = constructs.filter(|it| !self.calls_within(it.opener, it.end).is_empty());
        let calls = self.calls.iter().map(|&(call, _)| call);
        let mut positions = Vec::from_iter(around_calls.map(|it| it.opener).chain(calls));
        positions.sort_unstable();
        positions
    }

    /// The indices of the calls between two instructions.
    fn calls_within(&self, start: Value, end: Value) -> Range<usize> {
        let [first, last] = [start, end].map(|at| self.calls.partition_point(|it| it.0 < at));
        first..last
    }
}

/// Where each value is last needed. What a loop takes from outside is needed to the loop's end.
fn live_ends(body: &Body, nesting: &Nesting) -> Vec<Value> {
    let mut ends = Vec::from_iter(body.values());
    for user in body.values() {
        for (index, &arg) in body.args(user).iter().enumerate() {
            // A descriptor is loaded anew at each use.
            let arg = if let Op::Descriptor(_) = body[arg].op { body.args(arg)[0] } else { arg };
            let position = nesting.use_position(body, user, index);
            let loops = nesting.loops_around(position).take_while(|&it| nesting[it].opener > arg);
            let end = loops.last().map_or(position, |outermost| nesting[outermost].end);
            ends[arg.index()] = ends[arg.index()].max(end);
        }
    }
    ends
}

/// Whether `value` is a number that cannot be had again for nothing.
fn needs_saving(body: &Body, value: Value) -> bool {
    body[value].ty.bits() > 0 && !is_rematerialized(body[value].op)
}

fn is_rematerialized(op: Op) -> bool {
    match op {
        Op::BuiltIn(BuiltIn::Ray(_) | BuiltIn::ShaderRecord) => false,
        op => matches!(op, Op::Const(_) | Op::Undef | Op::BuiltIn(_)),
    }
}

fn word_count(ty: Type) -> u32 {
    ty.bits().div_ceil(u32::BITS)
}

/// Copies a coroutine that has calls. The lowering sees each call, after the frame is saved.
pub(super) fn copy(
    copier: Copier<'_>,
    instructions: &mut InstructionCopier<'_>,
    plan: &Plan,
    first_array: usize,
    frame: Frame,
) {
    let (body, b) = (copier.old, &mut *copier.b);
    let point = b.local(Type::B32);
    b.write(point, frame.point);
    let (nesting, open) = (Nesting::new(body), Vec::new());
    let mut resumer = Resumer { copier, nesting, plan, first_array, frame, point, open };
    plan.held.iter().for_each(|&value| resumer.copier.hold_in_local(value));
    for value in body.values().filter(|&value| is_rematerialized(body[value].op)) {
        instructions.copy(&mut resumer.copier, value);
    }
    resumer.open_guards(Value::new(0), Value::new(body.len()));
    let mut is_reachable = true;
    for value in body.values() {
        resumer.copier.position = value;
        match body[value].op {
            op if op.is_control() => is_reachable = resumer.copy_marker(value, is_reachable),
            Op::Call(_) => resumer.copy_call(instructions, value),
            Op::Load(access) | Op::Store(access) if access.space == Space::Private => {
                resumer.copy_access(value, access)
            }
            op if is_rematerialized(op) => {}
            _ => instructions.copy(&mut resumer.copier, value),
        }
    }
}

struct Resumer<'a> {
    copier: Copier<'a>,
    nesting: Nesting,
    plan: &'a Plan,
    /// How far the numbers of the arrays have moved since the plan was made.
    first_array: usize,
    frame: Frame,
    /// The call that the lane is on its way to, or 0.
    point: Variable,
    open: Vec<Open>,
}

/// A construct that is being copied.
struct Open {
    opener: Value,
    /// The marker that its phis follow.
    merge: Value,
    /// How many edges have led there.
    edges: usize,
    label: Option<Label>,
}

impl Resumer<'_> {
    /// Opens an `if` for each call, and each construct with one, that stands directly between two
    /// markers. It skips all that comes before that, and [`end_guard`](Self::end_guard) ends it.
    fn open_guards(&mut self, start: Value, end: Value) {
        let (body, mut first_calls, mut next) = (self.copier.old, Vec::new(), start);
        while next < end {
            let last = match body[next].op {
                Op::If(_) | Op::Scope | Op::Loop(_) => self.end_of(next),
                _ => next,
            };
            let after = Value::new(last.index() + 1);
            first_calls.extend(self.plan.calls_within(next, after).next());
            next = after;
        }
        for call in first_calls.into_iter().rev() {
            let is_before = self.resumes_before(call);
            self.copier.b.begin_if(is_before, BranchHint::None);
        }
    }

    fn end_guard(&mut self) {
        self.copier.b.end_if();
    }

    /// Whether the lane is running, or on its way to a call before the one with this index.
    fn resumes_before(&mut self, call: usize) -> Value {
        let b = &mut *self.copier.b;
        let point = b.read(self.point);
        match call {
            0 => b.binary_with(Alu::IEq, point, 0),
            _ => b.binary_with(Alu::ULt, point, call as u64 + 1),
        }
    }

    fn end_of(&self, opener: Value) -> Value {
        self.nesting[self.nesting.construct(opener)].end
    }

    /// Takes whether the old code reaches the marker, and says whether it goes on after it.
    fn copy_marker(&mut self, marker: Value, is_reachable: bool) -> bool {
        let (op, innermost) = (self.copier.old[marker].op, self.open.len().wrapping_sub(1));
        match op {
            Op::If(_) | Op::Scope | Op::Loop(_) => {
                self.begin_construct(marker);
                return true;
            }
            Op::Exit(scope) => {
                let target = self.open.partition_point(|it| it.opener < scope);
                self.add_edge(target);
                self.copier.b.exit(self.open[target].label.expect("exits leave scopes"));
                return false;
            }
            _ if is_reachable => self.add_edge(innermost),
            _ => {}
        }
        let b = &mut *self.copier.b;
        match op {
            Op::Else => {
                b.begin_else();
                self.open_guards_within(marker, self.open[innermost].merge);
                return true;
            }
            Op::EndIf => b.end_if(),
            Op::EndScope => b.end_scope(),
            _ => b.end_loop(),
        }
        self.open.pop().is_some_and(|it| it.edges > 0) && op != Op::EndLoop
    }

    fn begin_construct(&mut self, opener: Value) {
        let (body, end) = (self.copier.old, self.end_of(opener));
        let has_calls = !self.plan.calls_within(opener, end).is_empty();
        let is_loop = matches!(body[opener].op, Op::Loop(_));
        let merge = if is_loop { opener } else { end };
        self.open.push(Open { opener, merge, edges: 0, label: None });
        let innermost = self.open.len() - 1;
        if let Op::If(hint) = body[opener].op {
            return self.begin_if(opener, hint, has_calls);
        } else if is_loop {
            self.add_edge(innermost);
        }
        if has_calls {
            self.end_guard();
        }
        match body[opener].op {
            Op::Loop(hint) => self.copier.b.begin_loop(hint),
            _ => self.open[innermost].label = Some(self.copier.b.begin_scope()),
        }
        self.open_guards_within(opener, end);
    }

    /// A lane that is on its way to a call takes the branch with that call.
    fn begin_if(&mut self, opener: Value, hint: BranchHint, has_calls: bool) {
        let mut condition = self.copier.get(self.copier.old.args(opener)[0]);
        if !has_calls {
            return self.copier.b.begin_if(condition, hint);
        }
        let middle = self.nesting[self.nesting.construct(opener)].middle;
        let held = self.copier.b.variable(Type::Bool);
        self.copier.b.write(held, condition);
        self.copier.b.begin_else();
        let resumes_here = self.resumes_before(self.plan.calls_within(opener, middle).end);
        self.copier.b.write(held, resumes_here);
        self.end_guard();
        condition = self.copier.b.read(held);
        self.copier.b.begin_if(condition, hint);
        self.open_guards_within(opener, middle);
    }

    /// The same after a marker, if there is any call before the next of its construct.
    fn open_guards_within(&mut self, marker: Value, end: Value) {
        if !self.plan.calls_within(marker, end).is_empty() {
            self.open_guards(Value::new(marker.index() + 1), end);
        }
    }

    /// Writes the phis of an open construct, all at once.
    fn add_edge(&mut self, target: usize) {
        let (body, Open { merge, edges, .. }) = (self.copier.old, &mut self.open[target]);
        let incoming = body.phis(*merge).map(|phi| self.copier.get(body.args(phi)[*edges]));
        let incoming: SmallVec<[Value; 8]> = incoming.collect();
        body.phis(*merge).zip(incoming).for_each(|(phi, value)| self.copier.define(phi, value));
        *edges += 1;
    }

    fn copy_call(&mut self, instructions: &mut InstructionCopier<'_>, call: Value) {
        let plan = self.plan;
        let live = &plan.calls[plan.calls_within(call, Value::new(call.index() + 1)).start].1;
        let mut words = Vec::new();
        for &value in live {
            let value = self.copier.get(value);
            split(self.copier.b, value, &mut words);
        }
        for (index, chunk) in words.chunks(CHUNK_WORDS).enumerate() {
            let access = self.saved_words(index, chunk);
            self.copier.b.store(access, Some(self.frame.stack), self.frame.offset, chunk);
        }

        instructions.copy(&mut self.copier, call);
        self.copier.b.exit(self.frame.suspend);
        self.end_guard();

        let mut restored = Vec::new();
        for (index, chunk) in words.chunks(CHUNK_WORDS).enumerate() {
            let access = self.saved_words(index, chunk);
            restored.extend(self.copier.b.load(access, Some(self.frame.stack), self.frame.offset));
        }
        let mut restored = restored.into_iter();
        for &old in live {
            let value = join(self.copier.b, self.copier.old[old].ty, &mut restored);
            self.copier.define(old, value);
        }
        let running = self.copier.b.u32(0);
        self.copier.b.write(self.point, running);
    }

    fn saved_words(&self, index: usize, chunk: &[Value]) -> Access {
        let offset = self.plan.saved_offset + (index * CHUNK_WORDS) as u32 * WORD_BYTES;
        Access { offset, ..Access::new(Space::Private, Type::B32, chunk.len() as u8) }
    }

    /// Moves an access to a private array into the frame.
    fn copy_access(&mut self, old: Value, access: Access) {
        let body = self.copier.old;
        let MemoryArgs { base, offset, data } = body.memory_args(old);
        let Op::Array(array) = body[base].op else { unreachable!("{base} is no array") };
        let start = self.plan.arrays[ArrayId::new(array.index() - self.first_array)];
        let align = access.align.min(WORD_BYTES as u8);
        let access = Access { offset: access.offset.wrapping_add(start), align, ..access };
        let offset = self.copier.get(offset);
        let data: SmallVec<[Value; 8]> = data.iter().map(|&it| self.copier.get(it)).collect();
        let (b, stack) = (&mut *self.copier.b, Some(self.frame.stack));
        b.inherit_from(&body[old]);
        let offset = b.binary(Alu::IAdd, self.frame.offset, offset);
        if data.is_empty() {
            let results = b.load(access, stack, offset);
            self.copier.define_results(old, &results);
        } else {
            b.store(access, stack, offset, &data);
        }
    }
}

fn split(b: &mut Builder, value: Value, words: &mut Vec<Value>) {
    let low = match b.type_of(value) {
        Type::Bool => {
            let (one, zero) = (b.u32(1), b.u32(0));
            b.select(value, one, zero)
        }
        _ => b.convert(Alu::ZeroExtend, Type::B32, value),
    };
    words.push(low);
    if b.type_of(value) == Type::B64 {
        words.push(b.unary(Alu::High, value));
    }
}

fn join(b: &mut Builder, ty: Type, words: &mut impl Iterator<Item = Value>) -> Value {
    let mut next = || words.next().expect("all that is saved is restored");
    match ty {
        Type::Bool => b.binary_with(Alu::INe, next(), 0),
        Type::B64 => b.binary(Alu::Pack, next(), next()),
        _ => b.convert(Alu::Truncate, ty, next()),
    }
}
