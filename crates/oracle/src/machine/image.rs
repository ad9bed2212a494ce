//! Samples and queries. A sample is the range of all the texels that its position and level may
//! choose.

use std::ops::RangeInclusive;

use spirv::{ImageOperands, Op};

use super::memory::Location;
use super::quad::{self, Axis, Granularity};
use super::state::Machine;
use crate::case::Usage;
use crate::float::{self, Float};
use crate::image::Image;
use crate::instruction::is_in_range;
use crate::operation::Operands;
use crate::scalar::{Known, Object, Origin, Range, Scalar, require};
use crate::stop::Stop;

/// The most texels along an axis that a sample may choose between.
const MAX_CANDIDATES: f64 = 4.0;

/// From a position to the four texels that are gathered.
const CORNERS: [[f64; 3]; 4] =
    [[-0.5, 0.5, 0.0], [0.5, 0.5, 0.0], [0.5, -0.5, 0.0], [-0.5, -0.5, 0.0]];

/// A lane's access to an image.
struct Access<'a> {
    it: Operands<'a>,
    object: Object,
    image: Image,
    levels: u32,
}

impl Machine<'_, '_> {
    fn access<'c>(&self, it: Operands<'c>) -> Result<Access<'c>, Stop> {
        let object @ Object::Resource(index) = it.at(0, 0).pointer()?.object else {
            return Err(Stop::unsupported(it.instruction.op));
        };
        match self.launch.resources[index as usize].usage {
            Usage::Texture { image, levels, .. } => Ok(Access { it, object, image, levels }),
            Usage::Image(_, image) => Ok(Access { it, object, image, levels: 1 }),
            other => Err(Stop::unsupported(other)),
        }
    }

    pub(super) fn read_image(
        &self,
        it: Operands<'_>,
        active: &[usize],
        out: &mut Vec<Scalar>,
    ) -> Result<(), Stop> {
        let access = self.access(it)?;
        let Image { view_type, extent, .. } = access.image;
        match it.instruction.op {
            Op::ImageQueryLevels => out.push(access.levels.into()),
            Op::ImageQuerySize => it.each(out, |axis| extent[axis]),
            Op::ImageQuerySizeLod => it.each(out, |axis| {
                let level = it.bits(1, 0)?;
                require(level < access.levels.into())?;
                Ok(if axis < view_type.dimensions() {
                    (extent[axis] >> level).max(1)
                } else {
                    extent[axis]
                })
            }),
            Op::ImageFetch => it.each(out, |channel| {
                let level =
                    access.operand(ImageOperands::LOD).map_or(Ok(0), |lod| it.bits(lod, 0))?;
                require(level == 0)?;
                Ok(self.get(access.location(access.integer_position()?, channel)))
            }),
            Op::ImageGather | Op::ImageDrefGather => it.floats(out, |_, corner| {
                let channel = if access.compares() { 0 } else { it.bits(2, 0)? as usize };
                access.compared(self.nearest(&access, CORNERS[corner], channel)?)
            }),
            op if is_in_range(
                op,
                Op::ImageSampleImplicitLod,
                Op::ImageSampleProjDrefExplicitLod,
            ) =>
            {
                let lod = if access.levels == 1 { Ok(Range::ZEROS) } else { access.lod(active) };
                it.floats(out, |_, channel| {
                    access.compared(match lod? {
                        lod if lod.low > 0.55 => Range::ZEROS,
                        lod if lod.high < 0.45 => self.nearest(&access, [0.0; 3], channel)?,
                        _ => self.nearest(&access, [0.0; 3], channel)?.hull(Range::ZEROS),
                    })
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
                        .map(|axis| [x, y, z][axis].rem_euclid(access.image.extent[axis].into()));
                    let texel = Float::SINGLE.read(self.get(access.location(at, channel)))?;
                    all = Some(all.map_or(texel, |all| all.hull(texel)));
                }
            }
        }
        all.ok_or(Origin::HERE)
    }
}

