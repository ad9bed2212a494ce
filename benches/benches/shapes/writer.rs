//! Writes the SPIR-V of a compute shader that works on two buffers of unsigned integers.

use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel,
    Op, StorageClass,
};

pub(super) type Id = u32;

/// A buffer that the shader reads and writes.
pub(super) const DATA: Id = 1;
/// A buffer that it only reads.
pub(super) const TABLE: Id = 2;
/// The variable that holds the invocation's index.
pub(super) const INDEX: Id = 3;
const MAIN: Id = 4;
const VOID: Id = 5;
const BOOL: Id = 6;
const UINT: Id = 7;
const ELEMENT: Id = 8;
const LOCAL: Id = 9;
const VERSION_1_3: u32 = 0x0001_0300;

pub(super) struct Writer {
    globals: Vec<u32>,
    /// The start of the function, up to its last variable.
    variables: Vec<u32>,
    code: Vec<u32>,
    bound: Id,
}

impl Writer {
    pub(super) fn new() -> Self {
        let (globals, variables, code) = Default::default();
        let mut writer = Self { globals, variables, code, bound: LOCAL + 1 };
        let [signature, array, block, buffer, input, entry] = writer.ids();
        let (storage, name) = (StorageClass::StorageBuffer as u32, u32::from_le_bytes(*b"main"));
        let preamble: &[(Op, &[u32])] = &[
            (Op::Capability, &[Capability::Shader as u32]),
            (Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
            (Op::EntryPoint, &[ExecutionModel::GLCompute as u32, MAIN, name, 0, INDEX]),
            (Op::ExecutionMode, &[MAIN, ExecutionMode::LocalSize as u32, 64, 1, 1]),
            (Op::Decorate, &[array, Decoration::ArrayStride as u32, 4]),
            (Op::Decorate, &[block, Decoration::Block as u32]),
            (Op::MemberDecorate, &[block, 0, Decoration::Offset as u32, 0]),
            (Op::Decorate, &[DATA, Decoration::DescriptorSet as u32, 0]),
            (Op::Decorate, &[DATA, Decoration::Binding as u32, 0]),
            (Op::Decorate, &[TABLE, Decoration::DescriptorSet as u32, 0]),
            (Op::Decorate, &[TABLE, Decoration::Binding as u32, 1]),
            (Op::Decorate, &[TABLE, Decoration::NonWritable as u32]),
            (
                Op::Decorate,
                &[INDEX, Decoration::BuiltIn as u32, BuiltIn::LocalInvocationIndex as u32],
            ),
            (Op::TypeVoid, &[VOID]),
            (Op::TypeFunction, &[signature, VOID]),
            (Op::TypeBool, &[BOOL]),
            (Op::TypeInt, &[UINT, 32, 0]),
            (Op::TypeRuntimeArray, &[array, UINT]),
            (Op::TypeStruct, &[block, array]),
            (Op::TypePointer, &[buffer, storage, block]),
            (Op::TypePointer, &[ELEMENT, storage, UINT]),
            (Op::TypePointer, &[LOCAL, StorageClass::Function as u32, UINT]),
            (Op::TypePointer, &[input, StorageClass::Input as u32, UINT]),
            (Op::Variable, &[buffer, DATA, storage]),
            (Op::Variable, &[buffer, TABLE, storage]),
            (Op::Variable, &[input, INDEX, StorageClass::Input as u32]),
        ];
        preamble.iter().for_each(|&(op, operands)| emit(&mut writer.globals, op, operands));
        emit(&mut writer.variables, Op::Function, &[VOID, MAIN, 0, signature]);
        emit(&mut writer.variables, Op::Label, &[entry]);
        writer
    }

    pub(super) fn finish(mut self) -> Vec<u32> {
        self.emit(Op::Return, &[]);
        self.emit(Op::FunctionEnd, &[]);
        let header = vec![spirv::MAGIC_NUMBER, VERSION_1_3, 0, self.bound, 0];
        [header, self.globals, self.variables, self.code].concat()
    }

    pub(super) fn constant(&mut self, bits: u32) -> Id {
        let [id] = self.ids();
        emit(&mut self.globals, Op::Constant, &[UINT, id, bits]);
        id
    }

    pub(super) fn variable(&mut self, first: Id) -> Id {
        let [id] = self.ids();
        emit(&mut self.variables, Op::Variable, &[LOCAL, id, StorageClass::Function as u32]);
        self.store(id, first);
        id
    }

    pub(super) fn arithmetic(&mut self, op: Op, a: Id, b: Id) -> Id {
        self.compute(op, UINT, &[a, b])
    }

    pub(super) fn less(&mut self, a: Id, b: Id) -> Id {
        self.compute(Op::ULessThan, BOOL, &[a, b])
    }

    /// A pointer to the element of `buffer` at `index` plus `offset`.
    pub(super) fn element(&mut self, buffer: Id, index: Id, offset: u32) -> Id {
        let [member, offset] = [0, offset].map(|bits| self.constant(bits));
        let index = self.arithmetic(Op::IAdd, index, offset);
        self.compute(Op::AccessChain, ELEMENT, &[buffer, member, index])
    }

    pub(super) fn load(&mut self, pointer: Id) -> Id {
        self.compute(Op::Load, UINT, &[pointer])
    }

    pub(super) fn store(&mut self, pointer: Id, value: Id) {
        self.emit(Op::Store, &[pointer, value]);
    }

    /// An `if`. `arm` writes the `then` branch when given `true`, and says whether it returns.
    pub(super) fn branch(&mut self, condition: Id, mut arm: impl FnMut(&mut Self, bool) -> bool) {
        let [then, otherwise, merge] = self.ids();
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.emit(Op::BranchConditional, &[condition, then, otherwise]);
        for label in [then, otherwise] {
            self.emit(Op::Label, &[label]);
            match arm(self, label == then) {
                true => self.emit(Op::Return, &[]),
                false => self.emit(Op::Branch, &[merge]),
            }
        }
        self.emit(Op::Label, &[merge]);
    }

    /// A `switch` with the cases from zero up to `count`.
    pub(super) fn switch(
        &mut self,
        selector: Id,
        count: u32,
        mut case: impl FnMut(&mut Self, u32),
    ) {
        let [merge] = self.ids();
        let cases: Vec<_> = (0..count).map(|number| [number, self.ids::<1>()[0]]).collect();
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.emit(Op::Switch, &[&[selector, merge], cases.as_flattened()].concat());
        for [number, label] in cases {
            self.emit(Op::Label, &[label]);
            case(self, number);
            self.emit(Op::Branch, &[merge]);
        }
        self.emit(Op::Label, &[merge]);
    }

    /// A loop that counts from zero up to `end`, and gives `body` the count.
    pub(super) fn repeat(&mut self, end: Id, body: impl FnOnce(&mut Self, Id)) {
        let [header, body_label, latch, merge] = self.ids();
        let [zero, one] = [0, 1].map(|bits| self.constant(bits));
        let counter = self.variable(zero);
        self.emit(Op::Branch, &[header]);
        self.emit(Op::Label, &[header]);
        let count = self.load(counter);
        let condition = self.less(count, end);
        self.emit(Op::LoopMerge, &[merge, latch, 0]);
        self.emit(Op::BranchConditional, &[condition, body_label, merge]);
        self.emit(Op::Label, &[body_label]);
        body(self, count);
        self.emit(Op::Branch, &[latch]);
        self.emit(Op::Label, &[latch]);
        let next = self.arithmetic(Op::IAdd, count, one);
        self.store(counter, next);
        self.emit(Op::Branch, &[header]);
        self.emit(Op::Label, &[merge]);
    }

    fn compute(&mut self, op: Op, result_type: Id, operands: &[Id]) -> Id {
        let [id] = self.ids();
        self.emit(op, &[&[result_type, id], operands].concat());
        id
    }

    fn emit(&mut self, op: Op, operands: &[u32]) {
        emit(&mut self.code, op, operands);
    }

    fn ids<const N: usize>(&mut self) -> [Id; N] {
        let first = self.bound;
        self.bound += N as u32;
        std::array::from_fn(|index| first + index as u32)
    }
}

fn emit(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}
