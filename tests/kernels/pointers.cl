// Pointers between variables, which the loader relocates, and variables behind the global offset table.
#include "kernel.h"

typedef struct Node {
    GLOBAL struct Node *next;
    uint value;
} Node;

extern GLOBAL Node first;
static GLOBAL Node third = {&first, 300};
EXPORTED GLOBAL Node second = {&third, 20};
GLOBAL Node first = {&second, 1};

static CONSTANT uchar ONE[] = "one..", TWO[] = "two..", THREE[] = "three";
static CONSTANT uchar *CONSTANT WORDS[4] = {ONE, TWO, THREE, THREE + 1};

EXPORTED GLOBAL uint cells[2 * GROUPS * GROUP_SIZE];
GLOBAL uint *GLOBAL cursor = &cells[GROUPS * GROUP_SIZE];

RUN {
    uint id = global_id();
    GLOBAL Node *node = &first;
    for (uint i = 0; i < (input(0) & 7); i++, node = node->next) result(0) += node->value;
    result(1) = node == &second;
    result(2) = WORDS[input(1) & 3][input(2) & 3];
    cursor[id] += input(3);
    result(3) = cells[id];
    result(4) = cells[GROUPS * GROUP_SIZE + id];
    result(5) += cursor - cells;
}

UPDATE {
    if (global_id() > 0) return;
    cursor = cells;
    second.next = &first;
    second.value += third.value;
}
