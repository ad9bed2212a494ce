//! Vertex fetch.
//!
//! All attributes are loaded together, at the first of them. Channels of 32 or 64 bits need no
//! conversion, so untyped loads get them, up to four dwords at a time whichever attributes they
//! belong to.

use lanefold_hir::{Op, Slot, Value};
use lanefold_ir::{Access, Memory, Operand, Storage};
use lanefold_isa::Opcode::{self, *};
use lanefold_isa::descriptor::{DataFormat, Format, NumberFormat};
use lanefold_isa::{Feature, Quirk, Target};
use lanefold_object::{ChannelLayout, NumericFormat, UserData, VertexFormat, VertexInput};

use super::narrow_input;
use crate::abi::TableEntry;
use crate::builder::{Builder, bitfield, const_f32};
use crate::error::{Error, Result};
use crate::select::args::SgprArgs;
use crate::select::memory::address::Address;
use crate::select::memory::opcodes::MemoryFormat;
use crate::select::user_table;
use crate::select::values::ValueMap;

const TYPED_LOADS: [Opcode; 4] = [
    tbuffer_load_format_x,
    tbuffer_load_format_xy,
    tbuffer_load_format_xyz,
    tbuffer_load_format_xyzw,
];
const DESCRIPTOR_BYTES: u32 = 16;

/// Loads the attributes that a vertex shader reads.
pub(super) struct VertexFetch<'a> {
    attributes: &'a [VertexInput],
    /// The attributes that the driver gave, if any.
    driver_attributes: &'a [VertexInput],
    sgprs: &'a SgprArgs,
}

/// One register's worth of an attribute that the shader reads.
#[derive(Clone, Copy)]
struct Component {
    value: Value,
    attribute: VertexInput,
    /// The element of the buffer.
    element: Value,
    /// Its index in memory order: a channel, or half of a 64-bit one.
    channel: u32,
    /// Where the load that yields it starts.
    offset: u32,
    /// The format of that load, unless it is untyped.
    format: Option<Format>,
}

impl<'a> VertexFetch<'a> {
    pub(super) fn new(
        attributes: &'a [VertexInput],
        driver_attributes: &'a [VertexInput],
        sgprs: &'a SgprArgs,
    ) -> Self {
        Self { attributes, driver_attributes, sgprs }
    }

    /// Defines the attribute `first`, and all that follow it directly.
    pub(super) fn load_attributes(
        &self,
        bld: &mut Builder,
        values: &mut ValueMap,
        first: Value,
    ) -> Result<()> {
        let mut components = Vec::new();
        for value in std::iter::once(first).chain(values.body().after(first)) {
            let Op::Attribute(slot) = values.op(value) else { break };
            components.extend(self.find_component(bld, values, value, slot)?);
        }
        let source = |it: &Component| (it.attribute.binding, it.element);
        components.sort_by_key(|it| (source(it), it.offset, it.channel));
        for mut components in components.chunk_by(|a, b| source(a) == source(b)) {
            let (binding, element) = source(&components[0]);
            let offset = binding.wrapping_mul(DESCRIPTOR_BYTES);
            let entry = TableEntry { table: UserData::VertexBuffers, offset };
            let descriptor = user_table::load(bld, self.sgprs, entry, Operand::constant(0), 4);
            let index = values.operand(bld, element);
            while !components.is_empty() {
                components =
                    &components[self.load(bld, values, descriptor, index, components)?..];
            }
        }
        Ok(())
    }

