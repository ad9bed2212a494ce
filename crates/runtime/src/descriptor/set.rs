//! Descriptor sets, in device memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanefold_emu::Allocation;
use lanefold_isa::descriptor::BufferDescriptor;
use lanefold_object::DescriptorKind as Kind;

use super::Descriptor;
use super::holdings::{Holdings, Key};
use super::layout::{DescriptorSetLayout, PlacedBinding};
use crate::buffer::Buffer;
use crate::device::Device;
use crate::element::to_bytes;
use crate::error::{Error, Result, check_range};
use crate::image::ImageUsage;
use crate::sampler::Sampler;

/// Descriptors in device memory. A clone is another handle on them.
///
/// They start as null descriptors, and may be written at any time, also while they are bound. As in
/// Vulkan, a write or a copy that passes the end of its binding goes on in the next.
#[derive(Clone, Debug)]
pub struct DescriptorSet(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    device: Device,
    layout: DescriptorSetLayout,
    variable_count: u32,
    memory: Allocation,
    null_buffer: [u32; 4],
    holdings: Mutex<Holdings>,
}

/// One element of a binding.
type Slot<'a> = (&'a PlacedBinding, u32);

fn key((placed, element): Slot<'_>) -> Key {
    (placed.binding.number, element)
}

impl DescriptorSet {
    /// A set with this layout.
    pub fn new(device: &Device, layout: &DescriptorSetLayout) -> Result<Self> {
        let variable = layout.bindings().find(|binding| binding.is_variable);
        Self::with_variable_count(device, layout, variable.map_or(0, |binding| binding.count))
    }

    /// A set whose binding of variable count, if it has one, has `count` elements.
    pub fn with_variable_count(
        device: &Device,
        layout: &DescriptorSetLayout,
        count: u32,
    ) -> Result<Self> {
        if let Some(binding) = layout.bindings().find(|binding| binding.is_variable) {
            check_range("descriptors", 0, count, binding.count)?;
        }
        let set = Self(Arc::new(Shared {
            device: device.clone(),
            layout: layout.clone(),
            variable_count: count,
            memory: allocate(device, layout, count)?,
            null_buffer: device.null_buffer()?,
            holdings: Mutex::default(),
        }));
        layout.starting_at(0).iter().try_for_each(|placed| set.initialize(placed))?;
        Ok(set)
    }

    /// Its layout.
    pub fn layout(&self) -> &DescriptorSetLayout {
        &self.0.layout
    }

    /// Writes the first descriptor of a binding.
    pub fn write(&self, binding: u32, descriptor: impl Into<Descriptor>) -> Result<()> {
        self.write_array(binding, 0, [descriptor.into()])
    }

    /// Writes the descriptors of a binding from element `first` on.
    pub fn write_array(
        &self,
        binding: u32,
        first: u32,
        descriptors: impl IntoIterator<Item = Descriptor>,
    ) -> Result<()> {
        let mut next = self.slots(binding, first)?;
        descriptors.into_iter().try_for_each(|descriptor| self.store(next()?, descriptor))
    }

    /// Writes the bytes of an inline uniform block from `offset` on.
    pub fn write_inline(&self, binding: u32, offset: u32, bytes: &[u8]) -> Result<()> {
        let mut next = self.slots(binding, offset)?;
        bytes.iter().try_for_each(|&byte| match next()? {
            (placed, at) if placed.binding.is_inline => self.put(placed.offset_of(at), &[byte]),
            (placed, _) => Err(placed.binding.error("is no inline uniform block")),
        })
    }

    /// Copies `count` elements of `source`. `to` and `from` are each a binding and an element.
    pub fn copy(&self, to: (u32, u32), source: &Self, from: (u32, u32), count: u32) -> Result<()> {
        self.0.device.check_is(&source.0.device)?;
        let (mut to, mut from) = (self.slots(to.0, to.1)?, source.slots(from.0, from.1)?);
        (0..count).try_for_each(|_| self.copy_one(to()?, source, from()?))
    }

    pub(crate) fn device(&self) -> &Device {
        &self.0.device
    }

    pub(crate) fn address(&self) -> u64 {
        self.0.memory.address()
    }

