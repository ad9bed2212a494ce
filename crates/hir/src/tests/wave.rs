//! Runs a prepared shader as a wave would.
//!
//! Whatever is called uniform, and every boolean, is overwritten in the lanes that do not run, as
//! it would be in a scalar register. So a run checks the divergence analysis too.

use std::collections::HashMap;

use super::LANES;
use crate::analysis::Nesting;
use crate::constant_fold::evaluate;
use crate::*;

type Lanes = [u64; LANES];

struct Wave<'a> {
    shader: &'a Shader,
    analysis: &'a Analysis,
    nesting: Nesting,
    active: u8,
    values: Vec<Lanes>,
    /// For each phi, the operand that each lane brings.
    incoming: Vec<Lanes>,
    /// For each `Else` and each end, the lanes that wait there.
    waiting: Vec<u8>,
    /// Bytes by space, array, lane (for private memory) and address.
    memory: HashMap<(Space, Option<ArrayId>, usize, u32), u8>,
    results: [Vec<u64>; LANES],
}

/// What each lane reports, given `inputs` as push constants.
pub(super) fn run(shader: &Shader, analysis: &Analysis, inputs: &[u64]) -> [Vec<u64>; LANES] {
    let body = &shader.body;
    let bytes = inputs.iter().flat_map(|input| input.to_le_bytes());
    let mut wave = Wave {
        shader,
        analysis,
        nesting: Nesting::new(body),
        active: (1 << LANES) - 1,
        values: vec![[0; LANES]; body.len()],
        incoming: vec![[0; LANES]; body.len()],
        waiting: vec![0; body.len()],
        memory: (0..).zip(bytes).map(|(at, byte)| ((Space::Push, None, 0, at), byte)).collect(),
        results: Default::default(),
    };
    let mut next = 0;
    while next < body.len() {
        let value = Value::new(next);
        next += 1;
        if body[value].op.is_control() {
            next = wave.branch(value).map_or(next, |header| header.index() + 1);
        } else if wave.active != 0 {
            wave.execute(value);
        }
    }
    wave.results
}