    /// Finds where `slot` lies. If it lies nowhere, `value` gets its default at once.
    fn find_component(
        &self,
        bld: &mut Builder,
        values: &mut ValueMap,
        value: Value,
        slot: Slot,
    ) -> Result<Option<Component>> {
        let (location, component) = (u32::from(slot.location), u32::from(slot.component));
        let covers = |attribute: &VertexInput| {
            let locations = attribute.format.bytes().div_ceil(16);
            let index = location.checked_sub(attribute.location).filter(|&it| it < locations)?;
            Some((*attribute, 4 * index + component))
        };
        let Some((attribute, component)) = self.attributes.iter().find_map(covers) else {
            values.define(bld, value, Operand::constant(0));
            return Ok(None);
        };
        let VertexFormat { layout, channels, bgra, numeric, .. } = attribute.format;
        if !(1..=4).contains(&channels) {
            return Err(Error::VertexFormat(attribute.location));
        }
        let channel = if bgra && component % 2 == 0 { component ^ 2 } else { component };
        if channel >= if layout == ChannelLayout::Bits64 { 2 * channels } else { channels } {
            let one = if is_integer(numeric) { Operand::constant(1) } else { const_f32(1.0) };
            let default = if component == 3 { one } else { Operand::constant(0) };
            define_input(bld, values, value, numeric, default);
            return Ok(None);
        }
        let may_be_misaligned = bld.has(Quirk::UnalignedTypedFetch)
            && !self.alignment(attribute).is_multiple_of(attribute.format.bytes());
        let must_split = may_be_misaligned || self.may_exceed_stride(bld.target(), attribute);
        let (offset, data_format) = match (layout, if must_split { 1 } else { channels }) {
            (ChannelLayout::Bits8, 2) => (0, Some(DataFormat::D8_8)),
            (ChannelLayout::Bits8, 4) => (0, Some(DataFormat::D8_8_8_8)),
            (ChannelLayout::Bits8, _) => (channel, Some(DataFormat::D8)),
            (ChannelLayout::Bits16, 2) => (0, Some(DataFormat::D16_16)),
            (ChannelLayout::Bits16, 4) => (0, Some(DataFormat::D16_16_16_16)),
            (ChannelLayout::Bits16, _) => (2 * channel, Some(DataFormat::D16)),
            (ChannelLayout::Packed11_11_10, _) => (0, Some(DataFormat::D10_11_11)),
            (ChannelLayout::Packed10_10_10_2, _) => (0, None),
            _ => (4 * channel, None),
        };
        let format = data_format.map(|it| Format::new(it, number_format(numeric)));
        let offset = attribute.offset.wrapping_add(offset);
        let [element] = values.args_array(value);
        Ok(Some(Component { value, attribute, element, channel, offset, format }))
    }

    /// Loads the first of `components` and all that can come with it. Returns how many those are.
    fn load(
        &self,
        bld: &mut Builder,
        values: &mut ValueMap,
        descriptor: Operand,
        index: Operand,
        components: &[Component],
    ) -> Result<usize> {
        let first = components[0];
        let checks_stride = bld.has(Quirk::OffsetBeyondStride);
        let may_exceed_stride = self.may_exceed_stride(bld.target(), first.attribute);
        // The dword of the load's result in which a component would be.
        let dword_of = |it: &Component| match (it.format, it.offset - first.offset) {
            (format, _) if format != first.format => None,
            _ if it.attribute != first.attribute && checks_stride => None,
            (None, 1..) if may_exceed_stride => None,
            (Some(format), 0) => Some(it.channel % format.data().widths().len() as u32),
            (None, distance @ (0 | 4 | 8 | 12)) => Some(distance / 4),
            _ => None,
        };
        let mut count = components.iter().map_while(dword_of).count();
        // An attribute that is passed on whole can be stored from the registers that it came in.
        if bld.has(Feature::AttributeRing)
            && let Some(next) = components.get(count)
            && let Some(start @ 1..) =
                components.iter().position(|it| it.attribute == next.attribute)
        {
            count = count.min(start);
        }
        let (opcode, dwords) = loop {
            let dwords = components[..count].iter().filter_map(dword_of).max().unwrap_or(0) + 1;
            let opcode = match first.format {
                Some(_) => Some(TYPED_LOADS[dwords as usize - 1]),
                None => MemoryFormat::Mubuf.load(4 * dwords),
            };
            match opcode.filter(|&opcode| bld.isa().has(opcode)) {
                Some(opcode) => break (opcode, dwords),
                None => count -= 1,
            }
        };
        let mut detail =
            Memory::default().storage(Storage::BUFFER).access(Access::READ | Access::CONSTANT);
        if let Some(format) = first.format {
            let encoding = format.buffer_code(bld.generation());
            detail.format = encoding.ok_or(Error::VertexFormat(first.attribute.location))? as u8;
        }
        let address = Address::indexed(descriptor, index, detail).advanced(first.offset);
        let loaded = address.load(bld, opcode, dwords);
        let loaded = bld.split_vector(loaded);
        for component in &components[..count] {
            let VertexFormat { layout, numeric, .. } = component.attribute.format;
            let mut dword = loaded[dword_of(component).expect("it was counted in") as usize];
            if layout == ChannelLayout::Packed10_10_10_2 {
                dword = unpack_10_10_10_2(bld, dword, component.channel, numeric);
            }
            define_input(bld, values, component.value, numeric, dword);
        }
        Ok(count)
    }

