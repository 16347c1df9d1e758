/* Trees are added to the present store until it is full, and then made anew in another. A store is used again once
 * all launches that read it have finished. Each stream copies the store to the device for itself, as far as it has
 * grown; streams that copy the same part write the same bytes. */
#include "cuda/bounds/snapshots.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "cuda/bounds/snapshot_tree.h"
#include "cuda/context/happens_before.h"
#include "cuda/context/waiters.h"
#include "cuda/objects/suballocations.h"
#include "runtime/lock.h"

enum {
    LEAST_STORE_BYTES = 256 << 10,
    MOST_STORE_BYTES = 32 << 20,
    MOST_TOTAL_BYTES = 128 << 20,
    ROOM_FOR_TREES = 3, /* a new store holds the whole trees this many times */
    COPY_LIMIT_MS = 200,
    SERIAL_STEP = 0x3c6ef372, /* twice an odd number */
    FEW_USERS = 16,
    MOST_USERS = 4096,
};

/* A stream that has launches which read a store. */
typedef struct gs_store_user {
    uint64_t id;
    uint32_t sent_words, leases;
    uint64_t last_launch; /* as the context numbers them */
    CUevent event;        /* or NULL */
    bool has_event_last;  /* after all those launches */
} user;

typedef struct {
    gs_tree_store trees;
    CUdeviceptr address;
    gs_map users; /* by the stream's id */
    size_t users_after_sweep;
    _Atomic uint32_t arrived_words; /* on the device for every stream */
    atomic_bool has_lagged;         /* a copy in gpusan's own stream has not ended in time */
} store;

typedef struct gs_snapshots {
    store stores[GS_SNAPSHOT_STORES];
    unsigned store_count, present;
    size_t total_bytes;
    gs_snapshot_tree trees[2]; /* without blocks, and with them */
    bool is_too_large[2];
    _Atomic CUdeviceptr cache;
    struct {
        uint32_t root, serial;
    } newest[2];       /* of each tree */
    uint64_t owing_id; /* the stream that has put off its event, if it is still a user of that store */
    unsigned owing_store;
} snapshots;

static gs_mutex lock = GS_MUTEX(GS_RANK_SNAPSHOTS);
/* For which stores there are, and their cells' numbers. A writer takes both locks. This one is never held across a
 * driver call, since reports need it. */
static gs_mutex numbers_lock = GS_MUTEX(GS_RANK_SNAPSHOT_NUMBERS);
static uint32_t next_cell;

bool gs_snapshots_are_needed(void)
{
    return gs_objects_include_untagged() || gs_suballocations_exist();
}

static size_t bytes_of(const store *any)
{
    return (size_t)any->trees.capacity_words * GS_CELL_BYTES;
}

static bool drop_if_finished(void *item, void *context)
{
    user *stream = item;
    bool has_finished = !stream->leases && (stream->last_launch <= ((gs_context *)context)->last_finished ||
                                            (stream->has_event_last && gs_driver_has_passed(stream->event)));
    if (has_finished && stream->event)
        gs_driver.cuEventDestroy_v2(stream->event);
    if (has_finished)
        free(stream);
    return has_finished;
}

static bool may_have_stray_copy(const gs_context *context, const store *any)
{
    return any->has_lagged && gs_driver.cuStreamQuery(context->stream) != CUDA_SUCCESS;
}

/* Returns how many users are left. */
static size_t sweep(gs_context *context, store *any)
{
    gs_map_sweep(&any->users, drop_if_finished, context);
    return any->users_after_sweep = any->users.count;
}

/* The host's copy is pinned, since a copy from other memory may wait for its stream. */
static store *add_store(snapshots *all, size_t size_bytes)
{
    if (all->store_count == GS_SNAPSHOT_STORES || all->total_bytes + size_bytes > MOST_TOTAL_BYTES)
        return NULL;
    CUdeviceptr cache = all->cache;
    if (!cache && gs_driver.cuMemAlloc_v2(&cache, sizeof(gs_cached_leaf) << GS_LEAF_CACHE_BITS) != CUDA_SUCCESS)
        return NULL;
    all->cache = cache;
    void *words = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (words == MAP_FAILED)
        return NULL;
    CUdeviceptr address;
    bool is_pinned = gs_driver.cuMemHostRegister_v2(words, size_bytes, 0) == CUDA_SUCCESS;
    if (!is_pinned || gs_driver.cuMemAlloc_v2(&address, size_bytes) != CUDA_SUCCESS) {
        if (is_pinned)
            gs_driver.cuMemHostUnregister(words);
        munmap(words, size_bytes);
        return NULL;
    }
    gs_mutex_lock(&numbers_lock);
    store *added = &all->stores[all->store_count++];
    *added = (store){{words, .capacity_words = (uint32_t)(size_bytes / GS_CELL_BYTES)}, .address = address};
    gs_mutex_unlock(&numbers_lock);
    all->total_bytes += size_bytes;
    return added;
}

