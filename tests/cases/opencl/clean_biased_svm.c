// expect: clean
// Each slab is indexed by global position, through a pointer that is moved back by the slab's first index.
// The pointer is an argument, and then lies in memory. Many of them point into a neighbour.
#include "case.h"
static const char *src =
    "kernel void mark(global int *field, long first) { field[first + get_global_id(0)] += 1; }\n"
    "typedef struct { global int *field; long first; } view;\n"
    "kernel void mark_view(global view *v) { v->field[v->first + get_global_id(0)] += 2; }\n";
int main(int argc, char **argv) {
    setup(argc, argv);
    NEED(has_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER));
    enum { SLABS = 16, N = 3001, MARKED = 256 };
    int *slab[SLABS];
    struct { int *field; cl_long first; } *view = clSVMAlloc(ctx, CL_MEM_READ_WRITE, sizeof *view, 0);
    for (int s = 0; s < SLABS; s++) {
        REQUIRE(view && (slab[s] = clSVMAlloc(ctx, CL_MEM_READ_WRITE, N * sizeof(int), 0)));
        CK(clEnqueueSVMMemFill(queue, slab[s], &(int){0}, sizeof(int), N * sizeof(int), 0, NULL, NULL));
    }
    cl_kernel direct = kernel(src, "mark"), indirect = kernel(src, "mark_view");
    CK(clSetKernelArgSVMPointer(indirect, 0, view));
    CK(clSetKernelExecInfo(indirect, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof slab, slab));
    CK(clSetKernelExecInfo(direct, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof slab, slab));
    for (int s = 0; s < SLABS; s++) {
        // A driver may refuse an argument that is in no block, so every bias leads into the middle of another.
        cl_long first = slab[s] - (slab[(s + 1) % SLABS] + N / 2);
        CK(clSetKernelArgSVMPointer(direct, 0, slab[s] - first));
        ARG(direct, 1, first);
        run(direct, MARKED, 0);
        svm_map(view, sizeof *view);
        view->first = (cl_long)s * N;
        view->field = slab[s] - view->first;
        svm_unmap(view);
        run(indirect, MARKED, 0);
    }
    for (int s = 0; s < SLABS; s++) {
        svm_map(slab[s], N * sizeof(int));
        for (int i = 0; i < N; i++) REQUIRE(slab[s][i] == (i < MARKED ? 3 : 0));
        svm_unmap(slab[s]);
        clSVMFree(ctx, slab[s]);
    }
    clSVMFree(ctx, view);
    return done();
}
