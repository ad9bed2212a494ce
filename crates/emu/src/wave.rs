//! The registers of one wave.
//!
//! Scalar registers sit in one array, special ones included, at the positions that GFX10 gives
//! them. A vector register is an array of 64 lanes at either wave size.

mod vgprs;

use multiversion::multiversion;

use crate::float::Mode;
use crate::garbage;
pub(crate) use vgprs::{Row, Vgprs};

/// The lanes of the widest wave.
pub(crate) const MAX_LANES: usize = 64;

/// One vector register.
pub(crate) type Lanes = [u32; MAX_LANES];

/// The lanes that the host's vector loops take at once, and a register's values in them.
pub(crate) const HALF_WAVE: usize = 32;
pub(crate) type HalfWave = [u32; HALF_WAVE];

/// Likewise, the lanes that one of the host's vectors holds.
pub(crate) const GROUP: usize = 8;

/// How many positions the scalar array has: room for the widest tuple from any register.
pub(crate) const SCALAR_REGISTERS: usize = 160;

/// The position of `a0` among the vector registers.
pub(crate) const FIRST_ACCUMULATOR: usize = 256;

/// How many vector registers a launch may fill, whether or not they are declared.
const LAUNCH_REGISTERS: usize = 32;

/// Positions of the special scalar registers. Pairs are named by their low half.
pub(crate) mod special {
    pub(crate) const VCC: usize = 106;
    pub(crate) const TTMP: usize = 108;
    pub(crate) const M0: usize = 124;
    pub(crate) const NULL: usize = 125;
    pub(crate) const EXEC: usize = 126;
    pub(crate) const FLAT_SCRATCH: usize = 128;

    // No instruction can name the rest, which serve micro-operations.
    pub(crate) const POPS_PACKER: usize = 152;
    pub(crate) const POPS_EXITING_WAVE_ID: usize = 153;
    pub(crate) const ZERO: usize = 154;
    /// exec, while DPP has narrowed it.
    pub(crate) const SAVED_EXEC: usize = 156;
    /// The lanes whose transcendental result an approximation could not decide.
    pub(crate) const UNDECIDED: usize = 158;
}

/// The state of a wave that its instructions can see.
#[derive(Clone)]
pub(crate) struct Wave {
    /// The wave's place in the order of launch, for faults and traces.
    pub(crate) id: u32,
    pub(crate) sgprs: [u32; SCALAR_REGISTERS],
    pub(crate) vgprs: Vgprs,
    pub(crate) scc: bool,
    /// The MODE hardware register.
    pub(crate) mode: u32,
    clock: u64,
    lane_count: usize,
    all_lanes: u64,
    declared_vgprs: usize,
}

impl Wave {
    pub(crate) fn new(lane_count: usize, declared_vgprs: usize) -> Self {
        Self {
            id: 0,
            sgprs: [0; SCALAR_REGISTERS],
            vgprs: Vgprs::new(declared_vgprs.max(LAUNCH_REGISTERS)),
            scc: false,
            mode: 0,
            clock: 0,
            lane_count,
            all_lanes: u64::MAX >> (MAX_LANES - lane_count),
            declared_vgprs,
        }
    }

    pub(crate) fn with_accumulators(self, count: usize) -> Self {
        if count == 0 {
            self
        } else {
            Self { vgprs: Vgprs::new(FIRST_ACCUMULATOR + count), ..self }
        }
    }

    /// Fills every register with garbage, as a wave finds them at launch, and enables all lanes.
    pub(crate) fn fill_with_garbage(&mut self, id: u32) {
        (self.id, self.clock) = (id, 0);
        self.sgprs
            .copy_from_slice(&garbage::WORDS[id as usize % garbage::PERIOD..][..SCALAR_REGISTERS]);
        fill_vgprs(&mut self.vgprs[..self.declared_vgprs], SCALAR_REGISTERS + id as usize);
        fill_vgprs(self.vgprs.get_mut(FIRST_ACCUMULATOR..).unwrap_or_default(), id as usize);
        self.sgprs[special::NULL] = 0;
        self.set_pair(special::ZERO, 0);
        // A large m0 would pass for the LDS limit that older chips need set.
        self.sgprs[special::M0] %= 4;
        self.scc = id.is_multiple_of(2);
        self.set_pair(special::EXEC, self.all_lanes());
    }

