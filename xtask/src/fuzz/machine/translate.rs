//! Writes a program as machine IR, as a careless front end would: with no storage class, mode, tie
//! or m0, with each operand in whichever bank it happens to be, and with an interface that does not
//! say what the code does.

use lanefold_backend::MachineShader;
use lanefold_backend::cfg::{Builder, Scope};
use lanefold_backend::ir::{
    self, Def, Dpp, Inst, Memory, Op, Operand, Pseudo, Reg, RegClass, Resources,
};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::{Implicit, Isa};
use lanefold_object::{self as object, Abi, FragmentStage, Interface, PixelInputs, UserData};

use super::program::*;

/// The user SGPRs hold a descriptor of device memory, its address, and the scalar variables.
const USER_SGPRS: u32 = 6 + SCALARS as u32;

pub(super) fn translate(program: &Program, isa: Isa) -> MachineShader {
    let (resources, stage) = match program.stage {
        Stage::Compute(lanes) => {
            let resources = Resources::default().workgroup_size(lanes as u32);
            (
                resources.lds_bytes(4 * SLOTS * LANES as u32),
                object::Stage::Compute(Default::default()),
            )
        }
        Stage::Fragment => {
            let mut stage = FragmentStage::default();
            stage.inputs = PixelInputs::PERSPECTIVE_CENTER.union(PixelInputs::POSITION_FIXED);
            (Resources::default().stage(ir::Stage::Fragment), object::Stage::Fragment(stage))
        }
    };
    let mut interface = Interface::new("main", Abi::Vulkan, stage);
    (0..USER_SGPRS)
        .for_each(|word| _ = interface.push_user_sgpr(UserData::PushConstantWord(4 * word)));

    let mut translator =
        Translator::start(Builder::new(isa.target(), isa.wave(), resources), isa, program.stage);
    translator.block(&program.body);
    MachineShader::new(translator.b.finish(), interface)
}

type Vectors = [Operand; VECTORS];

struct Translator {
    b: Builder,
    isa: Isa,
    descriptor: Operand,
    base: Operand,
    id: Operand,
    vectors: Vectors,
    scalars: [Operand; SCALARS],
    /// For each open loop, its scope, and the variables at each exit from that.
    loops: Vec<(Scope, Vec<Vectors>)>,
}

impl Translator {
    fn start(mut b: Builder, isa: Isa, stage: Stage) -> Self {
        let mut take = |class, reg| b.new_def(class).fixed(reg);
        let (descriptor, base) =
            (take(RegClass::S4, Reg::sgpr(0)), take(RegClass::S2, Reg::sgpr(4)));
        let scalars: [_; SCALARS] =
            std::array::from_fn(|it| take(RegClass::S1, Reg::sgpr(6 + it as u32)));
        let id = take(RegClass::V1, Reg::vgpr(if stage == Stage::Fragment { 2 } else { 0 }));
        b.push(Inst::new(Pseudo::Start, &[&[descriptor, base, id], &scalars[..]].concat(), &[]));
        let mut this = Self {
            b,
            isa,
            descriptor: descriptor.operand(),
            base: base.operand(),
            id: id.operand(),
            vectors: [Operand::constant(0); VECTORS],
            scalars: scalars.map(Def::operand),
            loops: Vec::new(),
        };
        if stage == Stage::Fragment {
            let x = this.vector(v_and_b32, &[this.id, Operand::constant(0xffff)]);
            let y = this.vector(v_lshrrev_b32, &[Operand::constant(16), this.id]);
            this.id = this.vector(v_mad_u32_u24, &[y, Operand::constant(SIDE as u32), x]);
        }
        this
    }

    fn block(&mut self, statements: &[Statement]) {
        let scalars = self.scalars;
        statements.iter().for_each(|statement| self.statement(statement));
        self.scalars = scalars;
    }

