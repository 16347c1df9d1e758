/* Overflows among other launches: the report must name the right one, and must come however the program ends. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "device.h"

enum { ROUNDS = 200, THREADS = 4 };

static void alternating(void)
{
    cl_kernel kernels[] = {make_kernel("first"), make_kernel("second"), make_kernel("third")};
    cl_mem buffer = make_buffer(BYTES);
    for (int round = 0; round < 3 * ROUNDS; round++)
        enqueue(queue, aim(kernels[round % 3], buffer, round == 3 * 150 + 1 ? LENGTH + 2 : 0, 1), NULL, false);
    REQUIRE(read_element(buffer, 0) == 3 * ROUNDS - 1);
}

static cl_kernel make_appender(cl_mem log)
{
    cl_kernel append = make_kernel("append");
    cl_mem length = make_buffer(sizeof(int));
    SET(append, 0, log);
    SET(append, 1, length);
    return append;
}

/* No argument ever changes, and another kernel has the buffer in between. */
static void by_data(void)
{
    cl_mem log = make_buffer(BYTES);
    cl_kernel append = make_appender(log);
    cl_kernel other = aim(make_kernel("first"), log, 0, 1);
    for (int round = 0; round <= LENGTH; round++) {
        enqueue(queue, append, NULL, false);
        enqueue(queue, other, NULL, false);
    }
    CHECK(clFinish(queue));
}

static void repeated_until_exit(void)
{
    cl_kernel append = make_appender(make_buffer(BYTES));
    for (int round = 0; round <= LENGTH; round++) {
        enqueue(queue, append, NULL, false);
        CHECK(clFinish(queue));
    }
}

static void second_place(void)
{
    cl_kernel kernel = make_kernel("first");
    cl_mem buffer = make_buffer(BYTES);
    for (int round = 0; round < 10; round++) {
        enqueue(queue, aim(kernel, buffer, 0, 1), NULL, false);
        enqueue(queue, aim(kernel, buffer, round == 7 ? -1 : 0, 1), NULL, false); /* the second place */
    }
    CHECK(clFinish(queue));
}

/* Both write the same value to the same place, before the host can have seen either. */
static void twice_the_same(void)
{
    cl_mem buffer = make_buffer(BYTES);
    cl_event gate = clCreateUserEvent(context, NULL);
    enqueue(queue, aim(make_kernel("first"), buffer, LENGTH, 5), gate, false);
    enqueue(queue, aim(make_kernel("second"), buffer, LENGTH, 5), NULL, false);
    enqueue(queue, aim(make_kernel("third"), buffer, 0, 5), NULL, false);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
}

static void zone_to_zone(void)
{
    cl_kernel move = make_kernel("move");
    cl_mem from = make_buffer(BYTES);
    cl_mem to = make_buffer(BYTES);
    SET(move, 0, from);
    SET(move, 1, to);
    SET(move, 2, (int){LENGTH});
    enqueue(queue, move, NULL, false);
    CHECK(clFinish(queue));
}

static void far_ends(void)
{
    cl_kernel stamp = make_kernel("stamp");
    cl_mem buffer = make_buffer(BYTES);
    enqueue(queue, aim(stamp, buffer, LENGTH + 1023, 0), NULL, false);
    enqueue(queue, aim(stamp, buffer, -1024, 0), NULL, false);
    enqueue(queue, aim(make_kernel("tally"), buffer, LENGTH, 1), NULL, false);
    CHECK(clFinish(queue));
}

static void chained(cl_command_queue one, cl_command_queue other)
{
    cl_kernel kernels[] = {make_kernel("first"), make_kernel("second")};
    cl_mem buffer = make_buffer(BYTES);
    cl_event gate = clCreateUserEvent(context, NULL);
    cl_event last = gate;
    for (int round = 0; round < 40; round++) {
        last =
            enqueue(round % 2 ? other : one, aim(kernels[round % 2], buffer, round == 31 ? LENGTH : 0, 1), last, true);
        if (round == 0)
            CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    }
    CHECK(clFlush(one));
    CHECK(clWaitForEvents(1, &last));
    REQUIRE(read_element(buffer, 0) == 39);
}

static void two_queues(void)
{
    chained(make_queue(0), make_queue(0));
}

static void out_of_order(void)
{
    cl_command_queue unordered = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    chained(unordered, unordered);
}

/* The second queue must run although the first, which has the same buffer, waits for it through the host. */
static void gated_queue(void)
{
    cl_command_queue other = make_queue(0);
    cl_mem buffer = make_buffer(BYTES);
    cl_event gate = clCreateUserEvent(context, NULL);
    enqueue(queue, aim(make_kernel("first"), buffer, 0, 1), gate, false);
    enqueue(other, aim(make_kernel("second"), buffer, 1, 1), NULL, false);
    CHECK(clFinish(other));
    cl_mem late = make_buffer_with(CL_MEM_READ_WRITE, BYTES, NULL);
    CHECK(clReleaseMemObject(late));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    REQUIRE(read_element(buffer, 0) == 1 && read_element(buffer, 1) == 1);
}

static cl_event overflow_late(cl_mem buffer)
{
    cl_kernel kernel = make_kernel("first");
    cl_event last = NULL;
    for (int round = 0; round < 20; round++)
        last = enqueue(queue, aim(kernel, buffer, round == 19 ? LENGTH : 0, 1), NULL, true);
    return last;
}

