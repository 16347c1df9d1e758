/* Calls and returns, with the hidden parameters that a twin's functions take: the launch block, the last few calls,
 * the thread's own memory, and the bounds of each pointer argument. The bounds of a result go back through that memory.
 */
#include <inttypes.h>
#include <stddef.h>

#include "instrument/ptx/analysis/call_sites.h"
#include "instrument/ptx/analysis/dispatch.h"
#include "instrument/ptx/analysis/forward.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/analysis/passing.h"
#include "instrument/ptx/analysis/transfer.h"
#include "instrument/ptx/emit/emitter.h"
#include "ptx/print.h"

#define DEPTH_MARK "__gpusan_depth"

_Static_assert(GS_MAX_RETURNED_BOUNDS * 2 * sizeof(uint64_t) == GS_THREAD_EPOCH, "results come first");

/* A relative pointer has no tag. */
static gs_bounds_text word_registers(gs_rewrite_state *twin, const gs_word *word, const char *direction)
{
    return (gs_bounds_text){
        gs_arena_printf(twin->arena, "%%gs_%s%u", direction, 2 * word->number),
        gs_arena_printf(twin->arena, "%%gs_%s%u", direction, 2 * word->number + 1),
        word->value.is_relative ? NULL : gs_arena_printf(twin->arena, "%%gs_%s_tag%u", direction, word->number)};
}

static void add_hidden(gs_rewrite_state *twin, gs_register_list *list, const char *name, gs_register_kind kind)
{
    *GS_PUSH(twin->arena, *list) = (gs_typed_register){name, kind};
}

/* The bounds are in the registers of the words of `owner`: the unit, or a dispatcher that it is called in place of. */
static gs_register_list hidden_list(gs_rewrite_state *twin, const gs_unit *unit, const gs_unit *owner,
                                    const char *block, const char *callers, const char *direction)
{
    gs_register_list list = {0};
    if (unit->needs_block)
        add_hidden(twin, &list, block, GS_DOUBLE);
    if (unit->is_plain)
        return list;
    if (unit->needs_block)
        add_hidden(twin, &list, callers, GS_DOUBLE);
    if (twin->uses_thread_memory)
        add_hidden(twin, &list, GS_THREAD_REGISTER, GS_DOUBLE);
    for (int is_end = 0; twin->escapes.as_distance && is_end <= 1; is_end++)
        add_hidden(twin, &list, gs_frames_register(twin, direction, is_end), GS_DOUBLE);
    GS_EACH (gs_word *, word, unit->words)
        if ((*word)->needs_bounds && !(*word)->is_result) {
            gs_bounds_text bounds = word_registers(twin, gs_word_like(owner, *word), direction);
            add_hidden(twin, &list, bounds.base, GS_DOUBLE);
            add_hidden(twin, &list, bounds.size, GS_DOUBLE);
            if (bounds.tag)
                add_hidden(twin, &list, bounds.tag, GS_WORD);
        }
    return list;
}

gs_register_list gs_hidden_parameters(gs_rewrite_state *twin, const gs_unit *unit)
{
    return hidden_list(twin, unit, unit, GS_BLOCK_REGISTER, GS_CALLERS_REGISTER, "in");
}

void gs_declare_call_support(gs_emitter *emitter)
{
    const gs_rewrite_state *twin = emitter->twin;
    if (twin->word_count && emitter->unit->callees.count) {
        gs_emit(emitter, ".reg .b64 %%gs_out<%u>", 2 * twin->word_count);
        gs_emit(emitter, ".reg .b32 %%gs_out_tag<%u>", twin->word_count);
    }
    if (emitter->unit->is_recursive)
        gs_emit(emitter, ".local .b8 %s[1]", DEPTH_MARK);
    if (emitter->unit == twin->kernel && twin->uses_thread_memory) {
        gs_emit(emitter, ".local .align 16 .b8 __gpusan_thread[%d]",
                twin->tracks_frames ? GS_THREAD_BYTES : GS_THREAD_EPOCH);
        gs_emit(emitter, ".reg .b64 %s", GS_THREAD_REGISTER);
        gs_emit(emitter, "mov.u64 %s, __gpusan_thread", GS_THREAD_REGISTER);
    }
}

const char *gs_callers_of(const gs_emitter *emitter)
{
    return emitter->unit == emitter->twin->kernel || emitter->unit->is_plain ? "0" : GS_CALLERS_REGISTER;
}

static const gs_unit *callee_of(const gs_emitter *emitter, const gs_ptx_statement *call)
{
    const gs_unit *callee = gs_unit_called_by(emitter->twin, call);
    return callee && emitter->unit->is_plain ? callee->plain : callee;
}

