/* Accesses that cross from one object into another, and launches that the checked kernel would change. */
#include "device.h"

enum { MIDDLE = LENGTH / 2, ITEMS = 1024 };

static const char *source =
    "kernel void two(global int *p, long one, long other) {\n"
    "    p[one] += 1;\n"
    "    p[other] += 2; }\n"
    "kernel void locate(global int *p, global long *where) { *where = (long)p; }\n"
    "kernel void trip(global int *a, global int *b, int at) { long d = b - a; a[d + at] = 1; }\n"
    "kernel void trip_by_bytes(global int *a, global int *b, int at) {\n"
    "    ((global int *)((size_t)a + ((size_t)b - (size_t)a)))[at] = 1; }\n"
    "kernel void trip_in_group(global int *a, global int *b, int at) {\n"
    "    local int one[200], other[100]; one[other - one + at] = 1; }\n"
    "kernel void sized(global int *p) { p[p[1]] = get_local_size(0); }\n"
    "kernel void unsized(global int *p) { p[p[1]] = get_global_size(0); }\n"
    "int is_set(volatile global int *flag) { return *flag; }\n"
    "kernel void waits(global int *p) { while (is_set(p + 1)) {} p[p[1]] = 1; }\n"
    "kernel void waits_atomically(global int *p) { for (;;) if (!atomic_add(p + 1, 0)) break; p[p[1]] = 1; }\n"
    "kernel void retries(volatile global int *p) {\n"
    "    int seen; do seen = p[p[1]]; while (atomic_cmpxchg(p, seen, seen + 1) != seen); }\n"
    "kernel void far(global int *p, global int *q, long at) { p[at] += 2; }\n"
    "kernel void takes_work(global int *p) { while (atomic_inc(p + 2) < 100) p[p[1]] = 1; }\n";

static int *make_block(void)
{
    need_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    int *block = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    REQUIRE(block);
    CHECK(clEnqueueSVMMemFill(queue, block, "", 1, BYTES, 0, NULL, NULL));
    CHECK(clFinish(queue));
    return block;
}

static int read_int(const int *place)
{
    int value = 0;
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, &value, place, sizeof value, 0, NULL, NULL));
    return value;
}

static cl_long distance(const int *from, const int *to)
{
    return ((intptr_t)to - (intptr_t)from) / (intptr_t)sizeof(int);
}

static cl_kernel aim_two(const int *pointer, const int *one, const int *other)
{
    cl_kernel two = make_kernel_of(source, "two");
    CHECK(clSetKernelArgSVMPointer(two, 0, pointer));
    SET(two, 1, (cl_long){distance(pointer, one)});
    SET(two, 2, (cl_long){distance(pointer, other)});
    return two;
}

/* Through the pointer, adds 1 to one place and then 2 to the other. */
static void reach(const int *pointer, const int *one, const int *other)
{
    enqueue(queue, aim_two(pointer, one, other), NULL, false);
    CHECK(clFinish(queue));
}

static void from_start(void)
{
    int *a = make_block();
    int *b = make_block();
    reach(a, a, b + 3);
    REQUIRE(read_int(a) == 1 && read_int(b + 3) == 2);
}

/* The second block is made after the queue has had its first table. */
static void out_of_order(void)
{
    queue = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    int *a = make_block();
    for (int i = 0; i < 2; i++) {
        int *b = make_block();
        reach(a + MIDDLE, b, b);
        REQUIRE(read_int(b) == 3);
    }
}

static void own_then_other(void)
{
    int *a = make_block();
    int *b = make_block();
    reach(a + MIDDLE, a, b + 3);
    REQUIRE(read_int(a) == 1 && read_int(b + 3) == 2);
}

static void other_then_own(void)
{
    int *a = make_block();
    int *b = make_block();
    reach(a + MIDDLE, b + 3, a);
    REQUIRE(read_int(a) == 2 && read_int(b + 3) == 1);
}

/* Several times, since the check tells two objects apart by a short hash. */
static void two_others(void)
{
    int *a = make_block();
    int *b = make_block();
    for (int i = 0; i < 4; i++) {
        int *c = make_block();
        reach(a + MIDDLE, b, c + 3);
        REQUIRE(read_int(b) == i + 1 && read_int(c + 3) == 2);
    }
}

static void biased_overflow(void)
{
    int *a = make_block();
    int *b = make_block();
    reach(a + MIDDLE, b, b + LENGTH);
    REQUIRE(read_int(b) == 1);
}

static void biased_outside_blocks(void)
{
    int *a = make_block();
    reach((int *)((uintptr_t)a - (UINT64_C(1) << 34)), a, a + LENGTH);
    REQUIRE(read_int(a) == 1);
}

static void biased_into_freed(void)
{
    int *a = make_block();
    int *b = make_block();
    clSVMFree(context, a);
    reach(a + MIDDLE, b, b);
    REQUIRE(read_int(b) == 3);
}

static void into_freed(void)
{
    int *a = make_block();
    int *b = make_block();
    clSVMFree(context, b);
    reach(a, a, b);
}

/* By then the kernel's pointers are no longer watched. */
static void biased_late(void)
{
    int *a = make_block();
    int *b = make_block();
    cl_kernel two = aim_two(a + MIDDLE, a, a);
    CHECK(clEnqueueNDRangeKernel(queue, two, 1, NULL, &(size_t){ITEMS * ITEMS}, NULL, 0, NULL, NULL));
    SET(two, 1, (cl_long){distance(a + MIDDLE, b)});
    SET(two, 2, (cl_long){distance(a + MIDDLE, b)});
    enqueue(queue, two, NULL, false);
    REQUIRE(read_int(b) == 3);
}