    /// 32 or 64.
    #[inline]
    /// The emulator keeps no time. So that a run can be repeated, a wave's clock steps when it is read.
    pub(crate) fn read_clock(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub(crate) fn lane_count(&self) -> usize {
        self.lane_count
    }

    pub(crate) fn declared_vgprs(&self) -> usize {
        self.declared_vgprs
    }

    /// Whether `m0` is added to the numbers of vector registers.
    #[inline]
    pub(crate) fn indexes_registers(&self) -> bool {
        self.mode & Mode::GPR_IDX_EN != 0
    }

    /// The mask with a bit for each lane of the wave.
    #[inline]
    pub(crate) fn all_lanes(&self) -> u64 {
        self.all_lanes
    }

    #[inline]
    pub(crate) fn exec(&self) -> u64 {
        self.pair(special::EXEC) & self.all_lanes()
    }

    pub(crate) fn set_exec(&mut self, mask: u64) {
        self.set_mask(special::EXEC, mask);
    }

    pub(crate) fn m0(&self) -> u32 {
        self.sgprs[special::M0]
    }

    /// The lanes that exec enables, in rising order.
    #[inline]
    pub(crate) fn active_lanes(&self) -> SetBits {
        SetBits(self.exec())
    }

    /// The 64 bits in two scalar registers.
    #[inline]
    pub(crate) fn pair(&self, first: usize) -> u64 {
        u64::from(self.sgprs[first]) | u64::from(self.sgprs[first + 1]) << 32
    }

    #[inline]
    pub(crate) fn set_pair(&mut self, first: usize, value: u64) {
        self.sgprs[first] = value as u32;
        self.sgprs[first + 1] = (value >> 32) as u32;
    }

    /// Writes a lane mask: one register in wave32, two in wave64.
    #[inline]
    pub(crate) fn set_mask(&mut self, first: usize, mask: u64) {
        self.set_scalar(first, mask, self.lane_count == MAX_LANES);
    }

    /// Writes one scalar register, or two if `wide`. The null register ignores it.
    #[inline]
    pub(crate) fn set_scalar(&mut self, first: usize, value: u64, wide: bool) {
        match first {
            special::NULL => {}
            _ if wide => self.set_pair(first, value),
            _ => self.sgprs[first] = value as u32,
        }
    }

    /// Fills scalar registers at launch, from `first` on, if the shader asks for them.
    pub(crate) fn preload(&mut self, first: Option<u32>, words: &[u32]) {
        let registers = self.sgprs.iter_mut().skip(first.unwrap_or(u32::MAX) as usize);
        registers.zip(words).for_each(|(register, &word)| *register = word);
    }

    /// A descriptor: `N` scalar registers in a row.
    #[inline]
    pub(crate) fn descriptor<const N: usize>(&self, first: usize) -> [u32; N] {
        self.sgprs.get(first..).and_then(<[u32]>::first_chunk).copied().unwrap_or([0; N])
    }

    /// One lane's 64 bits in two vector registers.
    #[inline]
    pub(crate) fn lane_pair(&self, first: usize, lane: usize) -> u64 {
        u64::from(self.vgprs[first][lane]) | u64::from(self.vgprs[first + 1][lane]) << 32
    }

    /// One lane's 4 or 8 bytes.
    #[inline]
    pub(crate) fn lane_value(&self, first: usize, lane: usize, bytes: usize) -> u64 {
        if bytes == 8 { self.lane_pair(first, lane) } else { self.vgprs[first][lane].into() }
    }

    /// Writes `values` to the lanes of a vector register that `mask` enables.
    #[inline(always)]
    pub(crate) fn write_lanes(&mut self, vgpr: usize, values: &Lanes, mask: u64) {
        let halves = self.vgprs[vgpr].as_chunks_mut().0.iter_mut().zip(values.as_chunks().0);
        for ((register, values), mask) in halves.zip([mask as u32, (mask >> HALF_WAVE) as u32]) {
            if mask != 0 {
                blend(register, *values, mask);
            }
        }
    }
}

/// Gives each register a window on the garbage, the first from `start` on.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
fn fill_vgprs(vgprs: &mut [Lanes], start: usize) {
    let mut start = start % garbage::PERIOD;
    for vgpr in vgprs {
        vgpr.copy_from_slice(&garbage::WORDS[start..][..MAX_LANES]);
        start += 67;
        start -= if start >= garbage::PERIOD { garbage::PERIOD } else { 0 };
    }
}

/// A lane's bit in the mask of half a wave. Looking it up vectorizes on hosts that cannot shift by lane.
#[inline(always)]
pub(crate) fn lane_bit(lane: usize) -> u32 {
    LANE_BITS[lane]
}

/// Those bits, for a loop that gathers a mask. If the host's compiler saw that the first is one, it
/// would take that lane apart, and fit the other 31 into vectors badly.
#[inline(always)]
pub(crate) fn hidden_lane_bits() -> &'static HalfWave {
    std::hint::black_box(&LANE_BITS)
}

