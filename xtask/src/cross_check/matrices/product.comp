// A tile of 128 by 128 of A times the transpose of B, through workgroup memory. Each of four waves
// sums a quarter of it. The source has the rows of A, and then those of B.
#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) writeonly buffer Result { float result[]; };
layout(push_constant) uniform Constants { uint depth; };

#define MATRIX(T, use) coopmat<T, gl_ScopeSubgroup, 16, 16, gl_MatrixUse##use>
const int ROWS = gl_CooperativeMatrixLayoutRowMajor, COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;

// 32 halves of each of 256 rows, and padding.
shared uvec4 tile[256 * 5];

void main() {
    uint id = gl_LocalInvocationIndex, top = id / 64 % 2 * 64, left = id / 128 * 64;
    MATRIX(float, Accumulator) sums[4][4];
    [[unroll]] for (int i = 0; i < 16; i++) sums[i / 4][i % 4] = MATRIX(float, Accumulator)(0);
    [[dont_unroll]] for (uint k = 0; k < depth / 8; k += 4) {
        [[unroll]] for (uint i = 0; i < 4; i++)
            tile[(id / 4 + 64 * i) * 5 + id % 4] = source[(id / 4 + 64 * i) * (depth / 8) + k + id % 4];
        barrier();
        [[unroll]] for (uint step = 0; step < 4; step += 2) {
            [[unroll]] for (uint i = 0; i < 4; i++) {
                MATRIX(float16_t, A) a;
                coopMatLoad(a, tile, (top + 16 * i) * 5 + step, 5, ROWS);
                [[unroll]] for (uint j = 0; j < 4; j++) {
                    MATRIX(float16_t, B) b;
                    coopMatLoad(b, tile, (128 + left + 16 * j) * 5 + step, 5, COLUMNS);
                    sums[i][j] = coopMatMulAdd(a, b, sums[i][j]);
                }
            }
        }
        barrier();
    }
    [[unroll]] for (uint i = 0; i < 4; i++)
        [[unroll]] for (uint j = 0; j < 4; j++)
            coopMatStore(sums[i][j], result, (left + 16 * j) * 128 + top + 16 * i, 128, COLUMNS);
}
