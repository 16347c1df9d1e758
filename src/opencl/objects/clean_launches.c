#include "opencl/objects/clean_launches.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "clc/abi.h"
#include "opencl/driver/user_events.h"

/* A key displaces another in its slot. Kernels that share a slot fail together. */
enum { KEY_SLOTS = 1 << 14, KERNEL_SLOTS = 1 << 12 };

static _Atomic uint64_t clean[KEY_SLOTS];
static atomic_bool failed_kernels[KERNEL_SLOTS], has_unknown_failure;

static atomic_bool *failure_of(uint64_t who)
{
    return &failed_kernels[gs_hash_word(who >> GS_CLC_KERNEL_SHIFT) % KERNEL_SLOTS];
}

bool gs_cl_is_known_clean(gs_cl_launch_key key)
{
    return key.hash && clean[key.hash % KEY_SLOTS] == key.hash;
}

void gs_cl_list_key(gs_cl_key_list *list, gs_cl_launch_key key)
{
    if (!key.hash || list->count == GS_CL_LISTED_KEYS || *failure_of(key.who))
        return;
    for (size_t i = 0; i < list->count; i++)
        if (list->keys[i].hash == key.hash)
            return;
    list->keys[list->count++] = key;
}

/* A launch that was cancelled has no faults either. */
void gs_cl_note_clean(const gs_cl_key_list *list)
{
    for (size_t i = 0; i < list->count && !has_unknown_failure && !gs_cl_has_cancelled_commands(); i++)
        if (!*failure_of(list->keys[i].who))
            clean[list->keys[i].hash % KEY_SLOTS] = list->keys[i].hash;
}

void gs_cl_note_failed_kernel(uint64_t who)
{
    *failure_of(who) = true;
}

void gs_cl_note_unknown_failure(void)
{
    has_unknown_failure = true;
}
