// Conversions and dot products of bfloat16 and of 8-bit floats, and arithmetic on packed singles.
// Where the chip has no built-in, and on the host, plain code does the same.
#include "kernel.h"

#if defined(__gfx942__) || defined(__gfx950__) || defined(__GFX12__)
#define FLOAT8
#endif
// The bias of gfx942 is one higher, so its numbers are half as large.
#ifdef __gfx942__
#define SCALE 2.0f
#else
#define SCALE 1.0f
#endif

typedef float float2 __attribute__((ext_vector_type(2)));
typedef _Float16 half2 __attribute__((ext_vector_type(2)));
typedef short short2 __attribute__((ext_vector_type(2)));

// A byte that is a number other than zero in every format.
INLINE uint tame(uint word) { return word & 0xbfbfbfbf | 0x01010101; }

INLINE float widen(uint byte, int fraction_bits) {
    int exponent = (byte & 0x7f) >> fraction_bits, steps = byte & (1 << fraction_bits) - 1;
    int bias = (1 << 6 - fraction_bits) - 1, power = (exponent ? exponent : 1) - bias - fraction_bits;
    float value = (steps + (exponent ? 1 << fraction_bits : 0)) * bits_as(float, (uint)(127 + power) << 23);
    return byte & 0x80 ? -value : value;
}

// The nearest byte, by search. The magnitude lies well within the range.
INLINE uint narrow(float value, int fraction_bits) {
    float magnitude = __builtin_fabsf(value);
    uint byte = 1;
    while (widen(byte + 1, fraction_bits) <= magnitude) byte++;
    float middle = (widen(byte, fraction_bits) + widen(byte + 1, fraction_bits)) / 2;
    return byte + (magnitude > middle || magnitude == middle && byte % 2) | (value < 0) << 7;
}

RUN {
    uint bytes = tame(input(0));
    // From 2^-8 to 2^7, with few enough bits for ties.
    float x = bits_as(float, (input(1) & 0x87fe0000) + 0x3b800000);
    float y = bits_as(float, (input(2) & 0x87fffff0) + 0x3b800000);
#ifdef FLOAT8
    result(0) = float_bits(__builtin_amdgcn_cvt_f32_fp8(bytes, 0) * SCALE);
    result(1) = float_bits(__builtin_amdgcn_cvt_f32_fp8(bytes, 1) * SCALE);
    result(2) = float_bits(__builtin_amdgcn_cvt_f32_bf8(bytes, 2) * SCALE);
    float2 pair = __builtin_amdgcn_cvt_pk_f32_fp8(bytes, true) * SCALE;
    result(3) = float_bits(pair.x), result(4) = float_bits(pair.y);
    result(5) = __builtin_amdgcn_cvt_pk_fp8_f32(x / SCALE, y / SCALE, bytes, false);
    result(6) = __builtin_amdgcn_cvt_pk_bf8_f32(x / SCALE, y / SCALE, bytes, true);
#else
    result(0) = float_bits(widen(bytes, 3));
    result(1) = float_bits(widen(bytes >> 8, 3));
    result(2) = float_bits(widen(bytes >> 16, 2));
    result(3) = float_bits(widen(bytes >> 16, 3)), result(4) = float_bits(widen(bytes >> 24, 3));
    result(5) = bytes & 0xffff0000 | narrow(y, 3) << 8 | narrow(x, 3);
    result(6) = bytes & 0xffff | narrow(y, 2) << 24 | narrow(x, 2) << 16;
#endif

    int a = input(3) % 16, b = input(4) % 16, c = input(5) % 16, d = input(6) % 16;
#if defined(__GFX11__) || defined(__GFX12__)
#define BFLOAT(value) (short)(bits_as(uint, (float)(value)) >> 16)
    short2 first = {BFLOAT(a), BFLOAT(b)}, second = {BFLOAT(c), BFLOAT(d)};
    result(7) = __builtin_amdgcn_fdot2_f32_bf16(first, second, 3.0f, false);
#else
    result(7) = a * c + b * d + 3;
#endif

    uint bits = bits_as(uint, y);
#ifdef __gfx950__
    result(8) = bits_as(ushort, (__bf16)y);
#else
    result(8) = bits + 0x7fff + (bits >> 16 & 1) >> 16;
#endif

    float2 packed = {x, y}, other = {a, b};
    packed = (packed * other.yx - packed.xx) * 4.0f + other;
    result(9) = float_bits(packed.x), result(10) = float_bits(packed.y);
    result(11) = input(7) & input(8) ^ ~input(9) & (input(7) | input(8));
    result(12) = bits_as(uint, __builtin_convertvector((float2){x, y}, half2));
}
