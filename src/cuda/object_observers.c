/* object_observers.c: the parts above objects.h that follow objects and blocks as they come and go, and the other calls
 * that go up through the layers. */
#include "cuda/faults/scans.h"
#include "cuda/guard/library_calls.h"
#include "cuda/launch/pool_races.h"
#include "cuda/objects/block_uses.h"
#include "cuda/objects/captured_blocks.h"
#include "cuda/objects/exported.h"
#include "cuda/objects/imported.h"
#include "cuda/objects/suballocations.h"
#include "cuda/recorder/recorder.h"
#include "events/sender.h"

static void record_if_tracing(const gs_object *object, bool has_come)
{
    const gs_settings *settings = gs_sender_settings();
    if (settings && settings->records)
        gs_recorder_note_object(object, has_come);
}

static void forget_suballocations(const gs_object *object, bool has_come)
{
    if (!has_come)
        gs_suballocations_forget_range(object->base, object->size_bytes);
}

/* An object stops being shared before its blocks are forgotten. */
gs_object_observer *const gs_object_observers[] = {record_if_tracing, gs_exported_note_object, gs_imported_note_object,
                                                   forget_suballocations, NULL};

void gs_observe_first_block(void)
{
    gs_pool_races_note_pool();
}

void gs_observe_freed_block(const gs_object *block, bool is_in_capture)
{
    gs_captured_blocks_note_free(block, is_in_capture);
    if (gs_pool_races_are_followed)
        gs_block_uses_note_free(block);
}

void gs_observe_forgotten_blocks(uint64_t base, uint64_t size_bytes)
{
    gs_block_uses_forget_range(base, size_bytes);
}

/* A library that has launched a kernel has accepted its call. */
void gs_read_scans(uint32_t ticket)
{
    gs_scan_conclude(ticket, true);
    for (gs_context *context = gs_context_next(NULL); context; context = gs_context_next(context))
        gs_scans_drain(context);
}
