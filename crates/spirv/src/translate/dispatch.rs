//! Opcode dispatch: the handler of each instruction, and the parts that it is lent.
//!
//! An instruction that computes a value has a row in [`handler`]. Any other in a block has one in
//! [`Translator::translate_instruction`]. Phis, calls, merges and terminators belong to [`super::flow`].

use lanefold_hir::{AluBuilder, Builder, Stage};
use spirv::{GlslStd450Op as Glsl, Op};

use super::deferred::defer;
use super::interface::{require_stage, set_mesh_outputs};
use super::memory::{Memory, descriptor_size};
use super::reader::{Dest, Reader};
use super::vector::Vector;
use super::{Translator, alu, amd, barrier, composite, declarations, image, subgroup};
use super::{cooperative, ray_pipeline, ray_query};
use crate::error::{Result, invalid, unsupported};
use crate::module::InstructionSet;
use crate::types::{Kind, Scalar, Shape};

/// The code that translates an instruction, once its result type and id have been taken.
#[derive(Clone, Copy)]
enum Handler<'a> {
    /// It returns a scalar or a vector of the given shape, from its operands alone.
    Pure(fn(&mut Reader<'a>, &mut Builder, Op, Shape) -> Result<Vector>),
    /// Likewise, but it needs other parts too.
    Returns(fn(&mut Translator<'a>, Op, Shape) -> Result<Vector>),
    /// It defines the result itself, which may have any type.
    Defines(fn(&mut Translator<'a>, Op, Dest) -> Result<()>),
}

#[inline]
fn handler<'a>(op: Op) -> Result<Handler<'a>> {
    use Handler::{Defines, Pure, Returns};
    use Op::*;
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    Ok(match op {
        CompositeExtract => Defines(|t, _, dest| composite::extract(&mut t.r, dest)),
        CompositeInsert => {
            Defines(|t, _, dest| composite::insert(&mut t.r, &mut t.b, &mut t.memory, dest))
        }
        CompositeConstruct => {
            Defines(|t, _, dest| composite::construct(&mut t.r, &mut t.b, &mut t.memory, dest))
        }
        CompositeConstructReplicateEXT => {
            Defines(|t, _, dest| composite::replicate(&mut t.r, &mut t.b, &mut t.memory, dest))
        }
        Select => Defines(|t, _, dest| composite::select(&mut t.r, &mut t.b, &mut t.memory, dest)),
        Undef => Defines(|t, _, dest| t.r.define_filled(dest, |ty| t.b.undef(ty))),
        CopyObject | CopyLogical | ExpectKHR => {
            Defines(|t, op, dest| composite::copy(&mut t.r, &mut t.b, &mut t.memory, op, dest))
        }
        VectorShuffle => Pure(|r, b, _, shape| composite::shuffle(r, b, shape)),
        VectorExtractDynamic => Pure(|r, b, _, _| composite::extract_dynamic(r, b)),
        VectorInsertDynamic => Pure(|r, b, _, shape| composite::insert_dynamic(r, b, shape)),

        Bitcast | ConvertPtrToU | ConvertUToPtr => Defines(|t, op, dest| {
            if op == Bitcast && Memory::is_logical_pointer(&t.r, dest.ty) {
                return t.memory.cast_pointer(&mut t.r, &mut t.b, dest);
            }
            let value = t.memory.take_value(&mut t.r, &mut t.b)?;
            alu::bitcast(&mut t.r, &mut t.b, op, dest, value)
        }),
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
            Defines(|t, op, dest| alu::extended_arithmetic(&mut t.r, &mut t.b, op, dest))
        }
        Transpose | MatrixTimesScalar | MatrixTimesMatrix | OuterProduct | MatrixTimesVector
        | VectorTimesMatrix => {
            Defines(|t, op, dest| alu::matrix_arithmetic(&mut t.r, &mut t.b, op, dest))
        }

        ArrayLength | UntypedArrayLengthKHR => {
            Returns(|t, op, shape| t.memory.array_length(&mut t.r, &mut t.b, op, shape))
        }
        BufferPointerEXT => Defines(|t, _, dest| t.memory.buffer_pointer(&mut t.r, &mut t.b, dest)),
        ConstantSizeOfEXT => Pure(|r, b, _, shape| descriptor_size(r, b, shape)),
        ReadClockKHR => Pure(|r, b, _, shape| amd::read_clock(r, b, shape)),

        ConvertUToAccelerationStructureKHR => {
            Defines(|t, _, dest| ray_query::structure_at(&mut t.r, &mut t.b, dest))
        }
        ReportIntersectionKHR => Returns(|t, _, _| {
            ray_pipeline::report(&mut t.r, &mut t.b, t.info.stage, &mut t.memory, &t.inputs)
        }),
        PtrEqual | PtrNotEqual | PtrDiff => {
            Returns(|t, op, shape| t.memory.compare_pointers(&mut t.r, &mut t.b, op, shape))
        }

        SampledImage | Image => {
            Defines(|t, op, dest| image::combine_or_extract(&mut t.r, op, dest))
        }
        ImageSparseTexelsResident => Pure(|r, b, _, _| image::texels_resident(r, b)),
        FragmentMaskFetchAMD | FragmentFetchAMD => Returns(|t, op, shape| {
            image::fetch_fragment(&mut t.r, &mut t.b, &t.info, &t.memory.bindings, op, shape)
        }),

        IsHelperInvocationEXT => Returns(|t, _, _| {
            require_stage(t.info.stage, Stage::Fragment)?;
            Ok(Vector::new(Scalar::BOOL, &[t.b.is_helper()]))
        }),
        SubgroupBallotKHR
        | SubgroupFirstInvocationKHR
        | SubgroupAllKHR
        | SubgroupAnyKHR
        | SubgroupAllEqualKHR
        | SubgroupReadInvocationKHR
        | GroupNonUniformPartitionEXT
        | GroupNonUniformQuadAllKHR
        | GroupNonUniformQuadAnyKHR => {
            Returns(|t, op, shape| subgroup::unscoped(&mut t.r, &mut t.b, &t.info, op, shape))
        }
        Dot => Pure(|r, b, _, _| alu::float_dot(r, b)),
        CooperativeMatrixLoadKHR => {
            Defines(|t, _, dest| t.memory.load_matrix(&mut t.r, &mut t.b, &t.info, dest))
        }
        CooperativeMatrixMulAddKHR => {
            Defines(|t, _, dest| cooperative::multiply_add(&mut t.r, &mut t.b, &t.info, dest))
        }
        CooperativeMatrixLengthKHR => Pure(|r, b, _, _| cooperative::length(r, b)),
        Phi => return Err(invalid!("it is not at the start of a block with predecessors")),

        _ if within(SNegate, BitCount) || op == FmaKHR => Pure(alu::arithmetic),
        _ if within(ConvertFToU, QuantizeToF16) => {
            Defines(|t, op, dest| alu::convert(&mut t.r, &mut t.b, op, dest))
        }
        _ if within(ImageSampleImplicitLod, ImageRead) => Returns(|t, op, shape| {
            image::read(&mut t.r, &mut t.b, &t.info, &t.memory.bindings, op, shape)
        }),
        _ if within(ImageSparseSampleImplicitLod, ImageSparseDrefGather)
            || op == ImageSparseRead =>
        {
            Defines(|t, op, dest| {
                image::read_sparse(&mut t.r, &mut t.b, &t.info, &t.memory.bindings, op, dest)
            })
        }
        _ if within(ImageQuerySizeLod, ImageQuerySamples) => Returns(|t, op, shape| {
            image::query(&mut t.r, &mut t.b, &t.info, &t.memory.bindings, op, shape)
        }),
        _ if within(DPdx, FwidthCoarse) => Returns(|t, op, shape| {
            t.info.require_derivatives()?;
            alu::derivative(&mut t.r, &mut t.b, op, shape)
        }),
        _ if within(SDot, SUDotAccSat) => Pure(alu::integer_dot),
        _ if within(AtomicLoad, AtomicXor)
            || matches!(op, AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT) =>
        {
            Defines(|t, op, dest| {
                t.atomics.with_result(&mut t.r, &mut t.b, &mut t.memory, op, dest)
            })
        }
        _ if within(GroupNonUniformElect, GroupNonUniformQuadSwap)
            || within(GroupAll, GroupSMax)
            || within(GroupIAddNonUniformAMD, GroupSMaxNonUniformAMD)
            || op == GroupNonUniformRotateKHR =>
        {
            Returns(|t, op, shape| subgroup::scoped(&mut t.r, &mut t.b, &t.info, op, shape))
        }
        _ if within(RayQueryGetRayTMinKHR, RayQueryGetIntersectionWorldToObjectKHR)
            || matches!(op, RayQueryProceedKHR | RayQueryGetIntersectionTypeKHR)
            || op == RayQueryGetIntersectionTriangleVertexPositionsKHR =>
        {
            Defines(|t, op, dest| ray_query::ask(&mut t.r, &mut t.b, &mut t.memory, op, dest))
        }
        _ => return Err(unsupported!("this instruction")),
    })
}

impl<'a> Translator<'a> {
    /// Translates an instruction of a block, other than its phis, calls and terminator.
    pub(super) fn translate_instruction(&mut self, op: Op) -> Result<()> {
        use Op::*;
        let Self { entry, r, b, info, lines, memory, atomics, inputs, outputs, constructs, .. } =
            self;
        match op {
            Load => memory.load(r, b, inputs)?,
            Store => memory.store(r, b)?,
            CooperativeMatrixStoreKHR => memory.store_matrix(r, b, info)?,
            CopyMemory => memory.copy_memory(r, b, inputs)?,
            CopyMemorySized => memory.copy_bytes(r, b, inputs)?,
            Variable | UntypedVariableKHR => memory
                .declare_local(r, b, constructs.is_at_top_of_function())
                .or_else(|error| defer(r, entry, error))?,
            Undef => {
                self.translate_value(op).or_else(|error| defer(&mut self.r, self.entry, error))?
            }
            AccessChain | InBoundsAccessChain => memory.access_chain(r, b, false)?,
            PtrAccessChain | InBoundsPtrAccessChain => memory.access_chain(r, b, true)?,
            UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => {
                memory.untyped_access_chain(r, b, false)?
            }
            UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => {
                memory.untyped_access_chain(r, b, true)?
            }
            ImageTexelPointer | UntypedImageTexelPointerEXT => {
                atomics.texel_pointer(r, b, memory, inputs, op)?
            }
            RayQueryInitializeKHR
            | RayQueryTerminateKHR
            | RayQueryGenerateIntersectionKHR
            | RayQueryConfirmIntersectionKHR => ray_query::change(r, b, memory, op)?,
            TraceRayKHR | ExecuteCallableKHR => {
                ray_pipeline::call(r, b, info.stage, memory, inputs, op)?
            }
            BeginInvocationInterlockEXT | EndInvocationInterlockEXT => {
                barrier::interlock(b, info.stage, op)?
            }
            ImageWrite => image::write(r, b, &memory.bindings)?,
            AtomicStore => atomics.store(r, b, memory)?,
            ControlBarrier | MemoryBarrier => barrier::translate(r, b, info, op)?,
            DemoteToHelperInvocation => {
                require_stage(info.stage, Stage::Fragment)?;
                let always = b.bool(true);
                b.demote(always);
            }
            EmitVertex | EmitStreamVertex | EndPrimitive | EndStreamPrimitive => {
                require_stage(info.stage, Stage::Geometry)?;
                outputs.emit(r, b, &memory.ssa, op)?;
            }
            SetMeshOutputsEXT => set_mesh_outputs(r, b, info.stage)?,
            ExtInst | ExtInstWithForwardRefsKHR => return self.translate_extended(),
            Line | NoLine => return lines.line_instruction(r, b, op),
            Nop | AssumeTrueKHR | LifetimeStart | LifetimeStop | UntypedPrefetchKHR => {
                return Ok(());
            }
            _ => self.translate_value(op)?,
        }
        self.r.operands.finish()
    }

    /// Translates an instruction between the decorations and the functions.
    pub(super) fn translate_declaration(&mut self, op: Op) -> Result<()> {
        use Op::*;
        let Self { r, b, .. } = self;
        match op {
            Constant | ConstantTrue | ConstantFalse | SpecConstant | SpecConstantTrue
            | SpecConstantFalse => declarations::scalar_constant(r, b, self.spec_values, op)?,
            ConstantComposite | SpecConstantComposite => {
                self.composite_constant(CompositeConstruct)?
            }
            ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT => {
                self.composite_constant(CompositeConstructReplicateEXT)?;
            }
            ConstantNull => {
                let dest = r.take_result()?;
                r.define_filled(dest, |ty| b.constant(ty, 0))?;
            }
            SpecConstantOp => {
                let dest = self.floats.take_result(r, b)?;
                let op = declarations::take_spec_constant_op(r)?;
                self.run_handler(handler(op)?, op, dest)?;
            }
            Undef | ConstantSizeOfEXT => self.translate_value(op)?,
            Variable | UntypedVariableKHR => return self.memory.record_global(r, &self.info),
            Line | NoLine | Nop | ExtInst | ExtInstWithForwardRefsKHR => {
                return self.translate_instruction(op);
            }
            _ => declarations::declare_type(r, b, op)?,
        }
        self.r.operands.finish()
    }

    fn composite_constant(&mut self, op: Op) -> Result<()> {
        let dest = self.r.take_result()?;
        self.run_handler(handler(op)?, op, dest)?;
        self.info.record_constant(self.r.module, dest.id);
        Ok(())
    }

    #[inline]
    fn translate_value(&mut self, op: Op) -> Result<()> {
        let handler = handler(op)?;
        let dest = self.floats.take_result(&mut self.r, &mut self.b)?;
        self.run_handler(handler, op, dest)
    }

    #[inline]
    fn run_handler(&mut self, handler: Handler<'a>, op: Op, dest: Dest) -> Result<()> {
        if let Kind::CooperativeMatrix(matrix) = self.r.types[dest.ty].kind
            && cooperative::is_elementwise(op)
        {
            return cooperative::elementwise(&mut self.r, &mut self.b, op, dest, matrix);
        }
        let vector = match handler {
            Handler::Defines(run) => return run(self, op, dest),
            Handler::Pure(run) => {
                let shape = self.r.types.shape(dest.ty)?;
                run(&mut self.r, &mut self.b, op, shape)?
            }
            Handler::Returns(run) => run(self, op, self.r.types.shape(dest.ty)?)?,
        };
        self.r.define_vector(dest, vector)
    }

    fn translate_extended(&mut self) -> Result<()> {
        let Self { r, b, floats, lines, .. } = self;
        let mut header = r.operands;
        let (_result_type, result, set) = (header.id()?, header.id()?, header.id()?);
        let (set, number) = (r.module.instruction_set(set)?, header.word()?);
        let translate: fn(&mut Self, u32, Dest) -> Result<()> = match set {
            InstructionSet::Glsl => Self::translate_glsl,
            InstructionSet::TrinaryMinMax => {
                |t, number, dest| alu::trinary_min_max(&mut t.r, &mut t.b, number, dest)
            }
            InstructionSet::Ballot => |t, number, dest| t.define_by(amd::ballot, number, dest),
            InstructionSet::GcnShader => {
                |t, number, dest| t.define_by(amd::gcn_shader, number, dest)
            }
            InstructionSet::ExplicitVertex => |t, _, dest| {
                let vector = t.inputs.at_vertex(&mut t.r, &mut t.b, &mut t.memory)?;
                t.r.define_vector(dest, vector)
            },
            InstructionSet::NonSemantic => return Ok(()),
            InstructionSet::Unsupported(import) => {
                let name = r.module.string_after_id(import)?;
                return Err(unsupported!("the extended instruction set \"{name}\""));
            }
            InstructionSet::DebugInfo => {
                r.operands = header;
                return lines.debug_instruction(r, b, result, number);
            }
        };
        let dest = floats.take_result(r, b)?;
        r.operands = header;
        translate(self, number, dest)?;
        self.r.operands.finish()
    }

    fn define_by(
        &mut self,
        compute: fn(&mut Reader<'a>, &mut Builder, u32, Shape) -> Result<Vector>,
        number: u32,
        dest: Dest,
    ) -> Result<()> {
        let shape = self.r.types.shape(dest.ty)?;
        let vector = compute(&mut self.r, &mut self.b, number, shape)?;
        self.r.define_vector(dest, vector)
    }

    fn translate_glsl(&mut self, number: u32, dest: Dest) -> Result<()> {
        let Self { r, b, info, memory, inputs, .. } = self;
        let op = Glsl::from_u32(number);
        let op = op.ok_or_else(|| invalid!("GLSL.std.450 has no instruction {number}"))?;
        let result = match op {
            Glsl::Modf | Glsl::Frexp => {
                alu::decompose_through_pointer(r, b, memory, op == Glsl::Frexp)
                    .and_then(|vector| r.define_vector(dest, vector))
            }
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                inputs
                    .interpolate_at(r, b, memory, op)
                    .and_then(|vector| r.define_vector(dest, vector))
            }
            Glsl::FMix => alu::mix(r, b, info.unfused_mad, dest),
            _ => alu::glsl(r, b, op, dest),
        };
        result.map_err(|error| error.at(format!("OpExtInst {op:?}"), dest.offset as usize))
    }
}
