// clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -mwavefrontsize64 -cl-std=CL2.0 -nogpulib -O2 -fno-ident -c counter.cl
extern global int counter;
kernel void count(void) { counter++; }
