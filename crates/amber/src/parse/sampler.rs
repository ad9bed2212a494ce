//! `SAMPLER`.

use lanefold_runtime::{AddressMode, BorderColor, Filter, Sampler};

use super::Parser;
use super::state::COMPARE_OPS;
use crate::error::Result;

const FILTERS: [(&str, Filter); 2] = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];

const ADDRESS_MODES: [(&str, AddressMode); 6] = [
    ("repeat", AddressMode::Repeat),
    ("mirrored_repeat", AddressMode::Mirror),
    ("clamp_to_edge", AddressMode::ClampToEdge),
    ("clamp_to_border", AddressMode::ClampToBorder),
    ("mirror_clamp_to_edge", AddressMode::MirrorOnceToEdge),
    ("mirrored_clamp_to_edge", AddressMode::MirrorOnceToEdge),
];

/// The hardware makes a border an integer or a float according to the image.
const BORDER_COLORS: [(&str, BorderColor); 6] = [
    ("float_transparent_black", BorderColor::TransparentBlack),
    ("int_transparent_black", BorderColor::TransparentBlack),
    ("float_opaque_black", BorderColor::OpaqueBlack),
    ("int_opaque_black", BorderColor::OpaqueBlack),
    ("float_opaque_white", BorderColor::OpaqueWhite),
    ("int_opaque_white", BorderColor::OpaqueWhite),
];

impl Parser<'_> {
    pub(super) fn sampler(&mut self) -> Result<()> {
        let lexer = &mut self.lexer;
        let name = lexer.token("a name")?;
        let mut sampler = Sampler::default();
        sampler.lod_range = [0.0, 1.0];
        while let Some(token) = lexer.next() {
            let [u, v, w] = &mut sampler.address_modes;
            match token.text {
                "MAG_FILTER" => sampler.mag_filter = lexer.choice("filter", &FILTERS)?,
                "MIN_FILTER" => sampler.min_filter = lexer.choice("filter", &FILTERS)?,
                "MIP_FILTER" => sampler.mip_filter = lexer.choice("filter", &FILTERS)?,
                "ADDRESS_MODE_U" => *u = lexer.choice("address mode", &ADDRESS_MODES)?,
                "ADDRESS_MODE_V" => *v = lexer.choice("address mode", &ADDRESS_MODES)?,
                "ADDRESS_MODE_W" => *w = lexer.choice("address mode", &ADDRESS_MODES)?,
                "BORDER_COLOR" => {
                    sampler.border_color = lexer.choice("border colour", &BORDER_COLORS)?
                }
                "MIN_LOD" => sampler.lod_range[0] = lexer.float()?,
                "MAX_LOD" => sampler.lod_range[1] = lexer.float()?,
                "LOD_BIAS" => sampler.lod_bias = lexer.float()?,
                "NORMALIZED_COORDS" => sampler.unnormalized = false,
                "UNNORMALIZED_COORDS" => {
                    (sampler.unnormalized, sampler.lod_range) = (true, [0.0; 2])
                }
                // In hardware it is the instruction that asks for the comparison.
                "COMPARE" => _ = lexer.switch()?,
                "COMPARE_OP" => sampler.compare_op = lexer.choice("comparison", &COMPARE_OPS)?,
                _ => return Err(token.unsupported("sampler setting")),
            }
        }
        self.samplers.declare(name, self.script.samplers.push(sampler))
    }
}
