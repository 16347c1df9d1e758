#include "cuda/allocator/table.h"

#include <stddef.h>
#include <string.h>

#include "runtime/lock.h"

enum { CHUNK_ENTRIES = GS_TABLE_ENTRIES / GS_TABLE_CHUNKS, UPLOAD_LIMIT_MS = 2000 };

static gs_mutex lock = GS_MUTEX(GS_RANK_TABLE);
static gs_table_entry entries[GS_TABLE_ENTRIES]; /* takes memory only where it is written */
static uint64_t used_chunks[GS_TABLE_CHUNKS / 64];
static gs_table_copy *copies;

static void write_entry(uint64_t address, gs_table_entry entry)
{
    uint32_t index = gs_table_index(address);
    uint32_t chunk = index / CHUNK_ENTRIES;
    uint64_t bit = UINT64_C(1) << chunk % 64;
    entries[index] = entry;
    used_chunks[chunk / 64] |= bit;
    for (gs_table_copy *copy = copies; copy; copy = copy->next) {
        copy->stale_chunks[chunk / 64] |= bit;
        copy->is_current = false;
    }
}

bool gs_table_claim(uint64_t base, uint64_t size_bytes)
{
    gs_mutex_lock(&lock);
    bool is_vacant = entries[gs_table_index(base)].size_bytes == 0;
    if (is_vacant)
        write_entry(base, (gs_table_entry){base, size_bytes});
    gs_mutex_unlock(&lock);
    return is_vacant;
}

void gs_table_bury(uint64_t base)
{
    gs_mutex_lock(&lock);
    write_entry(base, (gs_table_entry){base, 0});
    gs_mutex_unlock(&lock);
}

bool gs_table_find(uint64_t address, gs_table_entry *entry)
{
    gs_mutex_lock(&lock);
    *entry = entries[gs_table_index(address)];
    gs_mutex_unlock(&lock);
    return (entry->base ^ address) >> (address >> GS_CLASS_SHIFT) == 0;
}

uint32_t gs_table_count_vacant(uint64_t address, uint32_t slots)
{
    uint32_t first = gs_table_index(address);
    uint32_t vacant = 0;
    gs_mutex_lock(&lock);
    for (uint32_t i = 0; i < slots; i++)
        vacant += entries[(first + i) % GS_TABLE_ENTRIES].size_bytes == 0;
    gs_mutex_unlock(&lock);
    return vacant;
}

static bool create(gs_table_copy *copy, CUstream stream)
{
    CUdeviceptr address;
    if (gs_driver.cuMemAlloc_v2(&address, sizeof entries) != CUDA_SUCCESS)
        return false;
    if (gs_driver.cuMemsetD8Async(address, 0, sizeof entries, stream) != CUDA_SUCCESS) {
        gs_driver.cuMemFree_v2(address);
        return false;
    }
    copy->address = address;
    memcpy(copy->stale_chunks, used_chunks, sizeof used_chunks);
    copy->next = copies;
    copies = copy;
    return true;
}

static bool is_stale(const gs_table_copy *copy, uint32_t chunk)
{
    return chunk < GS_TABLE_CHUNKS && copy->stale_chunks[chunk / 64] >> chunk % 64 & 1;
}

static bool upload(gs_table_copy *copy, CUstream stream)
{
    for (uint32_t chunk = 0; chunk < GS_TABLE_CHUNKS;) {
        if (!is_stale(copy, chunk)) {
            chunk += chunk % 64 == 0 && copy->stale_chunks[chunk / 64] == 0 ? 64 : 1;
            continue;
        }
        size_t first = (size_t)chunk * CHUNK_ENTRIES;
        while (is_stale(copy, chunk))
            chunk++;
        size_t bytes = ((size_t)chunk * CHUNK_ENTRIES - first) * sizeof entries[0];
        if (gs_driver.cuMemcpyHtoDAsync_v2(copy->address + first * sizeof entries[0], &entries[first], bytes, stream))
            return false;
    }
    memset(copy->stale_chunks, 0, sizeof copy->stale_chunks);
    return true;
}

bool gs_table_publish(gs_table_copy *copy, CUstream stream)
{
    if (copy->is_current)
        return true;

    gs_driver_scope scope = gs_driver_scope_enter(NULL);
    gs_mutex_lock(&lock);
    if ((copy->address || create(copy, stream)) && upload(copy, stream)) {
        copy->is_lagging = gs_driver_await_stream(stream, copy->is_lagging ? 0 : UPLOAD_LIMIT_MS) != CUDA_SUCCESS;
        copy->is_current = !copy->is_lagging;
    }
    bool is_current = copy->is_current;
    gs_mutex_unlock(&lock);
    gs_driver_scope_leave(scope);
    return is_current;
}

void gs_table_bury_in_stream(const gs_table_copy *copy, uint64_t base, CUstream stream)
{
    if (copy->address)
        gs_driver.cuMemsetD8Async(copy->address + gs_table_index(base) * sizeof entries[0] +
                                      offsetof(gs_table_entry, size_bytes),
                                  0, sizeof entries[0].size_bytes, stream);
}

void gs_table_abandon(gs_table_copy *copy)
{
    gs_mutex_lock(&lock);
    for (gs_table_copy **link = &copies; *link; link = &(*link)->next) {
        if (*link == copy) {
            *link = copy->next;
            break;
        }
    }
    *copy = (gs_table_copy){0};
    gs_mutex_unlock(&lock);
}
