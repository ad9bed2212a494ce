//! Micro-operations: what ALU instructions are translated to, so that they run a wave at a time.
//!
//! Each is a closure that knows its operands. A vector one is a branch-free loop over 32 lanes,
//! which the host's compiler vectorizes, once for any processor and once for those with AVX2. It
//! computes disabled lanes too, and writes only the enabled ones.

use multiversion::multiversion;

use crate::alu::Predicate;
use crate::float::{Mode, Precision};
use crate::wave::{
    HALF_WAVE, HalfWave, Lanes, MAX_LANES, Row, Wave, blend, hidden_lane_bits, special,
};

/// One step of an instruction. It cannot fail, and is made for one value of the MODE register.
pub(crate) type MicroOp = Box<dyn Fn(&mut Wave) + Send + Sync>;

/// A micro-operation whose body, which must be inlined, uses the host's widest vectors: a closure
/// has the target features of the function that makes it.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2"))]
#[allow(clippy::redundant_closure, reason = "it brings the target features")]
pub(super) fn vectorized<Body: Fn(&mut Wave) + Send + Sync + 'static>(body: Body) -> MicroOp {
    Box::new(move |wave| body(wave))
}

/// Copies a scalar register to all lanes of a row.
pub(super) fn broadcast(sgpr: usize, to: Row) -> MicroOp {
    vectorized(
        #[inline(always)]
        move |wave| {
            let (bits, is_wide) = (wave.sgprs[sgpr], wave.lane_count() == MAX_LANES);
            let halves = wave.vgprs.rows_mut()[to.index()].as_chunks_mut().0;
            halves[0] = [bits; HALF_WAVE];
            if is_wide {
                halves[1] = [bits; HALF_WAVE];
            }
        },
    )
}

/// One dword of a loop's source.
#[derive(Clone, Copy)]
pub(super) enum Input {
    Row(Row),
    Constant(u32),
}

/// The registers of a loop over the lanes of exec.
#[derive(Clone, Copy)]
pub(super) struct Loop {
    /// The low and the high dword of each source.
    pub(super) sources: [[Input; 2]; 3],
    pub(super) result: Row,
    /// The scalar registers that give each lane its flag, and those that take the flags that come out.
    pub(super) flags_in: usize,
    pub(super) flags_out: [usize; 2],
    /// The flags that are flipped on their way out.
    pub(super) flipped: u64,
}

/// What the body of a loop sees.
#[derive(Clone, Copy)]
pub(super) struct Lane<Word> {
    pub(super) a: Word,
    pub(super) b: Word,
    pub(super) c: Word,
    pub(super) flag: bool,
    pub(super) index: u32,
}

/// The body of a loop.
pub(super) trait Body<In, Out>: Fn(Lane<In>) -> Out + Send + Sync + 'static {}

impl<In, Out, F: Fn(Lane<In>) -> Out + Send + Sync + 'static> Body<In, Out> for F {}

impl Loop {
    /// A loop from one input to a row.
    pub(super) fn new(from: Input, result: Row) -> Self {
        let mut sources = [[Input::Row(result); 2]; 3];
        sources[0][0] = from;
        Self { sources, result, flags_in: special::ZERO, flags_out: [special::NULL; 2], flipped: 0 }
    }

