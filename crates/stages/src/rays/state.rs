//! What passes between the shaders of a pipeline. All of it lies in variables, and so in registers.

use lanefold_hir::{
    Access, Alu, AluBuilder, Builder, Coroutine, Op, RayWord, Space, Type, Value, Variable,
};
use lanefold_object::rays::{handle, launch};
use lanefold_rays::{Query, load_constant};

use super::dispatch::{END, start_of};
use super::launch_field;

/// A caller's frame ends with its continuation.
pub(super) const RETURN_BYTES: u32 = 4;

/// The attributes that a triangle has too, and that a query holds.
pub(super) const BARYCENTRICS: u32 = 2;

pub(super) const WORD: Access = Access::new(Space::Private, Type::B32, 1);

pub(super) struct State {
    /// The private array of frames.
    pub(super) stack: Value,
    /// Where the frame of the shader that runs next starts.
    pub(super) top: Variable,
    /// Its [continuation](super::dispatch).
    pub(super) next: Variable,
    /// The address of its record.
    pub(super) record: Variable,
    pub(super) payload: Vec<Variable>,
    pub(super) query: Query,
    /// The attributes beyond the [`BARYCENTRICS`]: the candidate's, and the committed hit's.
    pub(super) attributes: Vec<[Variable; 2]>,
    /// The attributes that an intersection shader is about to report.
    pub(super) reported: Vec<Variable>,
    /// The offset and the stride of a ray's hit groups, and its miss shader's index.
    pub(super) indices: [Variable; 3],
    pub(super) verdict: Variable,
    /// Whether one shader is compiled with no pipeline around it.
    pub(super) is_alone: bool,
    variables: Vec<(Variable, Type)>,
    frames_bytes: u32,
}

/// The words of the largest payload.
pub(super) fn payload_words(shaders: &[Coroutine]) -> u32 {
    word_count(shaders, |word| if let RayWord::Payload(at) = word { Some(at) } else { None })
}

fn word_count(shaders: &[Coroutine], number: impl Fn(RayWord) -> Option<u32>) -> u32 {
    let bodies = shaders.iter().map(|it| &it.shader().body);
    let ops = bodies.flat_map(|body| body.values().map(|value| body[value].op));
    let numbers = ops.filter_map(|op| match op {
        Op::LoadRay(word) | Op::StoreRay(word) => number(word),
        _ => None,
    });
    numbers.max().map_or(0, |last| last + 1)
}

impl State {
    pub(super) fn new(b: &mut Builder, shaders: &[Coroutine], bytes: u32, is_alone: bool) -> Self {
        let attribute = |word| if let RayWord::Attribute(at) = word { Some(at) } else { None };
        let (query, attributes) = (Query::new(b), word_count(shaders, attribute));
        let mut variables = query.variables().to_vec();
        let mut add = |ty| variables.push_mut((b.variable(ty), ty)).0;
        let record = add(Type::B64);
        let mut word = || add(Type::B32);
        let [top, next, verdict, offset, stride, miss] = [(); 6].map(|()| word());
        let payload = (0..payload_words(shaders)).map(|_| word()).collect();
        let reported = (0..attributes).map(|_| word()).collect();
        let attributes = (BARYCENTRICS..attributes).map(|_| [word(), word()]).collect();
        let passed_bytes = if is_alone { variables.iter().map(|it| it.1.bytes()).sum() } else { 0 };
        Self {
            stack: b.pinned_array(bytes.saturating_add(passed_bytes)),
            top,
            next,
            record,
            payload,
            query,
            attributes,
            reported,
            indices: [offset, stride, miss],
            verdict,
            is_alone,
            variables,
            frames_bytes: bytes,
        }
    }

    /// Makes the ray generation shader the next.
    pub(super) fn start(&self, b: &mut Builder) {
        let (record, zero) = (launch_field(b, launch::RAY_GENERATION, Type::B64), b.u32(0));
        b.write(self.top, zero);
        self.choose(b, record);
    }

    /// Makes the general shader of the record at `address` the next.
    pub(super) fn choose(&self, b: &mut Builder, address: Value) {
        let next = self.shader_in(b, address, handle::GENERAL);
        b.write(self.record, address);
        b.write(self.next, next);
    }

    /// The continuation that starts one of the shaders of the record at `address`.
    pub(super) fn shader_in(&self, b: &mut Builder, address: Value, shader: u32) -> Value {
        let number = load_constant(b, address, shader, Type::B32, 1)[0];
        start_of(b, number)
    }

    /// Makes the caller the next.
    pub(super) fn leave(&self, b: &mut Builder) {
        let top = b.read(self.top);
        let offset = b.binary_with(Alu::ISub, top, RETURN_BYTES.into());
        let next = b.load(WORD, Some(self.stack), offset)[0];
        b.write(self.next, next);
    }

    /// The same, if a handle has named no shader.
    pub(super) fn leave_if_null(&self, b: &mut Builder) {
        let next = b.read(self.next);
        let is_null = b.binary_with(Alu::IEq, next, END.into());
        b.when(is_null, |b| self.leave(b));
    }

    /// Makes all but `kept` undefined, which frees their registers.
    pub(super) fn forget(&self, b: &mut Builder, kept: impl Fn(Variable) -> bool) {
        for &(variable, ty) in self.variables.iter().filter(|it| !kept(it.0)) {
            let undefined = b.undef(ty);
            b.write(variable, undefined);
        }
    }

    /// For a shader that is alone: takes all from memory, and gives what that was.
    pub(super) fn load_arguments(&self, b: &mut Builder) -> Vec<Value> {
        let zero = b.u32(0);
        let load = |(variable, access)| {
            let value = b.load(access, Some(self.stack), zero)[0];
            b.write(variable, value);
            value
        };
        self.places().map(load).collect()
    }

    /// Puts back what it has changed.
    pub(super) fn store_results(&self, b: &mut Builder, arguments: Vec<Value>) {
        let zero = b.u32(0);
        for ((variable, access), before) in self.places().zip(arguments) {
            let value = b.read(variable);
            if value != before {
                b.store(access, Some(self.stack), zero, &[value]);
            }
        }
    }

    fn places(&self) -> impl Iterator<Item = (Variable, Access)> {
        self.variables.iter().scan(self.frames_bytes, |end, &(variable, ty)| {
            let access = Access { offset: *end, element: ty, ..WORD };
            *end = end.saturating_add(ty.bytes());
            Some((variable, access))
        })
    }
}

/// The address of record `index` in one of the launch's tables.
pub(super) fn record_in(b: &mut Builder, table: u32, index: Value) -> Value {
    let start = launch_field(b, table, Type::B64);
    let stride = launch_field(b, table + launch::STRIDE, Type::B32);
    let offset = b.binary(Alu::IMul, index, stride);
    let offset = b.convert(Alu::ZeroExtend, Type::B64, offset);
    b.binary(Alu::IAdd, start, offset)
}