/* Takes the largest that is vacant. If none is, the host is further ahead than they allow for, so the next is larger
 * than any. */
static store *find_store(gs_context *context, snapshots *all, size_t wanted_bytes)
{
    store *found = NULL;
    size_t new_bytes = LEAST_STORE_BYTES;
    for (store *each = all->stores; each < all->stores + all->store_count; each++) {
        /* The present one stays as it is for a while, for the records that have yet to be read. */
        bool is_present = each == &all->stores[all->present];
        if (!is_present && bytes_of(each) >= (found ? bytes_of(found) : wanted_bytes) && !sweep(context, each) &&
            !may_have_stray_copy(context, each))
            found = each;
        if (all->store_count > 1 && new_bytes < 2 * bytes_of(each))
            new_bytes = 2 * bytes_of(each);
    }
    while (new_bytes < wanted_bytes)
        new_bytes *= 2;
    return found ? found : add_store(all, new_bytes < MOST_STORE_BYTES ? new_bytes : MOST_STORE_BYTES);
}

/* Cells are numbered over all stores, so that a root names its snapshot. */
static bool change_store(gs_context *context, snapshots *all)
{
    size_t words = gs_snapshot_tree_words(&all->trees[0]) + gs_snapshot_tree_words(&all->trees[1]);
    size_t wanted_bytes = ROOM_FOR_TREES * words * GS_CELL_BYTES;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    store *next = find_store(context, all, wanted_bytes < MOST_STORE_BYTES ? wanted_bytes : MOST_STORE_BYTES);
    gs_driver_scope_leave(scope);
    if (!next)
        return false;
    gs_mutex_lock(&numbers_lock);
    if (!next_cell || next_cell + next->trees.capacity_words > GS_SNAPSHOT_ROOT_MASK)
        next_cell = GS_NO_LEAF + 1;
    next->trees.first_cell = next_cell;
    next->trees.used_words = 0;
    next->arrived_words = 0;
    next_cell += next->trees.capacity_words;
    gs_mutex_unlock(&numbers_lock);
    all->present = (unsigned)(next - all->stores);
    all->trees[0].root = all->trees[1].root = 0;
    return true;
}

/* Returns NULL if there is no room for it. */
static const gs_snapshot_tree *present_tree(gs_context *context, snapshots *all, bool has_blocks)
{
    gs_snapshot_tree *tree = &all->trees[has_blocks];
    if (all->is_too_large[has_blocks])
        return NULL;
    if (gs_snapshot_tree_update(tree, &all->stores[all->present].trees))
        return tree;
    if (gs_snapshot_tree_words(tree) * GS_CELL_BYTES > MOST_STORE_BYTES / 2) {
        all->is_too_large[has_blocks] = true;
        gs_snapshot_tree_release(tree);
        *tree = (gs_snapshot_tree){0};
        return NULL;
    }
    return change_store(context, all) && gs_snapshot_tree_update(tree, &all->stores[all->present].trees) ? tree : NULL;
}

static user *add_user(gs_context *context, store *present, uint64_t id)
{
    if (present->users.count >= 2 * present->users_after_sweep + FEW_USERS || present->users.count >= MOST_USERS) {
        gs_driver_scope scope = gs_driver_scope_enter(NULL);
        sweep(context, present);
        gs_driver_scope_leave(scope);
    }
    user *added = present->users.count < MOST_USERS ? calloc(1, sizeof *added) : NULL;
    if (added && gs_map_put(&present->users, id, added)) {
        added->id = id;
        return added;
    }
    free(added);
    return NULL;
}

/* A stream's handle can be reused, but not its id. */
static bool join_users(gs_snapshot_lease *lease, snapshots *all)
{
    unsigned long long id;
    if (lease->stores >> all->present & 1)
        return true;
    if (gs_driver.cuStreamGetId(lease->stream, &id) != CUDA_SUCCESS)
        return false;
    store *present = &all->stores[all->present];
    user *stream = gs_map_get(&present->users, id);
    stream = stream ? stream : add_user(lease->context, present, id);
    if (!stream)
        return false;
    stream->leases++;
    lease->users[all->present] = stream;
    lease->stores |= 1U << all->present;
    return true;
}

