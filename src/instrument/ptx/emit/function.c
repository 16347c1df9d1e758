/* The functions of a twin, each with its signature and hidden parameters, its declarations, and its body. */
#include "instrument/ptx/analysis/copying.h"
#include "instrument/ptx/analysis/dispatch.h"
#include "instrument/ptx/emit/emitter.h"
#include "ptx/print.h"

enum { FIRST_LEVEL = 2 };

const char *gs_twin_name_of(gs_rewrite_state *twin, const gs_unit *unit, unsigned level)
{
    const char *name = unit->function->name;
    const char *copy = unit->is_plain ? "$plain" : level ? gs_arena_printf(twin->arena, "$level%u", level) : "";
    return unit == twin->kernel ? name : gs_arena_printf(twin->arena, "%s%s%s", name, copy, twin->suffix);
}

static void add_parameter(gs_rewrite_state *twin, gs_ptx_function *signature, const char *qualifiers, const char *name,
                          const char *dimensions)
{
    gs_ptx_variable *parameter = GS_NEW(twin->arena, gs_ptx_variable, 1);
    *parameter = (gs_ptx_variable){.linkage = "", .qualifiers = qualifiers, .name = name, .dimensions = dimensions};
    *GS_PUSH(twin->arena, signature->parameters) = parameter;
}

static void print_signature(gs_rewrite_state *twin, const gs_unit *unit, unsigned level, gs_text *out)
{
    bool is_kernel = unit == twin->kernel;
    gs_ptx_function signature = {.name = gs_twin_name_of(twin, unit, level),
                                 .linkage = is_kernel ? ".visible" : "",
                                 .is_kernel = is_kernel,
                                 .results = unit->function->results};
    GS_EACH (const gs_ptx_variable *, parameter, unit->function->parameters)
        *GS_PUSH(twin->arena, signature.parameters) = *parameter;
    if (is_kernel) {
        add_parameter(twin, &signature, ".param .align 8 .b8", GS_BLOCK_PARAMETER,
                      gs_arena_printf(twin->arena, "[%u]", twin->plan->block_bytes));
    } else {
        gs_register_list hidden = gs_hidden_parameters(twin, unit);
        GS_EACH (const gs_typed_register, each, hidden)
            add_parameter(twin, &signature, each->kind == GS_WORD ? ".reg .b32" : ".reg .b64", each->name, "");
    }
    gs_copy_tunings(twin, unit, &signature);
    gs_ptx_print_signature(out, &signature);
}

static void declare_function(gs_rewrite_state *twin, const gs_unit *unit, gs_text *out)
{
    print_signature(twin, unit, 0, out);
    gs_text_puts(out, ";\n");
}

static void declare_additions(gs_emitter *emitter)
{
    const gs_unit *unit = emitter->unit;
    const uint32_t *counts = emitter->register_counts;
    size_t checks = unit->checks.count + 1;
    size_t registers = unit->function->registers.count + 1;
    gs_emit(emitter, ".reg .pred %%gs_p<%u>, %%gs_go<%zu>", counts[GS_PREDICATE] + 1, checks);
    gs_emit(emitter, ".reg .b32 %%gs_w<%u>, %%gs_near<%zu>, %%gs_index<%zu>, %%gs_tag<%zu>", counts[GS_WORD] + 1,
            checks, unit->function->statements.count + 1, registers);
    gs_emit(emitter, ".reg .b64 %%gs_d<%u>, %%gs_safe<%zu>, %%gs_base<%zu>, %%gs_size<%zu>", counts[GS_DOUBLE] + 1,
            checks, registers, registers);
    for (int bits = 32; bits <= 64 && unit->factor_count; bits *= 2)
        gs_emit(emitter, ".reg .f%d %%gs_f%d_<%u>", bits, bits, unit->factor_count);
    if (emitter->local_sink_bytes)
        gs_emit(emitter, ".local .align 16 .b8 %s[%u]", GS_LOCAL_SINK, emitter->local_sink_bytes);
    if (emitter->copies_block)
        gs_emit(emitter, ".local .align 8 .b8 %s[%u]", GS_BLOCK_COPY, gs_limit_offset(emitter->twin->plan, 0));
}

