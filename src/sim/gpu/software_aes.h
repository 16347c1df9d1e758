/* software_aes.h: what it costs a warp to do its own encryption, in blocks of 16 bytes. */
#ifndef GS_SIM_GPU_SOFTWARE_AES_H
#define GS_SIM_GPU_SOFTWARE_AES_H
#include "trace/trace.h"

/* How often the warp runs AES, on 32 blocks at a time. A block that is stored in part is decrypted too. */
unsigned gs_aes_rounds(const gs_trace_record *record);

/* Widens a store to whole blocks, and makes the load of those that it covered only in part. Returns whether any is. */
bool gs_widen_store(gs_trace_record *store, gs_trace_record *load);
#endif
