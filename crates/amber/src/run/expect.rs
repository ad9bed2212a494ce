//! Checks expectations, and says of one that fails which value is wrong, and where.

use std::ops::Range;

use lanefold_runtime::CompareOp;

use crate::error::{Position, Result};
use crate::scalar::{Kind, Number};
use crate::script::{Buffer, BufferComparison, Comparator, Tolerance};

/// How near a float must be to count as equal.
const FLOAT_TOLERANCE: Tolerance = Tolerance::Percent(0.000_001);

/// A buffer of which only what is expected is read.
#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    pub(super) buffer: &'a Buffer,
    /// Gives some of its bytes, as far as it has them.
    pub(super) read: &'a dyn Fn(Range<usize>) -> Result<Vec<u8>, String>,
}

impl Probe<'_> {
    pub(super) fn expect_values(
        self,
        command: Position,
        offset: usize,
        comparator: Comparator,
        values: &[(Position, Number)],
    ) -> Result<()> {
        let name = &self.buffer.name;
        let fields = self.buffer.ty.buffer_fields().take(values.len());
        let reach = fields.map(|field| field.offset + field.scalar.bytes).max().unwrap_or(0);
        let bytes = (self.read)(offset..offset + reach).map_err(|error| command.error(error))?;
        let mut wrong = Vec::new();
        for (&(position, expected), field) in values.iter().zip(self.buffer.ty.buffer_fields()) {
            let at = offset + field.offset;
            let Some(bytes) = bytes.get(field.offset..field.offset + field.scalar.bytes) else {
                let size = self.buffer.bytes();
                return Err(position.error(format!("byte {at} is beyond the {size} of `{name}`")));
            };
            if field.scalar.kind != Kind::Float && expected.as_f64().fract() != 0.0 {
                return Err(position.error(format!("`{name}` holds integers, not {expected}")));
            }
            let (found, expected) = (field.scalar.read(bytes), field.scalar.cast(expected));
            if !comparator.holds(found, expected) {
                wrong.push((position, at, found, expected));
            }
        }
        let Some(&(position, at, found, expected)) = wrong.first() else { return Ok(()) };
        let (expected, count, total) = (comparator.describe(expected), wrong.len(), values.len());
        Err(position.error(format!(
            "`{name}` at byte {at}: expected {expected}, found {found} \
             ({count} of {total} values wrong)"
        )))
    }

    pub(super) fn expect_color(
        self,
        [left, top]: [u32; 2],
        [width, height]: [u32; 2],
        color: &[f64],
        tolerances: [Tolerance; 4],
    ) -> Result<(), String> {
        let Buffer { name, ty, shape, .. } = self.buffer;
        let (Some(format), Some([columns, rows, _])) = (&ty.texel, shape.extent) else {
            return Err(format!("`{name}` is neither an image nor an attachment"));
        };
        if left.saturating_add(width) > columns || top.saturating_add(height) > rows {
            return Err(format!("the rectangle leaves the {columns}x{rows} pixels of `{name}`"));
        }
        let stride = ty.stride() * shape.samples as usize;
        let mut bytes = Vec::new();
        for y in top..top + height {
            let start = (y as usize * columns as usize + left as usize) * stride;
            bytes.extend((self.read)(start..start + width as usize * stride)?);
        }
        let texel = |(x, y): (u32, u32)| {
            &bytes[((y - top) as usize * width as usize + (x - left) as usize) * stride..]
                [..ty.size]
        };
        let mut last_right: &[u8] = &[];
        let pixels = (top..top + height).flat_map(|y| (left..left + width).map(move |x| (x, y)));
        let mut wrong = pixels.filter(|&pixel| {
            let right = texel(pixel) == last_right || {
                let mut channels =
                    format.decode(texel(pixel)).into_iter().zip(color).zip(tolerances);
                channels.all(|((found, &expected), tolerance)| {
                    found.is_none_or(|found| tolerance.allows(found, expected))
                })
            };
            if right {
                last_right = texel(pixel);
            }
            !right
        });
        let Some((x, y)) = wrong.next() else { return Ok(()) };
        let expected = show_color(color.iter().copied().map(Some));
        let found = show_color(format.decode(texel((x, y))).into_iter().take(color.len()));
        let (count, total) = (1 + wrong.count(), width * height);
        Err(format!(
            "`{name}` at pixel ({x}, {y}): expected {expected}, found {found} \
             ({count} of {total} pixels wrong)"
        ))
    }
}

/// A buffer with what it holds now.
#[derive(Clone, Copy)]
pub(super) struct Contents<'a> {
    pub(super) buffer: &'a Buffer,
    pub(super) bytes: &'a [u8],
}

