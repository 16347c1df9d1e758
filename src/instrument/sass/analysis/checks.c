/* Lists the accesses, and decides which get a check and under which site they report. */
#include <string.h>

#include "base/hash.h"
#include "instrument/sass/analysis/passes.h"

enum { WIDEST_WIDENED_BYTES = 16, NEVER = 1, WARP_THREADS = 32 };

static void narrow_to_used_bytes(gs_sass_check *check, uint32_t used)
{
    unsigned size_bytes = check->access->size_bytes;
    used &= size_bytes <= WIDEST_WIDENED_BYTES ? (1U << size_bytes) - 1 : 0;
    if (!used)
        return;
    check->skipped_bytes = (uint8_t)__builtin_ctz(used);
    check->used_bytes = (uint8_t)(32 - __builtin_clz(used) - check->skipped_bytes);
}

static bool is_always_inside(const gs_sass_state *state, const gs_sass_access *access)
{
    return access->space == GS_SPACE_SHARED && !gs_is_bulk(access) && !gs_registers_in(&access->base) &&
           !gs_registers_in(&access->uniform) && access->offset >= 0 && access->offset % access->size_bytes == 0 &&
           (uint32_t)access->offset + access->size_bytes <= state->flow.kernel->static_shared_bytes;
}

/* A uniform instruction has no threads to defuse one by one. */
static bool can_be_checked(const gs_sass_instruction *instruction)
{
    return (!(instruction->flags & GS_SASS_IS_PINNED) || gs_is_bulk(instruction->accesses)) &&
           instruction->guard.reg < GS_SASS_UP0 &&
           !(instruction->result_count && instruction->results[0].reg >= GS_SASS_UR0 &&
             instruction->results[0].reg <= GS_SASS_URZ);
}

static void note_unchecked(gs_sass_state *state, const gs_sass_instruction *instruction)
{
    gs_plan_note_gap(state->plan,
                     gs_arena_printf(state->arena, "its %s instructions are not checked", instruction->name));
}

static void list_checks_of(gs_sass_state *state, size_t index, uint32_t used_bytes)
{
    const gs_sass_instruction *instruction = &state->flow.instructions[index];
    const gs_proved *proved = state->variant->proved;
    gs_sass_step *step = &state->steps[index];
    if (instruction->flags & GS_SASS_HAS_OTHER_ACCESS)
        note_unchecked(state, instruction);
    if (!instruction->access_count || instruction->accesses[0].space == GS_SPACE_LOCAL)
        return;
    if (step->may_lack_stack) {
        gs_plan_note_gap(state->plan, "some of its accesses just before a trap are not checked");
        return;
    }
    if (!can_be_checked(instruction)) {
        note_unchecked(state, instruction);
        return;
    }
    step->checks = GS_NEW(state->arena, gs_sass_check, instruction->access_count);
    for (const gs_sass_access *access = instruction->accesses; step->check_count < instruction->access_count;
         access++) {
        gs_sass_check *check = &step->checks[step->check_count++];
        *check = (gs_sass_check){access, .used_bytes = access->size_bytes};
        narrow_to_used_bytes(check, used_bytes);
        if (instruction->flags & GS_SASS_CROSSES_LANES && instruction->detail < WARP_THREADS)
            check->lanes = (uint8_t)instruction->detail;
        check->is_checked =
            !is_always_inside(state, access) && !(proved && proved->includes(proved, state->flow.kernel->name, index));
    }
}

static bool has_generic_checks(const gs_sass_state *state)
{
    for (const gs_sass_step *step = state->steps; step < state->steps + state->flow.count; step++)
        for (size_t i = 0; i < step->check_count; i++)
            if (step->checks[i].access->is_generic)
                return true;
    return false;
}

/* A generic pointer to shared memory starts from a special register, or before sm_90 from a constant. */
static bool makes_shared_pointers(const gs_sass_flow *flow)
{
    enum { WINDOW_REGISTER = 0x2f, WINDOW_CONSTANT = 0x18 };
    for (const gs_sass_instruction *each = flow->instructions; each < flow->instructions + flow->count; each++) {
        if (each->operation == GS_SASS_READ_SPECIAL && each->detail == WINDOW_REGISTER)
            return true;
        for (size_t i = 0; i < each->source_count && flow->family < GS_SASS_SM90; i++)
            if (each->sources[i].kind == GS_SASS_CONSTANT && !each->sources[i].bank &&
                each->sources[i].value == WINDOW_CONSTANT)
                return true;
    }
    return false;
}

