//! Where the bindings of a descriptor set lie.
//!
//! They lie side by side in order of their numbers. An inline uniform block is a buffer descriptor
//! followed by the bytes that it points to, so the compiler sees a uniform buffer like any other.
//! Dynamic buffers take no room: each launch gets a table of them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use lanefold_object::{self as object, BufferName, DescriptorKind};

use crate::error::{Error, Result, check_range};
use crate::sampler::Sampler;

/// The most bytes that the compiler can address in one set.
const MAX_SET_BYTES: u32 = i32::MAX as u32;

/// One binding of a [`DescriptorSetLayout`] that is yet to be made.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct SetBinding {
    pub(super) number: u32,
    pub(super) kind: DescriptorKind,
    /// Of an inline uniform block, its bytes.
    pub(super) count: u32,
    pub(super) is_inline: bool,
    pub(super) is_variable: bool,
    pub(super) immutable_samplers: Vec<Sampler>,
}

impl SetBinding {
    /// The binding with this number, which holds `count` descriptors of one kind.
    pub fn new(number: u32, kind: DescriptorKind, count: u32) -> Self {
        let immutable_samplers = Vec::new();
        Self { number, kind, count, is_inline: false, is_variable: false, immutable_samplers }
    }

    /// A uniform buffer whose bytes lie in the set itself. Its elements are those bytes.
    pub fn inline_uniform_block(number: u32, bytes: u32) -> Self {
        Self { is_inline: true, ..Self::new(number, DescriptorKind::Buffer, bytes) }
    }

    /// Gives each element a sampler that no write replaces.
    pub fn with_immutable_samplers(self, samplers: impl IntoIterator<Item = Sampler>) -> Self {
        Self { immutable_samplers: samplers.into_iter().collect(), ..self }
    }

    /// Lets each set choose a lower count. Only the last binding can.
    pub fn with_variable_count(self) -> Self {
        Self { is_variable: true, ..self }
    }

    /// Its number.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// What it holds.
    pub fn kind(&self) -> DescriptorKind {
        self.kind
    }

    /// How many elements it has at most.
    pub fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn is_dynamic(&self) -> bool {
        self.kind == DescriptorKind::DynamicBuffer
    }

    pub(super) fn error(&self, reason: &'static str) -> Error {
        Error::Binding { binding: self.number, reason }
    }

    fn check(&self, next: Option<&Self>) -> Result<()> {
        use DescriptorKind::{CombinedImageSampler, Sampler};
        let samplers = self.immutable_samplers.len();
        Err(self.error(if next.is_some_and(|next| next.number == self.number) {
            "is in the layout twice"
        } else if self.is_variable && (next.is_some() || self.is_dynamic()) {
            "cannot have a variable count: only the last can, and no dynamic buffer"
        } else if samplers > 0 && !matches!(self.kind, Sampler | CombinedImageSampler) {
            "holds no samplers"
        } else if samplers > 0 && samplers != self.count as usize {
            "needs one immutable sampler for each element"
        } else {
            return Ok(());
        }))
    }
}

/// A binding, with its place.
#[derive(Debug, PartialEq)]
pub(super) struct PlacedBinding {
    pub(super) binding: SetBinding,
    /// Its offset in the set, unless it is dynamic.
    pub(super) offset: u32,
    pub(super) stride: u32,
    /// How many dynamic buffers the bindings before it hold.
    pub(super) first_dynamic: u32,
}

impl PlacedBinding {
    /// Where an element lies in the set.
    pub(super) fn offset_of(&self, element: u32) -> usize {
        match self.binding.is_inline {
            true => self.offset as usize + self.stride as usize + element as usize,
            false => self.offset as usize + element as usize * self.stride as usize,
        }
    }

    /// How many descriptors the compiler sees.
    pub(super) fn descriptors(&self) -> u32 {
        if self.binding.is_inline { 1 } else { self.binding.count }
    }

    fn end(&self) -> u64 {
        let (stride, count) = (u64::from(self.stride), u64::from(self.binding.count));
        let bytes = if self.binding.is_inline { stride + count } else { stride * count };
        u64::from(self.offset) + bytes
    }
}

/// The bindings of a descriptor set. A clone is another handle on them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DescriptorSetLayout(Arc<Shared>);

#[derive(Debug, Default, PartialEq)]
struct Shared {
    /// By rising number.
    bindings: Vec<PlacedBinding>,
    bytes: u32,
    dynamic_buffers: u32,
    /// A hash of all that the compiler is told.
    fingerprint: u64,
}

impl DescriptorSetLayout {
    /// How many dynamic buffers a set can have.
    pub const MAX_DYNAMIC_BUFFERS: u32 = 4096;

    /// Lays out these bindings, which may come in any order.
    pub fn new(bindings: impl IntoIterator<Item = SetBinding>) -> Result<Self> {
        Self::place(bindings.into_iter().map(|binding| (binding, None)).collect())
    }

    /// The layout that a shader's metadata states.
    pub(crate) fn from_metadata(layout: &object::SetLayout) -> Result<Self> {
        let given = |it: &object::Binding| {
            (SetBinding::new(it.binding, it.kind, it.count), Some((it.offset, it.stride)))
        };
        Self::place(layout.bindings.iter().map(given).collect())
    }

