// Attention with an online softmax in base two, for 64 queries of 64 halves. Each of four waves has 16
// queries, and takes 32 keys at a time. The source has the queries, the keys, and the transposed values.
#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Source { float16_t source[]; };
layout(binding = 1) writeonly buffer Result { float result[]; };
layout(push_constant) uniform Constants { uint keys; };

#define MATRIX(T, use) coopmat<T, gl_ScopeSubgroup, 16, 16, gl_MatrixUse##use>
#define EACH(index, count) [[unroll]] for (uint index = 0; index < count; index++)
const int ROWS = gl_CooperativeMatrixLayoutRowMajor, COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;

shared vec4 scores[64 * 8];
shared f16vec4 weights[64 * 8];
shared float scales[64];

void main() {
    uint id = gl_LocalInvocationIndex, first = id / 64 * 16;
    MATRIX(float16_t, B) queries[4];
    MATRIX(float, Accumulator) sums[4], scale;
    EACH(i, 4) {
        coopMatLoad(queries[i], source, first * 64 + 16 * i, 64, COLUMNS);
        sums[i] = MATRIX(float, Accumulator)(0);
    }
    float largest = -1e30, total = 0;
    [[dont_unroll]] for (uint key = 0; key < keys; key += 32) {
        MATRIX(float16_t, A) a;
        EACH(j, 2) {
            MATRIX(float, Accumulator) score = MATRIX(float, Accumulator)(0);
            EACH(i, 4) {
                coopMatLoad(a, source, (64 + key + 16 * j) * 64 + 16 * i, 64, ROWS);
                score = coopMatMulAdd(a, queries[i], score);
            }
            coopMatStore(score, scores, first * 8 + 4 * j, 8, COLUMNS);
        }
        barrier();
        // Four invocations share a query.
        vec4 low = scores[2 * id], high = scores[2 * id + 1], both = max(low, high);
        float most = max(max(max(both.x, both.y), max(both.z, both.w)), largest);
        most = max(most, subgroupShuffleXor(most, 1));
        most = max(most, subgroupShuffleXor(most, 2));
        float shrink = exp2(largest - most);
        low = exp2(low - most), high = exp2(high - most), both = low + high;
        total = total * shrink + ((both.x + both.y) + (both.z + both.w)), largest = most;
        weights[2 * id] = f16vec4(low), weights[2 * id + 1] = f16vec4(high), scales[id / 4] = shrink;
        barrier();
        coopMatLoad(scale, scales, first, 0, ROWS);
        EACH(i, 4) sums[i] = sums[i] * scale;
        EACH(j, 2) {
            MATRIX(float16_t, B) b;
            coopMatLoad(b, weights, first * 8 + 4 * j, 8, COLUMNS);
            EACH(i, 4) {
                coopMatLoad(a, source, (64 + keys) * 64 + 16 * i * keys + key + 16 * j, keys, ROWS);
                sums[i] = coopMatMulAdd(a, b, sums[i]);
            }
        }
        barrier();
    }
    total += subgroupShuffleXor(total, 1);
    total += subgroupShuffleXor(total, 2);
    scales[id / 4] = 1 / total;
    barrier();
    coopMatLoad(scale, scales, first, 0, ROWS);
    EACH(i, 4) coopMatStore(sums[i] * scale, result, first * 64 + 16 * i, 64, COLUMNS);
}