    fn statement(&mut self, statement: &Statement) {
        use Statement::*;
        match *statement {
            Arithmetic(to, Operation(opcode, count, _), sources) => {
                let sources = &self.read(sources)[..count];
                match to {
                    Variable::Vector(to) => self.vectors[to] = self.vector(opcode, sources),
                    Variable::Scalar(to) => {
                        self.scalars[to] = self.op(opcode, &[RegClass::S1], sources)[0]
                    }
                }
            }
            AddWithCarry(to, sources) => {
                let ([a, b, c, d], classes) =
                    (self.read(sources), [RegClass::V1, self.lane_mask()]);
                let carry = self.op(v_add_co_u32, &classes, &[a, b])[1];
                self.vectors[to] = self.op(v_add_co_ci_u32, &classes, &[c, d, carry])[0];
            }
            WideShift(to, sources) => self.vectors[to] = self.wide_shift(self.read(sources)),
            MultiplyAdd(to, opcode, sources) => {
                let floats = sources.map(|source| self.small_float(source));
                let sum = self.vector(opcode, &floats);
                self.vectors[to] = self.vector(v_cvt_u32_f32, &[sum]);
            }
            Select(to, condition, sources, ref between) => {
                let condition = self.condition(condition);
                self.block(between);
                let [a, b] = self.read(sources);
                self.vectors[to] = match condition.is_scc() {
                    true => self.vector(s_cselect_b32, &[a, b, condition]),
                    false => self.vector(v_cndmask_b32, &[b, a, condition]),
                };
            }
            QuadSwap(to, bits, sources) => {
                self.vectors[to] = self.quad_swap(bits, self.read(sources))
            }
            ReadLane { to, from, lane } => {
                let operands = [self.read([from])[0], Operand::constant(lane)];
                self.scalars[to] = self.op(v_readlane_b32, &[RegClass::S1], &operands)[0];
            }
            WriteLane { to, value, lane } => {
                let lane = self.op(s_mov_b32, &[RegClass::S1], &[Operand::constant(lane)])[0];
                self.vectors[to] =
                    self.vector(v_writelane_b32, &[self.read([value])[0], lane, self.vectors[to]]);
            }
            Load(to, address) => {
                self.vectors[to] = self.access(Access::Load, address, None, true)[0]
            }
            ScalarLoad { to, lane, slot } => {
                let offset = Operand::constant(4 * (lane * SLOTS + slot));
                self.scalars[to] = self.op(s_load_dword, &[RegClass::S1], &[self.base, offset])[0];
            }
            Store(address, data) => {
                _ = self.access(Access::Store, address, Some(self.read([data])[0]), false)
            }
            AtomicAdd(address, data, old_slot) => {
                let old = self.access(
                    Access::Add,
                    address,
                    Some(self.read([data])[0]),
                    old_slot.is_some(),
                );
                if let Some(slot) = old_slot {
                    self.access(Access::Store, Address { slot, ..address }, Some(old[0]), false);
                }
            }
            If(condition, ref then, ref otherwise) => self.branch(condition, then, otherwise),
            Loop(count, ref body) => self.repeat(count, body),
            Break(condition) => {
                let condition = self.condition(condition);
                self.break_if(condition);
            }
            Discard(condition) => self.kill(Pseudo::Discard, condition),
            Demote(condition) => self.kill(Pseudo::Demote, condition),
        }
    }

    fn read<const N: usize>(&self, sources: [Source; N]) -> [Operand; N] {
        sources.map(|source| match source {
            Source::Id => self.id,
            Source::Vector(variable) => self.vectors[variable],
            Source::Scalar(variable) => self.scalars[variable],
            Source::Constant(bits) => Operand::constant(bits),
        })
    }

    fn lane_mask(&self) -> RegClass {
        self.b.function().lane_mask()
    }

    fn vector(&mut self, op: impl Into<Op>, operands: &[Operand]) -> Operand {
        self.op(op, &[RegClass::V1], operands)[0]
    }

    fn op(
        &mut self,
        op: impl Into<Op>,
        classes: &[RegClass],
        operands: &[Operand],
    ) -> Vec<Operand> {
        self.push(Inst::new(op, &[], operands), classes)
    }

