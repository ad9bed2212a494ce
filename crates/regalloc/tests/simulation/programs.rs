//! Structured functions that are valid by construction, with every kind of register constraint.

use lanefold_cfg::{Builder, Function, Scope};
use lanefold_ir::{Bank, Def, Inst, Op, Operand, Pseudo, Reg, RegClass, Resources};
use lanefold_isa::Opcode::*;
use lanefold_isa::{Target, WaveSize};

const MAX_DEPTH: usize = 4;
const VECTORS: [RegClass; 8] = {
    use RegClass as C;
    [C::V1, C::V1, C::V1, C::V2, C::V3, C::V4, C::V2B, C::V1B]
};
const SUMS: RegClass = RegClass::new(Bank::Accumulator, 4);
const SCALARS: [RegClass; 6] = {
    use RegClass as C;
    [C::S1, C::S1, C::S2, C::new(Bank::Scalar, 3), C::S4, C::S8]
};

/// The function that `choices` describes. Fewer and smaller choices give a simpler one.
pub(crate) fn generate(target: Target, wave: WaveSize, choices: &[u16]) -> Function {
    let builder = Builder::new(target, wave, Resources::default());
    let (values, masks, scopes) = Default::default();
    let mut generator = Generator { builder, choices: choices.iter(), values, masks, scopes };
    let launch =
        [(RegClass::V1, Reg::vgpr(1)), (RegClass::S1, Reg::sgpr(5)), (RegClass::S2, Reg::sgpr(0))];
    let defs = launch.map(|(class, reg)| generator.builder.new_def(class).fixed(reg));
    generator.push(Pseudo::Start, &defs, &[]);
    while generator.choices.len() > 0 {
        generator.statement(0);
    }
    generator.store_since(0);
    generator.builder.finish()
}

/// A scope that is open, with the classes of its phis and the operands of each exit so far.
struct OpenScope {
    scope: Scope,
    classes: Vec<RegClass>,
    incoming: Vec<Vec<Operand>>,
}

struct Generator<'a> {
    builder: Builder,
    choices: std::slice::Iter<'a, u16>,
    /// The values and the lane masks that may be used here.
    values: Vec<Operand>,
    masks: Vec<Operand>,
    scopes: Vec<OpenScope>,
}