static void move_text(gs_text *to, gs_text *from)
{
    gs_text_append(to, from->bytes, from->length);
    to->failed |= from->failed;
    from->length = 0;
}

void gs_finish_function(gs_emitter *emitter, gs_text *out)
{
    emitter->out = out;
    declare_additions(emitter);
    move_text(out, emitter->prologue);
    move_text(out, emitter->body);
    gs_text_puts(out, "}\n");
}

static void emit_function(gs_rewrite_state *twin, const gs_unit *unit, unsigned level, gs_text *out, gs_text *scratch)
{
    gs_emitter emitter = {.twin = twin, .unit = unit, .level = level, .prologue = &scratch[0], .body = &scratch[1]};
    emitter.out = emitter.prologue;
    gs_emit_record_declarations(&emitter);
    gs_declare_failure_state(&emitter);
    gs_declare_call_support(&emitter);
    emitter.out = emitter.body;
    if (twin->escapes.as_distance && !unit->is_plain)
        gs_declare_frames(&emitter);
    gs_emit_depth_guard(&emitter);
    gs_emit_frame_entry(&emitter);
    gs_emit_statements(&emitter);
    twin->has_attempts |= emitter.attempt_count > 0;

    gs_text_puts(out, "\n");
    print_signature(twin, unit, level, out);
    gs_text_puts(out, "\n{\n");
    gs_ptx_print_declarations(out, unit->function);
    gs_finish_function(&emitter, out);
}

static bool has_shared_variable(const gs_unit *unit)
{
    GS_EACH (const gs_ptx_variable *, variable, unit->function->declarations)
        if ((*variable)->space == GS_PTX_SHARED)
            return true;
    return false;
}

/* A virtual function that calls another of its type seems to recur, as a list of shapes does that is a shape itself.
 * ptxas makes every function that recursion can reach save its registers, which in a twin costs far more than the
 * checks. But such calls seldom go deep. So the first have copies of their own, which no cycle leads to. */
static unsigned level_of_kernel(const gs_rewrite_state *twin)
{
    bool seems_to_recur = false;
    GS_EACH (gs_unit *, unit, twin->units) {
        if ((*unit)->plain && has_shared_variable(*unit))
            return 0;
        GS_EACH (gs_unit *, callee, (*unit)->callees)
            seems_to_recur |= (*callee)->cycle == (*unit)->cycle && gs_is_dispatcher(twin, (*unit)->function);
    }
    return seems_to_recur ? FIRST_LEVEL : 0;
}

unsigned gs_level_of_call(const gs_unit *callee, unsigned level)
{
    if (!callee->callees.count)
        return level > 0;
    return callee->is_recursive && level ? level - 1 : level;
}

typedef struct {
    gs_rewrite_state *twin;
    gs_text *out, *scratch;
    gs_string_map written;
} writer;

/* Callees come first. Those at level 0 that recursion can reach have been declared. */
static void emit_with_callees(writer *at, const gs_unit *unit, unsigned level)
{
    uintptr_t key[] = {(uintptr_t)unit, level};
    gs_string_map_item *entry = gs_string_map_entry(at->twin->arena, &at->written, key, sizeof key);
    if (entry->value)
        return;
    entry->value = at;
    GS_EACH (gs_unit *, callee, unit->callees)
        emit_with_callees(at, *callee, gs_level_of_call(*callee, level));
    if (unit->plain && !level)
        emit_function(at->twin, unit->plain, 0, at->out, at->scratch);
    emit_function(at->twin, unit, level, at->out, at->scratch);
}

void gs_emit_functions(gs_rewrite_state *twin, gs_text *out, gs_text *scratch)
{
    GS_EACH (gs_unit *, unit, twin->units)
        if ((*unit)->plain) {
            declare_function(twin, (*unit)->plain, out);
            declare_function(twin, *unit, out);
        }
    unsigned level = level_of_kernel(twin);
    twin->seems_to_recur = level > 0;
    emit_with_callees(&(writer){.twin = twin, .out = out, .scratch = scratch}, twin->kernel, level);
}