void gs_prepare_call(gs_emitter *emitter, const gs_ptx_statement *call)
{
    const gs_unit *callee = callee_of(emitter, call);
    if (callee ? callee->may_stop : gs_external_may_stop(gs_ptx_callee(call)->function))
        gs_emit_flush(emitter);
    if (callee && callee->needs_block)
        emitter->block_for_call = gs_block_address(emitter);
}

static const char *callers_for(gs_emitter *emitter, const gs_unit *callee, uint32_t call)
{
    if (!callee->needs_block || callee->is_plain)
        return NULL;
    const char *own = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", gs_callers_of(emitter));
    return call ? gs_compute(emitter, GS_DOUBLE, "mad.lo.u64", "%s, %d, %u", own, GS_MAX_CALLS + 1, call) : own;
}

static void call_twin_function(gs_emitter *emitter, size_t index, const gs_unit *named, gs_ptx_statement *call)
{
    gs_rewrite_state *twin = emitter->twin;
    const gs_unit *callee = emitter->direct_callee ? emitter->direct_callee : named;
    const char *block = emitter->unit == twin->kernel ? emitter->block_for_call : GS_BLOCK_REGISTER;
    gs_register_list hidden = hidden_list(twin, callee, named, block,
                                          callers_for(emitter, callee, emitter->unit->call_sites[index].call), "out");
    const gs_ptx_operand *given = gs_arguments_of(call);
    size_t count = given ? (size_t)given->count - (callee != named) : 0;
    if (count + hidden.count > UINT16_MAX)
        gs_refuse(twin, "it passes a function too many pointers");
    gs_ptx_operand *arguments = GS_NEW(twin->arena, gs_ptx_operand, count + hidden.count + 1);
    for (size_t i = 0; i < count + hidden.count; i++)
        arguments[i] =
            i < count ? given->items[i] : (gs_ptx_operand){.kind = GS_PTX_NAME, .name = hidden.items[i - count].name};

    size_t position = (size_t)(gs_ptx_callee(call) - call->operands);
    call->operands[position] = (gs_ptx_operand){
        .kind = GS_PTX_NAME, .name = gs_twin_name_of(twin, callee, gs_level_of_call(callee, emitter->level))};
    call->operands[position + 1] =
        (gs_ptx_operand){.kind = GS_PTX_LIST, .count = (uint16_t)(count + hidden.count), .items = arguments};
    call->operand_count = (uint16_t)(position + 2);
}

void gs_emit_call(gs_emitter *emitter, size_t index, gs_ptx_statement *call)
{
    const gs_unit *callee = callee_of(emitter, call);
    gs_service service = emitter->unit->call_sites[index].service;
    for (size_t i = 0; gs_arguments_of(call) && i < gs_arguments_of(call)->count; i++) {
        const gs_ptx_operand *argument = &gs_arguments_of(call)->items[i];
        if (argument->kind == GS_PTX_VARIABLE && gs_stays_in_original(argument->variable))
            gs_refuse(emitter->twin, "it passes a variable to a function by its name");
    }
    if (callee)
        call_twin_function(emitter, index, callee, call);
    if (service == GS_MALLOC)
        gs_emit_malloc(emitter, index);
    else if (service == GS_FREE)
        gs_emit_free(emitter, index);
    else
        gs_ptx_print_statement(emitter->out, call);
}

static gs_bounds_text after_return(gs_emitter *emitter, gs_bounds_text bounds, bool is_relative)
{
    GS_EACH (const gs_ptx_variable *, variable, emitter->unit->function->declarations) {
        const gs_origin *frame =
            (*variable)->space == GS_PTX_LOCAL ? gs_variable_origin(emitter->twin, *variable) : NULL;
        if (!frame || is_relative)
            continue;
        const char *offset =
            gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", bounds.base, gs_origin_base(emitter, frame, false));
        bounds =
            gs_ended_if(emitter, bounds,
                        gs_compute(emitter, GS_PREDICATE, "setp.lt.u64", "%s, %" PRIu64, offset, frame->size_bytes));
    }
    return bounds;
}

static void return_bounds(gs_emitter *emitter, const char *guard, const gs_word *word, gs_bounds_text bounds)
{
    const char *size = gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", bounds.size);
    gs_emit(emitter, "%sst.local.v2.u64 [%s+%zu], {%s, %s}", guard, GS_THREAD_REGISTER,
            word->result_slot * 2 * sizeof(uint64_t), gs_packed_base(emitter, bounds), size);
}