impl Generator<'_> {
    fn statement(&mut self, depth: usize) {
        match self.below(if depth < MAX_DEPTH { 20 } else { 16 }) {
            0..4 => self.vector_op(),
            4..7 => self.scalar_op(),
            7 if self.has_accumulators() && self.below(4) > 0 => self.sum(),
            7 => self.constant(),
            8 | 9 => self.collect(),
            10 => self.split(),
            11 => self.mask_op(),
            12 => self.select_across_scc(),
            13 => self.kill_value(),
            14 => self.whole_wave(),
            15 => self.exit(),
            16 | 17 => self.branch(depth),
            18 => self.scope(|this| this.region(depth, &[]).clear()),
            _ => self.scope(|this| this.repeat(depth)),
        }
    }

    fn vector_op(&mut self) {
        let class = self.pick(&VECTORS);
        let def = self.builder.new_def(class);
        let mut operands = vec![self.any(), self.any()];
        match self.below(8) {
            0 => operands.push(self.source(class).tied()),
            1 => operands.push(self.source(RegClass::S1).fixed(Reg::M0)),
            2 => operands.push(Operand::constant(9).fixed(Reg::M0)),
            3 => return self.push(v_mul_f32, &[def.early_clobber()], &operands),
            _ => operands.push(self.any()),
        }
        self.push(v_fma_f32, &[def], &operands);
    }

    fn scalar_op(&mut self) {
        let class = self.pick(&SCALARS);
        let (def, other) = (self.builder.new_def(class), self.pick(&SCALARS));
        let def =
            if class == RegClass::S1 && self.below(8) == 0 { def.fixed(Reg::M0) } else { def };
        let operands = [self.source(other), self.source(RegClass::S1)];
        self.push(s_load_dword, &[def], &operands);
    }

    /// A product, or a copy to or from accumulators.
    fn sum(&mut self) {
        let (to, from) =
            self.pick(&[(SUMS, SUMS), (SUMS, SUMS), (SUMS, RegClass::V4), (RegClass::V4, SUMS)]);
        let (def, source) = (self.builder.new_def(to), self.source(from));
        if to == from {
            let factor = self.source(RegClass::V2);
            self.push(v_mfma_f32_16x16x16f16, &[def], &[factor, factor, source.tied()]);
        } else {
            self.push(Pseudo::Copy, &[def], &[source]);
        }
    }

    fn has_accumulators(&self) -> bool {
        self.builder.function().target().has(lanefold_isa::Feature::Accumulators)
    }

    fn constant(&mut self) {
        let class = self.pick(&[RegClass::V1, RegClass::S1, RegClass::S2]);
        let bits = Operand::sized_constant(self.below(200) as i32, class);
        let def = self.builder.new_def(class);
        self.push(Pseudo::Copy, &[def], &[bits]);
    }

    fn collect(&mut self) {
        use RegClass as C;
        let (bank, parts): (_, &[C]) = self.pick(&[
            (Bank::Vector, &[C::V1, C::V1][..]),
            (Bank::Vector, &[C::V1, C::V2, C::V1]),
            (Bank::Vector, &[C::V2B, C::V2B]),
            (Bank::Vector, &[C::V1B, C::V1B, C::V2B, C::V2B, C::V2B]),
            (Bank::Scalar, &[C::S1, C::S1]),
            (Bank::Scalar, &[C::S1, C::S2, C::S1]),
        ]);
        let operands: Vec<_> = parts.iter().map(|&class| self.source(class)).collect();
        let def =
            self.builder.new_def(C::with_bytes(bank, parts.iter().map(|it| it.bytes()).sum()));
        self.push(Pseudo::Collect, &[def], &operands);
        if self.below(3) == 0 {
            self.values.pop();
            self.push(global_store_dword, &[], &[def.operand()]);
        }
    }

    fn split(&mut self) {
        let whole = self.any();
        let (bank, bytes) = (whole.class().bank(), whole.class().bytes());
        let size = if bank == Bank::Vector && bytes <= 8 { self.pick(&[2, 4]) } else { 4 };
        if bytes > size {
            let class = RegClass::with_bytes(bank, size);
            let defs: Vec<_> = (0..bytes / size).map(|_| self.builder.new_def(class)).collect();
            self.push(Pseudo::Split, &defs, &[whole]);
        }
    }

    fn mask_op(&mut self) {
        let mask = self.mask();
        let mask = if self.below(3) == 0 { mask.fixed(Reg::VCC) } else { mask };
        let operands = [self.source(RegClass::V1), self.source(RegClass::V1), mask];
        let def = self.builder.new_def(RegClass::V1);
        self.push(v_cndmask_b32, &[def], &operands);
    }

    fn select_across_scc(&mut self) {
        self.compare();
        self.collect();
        self.scalar_op();
        let operands = [self.source(RegClass::S1), self.source(RegClass::S1), Operand::SCC];
        let def = self.builder.new_def(RegClass::S1);
        self.push(s_cselect_b32, &[def], &operands);
    }

    /// Stores a value for the last time. Its place in the list goes to the first of all.
    fn kill_value(&mut self) {
        let index = self.below(self.values.len());
        let first = self.values[0];
        let value = std::mem::replace(&mut self.values[index], first);
        self.push(global_store_dword, &[], &[value]);
    }

    fn whole_wave(&mut self) {
        let (def, seed) = (self.builder.new_def(RegClass::W1), self.source(RegClass::S1));
        self.builder.push(Inst::new(v_not_b32, &[def], &[seed]));
        self.vector_op();
        self.push(global_store_dword, &[], &[def.operand()]);
    }

    fn exit(&mut self) {
        if !self.scopes.is_empty() {
            let (index, condition) = (self.below(self.scopes.len()), self.condition());
            self.exit_if(index, condition);
        }
    }

    fn exit_if(&mut self, index: usize, condition: Operand) {
        self.builder.begin_if(condition);
        let outside = self.values.len();
        let edge = self.sources(&self.scopes[index].classes.clone());
        self.values.truncate(outside);
        self.scopes[index].incoming.push(edge);
        self.builder.exit(self.scopes[index].scope);
        self.builder.end();
    }

    fn branch(&mut self, depth: usize) {
        let condition = self.condition();
        // Lanes that leave in one branch make even a uniform `if`'s scalar phis divergent.
        let classes = self.classes(condition.is_scc() && self.scopes.is_empty());
        self.builder.begin_if(condition);
        let first = self.region(depth, &classes);
        self.builder.begin_else();
        let second = self.region(depth, &classes);
        self.builder.end();
        self.phis(&classes, &[first, second]);
    }

    fn scope(&mut self, body: impl FnOnce(&mut Self)) {
        let (classes, scope) = (self.classes(false), self.builder.begin_scope());
        self.scopes.push(OpenScope { scope, classes, incoming: Vec::new() });
        let outside = (self.values.len(), self.masks.len());
        body(self);
        let OpenScope { classes, mut incoming, .. } = self.scopes.pop().unwrap();
        if self.builder.block().is_some() {
            incoming.push(self.sources(&classes));
        }
        self.builder.end();
        self.values.truncate(outside.0);
        self.masks.truncate(outside.1);
        self.phis(&classes, &incoming);
    }

    fn repeat(&mut self, depth: usize) {
        let classes = self.classes(true);
        let first = self.sources(&classes);
        self.builder.begin_loop();
        let [count, next] = [(); 2].map(|()| self.builder.new_def(RegClass::S1));
        self.push(Pseudo::LinearPhi, &[count], &[Operand::constant(0)]);
        self.phis(&classes, &[first]);
        self.push(s_add_u32, &[next, Def::SCC], &[count.operand(), Operand::constant(1)]);
        self.push(s_cmp_eq_u32, &[Def::SCC], &[next.operand(), Operand::constant(3)]);
        self.exit_if(self.scopes.len() - 1, Operand::SCC);
        let again = self.region(depth, &classes);
        self.builder.end_loop([next.operand()].into_iter().chain(again));
    }

    /// Some statements, whose values end with them but for a result of each class.
    fn region(&mut self, depth: usize, classes: &[RegClass]) -> Vec<Operand> {
        let outside = (self.values.len(), self.masks.len());
        (0..self.below(10)).for_each(|_| self.statement(depth + 1));
        if self.below(2) == 0 {
            self.store_since(outside.0);
        }
        let results = self.sources(classes);
        self.values.truncate(outside.0);
        self.masks.truncate(outside.1);
        results
    }

    /// The classes of a block's phis: now and then more than there are registers.
    fn classes(&mut self, scalar: bool) -> Vec<RegClass> {
        let count = self.pick(&[0, 1, 2, 3, 4, 6, 6, 24]);
        let class = |_| match self.below(4) {
            0 | 2 if scalar => self.pick(&SCALARS),
            1 if self.has_accumulators() => SUMS,
            _ => self.pick(&VECTORS),
        };
        (0..count).map(class).collect()
    }

    fn phis(&mut self, classes: &[RegClass], incoming: &[Vec<Operand>]) {
        for (index, &class) in classes.iter().enumerate() {
            let operands: Vec<_> = incoming.iter().map(|edge| edge[index]).collect();
            let def = self.builder.new_def(class);
            self.push(
                if class.is_scalar() { Pseudo::LinearPhi } else { Pseudo::Phi },
                &[def],
                &operands,
            );
        }
    }

    fn condition(&mut self) -> Operand {
        if self.below(3) == 0 { self.compare() } else { self.mask() }
    }

    fn compare(&mut self) -> Operand {
        let operands = [self.source(RegClass::S1), Operand::constant(1)];
        self.push(s_bitcmp1_b32, &[Def::SCC], &operands);
        Operand::SCC
    }

    fn mask(&mut self) -> Operand {
        if self.masks.is_empty() || self.below(2) == 0 {
            let def = self.builder.new_def(self.builder.function().lane_mask());
            let def = if self.below(4) == 0 { def.fixed(Reg::VCC) } else { def };
            let operands = [self.any(), self.source(RegClass::V1)];
            self.builder.push(Inst::new(v_cmp_eq_u32, &[def], &operands));
            self.masks.push(def.operand());
        }
        let index = self.masks.len() - 1 - self.below(self.masks.len().min(4));
        self.masks[index]
    }

    fn sources(&mut self, classes: &[RegClass]) -> Vec<Operand> {
        classes.iter().map(|&class| self.source(class)).collect()
    }

    /// An operand that can stand for a value of `class`. It adds no instruction that writes SCC.
    fn source(&mut self, class: RegClass) -> Operand {
        let class = if class == RegClass::V1 && self.below(12) == 0 { RegClass::S1 } else { class };
        if class.bytes() <= 8 && self.below(12) == 0 {
            return Operand::sized_constant(self.below(100) as i32 - 20, class);
        }
        let fitting: Vec<_> =
            self.values.iter().rev().copied().filter(|it| it.class() == class).collect();
        if fitting.is_empty() {
            let (def, seed) =
                (self.builder.new_def(class), Operand::constant(self.below(99) as u32));
            self.push(
                if class.is_scalar() { s_load_dword } else { global_load_dword },
                &[def],
                &[seed],
            );
            return def.operand();
        }
        let window = self.pick(&[2, 8, usize::MAX]).min(fitting.len());
        self.pick(&fitting[..window])
    }

    /// A value of at most four registers, so that any three fit the tightest limits.
    fn any(&mut self) -> Operand {
        let class = if self.below(4) == 0 { self.pick(&SCALARS[..5]) } else { self.pick(&VECTORS) };
        let operand = self.source(class);
        if operand.value().is_some() { operand } else { self.values[0] }
    }

    fn store_since(&mut self, first: usize) {
        for index in first..self.values.len() {
            if self.below(4) != 1 {
                self.push(global_store_dword, &[], &[self.values[index]]);
            }
        }
    }

    fn push(&mut self, op: impl Into<Op>, defs: &[Def], operands: &[Operand]) {
        self.builder.push(Inst::new(op, defs, operands));
        self.values
            .extend(defs.iter().filter(|def| def.value().is_some()).map(|def| def.operand()));
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn below(&mut self, bound: usize) -> usize {
        self.choices.next().map_or(0, |&choice| usize::from(choice) % bound)
    }
}
