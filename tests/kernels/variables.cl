// Constant tables, and variables that keep their values from one launch and kernel to the next.
#include "kernel.h"

#define INVOCATIONS (GROUPS * GROUP_SIZE)

static CONSTANT uchar DIGITS[] = "0123456789abcdef";
static CONSTANT ushort SQUARES[8] = {0, 1, 4, 9, 16, 25, 36, 49};
static CONSTANT double ROOTS[4] = {1.0, 1.4142135623730951, 1.7320508075688972, 2.0};

GLOBAL uint seeds[8] = {3, 1, 4, 1, 5, 9, 2, 6};
GLOBAL uint arrivals = 1000;
GLOBAL uint totals[INVOCATIONS];
static GLOBAL ulong history[INVOCATIONS][64];
GLOBAL uint aligned[4] __attribute__((aligned(1 << 16))) = {10, 20, 30, 40};

RUN {
    uint id = global_id(), noise = input(0);
    result(0) = DIGITS[noise & 15] + SQUARES[noise >> 4 & 7];
    result(1) = double_bits(ROOTS[noise >> 8 & 3] * noise);
    result(2) += seeds[noise >> 12 & 7];
    result(3) = totals[id] += noise;
    result(4) += fold(history[id ^ 255][noise >> 16 & 63]);
    result(5) += arrivals;
    result(6) = aligned[noise >> 24 & 3];

    GLOBAL uint *volatile address = aligned;
    result(7) = (ulong)address & 0xffff;
}

UPDATE {
    uint id = global_id();
    for (uint i = 0; i < 64; i++) history[id][i] += wide(totals[(id + i) % INVOCATIONS], i);
    if (id < 8) seeds[id] *= input(1);
    __atomic_fetch_add(&arrivals, id, __ATOMIC_RELAXED);
}
