//! What naga's SPIR-V writer gets wrong, or cannot write.
//!
//! Before it runs, each such construct gives way to a placeholder that it can write and that WGSL
//! never leads to. Afterwards the right instructions take the placeholder's place.
//!
//! | WGSL | Placeholder | SPIR-V |
//! |---|---|---|
//! | `discard` | A memory barrier | A demotion, after which the code goes on |
//! | `f(&a.b)` | `f(a.b)` | The pointer that was loaded from |
//! | `firstLeadingBit` of other than 32 bits | A matrix's inverse | `FindUMsb` or `FindSMsb` |
//! | `countLeadingZeros` of other than 32 bits | An outer product of integers | A count of bits |
//! | `texture_external` | `texture_2d<f32>` | The same |

use std::collections::{HashMap, HashSet};

use naga::valid::{Capabilities, FunctionInfo, ModuleInfo, ValidationFlags, Validator};
use naga::{
    Arena, Barrier, Block, Expression, Function, ImageClass, MathFunction, Range, ScalarKind,
    Statement, Type, TypeInner, UniqueArena,
};
use spirv::{Capability, GlslStd450Op, Op, StorageClass};

use crate::source::module::{Instruction, Module, string_words};

/// Puts the placeholders into a valid module, and gives what the writer must know about the result.
pub(super) fn insert(module: &mut naga::Module) -> anyhow::Result<ModuleInfo> {
    make_external_textures_plain(&mut module.types);
    let pointers: Vec<_> =
        module.functions.iter().map(|(_, it)| pointer_parameters(it, &module.types)).collect();
    let entries = module.entry_points.iter_mut().map(|entry| &mut entry.function);
    for function in module.functions.iter_mut().map(|(_, function)| function).chain(entries) {
        replace_statements(&mut function.body, &mut function.expressions, &pointers);
    }
    // Without flags, the validator only works out types.
    let info = Validator::new(ValidationFlags::empty(), Capabilities::all())
        .validate_resolved_overrides(module)?;
    for (handle, function) in module.functions.iter_mut() {
        replace_bit_scans(function, &info[handle], &module.types);
    }
    for (index, entry) in module.entry_points.iter_mut().enumerate() {
        replace_bit_scans(&mut entry.function, info.get_entry_point(index), &module.types);
    }
    Ok(info)
}

/// An external texture is one plane, which already holds RGBA.
fn make_external_textures_plain(types: &mut UniqueArena<Type>) {
    let external = types.iter().filter_map(|(handle, ty)| match ty.inner {
        TypeInner::Image { dim, arrayed, class: ImageClass::External } => {
            let class = ImageClass::Sampled { kind: ScalarKind::Float, multi: false };
            Some((handle, TypeInner::Image { dim, arrayed, class }))
        }
        _ => None,
    });
    for (handle, inner) in external.collect::<Vec<_>>() {
        // The name keeps it apart from any equal type.
        types.replace(handle, Type { name: Some(format!("external {}", handle.index())), inner });
    }
}

fn pointer_parameters(function: &Function, types: &UniqueArena<Type>) -> Vec<usize> {
    let is_pointer =
        |&index: &usize| types[function.arguments[index].ty].inner.pointer_space().is_some();
    (0..function.arguments.len()).filter(is_pointer).collect()
}

/// `pointers` lists the pointer parameters of each function.
fn replace_statements(
    block: &mut Block,
    expressions: &mut Arena<Expression>,
    pointers: &[Vec<usize>],
) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        let mut within = |block: &mut Block| replace_statements(block, expressions, pointers);
        match &mut statement {
            Statement::Kill => statement = Statement::MemoryBarrier(Barrier::empty()),
            Statement::Call { function, arguments, .. } => {
                for &index in &pointers[function.index()] {
                    let pointer = arguments[index];
                    if let Expression::Access { .. } | Expression::AccessIndex { .. } =
                        expressions[pointer]
                    {
                        let load = expressions.append(Expression::Load { pointer }, span);
                        block.push(Statement::Emit(Range::new_from_bounds(load, load)), span);
                        arguments[index] = load;
                    }
                }
            }
            Statement::Block(inner) => within(inner),
            Statement::If { accept, reject, .. } => [accept, reject].into_iter().for_each(within),
            Statement::Loop { body, continuing, .. } => {
                [body, continuing].into_iter().for_each(within)
            }
            Statement::Switch { cases, .. } => cases.iter_mut().for_each(|it| within(&mut it.body)),
            _ => {}
        }
        block.push(statement, span);
    }
}

