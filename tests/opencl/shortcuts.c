/* Launches that are proved or checked only once, and lost pointers among many SVM blocks. */
#include "base/hash.h"
#include "device.h"

enum { REPEATS = 3, BLOCKS = 300, ZONE_BYTES = 4096 };

/* Intervals cannot follow the exclusive or. */
static const char *source =
    "typedef struct { long unused; int at; } place;\n"
    "kernel void direct(global int *p, int at, int value) { p[at ^ get_local_size(0) ^ 1] = value; }\n"
    "kernel void boxed(global int *p, place box) { p[box.at ^ 0] = 1; }\n"
    "kernel void loaded(global int *p, int at) { if (p[0]) p[at ^ 0] = 1; }\n"
    "kernel void lost(global const ulong *table, int at, long offset) { ((global char *)table[at])[offset] = 1; }\n"
    "kernel void lost_read(global ulong *table, int at, long offset) { table[0] = ((global char *)table[at])[offset]; "
    "}\n";

static void launch(cl_command_queue on, cl_kernel kernel, size_t items)
{
    CHECK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    CHECK(clFinish(on));
}

/* Neither the buffer nor the value matters. */
static cl_kernel repeat_on(cl_command_queue on)
{
    cl_kernel kernel = make_kernel_of(source, "direct");
    for (int round = 0; round < REPEATS; round++)
        launch(on, aim(kernel, make_buffer(BYTES), LENGTH - 1, round), 1);
    return kernel;
}

static void other_argument(void)
{
    cl_kernel kernel = repeat_on(queue);
    for (int round = 0; round < REPEATS; round++)
        launch(queue, aim(kernel, make_buffer(BYTES), LENGTH, 0), 1);
}

static void other_size(void)
{
    cl_command_queue unordered = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    launch(unordered, aim(repeat_on(unordered), make_buffer(BYTES - sizeof(int)), LENGTH - 1, 0), 1);
}

static void other_shape(void)
{
    launch(queue, repeat_on(queue), 6);
}

static void other_member(void)
{
    cl_kernel kernel = make_kernel_of(source, "boxed");
    SET(kernel, 0, (cl_mem){make_buffer(BYTES)});
    for (int round = 0; round <= REPEATS; round++) {
        cl_int box[] = {0, 0, round < REPEATS ? 0 : LENGTH, 0};
        SET(kernel, 1, box);
        launch(queue, kernel, 1);
    }
}

static void other_data(void)
{
    cl_kernel kernel = make_kernel_of(source, "loaded");
    cl_mem buffer = make_buffer(BYTES);
    SET(kernel, 0, buffer);
    SET(kernel, 1, (int){LENGTH});
    for (int round = 0; round < REPEATS; round++)
        launch(queue, kernel, 1);
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof(int), &(int){1}, 0, NULL, NULL));
    launch(queue, kernel, 1);
}

static void all_proved(void)
{
    launch(queue, aim(make_kernel("stamp"), make_buffer(BYTES), LENGTH - 1, 1), 1);
}

/* The twins are made after the arguments were set: one for a clone, and one while its buffer is gone. */
static void late_twins(void)
{
    need_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    cl_mem gone = make_buffer(BYTES);
    cl_mem kept = make_buffer(BYTES);
    cl_kernel kernel = aim(make_kernel_of(source, "direct"), gone, 1, 7);
    cl_kernel clone = clCloneKernel(kernel, NULL);
    SET(clone, 0, kept);
    launch(queue, clone, 1);
    REQUIRE(read_element(kept, 1) == 7);
    CHECK(clReleaseMemObject(gone));
    void *block = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    CHECK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof block, &block));
    SET(kernel, 0, kept);
    SET(kernel, 1, (int){LENGTH});
    launch(queue, kernel, 1);
}

static void touch(cl_kernel kernel, int at, cl_long offset)
{
    SET(kernel, 1, at);
    SET(kernel, 2, offset);
    enqueue(queue, kernel, NULL, false);
}

/* Blocks of many sizes come and go, and a kernel touches both ends of each, and both ends of each red zone. One place
 * in the source has one record, so its count is all that shows. */
static void many_lost(void)
{
    need_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    static void *blocks[BLOCKS];
    cl_kernel kernel = make_kernel_of(source, "lost");
    cl_mem table = make_buffer(sizeof blocks);
    SET(kernel, 0, table);
    for (uint64_t round = 0; round < 2 * BLOCKS; round++) {
        uint64_t drawn = gs_hash_word(round + 1);
        int at = (int)(round < BLOCKS ? round : drawn % BLOCKS);
        cl_long size = 1 + (cl_long)((drawn >> 32) % (UINT64_C(64) << round % 14));
        CHECK(clFinish(queue));
        clSVMFree(context, blocks[at]);
        /* On a CPU the block may get this buffer's memory, whose bounds must be forgotten. */
        CHECK(clReleaseMemObject(make_buffer((size_t)size + 2 * ZONE_BYTES)));
        blocks[at] = clSVMAlloc(context, CL_MEM_READ_WRITE, (size_t)size, 0);
        REQUIRE(blocks[at]);
        CHECK(clEnqueueWriteBuffer(queue, table, CL_TRUE, 0, sizeof blocks, blocks, 0, NULL, NULL));
        CHECK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                  (round < BLOCKS ? round + 1 : BLOCKS) * sizeof blocks[0], blocks));
        const cl_long faulty[] = {-ZONE_BYTES, -1, size, size + ZONE_BYTES - 1};
        touch(kernel, at, round % 2 ? 0 : size - 1);
        touch(kernel, at, faulty[drawn >> 16 & 3]);
    }
    CHECK(clFinish(queue));
}

static void lost_read(void)
{
    need_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    void *blocks[] = {NULL, clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0)};
    cl_kernel kernel = make_kernel_of(source, "lost_read");
    SET(kernel, 0, (cl_mem){make_buffer_with(CL_MEM_COPY_HOST_PTR, sizeof blocks, blocks)});
    CHECK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof blocks[1], &blocks[1]));
    touch(kernel, 1, BYTES - 1);
    touch(kernel, 1, BYTES);
    CHECK(clFinish(queue));
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"other_argument", other_argument}, {"other_size", other_size},
                                         {"other_shape", other_shape},       {"other_member", other_member},
                                         {"other_data", other_data},         {"many_lost", many_lost},
                                         {"lost_read", lost_read},           {"all_proved", all_proved},
                                         {"late_twins", late_twins},         {0}};
    return run_scenario(scenarios, argc, argv);
}