const LANE_BITS: HalfWave = {
    let (mut bits, mut lane) = ([0; HALF_WAVE], 0);
    while lane < HALF_WAVE {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// Writes `values` to the lanes that `mask` enables.
#[inline(always)]
pub(crate) fn blend(register: &mut HalfWave, values: HalfWave, mask: u32) {
    if mask == u32::MAX {
        *register = values;
        return;
    }
    // A table hides from the host's compiler that this is a masked store, which is slow on AMD's
    // processors.
    static MASKS: [[u32; GROUP]; 1 << GROUP] = {
        let (mut masks, mut index) = ([[0; GROUP]; _], 0);
        while index < GROUP << GROUP {
            let (bits, lane) = (index / GROUP, index % GROUP);
            masks[bits][lane] = (bits as u32 >> lane & 1).wrapping_neg();
            index += 1;
        }
        masks
    };
    for (group, bits) in mask.to_le_bytes().into_iter().enumerate() {
        let (mut merged, enabled) =
            (register.as_chunks::<GROUP>().0[group], MASKS[usize::from(bits)]);
        for lane in 0..GROUP {
            merged[lane] =
                merged[lane] & !enabled[lane] | values[group * GROUP + lane] & enabled[lane];
        }
        register.as_chunks_mut().0[group] = merged;
    }
}

/// A register's values, each plus a number.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
pub(crate) fn add_to_lanes(values: &Lanes, addend: u32) -> Lanes {
    let mut sums = [0; MAX_LANES];
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum = value.wrapping_add(addend);
    }
    sums
}

/// The mask of those lanes of the widest wave that pass a test, which should have no branch.
#[inline(always)]
pub(crate) fn lanes_where(test: impl Fn(usize) -> bool) -> u64 {
    let (mut halves, bits) = ([0; 2], hidden_lane_bits());
    for (half, mask) in halves.iter_mut().enumerate() {
        for (lane, bit) in bits.iter().enumerate() {
            *mask |= bit & u32::from(test(half * HALF_WAVE + lane)).wrapping_neg();
        }
    }
    u64::from(halves[0]) | u64::from(halves[1]) << HALF_WAVE
}

/// The positions of the set bits of a mask, in rising order.
#[derive(Clone, Copy)]
pub(crate) struct SetBits(pub(crate) u64);

impl Iterator for SetBits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let position = self.0.trailing_zeros() as usize;
        self.0 &= self.0 - 1;
        Some(position)
    }
}