fn replace_bit_scans(function: &mut Function, info: &FunctionInfo, types: &UniqueArena<Type>) {
    for (handle, expression) in function.expressions.iter_mut() {
        if let Expression::Math { fun, .. } = expression
            && info[handle].ty.inner_with(types).scalar_width() != Some(4)
        {
            *fun = match *fun {
                MathFunction::FirstLeadingBit => MathFunction::Inverse,
                MathFunction::CountLeadingZeros => MathFunction::Outer,
                other => other,
            };
        }
    }
}

/// Replaces the placeholders in what naga has written.
pub(super) fn replace(words: &[u32]) -> anyhow::Result<Vec<u32>> {
    let mut module = Module::parse(words)?;
    if module.all(Op::MemoryBarrier).next().is_some() {
        let capability = Capability::DemoteToHelperInvocation as u32;
        let extension = string_words("SPV_EXT_demote_to_helper_invocation");
        module.insert_before(Op::Capability, Instruction::new(Op::Capability, [capability]));
        module.insert_before(Op::ExtInstImport, Instruction::new(Op::Extension, extension));
    }
    let (arguments, signed) = (pointer_arguments(&module), signed_types(&module));
    for mut instruction in std::mem::take(&mut module.instructions) {
        match (instruction.op(), &mut instruction.operands[..]) {
            (Some(Op::MemoryBarrier), _) => {
                instruction = Instruction::new(Op::DemoteToHelperInvocation, [])
            }
            (Some(Op::Load), &mut [_, id, pointer, ..]) if arguments.contains_key(&id) => {
                instruction = Instruction::new(Op::CopyObject, [arguments[&id], id, pointer]);
            }
            (Some(Op::ExtInst), [ty, _, _, op, _]) if *op == GlslStd450Op::MatrixInverse as u32 => {
                let scan = if signed.contains(ty) {
                    GlslStd450Op::FindSMsb
                } else {
                    GlslStd450Op::FindUMsb
                };
                *op = scan as u32;
            }
            (Some(Op::OuterProduct), &mut [ty, id, value, _]) => {
                instruction = leading_zeros(&mut module, [ty, id, value]);
            }
            _ => {}
        }
        module.instructions.push(instruction);
    }
    Ok(module.into_words())
}

/// The ids that are passed for pointers to variables, each with the type of its parameter.
fn pointer_arguments(module: &Module) -> HashMap<u32, u32> {
    let is_variable = |class| {
        [StorageClass::Function, StorageClass::Private].map(|it| it as u32).contains(&class)
    };
    let pointers: HashSet<_> =
        module.all(Op::TypePointer).filter(|it| is_variable(it[1])).map(|it| it[0]).collect();
    let signatures: HashMap<_, _> =
        module.all(Op::TypeFunction).map(|it| (it[0], &it[2..])).collect();
    let parameters: HashMap<_, _> =
        module.all(Op::Function).map(|it| (it[1], signatures[&it[3]])).collect();
    let passed =
        module.all(Op::FunctionCall).flat_map(|call| call[3..].iter().zip(parameters[&call[2]]));
    passed.filter(|(_, ty)| pointers.contains(ty)).map(|(&id, &ty)| (id, ty)).collect()
}

/// The signed integers, and their vectors.
fn signed_types(module: &Module) -> HashSet<u32> {
    let scalars: HashSet<_> =
        module.all(Op::TypeInt).filter(|it| it[2] != 0).map(|it| it[0]).collect();
    let vectors = module.all(Op::TypeVector).filter(|it| scalars.contains(&it[1])).map(|it| it[0]);
    vectors.chain(scalars.iter().copied()).collect()
}

/// Leading zeros trail once the bits are reversed, and they are then all that `!(r | -r)` sets.
/// The last instruction is returned.
fn leading_zeros(module: &mut Module, [ty, id, value]: [u32; 3]) -> Instruction {
    let mut emit = |op, operands: &[u32]| {
        let id = module.new_id();
        module.instructions.push(Instruction::new(op, [&[ty, id], operands].concat()));
        id
    };
    let reversed = emit(Op::BitReverse, &[value]);
    let negated = emit(Op::SNegate, &[reversed]);
    let from_lowest = emit(Op::BitwiseOr, &[reversed, negated]);
    Instruction::new(Op::BitCount, [ty, id, emit(Op::Not, &[from_lowest])])
}
