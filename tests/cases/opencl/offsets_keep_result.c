// expect: clean
// Buffers are reached by their distances from the first. That may be reported, but the writes must land.
// options: --error-exitcode=0
#include "case.h"
static const char *src =
    "kernel void measure(global int *a, global int *b, global long *to) { to[0] = 0; to[1] = b - a; }\n"
    "kernel void mark(global int *a, global int *b, global long *to) { a[to[get_group_id(0)] + get_local_id(0)] += 1; }\n";
int main(int argc, char **argv) {
    setup(argc, argv);
    enum { N = 32, ROUNDS = 300 };
    int h[N] = {0};
    cl_kernel measure = kernel(src, "measure"), mark = kernel(src, "mark");
    cl_mem m[] = {buffer(sizeof h, h), buffer(sizeof h, h), buffer(2 * sizeof(cl_long), NULL)};
    for (int i = 0; i < 3; i++) { ARG(measure, i, m[i]); ARG(mark, i, m[i]); }
    run(measure, 1, 0);
    for (int round = 0; round < ROUNDS; round++)
        CK(clEnqueueNDRangeKernel(queue, mark, 1, NULL, &(size_t){2 * N}, &(size_t){N}, 0, NULL, NULL));
    for (int b = 0; b < 2; b++) {
        get(m[b], sizeof h, h);
        for (int i = 0; i < N; i++) REQUIRE(h[i] == ROUNDS);
    }
    return done();
}
