#include "instrument/ptx/analysis/copying.h"

#include <stdlib.h>
#include <string.h>

#include "instrument/ptx/analysis/origin.h"
#include "ptx/print.h"

enum {
    SINK_ALIGNMENT = 16,
    NO_BUDGET = 255,
    SPARE_REGISTERS = 32,
    MOST_RECORDS = 8, /* more than these would be spilled where they are used */
};

static const char *replaced(gs_rewrite_state *twin, const char *opcode, const char *at, size_t length, const char *with)
{
    return gs_arena_printf(twin->arena, "%.*s%s%s", (int)(at - opcode), opcode, with, at + length);
}

bool gs_may_be_fused(const gs_ptx_statement *statement)
{
    gs_ptx_operation operation = statement->facts->operation;
    const char *opcode = statement->text;
    return (operation == GS_PTX_ADD || operation == GS_PTX_SUB || operation == GS_PTX_MUL) &&
           gs_ptx_last_type(opcode).family == 'f' && !gs_ptx_has_modifier(opcode, ".rn") &&
           !gs_ptx_has_modifier(opcode, ".rz") && !gs_ptx_has_modifier(opcode, ".rm") &&
           !gs_ptx_has_modifier(opcode, ".rp");
}

const char *gs_rounded_opcode(gs_rewrite_state *twin, const char *opcode)
{
    return replaced(twin, opcode, strchr(opcode, '.'), 0, ".rn");
}

const char *gs_copied_opcode(gs_rewrite_state *twin, const gs_ptx_statement *statement)
{
    const char *opcode = statement->text;
    /* The twin cannot read the original's constant bank, so it reads the same bytes by their global address. */
    if (gs_ptx_space_of(opcode) == GS_PTX_CONST) {
        bool can_cache = statement->facts->operation == GS_PTX_LOAD && strncmp(opcode, "ld.const", 8) == 0;
        return replaced(twin, opcode, strstr(opcode, ".const"), strlen(".const"), can_cache ? ".global.nc" : ".global");
    }
    if (twin->variant.no_fused_multiply_add && gs_may_be_fused(statement))
        return gs_rounded_opcode(twin, opcode);
    return opcode;
}

/* With no cap, some twins would take many registers, for copies that seldom run or for loads in flight. Under the
 * budget itself they would spill. */
static uint32_t registers_for_occupancy(const gs_rewrite_state *twin)
{
    if (twin->variant.register_budget >= NO_BUDGET || !twin->has_immediate_sites || twin->inlines_handlers ||
        twin->kernel->first_immediate_site > MOST_RECORDS)
        return 0;
    if (!twin->seems_to_recur && !twin->guesses_many)
        return 0;
    GS_EACH (const gs_ptx_tuning, tuning, twin->kernel->function->tunings)
        if (strcmp(tuning->name, ".minnctapersm") == 0)
            return 0;
    uint32_t budget = twin->variant.register_budget;
    budget += budget ? SPARE_REGISTERS : 0;
    return budget < NO_BUDGET ? budget : 0;
}

void gs_copy_tunings(gs_rewrite_state *twin, const gs_unit *unit, gs_ptx_function *signature)
{
    unsigned long cap = unit == twin->kernel ? twin->variant.max_registers : 0;
    if (unit == twin->kernel && !cap)
        cap = registers_for_occupancy(twin);
    GS_EACH (const gs_ptx_tuning, tuning, unit->function->tunings) {
        if (strcmp(tuning->name, ".maxnreg") == 0) {
            unsigned long own = strtoul(tuning->arguments, NULL, 0);
            cap = cap && cap < own ? cap : own;
        } else {
            *GS_PUSH(twin->arena, signature->tunings) = *tuning;
        }
    }
    if (cap) {
        gs_ptx_tuning tuning = {".maxnreg", gs_arena_printf(twin->arena, "%lu", cap)};
        *GS_PUSH(twin->arena, signature->tunings) = tuning;
    }
}

/* CUDA promises that all dynamic shared arrays start at one address, but ptxas puts them apart unless their
 * alignments agree. The largest in the module gives each at least the alignment that it had. */
uint32_t gs_dynamic_shared_alignment(const gs_ptx_module *module)
{
    uint32_t alignment = SINK_ALIGNMENT;
    GS_EACH (const gs_ptx_variable *, variable, module->variables)
        if (gs_is_dynamic_shared(*variable) && alignment < (*variable)->alignment_bytes)
            alignment = (*variable)->alignment_bytes;
    return alignment;
}

void gs_declare_copied_variable(gs_text *out, const gs_ptx_module *module, const gs_ptx_variable *variable)
{
    if (gs_is_dynamic_shared(variable)) {
        gs_text_printf(out, ".extern .shared .align %u %s %s[];\n", gs_dynamic_shared_alignment(module), variable->type,
                       variable->name);
    } else if (!gs_stays_in_original(variable)) {
        gs_ptx_print_variable(out, variable);
        gs_text_puts(out, ";\n");
    } else if (gs_has_own_copy(variable)) {
        gs_text_printf(out, ".visible .global .align %u %s %s%s = %s;\n", variable->alignment_bytes, variable->type,
                       variable->name, variable->dimensions, variable->initialiser);
    }
}
