//! Shorthand for the code around a stage's shaders.

use lanefold_hir::{
    self as hir, Access, AccessFlags, Alu, AluBuilder, Barrier, Builder, BuiltIn, MemoryScope,
    Message, Op, Space, Storage, Type, Value, Variable,
};
use lanefold_object::Ring;

/// The bytes of a word.
pub(crate) const WORD: u32 = 4;

const LDS: Access = Access::new(Space::Workgroup, Type::B32, 1);
/// Other compute units use a ring too, so its accesses pass the first cache by.
pub(crate) const RING: Access =
    Access { flags: AccessFlags::COHERENT, ..Access::new(Space::Ring, Type::B32, 1) };

/// A bit field of a register with which a wave starts.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    register: BuiltIn,
    offset: u32,
    width: u32,
}

impl Field {
    pub(crate) const fn new(register: BuiltIn, offset: u32, width: u32) -> Self {
        Self { register, offset, width }
    }

    pub(crate) const fn sgpr(number: u8, offset: u32, width: u32) -> Self {
        Self::new(BuiltIn::Sgpr(number), offset, width)
    }

    pub(crate) const fn vgpr(number: u8, offset: u32, width: u32) -> Self {
        Self::new(BuiltIn::Vgpr(number), offset, width)
    }

    pub(crate) fn get(self, b: &mut Builder) -> Value {
        let register = b.built_in(self.register);
        if self.width == u32::BITS {
            return register;
        }
        let (offset, width) = (b.u32(self.offset), b.u32(self.width));
        b.ternary(Alu::UBfe, register, offset, width)
    }

    /// Whether the lane's number is below it.
    pub(crate) fn covers_lane(self, b: &mut Builder) -> Value {
        let register = b.built_in(self.register);
        b.first_lanes(register, self.offset as u8)
    }
}

/// In a wave of a merged stage, the lanes that run its first shader.
pub(crate) const FIRST_LANES: Field = Field::sgpr(3, 0, 8);
/// Those that run its second, or have a primitive.
pub(crate) const SECOND_LANES: Field = Field::sgpr(3, 8, 8);
/// The wave's number in a workgroup of the GS stage.
pub(crate) const WAVE_INDEX: Field = Field::sgpr(3, 24, 4);

pub(crate) trait Plumbing {
    fn sgpr(&mut self, number: u8) -> Value;
    fn vgpr(&mut self, number: u8) -> Value;
    fn add(&mut self, a: Value, b: Value) -> Value;
    fn plus(&mut self, a: Value, constant: u32) -> Value;
    fn times(&mut self, a: Value, constant: u32) -> Value;
    fn is_zero(&mut self, a: Value) -> Value;
    fn is_below(&mut self, a: Value, constant: u32) -> Value;
    /// `word` with `bits` set from bit `shift` on.
    fn insert(&mut self, word: Value, bits: Value, shift: u32) -> Value;
    /// The constant `bits` where `condition` is true, else zero.
    fn bits_if(&mut self, condition: Value, bits: u32) -> Value;

    /// A variable that starts at zero.
    fn counter(&mut self) -> Variable;

    fn load_lds(&mut self, address: Value) -> Value;
    fn store_lds(&mut self, address: Value, word: Value);
    /// A ring of the driver's table, from `wave_offset` on.
    fn linear_ring(&mut self, ring: Ring, wave_offset: Option<Value>) -> Value;
    fn load_ring(&mut self, ring: Value, offset: Value) -> Value;
    fn store_ring(&mut self, ring: Value, offset: Value, word: Value);

    fn message(&mut self, message: Message, payload: Value);
    /// Waits for all in `scope`, and orders their accesses to `storage`.
    fn synchronize(&mut self, scope: MemoryScope, storage: Storage);
    /// Finishes the wave's accesses to `storage`.
    fn release(&mut self, storage: Storage);
}

impl Plumbing for Builder {
    fn sgpr(&mut self, number: u8) -> Value {
        self.built_in(BuiltIn::Sgpr(number))
    }

    fn vgpr(&mut self, number: u8) -> Value {
        self.built_in(BuiltIn::Vgpr(number))
    }

    fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Alu::IAdd, a, b)
    }

    fn plus(&mut self, a: Value, constant: u32) -> Value {
        if constant == 0 { a } else { self.binary_with(Alu::IAdd, a, constant.into()) }
    }

    fn times(&mut self, a: Value, constant: u32) -> Value {
        self.binary_with(Alu::IMul, a, constant.into())
    }

    fn is_zero(&mut self, a: Value) -> Value {
        self.binary_with(Alu::IEq, a, 0)
    }

    fn is_below(&mut self, a: Value, constant: u32) -> Value {
        self.binary_with(Alu::ULt, a, constant.into())
    }

    fn insert(&mut self, word: Value, bits: Value, shift: u32) -> Value {
        let bits = self.binary_with(Alu::Shl, bits, shift.into());
        self.binary(Alu::Or, word, bits)
    }

    fn bits_if(&mut self, condition: Value, bits: u32) -> Value {
        let (bits, zero) = (self.u32(bits), self.u32(0));
        self.select(condition, bits, zero)
    }

    fn counter(&mut self) -> Variable {
        let (variable, zero) = (self.local(Type::B32), self.u32(0));
        self.write(variable, zero);
        variable
    }

    fn load_lds(&mut self, address: Value) -> Value {
        self.load(LDS, None, address)[0]
    }

    fn store_lds(&mut self, address: Value, word: Value) {
        self.store(LDS, None, address, &[word]);
    }

    fn linear_ring(&mut self, ring: Ring, wave_offset: Option<Value>) -> Value {
        let wave_offset = wave_offset.unwrap_or_else(|| self.u32(0));
        self.ring(hir::Ring::Linear(ring.index()), wave_offset, None)
    }

    fn load_ring(&mut self, ring: Value, offset: Value) -> Value {
        self.load(RING, Some(ring), offset)[0]
    }

    fn store_ring(&mut self, ring: Value, offset: Value, word: Value) {
        self.store(RING, Some(ring), offset, &[word]);
    }

    fn message(&mut self, message: Message, payload: Value) {
        self.effect(Op::Message(message), &[payload]);
    }

    fn synchronize(&mut self, scope: MemoryScope, storage: Storage) {
        self.barrier(Barrier {
            execution: scope,
            memory: scope,
            storage,
            acquire: true,
            release: true,
        });
    }

    fn release(&mut self, storage: Storage) {
        let (execution, memory) = (MemoryScope::Invocation, MemoryScope::Device);
        self.barrier(Barrier { execution, memory, storage, acquire: false, release: true });
    }
}
