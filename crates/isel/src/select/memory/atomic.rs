//! Atomic operations. A float one that the target lacks becomes a compare-and-swap loop.

use lanefold_hir::{Atomic, Type, Value};
use lanefold_ir::{Alu as Modifiers, Bank, Def, MaskOp, Operand, Pseudo, RegClass, Stage};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Feature, Isa};

use super::address::Address;
use super::addressing::Addressing;
use super::opcodes::{MemoryFormat, atomic_opcodes};
use crate::builder::{Builder, Operands, legalize};
use crate::error::{Error, Result};
use crate::select::alu::compare;
use crate::select::values::ValueMap;

/// What one atomic instruction does, wherever it does it.
#[derive(Clone, Copy)]
pub(crate) struct AtomicArgs<'a> {
    pub(crate) op: Atomic,
    /// The operands, in VGPRs. For a compare-and-swap: the new value, then the expected one.
    data: &'a [Operand],
    returns_previous: bool,
}

impl AtomicArgs<'_> {
    pub(crate) fn class(self) -> RegClass {
        self.data[0].class()
    }
}

/// Memory on which atomics can work: an [`Address`], or a texel of an image.
pub(crate) trait AtomicLocation {
    /// The opcode for `args`, which the target may lack.
    fn atomic_opcode(&self, isa: Isa, args: AtomicArgs) -> Option<Opcode>;

    /// Emits the instruction, and returns the previous value if that is wanted.
    fn emit_atomic(&self, bld: &mut Builder, opcode: Opcode, args: AtomicArgs) -> Option<Operand>;
}

pub(crate) fn select(
    bld: &mut Builder,
    values: &mut ValueMap,
    addressing: &Addressing,
    value: Value,
    op: Atomic,
) -> Result<()> {
    let result = (values.use_count(value) > 0).then_some(value);
    let data = values.body().memory_args(value).data;
    addressing.with_address(bld, values, value, false, |bld, values, address| {
        select_at(bld, values, &address, op, data, result)
    })
}

/// Applies `op` at `location`, and defines `result` as the previous value.
pub(crate) fn select_at(
    bld: &mut Builder,
    values: &mut ValueMap,
    location: &impl AtomicLocation,
    op: Atomic,
    data: &[Value],
    result: Option<Value>,
) -> Result<()> {
    let (ty, isa) = (values.ty(data[0]), bld.isa());
    let data: Operands = data.iter().map(|&value| values.vgpr_operand(bld, value)).collect();
    let args = AtomicArgs { op, data: &data, returns_previous: result.is_some() };
    let unsupported = || Error::Unsupported(format!("the {}-bit atomic {op:?}", ty.bits()));
    if ty < Type::B32 {
        return Err(unsupported());
    }
    let previous = match location.atomic_opcode(isa, args).filter(|&opcode| isa.has(opcode)) {
        Some(opcode) => location.emit_atomic(bld, opcode, args),
        None => Some(cmpswap_loop(bld, location, args).ok_or_else(unsupported)?),
    };
    if let Some((result, previous)) = result.zip(previous) {
        values.define(bld, result, previous);
    }
    Ok(())
}

/// Calls `emit` with the definitions and the one data operand of a MUBUF or MIMG atomic. The
/// previous value overwrites the data, so the two are tied.
pub(crate) fn with_tied_data(
    bld: &mut Builder,
    args: AtomicArgs,
    emit: impl FnOnce(&mut Builder, &[Def], Operand),
) -> Option<Operand> {
    let data = concatenate(bld, args.data);
    if !args.returns_previous {
        emit(bld, &[], data);
        return None;
    }
    let (result, data) = (bld.def(data.class()), legalize::tied(bld, Bank::Vector, data));
    emit(bld, &[result], data);
    let dwords = bld.split_vector(result.operand());
    Some(bld.create_vector(Bank::Vector, &dwords[..args.class().registers() as usize]))
}

