//! Fixes up glslang's loads of arrays of booleans from buffers.
//!
//! A buffer holds each boolean as an integer. From SPIR-V 1.4 on, glslang converts a whole array of
//! them with `OpCopyLogical`, which may not change the type of an element. Each element is compared
//! with zero instead, as glslang itself does for older versions.

use std::collections::HashMap;

use spirv::Op;

use crate::source::module::{Instruction, Module};

/// The most elements that one `OpCompositeConstruct` can take. A longer array is left to be refused.
const MAX_ELEMENTS: u32 = u16::MAX as u32 - 3;

pub(super) fn fix_up(module: &mut Module) {
    if module.all(Op::CopyLogical).next().is_none() {
        return;
    }
    let types = Types::new(module);
    let mut zeros = HashMap::new();
    for instruction in std::mem::take(&mut module.instructions) {
        if let (Some(Op::CopyLogical), &[to, id, value]) =
            (instruction.op(), &instruction.operands[..])
            && let Some(&from) = types.of_loads.get(&value)
            && types.converts([from, to])
        {
            let converted = convert(module, &types, &mut zeros, value, [from, to]);
            module.instructions.push(Instruction::new(Op::CopyObject, [to, id, converted]));
        } else {
            module.instructions.push(instruction);
        }
    }
    let mut zeros = Vec::from_iter(zeros);
    zeros.sort_unstable();
    for (ty, id) in zeros {
        module.insert_before(Op::Function, Instruction::new(Op::ConstantNull, [ty, id]));
    }
}

/// Converts `value` element by element. `zeros` gathers the constant of each type that this needs.
fn convert(
    module: &mut Module,
    types: &Types,
    zeros: &mut HashMap<u32, u32>,
    value: u32,
    [from, to]: [u32; 2],
) -> u32 {
    let emit = |module: &mut Module, op, ty, operands: &[u32]| {
        let id = module.new_id();
        module.instructions.push(Instruction::new(op, [&[ty, id], operands].concat()));
        id
    };
    let (Some(&(inner, length)), Some(&(wanted, _))) =
        (types.arrays.get(&from), types.arrays.get(&to))
    else {
        let zero = *zeros.entry(from).or_insert_with(|| module.new_id());
        return emit(module, Op::INotEqual, to, &[value, zero]);
    };
    let element = |index| {
        let element = emit(module, Op::CompositeExtract, inner, &[value, index]);
        convert(module, types, zeros, element, [inner, wanted])
    };
    let elements: Vec<_> = (0..length).map(element).collect();
    emit(module, Op::CompositeConstruct, to, &elements)
}

struct Types {
    /// The type of each loaded value.
    of_loads: HashMap<u32, u32>,
    /// The element and length of each array whose length is a plain constant.
    arrays: HashMap<u32, (u32, u32)>,
    /// The boolean, and its vectors.
    booleans: Vec<u32>,
}

impl Types {
    fn new(module: &Module) -> Self {
        let triples = |op| module.all(op).filter_map(|it| it.first_chunk::<3>().copied());
        let constants: HashMap<_, _> =
            triples(Op::Constant).map(|[_, id, value]| (id, value)).collect();
        let arrays = triples(Op::TypeArray)
            .filter_map(|[id, element, length]| Some((id, (element, *constants.get(&length)?))));
        let boolean = module.all(Op::TypeBool).find_map(|it| it.first().copied());
        let vectors = triples(Op::TypeVector).filter(|it| Some(it[1]) == boolean).map(|it| it[0]);
        Self {
            of_loads: triples(Op::Load).map(|[ty, id, _]| (id, ty)).collect(),
            arrays: arrays.collect(),
            booleans: vectors.chain(boolean).collect(),
        }
    }

    /// Whether a copy between these types would turn integers into booleans, and not too many.
    fn converts(&self, [mut from, mut to]: [u32; 2]) -> bool {
        let mut elements = 1_u32;
        while let (Some(source), Some(target)) = (self.arrays.get(&from), self.arrays.get(&to)) {
            (from, to, elements) = (source.0, target.0, elements.saturating_mul(source.1));
        }
        elements <= MAX_ELEMENTS && from != to && self.booleans.contains(&to)
    }
}
