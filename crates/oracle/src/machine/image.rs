//! Samples and queries. A sample is the range of all the texels that its position and level may choose.

use std::ops::RangeInclusive;

use spirv::{ImageOperands, Op};

use super::memory::Place;
use super::quad::{self, Axis, Grain};
use super::state::Machine;

use crate::case::Usage;
use crate::float::Float;

use crate::operation::Operands;
use crate::scalar::{Known, Number, Object, Origin, Range, Scalar, require};
use crate::stop::Stop;
use crate::types::Kind;

/// The most texels along an axis that a sample may be in doubt between.
const MOST_CANDIDATES: f64 = 4.0;

/// A lane's access to an image.
struct Access<'a> {
    it: Operands<'a>,
    object: Object,
    axes: usize,
    extent: [u32; 3],
    levels: u32,
    /// The operand that holds the mask of image operands.
    mask: usize,
}

impl Machine<'_, '_> {
    fn access<'c>(&self, it: Operands<'c>) -> Result<Access<'c>, Stop> {
        let (op, object) = (it.instruction.op, it.at(0, 0).pointer()?.object);
        let (Object::Resource(index), &Kind::Image { form, .. }) =
            (object, it.types.kind(it.id(0)))
        else {
            return Err(Stop::unsupported(op));
        };
        let (extent, levels) = match self.world.resources[index as usize].usage {
            Usage::Texture { extent, levels, .. } => (extent, levels),
            Usage::Image(_, image) => (image.extent, 1),
            other => return Err(Stop::unsupported(other)),
        };
        let mask = if op == Op::ImageGather { 3 } else { 2 };
        Ok(Access { it, object, axes: form.axes(), extent, levels, mask })
    }

    pub(super) fn read_image(
        &self,
        it: Operands<'_>,
        active: &[usize],
        out: &mut Vec<Scalar>,
    ) -> Result<(), Stop> {
        let access = self.access(it)?;
        match it.instruction.op {
            Op::ImageQuerySize => it.each(out, |axis| access.extent[axis]),
            Op::ImageQuerySizeLod => it.each(out, |axis| {
                let level = it.bits(1, 0)?;
                require(level < access.levels.into())
                    .map(|()| (access.extent[axis] >> level).max(1))
            }),
            Op::ImageFetch => it.each(out, |channel| {
                let level =
                    access.operand(ImageOperands::LOD).map_or(Ok(0), |lod| it.bits(lod, 0))?;
                require(level == 0)?;
                Ok(self.get(access.place(access.whole_position()?, channel)))
            }),
            Op::ImageGather => it.floats(out, |_, corner| {
                let shift =
                    [[-0.5, 0.5, 0.0], [0.5, 0.5, 0.0], [0.5, -0.5, 0.0], [-0.5, -0.5, 0.0]]
                        [corner];
                self.nearest(&access, shift, it.bits(2, 0)? as usize)
            }),
            Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod => {
                let lod = if access.levels == 1 { Ok(Range::ZEROS) } else { access.lod(active) };
                it.floats(out, |_, channel| match lod? {
                    lod if lod.low > 0.55 => Ok(Range::ZEROS),
                    lod if lod.high < 0.45 => self.nearest(&access, [0.0; 3], channel),
                    _ => Ok(self.nearest(&access, [0.0; 3], channel)?.hull(Range::ZEROS)),
                });
            }
            op => return Err(Stop::unsupported(op)),
        }
        Ok(())
    }

    /// A channel of the first level's texel at the position, moved by `shift` texels.
    fn nearest(&self, access: &Access<'_>, shift: [f64; 3], channel: usize) -> Known<Range> {
        let [columns, rows, slices] = [0, 1, 2].map(|axis| access.candidates(axis, shift[axis]));
        let mut all: Option<Range> = None;
        for z in slices? {
            for y in rows.clone()? {
                for x in columns.clone()? {
                    let at = [0, 1, 2]
                        .map(|axis| [x, y, z][axis].rem_euclid(access.extent[axis].into()));
                    let texel = Float::SINGLE.read(self.get(access.place(at, channel)))?;
                    all = Some(all.map_or(texel, |all| all.hull(texel)));
                }
            }
        }
        all.ok_or(Origin::HERE)
    }
}

