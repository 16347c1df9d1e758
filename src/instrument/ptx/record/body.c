/* A branch or a call amid arithmetic changes which operations the assembler fuses, and so the program's results. So
 * straight code only keeps its addresses in registers, and sends all its records where it ends anyway. */
#include "instrument/ptx/record/body.h"

#include <inttypes.h>
#include <string.h>

#include "instrument/ptx/analysis/accesses.h"
#include "instrument/ptx/analysis/copying.h"
#include "instrument/ptx/analysis/origin.h"
#include "instrument/ptx/record/reporter.h"
#include "instrument/ptx/record/steps.h"
#include "ptx/print.h"

enum { MAX_FOLLOWED_BRANCHES = 8 };

typedef struct {
    gs_rewrite_state *twin;
    const gs_unit *unit;
    gs_text *out;
    gs_record_step *steps;
    gs_need *needs;
    size_t first;       /* statement of the straight code being written */
    uint32_t variables; /* registers that hold an address in the original module */
} writer;

/* Deep-copies the operands, with the address of each variable of the original module in place of its name. */
static gs_ptx_operand *relocated(writer *to, const gs_ptx_operand *operands, size_t count)
{
    gs_ptx_operand *copies = GS_NEW(to->twin->arena, gs_ptx_operand, count + 1);
    for (size_t i = 0; i < count; i++) {
        gs_ptx_operand *copy = memcpy(&copies[i], &operands[i], sizeof *copy);
        if (gs_ptx_has_items(copy)) {
            copy->items = relocated(to, copy->items, copy->count);
        } else if (copy->kind == GS_PTX_FUNCTION && copy->function->alias_of) {
            copy->function = copy->function->alias_of;
        } else if (copy->kind == GS_PTX_VARIABLE && gs_stays_in_original(copy->variable)) {
            size_t input = (size_t)gs_variable_origin(to->twin, copy->variable)->input;
            const char *name = gs_arena_printf(to->twin->arena, "%%gs_variable%u", to->variables++);
            gs_text_printf(to->out, "\tld.global.nc.u64 %s, [" GS_RAW_CONTROL "+%zu];\n", name,
                           offsetof(gs_raw_control, variables) + input * sizeof(uint64_t));
            gs_text_printf(to->out, "\tadd.s64 %s, %s, %" PRId64 ";\n", name, name, copy->value);
            *copy = (gs_ptx_operand){.kind = GS_PTX_NAME, .name = name};
        }
    }
    return copies;
}

static void idle_if(const writer *to, size_t index, const char *predicate, bool value)
{
    gs_text_printf(to->out,
                   value ? "\tselp.b64 %%gs_at%zu, -1, %%gs_at%zu, %s;\n"
                         : "\tselp.b64 %%gs_at%zu, %%gs_at%zu, -1, %s;\n",
                   index, index, predicate);
}

static void apply_condition(const writer *to, size_t index, const gs_ptx_operand *condition)
{
    if (condition->kind == GS_PTX_REGISTER && condition->reg->bits == 1) {
        idle_if(to, index, condition->reg->name, condition->prefix != '!');
        return;
    }
    gs_text_puts(to->out, "\tsetp.eq.u32 %gs_reads_nothing, ");
    gs_ptx_print_operand(to->out, condition);
    gs_text_puts(to->out, ", 0;\n");
    idle_if(to, index, "%gs_reads_nothing", true);
}