impl Access<'_> {
    fn compares(&self) -> bool {
        use Op::*;
        matches!(
            self.it.instruction.op,
            ImageSampleDrefImplicitLod
                | ImageSampleDrefExplicitLod
                | ImageSampleProjDrefImplicitLod
                | ImageSampleProjDrefExplicitLod
                | ImageDrefGather
        )
    }

    /// What a sample gives for a texel.
    fn compared(&self, texel: Range) -> Known<Range> {
        if !self.compares() {
            return Ok(texel);
        }
        let is_less = float::is_less(self.projected(self.it.range(2, 0)?)?, texel);
        Ok(is_less.map_or(Range::new(0.0, 1.0), |it| Range::point(it.into())))
    }

    /// The last coordinate, if the others are to be divided by it.
    fn divisor(&self, lane: usize) -> Option<Scalar> {
        let projects = is_in_range(
            self.it.instruction.op,
            Op::ImageSampleProjImplicitLod,
            Op::ImageSampleProjDrefExplicitLod,
        );
        projects.then(|| self.it.in_lane(lane).at(1, self.image.view_type.axes()))
    }

    fn projected(&self, value: Range) -> Known<Range> {
        let float = Float::SINGLE;
        self.divisor(self.it.lane).map_or(Ok(value), |by| float.divide(value, float.read(by)?))
    }

    /// The index of an optional operand.
    fn operand(&self, wanted: ImageOperands) -> Option<usize> {
        let first =
            if self.compares() || self.it.instruction.op == Op::ImageGather { 3 } else { 2 };
        let mask = ImageOperands::from_bits_retain(*self.it.instruction.operands.get(first)?);
        let before = ImageOperands::from_bits_retain(mask.bits() & (wanted.bits() - 1));
        let words =
            before.bits().count_ones() as usize + usize::from(before.contains(ImageOperands::GRAD));
        mask.contains(wanted).then_some(first + 1 + words)
    }

    fn offset(&self, axis: usize) -> Known<i64> {
        let operand =
            self.operand(ImageOperands::CONST_OFFSET).or(self.operand(ImageOperands::OFFSET));
        let operand = operand.filter(|_| axis < self.image.view_type.dimensions());
        operand.map_or(Ok(0), |operand| self.it.signed(operand, axis))
    }

    /// The texel that integer coordinates name, if it lies in the image.
    fn integer_position(&self) -> Known<[i64; 3]> {
        let mut position = [0; 3];
        for (axis, at) in position.iter_mut().enumerate().take(self.image.view_type.axes()) {
            *at = self.it.signed(1, axis)? + self.offset(axis)?;
            require((0..self.image.extent[axis].into()).contains(at))?;
        }
        Ok(position)
    }

    fn candidates(&self, axis: usize, shift: f64) -> Known<RangeInclusive<i64>> {
        if axis >= self.image.view_type.axes() {
            return Ok(0..=0);
        }
        let (position, size) =
            (self.projected(self.it.range(1, axis)?)?, f64::from(self.image.extent[axis]));
        if axis == self.image.view_type.dimensions() {
            // A layer is rounded to the nearest, and a tie may go up or to the even one.
            let layers =
                position.map(f64::round_ties_even)?.hull(position.map(|at| (at + 0.5).floor())?);
            let layers = layers.map(|layer| layer.clamp(0.0, size - 1.0))?;
            return Ok(layers.low as i64..=layers.high as i64);
        }
        let scaled = position.map(|at| at * size)?;
        let at =
            if shift == 0.0 { scaled } else { Float::SINGLE.add(scaled, Range::point(shift))? };
        require(at.magnitude() < f64::from(u16::MAX) && at.high - at.low < MAX_CANDIDATES)?;
        let offset = self.offset(axis)?;
        Ok(at.low.floor() as i64 + offset..=at.high.floor() as i64 + offset)
    }

    fn location(&self, [x, y, z]: [i64; 3], channel: usize) -> Location {
        let Image { format, extent, .. } = self.image;
        let (texel, number) =
            ((z * i64::from(extent[1]) + y) * i64::from(extent[0]) + x, format.stored());
        Location {
            object: self.object,
            offset: (texel as usize * format.channels + channel) * number.bytes(),
            number,
        }
    }

    /// The level of detail.
    fn lod(&self, active: &[usize]) -> Known<Range> {
        let optional =
            |wanted| self.operand(wanted).map(|operand| self.it.range(operand, 0)).transpose();
        if let Some(lod) = optional(ImageOperands::LOD)? {
            return Ok(lod);
        }
        let bias = optional(ImageOperands::BIAS)?.unwrap_or(Range::ZEROS);
        require(bias.magnitude() < 15.0)?;
        let lod = self.scale(active)?.map(f64::log2)?.combine(bias, |lod, bias| lod + bias)?;
        Ok(optional(ImageOperands::MIN_LOD)?.map_or(lod, |least| float::max(lod, least)))
    }

    /// Vulkan lets the scale factor lie between a gradient's greatest component and the sum of
    /// them all.
    fn scale(&self, active: &[usize]) -> Known<Range> {
        let mut scale = Range::point(0.0);
        for (index, direction) in [Axis::X, Axis::Y].into_iter().enumerate() {
            let mut sum = 0.0;
            for axis in 0..self.image.view_type.dimensions() {
                let step = match self.operand(ImageOperands::GRAD) {
                    Some(first) => self.it.range(first + index, axis)?,
                    None => self.derivative(active, axis, direction)?,
                };
                let texels = step.abs().map(|step| step * f64::from(self.image.extent[axis]))?;
                sum += texels.high;
                scale = Range::new(scale.low.max(texels.low), scale.high.max(sum));
            }
        }
        Ok(scale)
    }

    /// How a coordinate changes within the quad.
    fn derivative(&self, active: &[usize], axis: usize, direction: Axis) -> Known<Range> {
        let step = quad::difference(self.it, active, (1, axis), direction, Granularity::Either)?;
        // Without `quadDivergentImplicitLod`, a quad must sample one image.
        let sampled_image = |lane| (self.it.in_lane(lane).all(0), self.divisor(lane));
        require(
            (0..4)
                .all(|lane| sampled_image(self.it.lane & !3 | lane) == sampled_image(self.it.lane)),
        )?;
        self.projected(step)
    }
}
