//! A kernel of one float instruction, and the numbers that go through it.

use half::f16;
use lanefold::{Abi, Compiler, Error, Options, Target};
use lanefold_emu::{Device, Dispatch};
use spirv::{
    BuiltIn, Decoration, ExecutionMode, ExecutionModel, FPRoundingMode, GlslStd450Op, Op,
    StorageClass,
};

const LANES: usize = 64;

/// Each invocation has three operands and a result, in 64 bits each.
type Record = [u64; 4];

/// An execution mode, and the width that it is for.
pub(super) type Mode = (ExecutionMode, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Float(u32),
    Int(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    Core(Op),
    Glsl(GlslStd450Op),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel<'a> {
    pub(super) instruction: Instruction,
    pub(super) from: Number,
    pub(super) to: Number,
    pub(super) modes: &'a [Mode],
    pub(super) rounding: Option<FPRoundingMode>,
}

impl<'a> Kernel<'a> {
    pub(super) fn new(instruction: Instruction, number: Number, modes: &'a [Mode]) -> Self {
        Self { instruction, from: number, to: number, modes, rounding: None }
    }

    /// The bits of the result for each set of operands.
    pub(super) fn run<const N: usize>(self, target: Target, operands: &[[u64; N]]) -> Vec<u64> {
        self.try_run(target, operands).unwrap_or_else(|error| panic!("{self:?}: {error}"))
    }

    pub(super) fn try_run<const N: usize>(
        self,
        target: Target,
        operands: &[[u64; N]],
    ) -> Result<Vec<u64>, Error> {
        let options = Options::new(target).abi(Abi::Hsa).validate(true);
        let compiled = Compiler::new().compile(&self.module(N as u32), &options)?;
        let mut records = vec![Record::default(); operands.len().next_multiple_of(LANES)];
        records
            .iter_mut()
            .zip(operands)
            .for_each(|(record, given)| record[..N].copy_from_slice(given));
        let bytes: Vec<_> = records.as_flattened().iter().flat_map(|it| it.to_le_bytes()).collect();

        let mut device = Device::new(target);
        let program = device.load(compiled.object()).unwrap();
        let address = device.memory_mut().upload(&bytes).unwrap();
        let dispatch = Dispatch::new([(records.len() / LANES) as u32, 1, 1]);
        device.dispatch(&program, &dispatch.with_arguments(&address.to_le_bytes())).unwrap();
        let bytes = device.memory().bytes(address, bytes.len()).unwrap();
        let (words, _) = bytes.as_chunks();
        let results = words.iter().skip(3).step_by(4).take(operands.len());
        Ok(results.map(|&word| u64::from_le_bytes(word)).collect())
    }

    fn module(self, arity: u32) -> Vec<u32> {
        const BUFFER: u32 = StorageClass::StorageBuffer as u32;
        const INPUT: u32 = StorageClass::Input as u32;
        let mut module =
            Module { words: vec![spirv::MAGIC_NUMBER, 0x1_0500, 0, 100, 0], last_id: 0 };
        let m = &mut module;
        let [glsl, main, id, buffer, record, records, block, result, from, to] =
            std::array::from_fn(|_| m.id());

        m.push(Op::ExtInstImport, &[&[glsl][..], &string("GLSL.std.450")].concat());
        let entry = [ExecutionModel::GLCompute as u32, main];
        m.push(Op::EntryPoint, &[&entry[..], &string("main"), &[id, buffer]].concat());
        m.push(Op::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, LANES as u32, 1, 1]);
        for &(mode, bits) in self.modes {
            m.push(Op::ExecutionMode, &[main, mode as u32, bits]);
        }
        m.decorate(id, Decoration::BuiltIn, BuiltIn::GlobalInvocationId as u32);
        m.decorate(buffer, Decoration::Binding, 0);
        m.decorate(records, Decoration::ArrayStride, size_of::<Record>() as u32);
        if let Some(rounding) = self.rounding {
            m.decorate(result, Decoration::FPRoundingMode, rounding as u32);
        }
        for (ty, member) in [(block, 0), (record, 0), (record, 1), (record, 2), (record, 3)] {
            m.push(Op::MemberDecorate, &[ty, member, Decoration::Offset as u32, member * 8]);
        }

        for (ty, number) in [(from, self.from), (to, self.to)] {
            match number {
                Number::Float(bits) => m.push(Op::TypeFloat, &[ty, bits]),
                Number::Int(bits) => m.push(Op::TypeInt, &[ty, bits, 0]),
            }
        }
        m.push(Op::TypeStruct, &[record, from, from, from, to]);
        m.push(Op::TypeRuntimeArray, &[records, record]);
        m.push(Op::TypeStruct, &[block, records]);
        let (void, uint) = (m.ty(Op::TypeVoid, &[]), m.ty(Op::TypeInt, &[32, 0]));
        let (procedure, uvec3) =
            (m.ty(Op::TypeFunction, &[void]), m.ty(Op::TypeVector, &[uint, 3]));
        let [to_block, to_operand, to_result] =
            [block, from, to].map(|ty| m.ty(Op::TypePointer, &[BUFFER, ty]));
        let to_id = m.ty(Op::TypePointer, &[INPUT, uvec3]);
        let members = [0, 1, 2, 3].map(|member| m.value(Op::Constant, uint, &[member]));
        m.push(Op::Variable, &[to_block, buffer, BUFFER]);
        m.push(Op::Variable, &[to_id, id, INPUT]);

        m.push(Op::Function, &[void, main, 0, procedure]);
        m.ty(Op::Label, &[]);
        let ids = m.value(Op::Load, uvec3, &[id]);
        let index = m.value(Op::CompositeExtract, uint, &[ids, 0]);
        let path = |member: u32| [buffer, members[0], index, members[member as usize]];
        let (op, mut words) = match self.instruction {
            Instruction::Core(op) => (op, vec![to, result]),
            Instruction::Glsl(op) => (Op::ExtInst, vec![to, result, glsl, op as u32]),
        };
        for member in 0..arity {
            let pointer = m.value(Op::AccessChain, to_operand, &path(member));
            words.push(m.value(Op::Load, from, &[pointer]));
        }
        m.push(op, &words);
        let pointer = m.value(Op::AccessChain, to_result, &path(3));
        m.push(Op::Store, &[pointer, result]);
        m.push(Op::Return, &[]);
        m.push(Op::FunctionEnd, &[]);
        module.words
    }
}

