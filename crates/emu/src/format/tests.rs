//! Holds the codec against a plain definition of each conversion, and against known values.

use fastrand::Rng;
use half::f16;
use lanefold_isa::Generation;
use lanefold_isa::descriptor::DataFormat::{self, *};
use lanefold_isa::descriptor::NumberFormat::{self, *};
use lanefold_isa::descriptor::{Channel, Format, ImageDescriptor, ImageField, Swizzle};

use super::{BlockCache, Codec, Texel, decompress, srgb};

/// Every format that an image can have.
pub(crate) fn all_formats() -> Vec<Format> {
    let blank = ImageDescriptor::from_words(Generation::Gfx10, [0; 8]);
    (0..256).filter_map(|code| blank.with(ImageField::Format, code).format()).collect()
}

fn codec(data: DataFormat, number: NumberFormat) -> Codec {
    Codec::new(Format::new(data, number), Swizzle::natural(data))
}

fn store(data: DataFormat, number: NumberFormat, texel: Texel) -> u32 {
    codec(data, number).encode_texel(&texel)[0]
}

fn load(data: DataFormat, number: NumberFormat, element: u128) -> Vec<[f32; 4]> {
    let texels = codec(data, number).decode(&element.to_le_bytes()[..data.bytes() as usize]);
    texels.into_iter().map(|texel| texel.map(f32::from_bits)).collect()
}

fn ones(bits: u32) -> u32 {
    u32::MAX >> (u32::BITS - bits)
}

fn widen(number: NumberFormat, field: u32, bits: u32) -> u32 {
    let signed = (field << (u32::BITS - bits)) as i32 >> (u32::BITS - bits);
    let float = match number {
        Srgb => srgb::to_linear(field as u8),
        Unorm => field as f32 / ones(bits) as f32,
        Snorm => (signed as f32 / (ones(bits) >> 1) as f32).max(-1.0),
        Uscaled => field as f32,
        Sscaled => signed as f32,
        Sint => return signed as u32,
        Float if bits < 32 => {
            f16::from_bits((field << 15_u32.saturating_sub(bits)) as u16).to_f32()
        }
        _ => return field,
    };
    float.to_bits()
}

fn narrow(number: NumberFormat, value: u32, bits: u32) -> u32 {
    let (float, max, max_signed) = (f32::from_bits(value), ones(bits), (ones(bits) >> 1) as i32);
    let signed = |value: i32| value.clamp(!max_signed, max_signed) as u32 & max;
    let fraction = if float.is_nan() { 0.0 } else { float.clamp(0.0, 1.0) };
    match number {
        Srgb => srgb::from_linear(fraction),
        Unorm if bits > 16 => (f64::from(fraction) * f64::from(max)).round_ties_even() as u32,
        Unorm => (fraction * max as f32).round_ties_even() as u32,
        Snorm => signed((float.clamp(-1.0, 1.0) * max_signed as f32).round_ties_even() as i32),
        Uscaled => (float as u32).min(max),
        Sscaled => signed(float as i32),
        Sint => signed(value as i32),
        Float if bits == 16 => f16::from_f32(float).to_bits().into(),
        Float if bits < 16 && float.is_nan() => max,
        // The greatest that is not above the value.
        Float if bits < 16 => {
            (0..=max).rfind(|&it| f32::from_bits(widen(Float, it, bits)) <= float).unwrap_or(0)
        }
        _ => value.min(max),
    }
}