/* Before the statement, which may change the registers. `address` is NULL if it is no access. */
static void keep_address(const writer *to, size_t index, const gs_ptx_operand *address)
{
    static const gs_ptx_operand zero = {.kind = GS_PTX_INTEGER};
    const gs_ptx_statement *statement = gs_statement_of(to->unit, index);
    const gs_record_step *step = &to->steps[index];
    const gs_ptx_operand *base = address ? gs_ptx_item_at(address, 0) : &zero;
    bool is_short = base->kind == GS_PTX_REGISTER && base->reg->bits == 32;
    gs_text_printf(to->out, "\t%s %%gs_at%zu, ", is_short ? "cvt.u64.u32" : "mov.b64", index);
    gs_ptx_print_operand(to->out, base);
    gs_text_puts(to->out, ";\n");
    if (address && address->value)
        gs_text_printf(to->out, "\tadd.s64 %%gs_at%zu, %%gs_at%zu, %" PRId64 ";\n", index, index, address->value);
    if (step->instruction.space == GS_TRACE_LOCAL)
        gs_text_printf(to->out, "\tor.b64 %%gs_at%zu, %%gs_at%zu, 0x%" PRIx64 ";\n", index, index, GS_RAW_LOCAL);
    if (step->condition)
        apply_condition(to, index, step->condition);
    if (statement->guard)
        idle_if(to, index, statement->guard->name, statement->guard_is_negated);
}

static void copy_instruction(writer *to, size_t index)
{
    const gs_ptx_statement *original = gs_statement_of(to->unit, index);
    const gs_record_step *step = &to->steps[index];
    gs_ptx_statement copy = *original;
    copy.text = gs_copied_opcode(to->twin, original);
    copy.operands = relocated(to, original->operands, original->operand_count);
    if (step->is_recorded)
        keep_address(to, index, step->address ? &copy.operands[step->address - original->operands] : NULL);
    if (index && gs_is_used_bytes_pragma(original - 1))
        gs_ptx_print_statement(to->out, original - 1);
    gs_ptx_print_statement(to->out, &copy);
}

static void add_to_gap(const writer *to, size_t instructions)
{
    if (instructions)
        gs_text_printf(to->out, "\tadd.u32 %%gs_gap, %%gs_gap, %zu;\n", instructions);
}

static void send(const writer *to, gs_raw_instruction instruction, size_t address_register)
{
    uint64_t bits;
    memcpy(&bits, &instruction, sizeof bits);
    gs_text_printf(to->out,
                   "\tmov.b64 %%gs_what, 0x%" PRIx64 ";\n"
                   "\tcall " GS_REPORTER ", (%%gs_lanes, %%gs_gap, %%gs_what, %%gs_at%zu);\n"
                   "\tmov.u32 %%gs_gap, 0;\n",
                   bits, address_register);
}

static void find_lanes_once(const writer *to, bool *has_lanes)
{
    if (!*has_lanes)
        gs_text_puts(to->out, "\tactivemask.b32 %gs_lanes;\n");
    *has_lanes = true;
}

/* Sends the records of the straight code before `end`, and then one of the kind `last`, unless that is GS_NONE. The
 * guard of `leaving`, if given, says which lanes that one is about. */
static void send_records(writer *to, size_t end, int last, const gs_ptx_statement *leaving)
{
    gs_find_uses(to->unit, to->first, end, to->steps, to->needs);
    bool has_lanes = false;
    size_t gap = 0;
    for (; to->first < end; to->first++) {
        if (!to->steps[to->first].is_recorded) {
            gap += gs_statement_of(to->unit, to->first)->kind == GS_PTX_INSTRUCTION;
            continue;
        }
        find_lanes_once(to, &has_lanes);
        add_to_gap(to, gap);
        gap = 0;
        send(to, to->steps[to->first].instruction, to->first);
    }
    add_to_gap(to, gap);
    if (last == GS_NONE)
        return;
    size_t spare = to->unit->function->statements.count;
    gs_text_printf(to->out, "\tmov.b64 %%gs_at%zu, 0;\n", spare);
    if (leaving && leaving->guard)
        idle_if(to, spare, leaving->guard->name, leaving->guard_is_negated);
    find_lanes_once(to, &has_lanes);
    send(to, (gs_raw_instruction){.kind = (uint8_t)last, .is_present = true}, spare);
}

/* The bare ret or exit that a branch leads to, or else the statement itself. Lanes that leave early must do so on the
 * spot: at common code they would wait for the rest of their warp, which may be waiting for them to be gone. */
