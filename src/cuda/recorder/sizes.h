/* sizes.h: tells the trace what the lines that were just written compress to. The bytes stay in the program.
 * Nothing may be running in the context, and only the thread that has the turn may call these. */
#ifndef GS_CUDA_RECORDER_SIZES_H
#define GS_CUDA_RECORDER_SIZES_H
#include "cuda/context/context.h"

enum { GS_SIZES_PIECE_BYTES = 64 << 10 };

/* Leaves out what cannot be read. */
void gs_send_sizes(const gs_context *context, uint64_t address, uint64_t size_bytes);
#endif