#[test]
fn lanes_convert_as_each_component_is_defined() {
    let mut rng = Rng::with_seed(0);
    let has_fields = |format: &Format| !format.data().is_compressed() && format.data() != D5_9_9_9;
    for format in all_formats().into_iter().filter(has_fields) {
        let (data, codec) = (format.data(), codec(format.data(), format.number()));
        let value = |rng: &mut Rng| match rng.u8(..5) {
            0 => rng.u32(..),
            1 => rng.i32(-300..300) as u32,
            2 => (rng.i32(-70_000..70_000) as f32 / 4.0).to_bits(),
            3 => {
                [f32::NAN, f32::INFINITY, -f32::INFINITY, -0.0, 1.0, 1e-7][rng.usize(..6)].to_bits()
            }
            _ => (rng.f32() * 2.2 - 1.1).to_bits(),
        };
        let texels = Vec::from_iter((0..200).map(|_| [(); 4].map(|()| value(&mut rng))));
        let noise = Vec::from_iter((0..texels.len() * codec.bytes).map(|_| rng.u8(..)));
        let (encoded, decoded) = (codec.encode(&texels).unwrap(), codec.decode(&noise));
        let mut shift = 0;
        for (index, &bits) in data.widths()[..data.components()].iter().enumerate() {
            let number =
                if format.number() == Srgb && index == 3 { Unorm } else { format.number() };
            let field = |bytes: &[u8], texel: usize| {
                let element = bytes[texel * codec.bytes..][..codec.bytes].iter();
                (element.rfold(0, |sum, &byte| sum << 8 | u128::from(byte)) >> shift) as u32
                    & ones(bits.into())
            };
            for (at, texel) in texels.iter().enumerate() {
                let expected = narrow(number, texel[index], bits.into());
                assert_eq!(field(&encoded, at), expected, "{format:?} {:#x}", texel[index]);
                assert_eq!(
                    decoded[at][index],
                    widen(number, field(&noise, at), bits.into()),
                    "{format:?}"
                );
            }
            shift += bits;
        }
    }
}

#[test]
fn every_byte_is_its_exact_fraction() {
    for byte in 0..=255 {
        assert_eq!(load(D8, Unorm, byte)[0][0], byte as f32 / 255.0);
    }
}

#[test]
fn the_srgb_table_follows_the_curve() {
    for value in (0..=1f32.to_bits()).step_by(9973).map(f32::from_bits) {
        assert_eq!(srgb::Encoder::get().encode(value), srgb::from_linear(value), "{value}");
    }
}

#[test]
fn the_srgb_curve_spares_alpha_wherever_the_swizzle_puts_it() {
    let swizzle = Swizzle::new([Channel::W, Channel::Z, Channel::Y, Channel::X]);
    let texel = Codec::new(Format::new(D8_8_8_8, Srgb), swizzle).decode(&[188, 0, 0, 51])[0];
    assert_eq!(f32::from_bits(texel[0]), 0.2);
    assert!((f32::from_bits(texel[3]) - 0.502_886).abs() < 1e-6);
}

#[test]
fn stores_round_and_clamp() {
    let floats = [0.5, -3.0, f32::NAN, 7.0].map(f32::to_bits);
    assert_eq!(store(D8_8_8_8, Unorm, floats), 0xff00_0080);
    assert_eq!(store(D8_8_8_8, Snorm, floats), 0x7f00_8140);
    assert_eq!(store(D8_8_8_8, Srgb, floats), 0xff00_00bc);
    assert_eq!(store(D10_11_11, Float, floats), 0xffc0_0380);
    assert_eq!(store(D8_24, Unorm, floats), 0x0080_0000);
    assert_eq!(store(D2_10_10_10, Sint, [5, -600_i32 as u32, 600, 1]), 0x5ff8_0005);
}

#[test]
fn every_short_texel_survives_a_load_and_a_store() {
    let bytes = Vec::from_iter((0..=u16::MAX).step_by(7).flat_map(u16::to_le_bytes));
    for (data, number) in [(D5_6_5, Unorm), (D16, Unorm), (D8_8, Srgb), (D8_8, Sint), (D8_8, Uint)]
    {
        let codec = codec(data, number);
        assert!(codec.encode(&codec.decode(&bytes)).unwrap() == bytes, "{data:?} {number:?}");
    }
}

#[test]
fn a_depth_of_24_bits_survives_a_load_and_a_store() {
    let bytes = Vec::from_iter((0..1_u32 << 24).rev().step_by(4099).flat_map(u32::to_le_bytes));
    let codec = codec(D8_24, Unorm);
    assert!(codec.encode(&codec.decode(&bytes)).unwrap() == bytes);
    assert_eq!(load(D8_24, Unorm, 0x12ff_ffff), [[1.0, 0.0, 0.0, 1.0]]);
}

