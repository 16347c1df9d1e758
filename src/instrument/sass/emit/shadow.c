/* Code that keeps the slots up to date (analysis/slots.c). */
#include "instrument/sass/emit/patcher.h"

enum { POINTER_SHIFT = 3 };

/* The bounds that are being moved are in the scratch quad, and their origin is in the first single. */
typedef struct {
    gs_patcher *patcher;
    const gs_sass_instruction *instruction;
    gs_scratch scratch;
    gs_stack_place frame;
} slot_update;

static void store_slot(const slot_update *update, gs_pointer_source slot, gs_sass_operand choice)
{
    gs_sass_builder *code = update->patcher->code;
    gs_sass_operand guard = update->instruction->guard;
    if (gs_is_always(guard) && choice.reg < GS_SASS_UP0) {
        guard = choice;
    } else if (!gs_is_always(choice) || (guard.reg >= GS_SASS_UP0 && !gs_is_always(guard))) {
        unsigned both = update->scratch.predicates[0];
        gs_sass_operand always = gs_sass_register(GS_SASS_PT);
        gs_emit_all_of(update->patcher, both, always, always, guard);
        gs_emit_all_of(update->patcher, both, gs_sass_register(both), always, choice);
        guard = gs_sass_register(both);
    }
    const struct {
        unsigned reg;
        int32_t offset;
        unsigned size_bytes;
    } parts[] = {{update->scratch.quad, GS_SLOT_BASE, 8},
                 {update->scratch.quad + 2U, GS_SLOT_SIZE, 8},
                 {update->scratch.singles[0], GS_SLOT_ORIGIN, 4}};
    int32_t offset = update->frame.offset + gs_slot_offset(update->patcher, slot);
    if (update->patcher->state->slots_name_inputs) {
        if (!gs_is_always(guard))
            gs_sass_only_if(code, guard);
        gs_sass_store_local(code, update->frame.reg, offset, update->scratch.singles[0], GS_NAMING_SLOT_BYTES);
        return;
    }
    for (size_t i = 0; i < GS_COUNT_OF(parts); i++) {
        if (!gs_is_always(guard))
            gs_sass_only_if(code, guard);
        gs_sass_store_local(code, update->frame.reg, offset + parts[i].offset, parts[i].reg, parts[i].size_bytes);
    }
}

/* Returns false for a source that no check will ask about. */
static bool fetch(const slot_update *update, gs_pointer_source source)
{
    gs_patcher *patcher = update->patcher;
    unsigned quad = update->scratch.quad;
    unsigned origin = update->scratch.singles[0];
    bool has_bounds = !patcher->state->slots_name_inputs;
    if (gs_is_in_slot(source)) {
        gs_stack_place slot = {update->frame.reg, update->frame.offset + gs_slot_offset(patcher, source)};
        if (has_bounds)
            gs_emit_slot_bounds(patcher, quad, slot, GS_SASS_PT);
        gs_emit_slot_origin(patcher, origin, slot);
    } else if (source.kind == GS_FROM_INPUT) {
        if (has_bounds)
            gs_emit_input_bounds(patcher, quad, gs_block_word(patcher, gs_input_offset(source.id)));
        gs_sass_move(patcher->code, origin, gs_sass_immediate(gs_origin_of_input(patcher, source.id)));
    } else if (source.kind == GS_FROM_CONSTANT) {
        gs_sass_move(patcher->code, quad,
                     gs_as_pair(gs_block_word(patcher, offsetof(gs_launch_header, lowest_address))));
        gs_sass_move(patcher->code, quad + 2, gs_sass_immediate(0));
        gs_sass_move(patcher->code, quad + 3, gs_sass_immediate(GS_ADDRESS_LIMIT >> 32));
        gs_sass_move(patcher->code, origin, gs_sass_immediate(GS_NO_USE_FLAG));
    }
    return source.kind != GS_FROM_NUMBER && source.kind != GS_FROM_UNCLEAR;
}

/* The host has put the bounds of each word of the table into the launch block, in the same order. */
static void fetch_from_table(const slot_update *update, const gs_pointer_write *write)
{
    gs_patcher *patcher = update->patcher;
    gs_sass_builder *code = patcher->code;
    const gs_sass_state *state = patcher->state;
    const gs_sass_operand *read = update->instruction->sources;
    unsigned origin = update->scratch.singles[0];
    unsigned index = update->scratch.singles[1];
    gs_sass_operand is_inside = gs_sass_register(update->scratch.predicates[0]);
    gs_sass_move(code, index, gs_sass_immediate(read->value + write->word * 4 - (int32_t)state->table.offset));
    gs_sass_add(code, index, GS_SASS_PT, index, gs_sass_register(read->reg));
    gs_sass_shift_right(code, index, index, GS_SASS_RZ, gs_sass_immediate(POINTER_SHIFT), false);
    gs_sass_compare(code, is_inside.reg, index, gs_sass_immediate((int32_t)state->table.word_count),
                    (gs_sass_test){.relation = GS_SASS_LT});
    gs_sass_select(code, index, index, gs_sass_immediate(0), is_inside);
    gs_sass_move(code, origin, gs_sass_immediate(gs_origin_of_input(patcher, state->table.first_input)));
    gs_sass_multiply_add(code, origin, index, gs_sass_immediate(1 << GS_ORIGIN_INPUT_SHIFT), origin);
    gs_sass_multiply_add(code, index, index, gs_sass_immediate(sizeof(gs_bounds)), GS_SASS_RZ);
    gs_sass_operand bounds = gs_block_word(patcher, gs_input_offset(state->table.first_input));
    bounds.reg = (uint16_t)index;
    gs_emit_input_bounds(patcher, update->scratch.quad, bounds);
}

