//! What an instruction reads and writes, and what must be waited for after it.

use crate::encoding::Encoding;
use crate::instruction::Instruction;
use crate::isa::Isa;
use crate::modifier::Modifier;
use crate::operand::{Operand, Role};
use crate::register::Register;
use crate::tables::Opcode;
use crate::tables::schema::fact;
use crate::target::{Counter, Feature, Quirk};
use crate::unit::Unit;

bitflags::bitflags! {
    /// Registers that an instruction uses without naming them.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Implicit: u32 {
        /// The scalar condition code.
        const SCC = 1;
        /// The vector condition code.
        const VCC = 1 << 1;
        /// The execution mask.
        const EXEC = 1 << 2;
        /// `m0`.
        const M0 = 1 << 3;
    }
}

impl Isa {
    /// The registers that an operation reads without naming them. [`reads`](Self::reads) adds `m0`
    /// where a modifier calls for it.
    #[inline]
    pub fn implicit_reads(self, opcode: Opcode) -> Implicit {
        let reads_m0 = opcode.is(fact::READS_M0)
            || match opcode.unit() {
                Unit::Lds => self.target().has(Quirk::LdsLimitInM0) && !opcode.is(fact::SHUFFLES),
                Unit::Interpolation => !self.target().has(Feature::LdsParameterLoads),
                _ => false,
            };
        when(opcode.is(fact::READS_SCC), Implicit::SCC)
            | when(opcode.is(fact::READS_VCC), Implicit::VCC)
            | when(opcode.is(fact::READS_EXEC), Implicit::EXEC)
            | when(reads_m0, Implicit::M0)
    }

    /// The registers that an operation writes without naming them.
    #[inline]
    pub fn implicit_writes(self, opcode: Opcode) -> Implicit {
        when(opcode.is(fact::WRITES_SCC), Implicit::SCC)
            | when(opcode.is(fact::WRITES_EXEC), Implicit::EXEC)
            | when(opcode.is(fact::WRITES_M0), Implicit::M0)
    }

    /// Whether an operation computes with the old contents of its destination, as `v_fmac_f32`
    /// does. In SSA form that is one more operand, which is tied to the result.
    #[inline]
    pub fn ties_result(self, opcode: Opcode) -> bool {
        opcode.is(fact::ACCUMULATES)
            || opcode == Opcode::v_interp_p2_f32 && !self.target().has(Feature::LdsParameterLoads)
    }

    /// How many distinct scalar registers and literals a vector operation may read.
    #[inline]
    pub fn constant_bus_limit(self, opcode: Opcode) -> u32 {
        if opcode.is(fact::NARROW_BUS) { 1 } else { self.target().constant_bus_limit() }
    }

    /// The registers that a resolved instruction reads, implicit ones too. `null` is left out.
    ///
    /// A result counts as read if the operation computes with it or keeps a part of it, but not
    /// merely because some lanes keep their value. Before GFX10 an image instruction does not say
    /// how long its address is, and a decoded one has the shortest possible.
    pub fn reads(
        self,
        instruction: &Instruction,
    ) -> impl Iterator<Item = Register> + Clone + use<> {
        let mut registers = Registers::new();
        for_each_half(instruction, |half| {
            let opcode = half.opcode;
            let is_interpolated =
                opcode == Opcode::v_interp_p2_f32 && half.encoding != Some(Encoding::Vinterp);
            let keeps_rest =
                half.modifier(Modifier::DstUnused) == 2 && half.modifier(Modifier::DstSel) < 6;
            let reads_result = opcode.is(fact::READS_DST) || is_interpolated || keeps_rest;
            registers.add_operands(half, |role| {
                role != Role::CarryOut && (role != Role::Dst || reads_result)
            });
            let needs_m0 =
                [Modifier::Gds, Modifier::Lds, Modifier::RowEn].iter().any(|&it| half.has(it))
                    || half.operands[1] == Register::LDS_DIRECT.into();
            registers.add_implicit(
                self,
                opcode,
                self.implicit_reads(opcode) | when(needs_m0, Implicit::M0),
            );
        });
        registers.into_iter()
    }

    /// The registers that a resolved instruction writes, implicit ones too. `null` is left out.
    pub fn writes(
        self,
        instruction: &Instruction,
    ) -> impl Iterator<Item = Register> + Clone + use<> {
        let mut registers = Registers::new();
        for_each_half(instruction, |half| {
            registers.add_operands(half, |role| match role {
                Role::Dst | Role::CarryOut => true,
                Role::Src0 => half.opcode.is(fact::WRITES_SRC0),
                Role::Data => half.encoding != Some(Encoding::Flat) && returns_old_value(half),
                Role::Vaddr => half.opcode.is(fact::WRITES_ADDRESS),
                _ => false,
            });
            registers.add_implicit(self, half.opcode, self.implicit_writes(half.opcode));
        });
        registers.into_iter()
    }