void gs_emit_passed_bounds(gs_emitter *emitter, size_t index)
{
    const gs_unit *unit = emitter->unit;
    const gs_ptx_statement *store = gs_statement_of(unit, index);
    if (unit->is_plain || gs_ptx_operation_of(store) != GS_PTX_STORE || !unit->flow.block_of[index]->is_reachable)
        return;
    for (size_t lane = 0; lane < gs_lane_count(store); lane++) {
        const gs_word *word = gs_word_at(unit, index, lane);
        if (!word || !word->needs_bounds)
            continue;
        gs_bounds_text bounds = gs_bounds_of(emitter, gs_lane_at(store, lane));
        const char *guard = gs_guard_of(emitter, store);
        if (word->is_result)
            return_bounds(emitter, guard, word, after_return(emitter, bounds, word->value.is_relative));
        else
            gs_move_bounds(emitter, guard, word_registers(emitter->twin, word, "out"), bounds);
    }
}

gs_bounds_text gs_received_bounds(gs_emitter *emitter, const gs_word *word)
{
    if (!word->is_result)
        return word_registers(emitter->twin, word, "in");
    gs_bounds_text bounds = {.base = gs_new_register(emitter, GS_DOUBLE)};
    bounds.size = gs_new_register(emitter, GS_DOUBLE);
    gs_emit(emitter, "ld.local.v2.u64 {%s, %s}, [%s+%zu]", bounds.base, bounds.size, GS_THREAD_REGISTER,
            word->result_slot * 2 * sizeof(uint64_t));
    return bounds;
}

void gs_emit_dead_end(gs_emitter *emitter, size_t index)
{
    const char *go_on = gs_new_label(emitter);
    const char *site = gs_compute(emitter, GS_WORD, "mov.b32", "%u", emitter->unit->call_sites[index].site);
    gs_emit_call_failure(emitter, site, GS_CALLED_POINTER, (gs_bounds_text){"0", "0", NULL}, go_on);
    gs_emit_label(emitter, go_on);
}

/* Whether the function and its callees would do just what their plain copies do. */
static bool has_no_use_for_checks(gs_rewrite_state *twin, const gs_unit *unit, gs_string_map *visited)
{
    if (!gs_string_map_add_address(twin->arena, visited, unit))
        return true;
    bool keeps_books = twin->allocates || twin->frees || twin->plan->stores_bounds || twin->maps.are_followed;
    bool has_none = !keeps_books && !unit->sites.count && !unit->notes_uses && !unit->mortal_slots.count &&
                    !unit->may_stop && !gs_is_dispatcher(twin, unit->function);
    GS_EACH (gs_word *, word, unit->words)
        has_none &= !(*word)->needs_bounds;
    GS_EACH (gs_unit *, callee, unit->callees)
        has_none = has_none && has_no_use_for_checks(twin, *callee, visited);
    return has_none;
}

static void forward_to_plain_copy(gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    gs_print_forward(emitter->out, unit->function, unit->function, gs_twin_name_of(emitter->twin, unit->plain, 0),
                     unit->plain->needs_block ? GS_BLOCK_REGISTER : NULL);
    gs_emit(emitter, "ret");
}

/* Checks make frames larger by an unknown factor. So checked calls get extra stack of their own. Calls that do not fit
 * there run without checks, in the stack that the program asked for. */
void gs_emit_depth_guard(gs_emitter *emitter)
{
    gs_rewrite_state *twin = emitter->twin;
    const gs_unit *unit = emitter->unit;
    if (!unit->is_recursive)
        return;
    if (has_no_use_for_checks(twin, unit, &(gs_string_map){0})) {
        forward_to_plain_copy(emitter);
        return;
    }
    const char *has_room = gs_new_label(emitter);
    const char *is_told = gs_new_label(emitter);
    const char *here = gs_compute(emitter, GS_DOUBLE, "mov.u64", "%s", DEPTH_MARK);
    const char *used = gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s",
                                  gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", here, GS_THREAD_REGISTER));
    used = gs_compute(emitter, GS_WORD, "abs.s32", "%s", used);
    const char *room = gs_load_block_field(emitter, GS_WORD, offsetof(gs_launch_header, stack_room_bytes));
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.lt.u32", "%s, %s", used, room), has_room);
    gs_emit_call_failure(emitter, gs_compute(emitter, GS_WORD, "mov.b32", "%u", unit->too_deep_site), "0",
                         (gs_bounds_text){"0", "0", NULL}, is_told);
    gs_emit_label(emitter, is_told);
    GS_EACH (gs_word *, word, unit->words)
        if ((*word)->needs_bounds && (*word)->is_result)
            return_bounds(emitter, "", *word,
                          (*word)->value.is_relative ? gs_any_relative_bounds(emitter)
                                                     : gs_unknown_bounds_text(emitter));
    forward_to_plain_copy(emitter);
    gs_emit_label(emitter, has_room);
}
