//! Inlining: each call is translated where it is met.
//!
//! A call is a scope that each return exits. Parameters stand for their arguments directly, so a
//! constant stays a constant in the callee and a pointer still names its variable.

use lanefold_hir::SourceLine;
use spirv::Op;

use super::constructs::Activation;
use super::{Position, Step, Walk};
use crate::dominance::Region;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::module::{Block, Function, Id, Offset, Operands};
use crate::translate::memory::{Lifetime, SsaVariable};
use crate::translate::reader::Dest;
use crate::types::{Kind, Type};

pub(super) struct Call {
    pub(super) function: Function,
    result_type: Type,
    /// The first of the variables that carry the returned value.
    result: SsaVariable,
    /// The entry point has no caller.
    caller: Option<Caller>,
}

/// What is needed to go on after a call.
pub(super) struct Caller {
    dest: Dest,
    call: Offset,
    resume: Position,
    region: Region,
    line: Option<SourceLine>,
    activation: Activation,
}

impl Walk<'_, '_> {
    /// Starts on the callee of the current instruction, an `OpFunctionCall` in `block`.
    pub(super) fn call(&mut self, block: Block) -> Result<Step> {
        let caller = Caller {
            dest: self.r.take_result()?,
            call: self.r.instruction.offset,
            resume: Position { block, offset: self.r.instruction.end() },
            region: self.r.dominance.current(),
            line: self.lines.current(),
            activation: self.constructs.activation(),
        };
        let id = self.r.operands.id()?;
        self.open_call(id, self.r.operands, Some(caller))
    }

    pub(super) fn open_call(
        &mut self,
        id: Id,
        arguments: Operands<'_>,
        caller: Option<Caller>,
    ) -> Result<Step> {
        self.r.module.decorations.check(id)?;
        let function = self.r.module.function(id)?;
        let data = self.r.module.functions[function];
        let Some(entry) = data.entry else {
            let error = unsupported!("a call to {id}, which is imported from another module,");
            return Err(error.with_remedy("link the modules with spirv-link"));
        };
        if self.constructs.is_active(function) {
            let error = invalid!("function {id} is recursive, which no shader may be");
            return Err(error.with_remedy("turn the recursion into a loop"));
        }

        let header = self.r.module.instruction(data.start)?;
        let result_type = self.r.values.ty({ header.operands }.id()?)?;
        let returns_expected_type = match &caller {
            Some(caller) => self.r.types.logically_match(caller.dest.ty, result_type),
            None => self.r.types[result_type].kind == Kind::Void,
        };
        ensure!(returns_expected_type, "function {id} returns the wrong type");
        self.r.dominance.descend();
        self.bind_parameters(header.end(), arguments)?;

        let result = self.memory.ssa.add(self.r, self.b, result_type, Lifetime::Construct)?;
        let call = Call { function, result_type, result, caller };
        self.constructs.push_call(call, self.b.begin_scope())?;
        Ok(Step::Enter(entry))
    }

    fn bind_parameters(&mut self, mut offset: Offset, mut arguments: Operands<'_>) -> Result<()> {
        loop {
            let parameter = self.r.skip_debug(offset)?;
            if !parameter.is(Op::FunctionParameter) {
                return arguments.finish();
            }
            self.r.budget.spend(1)?;
            let mut operands = parameter.operands;
            let (ty, id) = (self.r.values.ty(operands.id()?)?, operands.id()?);
            let dest = Dest { ty, id, offset: parameter.offset };
            self.memory.define_copy(self.r, self.b, dest, arguments.id()?)?;
            offset = parameter.end();
        }
    }

    pub(super) fn return_from_call(&mut self, op: Op) -> Result<Step> {
        let &Call { result_type, result, .. } = self.constructs.current_call();
        if op == Op::ReturnValue {
            let value = self.memory.take_value_like(self.r, self.b, result_type)?;
            self.memory.ssa.write_object(self.r, self.b, result, value)?;
        } else {
            ensure!(
                self.r.types[result_type].kind == Kind::Void,
                "the function must return a value"
            );
        }
        self.leave(self.constructs.activation().frame)
    }

    pub(super) fn close_call(&mut self, call: &Call) -> Result<Step> {
        let Some(caller) = &call.caller else { return Ok(Step::Close) };
        self.constructs.return_to(call.function, caller.activation);
        if !self.b.is_reachable() {
            return Ok(Step::Close);
        }
        // This puts the callee's definitions out of scope, for the caller and for the next call.
        self.r.dominance.move_to(caller.region);
        self.r.dominance.descend();
        self.r.start_at(caller.call)?;
        self.lines.set(self.b, caller.line);
        self.memory.ssa.define_result(self.r, self.b, caller.dest, call.result)?;
        Ok(Step::Yield(caller.resume))
    }
}
