/* random_commands SEED: a random sequence of commands on every kind of buffer and queue, held to a model on the host.
 * Each kernel overflows at most once on each side, and the program prints those that do. */
#include <stdint.h>

#include "base/hash.h"
#include "device.h"

enum { OBJECTS = 6, QUEUES = 3, KERNELS = 4, STEPS = 600, MAX_LENGTH = 300, ZONE_LENGTH = 1024 };
enum { PLAIN, COPIED, PINNED, ON_HOST_MEMORY, PART, KINDS };

typedef struct {
    cl_mem buffer;
    int length;
    int model[MAX_LENGTH];
} object;

static const char *const kernel_names[KERNELS] = {"first", "second", "third", "stamp"};
static object objects[OBJECTS];
static cl_command_queue queues[QUEUES], current;
static cl_kernel kernels[KERNELS];
static cl_event last;
static uint64_t state;

static int pick(int choices)
{
    return (int)(gs_hash_word(++state) % (uint64_t)choices);
}

/* Every command waits for the one before it. */
#define IN_TURN(call, ...)                                                                                             \
    do {                                                                                                               \
        cl_event made = NULL;                                                                                          \
        CHECK(call(current, __VA_ARGS__, last != NULL, last ? &last : NULL, &made));                                   \
        advance(made);                                                                                                 \
    } while (0)

static void advance(cl_event made)
{
    if (last)
        CHECK(clReleaseEvent(last));
    last = made;
}

static void renew(object *it)
{
    static _Alignas(4096) int host_memory[STEPS + OBJECTS][ZONE_LENGTH];
    static size_t used;
    if (it->buffer)
        CHECK(clReleaseMemObject(it->buffer));
    it->length = 1 + pick(MAX_LENGTH);
    memset(it->model, 0, sizeof it->model);
    size_t bytes = it->length * sizeof(int);
    int kind = pick(KINDS);
    if (kind == PART) {
        cl_mem parent = make_buffer_with(0, bytes + 2 * alignment_bytes(), NULL);
        it->buffer = make_sub_buffer(parent, alignment_bytes(), bytes);
        CHECK(clReleaseMemObject(parent));
    } else {
        const cl_mem_flags flags[] = {0, CL_MEM_COPY_HOST_PTR, CL_MEM_ALLOC_HOST_PTR, CL_MEM_USE_HOST_PTR};
        it->buffer =
            make_buffer_with(flags[kind], bytes, kind == COPIED || kind == ON_HOST_MEMORY ? host_memory[used++] : NULL);
    }
    if (kind != COPIED && kind != ON_HOST_MEMORY)
        IN_TURN(clEnqueueFillBuffer, it->buffer, "", 1, 0, bytes);
}

static void launch(object *it)
{
    static bool has_overflowed[KERNELS][2];
    int which = pick(KERNELS);
    for (int repeats = 1 + pick(2) * pick(8); repeats > 0; repeats--) {
        int at = pick(it->length);
        int value = 1 + pick(100);
        int side = pick(2);
        if (pick(150) == 0 && !has_overflowed[which][side]) {
            has_overflowed[which][side] = true;
            at = side ? it->length + pick(ZONE_LENGTH) : -1 - pick(ZONE_LENGTH);
            printf("%s %d %d\n", kernel_names[which], at * 4, it->length * 4);
        } else {
            it->model[at] = which == KERNELS - 1 ? value : it->model[at] + value;
        }
        advance(enqueue(current, aim(kernels[which], it->buffer, at, value), last, true));
        /* A second overflow in one run of launches would merge with the first. */
        if (at < 0 || at >= it->length)
            return;
    }
}

static void copy(object *to, const object *from)
{
    int length = to->length < from->length ? to->length : from->length;
    if (to == from)
        return;
    memcpy(to->model, from->model, length * sizeof(int));
    IN_TURN(clEnqueueCopyBuffer, from->buffer, to->buffer, 0, 0, length * sizeof(int));
}

static void compare_by_reading(const object *it)
{
    int found[MAX_LENGTH];
    IN_TURN(clEnqueueReadBuffer, it->buffer, CL_TRUE, 0, it->length * sizeof(int), found);
    REQUIRE(memcmp(found, it->model, it->length * sizeof(int)) == 0);
}

static void change_by_mapping(object *it)
{
    size_t bytes = it->length * sizeof(int);
    int *mapped = clEnqueueMapBuffer(current, it->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, last != NULL,
                                     last ? &last : NULL, NULL, NULL);
    REQUIRE(mapped && memcmp(mapped, it->model, bytes) == 0);
    if (mapped)
        mapped[it->length - 1] = it->model[it->length - 1] = pick(1000);
    IN_TURN(clEnqueueUnmapMemObject, it->buffer, mapped);
}

static void step(void)
{
    object *it = &objects[pick(OBJECTS)];
    switch (pick(16)) {
    case 0:
        renew(it);
        break;
    case 1:
        copy(it, &objects[pick(OBJECTS)]);
        break;
    case 2:
        compare_by_reading(it);
        break;
    case 3:
        change_by_mapping(it);
        break;
    case 4:
        CHECK(pick(2) || !last ? clFinish(current) : clWaitForEvents(1, &last));
        break;
    case 5:
        CHECK(clFlush(current));
        current = queues[pick(QUEUES)];
        break;
    default:
        launch(it);
    }
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    state = gs_hash_word(strtoull(argv[1], NULL, 10));
    open_device();
    for (int i = 0; i < QUEUES; i++)
        current = queues[i] = make_queue(i ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    for (int i = 0; i < KERNELS; i++)
        kernels[i] = make_kernel(kernel_names[i]);
    for (int i = 0; i < OBJECTS; i++)
        renew(&objects[i]);
    for (int i = 0; i < STEPS; i++)
        step();
    for (int i = 0; i < OBJECTS; i++) {
        compare_by_reading(&objects[i]);
        CHECK(clReleaseMemObject(objects[i].buffer));
    }
    for (int i = 0; i < QUEUES; i++) {
        CHECK(clFinish(queues[i]));
        CHECK(clReleaseCommandQueue(queues[i]));
    }
    close_device();
    return 0;
}
