/* One function of a twin: its signature with the hidden parameters added, its declarations, and its body. */
#include "instrument/ptx/analysis/copying.h"
#include "instrument/ptx/emit/emitter.h"
#include "ptx/print.h"

const char *gs_twin_name_of(gs_rewrite_state *twin, const gs_unit *unit)
{
    const char *name = unit->function->name;
    return unit == twin->kernel
               ? name
               : gs_arena_printf(twin->arena, "%s%s%s", name, unit->is_plain ? "$plain" : "", twin->suffix);
}

static void add_parameter(gs_rewrite_state *twin, gs_ptx_function *signature, const char *qualifiers, const char *name,
                          const char *dimensions)
{
    gs_ptx_variable *parameter = GS_NEW(twin->arena, gs_ptx_variable, 1);
    *parameter = (gs_ptx_variable){.linkage = "", .qualifiers = qualifiers, .name = name, .dimensions = dimensions};
    *GS_PUSH(twin->arena, signature->parameters) = parameter;
}

static void print_signature(gs_rewrite_state *twin, const gs_unit *unit, gs_text *out)
{
    bool is_kernel = unit == twin->kernel;
    gs_ptx_function signature = {.name = gs_twin_name_of(twin, unit),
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

void gs_declare_function(gs_rewrite_state *twin, const gs_unit *unit, gs_text *out)
{
    print_signature(twin, unit, out);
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

void gs_emit_function(gs_rewrite_state *twin, const gs_unit *unit, gs_text *out, gs_text *scratch)
{
    gs_emitter emitter = {.twin = twin, .unit = unit, .prologue = &scratch[0], .body = &scratch[1]};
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

    gs_text_puts(out, "\n");
    print_signature(twin, unit, out);
    gs_text_puts(out, "\n{\n");
    gs_ptx_print_declarations(out, unit->function);
    gs_finish_function(&emitter, out);
}
