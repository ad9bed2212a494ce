// The twin of attention.comp.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define EACH(index, count) _Pragma("unroll") for (uint index = 0; index < count; index++)
#define synchronize()                                                                              \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local"), __builtin_amdgcn_s_barrier(),  \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local")
#define multiply_add(a, b, c) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, c, 0, 0, 0)
#define larger __builtin_elementwise_maxnum
#define power __builtin_amdgcn_exp2f
#define powers(v) (float4)(power((v).x), power((v).y), power((v).z), power((v).w))
#define in_quad(value, lanes) as_float(__builtin_amdgcn_mov_dpp(as_int(value), lanes, 0xf, 0xf, true))
#define NEIGHBOUR 0xb1
#define OTHER_PAIR 0x4e

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void twin(global const half4 *source, global float4 *result, uint keys) {
    local float4 scores[64 * 8];
    local half4 weights[64 * 8];
    local float scales[64];
    uint id = __builtin_amdgcn_workitem_id_x(), line = id % 16, group = id / 16 % 4, query = id / 64 * 16 + line;
    half4 queries[4];
    float4 sums[4] = {0};
    EACH(i, 4) queries[i] = source[query * 16 + 4 * i + group];
    float largest = -1e30f, total = 0;
    _Pragma("nounroll") for (uint key = 0; key < keys; key += 32) {
        EACH(j, 2) {
            float4 score = 0;
            EACH(i, 4) score = multiply_add(source[(64 + key + 16 * j + line) * 16 + 4 * i + group], queries[i], score);
            scores[query * 8 + 4 * j + group] = score;
        }
        synchronize();
        float4 low = scores[2 * id], high = scores[2 * id + 1], both = larger(low, high);
        float most = larger(larger(larger(both.x, both.y), larger(both.z, both.w)), largest);
        most = larger(most, in_quad(most, NEIGHBOUR));
        most = larger(most, in_quad(most, OTHER_PAIR));
        float shrink = power(largest - most);
        low = powers(low - most), high = powers(high - most), both = low + high;
        total = total * shrink + ((both.x + both.y) + (both.z + both.w)), largest = most;
        weights[2 * id] = __builtin_convertvector(low, half4), weights[2 * id + 1] = __builtin_convertvector(high, half4);
        scales[id / 4] = shrink;
        synchronize();
        EACH(i, 4) sums[i] *= scales[query];
        EACH(j, 2) EACH(i, 4) {
            half4 a = source[(64 + keys) * 16 + (16 * i + line) * (keys / 4) + key / 4 + 4 * j + group];
            sums[i] = multiply_add(a, weights[query * 8 + 4 * j + group], sums[i]);
        }
        synchronize();
    }
    total += in_quad(total, NEIGHBOUR);
    total += in_quad(total, OTHER_PAIR);
    scales[id / 4] = __builtin_amdgcn_rcpf(total);
    synchronize();
    EACH(i, 4) result[query * 16 + 4 * i + group] = sums[i] * scales[query];
}
