// clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -cl-std=CL2.0 -nogpulib -O2 -fno-ident variables.cl -o variables.hsaco
// and with -c, to variables.o
__attribute__((weak, visibility("default"))) global int exported = 7;
global int zeros[1 << 28];
global int *global pointer = &zeros[3];
kernel void add(void) { *pointer += exported; }
