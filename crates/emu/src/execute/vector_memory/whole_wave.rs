//! Forms the addresses of all lanes at once. Each method serves the lanes about which there is
//! nothing to report, and returns the others.

use multiversion::multiversion;

use super::{VectorMemory, flat_scratch};
use crate::execute::gather::Window;
use crate::execute::machine::Machine;
use crate::execute::memory_op::MemoryOp;
use crate::operand::Value;
use crate::wave::{Lanes, MAX_LANES, lanes_where};

impl VectorMemory {
    pub(super) fn gather_buffer(&self, machine: &mut Machine<'_>) -> u64 {
        let addressing = self.buffer.addressing(machine.wave, machine.buffers);
        let (exec, bytes) = (machine.wave.exec(), self.op.bytes() as u32);
        if let Some(limit) = addressing.raw_limit() {
            let offsets = addressing.raw_offsets(machine.wave);
            let span = machine.memory.region(addressing.base).rest(addressing.base, limit);
            return self.op.execute_in(
                Window { span, offsets: &offsets, bias: 0 },
                machine.wave,
                exec,
            );
        }
        if let Some((base, vgpr, lanes)) = addressing.by_address(machine.wave, bytes) {
            let (low, high) = (machine.wave.vgprs[vgpr], machine.wave.vgprs[vgpr + 1]);
            return exec & !lanes | self.in_allocations(machine, base, &low, Some(&high), lanes);
        }
        let (offsets, lanes) = addressing.positions(machine.wave, bytes);
        let left = if addressing.is_scratch() {
            self.in_scratch(machine, addressing.base, &offsets, addressing.dword_step(), lanes)
        } else if addressing.dword_step() == 4 {
            self.in_allocations(machine, addressing.base, &offsets, None, lanes)
        } else {
            lanes
        };
        exec & !lanes | left
    }

    pub(super) fn gather_global(&self, machine: &mut Machine<'_>) -> u64 {
        let (wave, exec) = (&machine.wave, machine.wave.exec());
        let Value::Vector(vgpr) = self.vector_address else { return exec };
        // With a scalar base, the vector address is a 32-bit offset from it.
        let has_base = matches!(self.scalar_address, Value::Scalar(_));
        let (low, high) = (wave.vgprs[vgpr], (!has_base).then(|| wave.vgprs[vgpr + 1]));
        let base = self.scalar_address.read(wave, 0, true).wrapping_add_signed(self.offset);
        self.in_allocations(machine, base, &low, high.as_ref(), exec)
    }

    pub(super) fn gather_scratch(&self, machine: &mut Machine<'_>) -> u64 {
        let (wave, exec) = (&machine.wave, machine.wave.exec());
        let vector = match self.vector_address {
            Value::Vector(vgpr) => &wave.vgprs[vgpr],
            Value::Constant(0) => &[0; MAX_LANES],
            _ => return exec,
        };
        let (scalar, lane_count) = (self.scalar_offset(wave), wave.lane_count());
        let (offsets, lanes) = interleave(vector, scalar, lane_count as u32);
        let left =
            self.in_scratch(machine, flat_scratch(machine), &offsets, 4 * lane_count, exec & lanes);
        exec & !lanes | left
    }

    /// For lanes at `base` plus a 64-bit offset each, which may lie in any number of allocations.
    fn in_allocations(
        &self,
        machine: &mut Machine<'_>,
        base: u64,
        low: &Lanes,
        high: Option<&Lanes>,
        lanes: u64,
    ) -> u64 {
        let mut left = lanes;
        while left != 0 {
            let first = left.trailing_zeros() as usize;
            let (upper, lanes) =
                high.map_or((0, left), |high| (high[first], left & equal_lanes(high, high[first])));
            let base = base.wrapping_add(u64::from(upper) << u32::BITS);
            let region = machine.memory.region(base.wrapping_add(low[first].into()));
            let window = Window {
                span: region.whole(),
                offsets: low,
                bias: base.wrapping_sub(region.address()),
            };
            left = left & !lanes | self.op.execute_in(window, machine.wave, lanes);
            if left >> first & 1 != 0 {
                break;
            }
        }
        left
    }

    /// For lanes at `base` plus an offset each, whose dwords lie `step` bytes apart.
    fn in_scratch(
        &self,
        machine: &mut Machine<'_>,
        base: u64,
        offsets: &Lanes,
        step: usize,
        lanes: u64,
    ) -> u64 {
        let (start, size) = (machine.scratch.start, machine.scratch.end - machine.scratch.start);
        if matches!(self.op, MemoryOp::Atomic { .. }) {
            return lanes;
        }
        let span = machine.memory.region(start).rest(start, size);
        let window = Window { span, offsets, bias: base.wrapping_sub(start) };
        self.op.execute_strided(window, step, machine.wave, lanes)
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn equal_lanes(values: &Lanes, value: u32) -> u64 {
    lanes_where(|lane| values[lane] == value)
}

/// Where each lane's byte of scratch lies among those of the whole wave, and the lanes in which no
/// sum carries out of a dword's bytes or grows too large.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn interleave(vector: &Lanes, scalar: u32, lane_count: u32) -> (Lanes, u64) {
    let mut offsets = [0; MAX_LANES];
    for (lane, (offset, vector)) in (0..).zip(offsets.iter_mut().zip(vector)) {
        let byte = vector.wrapping_add(scalar);
        *offset = (byte & !3).wrapping_mul(lane_count).wrapping_add(4 * lane + byte % 4);
    }
    let is_small =
        |lane: usize| vector[lane].wrapping_add(scalar) < u32::MAX / (2 * MAX_LANES as u32);
    (offsets, lanes_where(|lane| is_small(lane) & (vector[lane] % 4 + scalar % 4 < 4)))
}
