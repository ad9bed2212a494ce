//! Reads the nodes of an acceleration structure.

use lanefold_hir::{Access, AccessFlags, Alu, AluBuilder, Builder, Space, Type, Value, ValueList};
use lanefold_isa::bvh::{POINTER_SHIFT, TYPE_MASK};
use lanefold_object::rays::ADDRESS_BITS;

/// The bits above an address, which repeat its highest.
const SIGN_BITS: u32 = u64::BITS - ADDRESS_BITS;

/// A node, by its address.
#[derive(Clone, Copy)]
pub(crate) struct Node(pub(crate) Value);

/// Three rows of four floats.
pub(crate) struct Transform(ValueList);

/// Loads `count` elements that nothing changes while a shader runs.
pub fn load_constant(
    b: &mut Builder,
    address: Value,
    offset: u32,
    ty: Type,
    count: u8,
) -> ValueList {
    let access = Access { flags: AccessFlags::READ_ONLY, ..Access::new(Space::Global, ty, count) };
    let offset = b.u32(offset);
    b.load(access, Some(address), offset)
}

/// What the pointers in the structure at `address` are added to.
pub(crate) fn base_of(b: &mut Builder, address: Value) -> Value {
    let kept = b.binary_with(Alu::And, address, u64::MAX >> SIGN_BITS);
    b.binary_with(Alu::UShr, kept, POINTER_SHIFT.into())
}

/// A pointer within the structure at `base`, as one within all of memory.
pub(crate) fn whole_pointer(b: &mut Builder, base: Value, pointer: Value) -> Value {
    let pointer = b.convert(Alu::ZeroExtend, Type::B64, pointer);
    b.binary(Alu::IAdd, base, pointer)
}

impl Node {
    /// The node that a [whole pointer](whole_pointer) names.
    pub(crate) fn at(b: &mut Builder, pointer: Value) -> Self {
        let untyped = b.binary_with(Alu::And, pointer, !u64::from(TYPE_MASK));
        let highest = b.binary_with(Alu::Shl, untyped, (POINTER_SHIFT + SIGN_BITS).into());
        Self(b.binary_with(Alu::SShr, highest, SIGN_BITS.into()))
    }

    pub(crate) fn word(self, b: &mut Builder, offset: u32) -> Value {
        self.words(b, offset, 1)[0]
    }

    pub(crate) fn words(self, b: &mut Builder, offset: u32, count: u8) -> ValueList {
        load_constant(b, self.0, offset, Type::B32, count)
    }

    pub(crate) fn transform(self, b: &mut Builder, offset: u32) -> Transform {
        Transform(self.words(b, offset, 12))
    }
}

impl Transform {
    pub(crate) fn of_point(&self, b: &mut Builder, point: [Value; 3]) -> [Value; 3] {
        self.rows().map(|row| {
            let terms = row.iter().zip(point);
            terms.fold(row[3], |sum, (&factor, x)| b.ternary(Alu::FFma, factor, x, sum))
        })
    }

    pub(crate) fn of_direction(&self, b: &mut Builder, direction: [Value; 3]) -> [Value; 3] {
        self.rows().map(|row| {
            let first = b.binary(Alu::FMul, row[0], direction[0]);
            let terms = row.iter().zip(direction).skip(1);
            terms.fold(first, |sum, (&factor, x)| b.ternary(Alu::FFma, factor, x, sum))
        })
    }

    fn rows(&self) -> [&[Value]; 3] {
        [0, 1, 2].map(|row| &self.0[4 * row..][..4])
    }
}
