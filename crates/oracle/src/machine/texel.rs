//! Reads and writes of single texels, with the conversions of their formats.

use super::memory::Location;
use super::state::Machine;
use crate::buffer::WriteKind;
use crate::case::Usage;
use crate::float::Float;
use crate::image::{Encoding, Format, Image};
use crate::instruction::Instruction;
use crate::operation::Operands;
use crate::scalar::{Known, Object, Origin, Pointer, Range, Scalar, require};
use crate::stop::Stop;

const ALPHA: usize = 3;

impl Machine<'_, '_> {
    /// The image that the first operand names.
    pub(super) fn image(&self, it: Operands<'_>) -> Result<(Object, Image), Stop> {
        match it.at(0, 0).pointer()?.object {
            object @ Object::Resource(index)
                if let Usage::Image(_, image) = self.launch.resources[index as usize].usage =>
            {
                Ok((object, image))
            }
            _ => Err(Stop::unsupported(it.instruction.op)),
        }
    }

    /// The texel that the first two operands name, if it lies in its image.
    fn texel(&self, it: Operands<'_>) -> Result<Option<(Pointer, Format)>, Stop> {
        let ((object, Image { format, extent, .. }), mut index) = (self.image(it)?, 0);
        for axis in (0..it.all(1).len().min(extent.len())).rev() {
            match it.bits(1, axis)? {
                at if at < extent[axis].into() => index = index * extent[axis] + at as u32,
                _ => return Ok(None),
            }
        }
        let offset = index * (format.channels * format.stored().bytes()) as u32;
        Ok(Some((Pointer { offset, ..Pointer::to(object) }, format)))
    }

    pub(super) fn texel_pointer(&self, it: Operands<'_>) -> Result<Pointer, Stop> {
        Ok(self.texel(it)?.ok_or(Stop::undefined("a texel lies outside its image"))?.0)
    }

    pub(super) fn read_texel(
        &mut self,
        read: &Instruction<'_>,
        lane: usize,
        out: &mut Vec<Scalar>,
    ) -> Result<(), Stop> {
        let count = self.module.types.scalars(read.ty);
        let Some((texel, format)) = self.texel(self.operands(read, lane))? else {
            out.resize(count, Scalar::UNKNOWN);
            return Ok(());
        };
        for channel in 0..count {
            out.push(match channel < format.channels {
                true => decode(format, self.read(location(texel, format, channel), lane)?).into(),
                false => missing(format, channel),
            });
        }
        Ok(())
    }

    pub(super) fn write_texel(&mut self, write: &Instruction<'_>, lane: usize) -> Result<(), Stop> {
        // A write outside the image is dropped.
        let Some((texel, format)) = self.texel(self.operands(write, lane))? else { return Ok(()) };
        (0..format.channels).try_for_each(|channel| {
            let stored = encode(format, self.operands(write, lane).at(2, channel));
            self.write(location(texel, format, channel), lane, WriteKind::Store, stored.into())
        })
    }
}

fn location(texel: Pointer, format: Format, channel: usize) -> Location {
    let first = Location::at(texel, format.stored());
    Location { offset: first.offset + channel * first.number.bytes(), ..first }
}

/// What a read gives for a channel that the format lacks.
fn missing(format: Format, channel: usize) -> Scalar {
    match format.encoding {
        Encoding::Unsigned(_) => (channel == ALPHA).into(),
        _ => f32::from(channel == ALPHA).into(),
    }
}

fn decode(format: Format, stored: Scalar) -> Known<Scalar> {
    let number = format.stored();
    Ok(Float::SINGLE.write(match format.encoding {
        Encoding::Unsigned(_) => return Ok(stored),
        Encoding::Float(_) | Encoding::Depth => Float::plain(number).read(stored)?,
        Encoding::Normalized(_) => {
            let [value, max] = [stored.bits()?, number.mask()].map(|it| Range::point(it as f64));
            Float::SINGLE.divide(value, max)?
        }
    }))
}

fn encode(format: Format, value: Scalar) -> Known<Scalar> {
    let (number, max) = (format.stored(), format.stored().mask());
    match format.encoding {
        Encoding::Unsigned(_) => require(value.bits()? <= max).map(|()| value),
        Encoding::Float(_) | Encoding::Depth => {
            let float = Float::plain(number);
            Ok(float.write(float.round(Float::SINGLE.read(value)?)?))
        }
        Encoding::Normalized(_) => {
            let scaled = Float::SINGLE.read(value)?.map(|it| it.clamp(0.0, 1.0) * max as f64)?;
            let whole = Float::SINGLE.within(scaled, 0.01)?.map(f64::round)?;
            Ok((whole.single().ok_or(Origin::HERE)? as u32).into())
        }
    }
}
