// Constructors, which run in the order of their priorities before any launch, and a destructor.
#include "kernel.h"

static GLOBAL volatile uint state = 5;
static GLOBAL uint table[32];
static GLOBAL uint *GLOBAL output;

static __attribute__((constructor(300))) void fill(void) {
    for (uint i = 0; i < 32; i++) table[i] = state = state * 1664525 + 1013904223;
}

static __attribute__((constructor(200))) void seed(void) { state = state * 7 + 1; }

static __attribute__((destructor(200))) void sign(void) { output[1] = state; }

RUN {
    result(0) = table[input(0) & 31];
    if (global_id() == 0) output = out;
}