    /// Whether a load of a whole attribute could pass the stride, on a chip where it would end
    /// there. Attributes that lie where they do by default never overlap.
    fn may_exceed_stride(&self, target: Target, attribute: VertexInput) -> bool {
        target.has(Quirk::OffsetBeyondStride)
            && self.driver_attributes.contains(&attribute)
            && attribute.stride.is_none_or(|stride| (1..attribute.format.bytes()).contains(&stride))
    }

    /// A power of two that divides every address of `attribute`. Vulkan promises only that each one
    /// is aligned to its own channels, which also says something of the others in its buffer.
    fn alignment(&self, attribute: VertexInput) -> u32 {
        let in_binding = self.attributes.iter().filter(|other| other.binding == attribute.binding);
        let implied = in_binding.map(|other| {
            let channel_bytes = other.format.layout.channel_bytes().unwrap_or(4);
            1 << (channel_bytes | attribute.offset.wrapping_sub(other.offset)).trailing_zeros()
        });
        implied.max().unwrap_or(1)
    }
}

/// The hardware gets the sign of alpha wrong before GFX9, and drops some of these formats later.
fn unpack_10_10_10_2(
    bld: &mut Builder,
    dword: Operand,
    channel: u32,
    numeric: NumericFormat,
) -> Operand {
    let width = if channel == 3 { 2 } else { 10 };
    let signed =
        matches!(numeric, NumericFormat::Snorm | NumericFormat::Sscaled | NumericFormat::Sint);
    let integer = bitfield::extract(bld, dword, 10 * channel, width, signed);
    if is_integer(numeric) {
        return integer;
    }
    let scaled = bld.valu(v_cvt_f32_i32, &[integer]);
    if !matches!(numeric, NumericFormat::Unorm | NumericFormat::Snorm) {
        return scaled;
    }
    let max = (1 << (width - u32::from(signed))) - 1;
    let normalized = bld.valu(v_mul_f32, &[const_f32(1.0 / max as f32), scaled]);
    if signed { bld.valu(v_max_f32, &[const_f32(-1.0), normalized]) } else { normalized }
}

fn define_input(
    bld: &mut Builder,
    values: &mut ValueMap,
    value: Value,
    numeric: NumericFormat,
    dword: Operand,
) {
    let operand = narrow_input(bld, dword, values.ty(value), !is_integer(numeric));
    values.define(bld, value, operand);
}

fn is_integer(numeric: NumericFormat) -> bool {
    matches!(numeric, NumericFormat::Uint | NumericFormat::Sint)
}

fn number_format(numeric: NumericFormat) -> NumberFormat {
    match numeric {
        NumericFormat::Unorm => NumberFormat::Unorm,
        NumericFormat::Snorm => NumberFormat::Snorm,
        NumericFormat::Uscaled => NumberFormat::Uscaled,
        NumericFormat::Sscaled => NumberFormat::Sscaled,
        NumericFormat::Uint => NumberFormat::Uint,
        NumericFormat::Sint => NumberFormat::Sint,
        _ => NumberFormat::Float,
    }
}