    /// Appends `inst` with results of `classes`, and gives those.
    fn push(&mut self, mut inst: Inst, classes: &[RegClass]) -> Vec<Operand> {
        classes.iter().for_each(|&class| inst.push_def(self.b.new_def(class)));
        let results = inst.defs().iter().map(|def| def.operand()).collect();
        if inst.opcode().is_some_and(|it| self.isa.implicit_writes(it).contains(Implicit::SCC)) {
            inst.push_def(Def::SCC);
        }
        self.b.push(inst);
        results
    }
}

/// Arithmetic of several steps.
impl Translator {
    fn wide_shift(&mut self, [low, high, shift]: [Operand; 3]) -> Operand {
        let is_uniform = low.class().is_scalar() && high.class().is_scalar();
        let pair = self.op(
            Pseudo::Collect,
            &[if is_uniform { RegClass::S2 } else { RegClass::V2 }],
            &[low, high],
        )[0];
        let shifted = match self.isa.has(v_lshlrev_b64) {
            true => self.op(v_lshlrev_b64, &[RegClass::V2], &[shift, pair]),
            false => self.op(v_lshl_b64, &[RegClass::V2], &[pair, shift]),
        };
        self.op(Pseudo::Split, &[RegClass::V1; 2], &shifted)[1]
    }

    fn small_float(&mut self, source: Source) -> Operand {
        let [operand] = self.read([source]);
        match source {
            Source::Constant(bits) => Operand::constant(small_float(source, bits).to_bits()),
            Source::Scalar(_) => {
                let bits = self.op(
                    s_and_b32,
                    &[RegClass::S1],
                    &[operand, Operand::constant(EIGHT_TO_FIFTEEN)],
                );
                self.op(s_or_b32, &[RegClass::S1], &[bits[0], Operand::constant(8f32.to_bits())])[0]
            }
            Source::Id | Source::Vector(_) => self.vector(v_cvt_f32_ubyte0, &[operand]),
        }
    }

    fn quad_swap(&mut self, bits: u8, [first, second]: [Operand; 2]) -> Operand {
        /// The bit that makes the offset of `ds_swizzle_b32` a permutation within quads.
        const QUAD_MODE: i32 = 1 << 15;
        let pattern = (0..4).fold(0, |pattern, lane| pattern | (lane ^ bits) << (2 * lane));
        if self.isa.target().has(lanefold_isa::Feature::Dpp) {
            let dpp = Dpp::default().control(pattern.into()).bound_ctrl(true);
            return self
                .push(Inst::new(v_xor_b32, &[], &[first, second]).with(dpp), &[RegClass::V1])[0];
        }
        let swizzle = Inst::new(ds_swizzle_b32, &[], &[first]);
        let swapped = self.push(
            swizzle.with(Memory::default().offset(QUAD_MODE | i32::from(pattern))),
            &[RegClass::V1],
        );
        self.vector(v_xor_b32, &[swapped[0], second])
    }
}

#[derive(Clone, Copy)]
enum Access {
    Load,
    Store,
    Add,
}

/// Memory.
impl Translator {
    fn access(
        &mut self,
        access: Access,
        address: Address,
        data: Option<Operand>,
        returns: bool,
    ) -> Vec<Operand> {
        let [stride, slot] = [4 * SLOTS, 4 * address.slot].map(Operand::constant);
        let offset = self.vector(v_mad_u32_u24, &[self.id, stride, slot]);
        let pick = |opcodes: [Opcode; 3]| opcodes[access as usize];
        let inst = |opcode, operands: &[Option<Operand>]| {
            Inst::new(opcode, &[], &Vec::from_iter(operands.iter().flatten().copied()))
        };
        let inst = match address.space {
            Space::Buffer => {
                let operands =
                    [data, Some(offset), Some(self.descriptor), Some(Operand::constant(0))];
                inst(pick([buffer_load_dword, buffer_store_dword, buffer_atomic_add]), &operands)
                    .with(Memory::default().offen(true))
            }
            Space::Global if self.isa.has(global_load_dword) => inst(
                pick([global_load_dword, global_store_dword, global_atomic_add]),
                &[Some(offset), data, Some(self.base)],
            ),
            Space::Global => inst(
                pick([flat_load_dword, flat_store_dword, flat_atomic_add]),
                &[Some(self.flat_address(offset)), data],
            ),
            Space::Lds => {
                let add = if returns { ds_add_rtn_u32 } else { ds_add_u32 };
                inst(pick([ds_read_b32, ds_write_b32, add]), &[Some(offset), data])
            }
        };
        self.push(inst, &[RegClass::V1][..returns.into()])
    }