void gs_sass_list_checks(gs_sass_state *state)
{
    const gs_kernel_code *kernel = state->flow.kernel;
    size_t next = 0;
    for (size_t i = 0; i < state->flow.count; i++) {
        while (next < kernel->widened_loads.count && kernel->widened_loads.items[next].offset < gs_sass_offset_of(i))
            next++;
        bool is_widened =
            next < kernel->widened_loads.count && kernel->widened_loads.items[next].offset == gs_sass_offset_of(i);
        if (gs_block_holding(state, i)->is_reachable && state->flow.guards[i] != NEVER)
            list_checks_of(state, i, is_widened ? kernel->widened_loads.items[next].used_bytes : 0);
    }
}

/* A kernel's name can have thousands of bytes, so they are taken a word at a time. */
static uint64_t hash_name(uint64_t hash, const char *name)
{
    size_t length = name ? strlen(name) : 0;
    for (uint64_t word; length >= sizeof word; name += sizeof word, length -= sizeof word) {
        memcpy(&word, name, sizeof word);
        hash = gs_hash_step(hash, word);
    }
    return gs_hash_step(hash, gs_hash_bytes(name, length));
}

/* Accesses share a site if they have one source line, origin and shape. So an unrolled loop gives one report. */
static uint64_t key_of_site(const gs_sass_check *check, gs_device_stack stack)
{
    const gs_sass_access *access = check->access;
    uint64_t hash = gs_hash_step(0, (uint64_t)check->may_be_shared << 24 | access->space << 16 | access->access << 8 |
                                        access->size_bytes);
    hash =
        gs_hash_step(hash, check->source.kind == GS_FROM_INPUT ? check->source.id + 2 : gs_is_in_slot(check->source));
    for (const gs_source_frame *frame = stack.frames; frame < stack.frames + stack.depth; frame++)
        hash = gs_hash_step(hash_name(hash_name(hash, frame->function), frame->file), frame->line);
    return hash;
}

static void add_site(gs_sass_state *state, size_t index, const gs_sass_check *check, gs_space space)
{
    gs_plan *plan = state->plan;
    const gs_site *model = check->model_site;
    gs_device_stack stack = model ? (gs_device_stack){model->device_stack, model->device_depth}
                                  : gs_kernel_code_source(&plan->arena, state->flow.kernel, gs_sass_offset_of(index));
    bool is_input = check->source.kind == GS_FROM_INPUT && !(model && model->form == GS_FORM_VARYING);
    gs_site *site = GS_PUSH(&plan->arena, plan->sites);
    *site = (gs_site){.form = GS_FORM_VARYING,
                      .space = space,
                      .access = check->access->access,
                      .extent = {.span_bytes = check->used_bytes, .width_bytes = check->access->size_bytes},
                      .kept_words = (1U << GS_KEEP_LENGTH) - 1,
                      .input = is_input ? (int)check->source.id : GS_NONE,
                      .limit = GS_NONE,
                      .variable = is_input ? plan->inputs.items[check->source.id].variable : NULL,
                      .is_immediate = true,
                      .device_stack = stack.frames,
                      .device_depth = stack.depth,
                      .first_code_offset = gs_sass_offset_of(index)};
    if (model) {
        site->variable = model->variable;
        site->ptx_line = model->ptx_line;
    }
    if (!gs_is_in_slot(check->source))
        site->form = is_input ? GS_FORM_OFFSET : GS_FORM_LOOKUP;
    *GS_PUSH(&plan->arena, site->members) = (gs_site_member){.size_bytes = check->used_bytes};
}

typedef GS_VECTOR(uint64_t) site_keys;

