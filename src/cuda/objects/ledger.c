/* Beside a ledger lie a file for each stack that it names, and a symbolic link for each handle, whose text is the
 * gs_ledger_share. The command removes them all with the folder.
 *
 * The log has two halves. It starts again in the idle one, so what a reader has copied is whole unless the log has
 * started again meanwhile. */
#include "cuda/objects/ledger.h"

#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "events/leftovers.h"
#include "events/sender.h"

#define LINK_NAME "/handle-%016" PRIx64
#define STACK_NAME "%s-%" PRIx32
#define ABANDONED UINT64_MAX

enum { LEAST_ENTRIES = 1024, MOST_ENTRIES = 1 << 18, MOST_STACKS = 4096, EPOCH_SHIFT = 32 };

typedef struct gs_ledger_file {
    _Atomic uint64_t head;                    /* the number of starts, and below it the count of entries */
    gs_ledger_entry entries[MOST_ENTRIES][2]; /* the halves are interleaved, so that the file can start small */
} ledger_file;

#define PRINT_PATH(path, ...) (snprintf(path, PATH_MAX, __VA_ARGS__) < PATH_MAX)

static bool map(gs_ledger *ledger, int descriptor, int protection)
{
    void *file = descriptor < 0 ? MAP_FAILED : mmap(NULL, sizeof(ledger_file), protection, MAP_SHARED, descriptor, 0);
    if (descriptor >= 0)
        close(descriptor);
    ledger->file = file == MAP_FAILED ? NULL : file;
    return ledger->file != NULL;
}