static void fetch_by_address(const slot_update *update, const gs_pointer_write *write)
{
    gs_sass_builder *code = update->patcher->code;
    const gs_scratch *scratch = &update->scratch;
    unsigned pointer = write->location - 1U;
    if (pointer >= GS_SASS_UR0) {
        for (unsigned half = 0; half < 2; half++)
            gs_sass_move(code, scratch->pairs[1] + half, gs_sass_register(pointer + half));
        pointer = scratch->pairs[1];
    }
    gs_emit_lookup(update->patcher, pointer, scratch, true);
    gs_sass_move(code, scratch->singles[0], gs_sass_immediate(GS_NO_USE_FLAG));
    gs_sass_select(code, scratch->singles[0], scratch->singles[0], gs_sass_immediate(INT32_MIN + GS_NO_USE_FLAG),
                   gs_sass_register(scratch->predicates[0]));
}

/* Then the slot is written only once, and no predicate is needed. */
static bool selects_name(const gs_patcher *patcher, const gs_sass_instruction *instruction,
                         const gs_pointer_write *write)
{
    return patcher->state->slots_name_inputs && write->is_selection && write->sources[0].kind == GS_FROM_INPUT &&
           write->sources[1].kind == GS_FROM_INPUT && instruction->sources[2].reg < GS_SASS_UP0 &&
           instruction->guard.reg < GS_SASS_UP0;
}

static void update_slots(const slot_update *update, const gs_pointer_write *write)
{
    gs_pointer_source shadow = {GS_FROM_SHADOW, .id = write->location};
    gs_sass_operand always = gs_sass_register(GS_SASS_PT);
    if (write->is_root) {
        (write->is_from_table ? fetch_from_table : fetch_by_address)(update, write);
        if (write->writes_root)
            store_slot(update, (gs_pointer_source){GS_FROM_ROOT, .id = write->root}, always);
        if (write->writes_shadow)
            store_slot(update, shadow, always);
        return;
    }
    gs_sass_operand choice = write->is_selection ? update->instruction->sources[2] : always;
    if (selects_name(update->patcher, update->instruction, write)) {
        unsigned origin = update->scratch.singles[0];
        fetch(update, write->sources[0]);
        gs_sass_select(update->patcher->code, origin, origin,
                       gs_sass_immediate(gs_origin_of_input(update->patcher, write->sources[1].id)), choice);
        store_slot(update, shadow, always);
        return;
    }
    for (size_t i = 0; i <= write->is_selection; i++) {
        gs_pointer_source source = write->sources[i];
        if ((source.kind != GS_FROM_SHADOW || source.id != shadow.id) && fetch(update, source))
            store_slot(update, shadow, i ? gs_sass_not(choice) : choice);
    }
}

void gs_emit_slot_updates(gs_patcher *patcher, size_t index, gs_scratch_time time)
{
    const gs_sass_step *step = &patcher->state->steps[index];
    const gs_sass_instruction *instruction = &patcher->state->flow.instructions[index];
    for (const gs_pointer_write *write = step->writes; write < step->writes + step->write_count; write++) {
        bool is_loaded = write->is_root && !write->is_from_table;
        if ((!write->writes_root && !write->writes_shadow) || is_loaded != (time == GS_AFTER_INSTRUCTION))
            continue;
        gs_scratch_wanted wanted = {!patcher->state->slots_name_inputs, .singles = 1,
                                    .predicates = !selects_name(patcher, instruction, write)};
        if (is_loaded) {
            gs_sass_wait(patcher->code, 1U << gs_sass_field(instruction->word, GS_SASS_WRITE_SCOREBOARD_BIT, 3) &
                                            GS_SASS_ALL_SCOREBOARDS);
            wanted = (gs_scratch_wanted){1, write->location >= GS_SASS_UR0 ? 2 : 1, 2, 2};
        }
        wanted.singles += write->is_from_table + (step->depth == GS_UNKNOWN_DEPTH);
        slot_update update = {patcher, instruction, .scratch = gs_scratch_borrow(patcher, index, time, wanted)};
        update.frame = gs_emit_frame(patcher, step->depth, update.scratch.singles[wanted.singles - 1]);
        update_slots(&update, write);
        gs_scratch_release(patcher, &update.scratch);
    }
}