impl Access<'_> {
    /// The index of an optional operand.
    fn operand(&self, wanted: ImageOperands) -> Option<usize> {
        let mask = ImageOperands::from_bits_retain(*self.it.instruction.operands.get(self.mask)?);
        let before = ImageOperands::from_bits_retain(mask.bits() & (wanted.bits() - 1));
        let words =
            before.bits().count_ones() as usize + usize::from(before.contains(ImageOperands::GRAD));
        mask.contains(wanted).then_some(self.mask + 1 + words)
    }

    fn offset(&self, axis: usize) -> Known<i64> {
        let operand =
            self.operand(ImageOperands::CONST_OFFSET).or(self.operand(ImageOperands::OFFSET));
        operand.map_or(Ok(0), |operand| self.it.signed(operand, axis))
    }

    /// The texel that integer coordinates name, if it lies in the image.
    fn whole_position(&self) -> Known<[i64; 3]> {
        let mut position = [0; 3];
        for (axis, at) in position.iter_mut().enumerate().take(self.axes) {
            *at = self.it.signed(1, axis)? + self.offset(axis)?;
            require((0..self.extent[axis].into()).contains(at))?;
        }
        Ok(position)
    }

    fn candidates(&self, axis: usize, shift: f64) -> Known<RangeInclusive<i64>> {
        if axis >= self.axes {
            return Ok(0..=0);
        }
        let scaled = self.it.range(1, axis)?.map(|at| at * f64::from(self.extent[axis]))?;
        let at =
            if shift == 0.0 { scaled } else { Float::SINGLE.add(scaled, Range::point(shift))? };
        require(at.magnitude() < f64::from(u16::MAX) && at.high - at.low < MOST_CANDIDATES)?;
        let offset = self.offset(axis)?;
        Ok(at.low.floor() as i64 + offset..=at.high.floor() as i64 + offset)
    }

    fn place(&self, [x, y, z]: [i64; 3], channel: usize) -> Place {
        let number = Number::Float(32);
        let texel = (z * i64::from(self.extent[1]) + y) * i64::from(self.extent[0]) + x;
        Place {
            object: self.object,
            offset: (texel as usize * 4 + channel) * number.bytes(),
            number,
        }
    }

    /// The level of detail. Vulkan lets the scale factor lie between a gradient's greatest
    /// component and the sum of them all.
    fn lod(&self, active: &[usize]) -> Known<Range> {
        if let Some(lod) = self.operand(ImageOperands::LOD) {
            return self.it.range(lod, 0);
        }
        if self.operand(ImageOperands::GRAD).is_none() {
            // Without `quadDivergentImplicitLod`, a quad must sample one image.
            let mut quad = (0..4).map(|lane| self.it.in_lane(self.it.lane & !3 | lane));
            require(quad.all(|other| other.all(0) == self.it.all(0)))?;
        }
        let mut scale = Range::point(0.0);
        for (index, direction) in [Axis::X, Axis::Y].into_iter().enumerate() {
            let mut sum = 0.0;
            for axis in 0..self.axes {
                let step = match self.operand(ImageOperands::GRAD) {
                    Some(first) => self.it.range(first + index, axis)?,
                    None => quad::difference(self.it, active, (1, axis), direction, Grain::Either)?,
                };
                let texels = step.abs().map(|step| step * f64::from(self.extent[axis]))?;
                sum += texels.high;
                scale = Range { low: scale.low.max(texels.low), high: scale.high.max(sum) };
            }
        }
        let bias = self
            .operand(ImageOperands::BIAS)
            .map_or(Ok(Range::ZEROS), |bias| self.it.range(bias, 0))?;
        require(bias.magnitude() < 15.0)?;
        scale.map(f64::log2)?.combine(bias, |lod, bias| lod + bias)
    }
}
