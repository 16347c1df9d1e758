#include "instrument/ptx/emit/emitter.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* cvta.param needs these. */
enum { GENERIC_PARAMETER_ARCHITECTURE = 70, GENERIC_PARAMETER_VERSION = 77 };

/* An outline's instructions are only counted, since formatting them is most of a rewrite. */
static bool is_left_out(const gs_emitter *emitter)
{
    enum { USUAL_INSTRUCTION_BYTES = 36 };
    if (emitter->twin->variant.is_outline)
        emitter->twin->plan->ptx_bytes += USUAL_INSTRUCTION_BYTES;
    return emitter->twin->variant.is_outline;
}

static bool names(const char *text, const char *name)
{
    for (const char *at = text; (at = strstr(at, name)); at++)
        if (!isalnum((unsigned char)at[strlen(name)]))
            return true;
    return false;
}

static void move_spill(gs_emitter *emitter, size_t index, bool is_store)
{
    const gs_typed_register *spill = &emitter->spills.items[index];
    const char *place = gs_arena_printf(emitter->twin->arena, "[%s+%zu]", GS_SPILLS_REGISTER, index * sizeof(uint64_t));
    gs_text_printf(emitter->out, "\t%s.volatile.u%d %s, %s;\n", is_store ? "st" : "ld",
                   spill->kind == GS_WORD ? 32 : 64, is_store ? place : spill->name, is_store ? spill->name : place);
}

void gs_spill_register(gs_emitter *emitter, gs_register_kind kind, const char *name)
{
    *GS_PUSH(emitter->twin->arena, emitter->spills) = (gs_typed_register){name, kind};
    move_spill(emitter, emitter->spills.count - 1, true);
}

void gs_set_aside(gs_emitter *emitter, gs_register_kind kind, const char *name)
{
    if (emitter->spills.count)
        gs_spill_register(emitter, kind, name);
}

__attribute__((format(printf, 2, 0))) static void reload(gs_emitter *emitter, const char *format, va_list arguments)
{
    if (!emitter->spills.count)
        return;
    gs_text line = {0};
    va_list copy;
    va_copy(copy, arguments);
    gs_text_vprintf(&line, format, copy);
    va_end(copy);
    for (size_t i = 0; i < emitter->spills.count && !line.failed; i++)
        if (names(line.bytes, emitter->spills.items[i].name))
            move_spill(emitter, i, false);
    emitter->out->failed |= line.failed;
    gs_text_release(&line);
}

void gs_emit(gs_emitter *emitter, const char *format, ...)
{
    if (is_left_out(emitter))
        return;
    va_list arguments;
    va_start(arguments, format);
    reload(emitter, format, arguments);
    gs_text_puts(emitter->out, "\t");
    gs_text_vprintf(emitter->out, format, arguments);
    gs_text_puts(emitter->out, ";\n");
    va_end(arguments);
}

const char *gs_new_register(gs_emitter *emitter, gs_register_kind kind)
{
    if (emitter->twin->variant.is_outline)
        return "%gs_any";
    return gs_arena_printf(emitter->twin->arena, "%%gs_%c%u", "pwd"[kind], emitter -> register_counts[kind]++);
}

const char *gs_compute(gs_emitter *emitter, gs_register_kind kind, const char *opcode, const char *operands, ...)
{
    const char *result = gs_new_register(emitter, kind);
    if (is_left_out(emitter))
        return result;
    va_list arguments;
    va_start(arguments, operands);
    reload(emitter, operands, arguments);
    gs_text_printf(emitter->out, "\t%s %s, ", opcode, result);
    gs_text_vprintf(emitter->out, operands, arguments);
    gs_text_puts(emitter->out, ";\n");
    va_end(arguments);
    return result;
}

const char *gs_new_label(gs_emitter *emitter)
{
    return gs_arena_printf(emitter->twin->arena, "$gs_%u", emitter->label_count++);
}

void gs_emit_label(gs_emitter *emitter, const char *label)
{
    gs_text_printf(emitter->out, "%s:\n", label);
}

void gs_take_back(gs_emitter *emitter, size_t length)
{
    gs_text *text = emitter->out;
    if (text->bytes && !text->failed)
        text->bytes[text->length = length] = '\0';
}

gs_cold_path gs_branch_unless(gs_emitter *emitter, const char *predicate)
{
    gs_cold_path path = {.start = gs_new_label(emitter)};
    path.done = gs_new_label(emitter);
    gs_emit(emitter, "@!%s bra %s", predicate, path.start);
    return path;
}

void gs_begin_cold_path(gs_emitter *emitter, gs_cold_path *path)
{
    if (emitter->schedule.scope_depth)
        gs_emit(emitter, "bra %s", path->done);
    path->length = emitter->out->length;
    gs_emit_label(emitter, path->start);
}

