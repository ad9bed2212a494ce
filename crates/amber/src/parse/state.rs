//! A pipeline's fixed-function settings: `VIEWPORT`, `DEPTH`, `STENCIL` and `BLEND`.

use lanefold_runtime::{
    BlendEquation, BlendFactor, BlendOp, CompareOp, DepthState, PolygonMode, StencilOp,
    StencilState, Viewport,
};

use super::lexer::{Lexer, Token};
use crate::error::Result;

pub(super) const COMPARE_OPS: [(&str, CompareOp); 8] = [
    ("never", CompareOp::Never),
    ("less", CompareOp::Less),
    ("equal", CompareOp::Equal),
    ("less_or_equal", CompareOp::LessOrEqual),
    ("greater", CompareOp::Greater),
    ("not_equal", CompareOp::NotEqual),
    ("greater_or_equal", CompareOp::GreaterOrEqual),
    ("always", CompareOp::Always),
];

pub(super) const POLYGON_MODES: [(&str, PolygonMode); 3] =
    [("fill", PolygonMode::Fill), ("line", PolygonMode::Line), ("point", PolygonMode::Point)];

const STENCIL_OPS: [(&str, StencilOp); 8] = [
    ("keep", StencilOp::Keep),
    ("zero", StencilOp::Zero),
    ("replace", StencilOp::Replace),
    ("increment_and_clamp", StencilOp::IncrementAndClamp),
    ("decrement_and_clamp", StencilOp::DecrementAndClamp),
    ("invert", StencilOp::Invert),
    ("increment_and_wrap", StencilOp::IncrementAndWrap),
    ("decrement_and_wrap", StencilOp::DecrementAndWrap),
];

const FACES: [(&str, &[usize]); 3] = [("front", &[0]), ("back", &[1]), ("front_and_back", &[0, 1])];

/// A script cannot set the blend constants, so they are zero.
const BLEND_FACTORS: [(&str, BlendFactor); 19] = [
    ("zero", BlendFactor::Zero),
    ("one", BlendFactor::One),
    ("src_color", BlendFactor::SrcColor),
    ("one_minus_src_color", BlendFactor::OneMinusSrcColor),
    ("dst_color", BlendFactor::DstColor),
    ("one_minus_dst_color", BlendFactor::OneMinusDstColor),
    ("src_alpha", BlendFactor::SrcAlpha),
    ("one_minus_src_alpha", BlendFactor::OneMinusSrcAlpha),
    ("dst_alpha", BlendFactor::DstAlpha),
    ("one_minus_dst_alpha", BlendFactor::OneMinusDstAlpha),
    ("src_alpha_saturate", BlendFactor::SrcAlphaSaturate),
    ("src1_color", BlendFactor::Src1Color),
    ("one_minus_src1_color", BlendFactor::OneMinusSrc1Color),
    ("src1_alpha", BlendFactor::Src1Alpha),
    ("one_minus_src1_alpha", BlendFactor::OneMinusSrc1Alpha),
    ("constant_color", BlendFactor::ConstantColor),
    ("one_minus_constant_color", BlendFactor::OneMinusConstantColor),
    ("constant_alpha", BlendFactor::ConstantAlpha),
    ("one_minus_constant_alpha", BlendFactor::OneMinusConstantAlpha),
];

/// Amber spells subtraction with an extra letter.
const BLEND_OPS: [(&str, BlendOp); 7] = [
    ("add", BlendOp::Add),
    ("subtract", BlendOp::Subtract),
    ("substract", BlendOp::Subtract),
    ("reverse_subtract", BlendOp::ReverseSubtract),
    ("reverse_substract", BlendOp::ReverseSubtract),
    ("min", BlendOp::Min),
    ("max", BlendOp::Max),
];

pub(super) fn viewport(lexer: &mut Lexer<'_>) -> Result<Viewport> {
    let origin = lexer.pair(Lexer::float)?;
    lexer.keyword("SIZE")?;
    let mut viewport = Viewport::new(origin, lexer.pair(Lexer::float)?);
    while let Some(token) = lexer.next() {
        let end = token.choose("viewport setting", &[("MIN_DEPTH", 0), ("MAX_DEPTH", 1)])?;
        viewport.depth_range[end] = lexer.float()?;
    }
    Ok(viewport)
}

