// Many objects of one kind. Prints "NAME SECONDS" for each workload, in the processor's time.
//   cc -O1 -g scale.c -lOpenCL -o scale
//   ./scale [SCALE [NAME...]]   SCALE multiplies the number of objects, and should do no more than that to the time
#include "../../tests/cases/opencl/case.h"
#include <time.h>

// No launch of it is proved.
static const char *source = "kernel void bump(global int *p) { p[p[0] & 0x100 | 1] = 0; }";
static cl_kernel bump;
static cl_mem common;
static void *made[1 << 20];
static cl_event events[1 << 20];

enum { BYTES = 256 };

static void launch(cl_command_queue on, cl_kernel k, cl_event after, cl_event *event) {
    CK(clEnqueueNDRangeKernel(on, k, 1, NULL, &(size_t){1}, &(size_t){1}, after != NULL, after ? &after : NULL, event));
}

static cl_mem zeroed(size_t bytes) {
    void *zeros = calloc(1, bytes);
    cl_mem m = clCreateBuffer(ctx, CL_MEM_COPY_HOST_PTR, bytes, zeros, &err); CK(err);
    free(zeros);
    return m;
}

static cl_command_queue new_queue(cl_command_queue_properties properties) {
    cl_command_queue q = clCreateCommandQueue(ctx, dev, properties, &err); CK(err);
    return q;
}

static void use_and_release_buffers(int n) {
    for (int i = 0; i < n; i++) { ARG(bump, 0, made[i]); launch(queue, bump, NULL, NULL); }
    CK(clFinish(queue));
    for (int i = 0; i < n; i++) CK(clReleaseMemObject(made[i]));
}

static void buffers(int n) {
    for (int i = 0; i < n; i++) made[i] = zeroed(BYTES);
    use_and_release_buffers(n);
}

static void sub_buffers(int n) {
    size_t stride = base_align();
    cl_mem whole = zeroed(n * stride);
    for (int i = 0; i < n; i++) {
        made[i] = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){i * stride, stride}, &err);
        CK(err);
    }
    use_and_release_buffers(n);
    CK(clReleaseMemObject(whole));
}

static void svm_blocks(int n) {
    for (int i = 0; i < n; i++) {
        REQUIRE(made[i] = clSVMAlloc(ctx, CL_MEM_READ_WRITE, BYTES, 0));
        CK(clEnqueueSVMMemFill(queue, made[i], &(int){0}, sizeof(int), BYTES, 0, NULL, NULL));
        CK(clSetKernelArgSVMPointer(bump, 0, made[i]));
        launch(queue, bump, NULL, NULL);
    }
    CK(clFinish(queue));
    for (int i = 0; i < n; i++) clSVMFree(ctx, made[i]);
}

// Only the last is launched.
static void kernels(int n) {
    char *text = malloc(n * 200), *end = text;
    for (int i = 0; i < n; i++)
        end += sprintf(end, "kernel void k%d(global int *p) { if (p[0] < %d) atomic_and(&p[p[0] & 0x100 | 1], 0); }\n", i, i);
    cl_program p = program(text, "");
    CK(clCreateKernelsInProgram(p, n, (cl_kernel *)made, NULL));
    ARG(made[n - 1], 0, common);
    launch(queue, made[n - 1], NULL, NULL);
    CK(clFinish(queue));
    for (int i = 0; i < n; i++) CK(clReleaseKernel(made[i]));
    CK(clReleaseProgram(p));
    free(text);
}

static void programs(int n) {
    for (int i = 0; i < n; i++) {
        cl_program p = program(source, "");
        made[i] = clCreateKernel(p, "bump", &err); CK(err);
        CK(clReleaseProgram(p));
        ARG(made[i], 0, common);
        launch(queue, made[i], NULL, NULL);
    }
    CK(clFinish(queue));
    for (int i = 0; i < n; i++) CK(clReleaseKernel(made[i]));
}

static void queues(int n) {
    for (int i = 0; i < n; i++) made[i] = new_queue(0);
    for (int i = 0; i < 8 * n; i++) {
        launch(made[i % n], bump, NULL, events);
        CK(clWaitForEvents(1, events));
        CK(clReleaseEvent(events[0]));
    }
    for (int i = 0; i < n; i++) CK(clReleaseCommandQueue(made[i]));
}

// Launches on buffers of their own are held back by a user event, and then waited for together or one by one.
static void hold_back(int n, cl_command_queue_properties properties, int waited_together) {
    cl_command_queue q = new_queue(properties);
    cl_event gate = clCreateUserEvent(ctx, &err); CK(err);
    for (int i = 0; i < n; i++) {
        made[i] = zeroed(BYTES);
        ARG(bump, 0, made[i]);
        launch(q, bump, i ? events[i - 1] : gate, &events[i]);
    }
    CK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (int i = 0; i < n; i += waited_together) CK(clWaitForEvents(waited_together, &events[i]));
    for (int i = 0; i < n; i++) { CK(clReleaseEvent(events[i])); CK(clReleaseMemObject(made[i])); }
    CK(clReleaseEvent(gate));
    CK(clReleaseCommandQueue(q));
}

static void in_flight(int n) { hold_back(n, 0, 1); }
static void event_list(int n) { hold_back(n, 0, n); }
static void unordered_in_flight(int n) { hold_back(n, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1); }
static void unordered_event_list(int n) { hold_back(n, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, n); }

#define WORKLOAD(name, count) {#name, name, count}
static const struct { const char *name; void (*run)(int); int count; } workloads[] = {
    WORKLOAD(buffers, 2000), WORKLOAD(sub_buffers, 1000), WORKLOAD(svm_blocks, 2000), WORKLOAD(kernels, 100),
    WORKLOAD(programs, 5), WORKLOAD(queues, 50), WORKLOAD(in_flight, 500), WORKLOAD(event_list, 500),
    WORKLOAD(unordered_in_flight, 500), WORKLOAD(unordered_event_list, 500),
};

int main(int argc, char **argv) {
    int scale = argc > 1 ? atoi(argv[1]) : 1;
    REQUIRE(scale > 0 && scale <= 100);
    open_device();
    bump = kernel(source, "bump");
    common = own(zeroed(BYTES), 0);
    for (size_t w = 0; w < sizeof workloads / sizeof *workloads; w++) {
        int is_wanted = argc <= 2;
        for (int i = 2; i < argc; i++) is_wanted |= !strcmp(argv[i], workloads[w].name);
        if (!is_wanted || (workloads[w].run == svm_blocks && !has_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER))) continue;
        ARG(bump, 0, common);
        run(bump, 1, 1);
        clock_t start = clock();
        workloads[w].run(scale * workloads[w].count);
        printf("%s %.6f\n", workloads[w].name, (double)(clock() - start) / CLOCKS_PER_SEC);
        fflush(stdout);
    }
    return done();
}
