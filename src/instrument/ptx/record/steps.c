#include "instrument/ptx/record/steps.h"

#include <string.h>

static const struct {
    const char *opcode, *gap;
} unknown_accesses[] = {
    {"tex", "its reads of textures are not recorded"},
    {"tld4", "its reads of textures are not recorded"},
    {"suld", "its accesses to surfaces are not recorded"},
    {"sust", "its accesses to surfaces are not recorded"},
    {"sured", "its accesses to surfaces are not recorded"},
    {"cp.async.bulk", "its bulk copies are not recorded"},
    {"cp.reduce.async.bulk", "its bulk copies are not recorded"},
    {"wmma.load", "its wmma loads and stores are not recorded"},
    {"wmma.store", "its wmma loads and stores are not recorded"},
    {"multimem", "its multimem accesses are not recorded"},
};

static bool is_a(const char *opcode, const char *name)
{
    size_t length = strlen(name);
    return strncmp(opcode, name, length) == 0 && (opcode[length] == '.' || !opcode[length]);
}

static const gs_ptx_operand *address_of(const gs_ptx_statement *statement, size_t from)
{
    for (size_t i = from; i < statement->operand_count; i++)
        if (statement->operands[i].kind == GS_PTX_ADDRESS)
            return &statement->operands[i];
    return NULL;
}

static bool bypasses_l1(const char *opcode)
{
    static const char *const modifiers[] = {".cg", ".cv", ".volatile", ".gpu", ".sys", ".L1::no_allocate"};
    for (size_t i = 0; i < GS_COUNT_OF(modifiers); i++)
        if (gs_ptx_has_modifier(opcode, modifiers[i]))
            return true;
    return false;
}

static gs_record_step plain_step(unsigned kind)
{
    return (gs_record_step){true, {.kind = (uint8_t)kind, .is_present = true}, NULL, NULL};
}

static gs_record_step access_step(const char *opcode, gs_trace_operation operation, const gs_ptx_operand *address,
                                  gs_ptx_space space, uint64_t size_bytes)
{
    if (address && space == GS_PTX_GENERIC && gs_ptx_item_at(address, 0)->kind == GS_PTX_VARIABLE)
        space = address->items[0].variable->space;
    if (space != GS_PTX_GENERIC && space != GS_PTX_GLOBAL && space != GS_PTX_LOCAL && space != GS_PTX_CONST)
        return (gs_record_step){0};
    if (!address || !size_bytes || size_bytes > GS_SECTOR_BYTES)
        return plain_step(GS_RAW_UNKNOWN_ACCESS);
    gs_record_step step = plain_step(operation);
    step.address = address;
    step.instruction.size_bytes = (uint8_t)size_bytes;
    step.instruction.is_generic = space == GS_PTX_GENERIC;
    step.instruction.bypasses_l1 = operation == GS_TRACE_LOAD && bypasses_l1(opcode);
    step.instruction.space = space == GS_PTX_LOCAL                ? GS_TRACE_LOCAL
                             : space == GS_PTX_CONST              ? GS_TRACE_CONSTANT
                             : gs_ptx_has_modifier(opcode, ".nc") ? GS_TRACE_READ_ONLY
                                                                  : GS_TRACE_GLOBAL;
    return step;
}

static gs_record_step copy_step(const gs_ptx_statement *copy)
{
    const gs_ptx_operand *size = gs_ptx_operand_at(copy, 2);
    gs_record_step step = access_step(copy->text, GS_TRACE_LOAD, address_of(copy, 1), GS_PTX_GLOBAL,
                                      size->kind == GS_PTX_INTEGER ? (uint64_t)size->value : 0);
    if (copy->operand_count > 3 + gs_ptx_has_modifier(copy->text, ".L2::cache_hint"))
        step.condition = &copy->operands[3];
    return step;
}

/* One with a count of threads may leave some warps out. */
static bool is_block_barrier(const gs_ptx_statement *statement)
{
    const char *opcode = statement->text;
    if ((!is_a(opcode, "bar") && !is_a(opcode, "barrier")) || gs_ptx_has_modifier(opcode, ".warp") ||
        gs_ptx_has_modifier(opcode, ".arrive") || gs_ptx_has_modifier(opcode, ".cluster"))
        return false;
    return statement->operand_count == (gs_ptx_has_modifier(opcode, ".red") ? 3 : 1);
}

static bool is_fence(const char *opcode)
{
    if (is_a(opcode, "membar") || is_a(opcode, "fence"))
        return !gs_ptx_has_modifier(opcode, ".proxy") && !gs_ptx_has_modifier(opcode, ".mbarrier_init");
    return is_a(opcode, "cp.async.wait_group") || is_a(opcode, "cp.async.wait_all");
}

static gs_record_step other_step(gs_rewrite_state *twin, const gs_ptx_statement *statement)
{
    const char *opcode = statement->text;
    bool may_leave_chip = gs_ptx_has_modifier(opcode, ".global") || gs_ptx_space_of(opcode) == GS_PTX_GENERIC;
    for (size_t i = 0; may_leave_chip && address_of(statement, 0) && i < GS_COUNT_OF(unknown_accesses); i++) {
        if (is_a(opcode, unknown_accesses[i].opcode)) {
            gs_note_gap(twin, unknown_accesses[i].gap);
            return plain_step(GS_RAW_UNKNOWN_ACCESS);
        }
    }
    if (is_block_barrier(statement))
        return plain_step(GS_TRACE_BARRIER);
    return is_fence(opcode) ? plain_step(GS_TRACE_FENCE) : (gs_record_step){0};
}

static gs_record_step step_of(gs_rewrite_state *twin, const gs_ptx_statement *statement)
{
    const char *opcode = statement->text;
    gs_ptx_operation operation = statement->facts->operation;
    if (is_a(opcode, "cp.async.ca") || is_a(opcode, "cp.async.cg"))
        return copy_step(statement);
    if (operation != GS_PTX_LOAD && operation != GS_PTX_STORE && operation != GS_PTX_ATOMIC)
        return other_step(twin, statement);
    return access_step(opcode,
                       operation == GS_PTX_LOAD    ? GS_TRACE_LOAD
                       : operation == GS_PTX_STORE ? GS_TRACE_STORE
                                                   : GS_TRACE_ATOMIC,
                       address_of(statement, 0), gs_ptx_space_of(opcode),
                       (uint64_t)gs_ptx_last_type(opcode).bits / 8 * gs_ptx_lanes_of(opcode));
}

gs_record_step *gs_find_steps(gs_rewrite_state *twin, const gs_unit *unit)
{
    size_t count = unit->function->statements.count;
    gs_record_step *steps = GS_NEW(twin->arena, gs_record_step, count + 1);
    for (size_t i = 0; i < count; i++)
        if (gs_statement_of(unit, i)->kind == GS_PTX_INSTRUCTION)
            steps[i] = step_of(twin, gs_statement_of(unit, i));
    return steps;
}
