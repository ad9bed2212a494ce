// Matrix products, by clang's built-ins where the chip has them and by plain loops elsewhere.
//
// Every wave computes the same products of small integers, which are exact in all formats. It puts
// each element where its row and column say, so a wrong layout gives a wrong result.
#include "kernel.h"

#define SLOT 512
#define A(row, k) ((int)(in[(row) * 64 + (k)] % 5) - 2)
#define B(k, column) ((int)(in[2048 + (column) * 64 + (k)] % 3) - 1)
#define C(row, column) ((int)(in[1024 + (row) * 32 + (column)] % 32))
#define EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

// A slot takes 16 rows. The second workgroup writes the rest of a larger product to the next.
INLINE void put(GLOBAL uint *out, int slot, int size, int row, int column, int value) {
    int half_of_rows = group_id();
    if (size == 16 ? group_id() == 0 : row / 16 == half_of_rows)
        out[(slot + half_of_rows) * SLOT + row % 16 * size + column] = value;
}



INLINE int plain(GLOBAL const uint *in, int depth, int row, int column) {
    int sum = C(row, column);
    for (int k = 0; k < depth; k++) sum += A(row, k) * B(k, column);
    return sum;
}

INLINE void by_loops(GLOBAL const uint *in, GLOBAL uint *out, int slot, int size, int depth, int times) {
    for (int index = local_id(); index < size * size; index += GROUP_SIZE) {
        int row = index / size, column = index % size, addend = C(row, column);
        put(out, slot, size, row, column, addend + times * (plain(in, depth, row, column) - addend));
    }
}

#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
#define MFMA
#endif

#if defined(MFMA) || defined(__GFX11__) || defined(__GFX12__)
#define VECTOR(type, count) type __attribute__((ext_vector_type(count)))

#define LANE __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0))
#define PLAIN(value) (value)
#define BFLOAT(value) (bits_as(uint, (float)(value)) >> 16)
#define FROM_BFLOAT(bits) bits_as(float, (uint)(ushort)(bits) << 16)
#ifdef __gfx942__
#define ONE_AS_FP8 0x40
#else
#define ONE_AS_FP8 0x38
#endif
#define FP8(value) ((value) == 0 ? 0 : ((value) < 0) << 7 | ONE_AS_FP8 + 8 * ((value) % 2 == 0))

// `count` elements of each factor from `first` on, as the type that a built-in takes.
#define FACTORS(element, count, encode, taken, size, first)                                        \
    union { element each[count]; taken whole; } a, b;                                              \
    EACH(e, count) a.each[e] = encode(A(LANE % size, first + e)),                                  \
                   b.each[e] = encode(B(first + e, LANE % size))
#endif

#ifdef MFMA

#define ROW(size, e) ((e) / 4 * (256 / size) + LANE / size * 4 + (e) % 4)
#define ROW_OF_DOUBLES(size, e) (4 * (e) + LANE / 16)

// Adds `times` products of this depth, in steps of the instruction's own.
#define PRODUCT(slot, size, depth, times, name, step, element, encode, taken, sum, row) {          \
    enum { COUNT = step * size / 64, SUMS = size * size / 64 };                                    \
    VECTOR(sum, SUMS) c;                                                                           \
    EACH(e, SUMS) c[e] = C(row(size, e), LANE % size);                                             \
    EACH(round, times * depth / step) {                                                            \
        FACTORS(element, COUNT, encode, taken, size, round * step % depth + LANE / size * COUNT);  \
        c = __builtin_amdgcn_mfma_##name(a.whole, b.whole, c, 0, 0, 0);                            \
    }                                                                                              \
    EACH(e, SUMS) put(out, slot, size, row(size, e), LANE % size, c[e]);                           \
}

RUN {
    PRODUCT(0, 16, 16, 1, f32_16x16x16f16, 16, half, PLAIN, VECTOR(half, 4), float, ROW);
    PRODUCT(1, 16, 16, 2, f32_16x16x4f32, 4, float, PLAIN, float, float, ROW);
#if defined(__gfx908__)
    PRODUCT(2, 16, 16, 1, f32_16x16x8bf16, 8, short, BFLOAT, VECTOR(short, 2), float, ROW);
    by_loops(in, out, 3, 16, 16, 1);
#else
    PRODUCT(2, 16, 16, 1, f32_16x16x16bf16_1k, 16, short, BFLOAT, VECTOR(short, 4), float, ROW);
    PRODUCT(3, 16, 16, 1, f64_16x16x4f64, 4, double, PLAIN, double, double, ROW_OF_DOUBLES);
#endif
#if defined(__gfx908__) || defined(__gfx90a__)
    PRODUCT(4, 16, 32, 1, i32_16x16x16i8, 16, char, PLAIN, int, int, ROW);
    by_loops(in, out, 5, 16, 32, 1);
#else
    PRODUCT(4, 16, 32, 1, i32_16x16x32_i8, 32, char, PLAIN, long, int, ROW);
    PRODUCT(5, 16, 32, 1, f32_16x16x32_fp8_fp8, 32, uchar, FP8, long, float, ROW);
#endif
#ifdef __gfx950__
    PRODUCT(6, 32, 16, 1, f32_32x32x16_f16, 16, half, PLAIN, VECTOR(half, 8), float, ROW);
#else
    PRODUCT(6, 32, 16, 1, f32_32x32x8f16, 8, half, PLAIN, VECTOR(half, 4), float, ROW);
#endif
}

