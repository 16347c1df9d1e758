/* PyTorch runs a backward pass on threads of its own, which have no Python frames. These hooks remember where each
 * node of the autograd graph was made and where backward was called, and lend both stacks to the thread that runs the
 * node. They interpose calls that PyTorch's libraries make through their own linkage tables. */
#include <stdatomic.h>
#include <stddef.h>

#include "base/hash.h"
#include "cuda/faults/process.h"
#include "frameworks/torch.h"
#include "runtime/python_frames.h"
#include "runtime/symbols.h"

#define NUMBER_NAME "_ZN2at15sequence_number17get_and_incrementEv"
#define THREAD_NAME "_ZN2at14RecordFunction15currentThreadIdEv"
#define PREPARE_NAME "_ZN5torch8autograd6Engine20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm"
#define EVALUATE_NAME                                                                                                  \
    "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0_11InputBufferERKS2_" \
    "INS0_10ReadyQueueEE"

enum { NODES = 1 << 16, TASKS = 256 };

/* The start of torch::autograd::Node. Each thread numbers its own nodes. If the layout changes, no node is found. */
typedef struct {
    const void *virtual_table, *self[2];
    uint64_t number, topological_number;
    bool has_parent;
    uint64_t thread;
} node;

typedef uint64_t counter(void);
typedef void preparer(void *engine, node *root, void *task, uint64_t least_topological_number);
typedef void evaluator(void *engine, void *const *task, node *function, void *inputs, void *queue);

GS_EXPORT counter next_node_number __asm__(NUMBER_NAME);
GS_EXPORT preparer prepare_task __asm__(PREPARE_NAME);
GS_EXPORT evaluator evaluate_node __asm__(EVALUATE_NAME);

/* Each is from gs_python_stack_entry. Newer entries replace older ones. */
static _Atomic uint64_t nodes[NODES], tasks[TASKS];

typedef struct {
    _Atomic uint64_t *entry;
    uint64_t hash;
} place;

/* A thread's nodes lie in order, which is kind to the CPU's caches. */
static place place_of_node(uint64_t thread, uint64_t number)
{
    uint64_t start = gs_hash_word(thread);
    return (place){&nodes[(start + number) % NODES], gs_hash_word(start + number)};
}

static place place_of_task(const void *task)
{
    uint64_t hash = gs_hash_word((uintptr_t)task);
    return (place){&tasks[hash % TASKS], hash};
}

static void remember(place at, uint32_t stack)
{
    atomic_store_explicit(at.entry, gs_python_stack_entry(at.hash, stack), memory_order_relaxed);
}

static uint32_t recall(place at)
{
    uint32_t stack;
    return gs_python_stack_in_entry(*at.entry, at.hash, &stack) ? stack : 0;
}

uint64_t next_node_number(void)
{
    static gs_torch_function real = {.name = NUMBER_NAME};
    static gs_torch_function thread_id = {.name = THREAD_NAME};
    const void *caller = __builtin_return_address(0);
    uint64_t number = ((counter *)gs_torch_find(&real, caller))();
    counter *thread = gs_has_begun_checking() ? (counter *)gs_torch_find(&thread_id, caller) : NULL;
    if (thread) {
        uint32_t own = gs_python_own_stack();
        remember(place_of_node(thread(), number), own ? own : gs_python_origin()->forward);
    }
    return number;
}

/* The thread that calls backward does this first. A checkpoint's inner pass counts as part of the outer one. */
void prepare_task(void *engine, node *root, void *task, uint64_t least_topological_number)
{
    static gs_torch_function real = {.name = PREPARE_NAME};
    if (gs_has_begun_checking()) {
        uint32_t outer = gs_python_origin()->backward;
        remember(place_of_task(task), outer ? outer : gs_python_own_stack());
    }
    ((preparer *)gs_torch_find(&real, __builtin_return_address(0)))(engine, root, task, least_topological_number);
}

static void restore(const gs_stack_origin *origin)
{
    *gs_python_origin() = *origin;
}

void evaluate_node(void *engine, void *const *task, node *function, void *inputs, void *queue)
{
    static gs_torch_function real = {.name = EVALUATE_NAME};
    /* The cleanup also runs when the node throws. */
    __attribute__((cleanup(restore))) gs_stack_origin after = *gs_python_origin();
    if (gs_has_begun_checking()) {
        uint32_t backward = recall(place_of_task(*task));
        *gs_python_origin() = (gs_stack_origin){recall(place_of_node(function->thread, function->number)), backward};
        /* PyTorch's own thread goes on to the pass's final callbacks, such as DDP's. */
        if (!gs_python_own_stack())
            after.backward = backward;
    }
    ((evaluator *)gs_torch_find(&real, __builtin_return_address(0)))(engine, task, function, inputs, queue);
}