impl Number {
    /// The float with these bits.
    pub(super) fn value(self, bits: u64) -> f64 {
        match self {
            Self::Float(16) => f16::from_bits(bits as u16).to_f64(),
            Self::Float(32) => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of a float that this type holds exactly.
    pub(super) fn bits(self, value: f64) -> u64 {
        match self {
            Self::Float(16) => f16::from_f64(value).to_bits().into(),
            Self::Float(32) => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    pub(super) fn min_normal(self) -> f64 {
        self.limits()[1]
    }

    pub(super) fn max_finite(self) -> f64 {
        self.limits()[2]
    }

    /// The distance between the floats on either side of `value`.
    pub(super) fn ulp(self, value: f64) -> f64 {
        let binade = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
        binade.max(self.min_normal()) * self.limits()[0]
    }

    /// What IEEE 754 rounds `value` to.
    pub(super) fn round(self, value: f64, mode: FPRoundingMode) -> f64 {
        if !value.is_finite() {
            return value;
        }
        let (round, overflows): (fn(f64) -> f64, _) = match mode {
            FPRoundingMode::RTE => (f64::round_ties_even, true),
            FPRoundingMode::RTZ => (f64::trunc, false),
            FPRoundingMode::RTP => (f64::ceil, value > 0.0),
            FPRoundingMode::RTN => (f64::floor, value < 0.0),
        };
        let rounded = round(value / self.ulp(value)) * self.ulp(value);
        if rounded.abs() <= self.max_finite() {
            return rounded;
        }
        (if overflows { f64::INFINITY } else { self.max_finite() }).copysign(value)
    }

    /// The distance from 1 to the next float, the least normal one and the greatest.
    fn limits(self) -> [f64; 3] {
        match self {
            Self::Float(16) => [f16::EPSILON, f16::MIN_POSITIVE, f16::MAX].map(f16::to_f64),
            Self::Float(32) => [f32::EPSILON, f32::MIN_POSITIVE, f32::MAX].map(f64::from),
            _ => [f64::EPSILON, f64::MIN_POSITIVE, f64::MAX],
        }
    }
}

struct Module {
    words: Vec<u32>,
    last_id: u32,
}

impl Module {
    fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn push(&mut self, op: Op, operands: &[u32]) {
        self.words.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
    }

    fn decorate(&mut self, id: u32, decoration: Decoration, literal: u32) {
        self.push(Op::Decorate, &[id, decoration as u32, literal]);
    }

    /// Adds an instruction that has a result but no result type.
    fn ty(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        self.push(op, &[&[id], operands].concat());
        id
    }

    fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.push(op, &[&[ty, id], operands].concat());
        id
    }
}

fn string(text: &str) -> Vec<u32> {
    lanefold::spirv_words(&[text.as_bytes(), &[0; 4][text.len() % 4..]].concat()).unwrap()
}
