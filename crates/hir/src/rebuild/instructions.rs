//! Copies the instructions that are no markers, and lowers the built-ins that follow from others.

use smallvec::SmallVec;

use super::composition::{Lowered, Lowering};
use super::copier::Copier;
use super::memory::MemoryCopier;
use crate::builder::{AluBuilder, Builder};
use crate::ir::*;
use crate::options::Options;

pub(super) struct InstructionCopier<'a> {
    memory: MemoryCopier,
    lowering: Option<&'a mut Lowering<'a>>,
    stage: Stage,
    workgroup_size: [u32; 3],
    wave_size: u32,
}

impl<'a> InstructionCopier<'a> {
    pub(super) fn new(
        memory: MemoryCopier,
        &Interface { stage, workgroup_size, .. }: &Interface,
        options: &Options,
        lowering: Option<&'a mut Lowering<'a>>,
    ) -> Self {
        Self { memory, lowering, stage, workgroup_size, wave_size: options.wave_size }
    }

    pub(super) fn copy(&mut self, copier: &mut Copier<'_>, old: Value) {
        let body = copier.old;
        let Inst { op, ty, .. } = body[old];
        if matches!(op, Op::Const(_) | Op::Undef | Op::Array(_) | Op::Descriptor(_))
            || matches!(op, Op::Result(_) | Op::Phi | Op::Ring(_))
        {
            return;
        }
        copier.b.inherit_from(&body[old]);
        let old_args = body.args(old);
        if let Op::Alu(op) = op {
            let mut args = [old; 3];
            args.iter_mut().zip(old_args).for_each(|(new, &arg)| *new = copier.get(arg));
            let new = copier.b.compute(op, ty, &args[..old_args.len()]);
            return copier.define(old, new);
        }
        let args: SmallVec<[Value; 16]> = old_args.iter().map(|&arg| copier.get(arg)).collect();
        let b = &mut *copier.b;
        match self.lowering.as_mut().map_or(Lowered::Unchanged, |lower| lower(b, op, ty, &args)) {
            Lowered::Unchanged => {}
            Lowered::Value(new) => return copier.define(old, new),
            Lowered::Done => return,
        }
        let new = match op {
            Op::MultiAlu(op) if body.results(old).all(|(index, _)| index == 0) => {
                let first = b.alu(op.first_result(), &args);
                return copier.define_results(old, &[first]);
            }
            Op::MultiAlu(op) => {
                let results = b.multi_alu(op, args[0], args[1]);
                return copier.define_results(old, &results);
            }
            Op::Image(image) => {
                let results = b.image(image, &image.args(&args));
                return copier.define_results(old, &results);
            }
            Op::Load(access) => return self.memory.load(copier, old, access, args[0], args[1]),
            Op::Store(access) => return self.memory.store(copier, old, access, &args),
            Op::Atomic(op, access) => b.atomic(op, access, Some(args[0]), args[1], &args[2..]),
            Op::Barrier(barrier) => return b.barrier(barrier),
            Op::BuiltIn(built_in) => self.built_in(b, built_in),
            Op::Output(output) => return b.output(output, args[0]),
            Op::Subgroup(op) => b.subgroup(op, &args),
            Op::Discard | Op::Demote => return b.kill(op, args[0]),
            Op::LcssaCopy => args[0],
            Op::IntersectRay => {
                let results = b.intersect_ray(&args);
                return copier.define_results(old, &results);
            }
            Op::Matrix(matrix) => {
                let results = b.multiply_matrices(matrix, &args);
                return copier.define_results(old, &results);
            }
            Op::Call(call) => return b.call(call, &args),
            Op::LoadRay(word) => b.load_ray(word),
            Op::Clock(scope) => b.clock(scope),
            Op::LoadInput(io) => b.load_input(io, ty, args[0], args[1]),
            Op::LoadOutput(io) => b.load_output(io, ty, args[0], args[1]),
            Op::StoreOutput(io) => return b.store_output(io, args[0], args[1], args[2]),
            _ if op.has_side_effects() => return b.effect(op, &args),
            _ => b.pure(op, ty, &args),
        };
        copier.define(old, new);
    }

    /// Derives the built-ins that follow from the sizes of the workgroup and the wave.
    fn built_in(&self, b: &mut Builder, built_in: BuiltIn) -> Value {
        let (size, wave) = (self.workgroup_size, self.wave_size);
        let waves = size.iter().fold(1_u32, |all, &axis| all.saturating_mul(axis)).div_ceil(wave);
        match built_in {
            BuiltIn::SubgroupSize => b.u32(wave),
            BuiltIn::NumSubgroups => b.u32(waves),
            BuiltIn::SubgroupId if waves == 1 => b.u32(0),
            BuiltIn::LocalInvocationId(axis) if size[usize::from(axis)] == 1 => b.u32(0),
            // A mesh shader has only the index.
            BuiltIn::LocalInvocationIndex if self.stage != Stage::Mesh => {
                let z = self.built_in(b, BuiltIn::LocalInvocationId(2));
                [1, 0].into_iter().fold(z, |outer, axis| {
                    let id = self.built_in(b, BuiltIn::LocalInvocationId(axis));
                    let start = b.binary_with(Alu::IMul, outer, size[usize::from(axis)].into());
                    b.binary(Alu::IAdd, start, id)
                })
            }
            _ => b.built_in(built_in),
        }
    }
}
