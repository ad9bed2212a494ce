//! Checks each instruction alone: its operands' number and types, its own type, and its immediates.

use super::{Check, require};
use crate::ir::Type::{B16, B32, B64, Bool, Void};
use crate::ir::*;

pub(super) fn check_types(shader: &Shader, value: Value) -> Check {
    let body = &shader.body;
    let (Inst { op, ty, .. }, args) = (body[value], body.args(value));
    require(args.iter().all(|arg| arg.index() < body.len()), "no such operand")?;
    check_immediates(shader, op)?;
    let types: Vec<Type> = args.iter().map(|&arg| body[arg].ty).collect();
    let fits = match op {
        Op::Const(bits) => types.is_empty() && ty.bits() > 0 && bits & !ty.mask() == 0,
        Op::Undef => types.is_empty() && ty != Void,
        Op::Alu(op) => alu_fits(op, ty, &types),
        Op::MultiAlu(_) => types == [B32, B32],
        Op::Result(number) => matches!(args, &[inst] if {
            let (op, number) = (body[inst].op, usize::from(number));
            number < op.result_count() && ty == op.result_type(number)
        }),
        Op::Phi => ty.bits() > 0 && types.iter().all(|&arg| arg == ty),
        Op::LcssaCopy | Op::Derivative(_) => types == [ty] && ty.bytes() > 0,
        Op::If(_) | Op::Discard | Op::Demote => types == [Bool],
        Op::Else | Op::EndIf | Op::Scope | Op::EndScope | Op::Loop(_) | Op::EndLoop => {
            types.is_empty()
        }
        Op::Exit(_) | Op::Array(_) | Op::Barrier(_) | Op::BuiltIn(_) | Op::IsHelper => {
            types.is_empty()
        }
        Op::EmitVertex(_) | Op::EndPrimitive(_) => types.is_empty(),
        Op::LoadRay(_) | Op::Clock(_) | Op::BeginInterlock => types.is_empty(),
        Op::StoreRay(_) | Op::Call(Call::Callable) => types == [B32],
        Op::Call(Call::Report) => types == [B32; 2],
        Op::Call(Call::Trace) => types.split_first() == Some((&B64, &[B32; 13])),
        Op::IntersectRay => types.split_first() == Some((&B64, &[B32; 10])),
        Op::Dot(product) => types == [B32, B32, product.sum.ty()],
        Op::Matrix(MatrixProduct { product, sums, .. }) => {
            let (factors, sum) = types.split_at(types.len().saturating_sub(sums.into()));
            !factors.is_empty()
                && factors.len().is_multiple_of(2)
                && factors.iter().all(|&ty| ty == B32)
                && sum.iter().all(|&ty| ty == product.sum.ty())
        }
        Op::Widen(number) => types == [number.ty()],
        Op::Descriptor(_) | Op::SamplePosition(_) | Op::Narrow(_) => types == [B32],
        Op::FirstLanes(_) | Op::LaneIndex | Op::Message(_) => types == [B32],
        Op::SetMeshOutputs | Op::Ring(_) => types == [B32; 2],
        Op::EmitMeshTasks => types == [B32; 3],
        Op::Export(_) => types == [B32; 4],
        Op::Attribute(_) => types == [B32] && matches!(ty, B16 | B32),
        Op::LoadInput(_) | Op::LoadOutput(_) => types == [B32; 2] && matches!(ty, B16 | B32),
        Op::StoreOutput(_) => matches!(types[..], [B32, B32, B16 | B32]),
        Op::BufferSize | Op::StructureAddress => types == [Type::Descriptor],
        Op::Load(access) => access_fits(access, &types, 0),
        Op::Store(access) => access_fits(access, &types, access.count.into()),
        Op::Atomic(op, access) => {
            access_fits(access, &types, 1 + usize::from(op == Atomic::CompareExchange))
        }
        Op::Image(image) => image_fits(image, &types),
        Op::Input(_) | Op::InputAt(..) => types.is_empty() && matches!(ty, B16 | B32),
        Op::Interpolate(_) => types == [B32, B32] && matches!(ty, B16 | B32),
        Op::Output(_) => matches!(types[..], [B16 | B32]),
        Op::Subgroup(op) => subgroup_fits(op, ty, &types),
    };
    let fits = fits && op.fixed_type().is_none_or(|fixed| ty == fixed);
    require(fits, "the types do not fit the operation")?;
    let base_fits = op.access().is_none_or(|access| match (access.space, body[args[0]].op) {
        (Space::Constant, Op::Array(array)) => body.arrays[array].contents.is_some(),
        (Space::Private, Op::Array(_)) | (Space::Buffer, Op::Descriptor(_) | Op::Undef) => true,
        (Space::Push | Space::Workgroup, Op::Undef) | (Space::Global, _) => true,
        (Space::Ring, Op::Ring(_)) => true,
        _ => false,
    });
    require(base_fits, "the base does not fit the address space")
}