static snapshots *snapshots_of(gs_context *context)
{
    snapshots *all = context->visited.snapshots;
    if (all || !(all = calloc(1, sizeof *all)))
        return all;
    for (size_t i = 0; i < GS_COUNT_OF(all->trees); i++)
        all->trees[i].cutter = (gs_interval_cutter){i, .has_pageable_access = context->device.has_pageable_access};
    gs_mutex_lock(&numbers_lock);
    context->visited.snapshots = all;
    gs_mutex_unlock(&numbers_lock);
    return all;
}

/* Blocks change at nearly every launch, and most of a framework's own kernels that look addresses up read no pointer.
 */
static bool follows_data(const gs_plan *plan)
{
    return plan->loads_pointers || (!plan->is_machine_code && !plan->repetition.is_exact);
}

/* Roots come back after a while. Serials take far longer, and are unlike what the cache's memory may have held. */
static uint32_t serial_of(snapshots *all, const gs_snapshot_tree *tree)
{
    static uint32_t last_serial;
    size_t which = (size_t)(tree - all->trees);
    if (all->newest[which].root != tree->root) {
        all->newest[which].root = tree->root;
        all->newest[which].serial = last_serial += SERIAL_STEP;
    }
    return all->newest[which].serial;
}

static void take(gs_snapshot_lease *lease, const gs_context *context, const gs_plan *plan)
{
    bool wants_blocks = follows_data(plan) && gs_suballocations_are_followed();
    gs_snapshot *taken = &lease->last;
    *taken = (gs_snapshot){plan, .lacks_objects = wants_blocks || gs_objects_include_untagged()};
    if (!taken->lacks_objects || lease->context != context || !plan->reads_snapshot)
        return;
    gs_mutex_lock(&lock);
    snapshots *all = snapshots_of(lease->context);
    const gs_snapshot_tree *tree = all ? present_tree(lease->context, all, wants_blocks) : NULL;
    bool is_whole = tree;
    if (all && !tree && wants_blocks)
        tree = present_tree(lease->context, all, false);
    if (tree && tree->root == GS_NO_LEAF) {
        taken->lacks_objects = !is_whole;
    } else if (tree && join_users(lease, all)) {
        const store *present = &all->stores[all->present];
        uint32_t flags = (tree->cutter.has_blocks ? GS_SNAPSHOT_HAS_BLOCKS : 0) |
                         (plan->polls || gs_order_has_unseen_waits() ? GS_SNAPSHOT_MAY_AGE : 0);
        uint64_t address = present->address - (uint64_t)present->trees.first_cell * GS_CELL_BYTES;
        *taken = (gs_snapshot){plan,
                               address,
                               tree->classes,
                               all->cache,
                               tree->root,
                               tree->root | flags,
                               serial_of(all, tree),
                               .lacks_objects = !is_whole};
    }
    gs_mutex_unlock(&lock);
}

void gs_snapshots_take(gs_snapshot_lease *lease, const gs_context *context, const gs_plan *plan)
{
    take(lease, context, plan);
    lease->last.omits_blocks = !follows_data(plan) && gs_suballocations_exist();
}

static bool copy(const store *from, size_t start, size_t end, CUstream stream)
{
    return gs_driver.cuMemcpyHtoDAsync_v2(from->address + start * GS_CELL_BYTES, from->trees.words + start,
                                          (end - start) * GS_CELL_BYTES, stream) == CUDA_SUCCESS;
}

/* Copies in the program's streams can make those share a hardware queue with one that is blocked, which then never ends
 * if it waits for them. So beside waiters, gpusan's own stream makes the copy, unless that is held up too. */
static bool copy_beside_waiters(gs_context *context, store *from, uint32_t end)
{
    bool may_wait_for_host = false;
    if (!gs_waiters_exist(context, &may_wait_for_host))
        return false;
    uint32_t start = from->arrived_words;
    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    bool is_queued = start < end && !may_have_stray_copy(context, from) && copy(from, start, end, context->stream);
    bool has_arrived = is_queued && gs_driver_await_stream(context->stream, COPY_LIMIT_MS) == CUDA_SUCCESS;
    gs_driver_scope_leave(scope);
    if (has_arrived)
        from->arrived_words = end;
    else if (is_queued)
        from->has_lagged = true;
    return has_arrived;
}

