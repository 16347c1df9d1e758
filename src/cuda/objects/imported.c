#include "cuda/objects/imported.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "cuda/objects/ledger.h"
#include "cuda/objects/suballocations.h"
#include "runtime/lock.h"
#include "runtime/send_error.h"

/* Each context maps an allocation at an address of its own, and so follows the ledger by itself. */
typedef struct owner {
    uint64_t cursor;
    struct owner *next;
    const struct gs_context *context;
    bool is_lost;
    gs_map imports; /* by the owner's serials */
    gs_ledger ledger;
} owner;

typedef struct {
    owner *owner;
    uint64_t serial, base, size_bytes;
    bool is_pool;
} import;

atomic_bool gs_has_imported;

static gs_mutex lock = GS_MUTEX(GS_RANK_IMPORTED);
static owner *owners;
static gs_map imports; /* by base */

static void note_gap(void)
{
    static atomic_bool is_sent;
    gs_send_gap_once(&is_sent, (gs_gap_event){.reason = "memory from another process is held only to its whole "
                                                        "allocation, since that process does not tell its arrays",
                                              .advice = "run that process under gpusan too, as the same user",
                                              .way = GS_WAY_CHECKED});
}

static void apply(import *opened, const gs_ledger_entry *entry)
{
    if (entry->offset > opened->size_bytes || entry->size_bytes > opened->size_bytes - entry->offset ||
        entry->pool >= GS_POOL_KINDS)
        return;
    uint64_t base = opened->base + entry->offset;
    if (entry->state == GS_RANGE_IS_VACANT) {
        gs_suballocations_forget_range(base, entry->size_bytes);
        return;
    }
    opened->is_pool = entry->pool != GS_NO_POOL;
    gs_suballocations_adopt(&(gs_object){.base = base,
                                         .size_bytes = entry->size_bytes,
                                         .allocated = gs_ledger_stack(&opened->owner->ledger, entry->allocated),
                                         .freed = gs_ledger_stack(&opened->owner->ledger, entry->freed),
                                         .pool = entry->pool,
                                         .is_freed = entry->state == GS_RANGE_IS_FREED});
}

static bool forget_blocks(void *value, void *unused)
{
    (void)unused;
    const import *opened = value;
    gs_suballocations_forget_range(opened->base, opened->size_bytes);
    return false;
}

/* `only` is NULL for all of the owner's allocations. */
static void follow(owner *from, uint64_t *cursor, import *only)
{
    gs_text entries = {0};
    if (!from->is_lost && !gs_ledger_read(&from->ledger, cursor, &entries)) {
        from->is_lost = true;
        gs_map_sweep(&from->imports, forget_blocks, NULL);
        note_gap();
    }
    for (size_t i = 0; !from->is_lost && i < entries.length / sizeof(gs_ledger_entry); i++) {
        const gs_ledger_entry *entry = (const gs_ledger_entry *)(const void *)entries.bytes + i;
        import *opened = gs_map_get(&from->imports, entry->serial);
        if (opened && (!only || opened == only))
            apply(opened, entry);
    }
    gs_text_release(&entries);
}

void gs_imported_read_ledgers(void)
{
    int saved_errno = errno;
    gs_mutex_lock(&lock);
    for (owner *from = owners; from; from = from->next)
        follow(from, &from->cursor, NULL);
    gs_mutex_unlock(&lock);
    errno = saved_errno;
}

static owner *owner_of(const char *path, const struct gs_context *context)
{
    for (owner *known = owners; known; known = known->next)
        if (known->context == context && strcmp(known->ledger.path, path) == 0)
            return known;
    owner *added = calloc(1, sizeof *added);
    if (!added || !gs_ledger_open(&added->ledger, path)) {
        free(added);
        return NULL;
    }
    added->context = context;
    added->next = owners;
    return owners = added;
}

static void drop_idle_owners(void)
{
    for (owner **link = &owners, *each; (each = *link);) {
        if (each->imports.count) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        gs_ledger_close(&each->ledger);
        gs_map_release(&each->imports);
        free(each);
    }
    gs_has_imported = owners != NULL;
}

static void drop(import *opened)
{
    gs_map_remove(&imports, opened->base);
    gs_map_remove(&opened->owner->imports, opened->serial);
    free(opened);
}

/* The new allocation needs the entries that the others have had already. */
static bool subscribe(const gs_object *object, const gs_ledger_share *share)
{
    owner *from = owner_of(share->ledger_path, object->context);
    if (!from || gs_map_get(&from->imports, share->serial) || gs_map_get(&imports, object->base))
        return from != NULL;
    import *opened = malloc(sizeof *opened);
    if (!opened)
        return false;
    *opened = (import){from, share->serial, object->base, object->size_bytes, false};
    follow(from, &from->cursor, NULL);
    if (!gs_map_put(&imports, opened->base, opened) || !gs_map_put(&from->imports, opened->serial, opened)) {
        drop(opened);
        return false;
    }
    uint64_t cursor = 0;
    follow(from, &cursor, opened);
    return true;
}

static gs_stack_id stack_of(const gs_ledger_share *share)
{
    gs_ledger ledger = {0};
    memcpy(ledger.path, share->ledger_path, sizeof ledger.path);
    gs_stack_id id = gs_ledger_stack(&ledger, share->allocated);
    gs_ledger_close(&ledger);
    return id;
}

void gs_imported_add(gs_object object, const void *handle, size_t handle_bytes, void (*add)(gs_object))
{
    int saved_errno = errno;
    gs_ledger_share share;
    /* The driver knows the size with its owner's padding. */
    bool is_known = gs_ledger_find(gs_hash_bytes(handle, handle_bytes), &share) &&
                    object.size_bytes - share.size_bytes <= UINT16_MAX;
    if (is_known) {
        gs_stack_id allocated = stack_of(&share);
        object.allocated = allocated ? allocated : object.allocated;
        object.padding_bytes = (uint16_t)(object.size_bytes - share.size_bytes);
        object.size_bytes = share.size_bytes;
    }
    add(object);
    gs_mutex_lock(&lock);
    if (!is_known || !subscribe(&object, &share))
        note_gap();
    drop_idle_owners();
    gs_mutex_unlock(&lock);
    errno = saved_errno;
}

void gs_imported_note_object(const gs_object *object, bool has_come)
{
    if (has_come || !gs_has_imported)
        return;
    gs_mutex_lock(&lock);
    import *opened = gs_map_get(&imports, object->base);
    if (opened) {
        drop(opened);
        drop_idle_owners();
    }
    gs_mutex_unlock(&lock);
}

bool gs_imported_pool_starts_at(uint64_t address)
{
    if (!gs_has_imported)
        return false;
    gs_mutex_lock(&lock);
    const import *opened = gs_map_get(&imports, address);
    bool is_start = opened && opened->is_pool;
    gs_mutex_unlock(&lock);
    return is_start;
}
