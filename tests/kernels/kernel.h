// What every kernel here is written against. Each is compiled twice: as OpenCL C for the GPU, and
// as C for the host, which runs it for every invocation and prints the output buffer as it exits.
//
// A kernel defines `run(in, out)`. `in` holds INPUT_WORDS words of noise, and each invocation
// owns RESULTS words of `out`. On the host every invocation of a workgroup is a thread.
//
// A file may define a second kernel, `update(in, out)`. The launches are then run, update, run.

#define GROUP_SIZE 128
#define GROUPS 2
#define RESULTS 16
#define INPUT_WORDS 4096

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#ifdef __OPENCL_C_VERSION__

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
#define GLOBAL __global
#define LOCAL __local
#define CONSTANT __constant
#define SHARED __local
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define bits_as(type, value) __builtin_astype(value, type)
#define local_id() __builtin_amdgcn_workitem_id_x()
#define group_id() __builtin_amdgcn_workgroup_id_x()
#define synchronize()                                                                              \
    do {                                                                                           \
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");                                     \
        __builtin_amdgcn_s_barrier();                                                              \
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");                                     \
    } while (0)

#else

#include <pthread.h>
#include <stdio.h>

typedef _Float16 half;
#define GLOBAL
#define LOCAL
#define CONSTANT const
#define SHARED static
#define KERNEL
#define bits_as(type, value) (((union { __typeof__(value) from; type to; }){value}).to)

static _Thread_local uint host_local_id;
static uint host_group_id, host_in[INPUT_WORDS], host_out[GROUPS * GROUP_SIZE * RESULTS];
static pthread_barrier_t host_barrier;
#define local_id() host_local_id
#define group_id() host_group_id
#define synchronize() pthread_barrier_wait(&host_barrier)

typedef void Kernel(const uint *in, uint *out);
Kernel run, update __attribute__((weak));
static Kernel *host_kernel;

static void *host_invocation(void *id) {
    host_local_id = (ulong)id;
    host_kernel(host_in, host_out);
    return 0;
}

static void host_launch(Kernel *kernel) {
    host_kernel = kernel;
    for (host_group_id = 0; host_group_id < GROUPS; host_group_id++) {
        pthread_t threads[GROUP_SIZE];
        for (ulong id = 0; id < GROUP_SIZE; id++)
            pthread_create(&threads[id], 0, host_invocation, (void *)id);
        for (uint id = 0; id < GROUP_SIZE; id++) pthread_join(threads[id], 0);
    }
}

int main(void) {
    if (fread(host_in, sizeof host_in, 1, stdin) != 1) return 1;
    pthread_barrier_init(&host_barrier, 0, GROUP_SIZE);
    host_launch(run);
    if (update) host_launch(update), host_launch(run);
}

// With the lowest priority, this comes after a kernel's own destructors.
static __attribute__((destructor(101))) void host_print(void) {
    fwrite(host_out, sizeof host_out, 1, stdout);
}

#endif

#define RUN KERNEL void run(GLOBAL const uint *in, GLOBAL uint *out)
#define UPDATE KERNEL void update(GLOBAL const uint *in, GLOBAL uint *out)
#define global_id() (group_id() * GROUP_SIZE + local_id())
#define input(n) in[global_id() * 16 + (n)]
#define result(n) out[global_id() * RESULTS + (n)]
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
// Another object may define such a symbol instead, so code finds it in the global offset table.
#define EXPORTED __attribute__((weak, visibility("default")))

INLINE ulong wide(uint low, uint high) { return (ulong)high << 32 | low; }

// Folds 64 bits into one result.
INLINE uint fold(ulong value) { return (uint)value * 31 + (uint)(value >> 32); }

// The bits of a float, with all NaNs made one: their signs and payloads differ between machines.
INLINE uint float_bits(float value) { return value != value ? 1 : bits_as(uint, value); }
INLINE uint double_bits(double value) { return value != value ? 1 : fold(bits_as(ulong, value)); }
INLINE uint half_bits(half value) { return value != value ? 1 : bits_as(ushort, value); }