    /// Each binding that has no offset and stride yet follows those before it.
    fn place(mut bindings: Vec<(SetBinding, Option<(u32, u32)>)>) -> Result<Self> {
        bindings.sort_by_key(|(binding, _)| binding.number);
        let mut hasher = DefaultHasher::new();
        let (mut layout, mut rest) = (Shared::default(), bindings.into_iter().peekable());
        while let Some((binding, place)) = rest.next() {
            binding.check(rest.peek().map(|(next, _)| next))?;
            let (size, is_dynamic) = (binding.kind.bytes(), binding.is_dynamic());
            let (offset, stride) = match place {
                _ if is_dynamic => (layout.dynamic_buffers * size, size),
                Some(place) => place,
                None => (layout.bytes.next_multiple_of(DescriptorKind::Buffer.bytes()), size),
            };
            let first_dynamic = layout.dynamic_buffers;
            let placed = PlacedBinding { binding, offset, stride, first_dynamic };
            if stride < size {
                return Err(placed.binding.error("has descriptors that overlap"));
            } else if placed.end() > MAX_SET_BYTES.into() {
                return Err(placed.binding.error("ends more than 2 GiB into its set"));
            } else if is_dynamic {
                let (before, count) = (layout.dynamic_buffers, placed.binding.count);
                check_range("dynamic buffers", before, count, Self::MAX_DYNAMIC_BUFFERS)?;
                layout.dynamic_buffers += placed.binding.count;
            } else {
                layout.bytes = layout.bytes.max(placed.end() as u32);
            }
            let SetBinding { number, kind, .. } = placed.binding;
            (number, kind, placed.descriptors(), offset, stride).hash(&mut hasher);
            layout.bindings.push(placed);
        }
        layout.fingerprint = hasher.finish();
        Ok(Self(Arc::new(layout)))
    }

    /// Its bindings, by rising number.
    pub fn bindings(&self) -> impl ExactSizeIterator<Item = &SetBinding> {
        self.0.bindings.iter().map(|placed| &placed.binding)
    }

    /// The binding with this number.
    pub fn binding(&self, number: u32) -> Option<&SetBinding> {
        self.find(number).map(|placed| &placed.binding)
    }

    /// The device memory that a set takes.
    pub fn bytes(&self) -> u32 {
        self.0.bytes
    }

    /// How many dynamic offsets a set is bound with.
    pub fn dynamic_buffers(&self) -> u32 {
        self.0.dynamic_buffers
    }

    /// What the compiler is told, if this is set `set` and so many dynamic buffers come before it.
    pub(crate) fn for_compiler(&self, set: u32, dynamic_buffers: u32) -> object::SetLayout {
        let table_offset = dynamic_buffers.saturating_mul(DescriptorKind::DynamicBuffer.bytes());
        let bindings = self.0.bindings.iter().map(|placed| {
            let SetBinding { number, kind, .. } = placed.binding;
            let base = if placed.binding.is_dynamic() { table_offset } else { 0 };
            let offset = placed.offset.saturating_add(base);
            let mut binding = object::Binding::new(number, kind, placed.descriptors(), offset);
            binding.stride = placed.stride;
            binding
        });
        object::SetLayout::new(set, bindings)
    }

    /// The bytes that a set writes whose binding of variable count, if it has one, has `count` elements.
    pub(super) fn resident_bytes(&self, count: u32) -> u32 {
        let variable = self.0.bindings.last().filter(|placed| placed.binding.is_variable);
        variable.map_or(self.0.bytes, |placed| placed.offset_of(count) as u32)
    }

    /// Whether a shader finds its descriptors in both alike. This takes no time.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.0.fingerprint == other.0.fingerprint
    }

    /// Checks that a shader which was compiled for `expected` finds its descriptors.
    pub(crate) fn check_provides(&self, expected: &object::SetLayout) -> Result<()> {
        let provides = |wanted: &object::Binding| {
            self.find(wanted.binding).is_some_and(|placed| {
                let is_in_place = (placed.offset, placed.stride) == (wanted.offset, wanted.stride);
                placed.binding.kind == wanted.kind
                    && placed.descriptors() >= wanted.count
                    && (is_in_place || placed.binding.is_dynamic())
            })
        };
        match expected.bindings.iter().find(|wanted| !provides(wanted)) {
            Some(it) => Err(Error::IncompatibleSet { set: expected.set, binding: it.binding }),
            None => Ok(()),
        }
    }

    /// Whether it has a place for a kernel's buffer.
    pub(crate) fn holds_buffer(&self, name: BufferName) -> bool {
        use DescriptorKind::{Buffer, DynamicBuffer, Mutable};
        self.find(name.binding).is_some_and(|placed| {
            matches!(placed.binding.kind, Buffer | DynamicBuffer | Mutable)
                && name.element < placed.descriptors()
        })
    }

    pub(super) fn find(&self, number: u32) -> Option<&PlacedBinding> {
        self.starting_at(number).first().filter(|placed| placed.binding.number == number)
    }

    /// The bindings whose numbers are `number` or higher.
    pub(super) fn starting_at(&self, number: u32) -> &[PlacedBinding] {
        &self.0.bindings[self.0.bindings.partition_point(|it| it.binding.number < number)..]
    }
}