    /// The counters that an instruction raises until it completes.
    pub fn counters(
        self,
        instruction: &Instruction,
    ) -> impl Iterator<Item = Counter> + Clone + use<> {
        use Opcode::*;
        let (target, opcode) = (self.target(), instruction.opcode);
        let scalar = if target.has(Feature::SplitCounters) { Counter::Km } else { Counter::Lgkm };
        let counters = match opcode.unit() {
            _ if opcode.is(fact::UNCOUNTED) => [None, None],
            Unit::ScalarMemory => [Some(scalar), None],
            Unit::Control if opcode.is(fact::MESSAGE) => [Some(scalar), None],
            Unit::Lds => {
                [Some(Counter::Lgkm), instruction.has(Modifier::Gds).then_some(Counter::Exp)]
            }
            Unit::Export => [Some(Counter::Exp), None],
            Unit::Interpolation if matches!(opcode, lds_param_load | lds_direct_load) => {
                [Some(Counter::Exp), None]
            }
            Unit::Flat => [Some(self.memory_counter(instruction)), Some(Counter::Lgkm)],
            unit if unit.is_vector_memory() => {
                let holds_data =
                    target.has(Quirk::StoreHoldsData) && opcode.is(fact::STORE | fact::ATOMIC);
                [Some(self.memory_counter(instruction)), holds_data.then_some(Counter::Exp)]
            }
            _ => [None, None],
        };
        counters.into_iter().flatten()
    }

    fn memory_counter(self, instruction: &Instruction) -> Counter {
        let opcode = instruction.opcode;
        let only_writes = opcode.is(fact::STORE | fact::ATOMIC) && !returns_old_value(instruction)
            || matches!(opcode, Opcode::global_wb | Opcode::global_wbinv);
        match self.target().has(Feature::SplitCounters) {
            true if opcode.is(fact::TRACES_RAY) => Counter::Bvh,
            true if opcode.is(fact::SAMPLES) => Counter::Sample,
            _ if only_writes && self.target().has(Feature::StoreCounter) => Counter::Vs,
            _ => Counter::Vm,
        }
    }
}

#[inline]
fn when(condition: bool, registers: Implicit) -> Implicit {
    if condition { registers } else { Implicit::empty() }
}

fn returns_old_value(instruction: &Instruction) -> bool {
    let is_told = instruction.has(Modifier::Glc)
        || instruction.has(Modifier::Sc0)
        || instruction.modifier(Modifier::Th) & 1 != 0;
    is_told && instruction.opcode.is(fact::ATOMIC)
}

#[inline]
fn for_each_half(instruction: &Instruction, mut visit: impl FnMut(&Instruction)) {
    match instruction.halves() {
        Some(halves) => halves.iter().for_each(visit),
        None => visit(instruction),
    }
}

/// An image instruction with thirteen addresses uses the most.
const MAX_REGISTERS: usize = 20;

struct Registers {
    list: [Register; MAX_REGISTERS],
    count: usize,
}

impl Registers {
    fn new() -> Self {
        Self { list: [Register::NULL; MAX_REGISTERS], count: 0 }
    }

    fn add(&mut self, register: Register) {
        if register != Register::NULL
            && self.count < MAX_REGISTERS
            && !self.list[..self.count].contains(&register)
        {
            self.list[self.count] = register;
            self.count += 1;
        }
    }

    fn add_operands(&mut self, instruction: &Instruction, counts: impl Fn(Role) -> bool) {
        for (operand, role) in instruction.operands().zip(instruction.roles) {
            match operand {
                _ if !role.is_some_and(&counts) => {}
                Operand::Register(register) => self.add(register),
                Operand::Addresses => instruction.addresses().for_each(|address| self.add(address)),
                _ => {}
            }
        }
    }

    fn add_implicit(&mut self, isa: Isa, opcode: Opcode, implicit: Implicit) {
        // A scalar operation on `exec` has a width of its own, whatever the wave's.
        let has_own_width = implicit.contains(Implicit::EXEC) && opcode.unit() == Unit::ScalarAlu;
        let result = || isa.forms(opcode).next()?.slot(Role::Dst)?.dwords();
        let exec = match has_own_width.then(result).flatten() {
            Some(1) => Register::EXEC_LO,
            Some(_) => Register::EXEC,
            None => isa.exec(),
        };
        let all = [
            (Implicit::SCC, Register::SCC),
            (Implicit::VCC, isa.vcc()),
            (Implicit::EXEC, exec),
            (Implicit::M0, Register::M0),
        ];
        all.iter().filter(|it| implicit.contains(it.0)).for_each(|it| self.add(it.1));
    }

    fn into_iter(self) -> impl Iterator<Item = Register> + Clone {
        self.list.into_iter().take(self.count)
    }
}
