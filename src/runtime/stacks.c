/* The system unwinder takes longer than a launch, so it runs only the first time that a stack is met. It shows where
 * on the stack each return address is kept, and every frame pointer that a frame's size depends on. Those stack
 * addresses and the words in them form a "trail", which is cached. Each word that matches proves that the next
 * address is valid, so it is safe to compare them in order. A stack that matches them all is the one that the
 * unwinder would find. */
#include "runtime/stacks.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "base/hash.h"
#include "base/map.h"
#include "events/encoding.h"
#include "runtime/host.h"
#include "runtime/python_frames.h"
#include "runtime/striped_lock.h"

enum { MAX_DEPTH = 40, MAX_STACKS = 1 << 16, MAX_STEPS = 4 * MAX_DEPTH, MAX_TRAILS_BYTES = 16 << 20 };
enum { MAX_IMPORTED_BYTES = 1 << 14 };
enum { WORD = sizeof(uintptr_t), X86_FRAME_POINTER = 6, X86_SAVED_REGISTERS = 6 };

typedef struct {
    gs_stack_id id;
    gs_stack_id long_id; /* if not 0, this stack is only a short name for that one */
    uint32_t depth;
    uint32_t encoded_bytes; /* if not 0, it is another process's, and `returns` holds an event with its frames */
    uintptr_t returns[];
} stored_stack;

typedef struct {
    uintptr_t origin; /* in capture_native's frame */
    uint32_t depth;
    uintptr_t returns[MAX_DEPTH];
    uintptr_t places[MAX_DEPTH];
    uintptr_t frame_pointers[MAX_DEPTH];
} unwound_stack;

typedef struct {
    uintptr_t place, word;
} step;

typedef struct {
    gs_stack_id id;
    uint32_t length;
    step steps[];
} trail;

static gs_striped_lock lock = {.rank = GS_RANK_STACKS};
static stored_stack *stacks[MAX_STACKS];
static gs_map stacks_by_hash;
/* The first trail to try is keyed by the stack pointer. If it does not match, the next is keyed by a hash of where
 * and how the stack differed. */
static gs_map trails;
static gs_arena trail_memory;

__attribute__((no_sanitize("address"))) static uintptr_t word_at(uintptr_t place)
{
    return *(const uintptr_t *)place;
}

/* If no trail matches, `key` is where a new one belongs. */
static const trail *find_trail(uintptr_t origin, uint64_t *key)
{
    *key = origin;
    for (const trail *known; (known = gs_map_get(&trails, *key));) {
        uint32_t same = 0;
        while (same < known->length && word_at(known->steps[same].place) == known->steps[same].word)
            same++;
        if (same == known->length)
            return known;
        *key = gs_hash_step(gs_hash_step(*key, same), word_at(known->steps[same].place));
    }
    return NULL;
}

typedef struct {
    uint32_t count; /* can exceed what is kept */
    step items[MAX_STEPS];
} step_list;

static void add_step(step_list *steps, uintptr_t place)
{
    if (steps->count < MAX_STEPS)
        steps->items[steps->count] = (step){place, word_at(place)};
    steps->count++;
}

/* A frame with a frame pointer may vary in size. Some callee has pushed that pointer, just below its return address. */
static void add_frame_pointer(step_list *steps, const unwound_stack *stack, uint32_t frame)
{
    uintptr_t pointer = stack->frame_pointers[frame];
    if (frame + 1 == stack->depth || pointer + WORD != stack->places[frame + 1])
        return;
    for (uint32_t callers = frame + 1; callers > 0 && stack->frame_pointers[callers - 1] == pointer; callers--) {
        for (uintptr_t pushed = 1; pushed <= X86_SAVED_REGISTERS; pushed++) {
            uintptr_t place = stack->places[callers - 1] - pushed * WORD;
            if (place >= stack->origin && word_at(place) == pointer)
                add_step(steps, place);
        }
    }
}

