// Calls through the global offset table and through pointers, which take a dynamic stack.
#include "kernel.h"

typedef uint (*Function)(uint);

EXPORTED NOINLINE uint mix(uint n) { return (n ^ n >> 15) * 2654435761u; }

static NOINLINE uint shuffle(uint n) {
    volatile uint frame[24];
    for (uint i = 0; i < 24; i++) frame[i] = n = mix(n + i);
    return frame[n % 24];
}

static NOINLINE uint twice(uint n) {
    volatile uint frame[8];
    for (uint i = 0; i < 8; i++) frame[i] = n >> i;
    uint inner = shuffle(n);
    return inner + frame[inner & 7];
}

GLOBAL Function functions[3] = {mix, shuffle, twice};

RUN {
    result(0) = mix(input(0));
    result(1) = functions[group_id() + 1](input(1));
    result(2) = functions[input(2) % 3](input(3));
}