impl Wave<'_> {
    fn lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let active = self.active;
        (0..LANES).filter(move |lane| active >> lane & 1 != 0)
    }

    /// Follows a marker, and gives the loop to go back to, if any.
    fn branch(&mut self, marker: Value) -> Option<Value> {
        let body = &self.shader.body;
        let op = body[marker].op;
        let named = if let Op::Exit(scope) = op { scope } else { marker };
        let data = self.nesting[self.nesting.construct(named)].clone();
        if let Some(edge) = data.edges.iter().position(|&edge| edge == marker) {
            let header = if body[data.end].op == Op::EndLoop { data.opener } else { data.end };
            for (phi, lane) in body.phis(header).flat_map(|phi| (0..LANES).map(move |l| (phi, l))) {
                if self.active >> lane & 1 != 0 {
                    self.incoming[phi.index()][lane] =
                        self.values[body.args(phi)[edge].index()][lane];
                }
            }
        }
        match op {
            Op::If(_) => {
                let stay = self.where_true(body.args(marker)[0]);
                self.waiting[data.middle.index()] = self.active & !stay;
                self.active = stay;
            }
            Op::EndLoop if self.active != 0 => return Some(data.opener),
            Op::Else | Op::EndIf | Op::EndScope | Op::Exit(_) => {
                let waiting = &mut self.waiting[data.end.index()];
                let is_split = *waiting != 0 && self.active != 0;
                assert!(!is_split || self.analysis.is_divergent(data.opener), "{marker} splits");
                *waiting |= self.active;
                self.active = std::mem::take(&mut self.waiting[marker.index()]);
            }
            _ => {}
        }
        None
    }

    fn where_true(&self, condition: Value) -> u8 {
        self.lanes().map(|lane| (self.values[condition.index()][lane] as u8) << lane).sum()
    }

    fn execute(&mut self, value: Value) {
        let Inst { op, ty, .. } = self.shader.body[value];
        if op == Op::Discard {
            self.active &= !self.where_true(self.shader.body.args(value)[0]);
            return;
        }
        let mut shared = None;
        for lane in self.lanes() {
            let result = self.result(value, lane);
            assert!(result <= self.analysis.upper_bound(value), "{value} exceeds its bound");
            let is_first = *shared.get_or_insert(result) == result;
            assert!(is_first || self.analysis.is_divergent(value), "{value} is not uniform");
            self.values[value.index()][lane] = result;
        }
        if ty == Type::Bool || !self.analysis.is_divergent(value) {
            let idle = (0..LANES).filter(|lane| self.active >> lane & 1 == 0);
            idle.for_each(|lane| self.values[value.index()][lane] = shared.unwrap_or(0));
        }
    }

    fn result(&mut self, value: Value, lane: usize) -> u64 {
        let body = &self.shader.body;
        let (Inst { op, ty, .. }, args) = (body[value], body.args(value));
        let arg = |index: usize| args.get(index).map_or(0, |arg| self.values[arg.index()][lane]);
        match op {
            Op::Const(bits) => bits,
            Op::Phi => self.incoming[value.index()][lane],
            Op::LcssaCopy => arg(0),
            Op::BuiltIn(BuiltIn::LocalInvocationId(0)) => lane as u64,
            Op::Alu(op) => {
                let floats = self.shader.interface.floats;
                evaluate(op, ty, body[args[0]].ty, [0, 1, 2].map(arg), floats).unwrap()
            }
            Op::Result(number) if let Op::MultiAlu(op) = body[args[0]].op => {
                let [a, b] =
                    [0, 1].map(|n| self.values[body.args(args[0])[n].index()][lane] as u32);
                let (wrapped, carry) = match op {
                    MultiAlu::IAddCarry => a.overflowing_add(b),
                    MultiAlu::ISubBorrow => a.overflowing_sub(b),
                };
                [wrapped.into(), carry.into()][usize::from(number)]
            }
            Op::Result(number) => {
                let bytes = self.addresses(args[0], lane, number.into());
                bytes.iter().rfold(0, |bits, key| bits << 8 | u64::from(self.read(key)))
            }
            Op::Store(access) if access.space == Space::Buffer => {
                let result = arg(2);
                self.results[lane].push(result);
                0
            }
            Op::Store(_) => {
                for (index, element) in args[2..].iter().enumerate() {
                    let bytes = self.values[element.index()][lane].to_le_bytes();
                    let keys = self.addresses(value, lane, index as u32);
                    self.memory.extend(keys.into_iter().zip(bytes));
                }
                0
            }
            Op::Undef | Op::Array(_) | Op::Descriptor(_) | Op::Load(_) | Op::MultiAlu(_) => 0,
            _ => panic!("no test makes {op}"),
        }
    }

    fn read(&self, key @ &(_, array, _, at): &(Space, Option<ArrayId>, usize, u32)) -> u8 {
        let table = array.and_then(|array| self.shader.body.arrays[array].contents.as_ref());
        table.map_or_else(|| self.memory.get(key).copied().unwrap_or(0), |table| table[at as usize])
    }

    /// The bytes of one element of a load or a store.
    fn addresses(
        &self,
        value: Value,
        lane: usize,
        element: u32,
    ) -> Vec<(Space, Option<ArrayId>, usize, u32)> {
        let body = &self.shader.body;
        let (Op::Load(access) | Op::Store(access)) = body[value].op else { unreachable!() };
        let MemoryArgs { base, offset, .. } = body.memory_args(value);
        let offset = self.values[offset.index()][lane] as u32;
        let (start, wraps) = offset.overflowing_add(access.offset);
        assert!(!wraps || !access.flags.contains(AccessFlags::NO_WRAP), "{value} wraps");
        assert!(start.is_multiple_of(access.align.into()), "{value} is not aligned");
        let array = if let Op::Array(array) = body[base].op { Some(array) } else { None };
        let owner = if access.space == Space::Private { lane } else { 0 };
        let size = access.element.bytes();
        (0..size).map(|byte| (access.space, array, owner, start + element * size + byte)).collect()
    }
}