/* Not inlined, since its frame is large. */
static __attribute__((noinline)) void lay_trail(const unwound_stack *stack, gs_stack_id id)
{
    step_list steps = {0};
    for (uint32_t i = 0; i < stack->depth; i++) {
        /* Signal frames, and processors with a link register, keep return addresses elsewhere. */
        if (stack->places[i] % WORD || word_at(stack->places[i]) != stack->returns[i])
            return;
        add_step(&steps, stack->places[i]);
        add_frame_pointer(&steps, stack, i);
    }
    if (trail_memory.total_bytes > MAX_TRAILS_BYTES) {
        gs_map_release(&trails);
        gs_arena_release(&trail_memory);
    }
    uint64_t key;
    size_t bytes = steps.count * sizeof(step);
    bool is_wanted = steps.count <= MAX_STEPS && !find_trail(stack->origin, &key);
    trail *laid = is_wanted ? gs_arena_alloc(&trail_memory, 1, sizeof *laid + bytes) : NULL;
    if (!laid)
        return;
    *laid = (trail){id, steps.count};
    memcpy(laid->steps, steps.items, bytes);
    gs_map_put(&trails, key, laid);
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *context)
{
    unwound_stack *stack = context;
    uintptr_t address = _Unwind_GetIP(frame);
    uintptr_t place = _Unwind_GetCFA(frame) - WORD;
    if (stack->depth == 0 && place < stack->origin)
        return _URC_NO_REASON;
    if (address == 0 || stack->depth == MAX_DEPTH)
        return _URC_END_OF_STACK;
#ifdef __x86_64__
    stack->frame_pointers[stack->depth] = _Unwind_GetGR(frame, X86_FRAME_POINTER);
#endif
    stack->returns[stack->depth] = address;
    stack->places[stack->depth++] = place;
    return _URC_NO_REASON;
}

static gs_stack_id intern(uint64_t hash, const uintptr_t *returns, uint32_t depth, gs_stack_id long_id)
{
    size_t bytes = depth * sizeof *returns;
    stored_stack *stored = gs_map_get(&stacks_by_hash, hash);
    if (stored)
        return stored->id;

    gs_stack_id id = (gs_stack_id)stacks_by_hash.count + 1;
    stored = id < MAX_STACKS ? malloc(sizeof *stored + bytes) : NULL;
    if (!stored || !gs_map_put(&stacks_by_hash, hash, stored)) {
        free(stored);
        return 0;
    }
    stored->id = id;
    stored->long_id = long_id;
    stored->depth = depth;
    stored->encoded_bytes = 0;
    if (depth)
        memcpy(stored->returns, returns, bytes);
    stacks[id] = stored;
    return id;
}

static __attribute__((noinline)) gs_stack_id capture_native(void)
{
    uintptr_t origin = (uintptr_t)__builtin_frame_address(0);
    uint64_t key;
    gs_lock_to_read(&lock);
    const trail *known = find_trail(origin, &key);
    gs_stack_id id = known ? known->id : 0;
    gs_unlock(&lock);
    if (known)
        return id;

    int saved_errno = errno;
    unwound_stack stack = {.origin = origin};
    _Unwind_Backtrace(note_frame, &stack);
    gs_lock_to_write(&lock);
    id = intern(gs_hash_bytes(stack.returns, stack.depth * sizeof *stack.returns), stack.returns, stack.depth, 0);
    lay_trail(&stack, id);
    gs_unlock(&lock);
    errno = saved_errno;
    return id;
}

/* An id has the native stack in its low half, and Python's in the upper. */
gs_stack_id gs_stack_capture(void)
{
    uint32_t python = gs_python_stack_capture();
    return python ? python * MAX_STACKS + capture_native() : capture_native();
}

gs_stack_id gs_stack_capture_short(void)
{
    gs_stack_id long_id = gs_stack_capture();
    if (long_id < MAX_STACKS)
        return long_id;
    uint64_t hash = gs_hash_word(long_id);
    gs_lock_to_read(&lock);
    const stored_stack *known = gs_map_get(&stacks_by_hash, hash);
    gs_unlock(&lock);
    if (known)
        return known->id;
    int saved_errno = errno;
    gs_lock_to_write(&lock);
    gs_stack_id id = intern(hash, NULL, 0, long_id);
    gs_unlock(&lock);
    errno = saved_errno;
    return id ? id : long_id % MAX_STACKS;
}

gs_stack_id gs_stack_capture_briefly(void)
{
    uint32_t python = gs_python_stack_capture();
    return python ? python * MAX_STACKS : capture_native();
}

