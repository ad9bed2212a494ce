//! The types of buffers' elements, and the offset of each scalar in an element.

use crate::scalar::{Kind, Scalar};
use crate::texel::TexelFormat;

/// What std140 rounds the alignment of arrays, matrices and structures up to.
const STD140_ALIGNMENT: usize = 16;

/// GLSL's rules for laying out a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LayoutRule {
    Std140,
    Std430,
}

impl LayoutRule {
    pub(crate) const ALL: [Self; 2] = [Self::Std140, Self::Std430];

    /// The alignment of an aggregate whose parts have this one.
    fn aggregate(self, alignment: usize) -> usize {
        if self == Self::Std140 { alignment.max(STD140_ALIGNMENT) } else { alignment }
    }
}

/// One scalar of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(crate) offset: usize,
    pub(crate) scalar: Scalar,
}

/// A type with its layout worked out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct DataType {
    /// In the order in which a script gives their values.
    pub(crate) fields: Vec<Field>,
    /// The bytes that a value takes, without the padding that an array adds.
    pub(crate) size: usize,
    pub(crate) alignment: usize,
    /// What an element is as a texel or a vertex attribute, if it can be one.
    pub(crate) texel: Option<TexelFormat>,
}

impl DataType {
    /// Reads `float`, `vec3<int32>`, `mat2x4<double>` or the name of an image format.
    pub(crate) fn from_name(
        name: &str,
        rule: LayoutRule,
        matrix_stride: Option<usize>,
    ) -> Option<Self> {
        let Some((shape, element)) = name.strip_suffix('>').and_then(|name| name.split_once('<'))
        else {
            let scalar = Scalar::from_name(name).map(|scalar| Self::vector(scalar, 1));
            return scalar.or_else(|| TexelFormat::from_name(name).map(Self::of_texel));
        };
        let scalar = Scalar::from_name(element)?;
        let count = |digit: &str| digit.parse().ok().filter(|count| (2..=4).contains(count));
        if let Some(rows) = shape.strip_prefix("vec") {
            return Some(Self::vector(scalar, count(rows)?));
        }
        let (columns, rows) = shape.strip_prefix("mat")?.split_once('x')?;
        Self::vector(scalar, count(rows)?).array(count(columns)?, rule, matrix_stride)
    }

    fn vector(scalar: Scalar, count: usize) -> Self {
        Self {
            fields: (0..count)
                .map(|index| Field { offset: index * scalar.bytes, scalar })
                .collect(),
            size: count * scalar.bytes,
            alignment: count.next_power_of_two() * scalar.bytes,
            texel: Some(TexelFormat::of_vector(scalar, count)),
        }
    }

    pub(crate) fn of_texel(format: TexelFormat) -> Self {
        let mut ty = Self { alignment: 1, ..Self::default() };
        if format.packed {
            ty.push(Scalar { kind: Kind::Unsigned, bytes: format.bytes() });
        } else {
            format.components.iter().for_each(|component| ty.push(component.scalar()));
        }
        // Amber takes red, green and blue for a `vec3`, and pads them likewise.
        if !format.packed && format.components.iter().map(|c| c.letter).eq("RGB".chars()) {
            ty.alignment = 4 * ty.fields[0].scalar.bytes;
        }
        Self { texel: Some(format), ..ty }
    }

    fn push(&mut self, scalar: Scalar) {
        self.fields.push(Field { offset: self.size, scalar });
        self.size += scalar.bytes;
    }

    /// The bytes from one element of a buffer to the next.
    pub(crate) fn stride(&self) -> usize {
        self.size.next_multiple_of(self.alignment)
    }

    /// This type as the element of an array without a size.
    pub(crate) fn in_array(self, rule: LayoutRule) -> Self {
        Self { alignment: rule.aggregate(self.alignment), ..self }
    }

    /// An array of `count` values, unless they do not fit in the given stride.
    pub(crate) fn array(
        self,
        count: usize,
        rule: LayoutRule,
        stride: Option<usize>,
    ) -> Option<Self> {
        let element = self.in_array(rule);
        let stride = stride.unwrap_or(element.stride());
        let fields = (0..count).flat_map(|index| element.fields_at(index * stride)).collect();
        let array =
            Self { fields, size: count * stride, alignment: element.alignment, texel: None };
        (stride >= element.size).then_some(array)
    }

    /// Adds a member to a structure, unless the given offset lies within those before it.
    pub(crate) fn append(&mut self, member: &Self, offset: Option<usize>) -> Option<()> {
        let offset = offset.unwrap_or(self.size.next_multiple_of(member.alignment));
        (offset >= self.size).then(|| {
            self.fields.extend(member.fields_at(offset));
            self.size = offset + member.size;
            self.alignment = self.alignment.max(member.alignment);
        })
    }

    /// Ends a structure, unless its members do not fit in the given stride.
    pub(crate) fn close(self, rule: LayoutRule, stride: Option<usize>) -> Option<Self> {
        let ty = self.in_array(rule);
        match stride {
            None => Some(Self { size: ty.stride(), ..ty }),
            Some(size) if size < ty.size => None,
            // The stride stands as given, even where the rules would round it up.
            Some(size) => {
                Some(Self { size, alignment: ty.alignment.min(1 << size.trailing_zeros()), ..ty })
            }
        }
    }

    fn fields_at(&self, base: usize) -> impl Iterator<Item = Field> {
        self.fields.iter().map(move |field| Field { offset: base + field.offset, ..*field })
    }

    /// The numbers of a buffer of this type, without end.
    pub(crate) fn buffer_fields(&self) -> impl Iterator<Item = Field> {
        let stride = self.stride();
        (0..).flat_map(move |element| self.fields_at(element * stride))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(name: &str, rule: LayoutRule) -> (Vec<usize>, usize) {
        let ty = DataType::from_name(name, rule, None).unwrap();
        (ty.fields.iter().map(|field| field.offset).collect(), ty.stride())
    }

    #[test]
    fn padding_follows_the_layout_rule() {
        assert_eq!(layout("vec3<float>", LayoutRule::Std430), (vec![0, 4, 8], 16));
        assert_eq!(layout("mat2x2<float>", LayoutRule::Std430), (vec![0, 4, 8, 12], 16));
        assert_eq!(layout("mat2x2<float>", LayoutRule::Std140), (vec![0, 4, 16, 20], 32));
        assert_eq!(layout("R8G8_SNORM", LayoutRule::Std140), (vec![0, 1], 2));
    }
}
