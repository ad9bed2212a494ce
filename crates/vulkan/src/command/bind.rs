//! Commands that bind pipelines, descriptors, push constants and buffers.

use ash::vk;
use lanefold_runtime::{self as runtime, DescriptorSet};

use super::{Command, command};
use crate::buffer::Buffer;
use crate::convert::{self, Convert};
use crate::descriptor::{DescriptorSetLayout, DescriptorUpdateTemplate, Write};
use crate::error::Result;
use crate::ffi::{Array, Object, UserData};
use crate::pipeline::{Pipeline, PipelineLayout};

pub(crate) fn pipeline(
    point: vk::PipelineBindPoint,
    pipeline: &Object<Pipeline>,
) -> Result<Command> {
    let pipeline = pipeline.share();
    command(move |run| {
        run.bind_point(point).pipeline = Some(pipeline.clone());
        Ok(())
    })
}

pub(crate) fn descriptor_sets(
    point: vk::PipelineBindPoint,
    _: &Object<PipelineLayout>,
    first: u32,
    count: u32,
    sets: Array<vk::DescriptorSet>,
    offset_count: u32,
    offsets: Array<u32>,
) -> Result<Command> {
    let mut offsets = offsets.of(offset_count).iter().map(|it| *it);
    let sets = Vec::from_iter(sets.of(count).objects().map(|set| {
        let own = offsets.by_ref().take(set.runtime.layout().dynamic_buffers() as usize);
        (set.runtime.clone(), Vec::from_iter(own))
    }));
    command(move |run| {
        let bindings = &mut run.bind_point(point).bindings;
        let bind =
            |(number, (set, offsets)): (_, &(_, Vec<_>))| bindings.bind_set(number, set, offsets);
        Ok((first..).zip(&sets).try_for_each(bind)?)
    })
}

pub(crate) fn push_descriptors(
    point: vk::PipelineBindPoint,
    layout: &Object<PipelineLayout>,
    number: u32,
    count: u32,
    writes: Array<vk::WriteDescriptorSet>,
) -> Result<Command> {
    let layout = layout.set(number)?;
    let writes = writes.of(count).iter().map(|it| Write::new(layout, it)).collect::<Result<_>>()?;
    push(point, number, layout, writes)
}

pub(crate) fn push_descriptors_with_template(
    template: &Object<DescriptorUpdateTemplate>,
    layout: &Object<PipelineLayout>,
    number: u32,
    data: UserData,
) -> Result<Command> {
    let layout = layout.set(number)?;
    push(template.bind_point, number, layout, template.writes(layout, &data)?)
}

/// Every launch before this has ended, so the set of push descriptors can change in place.
fn push(
    point: vk::PipelineBindPoint,
    number: u32,
    layout: &DescriptorSetLayout,
    writes: Vec<Write>,
) -> Result<Command> {
    let layout = layout.runtime.clone();
    command(move |run| {
        let (device, point) = (&run.gpu.runtime, run.bind_point(point));
        let kept = point.pushed.take().filter(|set| *set.layout() == layout);
        let set =
            point.pushed.insert(kept.map_or_else(|| DescriptorSet::new(device, &layout), Ok)?);
        writes.iter().try_for_each(|write| write.apply(set))?;
        Ok(point.bindings.bind_set(number, set, &[])?)
    })
}

pub(crate) fn push_constants(
    _: &Object<PipelineLayout>,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    bytes: Array<u8>,
) -> Result<Command> {
    let bytes = bytes.of(size).to_vec();
    command(move |run| {
        let (compute, rays) = (vk::ShaderStageFlags::COMPUTE, convert::RAY_STAGES);
        let points = [
            (!(compute | rays), &mut run.graphics),
            (compute, &mut run.compute),
            (rays, &mut run.ray_tracing),
        ];
        let mut reached = points.into_iter().filter(|(own, _)| stages.intersects(*own));
        Ok(reached.try_for_each(|(_, point)| point.bindings.push_constants(offset, &bytes))?)
    })
}

pub(crate) fn index_buffer(
    buffer: &Object<Buffer>,
    offset: u64,
    ty: vk::IndexType,
) -> Result<Command> {
    index_buffer2(buffer, offset, vk::WHOLE_SIZE, ty)
}

pub(crate) fn index_buffer2(
    buffer: &Object<Buffer>,
    offset: u64,
    size: u64,
    ty: vk::IndexType,
) -> Result<Command> {
    let buffer = buffer.range(offset, size)?;
    command(move |run| Ok(run.graphics.bindings.bind_index_buffer(&buffer, ty.convert())?))
}

pub(crate) fn vertex_buffers(
    first: u32,
    count: u32,
    buffers: Array<vk::Buffer>,
    offsets: Array<u64>,
) -> Result<Command> {
    vertex_buffers2(first, count, buffers, offsets, Array::NULL, Array::NULL)
}

pub(crate) fn vertex_buffers2(
    first: u32,
    count: u32,
    buffers: Array<vk::Buffer>,
    offsets: Array<u64>,
    sizes: Array<u64>,
    strides: Array<u64>,
) -> Result<Command> {
    let size = |index| sizes.of(count).at(index).map_or(vk::WHOLE_SIZE, |it| *it);
    let buffers = (buffers.of(count).iter().zip(offsets.of(count).iter()).enumerate())
        .map(|(index, (it, offset))| {
            it.optional().map(|it| it.range(*offset, size(index))).transpose()
        })
        .collect::<Result<Vec<Option<runtime::Buffer>>>>()?;
    let strides = Vec::from_iter(strides.of(count).iter().map(|it| *it as u32));
    command(move |run| {
        run.strides.extend((first..).zip(strides.iter().copied()));
        for (binding, buffer) in (first..).zip(&buffers) {
            let bindings = &mut run.graphics.bindings;
            match (buffer, run.strides.get(&binding)) {
                (Some(buffer), Some(&stride)) => {
                    bindings.bind_strided_vertex_buffer(binding, buffer, stride)
                }
                (Some(buffer), None) => bindings.bind_vertex_buffer(binding, buffer),
                (None, _) => bindings.bind_null_vertex_buffer(binding),
            }
        }
        Ok(())
    })
}