    /// The buffer that an element names, if it names one.
    pub(super) fn buffer(&self, binding: u32, element: u32) -> Option<Buffer> {
        match self.holdings().resources.get(&(binding, element)) {
            Some(Descriptor::Buffer(buffer)) => Some(buffer.clone()),
            _ => None,
        }
    }

    /// The address and size of an inline uniform block.
    pub(super) fn inline_block(&self, placed: &PlacedBinding) -> (u64, u32) {
        (self.address() + placed.offset_of(0) as u64, self.count(placed))
    }

    /// A copy whose input attachments start `layer` layers further on, if it has any. It is kept
    /// until the set is written.
    pub(crate) fn for_layer(&self, layer: u32) -> Result<Option<Arc<Allocation>>> {
        let mut holdings = self.holdings();
        if let Some(copy) = holdings.layers.get(&layer) {
            return Ok(copy.clone());
        }
        let mut copy = None;
        for (&(binding, element), descriptor) in &holdings.resources {
            let (Descriptor::InputAttachment(view), Some(placed)) =
                (descriptor, self.0.layout.find(binding))
            else {
                continue;
            };
            let copy = match &mut copy {
                Some(copy) => copy,
                None => copy.insert(self.snapshot()?),
            };
            let words = view.descriptor(ImageUsage::InputAttachment { layer })?;
            copy.write(placed.offset_of(element), &to_bytes(&words))?;
        }
        Ok(holdings.layers.entry(layer).or_insert(copy.map(Arc::new)).clone())
    }

    fn snapshot(&self) -> Result<Allocation> {
        let Shared { device, layout, variable_count, memory, .. } = &*self.0;
        let mut bytes = vec![0; layout.resident_bytes(*variable_count) as usize];
        let copy = allocate(device, layout, *variable_count)?;
        memory.read(0, &mut bytes)?;
        copy.write(0, &bytes)?;
        Ok(copy)
    }

    /// Writes what is not zero in a new set.
    fn initialize(&self, placed: &PlacedBinding) -> Result<()> {
        let (binding, mut elements) = (&placed.binding, 0..self.count(placed));
        if binding.is_inline {
            let (address, bytes) = self.inline_block(placed);
            let block = BufferDescriptor::rounded(self.0.device.generation(), address, bytes);
            self.put(placed.offset as usize, &to_bytes(&block.words()))
        } else if !binding.immutable_samplers.is_empty() {
            elements.try_for_each(|element| self.store_sampler((placed, element), None))
        } else if matches!(binding.kind, Kind::Buffer | Kind::Mutable)
            && self.0.null_buffer != [0; 4]
        {
            let null = to_bytes(&self.0.null_buffer);
            elements.try_for_each(|element| self.put(placed.offset_of(element), &null))
        } else {
            Ok(())
        }
    }

    fn count(&self, placed: &PlacedBinding) -> u32 {
        if placed.binding.is_variable { self.0.variable_count } else { placed.binding.count }
    }

