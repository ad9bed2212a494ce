// The twin of product.comp.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define EACH(index, count) _Pragma("unroll") for (uint index = 0; index < count; index++)
#define synchronize()                                                                              \
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local"), __builtin_amdgcn_s_barrier(),  \
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local")

__attribute__((reqd_work_group_size(256, 1, 1)))
kernel void twin(global const uint4 *source, global float4 *result, uint depth) {
    local uint4 tile[256 * 5];
    uint id = __builtin_amdgcn_workitem_id_x(), top = id / 64 % 2 * 64, left = id / 128 * 64;
    uint line = id % 16, group = id / 16 % 4;
    local half4 *own = (local half4 *)tile + line * 10 + group;
    float4 sums[4][4] = {0};
    _Pragma("nounroll") for (uint k = 0; k < depth / 8; k += 4) {
        EACH(i, 4) tile[(id / 4 + 64 * i) * 5 + id % 4] = source[(id / 4 + 64 * i) * (depth / 8) + k + id % 4];
        synchronize();
        EACH(step, 2) EACH(i, 4) EACH(j, 4) {
            half4 a = own[(top + 16 * i) * 10 + 4 * step], b = own[(128 + left + 16 * j) * 10 + 4 * step];
            sums[i][j] = __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sums[i][j], 0, 0, 0);
        }
        synchronize();
    }
    EACH(i, 4) EACH(j, 4) result[(left + 16 * j + line) * 32 + top / 4 + 4 * i + group] = sums[i][j];
}
