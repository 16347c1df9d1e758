/* A launch is known to have finished once the program has waited for its whole context. Failing that, an event follows
 * the first repeat, and later repeats query it. Only a kernel's first few keys get one at once, so launches that never
 * repeat soon make no driver call here. A loop can queue all its repeats before the first has finished, so the first
 * that finds the event waits for it briefly. In the same stream, it could not have started any sooner. */
#include "cuda/kernels/clean_launches.h"

#include <string.h>

#include "base/hash.h"
#include "cuda/faults/faults.h"
#include "runtime/clock.h"
#include "runtime/hot_memory.h"

enum {
    WAYS = 8, /* a key lies in one of that many slots, from its hash on */
    MOST_SLOTS = 2048,
    MOST_KERNEL_BYTES = 4 << 20,
    MOST_BYTES = 64 << 20,
    /* Each event adds to the debt. A hit takes as much off, and any other launch 1. */
    EVENT_COST = 64,
    MOST_DEBT = 128 * EVENT_COST,
    FIRST_KEYS = 8,
    LAUNCHES_PER_QUERY = 16,
    PATIENCE_MS = 50,
    MOST_VAIN_WAITS = 8, /* in a process */
};

typedef struct {
    uint64_t hash;
    uint64_t serial;               /* 0: vacant */
    const atomic_bool *has_failed; /* of its twin; NULL until one has been launched */
    uint64_t launch;               /* the context's number for that launch, or for a later one */
    CUevent event;                 /* after a launch of that twin, or NULL */
    uint32_t repeats_since_event;
    uint16_t stream; /* a hash of the event's */
    bool has_finished;
    uint64_t key[];
} slot;

static _Atomic size_t total_bytes;
static atomic_uint vain_waits;

static slot *slot_at(const gs_clean_launches *memory, uint64_t index)
{
    return (slot *)(memory->slots + (index & (memory->slot_count - 1)) * memory->slot_words);
}

static size_t bytes_of(const gs_clean_launches *memory)
{
    return (size_t)memory->slot_count * memory->slot_words * sizeof(uint64_t);
}

static slot *find_vacant(const gs_clean_launches *memory, uint64_t hash)
{
    for (uint64_t way = 0; memory->slots && way < WAYS; way++)
        if (!slot_at(memory, hash + way)->serial)
            return slot_at(memory, hash + way);
    return NULL;
}

static void drop_event(slot *known, CUcontext context)
{
    if (!known->event)
        return;
    gs_driver_scope scope = gs_driver_scope_enter(context);
    gs_driver.cuEventDestroy_v2(known->event);
    gs_driver_scope_leave(scope);
    known->event = NULL;
}

static uint32_t slot_words_for(size_t key_words)
{
    return (uint32_t)(gs_round_up(sizeof(slot) + key_words * sizeof(uint64_t), GS_CACHE_LINE_BYTES) / sizeof(uint64_t));
}

static void grow(gs_clean_launches *memory, uint32_t slot_count, uint32_t slot_words)
{
    gs_clean_launches larger = {.slot_words = slot_words, .slot_count = slot_count};
    if (slot_count > MOST_SLOTS || bytes_of(&larger) > MOST_KERNEL_BYTES ||
        total_bytes + bytes_of(&larger) > MOST_BYTES)
        return;
    larger.slots = gs_hot_alloc(bytes_of(&larger));
    if (!larger.slots)
        return;
    for (uint32_t i = 0; i < memory->slot_count; i++) {
        slot *old = slot_at(memory, i);
        slot *place = old->serial ? find_vacant(&larger, old->hash) : NULL;
        if (place)
            memcpy(place, old, memory->slot_words * sizeof(uint64_t));
        else
            drop_event(old, NULL);
    }
    total_bytes += bytes_of(&larger) - bytes_of(memory);
    gs_hot_free(memory->slots, bytes_of(memory));
    memory->slots = larger.slots;
    memory->slot_count = slot_count;
    memory->slot_words = slot_words;
}

/* Prefers a launch that has not been repeated. */
static slot *evict(gs_clean_launches *memory, uint64_t hash)
{
    slot *victim = NULL;
    for (uint64_t i = 0; i < WAYS && (!victim || victim->has_finished || victim->event); i++)
        victim = slot_at(memory, hash + (memory->last_serial + i) % WAYS);
    drop_event(victim, NULL);
    return victim;
}