#elif defined(__GFX11__) || defined(__GFX12__)

#ifdef WAVE64
#define GROUPS_OF_LANES 4
#define SUFFIXED(name, suffix) __builtin_amdgcn_wmma_##name##_w64##suffix
#else
#define GROUPS_OF_LANES 2
#define SUFFIXED(name, suffix) __builtin_amdgcn_wmma_##name##_w32##suffix
#endif
#define GROUP (LANE / 16)
#define SUMS (16 / GROUPS_OF_LANES)

#ifdef __GFX11__
#define WMMA(name) SUFFIXED(name, )
#define COUNT 16
#define FIRST 0
#define ROW(e) (GROUPS_OF_LANES * (e) + GROUP)
// Each sum of 16 bits has a register, of which these take the high half.
#define NARROW 2
#define HIGH_HALF , true
#else
#define WMMA(name) SUFFIXED(name, _gfx12)
#define COUNT SUMS
#define FIRST (GROUP * COUNT)
#define ROW(e) (GROUP % 2 * 8 + GROUP / 2 * 4 + (e))
#define NARROW 1
#define HIGH_HALF
#endif

#if COUNT == 4
#define BYTES int
#else
#define BYTES VECTOR(int, COUNT / 4)
#endif

#define PRODUCT(slot, depth, times, element, encode, taken, sum, stride, to_sum, from_sum, ...) {  \
    VECTOR(sum, SUMS * stride) c = 0;                                                              \
    EACH(e, SUMS) c[e * stride + stride - 1] = to_sum(C(ROW(e), LANE % 16));                       \
    EACH(round, times * depth / 16) {                                                              \
        FACTORS(element, COUNT, encode, taken, 16, round * 16 % depth + FIRST);                    \
        c = __VA_ARGS__;                                                                           \
    }                                                                                              \
    EACH(e, SUMS) put(out, slot, 16, ROW(e), LANE % 16, from_sum(c[e * stride + stride - 1]));     \
}

RUN {
    PRODUCT(0, 16, 1, half, PLAIN, VECTOR(half, COUNT), float, 1, PLAIN, PLAIN,
            WMMA(f32_16x16x16_f16)(a.whole, b.whole, c));
    PRODUCT(1, 16, 2, half, PLAIN, VECTOR(half, COUNT), half, NARROW, PLAIN, PLAIN,
            WMMA(f16_16x16x16_f16)(a.whole, b.whole, c HIGH_HALF));
    PRODUCT(2, 16, 1, short, BFLOAT, VECTOR(short, COUNT), float, 1, PLAIN, PLAIN,
            WMMA(f32_16x16x16_bf16)(a.whole, b.whole, c));
    PRODUCT(3, 16, 1, short, BFLOAT, VECTOR(short, COUNT), short, NARROW, BFLOAT, FROM_BFLOAT,
            WMMA(bf16_16x16x16_bf16)(a.whole, b.whole, c HIGH_HALF));
    PRODUCT(4, 32, 1, char, PLAIN, BYTES, int, 1, PLAIN, PLAIN,
            WMMA(i32_16x16x16_iu8)(true, a.whole, true, b.whole, c, false));
#ifdef __GFX12__
    PRODUCT(5, 32, 1, uchar, FP8, BYTES, float, 1, PLAIN, PLAIN,
            WMMA(f32_16x16x16_fp8_fp8)(a.whole, b.whole, c));
#else
    by_loops(in, out, 5, 16, 32, 1);
#endif
    by_loops(in, out, 6, 32, 16, 1);

    // A product whose factor is the result of the one before, which is zero.
    union { VECTOR(int, SUMS) sum; BYTES factor; } zero;
    BYTES word = (int)in[LANE], nothing = (int)(in[0] & ~in[group_id() / 2]);
    
    zero.sum = WMMA(i32_16x16x16_iu8)(true, word, true, nothing, (VECTOR(int, SUMS))0, false);
    out[SLOT - 1] = WMMA(i32_16x16x16_iu8)(true, word, true, zero.factor, (VECTOR(int, SUMS))0, false)[0];
}

#else

RUN {
    by_loops(in, out, 0, 16, 16, 1);
    by_loops(in, out, 1, 16, 16, 2);
    by_loops(in, out, 2, 16, 16, 1);
    by_loops(in, out, 3, 16, 16, 1);
    by_loops(in, out, 4, 16, 32, 1);
    by_loops(in, out, 5, 16, 32, 1);
    by_loops(in, out, 6, 32, 16, 1);
}

#endif