#[test]
fn three_mantissas_share_an_exponent() {
    let word = |[red, green, blue]: [u32; 3], exponent: u32| {
        red | green << 9 | blue << 18 | exponent << 27
    };
    let store = |[red, green, blue]: [f32; 3]| {
        store(D5_9_9_9, Float, [red, green, blue, 0.0].map(f32::to_bits))
    };
    assert_eq!(
        load(D5_9_9_9, Float, word([256, 1, 511], 16).into()),
        [[1.0, 1.0 / 256.0, 511.0 / 256.0, 1.0]]
    );
    assert_eq!(store([1.0, 0.5, 1.0 / 512.0]), word([256, 128, 1], 16));
    // Rounding up takes the next exponent.
    assert_eq!(store([1.999, 1.0, 0.0]), word([256, 128, 0], 17));
    assert_eq!(store([f32::INFINITY, -1.0, f32::NAN]), word([511, 0, 0], 31));
    assert_eq!(store([3.0 / (1 << 24) as f32, 0.0, 0.0]), word([3, 0, 0], 0));
}

/// The first four texels of these colour blocks have the indices 0 to 3.
#[test]
fn colour_blocks_interpolate_their_endpoints() {
    let (red_to_blue, blue_to_red) = (0xe4_001f_f800, 0xe4_f800_001f);
    let thirds = [[255, 0, 0, 255], [0, 0, 255, 255], [170, 0, 85, 255], [85, 0, 170, 255]];
    let bytes = |data, block| {
        Vec::from_iter(
            load(data, Unorm, block)[..4].iter().map(|it| it.map(|it| (it * 255.0) as u8)),
        )
    };
    assert_eq!(bytes(Bc1, red_to_blue), thirds);
    // With its endpoints in this order BC1 has a midpoint and a hole, which BC2 and BC3 never have.
    assert_eq!(bytes(Bc1, blue_to_red)[2..], [[128, 0, 128, 255], [0; 4]]);
    assert_eq!(bytes(Bc2, blue_to_red << 64 | 0x3000)[3], [170, 0, 85, 51]);
    assert_eq!(bytes(Bc3, blue_to_red << 64 | 0o2000 << 16 | 70)[3], [170, 0, 85, 60]);
    assert_eq!(load(Bc1, Srgb, red_to_blue)[2][0], srgb::to_linear(170));
}

#[test]
fn channel_blocks_interpolate_finely() {
    let indices = 0o7620 << 16;
    let first = |texels: Vec<[f32; 4]>, channel: usize| [0, 1, 2, 3].map(|at| texels[at][channel]);
    assert_eq!(
        first(load(Bc4, Unorm, indices | 0x00ff), 0),
        [1.0, 6.0 / 7.0, 2.0 / 7.0, 1.0 / 7.0]
    );
    assert_eq!(first(load(Bc5, Snorm, (indices | 0x7f80) << 64), 1), [-1.0, -0.6, -1.0, 1.0]);
}

#[test]
fn bptc_blocks_give_their_endpoints() {
    // Mode 6: the first endpoint has 7 bits of each channel, and a low bit for all.
    let block = 1 << 6 | 127 << 7 | 25 << 21 | 127 << 49 | 1 << 63;
    assert_eq!(load(Bc7, Unorm, block), [[1.0, 0.2, 1.0 / 255.0, 1.0]; 16]);
    // Mode 3: the first endpoint has 10 bits of each channel.
    assert_eq!(load(Bc6, Unorm, 3 | 1023 << 5), [[65504.0, 0.0, 0.0, 1.0]; 16]);
    assert_eq!(load(Bc6, Snorm, 3 | 513 << 15), [[0.0, -65504.0, 0.0, 1.0]; 16]);
    assert_eq!(codec(Bc7, Unorm).encode(&[[0; 4]]), None);
}

#[test]
fn any_block_decompresses_and_none_is_stale() {
    let (mut rng, mut cache) = (Rng::with_seed(0), BlockCache::default());
    let formats = Vec::from_iter(all_formats().into_iter().filter(|it| it.data().is_compressed()));
    for _ in 0..1000 {
        let block = [(); 4].map(|()| rng.u32(..));
        for &format in &formats {
            let expected = decompress(format, block).map(|[low, high, ..]| [low, high]);
            assert_eq!(*cache.texels(format, block), expected);
        }
    }
}
