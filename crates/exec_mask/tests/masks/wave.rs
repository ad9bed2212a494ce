//! Runs a masked program as a wave would, still in SSA.

use std::collections::HashMap;

use lanefold_cfg::{Block, Function, Graph};
use lanefold_ir::{Def, Inst, MaskOp, Op, Operand, Pseudo, Reg, Source, Value};
use lanefold_isa::Opcode;

use crate::reference::{LANES, Stored, hash, lanes, mask_of, whole_quads};

const GARBAGE: u64 = 0x5a3c;
const ALL: u64 = (1 << LANES) - 1;

/// Runs `function`. With `skip` off, the wave takes no branch that it need not take.
pub(crate) fn run(function: &Function, seeds: [u32; LANES], live: u64, skip: bool) -> Stored {
    let (private, values, stored) = (seeds.map(u64::from), HashMap::new(), Stored::default());
    let mut wave = Wave { function, seeds, private, exec: live, scc: false, values, stored };
    let (mut from, mut block) = (Function::ENTRY, Function::ENTRY);
    for _ in 0..20_000 {
        wave.enter(from, block);
        let data = &function[block];
        for (index, inst) in data.insts().iter().enumerate().skip(data.phis().len()) {
            if index == data.logical_range().end {
                wave.copy_for_successors(block);
            }
            let successor = match inst.pseudo() {
                Some(Pseudo::End) => return wave.stored,
                Some(Pseudo::EndIfNone) if !wave.scc => return wave.stored,
                Some(Pseudo::Jump) => 0,
                Some(Pseudo::Skip) if !skip && !skips_a_loop(function, block) => 0,
                Some(Pseudo::Skip | Pseudo::Branch) => {
                    usize::from(wave.scalar(inst.operands()[0]) == 0)
                }
                _ => {
                    assert!(
                        !skip || wave.exec != 0 || inst.mode().is_none(),
                        "`{inst}` has no lane"
                    );
                    wave.execute(inst);
                    continue;
                }
            };
            (from, block) = (block, data.successors(Graph::Linear)[successor]);
        }
    }
    panic!("the wave does not end\n{function}");
}

/// Whether the skip that ends `block` goes past either end of a loop, which no lane would end.
fn skips_a_loop(function: &Function, block: Block) -> bool {
    let successors = |block: Block| function[block].successors(Graph::Linear);
    let target = successors(successors(block)[1])[0];
    let mut skipped = (block.index() + 1..target.index()).map(Block::new);
    skipped.any(|block| successors(block).iter().any(|&next| next <= block))
}

type Register = [u64; LANES];

struct Wave<'a> {
    function: &'a Function,
    seeds: [u32; LANES],
    private: Register,
    exec: u64,
    scc: bool,
    values: HashMap<Value, Register>,
    stored: Stored,
}

impl Wave<'_> {
    fn enter(&mut self, from: Block, block: Block) {
        for (def, contents) in self.phi_copies(Graph::Linear, from, block) {
            self.write(def, contents);
        }
    }

    fn copy_for_successors(&mut self, block: Block) {
        for &next in self.function[block].successors(Graph::Logical) {
            for (def, contents) in self.phi_copies(Graph::Logical, block, next) {
                self.write(def, contents);
            }
        }
    }

    fn phi_copies(&self, graph: Graph, from: Block, to: Block) -> Vec<(Def, Register)> {
        let index = self.function[to].predecessors(graph).iter().position(|&it| it == from);
        let phis = self.function[to].phis().iter().filter(|phi| Graph::of_phi(phi) == graph);
        phis.map(|phi| (phi.defs()[0], self.read(phi.operands()[index.expect("an edge")])))
            .collect()
    }

    fn execute(&mut self, inst: &Inst) {
        let [a, b, c] =
            [0, 1, 2].map(|at| inst.operands().get(at).map_or([0; LANES], |&it| self.read(it)));
        let each = |f: &dyn Fn(usize) -> u64| std::array::from_fn(f);
        let compare =
            |f: fn(&u64, &u64) -> bool| [mask_of(|lane| f(&a[lane], &b[lane])) & self.exec; LANES];
        let result = match inst.op() {
            Op::Pseudo(Pseudo::Start) => {
                let value = inst.defs()[0].value().expect("a launch value");
                self.values.insert(value, self.seeds.map(u64::from));
                return;
            }
            Op::Pseudo(Pseudo::Copy) => a,
            Op::Pseudo(_) => return,
            Op::Hardware(Opcode::global_store_dword) => {
                return lanes(self.exec)
                    .for_each(|lane| self.stored[lane].push(Some(a[lane] as u32)));
            }
            Op::Hardware(Opcode::scratch_store_dword) => {
                return lanes(self.exec).for_each(|lane| self.private[lane] = a[lane]);
            }
            Op::Hardware(Opcode::s_cmp_lg_u32) => return self.scc = a != b,
            Op::Hardware(Opcode::scratch_load_dword) => self.private,
            Op::Hardware(Opcode::v_mul_hi_u32) => b.map(|x| hash(x as u32).into()),
            Op::Hardware(Opcode::v_and_b32) => each(&|lane| a[lane] & b[lane]),
            Op::Hardware(Opcode::v_mov_b32) => each(&|lane| a[lane ^ 1]),
            Op::Hardware(Opcode::v_cndmask_b32) => each(&|lane| c[0] >> lane & 1),
            Op::Hardware(Opcode::v_cmp_ge_u32) => compare(u64::ge),
            Op::Hardware(Opcode::v_cmp_ne_u32) => compare(u64::ne),
            Op::Hardware(Opcode::s_add_u32) => [a[0] + b[0]; LANES],
            Op::Hardware(opcode) => {
                let op = MaskOp::of(opcode, self.function.wave()).expect("a mask operation");
                [self.mask(op, a[0] & ALL, b[0] & ALL); LANES]
            }
        };
        self.write(inst.defs()[0], result);
    }

    fn mask(&mut self, op: MaskOp, a: u64, b: u64) -> u64 {
        let result = match op {
            MaskOp::Move => return a,
            MaskOp::Not => !a & ALL,
            MaskOp::And | MaskOp::AndSaveExec => a & b,
            MaskOp::AndNot => a & !b,
            MaskOp::Or => a | b,
            MaskOp::Wqm => whole_quads(a),
            _ => panic!("exec masks do not need {op:?}"),
        };
        self.scc = result != 0;
        if op == MaskOp::AndSaveExec { std::mem::replace(&mut self.exec, result) } else { result }
    }

    fn scalar(&self, operand: Operand) -> u64 {
        self.read(operand)[0]
    }

    fn read(&self, operand: Operand) -> Register {
        match operand.source() {
            Source::Value(value) => self.values.get(&value).copied().unwrap_or([GARBAGE; LANES]),
            Source::Constant(bits) => [bits; LANES],
            Source::Register(Reg::SCC) => [self.scc.into(); LANES],
            Source::Register(_) => [self.exec; LANES],
            _ => [GARBAGE; LANES],
        }
    }

    fn write(&mut self, def: Def, contents: Register) {
        let Some(value) = def.value() else { return self.exec = contents[0] & ALL };
        let register = self.values.entry(value).or_insert([GARBAGE; LANES]);
        for lane in lanes(if def.class().is_scalar() { ALL } else { self.exec }) {
            register[lane] = contents[lane];
        }
    }
}
