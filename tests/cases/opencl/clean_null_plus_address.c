// expect: clean
// A null argument plus an absolute address is that address.
#include "case.h"
static const char *src =
    "kernel void locate(global int *a, global ulong *address) { *address = (size_t)a; }\n"
    "kernel void poke(global char *zero, global int *a, global ulong *address) {\n"
    "    ((global int *)(zero + *address))[get_global_id(0)] = 7;\n"
    "}\n";
int main(int argc, char **argv) {
    setup(argc, argv);
    int h[16] = {0};
    cl_kernel locate = kernel(src, "locate"), poke = kernel(src, "poke");
    cl_mem zero = NULL, a = buffer(sizeof h, h), address = buffer(sizeof(cl_ulong), NULL);
    ARG(locate, 0, a); ARG(locate, 1, address);
    run(locate, 1, 0);
    ARG(poke, 0, zero); ARG(poke, 1, a); ARG(poke, 2, address);
    run(poke, 16, 0);
    get(a, sizeof h, h);
    for (int i = 0; i < 16; i++) REQUIRE(h[i] == 7);
    return done();
}
