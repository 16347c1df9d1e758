/* Mistakes in host calls, and objects that gpusan cannot guard. */
#include "device.h"

static int host[2 * LENGTH];

static void buffer_overruns(void)
{
    cl_mem small = make_buffer(BYTES);
    cl_mem large = make_buffer(2 * BYTES);
    size_t zeros[3] = {0};
    size_t origin[3] = {0, 9, 0};
    size_t region[3] = {40, 2, 1};
    cl_int result = CL_SUCCESS;
    REQUIRE(clEnqueueReadBuffer(queue, small, CL_TRUE, 1, BYTES, host, 0, NULL, NULL) == CL_INVALID_VALUE);
    REQUIRE(clEnqueueCopyBuffer(queue, large, small, 0, 0, BYTES + 1, 0, NULL, NULL) == CL_INVALID_VALUE);
    REQUIRE(clEnqueueFillBuffer(queue, small, host, 4, BYTES, 4, 0, NULL, NULL) == CL_INVALID_VALUE);
    REQUIRE(clEnqueueWriteBufferRect(queue, small, CL_TRUE, origin, zeros, region, 0, 0, 0, 0, host, 0, NULL, NULL) ==
            CL_INVALID_VALUE);
    REQUIRE(!clEnqueueMapBuffer(queue, make_sub_buffer(large, 0, BYTES), CL_TRUE, CL_MAP_READ, 0, BYTES + 1, 0, NULL,
                                NULL, &result));
    REQUIRE(result == CL_INVALID_VALUE);
}

static void image_overrun(void)
{
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4};
    cl_mem image = clCreateImage(context, CL_MEM_READ_WRITE, &format, &shape, NULL, NULL);
    size_t zeros[3] = {0};
    size_t region[3] = {8, 4, 1};
    REQUIRE(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){0, 1, 0}, region, 0, 0, host, 0, NULL, NULL) ==
            CL_INVALID_VALUE);
    REQUIRE(clEnqueueCopyImageToBuffer(queue, image, make_buffer(127), zeros, region, 0, 0, NULL, NULL) ==
            CL_INVALID_VALUE);
}

static void released_twice(void)
{
    cl_mem buffer = make_buffer(BYTES);
    CHECK(clReleaseMemObject(buffer));
    REQUIRE(clReleaseMemObject(buffer) == CL_INVALID_MEM_OBJECT);
}

/* The pending fill keeps the buffer, so that the driver survives. */
static void launched_after_release(void)
{
    cl_mem buffer = make_buffer(BYTES);
    cl_kernel kernel = aim(make_kernel("first"), buffer, 0, 1);
    cl_event gate = clCreateUserEvent(context, NULL);
    CHECK(clEnqueueFillBuffer(queue, buffer, "", 1, 0, BYTES, 1, &gate, NULL));
    CHECK(clReleaseMemObject(buffer));
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL, NULL);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    clFinish(queue);
}

static char *make_block(cl_svm_mem_flags flags)
{
    need_svm(flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                                                  : CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    char *block = clSVMAlloc(context, CL_MEM_READ_WRITE | flags, BYTES, 0);
    REQUIRE(block);
    return block;
}

static void svm_calls(void)
{
    char *block = make_block(0);
    REQUIRE(clEnqueueSVMMemcpy(queue, CL_TRUE, block + 4, host, BYTES, 0, NULL, NULL) == CL_INVALID_VALUE);
    clSVMFree(context, block);
    REQUIRE(clEnqueueSVMMemFill(queue, block, host, 4, 4, 0, NULL, NULL) == CL_INVALID_VALUE);
    clSVMFree(context, host);
}

static cl_kernel aim_at_block(void *block, int at)
{
    cl_kernel kernel = make_kernel("stamp");
    CHECK(clSetKernelArgSVMPointer(kernel, 0, block));
    SET(kernel, 1, at);
    SET(kernel, 2, at);
    return kernel;
}

static void queued_free(void)
{
    void *blocks[] = {make_block(0), make_block(0)};
    cl_kernel kernel = aim_at_block(blocks[1], 5);
    enqueue(queue, kernel, NULL, false);
    CHECK(clEnqueueSVMFree(queue, 2, blocks, NULL, NULL, 0, NULL, NULL));
    enqueue(queue, kernel, NULL, false);
    CHECK(clFinish(queue));
    clSVMFree(context, blocks[0]);
}

static void CL_CALLBACK free_blocks(cl_command_queue on, cl_uint count, void *blocks[], void *freed)
{
    (void)on;
    for (cl_uint i = 0; i < count; i++)
        clSVMFree(context, blocks[i]);
    *(cl_uint *)freed = count;
}

static void own_free_function(void)
{
    void *block = make_block(0);
    cl_uint freed = 0;
    enqueue(queue, aim_at_block(block, 0), NULL, false);
    CHECK(clEnqueueSVMFree(queue, 1, &block, free_blocks, &freed, 0, NULL, NULL));
    close_device();
    REQUIRE(freed == 1);
}

static void freed_but_unused(void)
{
    void *stale = make_block(0);
    cl_kernel kernel = aim_at_block(make_block(0), 0);
    CHECK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof stale, &stale));
    clSVMFree(context, stale);
    enqueue(queue, kernel, NULL, false);
    CHECK(clFinish(queue));
}

static void host_overflows_svm(void)
{
    char *block = make_block(CL_MEM_SVM_FINE_GRAIN_BUFFER);
    block[BYTES] = 0;
    clSVMFree(context, block);
}

static void leaks(void)
{
    make_block(0);
    for (volatile int i = 0; i < 3; i++)
        make_buffer(BYTES / 2);
    close_device();
}

/* The disguise refuses buffers of more than 64 MiB. */
static void no_room(void)
{
    cl_mem buffer = make_buffer_with(CL_MEM_READ_WRITE, 64 << 20, NULL);
    enqueue(queue, aim(make_kernel("stamp"), buffer, 0, 9), NULL, false);
    REQUIRE(read_element(buffer, 0) == 9);
}

static void still_mapped(void)
{
    cl_mem buffer = make_buffer(BYTES);
    void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, NULL);
    cl_kernel kernel = aim(make_kernel("first"), buffer, 50, 1);
    enqueue(queue, kernel, NULL, false);
    CHECK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
    enqueue(queue, kernel, NULL, false);
    CHECK(clFinish(queue));
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"buffer_overruns", buffer_overruns},
                                         {"image_overrun", image_overrun},
                                         {"released_twice", released_twice},
                                         {"launched_after_release", launched_after_release},
                                         {"svm_calls", svm_calls},
                                         {"queued_free", queued_free},
                                         {"own_free_function", own_free_function},
                                         {"freed_but_unused", freed_but_unused},
                                         {"host_overflows_svm", host_overflows_svm},
                                         {"leaks", leaks},
                                         {"no_room", no_room},
                                         {"still_mapped", still_mapped},
                                         {0}};
    return run_scenario(scenarios, argc, argv);
}
