/* NCCL's collectives, and its sends and receives. All of them end with a communicator and a stream. */
#include "base/arena.h"
#include "libraries/operands.h"

enum { GET_RANK_COUNT, GET_RANK };
enum { INVALID_ARGUMENT = 4, INVALID_USAGE };

/* How a rank uses a buffer. */
enum { READ = 1, WRITTEN = 2, ONLY_AT_ROOT = 4, FOR_EACH_RANK = 8, READ_AT_ROOT = 16 };

typedef struct {
    struct {
        const char *name; /* or NULL */
        int use;
    } buffers[2];
    const char *count_name;
    size_t communicator; /* its place. The root comes just before it. */
} operation;

enum { REDUCE, BCAST, BROADCAST, ALL_REDUCE, REDUCE_SCATTER, ALL_GATHER, ALL_TO_ALL, GATHER, SCATTER, SEND, RECEIVE };

static const operation operations[] = {
    [REDUCE] = {{{"sendbuff", READ}, {"recvbuff", WRITTEN | ONLY_AT_ROOT}}, "count", 6},
    [BCAST] = {{{"buff", WRITTEN | READ_AT_ROOT}}, "count", 4},
    [BROADCAST] = {{{"sendbuff", READ | ONLY_AT_ROOT}, {"recvbuff", WRITTEN}}, "count", 5},
    [ALL_REDUCE] = {{{"sendbuff", READ}, {"recvbuff", WRITTEN}}, "count", 5},
    [REDUCE_SCATTER] = {{{"sendbuff", READ | FOR_EACH_RANK}, {"recvbuff", WRITTEN}}, "recvcount", 5},
    [ALL_GATHER] = {{{"sendbuff", READ}, {"recvbuff", WRITTEN | FOR_EACH_RANK}}, "sendcount", 4},
    [ALL_TO_ALL] = {{{"sendbuff", READ | FOR_EACH_RANK}, {"recvbuff", WRITTEN | FOR_EACH_RANK}}, "count", 4},
    [GATHER] = {{{"sendbuff", READ}, {"recvbuff", WRITTEN | FOR_EACH_RANK | ONLY_AT_ROOT}}, "count", 5},
    [SCATTER] = {{{"sendbuff", READ | FOR_EACH_RANK | ONLY_AT_ROOT}, {"recvbuff", WRITTEN}}, "count", 5},
    [SEND] = {{{"sendbuff", READ}}, "count", 4},
    [RECEIVE] = {{{"recvbuff", WRITTEN}}, "count", 4},
};

static uint32_t bits_of(int32_t type)
{
    /* From ncclInt8 to ncclFloat8e5m2. */
    static const uint8_t bits[] = {8, 8, 32, 32, 64, 64, 16, 32, 64, 16, 8, 8};
    return (size_t)type < GS_COUNT_OF(bits) ? bits[type] : 0;
}

/* Returns -1 if the library does not say. */
static int ask(gs_call *call, int getter, void *communicator)
{
    int (*real)(void *, int *) = (int (*)(void *, int *))gs_call_getter(call, getter);
    int answer;
    if (real && communicator && real(communicator, &answer) == 0)
        return answer;
    gs_call_skip(call, "its communicator is not ready");
    return -1;
}

static void communicate(gs_call *call)
{
    const operation *kind = &operations[call->bound->row->variant];
    size_t buffer_count = kind->buffers[1].name ? 2 : 1;
    void *communicator = gs_call_pointer(call, kind->communicator);
    int64_t count = gs_call_size(call, buffer_count);
    call->stream = gs_call_pointer(call, kind->communicator + 1);
    for (size_t i = 0; i < buffer_count; i++) {
        int use = kind->buffers[i].use;
        bool is_root = use & (ONLY_AT_ROOT | READ_AT_ROOT) &&
                       ask(call, GET_RANK, communicator) == gs_call_int(call, kind->communicator - 1);
        if (use & ONLY_AT_ROOT && !is_root)
            continue;
        gs_axis axes[] = {
            {kind->count_name, count, NULL, 1},
            {"ranks", use & FOR_EACH_RANK ? ask(call, GET_RANK_COUNT, communicator) : 1, kind->count_name, count}};
        bool is_read = use & READ || (use & READ_AT_ROOT && is_root);
        gs_call_touch(call, &(gs_operand){.name = kind->buffers[i].name,
                                          .address = call->words[i],
                                          .access = is_read ? GS_ACCESS_READ : GS_ACCESS_WRITE,
                                          .element_bits = bits_of(gs_call_int(call, buffer_count + 1)),
                                          .axis_count = GS_COUNT_OF(axes),
                                          .axes = axes});
    }
}

static const gs_call_row rows[] = {
    {"ncclReduce", "sendbuff recvbuff count datatype op root comm stream", communicate, NULL, REDUCE},
    {"ncclBcast", "buff count datatype root comm stream", communicate, NULL, BCAST},
    {"ncclBroadcast", "sendbuff recvbuff count datatype root comm stream", communicate, NULL, BROADCAST},
    {"ncclAllReduce", "sendbuff recvbuff count datatype op comm stream", communicate, NULL, ALL_REDUCE},
    {"ncclReduceScatter", "sendbuff recvbuff recvcount datatype op comm stream", communicate, NULL, REDUCE_SCATTER},
    {"ncclAllGather", "sendbuff recvbuff sendcount datatype comm stream", communicate, NULL, ALL_GATHER},
    {"ncclAlltoAll", "sendbuff recvbuff count datatype comm stream", communicate, NULL, ALL_TO_ALL},
    {"ncclGather", "sendbuff recvbuff count datatype root comm stream", communicate, NULL, GATHER},
    {"ncclScatter", "sendbuff recvbuff count datatype root comm stream", communicate, NULL, SCATTER},
    {"ncclSend", "sendbuff count datatype peer comm stream", communicate, NULL, SEND},
    {"ncclRecv", "recvbuff count datatype peer comm stream", communicate, NULL, RECEIVE},
    {"ncclGroupEnd", "", NULL, NULL, 0}, /* It launches the work of calls that have been checked. */
};

const gs_library gs_nccl = {
    .file = "nccl",
    .rows = rows,
    .row_count = GS_COUNT_OF(rows),
    .getters = {[GET_RANK_COUNT] = "ncclCommCount", [GET_RANK] = "ncclCommUserRank"},
    .refusals = 1 << INVALID_ARGUMENT | 1 << INVALID_USAGE,
};
