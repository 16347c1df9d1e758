/* All that the two processes have in common is one open file. The owner marks it with a read lock on one byte, whose
 * offset then stands for an IPC handle. Such a lock hinders nobody, and goes with the file. */
#include "cuda/memory/mapped_sharing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/files.h"
#include "base/map.h"
#include "cuda/memory/memory.h"
#include "cuda/objects/exported.h"
#include "cuda/objects/imported.h"
#include "runtime/lock.h"

enum { MAX_HANDLES = 1 << 20, PATH_BYTES = 48 };

typedef struct {
    uint64_t mark;         /* or 0 */
    uint64_t base, serial; /* of its owner's last mapping */
    bool is_imported;
} known_handle;

static gs_mutex lock = GS_MUTEX(GS_RANK_IPC);
static gs_map handles;

static known_handle recall(CUmemGenericAllocationHandle handle)
{
    gs_mutex_lock(&lock);
    const known_handle *known = gs_map_get(&handles, handle);
    known_handle copy = known ? *known : (known_handle){0};
    gs_mutex_unlock(&lock);
    return copy;
}

static void remember(CUmemGenericAllocationHandle handle, known_handle value)
{
    gs_mutex_lock(&lock);
    known_handle *known = gs_map_get(&handles, handle);
    if (!known && handles.count < MAX_HANDLES && (known = malloc(sizeof *known)) &&
        !gs_map_put(&handles, handle, known)) {
        free(known);
        known = NULL;
    }
    if (known)
        *known = value;
    gs_mutex_unlock(&lock);
}

void gs_sharing_note_map(CUmemGenericAllocationHandle handle, uint64_t base, uint64_t size_bytes)
{
    known_handle known = recall(handle);
    gs_object object = {base, size_bytes, .allocated = gs_stack_capture(), .kind = GS_OBJECT_MAPPED};
    if (known.is_imported) {
        gs_imported_add(object, &known.mark, sizeof known.mark);
        return;
    }
    gs_objects_add(object);
    if (gs_objects_find(base, &object))
        remember(handle, (known_handle){.base = base, .serial = object.serial});
}

void gs_sharing_note_export(CUmemGenericAllocationHandle handle, int descriptor)
{
    int saved_errno = errno;
    known_handle known = recall(handle);
    gs_object object;
    if (gs_objects_find(known.base, &object) && object.serial == known.serial &&
        (known.mark || getrandom(&known.mark, sizeof known.mark - 1, 0) > 0)) {
        remember(handle, known);
        struct flock byte = {.l_type = F_RDLCK, .l_start = (off_t)known.mark, .l_len = 1};
        if (fcntl(descriptor, F_OFD_SETLK, &byte) == 0)
            gs_exported_add(&object, &known.mark, sizeof known.mark);
    }
    errno = saved_errno;
}

/* A file's own locks show only here. Each line ends with the last byte that it covers. */
static uint64_t mark_of(int descriptor)
{
    char path[PATH_BYTES];
    gs_text facts = {0};
    (void)snprintf(path, sizeof path, "/proc/self/fdinfo/%d", descriptor);
    char *line = gs_read_file(path, &facts) && facts.bytes ? strstr(facts.bytes, "OFDLCK") : NULL;
    if (line)
        *strchrnul(line, '\n') = '\0';
    const char *last = line ? strrchr(line, ' ') : NULL;
    uint64_t mark = last ? strtoull(last, NULL, 10) : 0;
    gs_text_release(&facts);
    return mark;
}

void gs_sharing_note_import(CUmemGenericAllocationHandle handle, int descriptor)
{
    int saved_errno = errno;
    uint64_t mark = mark_of(descriptor);
    if (mark)
        remember(handle, (known_handle){mark, .is_imported = true});
    errno = saved_errno;
}

void gs_sharing_note_release(CUmemGenericAllocationHandle handle)
{
    gs_mutex_lock(&lock);
    free(gs_map_remove(&handles, handle));
    gs_mutex_unlock(&lock);
}
