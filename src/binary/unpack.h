/* unpack.h: the contents of a fatbin entry, decompressed if need be. */
#ifndef GS_BINARY_UNPACK_H
#define GS_BINARY_UNPACK_H
#include "binary/fatbin.h"

typedef struct gs_unpacked {
    gs_span contents;
    unsigned char *buffer;  /* NULL when the contents are the fatbin's own bytes */
    size_t packed_position; /* of the compressed data in the input */
} gs_unpacked;

/* On failure there is nothing to release. */
bool gs_unpack(const gs_fatbin_entry *entry, gs_unpacked *unpacked, gs_problem *problem);
/* Adds the compressed data's position to the message, since a position in decompressed contents is not one in the
 * input. */
void gs_unpacked_place_problem(const gs_unpacked *unpacked, gs_problem *problem);
void gs_unpacked_release(gs_unpacked *unpacked);
#endif