static void killed_after_finish(void)
{
    overflow_late(make_buffer(BYTES));
    CHECK(clFinish(queue));
    (void)raise(SIGKILL);
}

static void killed_after_read(void)
{
    cl_mem buffer = make_buffer(BYTES);
    overflow_late(buffer);
    REQUIRE(read_element(buffer, 0) == 19);
    (void)raise(SIGKILL);
}

static void killed_after_event(void)
{
    cl_event last = overflow_late(make_buffer(BYTES));
    CHECK(clWaitForEvents(1, &last));
    (void)raise(SIGKILL);
}

static void released_in_flight(void)
{
    cl_mem buffer = make_buffer(BYTES);
    overflow_late(buffer);
    CHECK(clReleaseMemObject(buffer));
    close_device();
}

/* Only a callback can bring the report, which ends the program. */
static void never_waits(void)
{
    enqueue(queue, aim(make_kernel("first"), make_buffer(BYTES), LENGTH, 1), NULL, false);
    CHECK(clFlush(queue));
    pause();
}

static void never_runs(void)
{
    cl_kernel kernel = aim(make_kernel("first"), make_buffer(BYTES), LENGTH, 1);
    enqueue(queue, kernel, clCreateUserEvent(context, NULL), false);
    _exit(0);
}

static void *work(void *index)
{
    cl_kernel kernel = make_kernel(index ? "first" : "second");
    for (int round = 0; round < ROUNDS; round++) {
        cl_mem buffer = make_buffer_with(CL_MEM_COPY_HOST_PTR, BYTES, (int[LENGTH]){0});
        enqueue(queue, aim(kernel, buffer, !index && round == 150 ? LENGTH : 1, round), NULL, false);
        enqueue(queue, aim(kernel, buffer, 0, round), NULL, false);
        REQUIRE(round % 3 || read_element(buffer, 0) == round);
        CHECK(clReleaseMemObject(buffer));
    }
    return NULL;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&workers[i], NULL, work, (void *)i) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    close_device();
}

/* More objects than one batch holds. */
static void many_blocks(void)
{
    need_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    void *blocks[40];
    for (size_t i = 0; i < 40; i++)
        blocks[i] = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES + 4 * i, 0);
    cl_kernel kernel = make_kernel("stamp");
    CHECK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof blocks, blocks));
    CHECK(clSetKernelArgSVMPointer(kernel, 0, blocks[3]));
    SET(kernel, 1, (int){LENGTH + 3});
    SET(kernel, 2, (int){0});
    enqueue(queue, kernel, NULL, false);
    CHECK(clFinish(queue));
}

/* The reader runs before the writer's check, which waits behind another kernel. */
static void read_on_other_queue(void)
{
    cl_command_queue other = make_queue(0);
    cl_mem buffer = make_buffer(BYTES);
    cl_kernel writer = make_kernel("first");
    cl_kernel slow = aim(make_kernel("tally"), make_buffer(BYTES), 0, 500000);
    cl_kernel reader = make_kernel("move");
    SET(reader, 0, buffer);
    SET(reader, 1, (cl_mem){make_buffer(BYTES)});
    SET(reader, 2, (int){0});
    cl_event written = NULL;
    for (int round = 0; round < 3; round++) {
        written = enqueue(queue, aim(writer, buffer, round == 2 ? LENGTH : 0, 1), NULL, true);
        enqueue(queue, slow, NULL, false);
    }
    CHECK(clFlush(queue));
    enqueue(other, reader, written, false);
    CHECK(clFinish(other));
    CHECK(clFinish(queue));
}

static void both_zones_wholly(void)
{
    enqueue(queue, aim(make_kernel("smear"), make_buffer(BYTES), -1024, LENGTH + 1024), NULL, false);
    CHECK(clFinish(queue));
}

/* More checks than may wait to be collected. */
static void far_ahead(void)
{
    cl_kernel kernels[] = {make_kernel("first"), make_kernel("second"), make_kernel("third")};
    cl_mem buffer = make_buffer(BYTES);
    cl_event gate = clCreateUserEvent(context, NULL);
    for (int round = 0; round < 9000; round++)
        enqueue(queue, aim(kernels[round % 3], buffer, round == 8700 ? LENGTH : 0, 1), round ? NULL : gate, false);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"alternating", alternating},
                                         {"by_data", by_data},
                                         {"repeated_until_exit", repeated_until_exit},
                                         {"second_place", second_place},
                                         {"twice_the_same", twice_the_same},
                                         {"zone_to_zone", zone_to_zone},
                                         {"far_ends", far_ends},
                                         {"two_queues", two_queues},
                                         {"out_of_order", out_of_order},
                                         {"gated_queue", gated_queue},
                                         {"killed_after_finish", killed_after_finish},
                                         {"killed_after_read", killed_after_read},
                                         {"killed_after_event", killed_after_event},
                                         {"released_in_flight", released_in_flight},
                                         {"never_waits", never_waits},
                                         {"never_runs", never_runs},
                                         {"threads", threads},
                                         {"many_blocks", many_blocks},
                                         {"read_on_other_queue", read_on_other_queue},
                                         {"both_zones_wholly", both_zones_wholly},
                                         {"far_ahead", far_ahead},
                                         {0}};
    return run_scenario(scenarios, argc, argv);
}
