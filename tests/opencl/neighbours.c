/* Sub-buffers and host-pointer buffers, whose twins must change nothing that a correct program can see. */
#include <pthread.h>
#include <sys/mman.h>

#include "device.h"

enum { PAGE_BYTES = 4096, ROUNDS = 20, TIMES = 20000, ADDITIONS = 1000 };

static _Alignas(PAGE_BYTES) int host[LENGTH + 1];

static cl_mem make_host_buffer(void)
{
    return make_buffer_with(CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, BYTES, host);
}

static cl_kernel make_pair(cl_mem left, cl_mem right, int at)
{
    cl_kernel pair = make_kernel("pair");
    SET(pair, 0, left);
    SET(pair, 1, right);
    SET(pair, 2, at);
    return pair;
}

static void into_other_argument(void)
{
    size_t part_bytes = alignment_bytes();
    cl_mem parent = make_buffer(2 * part_bytes);
    cl_mem left = make_sub_buffer(parent, 0, part_bytes);
    cl_mem right = make_sub_buffer(parent, part_bytes, part_bytes);
    enqueue(queue, make_pair(left, right, (int)(part_bytes / sizeof(int)) + 1), NULL, false);
    CHECK(clFinish(queue));
}

static void before_host_memory(void)
{
    enqueue(queue, aim(make_kernel("stamp"), make_host_buffer(), -1, 0), NULL, false);
    CHECK(clFinish(queue));
}

static void same_twice(void)
{
    cl_mem buffer = make_host_buffer();
    enqueue(queue, make_pair(buffer, buffer, 0), NULL, false);
    REQUIRE(read_element(buffer, 0) == 2);
}

static void with_parent(void)
{
    cl_mem parent = make_buffer(BYTES);
    enqueue(queue, make_pair(make_sub_buffer(parent, 0, BYTES / 2), parent, 0), NULL, false);
    REQUIRE(read_element(parent, 0) == 2);
}

static void atomics_on_two_queues(void)
{
    cl_command_queue queues[] = {make_queue(0), make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    cl_mem buffer = make_host_buffer();
    cl_kernel tally = aim(make_kernel("tally"), buffer, 0, TIMES);
    for (int round = 0; round < ROUNDS; round++)
        enqueue(queues[round % 2], tally, NULL, false);
    CHECK(clFinish(queues[0]));
    CHECK(clFinish(queues[1]));
    REQUIRE(read_element(buffer, 0) == ROUNDS * TIMES);
}

static void written_meanwhile(void)
{
    cl_command_queue other = make_queue(0);
    cl_mem buffer = make_sub_buffer(make_buffer(BYTES), 0, BYTES);
    cl_kernel tally = aim(make_kernel("tally"), buffer, 0, TIMES);
    for (int round = 1; round <= ROUNDS; round++) {
        enqueue(queue, tally, NULL, false);
        CHECK(clEnqueueWriteBuffer(other, buffer, CL_TRUE, round * sizeof round, sizeof round, &round, 0, NULL, NULL));
    }
    for (int round = 1; round <= ROUNDS; round++)
        REQUIRE(read_element(buffer, round) == round);
}

static void event_covers_results(void)
{
    cl_command_queue timed = make_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_mem buffer = make_host_buffer();
    cl_kernel kernel = aim(make_kernel("first"), buffer, LENGTH - 1, 1);
    for (int round = 1; round <= ROUNDS; round++) {
        cl_event event = enqueue(timed, kernel, NULL, true);
        CHECK(clRetainEvent(event));
        CHECK(clReleaseEvent(event));
        CHECK(clWaitForEvents(1, &event));
        REQUIRE(read_element(buffer, LENGTH - 1) == round);
        cl_command_type type = 0;
        cl_ulong start = 0;
        cl_ulong end = 0;
        CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        REQUIRE(type == CL_COMMAND_NDRANGE_KERNEL && start <= end);
        CHECK(clReleaseEvent(event));
    }
}

static void read_only_pages(void)
{
    void *pages = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cl_mem from = make_buffer_with(CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, PAGE_BYTES, pages);
    cl_mem to = make_host_buffer();
    cl_kernel move = make_kernel("move");
    SET(move, 0, from);
    SET(move, 1, to);
    SET(move, 2, (int){0});
    enqueue(queue, move, NULL, false);
    REQUIRE(read_element(to, 0) == 0);
}

static void refused_launch(void)
{
    cl_mem buffer = make_host_buffer();
    cl_kernel kernel = aim(make_kernel("first"), buffer, 0, 1);
    REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 0, NULL, &(size_t){1}, NULL, 0, NULL, NULL) ==
            CL_INVALID_WORK_DIMENSION);
    enqueue(queue, kernel, NULL, false);
    REQUIRE(read_element(buffer, 0) == 1);
}