    /// A function that gives the elements from `first` of `binding` on, one at each call.
    fn slots<'a>(&'a self, binding: u32, first: u32) -> Result<impl FnMut() -> Result<Slot<'a>>> {
        let error = move |reason| Error::Binding { binding, reason };
        self.0.layout.find(binding).ok_or(error("is not in the set's layout"))?;
        let (mut rest, mut element) = (self.0.layout.starting_at(binding), first);
        Ok(move || {
            while let [placed, later @ ..] = rest {
                match element.checked_sub(self.count(placed)) {
                    Some(beyond) => (rest, element) = (later, beyond),
                    None => {
                        element += 1;
                        return Ok((placed, element - 1));
                    }
                }
            }
            Err(error("and those after it have too few elements"))
        })
    }

    fn store(&self, slot @ (placed, element): Slot<'_>, descriptor: Descriptor) -> Result<()> {
        let kind = placed.binding.kind;
        if placed.binding.is_inline || !descriptor.fits(kind) {
            return Err(placed.binding.error("holds another kind of descriptor"));
        }
        descriptor.device().map_or(Ok(()), |device| self.0.device.check_is(device))?;
        if matches!(kind, Kind::Sampler | Kind::CombinedImageSampler) {
            self.store_sampler(slot, descriptor.sampler())?;
            if kind == Kind::Sampler || matches!(descriptor, Descriptor::Sampler(_)) {
                return Ok(());
            }
        }
        let words = self.words(slot, &descriptor)?;
        if kind != Kind::DynamicBuffer {
            let bytes = kind.bytes().min(Kind::Image.bytes()) as usize;
            self.put(placed.offset_of(element), &to_bytes(&words)[..bytes])?;
        }
        let resource = descriptor.device().is_some().then_some(descriptor);
        self.holdings().hold_resource(key(slot), resource);
        Ok(())
    }

    /// The words of a descriptor, without the sampler of a combined one, and zeros after them.
    fn words(&self, slot: Slot<'_>, descriptor: &Descriptor) -> Result<[u32; 8]> {
        let kind = slot.0.binding.kind;
        let words = match descriptor {
            Descriptor::Null if matches!(kind, Kind::Buffer | Kind::Mutable) => {
                self.0.null_buffer.into()
            }
            Descriptor::Sampler(sampler) => self.sampler_words(slot, sampler)?.into(),
            resource => resource.resource_words()?,
        };
        Ok(std::array::from_fn(|index| words.get(index).copied().unwrap_or(0)))
    }

    /// Writes an element's immutable sampler, or else the one that is given.
    fn store_sampler(&self, (placed, element): Slot<'_>, given: Option<&Sampler>) -> Result<()> {
        let Some(sampler) = placed.binding.immutable_samplers.get(element as usize).or(given)
        else {
            return Ok(());
        };
        let after_image = (placed.binding.kind.bytes() - Kind::Sampler.bytes()) as usize;
        let words = self.sampler_words((placed, element), sampler)?;
        self.put(placed.offset_of(element) + after_image, &to_bytes(&words))
    }

    /// The words of the sampler that an element is about to hold.
    fn sampler_words(&self, slot: Slot<'_>, sampler: &Sampler) -> Result<[u32; 4]> {
        let (words, border_color) = sampler.descriptor(&self.0.device)?;
        self.holdings().hold_border_color(key(slot), border_color);
        Ok(words)
    }

    fn copy_one(&self, to: Slot<'_>, source: &Self, from: Slot<'_>) -> Result<()> {
        let (ours, theirs) = (&to.0.binding, &from.0.binding);
        let is_plain = |kind| !matches!(kind, Kind::DynamicBuffer | Kind::CombinedImageSampler);
        let kinds = [ours.kind, theirs.kind];
        let mutates = kinds.contains(&Kind::Mutable) && kinds.into_iter().all(is_plain);
        if ours.is_inline != theirs.is_inline || (ours.kind != theirs.kind && !mutates) {
            return Err(ours.error("holds another kind of descriptor"));
        }
        if !ours.is_dynamic() {
            let size = |kind: Kind| if ours.is_inline { 1 } else { kind.bytes() as usize };
            let mut bytes = vec![0; size(theirs.kind)];
            source.0.memory.read(from.0.offset_of(from.1), &mut bytes)?;
            bytes.resize(size(ours.kind), 0);
            self.put(to.0.offset_of(to.1), &bytes)?;
            let border_color = source.holdings().border_colors.get(&key(from)).cloned();
            self.holdings().hold_border_color(key(to), border_color);
            self.store_sampler(to, None)?;
        }
        let resource = source.holdings().resources.get(&key(from)).cloned();
        self.holdings().hold_resource(key(to), resource.filter(|it| it.fits(ours.kind)));
        Ok(())
    }

    fn put(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.0.memory.write(offset, bytes)?;
        self.holdings().layers.clear();
        Ok(())
    }

    fn holdings(&self) -> MutexGuard<'_, Holdings> {
        self.0.holdings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A shader may load a descriptor that it then does not use, so those beyond a variable `count` must
/// be readable too.
fn allocate(device: &Device, layout: &DescriptorSetLayout, count: u32) -> Result<Allocation> {
    device.allocate_sparse(layout.bytes().into(), layout.resident_bytes(count).into())
}
