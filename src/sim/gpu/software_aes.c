#include "sim/gpu/software_aes.h"

enum { LOW_BLOCK = 0xffff };

/* The bytes of the blocks that these bytes touch. */
static uint32_t widened(uint32_t bytes)
{
    return (bytes & LOW_BLOCK ? (uint32_t)LOW_BLOCK : 0) | (bytes >> 16 ? ~(uint32_t)LOW_BLOCK : 0);
}

static uint32_t partial_blocks(uint32_t bytes)
{
    return widened(widened(bytes) & ~bytes);
}

static unsigned block_count(uint32_t whole_blocks)
{
    return (whole_blocks & 1) + (whole_blocks >> 31);
}

unsigned gs_aes_rounds(const gs_trace_record *record)
{
    unsigned touched = 0;
    unsigned partial = 0;
    for (const gs_trace_touch *touch = record->touches; touch < record->touches + record->touch_count; touch++) {
        for (unsigned i = 0; i < GS_LINE_SECTORS; i++) {
            touched += block_count(widened(touch->bytes[i]));
            partial += record->operation == GS_TRACE_STORE ? block_count(partial_blocks(touch->bytes[i])) : 0;
        }
    }
    return (touched + GS_WARP_THREADS - 1) / GS_WARP_THREADS + (partial + GS_WARP_THREADS - 1) / GS_WARP_THREADS;
}

bool gs_widen_store(gs_trace_record *store, gs_trace_record *load)
{
    *load = (gs_trace_record){.operation = GS_TRACE_LOAD, .space = store->space, .bypasses_l1 = store->bypasses_l1};
    for (gs_trace_touch *touch = store->touches; touch < store->touches + store->touch_count; touch++) {
        gs_trace_touch *needed = &load->touches[load->touch_count];
        uint32_t any = 0;
        needed->line = touch->line;
        for (unsigned i = 0; i < GS_LINE_SECTORS; i++) {
            any |= needed->bytes[i] = partial_blocks(touch->bytes[i]);
            touch->bytes[i] = widened(touch->bytes[i]);
        }
        load->touch_count += any != 0;
    }
    return load->touch_count != 0;
}