static const char *absolute_path(const gs_segment *segment, gs_arena *arena)
{
    char resolved[PATH_MAX];
    const char *path = segment->path[0] ? segment->path : "/proc/self/exe";
    if (realpath(path, resolved))
        path = resolved;
    return gs_arena_strndup(arena, path, strlen(path));
}

static size_t resolve_native(const stored_stack *stored, bool ends_at_python, gs_arena *arena, gs_host_frame *frames)
{
    gs_segment own;
    gs_segment interpreter = {0};
    const char *last_path = NULL;
    size_t count = 0;
    if (!stored || !gs_host_find_segment((uintptr_t)gs_stack_capture, &own))
        return 0;
    if (ends_at_python)
        gs_host_find_segment(gs_python_interpreter(), &interpreter);
    for (uint32_t i = 0; i < stored->depth; i++) {
        gs_segment segment;
        if (!gs_host_find_segment(stored->returns[i] - 1, &segment) || (own.path[0] && segment.path == own.path))
            continue;
        if (segment.path == interpreter.path)
            break;
        const char *module =
            count && segment.path == last_path ? frames[count - 1].module : absolute_path(&segment, arena);
        if (!module)
            continue;
        frames[count++] = (gs_host_frame){.module = module, .address = stored->returns[i] - segment.load_bias};
        last_path = segment.path;
    }
    return count;
}

bool gs_stack_export(gs_stack_id id, gs_text *bytes)
{
    gs_arena arena = {0};
    bool is_encoded =
        gs_event_encode(&(gs_event){.type = GS_EVENT_ERROR, .error.stack = gs_stack_resolve(id, &arena)}, bytes);
    gs_arena_release(&arena);
    return is_encoded;
}

gs_stack_id gs_stack_import(gs_text *bytes)
{
    size_t length = bytes->length;
    if (!length || length > MAX_IMPORTED_BYTES || !gs_text_reserve(bytes, WORD))
        return 0;
    gs_lock_to_write(&lock);
    gs_stack_id id = intern(gs_hash_bytes(bytes->bytes, length), (const uintptr_t *)(const void *)bytes->bytes,
                            (uint32_t)(length / WORD + 1), 0);
    if (id)
        stacks[id]->encoded_bytes = (uint32_t)length;
    gs_unlock(&lock);
    return id;
}

bool gs_stack_is_imported(gs_stack_id id)
{
    gs_lock_to_read(&lock);
    bool is_imported = id < MAX_STACKS && stacks[id] && stacks[id]->encoded_bytes;
    gs_unlock(&lock);
    return is_imported;
}

static gs_host_stack decode(const stored_stack *stored, gs_arena *arena)
{
    gs_decoded_event *decoded = GS_NEW(arena, gs_decoded_event, 1);
    bool is_valid = decoded && gs_event_decode(stored->returns, stored->encoded_bytes, decoded) &&
                    decoded->event.type == GS_EVENT_ERROR;
    return is_valid ? decoded->event.error.stack : (gs_host_stack){0};
}

gs_host_stack gs_stack_resolve(gs_stack_id id, gs_arena *arena)
{
    gs_lock_to_write(&lock);
    const stored_stack *stored = stacks[id % MAX_STACKS];
    if (stored && stored->long_id) {
        id = stored->long_id;
        stored = stacks[id % MAX_STACKS];
    }
    gs_unlock(&lock);
    if (stored && stored->encoded_bytes)
        return decode(stored, arena);
    gs_device_stack python[GS_FRAME_ROLE_COUNT];
    size_t depth = stored ? stored->depth : 0;
    for (gs_frame_role role = 0; role < GS_FRAME_ROLE_COUNT; role++) {
        python[role] = gs_python_stack(id / MAX_STACKS, role);
        depth += python[role].depth;
    }
    gs_host_frame *frames = depth ? GS_NEW(arena, gs_host_frame, depth) : NULL;
    if (!frames)
        return (gs_host_stack){0};

    int saved_errno = errno;
    size_t count = resolve_native(stored, id >= MAX_STACKS, arena, frames);
    for (gs_frame_role role = 0; role < GS_FRAME_ROLE_COUNT; role++)
        for (size_t i = 0; i < python[role].depth; i++)
            frames[count++] = (gs_host_frame){.module = "", .source = python[role].frames[i], .role = role};
    errno = saved_errno;
    return (gs_host_stack){frames, count};
}
