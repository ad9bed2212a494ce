//! A script's buffers on the device, each as bytes and, if it has a size, as an image.
//!
//! A script has its data without gaps. So has the device in most images, and then the bytes and the
//! image are one memory. An image [with gaps](script::Buffer::has_gaps) has memory of its own, and
//! is copied to and from its bytes.

use std::collections::BTreeSet;
use std::ops::Range;

use lanefold_entity::Arena;
use lanefold_runtime::{
    self as runtime, AccelerationStructure, Buffer, BufferImageLayout, ComponentSwizzle, Device,
    Image, ImageDimension, ImageInfo, ImageRegion, ImageView, ImageViewInfo, ViewType,
};

use crate::error::Result;
use crate::script::{self, BufferId, Script, Structure, StructureId};

pub(super) struct Resources<'a> {
    script: &'a Script,
    pub(super) device: Device,
    pub(super) structures: Arena<StructureId, AccelerationStructure>,
    storage: Arena<BufferId, Storage>,
    mirrored: BTreeSet<BufferId>,
}

struct Storage {
    /// With all mip levels.
    bytes: Buffer,
    /// Why there is none matters only once it is used.
    image: Result<Image, String>,
    /// Whether the image has memory of its own.
    is_apart: bool,
}

impl<'a> Resources<'a> {
    pub(super) fn new(script: &'a Script, device: Device) -> Result<Self> {
        let create = |it| Storage::new(&device, it).map_err(|error| it.position.error(error));
        let storage: Arena<_, _> = script.buffers.values().map(create).collect::<Result<_>>()?;
        for (id, buffer) in script.buffers.iter() {
            let fill = || {
                storage[id].bytes.write_bytes(0, &buffer.data)?;
                for &(offset, pointee) in &buffer.pointers {
                    storage[id].bytes.write(offset as u64, &[storage[pointee].bytes.address()])?;
                }
                storage[id].upload(0..buffer.shape.levels)
            };
            fill().map_err(|error| buffer.position.error(error))?;
        }
        let structures = build_structures(script, &device)?;
        Ok(Self { script, device, structures, storage, mirrored: script.mirrored_buffers() })
    }

    /// The bytes of a buffer, without further mip levels.
    pub(super) fn buffer(&self, id: BufferId) -> Buffer {
        let first_level = self.storage[id].bytes.slice(..self.script.buffers[id].bytes() as u64);
        first_level.expect("every buffer was allocated whole")
    }

    /// A view of all the layers of an image, from a mip level on.
    pub(super) fn view(&self, id: BufferId, level: u32) -> Result<ImageView, String> {
        let script::Buffer { name, shape, ty, .. } = &self.script.buffers[id];
        let image = self.storage[id].image.as_ref()?;
        if level >= shape.levels {
            return Err(format!("`{name}` has no mip level {level}"));
        }
        let mut info = ImageViewInfo::whole(image.info());
        info.levels.start = level;
        info.ty = match (shape.ty, shape.array) {
            (ViewType::D1, Some(_)) => ViewType::D1Array,
            (ViewType::D2, Some(_)) => ViewType::D2Array,
            (ViewType::Cube, Some(_)) => ViewType::CubeArray,
            (single, _) => single,
        };
        if ty.size < ty.stride() {
            // What the image has for an alpha is the script's padding.
            info.swizzle[3] = ComponentSwizzle::One;
        }
        ImageView::new(image, &info).map_err(|error| format!("`{name}`: {error}"))
    }

    /// What a buffer holds now, without further mip levels.
    pub(super) fn read(&self, id: BufferId) -> runtime::Result<Vec<u8>> {
        self.current(id)?.to_bytes()
    }

    /// What some bytes of a buffer hold now, as far as it has them. The rest takes no time.
    pub(super) fn read_part(&self, id: BufferId, part: Range<usize>) -> runtime::Result<Vec<u8>> {
        let size = self.script.buffers[id].bytes();
        let mut bytes = vec![0; part.end.min(size).saturating_sub(part.start)];
        self.storage[id].read(part.start.min(size) as u64, &mut bytes).map(|()| bytes)
    }

    /// The [bytes](Self::buffer) of a buffer, with what its image holds now.
    fn current(&self, id: BufferId) -> runtime::Result<Buffer> {
        self.storage[id].download().map(|()| self.buffer(id))
    }

    pub(super) fn copy(&self, from: BufferId, to: BufferId) -> runtime::Result<()> {
        self.buffer(to).copy_from(&self.current(from)?)?;
        self.storage[to].upload(0..1)
    }

    /// Runs a launch, which may write a [mirrored](Script::mirrored_buffers) image in both forms.
    pub(super) fn launch(&self, run: impl FnOnce() -> runtime::Result<()>) -> runtime::Result<()> {
        let before = self.mirrored.iter().map(|&id| self.read(id));
        let before = before.collect::<runtime::Result<Vec<_>>>()?;
        run()?;
        for (&id, before) in self.mirrored.iter().zip(before) {
            let as_bytes = self.buffer(id).to_bytes()?;
            if as_bytes != before {
                let mut merged = self.read(id)?;
                for ((byte, new), old) in merged.iter_mut().zip(as_bytes).zip(before) {
                    *byte = if new == old { *byte } else { new };
                }
                self.buffer(id).write_bytes(0, &merged)?;
                self.storage[id].upload(0..1)?;
            }
        }
        Ok(())
    }
}