pub(super) fn depth(
    lexer: &mut Lexer<'_>,
    opener: Token<'_>,
    depth: &mut DepthState,
) -> Result<()> {
    let labelled = |lexer: &mut Lexer<'_>, label| lexer.keyword(label).and_then(|()| lexer.float());
    let mut enabled = depth.test.is_some();
    let mut compare = depth.test.unwrap_or(CompareOp::Always);
    while let Some(token) = lexer.next_in_block(opener)? {
        match token.text {
            "TEST" => enabled = lexer.switch()?,
            "WRITE" => depth.write = lexer.switch()?,
            "CLAMP" => depth.clamp = lexer.switch()?,
            "COMPARE_OP" => compare = lexer.choice("comparison", &COMPARE_OPS)?,
            // The language has no way to turn the bounds test on.
            "BOUNDS" => _ = (labelled(lexer, "min")?, labelled(lexer, "max")?),
            "BIAS" => {
                depth.constant_bias = labelled(lexer, "constant")?;
                depth.bias_clamp = labelled(lexer, "clamp")?;
                depth.slope_bias = labelled(lexer, "slope")?;
            }
            _ => return Err(token.unsupported("depth setting")),
        }
    }
    depth.test = enabled.then_some(compare);
    Ok(())
}

/// Reads a `STENCIL` block into the faces that it names, and says whether it switches the test.
pub(super) fn stencil(
    lexer: &mut Lexer<'_>,
    opener: Token<'_>,
    faces: &mut [StencilState; 2],
) -> Result<Option<bool>> {
    let named = lexer.choice("face", &FACES)?;
    let mut enabled = None;
    while let Some(token) = lexer.next_in_block(opener)? {
        if token.text == "TEST" {
            enabled = Some(lexer.switch()?);
            continue;
        }
        let value = lexer.clone();
        for &face in named {
            *lexer = value.clone();
            stencil_setting(lexer, token, &mut faces[face])?;
        }
    }
    Ok(enabled)
}

/// Masks and references have 32 bits, of which an attachment uses the lowest eight.
fn stencil_setting(lexer: &mut Lexer<'_>, token: Token<'_>, face: &mut StencilState) -> Result<()> {
    match token.text {
        "FAIL_OP" => face.on_fail = lexer.choice("stencil operation", &STENCIL_OPS)?,
        "PASS_OP" => face.on_pass = lexer.choice("stencil operation", &STENCIL_OPS)?,
        "DEPTH_FAIL_OP" => face.on_depth_fail = lexer.choice("stencil operation", &STENCIL_OPS)?,
        "COMPARE_OP" => face.compare = lexer.choice("comparison", &COMPARE_OPS)?,
        "COMPARE_MASK" => face.compare_mask = lexer.integer()? as u8,
        "WRITE_MASK" => face.write_mask = lexer.integer()? as u8,
        "REFERENCE" => face.reference = lexer.integer()? as u8,
        _ => return Err(token.unsupported("stencil setting")),
    }
    Ok(())
}

pub(super) fn blend(
    lexer: &mut Lexer<'_>,
    opener: Token<'_>,
    [color, alpha]: &mut [BlendEquation; 2],
) -> Result<()> {
    while let Some(token) = lexer.next_in_block(opener)? {
        let equation = if token.text.contains("ALPHA") { &mut *alpha } else { &mut *color };
        match token.text {
            "SRC_COLOR_FACTOR" | "SRC_ALPHA_FACTOR" => {
                equation.source = lexer.choice("blend factor", &BLEND_FACTORS)?;
            }
            "DST_COLOR_FACTOR" | "DST_ALPHA_FACTOR" => {
                equation.destination = lexer.choice("blend factor", &BLEND_FACTORS)?;
            }
            "COLOR_OP" | "ALPHA_OP" => equation.op = lexer.choice("blend operation", &BLEND_OPS)?,
            _ => return Err(token.unsupported("blend setting")),
        }
    }
    Ok(())
}
