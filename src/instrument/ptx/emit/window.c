/* The extent of a function's stack frame, and of a block's shared memory. That ends with the dynamic part, which lies
 * behind all static arrays. */
#include <stddef.h>

#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/emit/emitter.h"

/* Every GPU hands shared memory out in multiples of this. */
enum { SHARED_GRANULE_BYTES = 128 };

const char *gs_dynamic_shared_base(gs_emitter *emitter)
{
    emitter->twin->uses_dynamic_shared = true;
    return gs_compute(emitter, GS_WORD, "mov.u32", "%s%s", GS_DYNAMIC_SHARED, emitter->twin->suffix);
}

const char *gs_shared_window_bytes(gs_emitter *emitter)
{
    const char *start =
        gs_compute(emitter, GS_WORD, "and.b32", "%s, %d", gs_dynamic_shared_base(emitter), GS_SHARED_WINDOW_MASK);
    const char *dynamic_size = gs_block_field(emitter, GS_WORD, offsetof(gs_launch_header, dynamic_shared_bytes));
    return gs_compute(emitter, GS_WORD, "add.s32", "%s, %s", start, dynamic_size);
}

gs_bounds_text gs_shared_window(gs_emitter *emitter, bool is_generic)
{
    const char *start =
        gs_compute(emitter, GS_WORD, "and.b32", "%s, %d", gs_dynamic_shared_base(emitter), ~GS_SHARED_WINDOW_MASK);
    start = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", start);
    const char *bytes =
        gs_compute(emitter, GS_WORD, "add.s32", "%s, %d", gs_shared_window_bytes(emitter), SHARED_GRANULE_BYTES - 1);
    bytes = gs_compute(emitter, GS_WORD, "and.b32", "%s, %d", bytes, -SHARED_GRANULE_BYTES);
    gs_bounds_text window = {.size = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", bytes)};
    window.base = is_generic ? gs_compute(emitter, GS_DOUBLE, "cvta.shared.u64", "%s", start) : start;
    return window;
}

const char *gs_is_in_own_frame(gs_emitter *emitter, const char *address, bool is_generic)
{
    const char *is_inside = NULL;
    GS_EACH (const gs_ptx_variable *, variable, emitter->unit->function->declarations) {
        const gs_origin *frame =
            (*variable)->space == GS_PTX_LOCAL ? gs_variable_origin(emitter->twin, *variable) : NULL;
        if (frame)
            is_inside = gs_or(emitter, is_inside,
                              gs_bounds_hold(emitter, gs_origin_bounds(emitter, frame, !is_generic), address, "1"));
    }
    return is_inside;
}
