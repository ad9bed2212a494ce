//! Fixes up what glslang makes of HLSL: the bindings of resources, and the sign of remainders.

mod bindings;
mod declarations;

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, Op};

use self::bindings::Slot;
use super::module::{Instruction, Module, string};

/// Whether a `preprocessed` shader may discard a pixel.
pub(super) fn discards(preprocessed: &str) -> bool {
    preprocessed.lines().flat_map(declarations::tokens).any(|it| it == "discard" || it == "clip")
}

/// Fixes up the module that glslang made of a shader, given the shader's `preprocessed` text.
pub(super) fn fix_up(module: &mut Module, preprocessed: &str, shifts_registers: bool) {
    let declarations = declarations::read(preprocessed);
    let slots = bindings::assign(&declarations, &resources(module), shifts_registers);
    for instruction in &mut module.instructions {
        fix_up_instruction(instruction, &slots);
    }
}

fn fix_up_instruction(instruction: &mut Instruction, slots: &HashMap<u32, Slot>) {
    match (instruction.op(), &mut instruction.operands[..]) {
        // The results of `%` and `fmod` have the sign of the dividend.
        (Some(Op::SMod), _) => instruction.set_op(Op::SRem),
        (Some(Op::FMod), _) => instruction.set_op(Op::FRem),
        (Some(Op::Decorate), [id, decoration, number]) => {
            match (Decoration::from_u32(*decoration), slots.get(id)) {
                (Some(Decoration::DescriptorSet), Some(slot)) => *number = slot.set,
                (Some(Decoration::Binding), Some(slot)) => *number = slot.binding,
                _ => {}
            }
        }
        _ => {}
    }
}

/// A variable that has a descriptor.
struct Resource {
    id: u32,
    /// Its name, or that of its block if it has none, as for a `cbuffer`.
    name: String,
    /// The names of the block's members, if it has no name of its own.
    members: Vec<String>,
    /// Whether it is a sampler, or an array of them.
    is_sampler: bool,
    /// Where glslang has put it.
    slot: Slot,
}

fn resources(module: &Module) -> Vec<Resource> {
    let decorated = |decoration| -> HashMap<_, _> {
        let with_number = module.all(Op::Decorate).filter_map(|it| <[u32; 3]>::try_from(it).ok());
        with_number.filter(|it| it[1] == decoration as u32).map(|it| (it[0], it[2])).collect()
    };
    let (sets, bindings) = (decorated(Decoration::DescriptorSet), decorated(Decoration::Binding));
    let names = module.all(Op::Name).filter_map(<[u32]>::split_first);
    let names: HashMap<_, _> =
        names.map(|(id, name)| (id, string(name))).filter(|it| !it.1.is_empty()).collect();
    let pointees: HashMap<_, _> =
        module.all(Op::TypePointer).filter_map(|it| Some((it.first()?, it.get(2)?))).collect();
    let mut samplers: HashSet<_> = module.all(Op::TypeSampler).flatten().collect();
    for array in module.all(Op::TypeArray).chain(module.all(Op::TypeRuntimeArray)) {
        if array.get(1).is_some_and(|element| samplers.contains(element)) {
            samplers.insert(&array[0]);
        }
    }
    let members = |block| {
        let own = module.all(Op::MemberName).filter(|it| it.first() == Some(block));
        own.filter_map(|it| it.get(2..)).map(string).collect()
    };
    let resource = |variable: &[u32]| {
        let [pointer, id, ..] = variable else { return None };
        let slot = Slot { set: *sets.get(id)?, binding: *bindings.get(id)? };
        let block = *pointees.get(pointer)?;
        let (name, members) = match names.get(id) {
            Some(name) => (name, Vec::new()),
            None => (names.get(block)?, members(block)),
        };
        Some(Resource {
            id: *id,
            name: name.clone(),
            members,
            is_sampler: samplers.contains(block),
            slot,
        })
    };
    module.all(Op::Variable).filter_map(resource).collect()
}
