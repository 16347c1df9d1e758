#include "runtime/send_error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "events/sender.h"
#include "rules/toolchains.h"

typedef struct gs_leak_group {
    gs_error_event error;
    gs_stack_id allocated;
    struct gs_leak_group *next;
} leak_group;

static _Thread_local bool call_is_explained;

void gs_send_error(gs_error_event error, gs_error_stacks stacks)
{
    int saved_errno = errno;
    call_is_explained |= error.call && !error.in_red_zone;
    gs_arena arena = {0};
    error.stack = gs_stack_resolve(stacks.erred, &arena);
    error.captured = gs_stack_resolve(stacks.captured, &arena);
    error.object.allocated = gs_stack_resolve(stacks.allocated, &arena);
    error.object.freed = gs_stack_resolve(stacks.freed, &arena);
    error.hit.allocated = gs_stack_resolve(stacks.hit_allocated, &arena);
    error.reuse.allocated = gs_stack_resolve(stacks.reallocated, &arena);
    error.reuse.used = gs_stack_resolve(stacks.reused, &arena);
    gs_send(&(gs_event){.type = GS_EVENT_ERROR, .error = error});
    gs_arena_release(&arena);
    errno = saved_errno;
}

bool gs_is_api_failure_to_send(bool has_failed)
{
    const gs_settings *settings = gs_sender_settings();
    if (!settings || !settings->reports_api_errors)
        return false;
    bool is_explained = call_is_explained;
    call_is_explained = false;
    return has_failed && !is_explained;
}

void gs_send_api_failure(gs_error_event error, int result, const char *name)
{
    enum { NOTE_BYTES = 120 };
    char note[NOTE_BYTES];
    (void)snprintf(note, sizeof note, "the driver returned %.80s (%d)", name ? name : "an error", result);
    error.kind = GS_API_ERROR;
    error.count = 1;
    error.note = note;
    gs_send_error(error, (gs_error_stacks){.erred = gs_stack_capture()});
    call_is_explained = false;
}

static const gs_toolchain *calling_toolchain(void)
{
    int saved_errno = errno;
    gs_arena arena = {0};
    gs_host_stack stack = gs_stack_resolve(gs_stack_capture(), &arena);
    const gs_toolchain *found = NULL;
    for (size_t i = 0; i < stack.count && !found; i++)
        found = gs_toolchain_of(stack.frames[i].source.file ? stack.frames[i].source.file : stack.frames[i].module);
    gs_arena_release(&arena);
    errno = saved_errno;
    return found;
}

void gs_send_gap(gs_gap_event gap)
{
    bool advises_nvcc = gap.advice && strncmp(gap.advice, "build ", strlen("build ")) == 0;
    const gs_toolchain *toolchain = advises_nvcc ? calling_toolchain() : NULL;
    if (toolchain)
        gap.advice = strstr(gap.advice, "with -lineinfo") ? toolchain->advice_for_lines : NULL;
    gs_send(&(gs_event){.type = GS_EVENT_GAP, .gap = gap});
}

void gs_send_gap_once(atomic_bool *is_sent, gs_gap_event gap)
{
    if (!*is_sent && !atomic_exchange(is_sent, true))
        gs_send_gap(gap);
}

void gs_send_gap_about_kernel(gs_gap_event gap)
{
    enum { REMEMBERED_GAPS = 4096, PROBES = 8 };
    static _Atomic uint64_t sent[REMEMBERED_GAPS];
    const char *kernel = gap.subject ? gap.subject : "";
    uint64_t hash = gs_hash_word(gs_hash_bytes(kernel, strlen(kernel)) ^ (uintptr_t)gap.reason) | 1;
    for (size_t i = 0; i < PROBES; i++) {
        _Atomic uint64_t *place = &sent[(hash / 2 + i) % REMEMBERED_GAPS];
        uint64_t known = *place;
        if (!known && atomic_compare_exchange_strong(place, &known, hash))
            break;
        if (known == hash)
            return;
    }
    gs_send_gap(gap);
}

/* Its kernels have gaps of their own, which are what --require-exact goes by. */
void gs_send_unchecked_call(const char *call, const char *reason)
{
    gs_send_gap_about_kernel((gs_gap_event){
        .subject = call, .reason = reason, .way = GS_WAY_GUARDED, .hides_nothing = true, .is_about_call = true});
}

void gs_leak_list_add(gs_leak_list *list, gs_stack_id allocated, gs_space space, uint64_t base, uint64_t size_bytes)
{
    leak_group *group = gs_map_get(&list->by_stack, allocated);
    if (!group) {
        group = GS_NEW(&list->arena, leak_group, 1);
        if (!group || !gs_map_put(&list->by_stack, allocated, group))
            return;
        gs_event_object first = {.has_size = true, .size_bytes = size_bytes, .base = base};
        *group = (leak_group){.error = {.kind = GS_LEAK, .space = space, .has_object = true, .object = first},
                              .allocated = allocated,
                              .next = list->groups};
        list->groups = group;
    }
    group->error.count++;
    group->error.leaked_bytes += size_bytes;
}

void gs_leak_list_send(gs_leak_list *list, bool (*is_excused)(gs_host_stack allocated))
{
    for (const leak_group *group = list->groups; group; group = group->next)
        if (!is_excused || !is_excused(gs_stack_resolve(group->allocated, &list->arena)))
            gs_send_error(group->error, (gs_error_stacks){.erred = group->allocated, .allocated = group->allocated});
    gs_map_release(&list->by_stack);
    gs_arena_release(&list->arena);
    list->groups = NULL;
}