static void assign_site(gs_sass_state *state, size_t index, gs_sass_check *check, site_keys *keys)
{
    const gs_kernel_code *kernel = state->flow.kernel;
    gs_device_stack stack = check->model_site ? (gs_device_stack){0}
                                              : gs_kernel_code_source(state->arena, kernel, gs_sass_offset_of(index));
    uint64_t key = check->model_site ? (uintptr_t)check->model_site : key_of_site(check, stack);
    while (check->site < keys->count && keys->items[check->site] != key)
        check->site++;
    if (check->site == keys->count) {
        *GS_PUSH(state->arena, *keys) = key;
        add_site(state, index, check, check->access->space);
        if (check->may_be_shared) {
            *GS_PUSH(state->arena, *keys) = key;
            add_site(state, index, check, GS_SPACE_SHARED);
        }
    }
    /* A barrier would wait for ever for the bytes of a bulk copy. */
    const gs_sass_access *access = check->access;
    bool is_awaited = gs_is_bulk(access) && access->space == GS_SPACE_SHARED && access->access != GS_ACCESS_READ;
    bool is_suppressed = state->variant->suppressions &&
                         gs_suppressions_cover_instruction(state->variant->suppressions, kernel->name,
                                                           check->access->access, stack, gs_sass_offset_of(index),
                                                           state->plan->sites.items[check->site].first_code_offset);
    check->is_never_defused = is_awaited || is_suppressed;
    state->plan->uses_table |=
        check->access->space == GS_SPACE_GLOBAL && check->source.kind != GS_FROM_INPUT && !gs_is_in_slot(check->source);
}

static void note_tag(gs_sass_state *state, gs_pointer_source source)
{
    if (source.kind == GS_FROM_INPUT && source.id < GS_TAGGED_INPUTS && !state->plan->inputs.items[source.id].variable)
        state->tagged_inputs |= UINT32_C(1) << source.id & ~state->variant->unwatched_inputs;
}

static bool changes_slots(const gs_sass_state *state, gs_pointer_write *write)
{
    bool is_changed = write->is_root;
    for (size_t i = 0; i <= write->is_selection; i++) {
        gs_pointer_source source = write->sources[i];
        is_changed |= source.kind == GS_FROM_CONSTANT || source.kind == GS_FROM_INPUT ||
                      (gs_is_in_slot(source) && gs_slot_key(state, source) != state->root_count + write->location);
    }
    write->writes_shadow &= is_changed;
    return write->writes_shadow || write->writes_root;
}

/* What comes back from the stack is mostly a spilled pointer, which the compiler may have moved out of its array. */
static bool reads_stack(const gs_sass_instruction *instruction)
{
    return instruction->access_count && instruction->accesses->space == GS_SPACE_LOCAL;
}

void gs_sass_assign_sites(gs_sass_state *state)
{
    site_keys keys = {0};
    size_t first_use = SIZE_MAX;
    bool has_shared_pointers = has_generic_checks(state) && makes_shared_pointers(&state->flow);
    for (size_t i = 0; i < state->flow.count; i++) {
        gs_sass_step *step = &state->steps[i];
        for (gs_sass_check *check = step->checks; check < step->checks + step->check_count; check++) {
            if (!check->is_checked)
                continue;
            step->is_patched = true;
            check->may_be_shared =
                has_shared_pointers && check->access->is_generic && check->source.kind != GS_FROM_INPUT;
            assign_site(state, i, check, &keys);
            note_tag(state, check->source);
            first_use = first_use < i || check->access->space != GS_SPACE_GLOBAL ? first_use : i;
        }
        for (gs_pointer_write *write = step->writes; write < step->writes + step->write_count; write++) {
            if (!changes_slots(state, write))
                continue;
            step->is_patched = true;
            bool is_looked_up = write->is_root && !write->is_from_table;
            state->plan->uses_table |= is_looked_up;
            state->plan->loads_pointers |= is_looked_up && !reads_stack(&state->flow.instructions[i]);
            note_tag(state, write->sources[0]);
            note_tag(state, write->sources[1]);
        }
    }
    state->plan->reads_snapshot = state->plan->uses_table;
    state->plan->counter_count = (uint32_t)keys.count;
    /* A thread tells which inputs it has used as it ends. Nothing can have run before the first block. */
    for (size_t i = 0; i < state->flow.count && state->tagged_inputs; i++)
        state->steps[i].is_patched |= state->flow.registers[i].operation == GS_SASS_EXIT &&
                                      gs_block_holding(state, i)->is_reachable &&
                                      (i > first_use || state->flow.block_of[i]);
}
