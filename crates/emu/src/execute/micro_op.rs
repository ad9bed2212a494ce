//! Micro-operations: what ALU instructions are translated to, so that they run a wave at a time.
//!
//! Each is a closure that knows its operands. A vector one is a branch-free loop over 32 lanes,
//! which the host's compiler vectorizes, once for any processor and once for those with AVX2. It
//! computes disabled lanes too, and writes only the enabled ones.

use std::sync::Arc;

use multiversion::multiversion;

use crate::float::{Mode, Precision};
use crate::wave::{HALF_WAVE, HalfWave, Row, Wave, blend, lane_bit, special};

/// One step of an instruction. It cannot fail, and assumes that floats round to nearest.
pub(crate) type MicroOp = Arc<dyn Fn(&mut Wave) + Send + Sync>;

/// A micro-operation whose body, which must be inlined, uses the host's widest vectors.
pub(super) fn vectorized(body: impl Fn(&mut Wave) + Send + Sync + 'static) -> MicroOp {
    #[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
    fn run<Body: Fn(&mut Wave)>(body: &Body, wave: &mut Wave) {
        body(wave);
    }
    Arc::new(move |wave| run(&body, wave))
}

/// The registers of a loop over lanes.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    /// The low and the high dword of each source.
    pub(super) sources: [[Row; 2]; 3],
    pub(super) result: Row,
    /// The scalar registers that say which lanes are enabled.
    pub(super) enabled: usize,
    /// Those that give each lane its flag, and those that take the flags that come out.
    pub(super) flags_in: usize,
    pub(super) flags_out: [usize; 2],
    /// The bits of the MODE register that it takes as set, and as clear.
    pub(super) mode_set: u32,
    pub(super) mode_clear: u32,
}

/// What the body of a loop sees.
#[derive(Clone, Copy)]
pub(super) struct Lane<Word> {
    pub(super) a: Word,
    pub(super) b: Word,
    pub(super) c: Word,
    pub(super) flag: bool,
    pub(super) index: u32,
    pub(super) mode: Mode,
}

/// What a loop computes with: one register for each lane, or two.
pub(super) trait Word: Copy {
    fn join(low: u32, high: u32) -> Self;
    fn split(self) -> [u32; 2];
}

impl Word for u32 {
    #[inline(always)]
    fn join(low: u32, _: u32) -> Self {
        low
    }

    #[inline(always)]
    fn split(self) -> [u32; 2] {
        [self, 0]
    }
}

impl Word for u64 {
    #[inline(always)]
    fn join(low: u32, high: u32) -> Self {
        Self::from(low) | Self::from(high) << u32::BITS
    }

    #[inline(always)]
    fn split(self) -> [u32; 2] {
        [self as u32, (self >> u32::BITS) as u32]
    }
}

/// The body of a loop.
pub(super) trait Body<In, Out>: Fn(Lane<In>) -> Out + Send + Sync + 'static {}

impl<In, Out, F: Fn(Lane<In>) -> Out + Send + Sync + 'static> Body<In, Out> for F {}

impl Loop {
    /// A loop from some rows to one, over the lanes of exec.
    pub(super) fn new(sources: [Row; 3], result: Row) -> Self {
        Self {
            sources: sources.map(|row| [row; 2]),
            result,
            enabled: special::EXEC,
            flags_in: special::ZERO,
            flags_out: [special::NULL; 2],
            mode_set: 0,
            mode_clear: 0,
        }
    }

    /// Gives each lane one dword.
    pub(super) fn map(self, body: impl Body<u32, u32>) -> MicroOp {
        self.run::<u32, 1, false>(
            #[inline(always)]
            move |lane| (body(lane), false),
        )
    }

    /// Gives each lane a flag.
    pub(super) fn test<W: Word>(self, body: impl Body<W, bool>) -> MicroOp {
        self.run::<W, 0, true>(
            #[inline(always)]
            move |lane| (lane.a, body(lane)),
        )
    }

    /// Gives each lane `DWORDS` dwords, and a flag if `FLAGS` is set.
    pub(super) fn run<W: Word, const DWORDS: usize, const FLAGS: bool>(
        self,
        body: impl Body<W, (W, bool)>,
    ) -> MicroOp {
        vectorized(
            #[inline(always)]
            move |wave| {
                let enabled = wave.pair(self.enabled) & wave.all_lanes();
                let flags_in = if FLAGS { wave.pair(self.flags_in) } else { 0 };
                let mode = Mode(wave.mode & !self.mode_clear | self.mode_set);
                let (rows, mut flags_out) = (wave.vgprs.rows_mut(), 0);
                for half in 0..2 {
                    let first = half * HALF_WAVE;
                    let (enabled, flags_in) =
                        ((enabled >> first) as u32, (flags_in >> first) as u32);
                    if enabled == 0 {
                        continue;
                    }
                    let read = |source: usize, dword: usize| -> &HalfWave {
                        let dword = if size_of::<W>() > size_of::<u32>() { dword } else { 0 };
                        &rows[self.sources[source][dword].index()].as_chunks().0[half]
                    };
                    let (a, b, c) = (read(0, 0), read(1, 0), read(2, 0));
                    let (high_a, high_b, high_c) = (read(0, 1), read(1, 1), read(2, 1));
                    let (mut low, mut high, mut flags) = ([0; HALF_WAVE], [0; HALF_WAVE], 0);
                    for lane in 0..HALF_WAVE {
                        let (result, flag) = body(Lane {
                            a: W::join(a[lane], high_a[lane]),
                            b: W::join(b[lane], high_b[lane]),
                            c: W::join(c[lane], high_c[lane]),
                            flag: flags_in & lane_bit(lane) != 0,
                            index: (first + lane) as u32,
                            mode,
                        });
                        [low[lane], high[lane]] = result.split();
                        flags |= if flag { lane_bit(lane) } else { 0 };
                    }
                    flags_out |= u64::from(flags & enabled) << first;
                    for (dword, results) in [&low, &high].into_iter().enumerate().take(DWORDS) {
                        let row = &mut rows[self.result.index() + dword];
                        blend(&mut row.as_chunks_mut().0[half], results, enabled);
                    }
                }
                if FLAGS {
                    self.flags_out.into_iter().for_each(|sgpr| wave.set_mask(sgpr, flags_out));
                }
            },
        )
    }
}

impl<W> Lane<W> {
    /// A source of some precision, less a denormal that the mode does not read.
    #[inline(always)]
    pub(super) fn read(&self, precision: Precision, bits: u32) -> u32 {
        flush(precision, bits, self.mode.reads_denormals(precision))
    }

    /// A result, likewise.
    #[inline(always)]
    pub(super) fn write(&self, precision: Precision, bits: u32) -> u32 {
        flush(precision, bits, self.mode.writes_denormals(precision))
    }

    #[inline(always)]
    pub(super) fn single(&self, bits: u32) -> f32 {
        f32::from_bits(self.read(Precision::Single, bits))
    }

    #[inline(always)]
    pub(super) fn write_single(&self, value: f32) -> u32 {
        self.write(Precision::Single, value.to_bits())
    }
}

/// Turns a denormal half or single into the zero of its sign, unless it is to be kept.
#[inline(always)]
pub(super) fn flush(precision: Precision, bits: u32, keep: bool) -> u32 {
    let lost = u32::from(keep).wrapping_sub(1) & !(precision.sign() as u32);
    let is_tiny = u32::from(bits & precision.infinity() as u32 == 0).wrapping_neg();
    bits & !(is_tiny & lost)
}