impl Contents<'_> {
    /// Every number, with its offset.
    pub(super) fn numbers(self) -> impl Iterator<Item = (usize, Number)> {
        let count = self.buffer.elements * self.buffer.ty.fields.len();
        let fields = self.buffer.ty.buffer_fields().take(count);
        fields.map(move |field| (field.offset, field.scalar.read(&self.bytes[field.offset..])))
    }

    pub(super) fn expect_buffer(
        self,
        other: Self,
        distance: BufferComparison,
    ) -> Result<(), String> {
        let (name, other_name) = (&self.buffer.name, &other.buffer.name);
        if self.bytes.len() != other.bytes.len() || self.buffer.ty.fields != other.buffer.ty.fields
        {
            return Err(format!("`{name}` and `{other_name}` differ in type or size"));
        }
        let (measure, found, limit) = match distance {
            BufferComparison::Identical => return self.expect_identical(other),
            BufferComparison::RootMeanSquare(limit) => {
                ("root mean square error", self.rms_error(other), limit)
            }
            BufferComparison::Histogram(limit) => {
                ("histogram distance", self.histogram_distance(other)?, limit)
            }
        };
        if found <= limit {
            return Ok(());
        }
        Err(format!("the {measure} of `{name}` and `{other_name}` is {found}, not within {limit}"))
    }

    fn expect_identical(self, other: Self) -> Result<(), String> {
        let differs = |(ours, theirs): (&u8, &u8)| ours != theirs;
        let Some(first) = self.bytes.iter().zip(other.bytes).position(differs) else {
            return Ok(());
        };
        let count = self.bytes.iter().zip(other.bytes).filter(|&pair| differs(pair)).count();
        let pairs = self.numbers().zip(other.numbers());
        let around = pairs.take_while(|((offset, _), _)| *offset <= first).last();
        let values = around.map_or(String::new(), |((_, found), (_, expected))| {
            format!(": expected {expected}, found {found}")
        });
        let (name, other_name) = (&self.buffer.name, &other.buffer.name);
        Err(format!(
            "`{name}` differs from `{other_name}` at byte {first}{values} ({count} bytes wrong)"
        ))
    }

    fn rms_error(self, other: Self) -> f64 {
        let pairs = self.numbers().zip(other.numbers());
        let sum: f64 = pairs.map(|((_, a), (_, b))| (a.as_f64() - b.as_f64()).powi(2)).sum();
        (sum / self.numbers().count().max(1) as f64).sqrt()
    }

    /// The earth mover's distance between histograms, in the channel where it is greatest.
    fn histogram_distance(self, other: Self) -> Result<f64, String> {
        const CHANNELS: usize = 4;
        const BINS: usize = 256;
        if self.buffer.ty.fields.len() != CHANNELS || self.buffer.ty.stride() != CHANNELS {
            return Err("histograms need a format with four channels of 8 bits".into());
        }
        let distance = |channel: usize| {
            let mut surplus = [0_i64; BINS];
            for (&ours, &theirs) in
                self.bytes.iter().zip(other.bytes).skip(channel).step_by(CHANNELS)
            {
                surplus[usize::from(ours)] += 1;
                surplus[usize::from(theirs)] -= 1;
            }
            let carried = surplus.iter().scan(0, |carried, bin| {
                *carried += bin;
                Some(carried.abs())
            });
            carried.sum::<i64>() as f64 / (BINS * self.buffer.elements.max(1)) as f64
        };
        Ok((0..CHANNELS).map(distance).fold(0.0, f64::max))
    }
}

impl Comparator {
    fn holds(self, found: Number, expected: Number) -> bool {
        match (self, found, expected) {
            (Self::Exactly(op), Number::Integer(found), Number::Integer(expected)) => {
                op.holds(found, expected)
            }
            (Self::Exactly(CompareOp::Equal), ..) => {
                Self::Within(FLOAT_TOLERANCE).holds(found, expected)
            }
            (Self::Exactly(op), ..) => op.holds(found.as_f64(), expected.as_f64()),
            (Self::Within(tolerance), ..) => tolerance.allows(found.as_f64(), expected.as_f64()),
        }
    }

    fn describe(self, expected: Number) -> String {
        match self {
            Self::Exactly(CompareOp::NotEqual) => format!("anything but {expected}"),
            Self::Exactly(CompareOp::Less) => format!("less than {expected}"),
            Self::Exactly(CompareOp::LessOrEqual) => format!("at most {expected}"),
            Self::Exactly(CompareOp::Greater) => format!("more than {expected}"),
            Self::Exactly(CompareOp::GreaterOrEqual) => format!("at least {expected}"),
            Self::Exactly(_) => expected.to_string(),
            Self::Within(Tolerance::Absolute(amount)) => format!("{expected} within {amount}"),
            Self::Within(Tolerance::Percent(amount)) => format!("{expected} within {amount}%"),
        }
    }
}

impl Tolerance {
    fn allows(self, found: f64, expected: f64) -> bool {
        if !(found.is_finite() && expected.is_finite()) {
            return found == expected || found.is_nan() && expected.is_nan();
        }
        let amount = match self {
            Self::Absolute(amount) => amount,
            Self::Percent(percent) => percent / 100.0 * expected.abs(),
        };
        (found - expected).abs() <= amount
    }
}

/// A colour on the scale of 0 to 255, as scripts write it.
fn show_color(channels: impl Iterator<Item = Option<f64>>) -> String {
    let show = |value: f64| ((value * 255.0 * 100.0).round() / 100.0).to_string();
    channels.map(|channel| channel.map_or("-".into(), show)).collect::<Vec<_>>().join(" ")
}