void gs_end_cold_path(gs_emitter *emitter, const gs_cold_path *path)
{
    gs_arena *arena = emitter->twin->arena;
    gs_emit(emitter, "bra %s", path->done);
    /* A label in a scope cannot be reached from outside it. */
    if (!emitter->schedule.scope_depth && emitter->out->bytes && !emitter->out->failed) {
        *GS_PUSH(arena, emitter->cold_code) = gs_arena_printf(arena, "%s", emitter->out->bytes + path->length);
        gs_take_back(emitter, path->length);
    }
    gs_emit_label(emitter, path->done);
}

const char *gs_literal(gs_emitter *emitter, int64_t value)
{
    return gs_arena_printf(emitter->twin->arena, "%" PRId64, value);
}

const char *gs_is_shared(gs_emitter *emitter, const char *address)
{
    const char *opcode = emitter->twin->maps_addresses ? "isspacep.shared::cluster" : "isspacep.shared";
    return gs_compute(emitter, GS_PREDICATE, opcode, "%s", address);
}

const char *gs_and(gs_emitter *emitter, const char *a, const char *b)
{
    return a && b ? gs_compute(emitter, GS_PREDICATE, "and.pred", "%s, %s", a, b) : a ? a : b;
}

const char *gs_or(gs_emitter *emitter, const char *a, const char *b)
{
    return a && b ? gs_compute(emitter, GS_PREDICATE, "or.pred", "%s, %s", a, b) : a ? a : b;
}

const char *gs_not(gs_emitter *emitter, const char *predicate)
{
    return predicate ? gs_compute(emitter, GS_PREDICATE, "not.pred", "%s", predicate) : NULL;
}

const char *gs_has_bits(gs_emitter *emitter, const char *word, uint32_t bits)
{
    const char *kept = gs_compute(emitter, GS_WORD, "and.b32", "%s, %#x", word, bits);
    return gs_compute(emitter, GS_PREDICATE, "setp.ne.b32", "%s, 0", kept);
}

const char *gs_low_word(gs_emitter *emitter, const char *wide)
{
    return gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s", wide);
}

const char *gs_high_word(gs_emitter *emitter, const char *wide)
{
    return gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, 32", wide));
}

bool gs_is_in_loop(const gs_emitter *emitter)
{
    return emitter->unit->flow.block_of[emitter->statement]->loop_depth;
}

const char *gs_guard_of(gs_emitter *emitter, const gs_ptx_statement *statement)
{
    if (!statement->guard)
        return "";
    return gs_arena_printf(emitter->twin->arena, "@%s%s ", statement->guard_is_negated ? "!" : "",
                           statement->guard->name);
}

const char *gs_load_block_field(gs_emitter *emitter, gs_register_kind kind, size_t offset)
{
    if (emitter->unit == emitter->twin->kernel)
        return gs_compute(emitter, kind, kind == GS_WORD ? "ld.param.u32" : "ld.param.u64", "[%s+%zu]",
                          GS_BLOCK_PARAMETER, offset);
    return gs_compute(emitter, kind, kind == GS_WORD ? "ld.u32" : "ld.u64", "[%s+%zu]", GS_BLOCK_REGISTER, offset);
}

const char *gs_block_field(gs_emitter *emitter, gs_register_kind kind, size_t offset)
{
    if (emitter->unit == emitter->twin->kernel || emitter->spills.count)
        return gs_load_block_field(emitter, kind, offset);
    /* In a callee this is a real load, which ptxas cannot move out of a loop that stores. */
    gs_string_map_item *loaded = gs_string_map_entry(emitter->twin->arena, &emitter->fields, &offset, sizeof offset);
    if (!loaded->value) {
        emitter->out = emitter->prologue;
        loaded->value = (void *)gs_load_block_field(emitter, kind, offset);
        emitter->out = emitter->body;
    }
    return loaded->value;
}

const char *gs_block_address(gs_emitter *emitter)
{
    gs_rewrite_state *twin = emitter->twin;
    if (emitter->unit != twin->kernel)
        return GS_BLOCK_REGISTER;
    if (twin->module->architecture >= GENERIC_PARAMETER_ARCHITECTURE && twin->version >= GENERIC_PARAMETER_VERSION) {
        const char *parameter = gs_compute(emitter, GS_DOUBLE, "mov.u64", "%s", GS_BLOCK_PARAMETER);
        return gs_compute(emitter, GS_DOUBLE, "cvta.param.u64", "%s", parameter);
    }
    emitter->copies_block = true;
    for (size_t offset = 0; offset < gs_limit_offset(twin->plan, 0); offset += sizeof(uint64_t))
        gs_emit(emitter, "st.local.u64 [%s+%zu], %s", GS_BLOCK_COPY, offset,
                gs_block_field(emitter, GS_DOUBLE, offset));
    return gs_compute(emitter, GS_DOUBLE, "cvta.local.u64", "%s", GS_BLOCK_COPY);
}
