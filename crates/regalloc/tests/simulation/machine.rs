//! A wave of which four lanes are simulated. It runs SSA by values, and later forms by registers.
//!
//! Moves and mask operations have their real meaning. Any other instruction hashes its operands,
//! and one with no def stores them.

use std::collections::HashMap;

use lanefold_cfg::{Block, Form, Function, Graph};
use lanefold_ir::{Bank, Def, Inst, MaskOp, Op, Operand, Pseudo, Reg, Value};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::WaveSize;

const LANES: usize = 4;
const MAX_STEPS: usize = 100_000;

/// The bytes of an operand in each lane. A scalar has the same in all.
type Data = [Vec<u8>; LANES];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    Value(Value, u32),
    Register(Reg),
    Scratch(u64),
}

/// Runs `function`, and returns what each lane stored.
pub(crate) fn run(function: &Function) -> [Vec<u64>; LANES] {
    let bits = if function.wave() == WaveSize::Wave64 { [0, 5, 33, 63] } else { [0, 5, 17, 31] };
    let (locations, spill_lanes, stored) = Default::default();
    let mut machine = Machine { function, bits, locations, spill_lanes, stored };
    machine.set(function.exec_def(), bits[..3].iter().map(|bit| 1 << bit).sum());
    let mut block = Function::ENTRY;
    for _ in 0..MAX_STEPS {
        let Some(next) = machine.run_block(block) else { return machine.stored };
        machine.take_edge(Graph::Linear, block, next);
        block = next;
    }
    panic!("the wave does not end");
}

struct Machine<'a> {
    function: &'a Function,
    /// Each lane's bit in a mask.
    bits: [u32; LANES],
    locations: HashMap<Location, [u32; LANES]>,
    /// The lanes of VGPRs that hold scalars, and of their copies in scratch.
    spill_lanes: HashMap<Location, HashMap<u64, Vec<u8>>>,
    stored: [Vec<u64>; LANES],
}

