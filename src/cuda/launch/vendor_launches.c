#include "cuda/launch/vendor_launches.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "cuda/guard/library_calls.h"
#include "events/sender.h"
#include "rules/vendor_libraries.h"
#include "runtime/loaded_objects.h"
#include "runtime/send_error.h"

enum { NAME_BYTES = 128, REMEMBERED_PLACES = 4096 };

static bool is_vendors_frame(const gs_host_frame *frame)
{
    return frame->module && gs_is_vendors_library(frame->module);
}

/* A library's own threads have nothing else below their frames. */
static bool has_caller(gs_host_stack stack, size_t first)
{
    for (size_t i = first; i < stack.count; i++)
        if (!stack.frames[i].module || !gs_is_library_named(stack.frames[i].module, "@(c|pthread|stdc++)"))
            return true;
    return false;
}

static void name_call(gs_host_stack stack)
{
    size_t caller = stack.count;
    while (caller && !is_vendors_frame(&stack.frames[caller - 1]))
        caller--;
    if (!caller) {
        gs_send_unchecked_call("those of a static library", "its calls cannot be intercepted");
    } else if (has_caller(stack, caller)) {
        /* After a tail call, only the library is known. */
        const gs_host_frame *entry = &stack.frames[caller - 1];
        char name[NAME_BYTES];
        (void)snprintf(name, sizeof name, "a call of %s", basename(entry->module));
        gs_name_exported_function(entry->module, entry->address - 1, name, sizeof name);
        gs_send_unchecked_call(name, gs_sender_settings()->skip_host_calls ? "--check-host-calls=no is given"
                                                                           : "gpusan does not know what it touches");
    }
}

void gs_vendor_launches_note(const gs_function *function)
{
    static _Atomic uint64_t places[REMEMBERED_PLACES];
    if (gs_library_call_of_launch() || !function || !gs_function_is_vendors(function) || gs_sender_settings()->records)
        return;
    uint64_t place = gs_hash_word((uintptr_t)function ^ gs_hash_word(gs_stack_capture_briefly()));
    if (places[place % REMEMBERED_PLACES] == place)
        return;
    places[place % REMEMBERED_PLACES] = place;
    gs_arena arena = {0};
    name_call(gs_stack_resolve(gs_stack_capture(), &arena));
    gs_arena_release(&arena);
}
