/* The mark that a thread leaves before it kills its context (abi.h). It has no branch, since it may stand between a
 * call and its arguments. */
#include <stddef.h>

#include "instrument/ptx/analysis/call_sites.h"
#include "instrument/ptx/emit/emitter.h"

static const char *special(gs_emitter *emitter, const char *name)
{
    return gs_compute(emitter, GS_WORD, "mov.u32", "%s", name);
}

static const char *pack(gs_emitter *emitter, const char *high, const char *low, unsigned low_bits)
{
    return gs_compute(emitter, GS_WORD, "mad.lo.u32", "%s, %u, %s", high, 1U << low_bits, low);
}

static const char *line_of(gs_emitter *emitter, const gs_ptx_operand *line)
{
    if (line && line->kind == GS_PTX_REGISTER)
        return line->reg->name;
    return gs_literal(emitter, line ? (uint32_t)line->value : 0);
}

void gs_emit_abort_mark(gs_emitter *emitter, size_t index)
{
    const gs_call_site *site = &emitter->unit->call_sites[index];
    if (!site->abort)
        return;
    const char *guard = gs_guard_of(emitter, gs_statement_of(emitter->unit, index));
    const char *marks = gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, abort_marks));
    size_t mark = (size_t)gs_mark_offset(site->abort);

    const char *block_x = special(emitter, "%ctaid.x");
    const char *block_y = special(emitter, "%ctaid.y");
    const char *block_yz = pack(emitter, special(emitter, "%ctaid.z"), block_y, GS_MARK_FIELD_BITS);
    const char *thread = special(emitter, "%tid.z");
    thread = pack(emitter, thread, special(emitter, "%tid.y"), GS_MARK_THREAD_BITS);
    thread = pack(emitter, thread, special(emitter, "%tid.x"), GS_MARK_THREAD_BITS);
    const char *place =
        pack(emitter, line_of(emitter, site->line), gs_literal(emitter, site->abort), GS_MARK_FIELD_BITS);
    gs_emit(emitter, "%sst.volatile.global.v4.u32 [%s+%zu], {%s, %s, %s, %s}", guard, marks,
            mark + offsetof(gs_abort_mark, place), block_x, block_yz, thread, place);
    gs_emit(emitter, "%sst.volatile.global.u64 [%s+%zu], %s", guard, marks, mark + offsetof(gs_abort_mark, callers),
            gs_callers_of(emitter));
    gs_emit(emitter, "%smembar.sys", guard);

    const char *twin = gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, twin_id));
    const char *launch = gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, launch_tag));
    const char *node = gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, node_tag));
    gs_emit(emitter, "%sst.volatile.global.v4.u32 [%s+%zu], {%s, %s, %s, %s}", guard, marks,
            mark + offsetof(gs_abort_mark, launch), twin, launch, node, node);
    gs_emit(emitter, "%smembar.sys", guard);
}