/// Guesses the previous value, and tries again with what was really there.
fn cmpswap_loop(
    bld: &mut Builder,
    location: &impl AtomicLocation,
    args: AtomicArgs,
) -> Option<Operand> {
    let (class, operand) = (args.class(), args.data[0]);
    let by_size = |opcodes: [Opcode; 2]| opcodes[class.registers() as usize - 1];
    let opcode = by_size(match args.op {
        Atomic::FAdd => [v_add_f32, v_add_f64],
        Atomic::FMin => [v_min_f32, v_min_f64],
        Atomic::FMax => [v_max_f32, v_max_f64],
        _ => return None,
    });
    let first_guess = bld.as_vgpr(Operand::sized_constant(0, class));
    let scope = bld.begin_scope();
    bld.begin_loop();
    let expected = bld.pseudo(Pseudo::Phi, class, &[first_guess]);
    let new = bld.valu_with(opcode, class, &[expected, operand], Modifiers::default());
    let cmpswap =
        AtomicArgs { op: Atomic::CompareExchange, data: &[new, expected], returns_previous: true };
    let previous =
        location.emit_atomic(bld, location.atomic_opcode(bld.isa(), cmpswap)?, cmpswap)?;
    let mut done = compare::vopc(bld, by_size([v_cmp_eq_u32, v_cmp_eq_u64]), previous, expected);
    if bld.stage() == Stage::Fragment {
        // A helper lane that is here for the result makes no swap, and would wait for ever.
        let helpers = bld.pseudo(Pseudo::IsHelper, bld.lane_mask_class(), &[]);
        done = bld.mask_op(MaskOp::Or, &[done, helpers]);
    }
    bld.begin_if(done);
    bld.exit(scope);
    bld.end();
    bld.end_loop([previous]);
    bld.end();
    Some(previous)
}

/// All of `data` as one vector of VGPRs.
fn concatenate(bld: &mut Builder, data: &[Operand]) -> Operand {
    if let [only] = *data {
        return only;
    }
    let dwords: Operands = data.iter().flat_map(|&operand| bld.split_vector(operand)).collect();
    bld.create_vector(Bank::Vector, &dwords)
}

impl AtomicLocation for Address {
    fn atomic_opcode(&self, isa: Isa, args: AtomicArgs) -> Option<Opcode> {
        let Some(table) = atomic_opcodes(args.op) else {
            return (self.format() == MemoryFormat::Global).then_some(global_atomic_ordered_add_x2);
        };
        // The float atomics of gfx908 and gfx90a work in the L2 cache alone, so they do nothing to
        // fine-grained memory, and a kernel cannot know what it is given.
        let stays_in_l2 =
            isa.target().has(Feature::Accumulators) && !isa.target().has(Feature::ScopeBits);
        let is_float = matches!(args.op, Atomic::FAdd | Atomic::FMin | Atomic::FMax);
        if is_float && stays_in_l2 && self.format() != MemoryFormat::Ds {
            return None;
        }
        let is_cmpst = args.data.len() == 2 && isa.has(ds_cmpst_b32);
        let by_size = match (self.format(), args.returns_previous) {
            (MemoryFormat::Mubuf, _) => table.buffer,
            (MemoryFormat::Global, _) => table.global,
            (MemoryFormat::Flat, _) => table.flat,
            (MemoryFormat::Ds, true) if is_cmpst => [ds_cmpst_rtn_b32, ds_cmpst_rtn_b64],
            (MemoryFormat::Ds, false) if is_cmpst => [ds_cmpst_b32, ds_cmpst_b64],
            (MemoryFormat::Ds, true) => table.lds_returning,
            (MemoryFormat::Ds, false) => table.lds,
            (MemoryFormat::Smem | MemoryFormat::SmemBuffer | MemoryFormat::Scratch, _) => {
                return None;
            }
        };
        Some(by_size[args.class().registers() as usize - 1])
    }

    fn emit_atomic(&self, bld: &mut Builder, opcode: Opcode, args: AtomicArgs) -> Option<Operand> {
        let data: Operands = match self.format() {
            MemoryFormat::Mubuf => {
                return with_tied_data(bld, args, |bld, defs, data| {
                    self.emit(bld, opcode, defs, &[data])
                });
            }
            // Before GFX11 the expected value comes first.
            MemoryFormat::Ds if bld.isa().has(ds_cmpst_b32) => {
                args.data.iter().rev().copied().collect()
            }
            MemoryFormat::Ds => args.data.into(),
            _ => Operands::from_slice(&[concatenate(bld, args.data)]),
        };
        let result = args.returns_previous.then(|| bld.def(args.class()));
        self.emit(bld, opcode, result.as_slice(), &data);
        result.map(Def::operand)
    }
}
