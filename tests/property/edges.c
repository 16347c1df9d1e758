#include "edges.h"

#include "dice.h"
#include "reference.h"

enum {
    NEAR_BYTES = 2048,
    /* A pointer this far outside a buffer still names it (docs/how-it-works/allocator.md), even a little further on. */
    ROOM_BEFORE_BYTES = 256,
    ROOM_AFTER_BYTES = 64,
};

/* The bytes that were touched, counted from each object's pointer. */
typedef struct {
    int32_t low[OBJECT_COUNT], high[OBJECT_COUNT];
    bool goes_far;
    bool leaves_window; /* shared and local addresses have 32 bits, and gpusan may check only those */
} footprint;

static void measure(const vm_sighting *sighting, int object, void *context)
{
    footprint *seen = context;
    if (sighting->offset < -NEAR_BYTES || sighting->offset > NEAR_BYTES) {
        seen->goes_far = true;
        seen->leaves_window |= object >= SHARED_0 && sighting->offset != (int32_t)sighting->offset;
        return;
    }
    int32_t low = (int32_t)sighting->offset;
    int32_t high = low + (int32_t)sighting->size_bytes;
    bool is_first = seen->low[object] == seen->high[object];
    if (is_first || low < seen->low[object])
        seen->low[object] = low;
    if (is_first || high > seen->high[object])
        seen->high[object] = high;
}

static footprint draw_kernel(trial *subject, dice *chance)
{
    static trial_memory memory;
    subject->code_seed = gs_hash_word(chance->state);
    subject->unit_bytes = 1 << roll(chance, 5);
    subject->blocks = (uint32_t)between(chance, 1, 2);
    subject->threads = (uint32_t)between(chance, 1, MAX_THREADS / 2);
    if (subject->is_for_machine_code && subject->seed % 3 == 0)
        subject->blocks = subject->threads = 1;
    subject->narrow_argument = between(chance, -2, 9);
    subject->wide_argument = between(chance, -2, 9);
    if (one_in(chance, 8))
        subject->wide_argument += INT64_C(1) << 32;
    for (int object = 0; object < OBJECT_COUNT; object++)
        subject->objects[object] = (trial_object){.size_bytes = 1};
    subject->objects[TABLE].size_bytes = sizeof(trial_table);
    subject->objects[SUMS].size_bytes = (int32_t)(subject->blocks * subject->threads * sizeof(uint64_t));
    footprint seen = {0};
    run_reference(subject, &memory, measure, &seen);
    return seen;
}

static void spoil(trial_object *object, bool is_buffer, int32_t unit_bytes, dice *chance)
{
    uint32_t how = roll(chance, 10);
    if (how < 4) {
        object->size_bytes -= how < 3 ? 1 : unit_bytes;
    } else if (how < 7) {
        object->pointer_offset -= unit_bytes;
        object->size_bytes -= unit_bytes;
    } else if (how == 7 || !is_buffer) {
        int32_t skew = between(chance, 1, unit_bytes);
        object->pointer_offset += skew;
        object->size_bytes += skew;
    } else {
        object->is_freed = true;
    }
    if (object->size_bytes < 1)
        object->size_bytes = 1;
}

/* gpusan knows a buffer by its pointer's address. */
static void keep_pointer_close(trial_object *buffer, int32_t unit_bytes, bool is_biased)
{
    while (buffer->pointer_offset < (is_biased ? -ROOM_BEFORE_BYTES : 0)) {
        buffer->pointer_offset += unit_bytes;
        buffer->size_bytes += unit_bytes;
    }
    int32_t least_bytes = buffer->pointer_offset + (is_biased ? -ROOM_AFTER_BYTES : buffer->is_freed);
    if (buffer->size_bytes < least_bytes)
        buffer->size_bytes = least_bytes;
}

static trial draw_trial(trial subject, dice chance)
{
    /* A biased argument is checked by the address of each access, which must therefore land near its buffer. */
    subject.is_biased = one_in(&chance, 4) && !subject.is_for_stand_in;
    bool may_go_far = !subject.is_biased && one_in(&chance, 4);
    footprint seen;
    do
        seen = draw_kernel(&subject, &chance);
    while (seen.leaves_window || (seen.goes_far && !may_go_far));

    bool is_spoilt = !one_in(&chance, 3);
    for (int i = ARGUMENT_0; i < OBJECT_COUNT; i++) {
        trial_object *object = &subject.objects[i];
        if (seen.low[i] == seen.high[i])
            continue;
        object->is_used = true;
        object->pointer_offset = -(seen.low[i] & -subject.unit_bytes);
        object->size_bytes = object->pointer_offset + seen.high[i];
        bool is_checked =
            !subject.is_for_machine_code || subject.is_for_stand_in || i <= VARIABLE || i == DYNAMIC_SHARED;
        if (is_spoilt && is_checked && one_in(&chance, 2))
            spoil(object, i < BUFFER_COUNT, subject.unit_bytes, &chance);
        if (i < BUFFER_COUNT)
            keep_pointer_close(object, subject.unit_bytes, subject.is_biased);
    }
    return subject;
}

trial trial_near_the_edge(uint64_t seed)
{
    return draw_trial((trial){.seed = seed}, (dice){gs_hash_word(seed)});
}

trial trial_for_stand_in(uint64_t seed)
{
    return draw_trial((trial){.seed = seed, .is_for_machine_code = true, .is_for_stand_in = true},
                      (dice){gs_hash_word(seed)});
}

typedef struct {
    const trial *subject;
    bool has_unchecked_fault;
} screening;

/* See "What is missed" in docs/reference/cuda-machine-code.md. The block's shared memory ends with the dynamic array.
 */
static bool is_found_in_machine_code(const trial *subject, const vm_sighting *fault, int object)
{
    bool is_generic = gs_ptx_space_of(fault->statement->text) == GS_PTX_GENERIC;
    bool is_aligned = fault->offset % fault->size_bytes == 0;
    bool overhangs = fault->verdict == VM_OUTSIDE && (uint64_t)fault->offset < fault->object->size_bytes;
    if (overhangs && fault->access != GS_ACCESS_WRITE && may_round(subject))
        return false;
    if (object > VARIABLE)
        return object == DYNAMIC_SHARED && is_aligned && fault->offset >= 0;
    /* A pointer that may be to shared or local memory too is checked by its address, which must be near a buffer. */
    return !is_generic || (object != VARIABLE && fault->offset >= -NEAR_BYTES && fault->offset <= NEAR_BYTES);
}

static void screen(const vm_sighting *sighting, int object, void *context)
{
    screening *seen = context;
    seen->has_unchecked_fault |=
        sighting->verdict != VM_FINE && !is_found_in_machine_code(seen->subject, sighting, object);
}

trial trial_for_machine_code(uint64_t seed)
{
    static trial_memory memory;
    for (uint64_t state = gs_hash_word(seed);; state = gs_hash_word(state)) {
        trial subject = draw_trial((trial){.seed = seed, .is_for_machine_code = true}, (dice){state});
        screening seen = {&subject, false};
        run_reference(&subject, &memory, screen, &seen);
        if (!seen.has_unchecked_fault)
            return subject;
    }
}
