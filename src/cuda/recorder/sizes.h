/* sizes.h: records the compressed size of each line that was just written. The data itself never leaves the program.
 * Nothing may be running in the context, and only the thread that has the turn may call this. */
#ifndef GS_CUDA_RECORDER_SIZES_H
#define GS_CUDA_RECORDER_SIZES_H
#include "cuda/context/context.h"

enum { GS_SIZES_PIECE_BYTES = 64 << 10 };

/* Leaves out what cannot be read. */
void gs_send_sizes(const gs_context *context, uint64_t address, uint64_t size_bytes);
#endif
