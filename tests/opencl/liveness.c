/* Correct programs that would hang, stall or crash if gpusan's commands or calls waited for the wrong thing. */
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device.h"

static atomic_bool may_go_on;

static void CL_CALLBACK wait_for_host(void *unused)
{
    (void)unused;
    while (!may_go_on)
        usleep(1000);
}

static void stall_until_allowed(cl_command_queue on)
{
    if (clEnqueueNativeKernel(on, wait_for_host, NULL, 0, 0, NULL, NULL, 0, NULL, NULL) != CL_SUCCESS)
        exit(SKIPPED);
}

static void cancel_then_launch(cl_mem buffer)
{
    cl_kernel kernel = make_kernel("first");
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event cancelled = enqueue(queue, aim(kernel, buffer, 0, 1), gate, true);
    CHECK(clSetUserEventStatus(gate, -1));
    clWaitForEvents(1, &cancelled);
    queue = make_queue(0);
    enqueue(queue, aim(kernel, buffer, 1, 5), NULL, false);
    REQUIRE(read_element(buffer, 0) == 0 && read_element(buffer, 1) == 5);
}

static void cancelled(void)
{
    cancel_then_launch(make_buffer(BYTES));
    cancel_then_launch(make_sub_buffer(make_buffer(BYTES), 0, BYTES / 2));
}

static void refused_behind_gate(void)
{
    cl_mem buffers[] = {make_buffer(BYTES), make_sub_buffer(make_buffer(BYTES), 0, BYTES / 2)};
    cl_command_queue queues[] = {queue, make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
    cl_event gate = clCreateUserEvent(context, NULL);
    for (int i = 0; i < 4; i++) {
        cl_kernel kernel = aim(make_kernel("first"), buffers[i % 2], 0, 1);
        REQUIRE(clEnqueueNDRangeKernel(queues[i / 2], kernel, 1, NULL, &(size_t){10}, &(size_t){3}, 1, &gate, NULL));
        CHECK(clFinish(queues[i / 2]));
    }
}

static void overtaking(void)
{
    cl_command_queue other = make_queue(0);
    cl_mem buffer = make_buffer(BYTES);
    stall_until_allowed(queue);
    enqueue(queue, aim(make_kernel("first"), buffer, 0, 1), NULL, false);
    enqueue(other, aim(make_kernel("second"), buffer, 1, 1), NULL, false);
    CHECK(clFinish(other));
    may_go_on = true;
    REQUIRE(read_element(buffer, 0) == 1);
}

static void CL_CALLBACK release(cl_event event, cl_int status, void *buffer)
{
    (void)event;
    (void)status;
    CHECK(clReleaseMemObject(buffer));
    may_go_on = true;
}

static void context_ends_in_callback(void)
{
    static int element;
    cl_mem buffer = make_buffer(BYTES);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event read = NULL;
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof element, &element, 1, &gate, &read));
    CHECK(clSetEventCallback(read, CL_COMPLETE, release, buffer));
    CHECK(clReleaseProgram(program));
    CHECK(clReleaseCommandQueue(queue));
    CHECK(clReleaseContext(context));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    wait_for_host(NULL);
}

/* The driver's threads do not survive a fork, so the child only enqueues. */
static void forked_late(void)
{
    cl_kernel kernel = aim(make_kernel("first"), make_buffer(BYTES), 0, 1);
    if (fork() == 0) {
        enqueue(queue, kernel, clCreateUserEvent(context, NULL), false);
        _exit(0);
    }
    REQUIRE(wait(NULL) > 0);
}

static void forked_early(void)
{
    enqueue(queue, aim(make_kernel("first"), make_buffer(BYTES), LENGTH, 1), NULL, false);
    CHECK(clFinish(queue));
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"cancelled", cancelled},
                                         {"refused_behind_gate", refused_behind_gate},
                                         {"overtaking", overtaking},
                                         {"context_ends_in_callback", context_ends_in_callback},
                                         {"forked_late", forked_late},
                                         {"forked_early", forked_early},
                                         {0}};
    if (argc == 2 && strcmp(argv[1], "forked_early") == 0) {
        CHECK(clGetPlatformIDs(0, NULL, &(cl_uint){0}));
        if (fork() != 0)
            return wait(NULL) < 0;
    }
    return run_scenario(scenarios, argc, argv);
}