/* No lock is held while work is queued, which blocks when the stream is full. */
static bool send(const gs_snapshot_lease *lease, unsigned index)
{
    store *leased = &lease->context->visited.snapshots->stores[index];
    user *stream = lease->users[index];
    gs_mutex_lock(&lock);
    uint32_t start = stream->sent_words > leased->arrived_words ? stream->sent_words : leased->arrived_words;
    uint32_t end = leased->trees.used_words;
    gs_mutex_unlock(&lock);
    if (start >= end)
        return true;
    if (!copy_beside_waiters(lease->context, leased, end) && !copy(leased, start, end, lease->stream))
        return false;
    gs_mutex_lock(&lock);
    stream->sent_words = stream->sent_words > end ? stream->sent_words : end;
    gs_mutex_unlock(&lock);
    return true;
}

bool gs_snapshots_send(gs_snapshot_lease *lease)
{
    for (uint32_t left = lease->stores; left; left &= left - 1)
        if (!send(lease, (unsigned)__builtin_ctz(left)))
            return false;
    return true;
}

/* Needs the lock, and lets go of it for a while. */
static void record_event(user *stream, CUstream handle)
{
    if (!stream->event && gs_driver.cuEventCreate(&stream->event, CU_EVENT_DISABLE_TIMING))
        stream->event = NULL;
    CUevent event = stream->event;
    stream->has_event_last = event;
    if (!event)
        return;
    stream->leases++;
    gs_mutex_unlock(&lock);
    CUresult result = gs_driver.cuEventRecord(event, handle);
    gs_mutex_lock(&lock);
    stream->has_event_last &= result == CUDA_SUCCESS;
    stream->leases--;
}

/* Without an event, a store is vacant only once the program has waited for the whole device. Most programs never fill
 * their first store, and are spared the events. In others, one stream may put its event off until it uses the next
 * store. It may never do so, but that ties up just one store. */
static void give_back(const gs_snapshot_lease *lease, unsigned index)
{
    snapshots *all = lease->context->visited.snapshots;
    user *stream = lease->users[index];
    gs_mutex_lock(&lock);
    user *owing = gs_map_get(&all->stores[all->owing_store].users, all->owing_id);
    bool puts_off = index == all->present && (!owing || owing->id == stream->id);
    stream->has_event_last = false;
    stream->last_launch = lease->context->launches_begun;
    if (puts_off) {
        all->owing_id = stream->id;
        all->owing_store = index;
        if (owing && owing != stream)
            record_event(owing, lease->stream);
    } else if (all->store_count > 1 || all->stores[index].users.count > FEW_USERS) {
        record_event(stream, lease->stream);
    }
    stream->leases--;
    gs_mutex_unlock(&lock);
}

void gs_snapshots_give_back(gs_snapshot_lease *lease)
{
    for (; lease->stores; lease->stores &= lease->stores - 1)
        give_back(lease, (unsigned)__builtin_ctz(lease->stores));
}

bool gs_snapshots_find(uint32_t note, uint64_t address, gs_described_leaf *leaf)
{
    const gs_described_leaf *found = NULL;
    const gs_context *context;
    gs_mutex_lock(&numbers_lock);
    for (unsigned i = 0; note && (context = gs_context_at(i)); i++) {
        const snapshots *all = context->visited.snapshots;
        for (unsigned k = 0; all && !found && k < all->store_count; k++)
            if (all->stores[k].trees.first_cell)
                found = gs_snapshot_tree_find(&all->stores[k].trees, note & GS_SNAPSHOT_ROOT_MASK, address);
    }
    if (found)
        *leaf = *found;
    gs_mutex_unlock(&numbers_lock);
    return found;
}

bool gs_snapshots_own(const gs_context *context, uint64_t address)
{
    gs_mutex_lock(&numbers_lock);
    const snapshots *all = context->visited.snapshots;
    bool is_own = all && all->cache == address;
    for (unsigned i = 0; all && i < all->store_count; i++)
        is_own |= all->stores[i].address == address;
    gs_mutex_unlock(&numbers_lock);
    return is_own;
}

static bool drop_user(void *item, void *unused)
{
    (void)unused;
    free(item);
    return true;
}

void gs_snapshots_drop_context(gs_context *context)
{
    gs_mutex_lock(&lock);
    gs_mutex_lock(&numbers_lock);
    snapshots *all = context->visited.snapshots;
    context->visited.snapshots = NULL;
    gs_mutex_unlock(&numbers_lock);
    gs_mutex_unlock(&lock);
    if (!all)
        return;
    for (store *each = all->stores; each < all->stores + all->store_count; each++) {
        gs_map_sweep(&each->users, drop_user, NULL);
        gs_map_release(&each->users);
        munmap(each->trees.words, bytes_of(each));
    }
    for (size_t i = 0; i < GS_COUNT_OF(all->trees); i++)
        gs_snapshot_tree_release(&all->trees[i]);
    free(all);
}
