/* quarantine.h: untagged memory that the program has freed, kept from the driver for a while so that its addresses are
 * not handed out again. Thread-safe. */
#ifndef GS_CUDA_MEMORY_QUARANTINE_H
#define GS_CUDA_MEMORY_QUARANTINE_H
#include "cuda/context/context.h"
#include "cuda/objects/objects.h"

/* Each context has two quarantines of this size: one for frees that wait, and one for frees in a stream. */
enum { GS_QUARANTINE_BYTES = 32 << 20, GS_QUARANTINE_OBJECTS = 4096 };

bool gs_quarantine_takes(const gs_object *object);

/* These take a retired object that no work can still be using. The first frees older ones, and so may wait for the
 * context's work. The second never waits. It is told the stream of the object's free, and may free older ones of
 * that stream in `present`, which is NULL or the stream of a call that the program is making. */
void gs_quarantine_add(gs_context *context, const gs_object *object);
void gs_quarantine_add_stream_ordered(gs_context *context, const gs_object *object, CUstream stream,
                                      const CUstream *present);
/* Keeps just the addresses of an object that the driver has freed, if it has given them back to the system. */
void gs_quarantine_add_addresses(gs_context *context, const gs_object *object);

/* Marks a retired object as no longer held. Call it just before the real free. */
void gs_quarantine_discharge(gs_object object);

/* These return whether there was anything to give back. The first waits for the context's work. */
bool gs_quarantine_release(gs_context *context);
/* With `lets_pools_shrink`, it waits for the frees, so that pools can release the memory as they do after a wait. */
bool gs_quarantine_release_stream_ordered(gs_context *context, bool lets_pools_shrink);

/* Device memory that gs_quarantine_release would give back, at least. */
uint64_t gs_quarantine_device_bytes(const gs_context *context);
void gs_quarantine_drop_context(gs_context *context);
#endif