impl Storage {
    fn new(device: &Device, buffer: &script::Buffer) -> runtime::Result<Self> {
        let (bytes, is_apart) =
            (Buffer::new(device, buffer.total_bytes() as u64)?, buffer.has_gaps());
        let image = image_info(buffer).and_then(|info| {
            let image = match is_apart {
                true => Image::new(device, &info),
                false => Image::bind(bytes.memory(), 0, &info),
            };
            image.map_err(|error| format!("`{}`: {error}", buffer.name))
        });
        Ok(Self { bytes, image, is_apart })
    }

    /// Fills `bytes` from `offset` in level 0, which an image that is apart has the last word on.
    fn read(&self, mut offset: u64, mut bytes: &mut [u8]) -> runtime::Result<()> {
        let (Ok(image), true) = (&self.image, self.is_apart) else {
            return self.bytes.read_bytes(offset, bytes);
        };
        for &aspect in image.info().format.aspects() {
            let layout = image.info().subresource_layout(aspect, 0, 0)?;
            let end = layout.size * u64::from(image.info().layers);
            while offset < end && !bytes.is_empty() {
                let (layer, within) = (offset / layout.size, offset % layout.size);
                let count = bytes.len().min((layout.size - within) as usize);
                let (piece, rest) = bytes.split_at_mut(count);
                let start = layout.offset + layer * layout.layer_pitch + within;
                image.as_buffer().read_bytes(start, piece)?;
                (offset, bytes) = (offset + count as u64, rest);
            }
            offset = offset.saturating_sub(end);
        }
        Ok(())
    }

    /// Brings some levels of the image up to date with the bytes.
    fn upload(&self, levels: Range<u32>) -> runtime::Result<()> {
        self.transfer(levels, Image::copy_from_buffer)
    }

    /// Brings the bytes of level 0 up to date with the image.
    fn download(&self) -> runtime::Result<()> {
        self.transfer(0..1, Image::copy_to_buffer)
    }

    /// In the bytes, each level holds all its layers, and all its depths before its stencil values.
    fn transfer(
        &self,
        levels: Range<u32>,
        copy: fn(&Image, &ImageRegion, &Buffer, BufferImageLayout) -> runtime::Result<()>,
    ) -> runtime::Result<()> {
        let (Ok(image), true) = (&self.image, self.is_apart) else { return Ok(()) };
        let (info, mut offset) = (image.info(), 0);
        for level in levels {
            for &aspect in info.format.aspects() {
                let (region, rest) = (image.level(level), self.bytes.slice(offset..)?);
                copy(image, &region.with_aspect(aspect), &rest, BufferImageLayout::PACKED)?;
                offset += info.subresource_layout(aspect, level, 0)?.size * u64::from(info.layers);
            }
        }
        Ok(())
    }
}

fn image_info(buffer: &script::Buffer) -> Result<ImageInfo, String> {
    let script::Buffer { name, shape, ty, .. } = buffer;
    let extent =
        shape.extent.ok_or_else(|| format!("the shader takes an image, which `{name}` is not"))?;
    // A script pads a texel of three components.
    let format = ty.texel.as_ref().and_then(|texel| match ty.size < ty.stride() {
        true => texel.with_alpha()?.in_runtime(),
        false => texel.in_runtime(),
    });
    let format = format.filter(|format| format.block_bytes() as usize == ty.stride());
    let dimension = match shape.ty {
        ViewType::D1 => ImageDimension::D1,
        ViewType::D3 => ImageDimension::D3,
        _ => ImageDimension::D2,
    };
    let mut info = ImageInfo::new(dimension, format.ok_or_else(|| lacks_format(name))?, extent);
    (info.levels, info.layers, info.samples) = (shape.levels, shape.layers(), shape.samples);
    Ok(info)
}

pub(super) fn lacks_format(name: &str) -> String {
    format!("the hardware lacks the format of `{name}` for this use")
}

fn build_structures(
    script: &Script,
    device: &Device,
) -> Result<Arena<StructureId, AccelerationStructure>> {
    let mut built = Arena::<_, AccelerationStructure>::new();
    for structure in script.structures.values() {
        let (position, result) = match structure {
            Structure::Bottom(position, geometry) => {
                (position, AccelerationStructure::of_geometry(device, geometry))
            }
            Structure::Top(position, instances) => {
                let placed = instances.iter().map(|&(id, mut instance)| {
                    instance.structure = built[id].address();
                    instance
                });
                (position, AccelerationStructure::of_instances(device, &Vec::from_iter(placed)))
            }
        };
        built.push(result.map_err(|error| position.error(error))?);
    }
    Ok(built)
}