impl Machine<'_> {
    fn run_block(&mut self, block: Block) -> Option<Block> {
        let data = &self.function[block];
        let logical_end = data.exit_index(Graph::Logical);
        for (index, inst) in data.insts().iter().enumerate().skip(data.phis().len()) {
            if index == logical_end {
                let successors = data.successors(Graph::Logical).iter();
                successors.for_each(|&next| self.take_edge(Graph::Logical, block, next));
            }
            if inst.is_terminator() {
                let is_zero = inst.operands().first().is_some_and(|&it| self.scalar(it) == 0);
                return data.successors(Graph::Linear).get(usize::from(is_zero)).copied();
            }
            match inst.op() {
                Op::Pseudo(pseudo) => self.run_pseudo(pseudo, inst),
                Op::Hardware(opcode) if opcode.unit().is_scalar() => self.run_scalar(opcode, inst),
                Op::Hardware(opcode) => self.run_vector(opcode, inst),
            }
        }
        unreachable!("a block has a terminator")
    }

    fn take_edge(&mut self, graph: Graph, from: Block, to: Block) {
        let data = &self.function[to];
        let pred_index = data.predecessors(graph).iter().position(|&it| it == from).unwrap();
        let phis = data.phis().iter().filter(|phi| Graph::of_phi(phi) == graph);
        let copies: Vec<_> =
            phis.map(|it| (it.defs()[0], self.read(it.operands()[pred_index]))).collect();
        copies.into_iter().for_each(|(def, data)| self.write(def, &data));
    }

    fn run_pseudo(&mut self, pseudo: Pseudo, inst: &Inst) {
        let (defs, operands) = (inst.defs(), inst.operands());
        let inputs: Vec<_> = operands.iter().map(|&operand| self.read(operand)).collect();
        match pseudo {
            Pseudo::Start => {
                for &def in defs {
                    let seed = u64::from(def.reg().unwrap().number());
                    self.write_noise(def, std::array::from_fn(|lane| seed + 512 * lane as u64));
                }
            }
            Pseudo::Copy => defs.iter().zip(&inputs).for_each(|(&def, data)| self.write(def, data)),
            Pseudo::Collect | Pseudo::Split | Pseudo::Extract => {
                let is_extract = pseudo == Pseudo::Extract;
                let mut start = if is_extract { self.scalar(operands[1]) as usize } else { 0 };
                for &def in defs {
                    let bytes = |lane: usize| inputs.iter().flat_map(move |data| &data[lane]);
                    let data = std::array::from_fn(|it| bytes(it).skip(start).copied().collect());
                    self.write(def, &data);
                    start += def.class().bytes() as usize;
                }
            }
            Pseudo::Spill => self.spill(operands[0], &operands[1..]),
            Pseudo::Reload => self.reload(defs[0], operands),
            _ => {}
        }
    }

    fn spill(&mut self, saved: Operand, address: &[Operand]) {
        let (data, at) = (self.read(saved), self.scalar(address[address.len() - 1]));
        if saved.class().is_scalar() {
            let lanes = self.spill_lanes.entry(Location::Register(address[0].reg().unwrap()));
            lanes.or_default().extend((at..).zip(data[0].chunks(4).map(<[u8]>::to_vec)));
        } else {
            self.move_spill_lanes(Location::Register(saved.reg().unwrap()), Location::Scratch(at));
            self.store(saved.class().registers(), false, &data, |it| {
                Location::Scratch(at + 4 * u64::from(it))
            });
        }
    }

    fn reload(&mut self, def: Def, address: &[Operand]) {
        let (at, size) = (self.scalar(address[address.len() - 1]), def.class().registers());
        if def.class().is_scalar() {
            let lanes = &self.spill_lanes[&Location::Register(address[0].reg().unwrap())];
            let bytes: Vec<_> =
                (at..at + u64::from(size)).flat_map(|it| lanes[&it].clone()).collect();
            self.write(def, &std::array::from_fn(|_| bytes.clone()));
        } else {
            self.move_spill_lanes(Location::Scratch(at), Location::Register(def.reg().unwrap()));
            self.write(def, &self.load(size, |dword| Location::Scratch(at + 4 * u64::from(dword))));
        }
    }

    fn move_spill_lanes(&mut self, from: Location, to: Location) {
        let all_run = self.scalar(self.function.exec()) == self.function.wave().all_lanes();
        let lanes = self.spill_lanes.get(&from).filter(|_| all_run).cloned();
        self.spill_lanes.insert(to, lanes.unwrap_or_default());
    }

    fn run_scalar(&mut self, opcode: Opcode, inst: &Inst) {
        let [a, b, c] =
            [0, 1, 2].map(|it| inst.operands().get(it).map_or(0, |&it| self.scalar(it)));
        let mask_op = [WaveSize::Wave32, WaveSize::Wave64].map(|wave| MaskOp::of(opcode, wave));
        let mask_op = mask_op[0].or(mask_op[1]);
        let result = match (opcode, mask_op) {
            (_, Some(MaskOp::Move)) => a,
            (_, Some(MaskOp::Select)) => [b, a][c as usize],
            (_, Some(MaskOp::Not)) => !a,
            (_, Some(MaskOp::And | MaskOp::AndSaveExec)) => a & b,
            (_, Some(MaskOp::Or | MaskOp::OrSaveExec)) => a | b,
            (_, Some(MaskOp::Xor | MaskOp::XorSaveExec)) => a ^ b,
            (_, Some(MaskOp::AndNot)) => a & !b,
            (_, Some(MaskOp::OrNot)) => a | !b,
            (s_add_u32, _) => a + b,
            (s_lshl_b32, _) => a << b,
            (s_lshr_b32, _) => a >> b,
            (s_pack_ll_b32_b16, _) => a & 0xffff | b << 16,
            (s_cmp_lg_u32 | s_cmp_lg_u64, _) => (a != b).into(),
            (s_cmp_eq_u32 | s_cmp_eq_u64, _) => (a == b).into(),
            (s_bitcmp1_b32, _) => a >> b & 1,
            _ => return self.run_opaque(inst),
        };
        let result = result & u64::MAX >> (64 - inst.defs()[0].class().registers() * 32);
        let saves_exec = inst.defs().len() == 3;
        for (index, &def) in inst.defs().iter().enumerate() {
            let saved = if saves_exec && index == 0 { b } else { result };
            self.set(def, if def.is_scc() { (result != 0).into() } else { saved });
        }
    }

    fn run_vector(&mut self, opcode: Opcode, inst: &Inst) {
        let inputs: Vec<_> = inst.operands().iter().map(|&operand| self.read(operand)).collect();
        let compute = |lane: usize, result: usize| {
            let [a, b, c] =
                [0, 1, 2].map(|it| inputs.get(it).map_or(0, |data| number(&data[lane])));
            let select =
                |byte: u64| ((a << 32 | b) >> ((c >> (byte * 8) & 7) * 8) & 0xff) << (byte * 8);
            Some(match opcode {
                v_mov_b32 | v_mov_b64 | v_accvgpr_read_b32 | v_accvgpr_write_b32
                | v_accvgpr_mov_b32 => a,
                v_swap_b32 => [a, b][result],
                v_xor_b32 => a ^ b,
                v_lshrrev_b32 | v_lshrrev_b64 => b >> a,
                v_alignbyte_b32 => (a << 32 | b) >> (c * 8),
                v_perm_b32 => (0..4).map(select).sum(),
                v_cndmask_b32 => [a, b][(c >> self.bits[lane] & 1) as usize],
                _ => return None,
            })
        };
        if compute(0, 0).is_none() {
            return self.run_opaque(inst);
        }
        let results: Vec<Data> = (0..inst.defs().len())
            .map(|result| {
                std::array::from_fn(|it| compute(it, result).unwrap().to_le_bytes().into())
            })
            .collect();
        inst.defs().iter().zip(results).for_each(|(&def, data)| self.write(def, &data));
    }

    fn run_opaque(&mut self, inst: &Inst) {
        let mut seeds = [0; LANES];
        for &operand in inst.operands() {
            let data = self.read(operand);
            for (lane, seed) in seeds.iter_mut().enumerate() {
                // A whole-wave operand is read from the other end, where one lane is never active.
                let from =
                    if operand.class().bank() == Bank::WholeWave { LANES - 1 - lane } else { lane };
                *seed = data[from].iter().fold(*seed, |seed, &byte| hash(seed + u64::from(byte)));
            }
        }
        let active: Vec<_> = (0..LANES).filter(|&lane| self.is_active(lane)).collect();
        if inst.defs().is_empty() {
            active.iter().for_each(|&lane| self.stored[lane].push(seeds[lane]));
        }
        for &def in inst.defs() {
            seeds = seeds.map(hash);
            if def.class().is_scalar() && inst.needs_exec_mask() {
                self.set(def, active.iter().map(|&it| (seeds[it] & 1) << self.bits[it]).sum());
            } else {
                self.write_noise(def, std::array::from_fn(|lane| seeds[lane] + lane as u64));
            }
        }
    }

    fn is_active(&self, lane: usize) -> bool {
        self.locations[&Location::Register(Reg::EXEC.plus(self.bits[lane] / 32))][0]
            >> (self.bits[lane] % 32)
            & 1
            != 0
    }

    fn scalar(&self, operand: Operand) -> u64 {
        number(&self.read(operand)[0])
    }

    fn set(&mut self, def: Def, number: u64) {
        self.write(def, &std::array::from_fn(|_| number.to_le_bytes().into()));
    }

    fn write_noise(&mut self, def: Def, seeds: [u64; LANES]) {
        let bytes = |seed: u64| {
            (0..def.class().bytes()).map(move |it| hash(seed + u64::from(it) * 999) as u8)
        };
        self.write(def, &seeds.map(|seed| bytes(seed).collect()));
    }

    fn read(&self, operand: Operand) -> Data {
        let class = operand.class();
        let data = match operand.bits() {
            Some(bits) => std::array::from_fn(|_| bits.to_le_bytes().into()),
            None if operand.is_undefined() => Data::default(),
            None => self.load(class.registers(), self.locations_of(operand)),
        };
        data.map(|mut bytes| {
            bytes.resize(class.bytes() as usize, 0);
            bytes
        })
    }

    fn write(&mut self, def: Def, data: &Data) {
        let class = def.class();
        let mut data = data.clone().map(|mut bytes| {
            bytes.truncate(class.bytes() as usize);
            bytes
        });
        if class.is_scalar() {
            data = std::array::from_fn(|_| data[0].clone());
        }
        let place = def.reg().map_or(def.operand(), |reg| def.operand().at(reg));
        self.store(class.registers(), class.is_linear(), &data, self.locations_of(place));
    }

    fn locations_of(&self, operand: Operand) -> impl Fn(u32) -> Location + use<> {
        let value = operand.value().filter(|_| self.function.form() == Form::Masked);
        move |dword| match value {
            Some(value) => Location::Value(value, dword),
            None => Location::Register(operand.reg().unwrap().plus(dword)),
        }
    }

    fn load(&self, dwords: u32, location: impl Fn(u32) -> Location) -> Data {
        let dword =
            |index, lane: usize| self.locations.get(&location(index)).map_or(0, |it| it[lane]);
        std::array::from_fn(|lane| {
            (0..dwords).flat_map(|it| dword(it, lane).to_le_bytes()).collect()
        })
    }

    /// Bytes that `data` lacks become garbage.
    fn store(
        &mut self,
        dwords: u32,
        all_lanes: bool,
        data: &Data,
        location: impl Fn(u32) -> Location,
    ) {
        for lane in (0..LANES).filter(|&lane| all_lanes || self.is_active(lane)).collect::<Vec<_>>()
        {
            for dword in 0..dwords {
                let byte =
                    |it: usize| data[lane].get(dword as usize * 4 + it).copied().unwrap_or(0xa5);
                self.locations.entry(location(dword)).or_default()[lane] =
                    u32::from_le_bytes(std::array::from_fn(byte));
            }
        }
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn hash(seed: u64) -> u64 {
    (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 29
}
