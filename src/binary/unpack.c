#include "binary/unpack.h"

#include <inttypes.h>
#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

enum { LARGEST_ENTRY_BYTES = 1 << 30, LZ4_BEST_RATIO = 255 };

/* So that a damaged size is refused before that much memory is asked for. */
static bool size_is_plausible(const gs_fatbin_entry *entry)
{
    if (entry->unpacked_size == 0 || entry->unpacked_size > LARGEST_ENTRY_BYTES ||
        entry->payload.size > LARGEST_ENTRY_BYTES)
        return false;
    if (entry->packing == GS_LZ4)
        return entry->unpacked_size <= entry->payload.size * LZ4_BEST_RATIO;
    unsigned long long stated = ZSTD_getFrameContentSize(entry->payload.bytes, entry->payload.size);
    return stated == ZSTD_CONTENTSIZE_UNKNOWN || stated == entry->unpacked_size;
}

static bool decompress(const gs_fatbin_entry *entry, unsigned char *buffer)
{
    gs_span packed = entry->payload;
    if (entry->packing == GS_ZSTD)
        return ZSTD_decompress(buffer, entry->unpacked_size, packed.bytes, packed.size) == entry->unpacked_size;
    int size = (int)entry->unpacked_size;
    return LZ4_decompress_safe((const char *)packed.bytes, (char *)buffer, (int)packed.size, size) == size;
}

bool gs_unpack(const gs_fatbin_entry *entry, gs_unpacked *unpacked, gs_problem *problem)
{
    size_t position = entry->payload.position;
    *unpacked = (gs_unpacked){.contents = entry->payload, .packed_position = position};
    if (entry->packing == GS_STORED)
        return true;
    if (entry->packing == GS_UNREADABLE)
        return gs_fail(problem, "byte %zu: this fatbin entry is obfuscated, or compressed in an unknown way", position);

    const char *format = entry->packing == GS_ZSTD ? "zstd" : "lz4";
    if (!size_is_plausible(entry))
        return gs_fail(problem, "byte %zu: this %s data cannot unpack to %" PRIu64 " bytes (the limit is 1 GiB)",
                       position, format, entry->unpacked_size);
    unsigned char *buffer = malloc(entry->unpacked_size);
    if (!buffer)
        return gs_fail(problem, "byte %zu: no memory to unpack %" PRIu64 " bytes", position, entry->unpacked_size);
    if (!decompress(entry, buffer)) {
        free(buffer);
        return gs_fail(problem, "byte %zu: the %s data is damaged", position, format);
    }
    unpacked->buffer = buffer;
    unpacked->contents = (gs_span){.bytes = buffer, .size = entry->unpacked_size};
    return true;
}

void gs_unpacked_place_problem(const gs_unpacked *unpacked, gs_problem *problem)
{
    if (!unpacked->buffer)
        return;
    gs_problem inner = *problem;
    gs_fail(problem, "byte %zu: once decompressed, %s", unpacked->packed_position, inner.message);
}

void gs_unpacked_release(gs_unpacked *unpacked)
{
    free(unpacked->buffer);
    *unpacked = (gs_unpacked){0};
}
