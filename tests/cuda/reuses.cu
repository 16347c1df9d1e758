// A pool gives out memory that another stream may still be using, or that a graph still has.
#include "pool.cuh"

enum { COUNT = 64, BYTES = COUNT * sizeof(int) };

__global__ void add_if(int *sums, const int *terms, const int *is_wanted)
{
    if (*is_wanted)
        sums[threadIdx.x] += terms[threadIdx.x];
}

__global__ void copy_some(int *to, const int *from, int count)
{
    if (threadIdx.x < count)
        to[threadIdx.x] = from[threadIdx.x];
}

__global__ void read_backwards(int *to, const int *end)
{
    to[threadIdx.x] = end[-1 - (int)threadIdx.x];
}

static Pool *pool;
static cudaStream_t home, side;
static int *results, *yes, *no;

static void join(cudaStream_t waiter, cudaStream_t awaited)
{
    cudaEvent_t event;
    OK(cudaEventCreate(&event));
    OK(cudaEventRecord(event, awaited));
    OK(cudaStreamWaitEvent(waiter, event));
    OK(cudaEventDestroy(event));
}

static int *filled(int first, int count = COUNT, cudaStream_t stream = home)
{
    int *block = pool->take(first, count);
    fill<<<1, count, 0, stream>>>(block);
    return block;
}

// Returns a block that was filled at home, and is ready for the side stream.
static int *lent(int first = 0, int count = COUNT)
{
    int *block = filled(first, count);
    join(side, home);
    return block;
}

static void read(const int *block, cudaStream_t stream = side, int count = COUNT)
{
    copy_some<<<1, COUNT, 0, stream>>>(results, block, count);
}

static void drop(int *block)
{
    pool->give_back({block});
}

static void drop_and_reuse(int *block)
{
    drop(block);
    filled(block - pool->memory);
}

static void kernel()
{
    int *block = lent();
    read(block);
    drop_and_reuse(block);
}

// The copy is over long before the reuse, but the program cannot know that.
static void offload()
{
    int *host, *block = lent();
    OK(cudaMallocHost(&host, BYTES));
    OK(cudaMemcpyAsync(host, block, BYTES, cudaMemcpyDefault, side));
    drop_and_reuse(block);
}

static void prefetch()
{
    int *batch = filled(0, COUNT, side);
    join(home, side);
    read(batch, home);
    drop(batch);
    OK(cudaMemsetAsync(pool->take(0, COUNT), 0, BYTES, side));
}

static void split()
{
    int *block = lent(0, 3 * COUNT);
    read(block);
    drop(block);
    filled(COUNT, COUNT, side);
    filled(2 * COUNT);
}

static void merged()
{
    int *first = filled(0), *second = lent(2 * COUNT);
    read(second);
    drop(first);
    drop(second);
    filled(0, 4 * COUNT);
}

static void unused_owner()
{
    int *block = lent();
    read(block);
    drop(block);
    drop(pool->take(0, COUNT));
    int *last = pool->take(0, COUNT);
    read(last, home, 0);
    fill<<<1, COUNT, 0, home>>>(last);
}

static void on_data()
{
    int *block = lent();
    add_if<<<1, COUNT, 0, side>>>(results, block, yes);
    add_if<<<1, COUNT, 0, side>>>(results, block, no);
    drop(block);
    add_if<<<1, COUNT, 0, home>>>(pool->take(0, COUNT), results, yes);
}

static void after_many()
{
    for (int i = 0; i < 300; i++) {
        int *block = lent();
        read(block);
        if (i < 299)
            join(home, side);
        drop(block);
    }
    filled(0);
}

// The old use is forgotten, and so is later work in each of many other streams, for all of which the new use waits.
static void forgotten_among_streams()
{
    int *block = lent(), *other = pool->take(COUNT, COUNT);
    read(block);
    for (int i = 0; i < 100; i++) {
        cudaStream_t stream = new_stream();
        OK(cudaMemsetAsync(other, 0, BYTES, stream));
        join(home, stream);
    }
    for (int i = 0; i < 9000; i++)
        OK(cudaMemsetAsync(other, 0, BYTES, home));
    drop_and_reuse(block);
}

// Reading a result is no reason to think that the host knows how far the other stream has come.
static void after_result()
{
    int *loss = filled(COUNT, 1), *block = lent(), value;
    read(block);
    OK(cudaMemcpyAsync(&value, loss, sizeof value, cudaMemcpyDefault, home));
    OK(cudaStreamSynchronize(home));
    drop_and_reuse(block);
}

static void stage(bool waits)
{
    int *pinned;
    OK(cudaMallocHost(&pinned, 1024 * sizeof(int)));
    Pool host(NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR, pinned);
    for (int i = 0; i < 2; i++) {
        int *staging = host.take(0, COUNT);
        if (waits)
            OK(cudaStreamSynchronize(side));
        memset(staging, i, BYTES);
        OK(cudaMemcpyAsync(results, staging, BYTES, cudaMemcpyDefault, side));
        host.give_back({staging});
    }
    OK(cudaMemcpyAsync(host.take(0, COUNT), results, BYTES, cudaMemcpyDefault, side));
}

static void ordered()
{
    cudaEvent_t done;
    OK(cudaEventCreate(&done));
    for (int way = 0; way < 4; way++) {
        int *block = lent();
        read(block);
        drop(block);
        OK(cudaEventRecord(done, side));
        while (way == 0 && cudaEventQuery(done) != cudaSuccess)
            continue;
        if (way == 1)
            OK(cudaStreamSynchronize(side));
        int *next = pool->take(0, COUNT);
        if (way == 2)
            join(home, side);
        fill<<<1, COUNT, 0, way == 3 ? side : home>>>(next);
        drop(next);
        join(home, side);
    }
    int *grown = lent(), *neighbour = filled(2 * COUNT);
    read(grown);
    pool->resize(grown, 2 * COUNT);
    read(grown, home);
    drop_and_reuse(neighbour);
}