static cl_long address_of(cl_mem buffer)
{
    cl_long address = 0;
    cl_mem where = make_buffer(sizeof address);
    cl_kernel locate = make_kernel_of(source, "locate");
    SET(locate, 0, buffer);
    SET(locate, 1, where);
    enqueue(queue, locate, NULL, false);
    CHECK(clEnqueueReadBuffer(queue, where, CL_TRUE, 0, sizeof address, &address, 0, NULL, NULL));
    return address;
}

static void into_unpassed_buffer(void)
{
    cl_mem a = make_buffer(BYTES);
    cl_mem b = make_buffer(BYTES);
    cl_kernel two = make_kernel_of(source, "two");
    SET(two, 0, a);
    SET(two, 1, (cl_long){0});
    SET(two, 2, (cl_long){(address_of(b) - address_of(a)) / (cl_long)sizeof(int) + 3});
    enqueue(queue, two, NULL, false);
    REQUIRE(read_element(b, 3) == 2);
}

/* The first launch uses up the kernel's thorough ones, so its arguments are listed only since their addresses are
 * known. */
static void into_argument_late(void)
{
    cl_mem a = make_buffer(BYTES);
    cl_mem b = make_buffer(BYTES);
    cl_kernel far = make_kernel_of(source, "far");
    SET(far, 0, a);
    SET(far, 1, b);
    SET(far, 2, (cl_long){0});
    CHECK(clEnqueueNDRangeKernel(queue, far, 1, NULL, &(size_t){ITEMS * ITEMS}, NULL, 0, NULL, NULL));
    SET(far, 2, (cl_long){(address_of(b) - address_of(a)) / (cl_long)sizeof(int) + 3});
    enqueue(queue, far, NULL, false);
    REQUIRE(read_element(b, 3) == 2);
}

/* The first buffer is the larger, so a check against it would miss an overflow of the second. */
static void trips_to(int at)
{
    cl_mem a = make_buffer(2 * BYTES);
    cl_mem b = make_buffer(BYTES);
    const char *names[] = {"trip", "trip_by_bytes", "trip_in_group"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        cl_kernel trip = make_kernel_of(source, names[i]);
        SET(trip, 0, a);
        SET(trip, 1, b);
        SET(trip, 2, at);
        enqueue(queue, trip, NULL, false);
    }
    REQUIRE(read_element(b, LENGTH - 1) == (at < LENGTH));
}

static void trips_inside(void)
{
    trips_to(LENGTH - 1);
}

static void trips_outside(void)
{
    trips_to(LENGTH);
}

static void launch_many(const char *name, size_t group_size)
{
    cl_kernel kernel = make_kernel_of(source, name);
    SET(kernel, 0, (cl_mem){make_buffer(BYTES)});
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, group_size ? &group_size : NULL, 0, NULL,
                                 NULL));
    CHECK(clFinish(queue));
}

static void no_group_size(void)
{
    launch_many("unsized", 0);
    launch_many("sized", 4);
    launch_many("sized", 0);
}

static void polling(void)
{
    const char *names[] = {"waits", "waits_atomically", "retries", "takes_work"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        launch_many(names[i], 4);
}

/* The kernel that polls ends at once, but only a wait tells gpusan so. */
static void beside_polling(void)
{
    cl_command_queue other = make_queue(0);
    cl_kernel kernels[] = {make_kernel_of(source, "waits"), make_kernel_of(source, "retries")};
    for (size_t i = 0; i < 2; i++)
        SET(kernels[i], 0, (cl_mem){make_buffer(BYTES)});
    enqueue(queue, kernels[0], NULL, false);
    enqueue(other, kernels[1], NULL, false);
    CHECK(clFinish(queue));
    enqueue(other, kernels[1], NULL, false);
    CHECK(clFinish(other));
}

/* A kernel that calls a kernel has no checked form. */
static void guarded_into_parent(void)
{
    static const char *calling = "kernel void inner(global int *p, int at, int value) { p[at] = value; }\n"
                                 "kernel void outer(global int *p, int at, int value) { inner(p, at, value); }\n";
    program = clCreateProgramWithSource(context, 1, &calling, NULL, NULL);
    build_or_show_log(program, "");
    cl_mem parent = make_buffer(BYTES);
    enqueue(queue, aim(make_kernel("outer"), make_sub_buffer(parent, 0, BYTES / 2), MIDDLE, 5), NULL, false);
    REQUIRE(read_element(parent, MIDDLE) == 5);
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"from_start", from_start},
                                         {"out_of_order", out_of_order},
                                         {"own_then_other", own_then_other},
                                         {"other_then_own", other_then_own},
                                         {"two_others", two_others},
                                         {"biased_overflow", biased_overflow},
                                         {"biased_outside_blocks", biased_outside_blocks},
                                         {"biased_into_freed", biased_into_freed},
                                         {"into_freed", into_freed},
                                         {"biased_late", biased_late},
                                         {"into_unpassed_buffer", into_unpassed_buffer},
                                         {"into_argument_late", into_argument_late},
                                         {"trips_inside", trips_inside},
                                         {"trips_outside", trips_outside},
                                         {"no_group_size", no_group_size},
                                         {"polling", polling},
                                         {"beside_polling", beside_polling},
                                         {"guarded_into_parent", guarded_into_parent},
                                         {0}};
    return run_scenario(scenarios, argc, argv);
}