static void parent_released_first(void)
{
    cl_mem parent = make_buffer(BYTES);
    cl_mem part = make_sub_buffer(parent, 0, BYTES);
    CHECK(clReleaseMemObject(parent));
    enqueue(queue, aim(make_kernel("first"), part, 0, 3), NULL, false);
    CHECK(clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL));
    CHECK(clRetainMemObject(parent));
    REQUIRE(read_element(parent, 0) == 3);
    CHECK(clReleaseMemObject(part));
    CHECK(clReleaseMemObject(parent));
    close_device();
}

static void over_svm(void)
{
    need_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    cl_mem buffer = make_buffer_with(CL_MEM_USE_HOST_PTR, BYTES, clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0));
    enqueue(queue, aim(make_kernel("stamp"), buffer, LENGTH, 0), NULL, false);
    CHECK(clFinish(queue));
}

static void *add_many_times(void *buffer)
{
    cl_kernel kernel = aim(make_kernel("first"), buffer, 0, 1);
    for (int i = 0; i < ADDITIONS; i++)
        enqueue(queue, kernel, NULL, false);
    return NULL;
}

/* Two threads have the sub-buffer, and a third its parent. */
static void threads_on_one_queue(void)
{
    cl_mem parent = make_buffer(BYTES);
    cl_mem part = make_sub_buffer(parent, 0, BYTES / 2);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        REQUIRE(pthread_create(&threads[i], NULL, add_many_times, part) == 0);
    add_many_times(parent);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    REQUIRE(read_element(parent, 0) == 3 * ADDITIONS);
}

/* The open user event denies two launches their twins, and the third must not get one while either runs. */
static void after_unordered_launches(void)
{
    cl_command_queue unordered = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = make_host_buffer();
    cl_kernel tally = make_kernel("tally");
    enqueue(unordered, aim(tally, buffer, 0, 0), NULL, false);
    CHECK(clFinish(unordered));
    cl_event unrelated = clCreateUserEvent(context, NULL);
    enqueue(unordered, aim(tally, buffer, 0, 200 * TIMES), NULL, false);
    enqueue(unordered, aim(tally, buffer, 0, 1), NULL, false);
    CHECK(clSetUserEventStatus(unrelated, CL_COMPLETE));
    enqueue(unordered, aim(tally, buffer, 0, 20 * TIMES), NULL, false);
    CHECK(clFinish(unordered));
    REQUIRE(read_element(buffer, 0) == 220 * TIMES + 1);
}

/* disguise.c offers the function. */
static void replaced_by_extension(void)
{
    cl_platform_id platform = NULL;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    cl_int (*set_pointer)(cl_kernel, cl_uint, const void *) =
        clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgMemPointerINTEL");
    cl_mem part = make_sub_buffer(make_buffer(BYTES), 0, BYTES / 2);
    cl_kernel kernel = aim(make_kernel("stamp"), part, 0, 7);
    CHECK(set_pointer(kernel, 0, host));
    CHECK(clReleaseMemObject(part));
    enqueue(queue, kernel, NULL, false);
    CHECK(clFinish(queue));
    REQUIRE(host[0] == 7);
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"into_other_argument", into_other_argument},
                                         {"before_host_memory", before_host_memory},
                                         {"same_twice", same_twice},
                                         {"with_parent", with_parent},
                                         {"atomics_on_two_queues", atomics_on_two_queues},
                                         {"written_meanwhile", written_meanwhile},
                                         {"event_covers_results", event_covers_results},
                                         {"read_only_pages", read_only_pages},
                                         {"refused_launch", refused_launch},
                                         {"parent_released_first", parent_released_first},
                                         {"over_svm", over_svm},
                                         {"threads_on_one_queue", threads_on_one_queue},
                                         {"after_unordered_launches", after_unordered_launches},
                                         {"replaced_by_extension", replaced_by_extension},
                                         {0}};
    return run_scenario(scenarios, argc, argv);
}