fn check_immediates(Shader { interface, body }: &Shader, op: Op) -> Check {
    use self::BuiltIn::*;
    let (index, limit) = match op {
        Op::Descriptor(Descriptor { resource, .. }) => {
            return require(interface.resources.get(resource).is_some(), "no such resource");
        }
        Op::Array(array) => {
            let Array { bytes, contents, .. } = body.arrays.get(array).ok_or("no such array")?;
            let fits = contents.as_ref().is_none_or(|it| it.len() == *bytes as usize);
            return require(fits, "an array's contents do not have its size");
        }
        Op::BuiltIn(PointCoord(axis) | Barycentric(_, axis)) | Op::SamplePosition(axis) => {
            (axis, 2)
        }
        Op::BuiltIn(LocalInvocationId(axis) | WorkgroupId(axis)) => (axis, 3),
        Op::BuiltIn(NumWorkgroups(axis) | PullModel(axis)) => (axis, 3),
        Op::BuiltIn(LaunchId(axis) | LaunchSize(axis)) => (axis, 3),
        Op::InputAt(_, Corner::Drawn(corner) | Corner::Rasterized(corner)) => (corner, 3),
        Op::BuiltIn(FragCoord(axis)) => (axis, 4),
        Op::Output(Output::Position(axis) | Output::SecondSource(axis)) => (axis, 4),
        Op::Input(slot) | Op::Interpolate(slot) | Op::Output(Output::Location(slot)) => {
            (slot.component, 4)
        }
        Op::Image(Image { kind: ImageKind::Gather(channel), .. }) => (channel, 4),
        Op::Subgroup(Subgroup::QuadPermute(lanes)) => (lanes.into_iter().fold(0, u8::max), 4),
        Op::Subgroup(Subgroup::ShuffleXor(mask)) => (mask, 64),
        _ => return Ok(()),
    };
    require(index < limit, "an axis, a component or a lane is out of range")
}

fn access_fits(access: Access, types: &[Type], data: usize) -> bool {
    let base = if access.space == Space::Global { B64 } else { Type::Descriptor };
    (1..=MAX_ELEMENTS).contains(&access.count.into())
        && access.element.bytes() > 0
        && access.align.is_power_of_two()
        && types.len() == 2 + data
        && types[..2] == [base, B32]
        && types[2..].iter().all(|&ty| ty == access.element)
}

fn image_fits(image: Image, types: &[Type]) -> bool {
    let descriptors = 1 + usize::from(image.operands.contains(ImageOperands::SAMPLER));
    image.element.bytes() > 0
        && types.len() == 1 + image.group_lengths(types.len()).iter().sum::<usize>()
        && types[..descriptors].iter().all(|&ty| ty == Type::Descriptor)
        && types[descriptors..].iter().all(|ty| ty.bytes() > 0)
}

fn subgroup_fits(op: Subgroup, ty: Type, types: &[Type]) -> bool {
    use Subgroup::*;
    match op {
        Elect => types.is_empty(),
        Any | All | Ballot | QuadAny => types == [Bool],
        InverseBallot | Mbcnt => types == [B64],
        _ if ty.bytes() == 0 => false,
        ReadLane | Shuffle => types == [ty, B32],
        ReadFirstLane | ShuffleXor(_) | QuadPermute(_) => types == [ty],
        Reduce(_, cluster) if !cluster.is_power_of_two() || cluster > 64 => false,
        Reduce(op, _) | InclusiveScan(op) | ExclusiveScan(op) => types == [ty] && is_reduction(op),
    }
}

fn is_reduction(op: Alu) -> bool {
    use Alu::*;
    matches!(op, IAdd | IMul | FAdd | FMul | And | Or | Xor)
        || matches!(op, UMin | UMax | SMin | SMax | FMin | FMax)
}

fn alu_fits(op: Alu, ty: Type, types: &[Type]) -> bool {
    use Alu::*;
    if types.len() != op.arity() || types.iter().any(|ty| ty.bits() == 0) {
        return false;
    }
    let from = types[0];
    let alike = types.iter().all(|&other| other == from);
    match op {
        Select => types == [Bool, ty, ty],
        And | Or | Xor | Not => alike && ty == from,
        _ if from == Bool || (op.is_float() && from == Type::B8) => false,
        Shl | UShr | SShr | FLdexp => types == [ty, B32],
        UBfe | SBfe | BitSelect | UDot4 | SDot4 | LeadingZeros => alike && ty == from && ty == B32,
        BitCount | FindLsb | FindUMsb | FindSMsb | FFrexpExponent => ty == B32,
        ZeroExtend | SignExtend => ty.bits() > from.bits(),
        Truncate => (8..from.bits()).contains(&ty.bits()),
        High => ty.bits() * 2 == from.bits(),
        Pack => alike && ty.bits() == from.bits() * 2,
        _ if op.is_conversion() => ty.bytes() > 0,
        _ if op.is_comparison() => alike && ty == Bool,
        _ => alike && ty == from,
    }
}
