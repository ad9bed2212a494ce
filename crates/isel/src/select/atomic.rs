//! Atomic operations. A float one that the target lacks becomes a loop around a compare-exchange.

use lanefold_hir::{Access, Atomic, Type, Value};
use lanefold_ir::{self as ir, Alu as Modifiers, Bank, Def, MaskOp, Operand, Pseudo, RegClass};
use lanefold_isa::Opcode::{self, *};
use lanefold_object::Stage;

use super::Selector;
use super::address::Pointer;
use super::memory_opcodes::{Family, atomics};
use crate::code::Words;
use crate::error::{Error, Result};

pub(super) const READ_WRITE: ir::Access = ir::Access::READ.union(ir::Access::WRITE);

/// One atomic instruction.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) atomic: Atomic,
    /// The operands, in VGPRs. For a compare-exchange: the new value, then the expected one.
    pub(super) data: &'a [Operand],
    /// Whether the old value is wanted.
    pub(super) returns: bool,
}

impl Request<'_> {
    pub(super) fn class(self) -> RegClass {
        self.data[0].class()
    }
}

/// Something on which atomic instructions can be made.
pub(super) trait Site {
    /// The instruction for `request`, which the target may lack.
    fn opcode(&self, selector: &Selector, request: Request) -> Option<Opcode>;

    /// Emits it, and returns the old value if that is wanted.
    fn emit(&self, selector: &mut Selector, opcode: Opcode, request: Request) -> Option<Operand>;
}

impl Selector<'_> {
    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic, access: Access) -> Result<()> {
        let result = (self.analysis.use_count(value) > 0).then_some(value);
        let data = self.body.memory_args(value).data;
        self.with_pointer(value, access, READ_WRITE, false, |this, pointer| {
            this.modify(&pointer, atomic, data, result)
        })
    }

    /// Applies `atomic` at `site`, and defines `result` as the old value.
    pub(super) fn modify(
        &mut self,
        site: &impl Site,
        atomic: Atomic,
        data: &[Value],
        result: Option<Value>,
    ) -> Result<()> {
        let ty = self.body[data[0]].ty;
        let data: Words = data.iter().map(|&value| self.vector_operand(value)).collect();
        let request = Request { atomic, data: &data, returns: result.is_some() };
        let unsupported = || Error::Unsupported(format!("the {}-bit atomic {atomic:?}", ty.bits()));
        if ty < Type::B32 {
            return Err(unsupported());
        }
        let old = match site.opcode(self, request).filter(|&opcode| self.code.isa.has(opcode)) {
            Some(opcode) => site.emit(self, opcode, request),
            None => Some(self.exchange_until_it_holds(site, request).ok_or_else(unsupported)?),
        };
        if let Some((result, old)) = result.zip(old) {
            self.define(result, old);
        }
        Ok(())
    }

    /// Guesses the old value, and tries again with what was really there.
    fn exchange_until_it_holds(&mut self, site: &impl Site, request: Request) -> Option<Operand> {
        let (class, operand) = (request.class(), request.data[0]);
        let wide = class.registers() as usize - 1;
        let combine = match request.atomic {
            Atomic::FAdd => [v_add_f32, v_add_f64],
            Atomic::FMin => [v_min_f32, v_min_f64],
            Atomic::FMax => [v_max_f32, v_max_f64],
            _ => return None,
        };
        let first_guess = self.code.as_vector(Operand::sized_constant(0, class));
        let scope = self.code.begin_scope();
        self.code.begin_loop();
        let guess = self.code.pseudo(Pseudo::Phi, class, &[first_guess]);
        let new =
            self.code.vector_with(combine[wide], class, &[guess, operand], Modifiers::default());
        let exchange =
            Request { atomic: Atomic::CompareExchange, data: &[new, guess], returns: true };
        let old = site.emit(self, site.opcode(self, exchange)?, exchange)?;
        let mut held = self.test([v_cmp_eq_u32, v_cmp_eq_u64][wide], old, guess);
        if matches!(self.interface.stage, Stage::Fragment(_)) {
            // A helper lane that is here for the result makes no exchange, and would wait for ever.
            let helpers = self.code.pseudo(Pseudo::IsHelper, self.code.mask_class(), &[]);
            held = self.code.masks(MaskOp::Or, &[held, helpers]);
        }
        self.code.begin_if(held);
        self.code.exit(scope);
        self.code.end();
        self.code.end_loop([old]);
        self.code.end();
        Some(old)
    }

    /// Makes the one data operand of a buffer or image atomic, which the old value overwrites, and
    /// lets `emit` write the instruction.
    pub(super) fn in_place(
        &mut self,
        request: Request,
        emit: impl FnOnce(&mut Self, &[Def], Operand),
    ) -> Option<Operand> {
        let data = self.side_by_side(request.data);
        let result = request.returns.then(|| self.code.def(data.class()));
        emit(self, result.as_slice(), if request.returns { data.tied() } else { data });
        let words = self.code.split(result?.operand());
        Some(self.code.collect(Bank::Vector, &words[..request.class().registers() as usize]))
    }

    fn side_by_side(&mut self, data: &[Operand]) -> Operand {
        if let [only] = *data {
            return only;
        }
        let words: Words = data.iter().flat_map(|&operand| self.code.split(operand)).collect();
        self.code.collect(Bank::Vector, &words)
    }
}

impl Site for Pointer {
    fn opcode(&self, selector: &Selector, request: Request) -> Option<Opcode> {
        let table = atomics(request.atomic);
        let is_old_exchange = request.data.len() == 2 && selector.code.isa.has(ds_cmpst_b32);
        let widths = match (self.family, request.returns) {
            (Family::Buffer, _) => table.buffer,
            (Family::Global, _) => table.global,
            (Family::Flat, _) => table.flat,
            (Family::Lds, true) if is_old_exchange => [ds_cmpst_rtn_b32, ds_cmpst_rtn_b64],
            (Family::Lds, false) if is_old_exchange => [ds_cmpst_b32, ds_cmpst_b64],
            (Family::Lds, true) => table.lds_returning,
            (Family::Lds, false) => table.lds,
            _ => return None,
        };
        Some(widths[request.class().registers() as usize - 1])
    }

    fn emit(&self, selector: &mut Selector, opcode: Opcode, request: Request) -> Option<Operand> {
        let data: Words = match self.family {
            Family::Buffer => {
                return selector.in_place(request, |this, defs, data| {
                    this.access(opcode, defs, *self, 0, &[data])
                });
            }
            // Before GFX11 the expected value comes first.
            Family::Lds if selector.code.isa.has(ds_cmpst_b32) => {
                request.data.iter().rev().copied().collect()
            }
            Family::Lds => request.data.into(),
            _ => Words::from_slice(&[selector.side_by_side(request.data)]),
        };
        let result = request.returns.then(|| selector.code.def(request.class()));
        selector.access(opcode, result.as_slice(), *self, 0, &data);
        result.map(Def::operand)
    }
}
