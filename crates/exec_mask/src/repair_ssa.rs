//! SSA repair: makes every definition dominate its uses again.
//!
//! The lowering adds paths around definitions: the wave skips code that has no active lane, and
//! helper lanes go around an exact region. Nothing on such a path needs the value, so it gets a phi
//! that is undefined there.
//!
//! ```text
//! b1: p_skip exec -> b3 b2            b1: p_skip exec -> b3 b2
//! b2: p_jump -> b4                    b2: p_jump -> b4
//! b3: %1:s1 = s_load ..  -> b4        b3: %1:s1 = s_load ..  -> b4
//! b4: use %1                          b4: %2:s1 = p_linear_phi undef:s1, %1
//!                                         use %2
//! ```

use lanefold_cfg::{Block, Dominators, Function, Graph};
use lanefold_entity::SideTable;
use lanefold_ir::{Def, Inst, Operand, Pseudo, Value};
use rustc_hash::FxHashMap;

/// Renames: values that turned out to equal another operand, as a trivial phi does.
#[derive(Default)]
pub(crate) struct Aliases(SideTable<Value, Option<Operand>>);

impl Aliases {
    pub(crate) fn insert(&mut self, value: Value, operand: Operand) {
        self.0[value] = Some(self.resolve(operand));
    }

    #[inline]
    pub(crate) fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(other) = operand.value().and_then(|value| self.0[value]) {
            operand = other;
        }
        operand
    }
}

/// Resolves `aliases`, and adds phis until every definition dominates its uses.
pub(crate) fn repair_ssa(function: &mut Function, aliases: &Aliases) {
    let mut repair = Repair {
        dominators: [Graph::Logical, Graph::Linear].map(|graph| Dominators::of(function, graph)),
        def_blocks: SideTable::with_len(function.value_count()),
        phis: FxHashMap::default(),
        incomplete_phis: Vec::new(),
    };
    for block in function.blocks() {
        for value in function[block].insts().iter().flat_map(Inst::defined_values) {
            repair.def_blocks[value] = Some(block);
        }
    }
    for block in function.blocks() {
        let mut insts = std::mem::take(function[block].insts_mut());
        for inst in &mut insts {
            repair.rename_operands(function, aliases, block, inst);
        }
        *function[block].insts_mut() = insts;
    }
    repair.fill_phis(function);
}

struct Repair {
    dominators: [Dominators; 2],
    def_blocks: SideTable<Value, Option<Block>>,
    /// The phis that have been added. Few values need any.
    phis: FxHashMap<(Block, Value), Def>,
    incomplete_phis: Vec<(Block, Value)>,
}

impl Repair {
    fn rename_operands(
        &mut self,
        function: &mut Function,
        aliases: &Aliases,
        block: Block,
        inst: &mut Inst,
    ) {
        let phi_graph = inst.is_phi().then(|| Graph::of_phi(inst));
        for (index, operand) in inst.operands_mut().iter_mut().enumerate() {
            let Some(value) = operand.value() else { continue };
            let at = phi_graph.map_or(block, |graph| function[block].predecessors(graph)[index]);
            if self.def_blocks[value] != Some(at) {
                let found = self.reaching_def(function, aliases.resolve(*operand), at);
                match found.value() {
                    Some(value) => operand.set_value(value),
                    None => *operand = found,
                }
            }
        }
    }

    /// The reaching definition of `operand` in `block`.
    fn reaching_def(
        &mut self,
        function: &mut Function,
        operand: Operand,
        mut block: Block,
    ) -> Operand {
        let Some(value) = operand.value() else { return operand };
        let def_block = self.def_blocks[value].expect("a value that is used is defined");
        let dominators = &self.dominators[Graph::of(operand.class()) as usize];
        if dominators.dominates(def_block, block) {
            return operand;
        }
        // Climb the dominator tree to the block at which paths with and without the definition
        // merge.
        while let Some(parent) =
            dominators.immediate_dominator(block).filter(|&parent| parent > def_block)
        {
            block = parent;
        }
        if block < def_block || function[block].predecessors(Graph::of(operand.class())).len() < 2 {
            return Operand::undefined(operand.class());
        }
        let phi = self.phis.entry((block, value)).or_insert_with(|| {
            self.incomplete_phis.push((block, value));
            function.new_def(operand.class())
        });
        phi.operand()
    }

    fn fill_phis(&mut self, function: &mut Function) {
        let mut added: SideTable<Block, Vec<Inst>> = SideTable::new();
        while let Some((block, value)) = self.incomplete_phis.pop() {
            let def = self.phis[&(block, value)];
            let graph = Graph::of(def.class());
            let op = if graph == Graph::Linear { Pseudo::LinearPhi } else { Pseudo::Phi };
            let mut phi = Inst::new(op, &[def], &[]);
            for from in function[block].predecessors(graph).to_vec() {
                phi.push_operand(self.reaching_def(
                    function,
                    Operand::new(value, def.class()),
                    from,
                ));
            }
            added[block].push(phi);
        }
        for block in function.blocks().filter(|_| !self.phis.is_empty()) {
            function[block].insts_mut().splice(..0, std::mem::take(&mut added[block]));
        }
    }
}
