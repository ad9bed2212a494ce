//! Memory that invocations share, with data race detection.

use spirv::Op;

use crate::scalar::{Origin, Range, Scalar, ScalarType};
use crate::stop::Stop;

/// The invocation that makes an access, and after how many barriers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Invocation {
    pub(crate) group: u16,
    pub(crate) lane: u16,
    pub(crate) barriers: u32,
}

impl Invocation {
    /// Stands for several groups or lanes.
    const SEVERAL: u16 = u16::MAX;

    fn races_with(self, earlier: Self) -> bool {
        self.group != earlier.group
            || self.barriers == earlier.barriers && self.lane != earlier.lane
    }

    fn joined(self, earlier: Option<Self>) -> Self {
        match earlier.filter(|&earlier| self.races_with(earlier)) {
            Some(earlier) if earlier.group != self.group => Self { group: Self::SEVERAL, ..self },
            Some(_) => Self { lane: Self::SEVERAL, ..self },
            None => self,
        }
    }
}

/// How memory is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WriteKind {
    Store,
    /// By an atomic operation whose order does not show: it commutes, and its result is not used.
    CommutativeAtomic(Op),
}

/// The last accesses to a byte or a scalar.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct History {
    reader: Option<Invocation>,
    writer: Option<(Invocation, WriteKind)>,
}

impl History {
    pub(crate) fn read(&mut self, by: Invocation) -> Result<(), Stop> {
        self.reader = Some(by.joined(self.reader));
        no_race(self.writer.is_some_and(|(writer, _)| by.races_with(writer)))
    }

    /// Returns whether this store races with another, so that either may come last.
    pub(crate) fn write(&mut self, by: Invocation, change: WriteKind) -> Result<bool, Stop> {
        let racing_write = self.writer.filter(|&(writer, _)| by.races_with(writer));
        self.writer = Some((by.joined(racing_write.map(|(writer, _)| writer)), change));
        no_race(self.reader.is_some_and(|reader| by.races_with(reader)))?;
        no_race(racing_write.is_some_and(|(_, other)| other != change))?;
        Ok(racing_write.is_some() && change == WriteKind::Store)
    }
}

fn no_race(races: bool) -> Result<(), Stop> {
    if races { Err(Stop::undefined("invocations race on memory")) } else { Ok(()) }
}

/// What is known of a byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Byte {
    Exact(u8),
    /// Part of the float with this index.
    OfFloat(u32),
    Unknown(Origin),
}

/// A float in a buffer, of which only a range is known.
#[derive(Clone, Copy, Debug)]
struct Inexact {
    offset: usize,
    bytes: usize,
    range: Range,
}

/// The contents of a resource.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub(crate) bytes: Vec<Byte>,
    floats: Vec<Inexact>,
    /// Empty if it cannot be written.
    histories: Vec<History>,
}

impl Buffer {
    pub(crate) fn new(bytes: &[u8], is_writable: bool) -> Self {
        let histories = vec![History::default(); if is_writable { bytes.len() } else { 0 }];
        Self { bytes: bytes.iter().copied().map(Byte::Exact).collect(), floats: vec![], histories }
    }

    /// The scalar at `offset`, which must be in range.
    pub(crate) fn get(&self, offset: usize, number: ScalarType) -> Scalar {
        let bytes = &self.bytes[offset..][..number.bytes()];
        if let Byte::OfFloat(index) = bytes[0] {
            let float = self.floats[index as usize];
            let is_whole = (float.offset, float.bytes) == (offset, bytes.len())
                && bytes.iter().all(|&byte| byte == bytes[0]);
            return if is_whole { Scalar::Interval(float.range) } else { Scalar::UNKNOWN };
        }
        let bits = bytes.iter().rev().try_fold(0, |bits: u64, &byte| match byte {
            Byte::Exact(byte) => Ok(bits << 8 | u64::from(byte)),
            Byte::OfFloat(_) => Err(Origin::HERE),
            Byte::Unknown(origin) => Err(origin),
        });
        bits.into()
    }

    pub(crate) fn set(&mut self, offset: usize, number: ScalarType, scalar: Scalar) {
        let bytes = &mut self.bytes[offset..][..number.bytes()];
        match scalar.without_terms() {
            Scalar::Bits(bits) => {
                bytes
                    .iter_mut()
                    .zip(bits.to_le_bytes())
                    .for_each(|(to, byte)| *to = Byte::Exact(byte));
            }
            Scalar::Interval(range) => {
                bytes.fill(Byte::OfFloat(self.floats.len() as u32));
                self.floats.push(Inexact { offset, bytes: bytes.len(), range });
            }
            _ => bytes.fill(Byte::Unknown(scalar.origin())),
        }
    }

    /// The histories of the bytes of a scalar.
    pub(crate) fn histories(
        &mut self,
        offset: usize,
        number: ScalarType,
    ) -> Result<&mut [History], Stop> {
        if offset + number.bytes() > self.bytes.len() {
            return Err(Stop::undefined("an access lies outside its buffer"));
        }
        if !offset.is_multiple_of(number.bytes()) {
            return Err(Stop::undefined("an access is not aligned"));
        }
        Ok(self.histories.get_mut(offset..offset + number.bytes()).unwrap_or_default())
    }
}