static const gs_ptx_statement *destination_of(const gs_unit *unit, const gs_ptx_statement *statement)
{
    const gs_ptx_statement *end = unit->function->statements.items + unit->function->statements.count;
    const gs_ptx_statement *at = statement;
    for (int i = 0; i < MAX_FOLLOWED_BRANCHES && gs_ptx_operation_of(at) == GS_PTX_BRANCH; i++) {
        at = gs_statement_of(unit, at->operands[0].label->statement);
        while (at < end && at->kind != GS_PTX_INSTRUCTION)
            at++;
        if (at == end || at->guard)
            return statement;
    }
    return at->facts->operation == GS_PTX_RETURN || at->facts->operation == GS_PTX_EXIT ? at : statement;
}

static int last_record_before(const writer *to, gs_ptx_operation operation)
{
    if (operation == GS_PTX_EXIT || (operation == GS_PTX_RETURN && to->unit == to->twin->kernel))
        return GS_RAW_END;
    return operation == GS_PTX_RETURN ? GS_RAW_GAP : GS_NONE;
}

static bool is_jump(gs_ptx_operation operation)
{
    return operation == GS_PTX_BRANCH || operation == GS_PTX_INDEXED_BRANCH || operation == GS_PTX_RETURN ||
           operation == GS_PTX_EXIT || operation == GS_PTX_TRAP;
}

static void copy_jump(writer *to, size_t index)
{
    const gs_ptx_statement *original = gs_statement_of(to->unit, index);
    gs_ptx_statement jump = *destination_of(to->unit, original);
    jump.guard = original->guard;
    jump.guard_is_negated = original->guard_is_negated;
    if (jump.facts->operation == GS_PTX_RETURN)
        jump.text = "ret"; /* it may no longer be uniform */
    send_records(to, index + 1, last_record_before(to, jump.facts->operation), original);
    gs_ptx_print_statement(to->out, &jump);
}

static void copy_statements(writer *to)
{
    const gs_unit *unit = to->unit;
    size_t count = unit->function->statements.count;
    for (size_t i = 0; i < count; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        if (unit->flow.block_of[i]->first == i)
            send_records(to, i, GS_NONE, NULL);
        if (unit->notes[i].prepared_call)
            send_records(to, i, GS_RAW_GAP, NULL);
        if (is_jump(gs_ptx_operation_of(statement)))
            copy_jump(to, i);
        else if (statement->kind == GS_PTX_INSTRUCTION)
            copy_instruction(to, i);
        else if (!gs_is_used_bytes_pragma(statement)) /* it must stay with its load */
            gs_ptx_print_statement(to->out, statement);
    }
    const gs_ptx_block *block = unit->flow.blocks.items[unit->flow.blocks.count - 1];
    const gs_ptx_statement *last = gs_ptx_last_instruction(&unit->flow, block);
    if (!last || last->guard || !is_jump(last->facts->operation))
        send_records(to, count, last_record_before(to, GS_PTX_RETURN), NULL);
}

static void count_variable(const gs_ptx_operand *leaf, void *count)
{
    *(size_t *)count += leaf->kind == GS_PTX_VARIABLE;
}

void gs_print_recording_body(gs_rewrite_state *twin, const gs_unit *unit, gs_text *out)
{
    const gs_ptx_function *function = unit->function;
    size_t variables = 1;
    GS_EACH (const gs_ptx_statement, statement, function->statements)
        for (size_t i = 0; i < statement->operand_count; i++)
            gs_ptx_each_leaf(&statement->operands[i], count_variable, &variables);
    gs_text_puts(out, "\n{\n");
    gs_ptx_print_declarations(out, function);
    gs_text_printf(out,
                   "\t.reg .pred %%gs_reads_nothing;\n"
                   "\t.reg .b32 %%gs_lanes, %%gs_gap;\n"
                   "\t.reg .b64 %%gs_what, %%gs_at<%zu>, %%gs_variable<%zu>;\n"
                   "\tmov.u32 %%gs_gap, 0;\n",
                   function->statements.count + 1, variables);
    copy_statements(&(writer){.twin = twin,
                              .unit = unit,
                              .out = out,
                              .steps = gs_find_steps(twin, unit),
                              .needs = GS_NEW(twin->arena, gs_need, function->registers.count + 1)});
    gs_text_puts(out, "}\n");
}