    fn flat_address(&mut self, offset: Operand) -> Operand {
        let base = self.op(Pseudo::Split, &[RegClass::S1; 2], &[self.base]);
        let classes = [RegClass::V1, self.lane_mask()];
        let low = self.op(v_add_co_u32, &classes, &[offset, base[0]]);
        let high = self.op(v_add_co_ci_u32, &classes, &[base[1], Operand::constant(0), low[1]]);
        self.op(Pseudo::Collect, &[RegClass::V2], &[low[0], high[0]])[0]
    }
}

/// Control flow.
impl Translator {
    /// A lane mask, or SCC.
    fn condition(&mut self, condition: Condition) -> Operand {
        match condition {
            Condition::Divergent(Operation(opcode, ..), sources) => {
                self.op(opcode, &[self.lane_mask()], &self.read(sources))[0]
            }
            Condition::Uniform(Operation(opcode, ..), sources) => {
                let has_result = matches!(opcode, s_add_u32 | s_lshr_b32);
                self.op(opcode, &[RegClass::S1][..has_result.into()], &self.read(sources));
                Operand::SCC
            }
            Condition::Lanes(bits) => Operand::sized_constant(bits, self.lane_mask()),
        }
    }

    fn kill(&mut self, pseudo: Pseudo, condition: Condition) {
        let lanes = self.condition(condition);
        self.op(pseudo, &[], &[lanes]);
    }

    fn branch(&mut self, condition: Condition, then: &[Statement], otherwise: &[Statement]) {
        let (condition, before) = (self.condition(condition), self.vectors);
        self.b.begin_if(condition);
        self.block(then);
        let after_then = std::mem::replace(&mut self.vectors, before);
        self.b.begin_else();
        self.block(otherwise);
        self.b.end();
        self.merge(&[after_then, self.vectors]);
    }

    fn repeat(&mut self, count: u32, body: &[Statement]) {
        self.loops.push((self.b.begin_scope(), Vec::new()));
        self.b.begin_loop();
        let counter = self.op(Pseudo::LinearPhi, &[RegClass::S1], &[Operand::constant(0)])[0];
        self.merge(&[self.vectors]);
        self.op(s_cmp_eq_u32, &[], &[counter, Operand::constant(count)]);
        self.break_if(Operand::SCC);
        self.block(body);
        let next = self.op(s_add_u32, &[RegClass::S1], &[counter, Operand::constant(1)]);
        self.b.end_loop(next.into_iter().chain(self.vectors));
        self.b.end();
        let (_, exits) = self.loops.pop().expect("the loop is open");
        self.merge(&exits);
    }

    fn break_if(&mut self, condition: Operand) {
        let (scope, exits) = self.loops.last_mut().expect("a break stands in a loop");
        exits.push(self.vectors);
        self.b.begin_if(condition);
        self.b.exit(*scope);
        self.b.end();
    }

    /// Gives each vector variable a phi of what it is in each predecessor.
    fn merge(&mut self, predecessors: &[Vectors]) {
        for variable in 0..VECTORS {
            let operands = Vec::from_iter(predecessors.iter().map(|vectors| vectors[variable]));
            self.vectors[variable] = self.vector(Pseudo::Phi, &operands);
        }
    }
}