static void never_accessed()
{
    int *block = lent();
    read(block, side, 0);
    add_if<<<1, COUNT, 0, side>>>(results, block, no);
    drop_and_reuse(block);

    block = lent(COUNT);
    read(block);
    drop(block);
    int *next = pool->take(COUNT, COUNT);
    add_if<<<1, COUNT, 0, home>>>(next, results, no);
    join(home, side);
    fill<<<1, COUNT, 0, home>>>(next);
}

static void behind_flag()
{
    int *flag = filled(COUNT, 1), *block = lent(), value = 0;
    read(block);
    OK(cudaMemsetAsync(flag, 1, sizeof value, side));
    while (!value) {
        OK(cudaMemcpyAsync(&value, flag, sizeof value, cudaMemcpyDefault, home));
        OK(cudaStreamSynchronize(home));
    }
    drop_and_reuse(block);
}

template <class Work> static cudaGraphExec_t capture(Work work)
{
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(side, cudaStreamCaptureModeRelaxed));
    work();
    OK(cudaStreamEndCapture(side, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    OK(cudaGraphDestroy(graph));
    return exec;
}

static void replay(cudaGraphExec_t exec, int times = 1)
{
    for (int i = 0; i < times; i++) {
        OK(cudaDeviceSynchronize());
        OK(cudaGraphLaunch(exec, side));
    }
    OK(cudaDeviceSynchronize());
}

// Its neighbour ends where it starts, and the first replays leave the original kernel in the graph.
static void input_dropped()
{
    filled(0);
    int *input = filled(COUNT);
    cudaGraphExec_t exec = capture([=] { read(input); });
    replay(exec, 5);
    drop(input);
    replay(exec);
}

static void input_replaced()
{
    int *input = filled(COUNT, 2 * COUNT);
    cudaGraphExec_t exec = capture([=] { read(input + 8); });
    replay(exec);
    drop(input);
    filled(0, 4 * COUNT);
    replay(exec);
}

static void input_dropped_in_capture()
{
    int *input = filled(0);
    replay(capture([=] {
        read(input);
        drop(input);
    }));
}

static void input_of_copy()
{
    int *input = filled(0);
    cudaGraphExec_t exec = capture([=] { OK(cudaMemcpyAsync(results, input, BYTES, cudaMemcpyDefault, side)); });
    replay(exec);
    drop(input);
    filled(0, 2 * COUNT);
    replay(exec);
}

static void graph_races()
{
    int *input = lent();
    cudaGraphExec_t exec = capture([=] { read(input); });
    replay(exec, 5);
    OK(cudaGraphLaunch(exec, side));
    drop_and_reuse(input);
}

static void inputs_kept()
{
    int *lower = filled(0), *upper = filled(COUNT), *unused = filled(3 * COUNT), *again = filled(5 * COUNT);
    Pool own;
    cudaGraphExec_t exec = capture([&] {
        read_backwards<<<1, COUNT, 0, side>>>(results, lower + COUNT);
        read(unused, side, 0);
        read(again);
        int *temporary = own.take(0, COUNT);
        fill<<<1, COUNT, 0, side>>>(temporary);
        own.give_back({temporary});
    });
    replay(exec);
    drop(upper);
    drop(unused);
    drop_and_reuse(again);
    replay(exec, 2);
}

static void input_updated()
{
    int *first = filled(0), *second = filled(2 * COUNT);
    cudaGraphExec_t exec = capture([=] { read(first); });
    replay(exec);
    drop(first);
    cudaGraph_t graph;
    CUgraphExecUpdateResultInfo outcome;
    OK(cudaStreamBeginCapture(side, cudaStreamCaptureModeRelaxed));
    read(second);
    OK(cudaStreamEndCapture(side, &graph));
    OK(cuGraphExecUpdate(exec, graph, &outcome));
    replay(exec);
}

int main(int argc, char **argv)
{
    pool = new Pool;
    home = new_stream();
    side = new_stream();
    results = allocate(COUNT + 2);
    yes = results + COUNT;
    no = yes + 1;
    OK(cudaMemset(results, 0, BYTES + 2 * sizeof(int)));
    OK(cudaMemset(yes, 1, sizeof(int)));
    OK(cudaDeviceSynchronize());
    int status = run_scenario(argc, argv,
                              {{"kernel", kernel},
                               {"offload", offload},
                               {"prefetch", prefetch},
                               {"split", split},
                               {"merged", merged},
                               {"unused_owner", unused_owner},
                               {"on_data", on_data},
                               {"after_many", after_many},
                               {"after_result", after_result},
                               {"forgotten_among_streams", forgotten_among_streams},
                               {"staged", [] { stage(false); }},
                               {"staged_in_turn", [] { stage(true); }},
                               {"ordered", ordered},
                               {"never_accessed", never_accessed},
                               {"behind_flag", behind_flag},
                               {"input_dropped", input_dropped},
                               {"input_replaced", input_replaced},
                               {"input_dropped_in_capture", input_dropped_in_capture},
                               {"input_of_copy", input_of_copy},
                               {"graph_races", graph_races},
                               {"inputs_kept", inputs_kept},
                               {"input_updated", input_updated}});
    OK(cudaDeviceSynchronize());
    return status;
}