    fn negated_if(self, condition: bool) -> Self {
        Self { flipped: if condition { u64::MAX } else { 0 }, ..self }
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

    /// Compares what `read` makes of two dwords. Each set of orders has a loop of its own.
    pub(super) fn compare<T: PartialOrd>(
        self,
        predicate: Predicate,
        read: impl Fn(u32) -> T + Send + Sync + 'static,
    ) -> MicroOp {
        let (orders, is_negated) = predicate.orders();
        macro_rules! by_orders {
            ($($orders:pat => $holds:expr,)*) => {
                match orders {
                    $($orders => self.negated_if(is_negated).test::<u32>(
                        #[inline(always)]
                        move |x| $holds(&read(x.a), &read(x.b)),
                    ),)*
                }
            };
        }
        by_orders! {
            0b001 => T::lt,
            0b010 => T::eq,
            0b011 => T::le,
            0b100 => T::gt,
            0b110 => T::ge,
            _ => |a: &T, b: &T| predicate.select(a, b) != is_negated,
        }
    }

    /// Gives each lane `DWORDS` dwords, and a flag if `FLAGS` is set.
    pub(super) fn run<W: Word, const DWORDS: usize, const FLAGS: bool>(
        self,
        body: impl Body<W, (W, bool)>,
    ) -> MicroOp {
        let Self { result, flags_in, flags_out, flipped, .. } = self;
        let kernel = Kernel {
            sources: self.sources.map(|it| it.map(Spread::new)),
            result,
            lane_bits: hidden_lane_bits(),
            body,
        };
        vectorized(
            #[inline(always)]
            move |wave| {
                let (exec, flags) = (wave.exec(), if FLAGS { wave.pair(flags_in) } else { 0 });
                let rows = wave.vgprs.rows_mut();
                let low = kernel.run::<W, DWORDS, 0>(rows, exec, flags);
                let high = kernel.run::<W, DWORDS, 1>(rows, exec, flags);
                if FLAGS {
                    flags_out
                        .into_iter()
                        .for_each(|sgpr| wave.set_mask(sgpr, ((low | high) ^ flipped) & exec));
                }
            },
        )
    }
}

struct Kernel<B> {
    sources: [[Spread; 2]; 3],
    result: Row,
    lane_bits: &'static HalfWave,
    body: B,
}

impl<B> Kernel<B> {
    /// Runs one half of the wave, and returns its flags in their place.
    #[inline(always)]
    fn run<W: Word, const DWORDS: usize, const HALF: usize>(
        &self,
        rows: &mut [Lanes],
        exec: u64,
        flags: u64,
    ) -> u64
    where
        B: Body<W, (W, bool)>,
    {
        let first = HALF * HALF_WAVE;
        let (enabled, flags_in) = ((exec >> first) as u32, (flags >> first) as u32);
        if enabled == 0 {
            return 0;
        }
        let upper = usize::from(size_of::<W>() > size_of::<u32>());
        let [a, b, c] = &self.sources;
        let sources = [a[0].half(rows, HALF), b[0].half(rows, HALF), c[0].half(rows, HALF)];
        let uppers =
            [a[upper].half(rows, HALF), b[upper].half(rows, HALF), c[upper].half(rows, HALF)];
        // Copies cannot overlap the results, so the host's compiler keeps both in registers.
        let copies = (*sources[0], *sources[1], *sources[2]);
        let [a, b, c] = if DWORDS == 1 { [&copies.0, &copies.1, &copies.2] } else { sources };
        let (mut low, mut high, mut flags_out) = ([0; HALF_WAVE], [0; HALF_WAVE], 0);
        for lane in 0..HALF_WAVE {
            let (result, flag) = (self.body)(Lane {
                a: W::join(a[lane], uppers[0][lane]),
                b: W::join(b[lane], uppers[1][lane]),
                c: W::join(c[lane], uppers[2][lane]),
                flag: flags_in & self.lane_bits[lane] != 0,
                index: (first + lane) as u32,
            });
            [low[lane], high[lane]] = result.split();
            flags_out |= self.lane_bits[lane] & u32::from(flag).wrapping_neg();
        }
        if DWORDS > 0 {
            blend(&mut rows[self.result.index()].as_chunks_mut().0[HALF], low, enabled);
        }
        if DWORDS > 1 {
            blend(&mut rows[self.result.index() + 1].as_chunks_mut().0[HALF], high, enabled);
        }
        u64::from(flags_out) << first
    }
}

/// An input with a value for every lane.
enum Spread {
    Row(Row),
    Constant(Box<Aligned>),
}

#[repr(align(64))]
struct Aligned(HalfWave);

impl Spread {
    fn new(input: Input) -> Self {
        match input {
            Input::Row(row) => Self::Row(row),
            Input::Constant(bits) => Self::Constant(Aligned([bits; HALF_WAVE]).into()),
        }
    }

    #[inline(always)]
    fn half<'a>(&'a self, rows: &'a [Lanes], half: usize) -> &'a HalfWave {
        match self {
            // A source that the body ignores then costs nothing, as a panic would have to stay.
            Self::Row(row) => {
                rows.get(row.index()).map_or(&[0; HALF_WAVE], |row| &row.as_chunks().0[half])
            }
            Self::Constant(lanes) => &lanes.0,
        }
    }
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

/// What the MODE register does to denormal halves or singles, as the bits of them that survive.
#[derive(Clone, Copy)]
pub(super) struct Denormals {
    exponent: u32,
    source_bits: u32,
    result_bits: u32,
}

impl Denormals {
    pub(super) fn new(mode: Mode, precision: Precision) -> Self {
        let surviving = |keeps: bool| if keeps { u32::MAX } else { precision.sign() as u32 };
        Self {
            exponent: precision.infinity() as u32,
            source_bits: surviving(mode.reads_denormals(precision)),
            result_bits: surviving(mode.writes_denormals(precision)),
        }
    }

    #[inline(always)]
    pub(super) fn read(self, bits: u32) -> u32 {
        bits & (u32::from(bits & self.exponent != 0).wrapping_neg() | self.source_bits)
    }

    #[inline(always)]
    pub(super) fn write(self, bits: u32) -> u32 {
        bits & (u32::from(bits & self.exponent != 0).wrapping_neg() | self.result_bits)
    }

    #[inline(always)]
    pub(super) fn read_single(self, bits: u32) -> f32 {
        f32::from_bits(self.read(bits))
    }

    #[inline(always)]
    pub(super) fn write_single(self, value: f32) -> u32 {
        self.write(value.to_bits())
    }
}