/* A store to a page that the file system has no room for would kill the program. */
static bool make_room(gs_ledger *ledger, size_t count)
{
    if (count <= ledger->room)
        return true;
    int descriptor = count <= MOST_ENTRIES ? open(ledger->path, O_WRONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    if (posix_fallocate(descriptor, 0, (off_t)(sizeof ledger->file->head + count * sizeof *ledger->file->entries)) == 0)
        ledger->room = (uint32_t)count;
    close(descriptor);
    return count <= ledger->room;
}

bool gs_ledger_create(gs_ledger *ledger)
{
    const char *folder = gs_channel_folder();
    ledger->limit = LEAST_ENTRIES;
    if (!folder || !PRINT_PATH(ledger->path, "%s/ledger-XXXXXX", folder) ||
        !map(ledger, mkostemp(ledger->path, O_CLOEXEC), PROT_READ | PROT_WRITE))
        return false;
    if (!make_room(ledger, ledger->limit))
        gs_ledger_close(ledger);
    return ledger->file != NULL;
}

/* Returns 0 if readers cannot have it. */
static gs_stack_id publish_stack(gs_ledger *ledger, gs_stack_id id)
{
    if (!id || gs_map_get(&ledger->stacks, id))
        return id;
    char path[PATH_MAX];
    gs_text bytes = {0};
    bool is_written = ledger->stacks.count < MOST_STACKS && gs_map_put(&ledger->stacks, id, ledger) &&
                      PRINT_PATH(path, STACK_NAME, ledger->path, id) && gs_stack_export(id, &bytes) &&
                      gs_write_file(path, (gs_bytes){(const void *)bytes.bytes, bytes.length});
    gs_text_release(&bytes);
    return is_written ? id : 0;
}

static const char *name_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

static bool name_link(const gs_ledger *ledger, uint64_t handle_hash, char *path)
{
    return PRINT_PATH(path, "%.*s" LINK_NAME, (int)(name_of(ledger->path) - 1 - ledger->path), ledger->path,
                      handle_hash);
}

bool gs_ledger_offer(gs_ledger *ledger, uint64_t handle_hash, const gs_ledger_share *share)
{
    char path[PATH_MAX];
    char text[PATH_MAX];
    gs_ledger_withdraw(ledger, handle_hash);
    return name_link(ledger, handle_hash, path) &&
           PRINT_PATH(text, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx32 " %s", share->serial, share->base,
                      share->size_bytes, publish_stack(ledger, share->allocated), name_of(ledger->path)) &&
           symlink(text, path) == 0;
}

void gs_ledger_withdraw(const gs_ledger *ledger, uint64_t handle_hash)
{
    char path[PATH_MAX];
    if (name_link(ledger, handle_hash, path))
        unlink(path);
}

static size_t count_of(const gs_text *entries)
{
    return entries->length / sizeof(gs_ledger_entry);
}

static void write_at(gs_ledger *ledger, uint64_t head, const gs_text *entries)
{
    for (size_t i = 0; i < count_of(entries); i++, head++) {
        gs_ledger_entry entry = ((const gs_ledger_entry *)(const void *)entries->bytes)[i];
        entry.allocated = publish_stack(ledger, entry.allocated);
        entry.freed = publish_stack(ledger, entry.freed);
        ledger->file->entries[(uint32_t)head][head >> EPOCH_SHIFT & 1] = entry;
    }
    ledger->file->head = head;
}

bool gs_ledger_append(gs_ledger *ledger, const gs_text *entries)
{
    uint64_t head = ledger->file->head;
    bool fits = !entries->failed && (uint32_t)head + count_of(entries) <= ledger->limit;
    if (fits)
        write_at(ledger, head, entries);
    return fits;
}

bool gs_ledger_restart(gs_ledger *ledger, const gs_text *entries)
{
    size_t limit = 2 * count_of(entries) + LEAST_ENTRIES;
    if (entries->failed || !make_room(ledger, limit))
        return false;
    ledger->limit = (uint32_t)limit;
    write_at(ledger, ((ledger->file->head >> EPOCH_SHIFT) + 1) << EPOCH_SHIFT, entries);
    return true;
}

void gs_ledger_abandon(gs_ledger *ledger)
{
    ledger->file->head = ABANDONED;
}

static bool read_link(const char *folder, uint64_t handle_hash, gs_ledger_share *share)
{
    char path[PATH_MAX];
    char text[PATH_MAX] = "";
    if (!PRINT_PATH(path, "%s" LINK_NAME, folder, handle_hash) || readlink(path, text, sizeof text - 1) < 0)
        return false;
    char *rest;
    share->serial = strtoull(text, &rest, 16);
    share->base = strtoull(rest, &rest, 16);
    share->size_bytes = strtoull(rest, &rest, 16);
    share->allocated = (gs_stack_id)strtoul(rest, &rest, 16);
    return *rest && PRINT_PATH(share->ledger_path, "%s/%s", folder, rest + 1);
}

/* The driver may since have given the handles of a run that was killed to others. */
static bool is_running(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool is_locked = descriptor >= 0 && flock(descriptor, LOCK_SH | LOCK_NB) != 0;
    if (descriptor >= 0)
        close(descriptor);
    return is_locked;
}

bool gs_ledger_find(uint64_t handle_hash, gs_ledger_share *share)
{
    const char *own = gs_channel_folder();
    if (own && read_link(own, handle_hash, share))
        return true;
    glob_t folders = {0};
    bool is_found = false;
    glob(GS_SHARED_MEMORY_FOLDER "/" GS_CHANNEL_FOLDER_PREFIX "*", GLOB_NOSORT, NULL, &folders);
    for (size_t i = 0; i < folders.gl_pathc && !is_found; i++)
        is_found = read_link(folders.gl_pathv[i], handle_hash, share) && is_running(folders.gl_pathv[i]);
    globfree(&folders);
    return is_found;
}

bool gs_ledger_open(gs_ledger *ledger, const char *path)
{
    return PRINT_PATH(ledger->path, "%s", path) && map(ledger, open(path, O_RDONLY | O_CLOEXEC), PROT_READ);
}

void gs_ledger_close(gs_ledger *ledger)
{
    if (ledger->file)
        munmap(ledger->file, sizeof(ledger_file));
    ledger->file = NULL;
    gs_map_release(&ledger->stacks);
}

bool gs_ledger_read(const gs_ledger *ledger, uint64_t *cursor, gs_text *entries)
{
    size_t old_length = entries->length;
    for (uint64_t head; (head = ledger->file->head) != *cursor; entries->length = old_length) {
        uint64_t epoch = head >> EPOCH_SHIFT;
        if ((uint32_t)head > MOST_ENTRIES)
            return false;
        for (uint32_t i = *cursor >> EPOCH_SHIFT == epoch ? (uint32_t)*cursor : 0; i < (uint32_t)head; i++)
            gs_text_append(entries, &ledger->file->entries[i][epoch & 1], sizeof(gs_ledger_entry));
        atomic_thread_fence(memory_order_acquire);
        if (ledger->file->head >> EPOCH_SHIFT == epoch) {
            *cursor = head;
            break;
        }
    }
    return !entries->failed;
}

gs_stack_id gs_ledger_stack(gs_ledger *ledger, gs_stack_id writers)
{
    gs_stack_id id = (gs_stack_id)(uintptr_t)gs_map_get(&ledger->stacks, writers);
    if (id || !writers)
        return id;
    char path[PATH_MAX];
    gs_text bytes = {0};
    if (PRINT_PATH(path, STACK_NAME, ledger->path, writers) && gs_read_file(path, &bytes))
        id = gs_stack_import(&bytes);
    gs_text_release(&bytes);
    if (id)
        gs_map_put(&ledger->stacks, writers, (void *)(uintptr_t)id);
    return id;
}
