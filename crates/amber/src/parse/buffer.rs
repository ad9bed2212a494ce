//! `STRUCT`, `BUFFER` and `IMAGE`.

use lanefold_runtime::{ImageInfo, ViewType};

use super::Parser;
use super::lexer::{Lexer, Token};
use crate::data_type::{DataType, LayoutRule};
use crate::error::Result;
use crate::limits;
use crate::script::{Buffer, BufferId, ImageShape};

const SAMPLE_COUNTS: [(&str, u32); 4] = [("1", 1), ("2", 2), ("4", 4), ("8", 8)];

impl<'a> Parser<'a> {
    pub(super) fn structure(&mut self, opener: Token<'a>) -> Result<()> {
        let name = self.lexer.token("a name")?;
        let stride = size_option(&mut self.lexer, "STRIDE")?;
        self.lexer.end_line()?;
        let mut layouts = LayoutRule::ALL.map(|_| DataType::default());
        while let Some(ty) = self.lexer.next_in_block(opener)? {
            self.member(ty, &mut layouts)?;
        }
        for (layout, rule) in layouts.iter_mut().zip(LayoutRule::ALL) {
            let members = Some(std::mem::take(layout)).filter(|members| members.size > 0);
            *layout = members.and_then(|members| members.close(rule, stride)).ok_or_else(|| {
                name.position.error("a structure needs members, and they must fit in its stride")
            })?;
        }
        self.structs.declare(name, layouts)
    }

    fn member(&mut self, ty: Token<'a>, layouts: &mut [DataType; 2]) -> Result<()> {
        self.lexer.token("the member's name")?;
        let [mut offset, mut array_stride, mut matrix_stride] = [None; 3];
        while let Some(token) = self.lexer.peek() {
            let setting = match token.text {
                "OFFSET" => &mut offset,
                "ARRAY_STRIDE" => &mut array_stride,
                "MATRIX_STRIDE" => &mut matrix_stride,
                _ => return Err(token.unsupported("member setting")),
            };
            *setting = size_option(&mut self.lexer, token.text)?;
        }
        for (layout, rule) in layouts.iter_mut().zip(LayoutRule::ALL) {
            let member = self.data_type(ty, rule, array_stride, matrix_stride)?;
            let fits =
                layout.append(&member, offset).filter(|()| layout.size <= limits::BUFFER_BYTES);
            fits.ok_or_else(|| ty.position.error("this member overlaps another, or is too large"))?;
        }
        Ok(())
    }

    /// Lays out the type that `token` names, which may end in `[]` or `[count]`.
    fn data_type(
        &mut self,
        token: Token<'a>,
        rule: LayoutRule,
        array_stride: Option<usize>,
        matrix_stride: Option<usize>,
    ) -> Result<DataType> {
        let array = token.text.strip_suffix(']').and_then(|text| text.split_once('['));
        let name = array.map_or(token.text, |(name, _)| name);
        let declared = self.structs.get(name).map(|layouts| layouts[rule as usize].clone());
        let element = declared.or_else(|| DataType::from_name(name, rule, matrix_stride));
        let element = element.ok_or_else(|| token.unsupported("data type"))?;
        let count = match array {
            None | Some((_, "")) => None,
            Some((_, count)) => {
                let count = count.parse().ok().filter(|&count: &usize| count > 0);
                Some(count.ok_or_else(|| token.unexpected("an array of one element or more"))?)
            }
        };
        let scalars = element.fields.len().saturating_mul(count.unwrap_or(1));
        self.struct_scalars = self.struct_scalars.saturating_add(scalars);
        if self.struct_scalars > limits::STRUCT_SCALARS {
            let limit = limits::STRUCT_SCALARS;
            return Err(token.position.error(format!("types may hold {limit} numbers at most")));
        }
        match count {
            Some(count) => element
                .array(count, rule, array_stride)
                .ok_or_else(|| token.position.error("the array's stride is less than its element")),
            None if array.is_some() => Ok(element.in_array(rule)),
            None => Ok(element),
        }
    }

    pub(super) fn buffer(&mut self) -> Result<()> {
        let name = self.lexer.token("a name")?;
        self.buffer_body(name, ImageShape::NONE)
    }

    pub(super) fn image(&mut self) -> Result<()> {
        let name = self.lexer.token("a name")?;
        self.buffer_body(name, ImageShape { extent: Some([1; 3]), ..ImageShape::NONE })
    }

    /// Buffers and images take the same settings, in any order, and then their contents.
    fn buffer_body(&mut self, name: Token<'a>, mut shape: ImageShape) -> Result<()> {
        let lexer = &mut self.lexer;
        let (mut ty, mut rule, mut size, mut contents) = (None, LayoutRule::Std430, None, None);
        while contents.is_none()
            && let Some(token) = lexer.next()
        {
            match token.text {
                "DATA_TYPE" | "FORMAT" => ty = Some(lexer.token("a type")?),
                "STD140" => rule = LayoutRule::Std140,
                "STD430" => rule = LayoutRule::Std430,
                "SIZE" => size = Some(lexer.integer()? as usize),
                "DIM_1D" => shape.ty = ViewType::D1,
                "DIM_2D" => shape.ty = ViewType::D2,
                "DIM_3D" => shape.ty = ViewType::D3,
                "DIM_CUBE" => shape.ty = ViewType::Cube,
                "LAYERS" => shape.array = Some(lexer.integer_in(1..=limits::LAYERS)?),
                "WIDTH" => shape.extent.get_or_insert([1; 3])[0] = extent(lexer)?,
                "HEIGHT" => shape.extent.get_or_insert([1; 3])[1] = extent(lexer)?,
                "DEPTH" => {
                    shape.extent.get_or_insert([1; 3])[2] =
                        lexer.integer_in(1..=ImageInfo::MAX_LAYERS)?
                }
                "MIP_LEVELS" => shape.levels = lexer.integer_in(1..=limits::EXTENT.ilog2() + 1)?,
                "SAMPLES" => shape.samples = lexer.choice("sample count", &SAMPLE_COUNTS)?,
                "DATA" | "FILL" | "SERIES_FROM" | "FILE" => contents = Some(token),
                _ => return Err(token.unsupported("buffer setting")),
            }
        }
        shape.check().map_err(|error| name.position.error(error))?;
        let ty = ty.ok_or_else(|| name.position.error("a buffer needs a DATA_TYPE or a FORMAT"))?;
        let ty = self.data_type(ty, rule, None, None)?;
        let id = self.declare_buffer(name, ty, shape)?;
        self.resize(id, size.unwrap_or(shape.elements(0)), shape.extent)?;
        contents.map_or(Ok(()), |token| self.contents(token, id))
    }

    pub(super) fn declare_buffer(
        &mut self,
        name: Token<'a>,
        ty: DataType,
        shape: ImageShape,
    ) -> Result<BufferId> {
        let (position, shape) = (name.position, ImageShape { extent: None, ..shape });
        let buffer = Buffer {
            name: name.text.into(),
            position,
            ty,
            data: vec![],
            elements: 0,
            shape,
            pointers: vec![],
        };
        let id = self.script.buffers.push(buffer);
        self.buffers.declare(name, id).map(|()| id)
    }
}

pub(super) fn extent(lexer: &mut Lexer<'_>) -> Result<u32> {
    lexer.integer_in(1..=limits::EXTENT)
}

fn size_option(lexer: &mut Lexer<'_>, keyword: &str) -> Result<Option<usize>> {
    let size = lexer.eat(keyword).then(|| lexer.integer_in(0..=limits::BUFFER_BYTES as u32));
    Ok(size.transpose()?.map(|size| size as usize))
}