static slot *add(gs_clean_launches *memory, uint64_t hash, const uint64_t *key, size_t key_words)
{
    uint32_t slot_words = slot_words_for(key_words);
    if (slot_words > memory->slot_words)
        grow(memory, memory->slot_count ? memory->slot_count : WAYS, slot_words);
    if (slot_words > memory->slot_words)
        return NULL;
    /* With half of the slots vacant, most keys lie in the first that is tried. */
    if (2 * memory->last_serial >= memory->slot_count || !find_vacant(memory, hash))
        grow(memory, 2 * memory->slot_count, memory->slot_words);
    slot *added = find_vacant(memory, hash);
    added = added ? added : evict(memory, hash);
    *added = (slot){.hash = hash, .serial = ++memory->last_serial};
    memcpy(added->key, key, key_words * sizeof *key);
    return added;
}

static slot *find(const gs_clean_launches *memory, uint64_t hash, const uint64_t *key, size_t key_words)
{
    if (slot_words_for(key_words) > memory->slot_words)
        return NULL;
    gs_prefetch(slot_at(memory, hash), sizeof(slot) + key_words * sizeof *key);
    for (uint64_t way = 0; way < WAYS; way++) {
        slot *known = slot_at(memory, hash + way);
        if (known->hash == hash && known->serial && memcmp(known->key, key, key_words * sizeof *key) == 0)
            return known;
    }
    return NULL;
}

static uint16_t hash_of_stream(CUstream stream)
{
    return (uint16_t)gs_hash_word((uintptr_t)stream);
}

static bool passes_soon(CUevent event)
{
    for (uint64_t start_us = gs_now_us(); !gs_driver_has_passed(event);) {
        if (!gs_keep_waiting(start_us, PATIENCE_MS)) {
            vain_waits++;
            return false;
        }
    }
    return true;
}

/* After a trap, neither a wait nor a query succeeds. */
static bool has_just_finished(slot *known, const gs_context *context, const CUstream *patient)
{
    if (known->has_failed && known->launch <= context->last_finished)
        return true;
    uint32_t repeats = known->event ? ++known->repeats_since_event : 0;
    if (!repeats || (repeats & (repeats - 1) && repeats % LAUNCHES_PER_QUERY))
        return false;
    bool waits = repeats == 1 && patient && hash_of_stream(*patient) == known->stream && vain_waits < MOST_VAIN_WAITS;
    return (waits ? passes_soon : gs_driver_has_passed)(known->event);
}

static bool is_clean(slot *known, const gs_context *context, const CUstream *patient)
{
    if (!known->has_finished && has_just_finished(known, context, patient)) {
        known->has_finished = true;
        drop_event(known, NULL);
        gs_faults_drain();
    }
    return known->has_finished && gs_faults_are_absent(known->has_failed);
}

bool gs_clean_launches_recall(gs_clean_launches *memory, const gs_context *context, uint64_t hash, const uint64_t *key,
                              size_t key_words, const CUstream *patient, gs_launch_ticket *ticket)
{
    if (atomic_flag_test_and_set_explicit(&memory->is_in_use, memory_order_acquire))
        return false;
    slot *known = find(memory, hash, key, key_words);
    bool is_hit = known && is_clean(known, context, patient);
    if (memory->debt > 0)
        memory->debt -= is_hit ? EVENT_COST : 1;
    const slot *pending = known ? known : add(memory, hash, key, key_words);
    if (pending && !pending->has_finished && !pending->event)
        *ticket =
            (gs_launch_ticket){memory, hash, pending->serial, .deserves_event = known || pending->serial <= FIRST_KEYS};
    atomic_flag_clear_explicit(&memory->is_in_use, memory_order_release);
    return is_hit;
}

void gs_clean_launches_follow(gs_launch_ticket ticket, const gs_context *context, const atomic_bool *has_failed,
                              CUstream stream)
{
    gs_clean_launches *memory = ticket.memory;
    if (!memory || !gs_faults_are_absent(has_failed) ||
        atomic_flag_test_and_set_explicit(&memory->is_in_use, memory_order_acquire))
        return;
    for (uint64_t way = 0; way < WAYS; way++) {
        slot *known = slot_at(memory, ticket.hash + way);
        if (known->serial != ticket.serial || known->has_finished || known->event)
            continue;
        if (known->has_failed != has_failed)
            known->launch = context->launches_begun;
        known->has_failed = has_failed;
        if (ticket.deserves_event && memory->debt < MOST_DEBT) {
            memory->debt += EVENT_COST;
            known->stream = hash_of_stream(stream);
            known->event = gs_driver_mark_stream(stream);
        }
    }
    atomic_flag_clear_explicit(&memory->is_in_use, memory_order_release);
}

void gs_clean_launches_release(gs_clean_launches *memory, const gs_context *context)
{
    for (uint32_t i = 0; context && i < memory->slot_count; i++)
        drop_event(slot_at(memory, i), context->handle);
    total_bytes -= bytes_of(memory);
    gs_hot_free(memory->slots, bytes_of(memory));
}
