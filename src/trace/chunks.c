#include "trace/chunks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { HEAD_BYTES = 20, CHECKSUM_BYTES = 4, MAX_STORED_BYTES = 2 * GS_TRACE_MAX_CHUNK_BYTES, COMPRESSION_LEVEL = 3 };

static const uint8_t magic[8] = {0x89, 'G', 'S', 'T', '\r', '\n', 0x1a, '\n'};

static uint32_t checksum(const void *bytes, size_t length)
{
    return (uint32_t)crc32_z(0, bytes, length);
}

/* Appends the checksum of what stands from `start` on. */
static void seal(gs_text *out, size_t start)
{
    if (!out->failed)
        gs_trace_put_fixed(out, checksum(out->bytes + start, out->length - start), CHECKSUM_BYTES);
}

static uint32_t word_at(const uint8_t *bytes, size_t offset)
{
    gs_trace_cursor in = gs_trace_cursor_over((gs_trace_bytes){bytes + offset, 4});
    return gs_trace_take_fixed(&in, 4);
}

static bool is_sealed(const uint8_t *bytes, size_t length)
{
    return word_at(bytes, length - CHECKSUM_BYTES) == checksum(bytes, length - CHECKSUM_BYTES);
}

void gs_trace_put_preamble(gs_text *out, uint32_t version)
{
    size_t start = out->length;
    gs_text_append(out, magic, sizeof magic);
    gs_trace_put_fixed(out, version, 4);
    seal(out, start);
}

void gs_trace_put_chunk(gs_text *out, uint32_t number, gs_trace_bytes content)
{
    size_t room = ZSTD_compressBound(content.length);
    void *stored = malloc(room);
    size_t stored_bytes = stored ? ZSTD_compress(stored, room, content.start, content.length, COMPRESSION_LEVEL) : 0;
    if (!stored || ZSTD_isError(stored_bytes)) {
        out->failed = true;
    } else {
        size_t start = out->length;
        gs_trace_put_fixed(out, number, 4);
        gs_trace_put_fixed(out, (uint32_t)content.length, 4);
        gs_trace_put_fixed(out, (uint32_t)stored_bytes, 4);
        gs_trace_put_fixed(out, checksum(stored, stored_bytes), CHECKSUM_BYTES);
        seal(out, start);
        gs_text_append(out, stored, stored_bytes);
    }
    free(stored);
}

/* Returns how many bytes the file had there, or -1. */
static ssize_t read_up_to(int file, uint8_t *bytes, size_t length, uint64_t offset)
{
    size_t done = 0;
    while (done < length) {
        ssize_t count = pread(file, bytes + done, length - done, (off_t)(offset + done));
        if (count == 0)
            break;
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return -1;
    }
    return (ssize_t)done;
}

static bool read_exactly(int file, uint8_t *bytes, size_t length, uint64_t offset, gs_problem *problem)
{
    ssize_t count = read_up_to(file, bytes, length, offset);
    if (count < 0)
        return gs_fail(problem, "%s", strerror(errno));
    return (size_t)count == length ||
           gs_fail(problem, "byte %" PRIu64 ": the trace is truncated: it stops before its end mark",
                   offset + (uint64_t)count);
}

bool gs_trace_check_preamble(int file, gs_problem *problem)
{
    uint8_t preamble[GS_TRACE_PREAMBLE_BYTES];
    ssize_t count = read_up_to(file, preamble, sizeof magic, 0);
    if (count == 0)
        return gs_fail(problem, "it is empty, so it is not a gpusan trace");
    if (count > 0 && memcmp(preamble, magic, (size_t)count) != 0)
        return gs_fail(problem, "it is not a gpusan trace");
    if (!read_exactly(file, preamble, sizeof preamble, 0, problem))
        return false;
    uint32_t version = word_at(preamble, sizeof magic);
    if (!is_sealed(preamble, sizeof preamble) || !version)
        return gs_fail(problem, "byte 0: the trace is corrupt: its preamble is damaged");
    return version <= GS_TRACE_VERSION ||
           gs_fail(problem, "the trace needs a newer gpusan: its format is version %" PRIu32 ", and this one reads %d",
                   version, GS_TRACE_VERSION);
}

static bool corrupt(uint64_t offset, const char *fault, gs_problem *problem)
{
    return gs_fail(problem, "byte %" PRIu64 ": the trace is corrupt: a chunk %s", offset, fault);
}

bool gs_trace_load_chunk(gs_trace_chunk *chunk, int file, uint64_t offset, gs_problem *problem)
{
    chunk->offset = 0;
    if (!chunk->buffer)
        chunk->buffer = malloc(GS_TRACE_MAX_CHUNK_BYTES + MAX_STORED_BYTES);
    if (!chunk->decompressor)
        chunk->decompressor = ZSTD_createDCtx();
    if (!chunk->buffer || !chunk->decompressor)
        return gs_fail(problem, "out of memory");

    uint8_t head[HEAD_BYTES];
    if (!read_exactly(file, head, sizeof head, offset, problem))
        return false;
    if (!is_sealed(head, sizeof head))
        return corrupt(offset, "has a damaged head", problem);
    uint32_t content_bytes = word_at(head, 4);
    uint32_t stored_bytes = word_at(head, 8);
    if (content_bytes > GS_TRACE_MAX_CHUNK_BYTES || stored_bytes > MAX_STORED_BYTES)
        return corrupt(offset, "is too large", problem);
    uint8_t *stored = chunk->buffer + GS_TRACE_MAX_CHUNK_BYTES;
    if (!read_exactly(file, stored, stored_bytes, offset + sizeof head, problem))
        return false;
    if (checksum(stored, stored_bytes) != word_at(head, 12))
        return corrupt(offset, "fails its checksum", problem);
    if (ZSTD_decompressDCtx(chunk->decompressor, chunk->buffer, content_bytes, stored, stored_bytes) != content_bytes)
        return corrupt(offset, "does not decompress to its stated size", problem);

    chunk->offset = offset;
    chunk->next_offset = offset + sizeof head + stored_bytes;
    chunk->number = word_at(head, 0);
    chunk->content = (gs_trace_bytes){chunk->buffer, content_bytes};
    return true;
}

void gs_trace_release_chunk(gs_trace_chunk *chunk)
{
    free(chunk->buffer);
    ZSTD_freeDCtx(chunk->decompressor);
    *chunk = (gs_trace_chunk){0};
}
