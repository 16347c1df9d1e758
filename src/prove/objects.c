/* Objects and accesses. Each address of an object is a variable, so a pointer is that variable plus an offset. */
#include "prove/proof.h"

enum { FARTHEST_ON_CHIP_BYTES = 1 << 24 };

static bool is_argument(const gs_proof *proof, uint32_t object)
{
    return object >= proof->program->objects.count;
}

static const gs_premise *premise_of(const gs_proof *proof, uint32_t object)
{
    return &proof->premises[object - proof->program->objects.count];
}

static gs_ptx_space space_of(const gs_proof *proof, uint32_t object)
{
    return is_argument(proof, object) ? GS_PTX_GLOBAL : proof->program->objects.items[object].space;
}

static gs_interval extent_of(const gs_proof *proof, uint32_t object)
{
    if (is_argument(proof, object))
        return (gs_interval){-(gs_wide)premise_of(proof, object)->bytes_before, premise_of(proof, object)->bytes_after};
    uint64_t size_bytes = proof->program->objects.items[object].size_bytes;
    if (size_bytes)
        return (gs_interval){0, size_bytes};
    return (gs_interval){0, gs_rough_range(&proof->solver, proof->values[GS_VALUE_DYNAMIC_SHARED]).low};
}

void gs_make_addresses(gs_proof *proof)
{
    gs_solver *solver = &proof->solver;
    uint32_t objects = gs_argument_object(proof->program, gs_prover_value_count(proof->prover));
    for (uint32_t object = 0; object < objects; object++) {
        bool is_near = space_of(proof, object) == GS_PTX_SHARED || space_of(proof, object) == GS_PTX_LOCAL;
        gs_wide last_near = gs_power_of_two(32) - FARTHEST_ON_CHIP_BYTES;
        gs_new_variable(solver, (gs_interval){0, is_near ? last_near : gs_power_of_two(62)}, GS_NO_DOUBT);
        gs_new_variable(solver, (gs_interval){GS_LOWEST_POINTER, gs_power_of_two(62)}, GS_NO_DOUBT);
    }
    solver->address_count = (uint32_t)solver->variables.count;
}

const gs_linear *gs_address_form(gs_proof *proof, uint32_t address, gs_wide offset)
{
    return gs_from_terms(&proof->solver, &(gs_term){1, address}, 1, offset);
}

bool gs_is_aligned(gs_proof *proof, gs_term address, gs_wide alignment)
{
    uint32_t object = address.variable / 2;
    gs_wide needed = gs_max(1, alignment / (address.factor & -address.factor));
    if (!is_argument(proof, object))
        return proof->program->objects.items[object].alignment_bytes >= needed;
    if (premise_of(proof, object)->alignment_bytes < needed)
        return false;
    uint64_t *relied_on = &proof->needed_alignment[object - proof->program->objects.count];
    *relied_on = (uint64_t)gs_max(*relied_on, needed);
    return true;
}

/* Returns NULL unless the form is one address plus a number. */
static const gs_linear *offset_in(gs_proof *proof, const gs_linear *pointer)
{
    gs_solver *solver = &proof->solver;
    if (!gs_has_address(solver, pointer) || pointer->terms[0].factor != 1)
        return NULL;
    const gs_linear *offset = gs_from_terms(solver, pointer->terms + 1, pointer->count - 1, pointer->constant);
    return gs_is_number(solver, offset) ? offset : NULL;
}

/* A conversion keeps the offset only while the address stays within its space's window. */
const gs_linear *gs_change_space(gs_proof *proof, const gs_known *known, const gs_operation *conversion,
                                 const gs_linear *address)
{
    gs_solver *solver = &proof->solver;
    const gs_linear *offset = offset_in(proof, address);
    if (!offset)
        return NULL;
    uint32_t object = address->terms[0].variable / 2;
    bool to_generic = conversion->action == GS_DO_TO_GENERIC;
    gs_interval inside = {0, gs_max(extent_of(proof, object).high, 0)};
    if (space_of(proof, object) != conversion->space ||
        address->terms[0].variable != gs_address_of(object, !to_generic))
        return NULL;
    if (space_of(proof, object) == GS_PTX_SHARED && !proof->program->objects.items[object].size_bytes)
        inside.high = FARTHEST_ON_CHIP_BYTES / 2;
    if (!solver->is_probing && !gs_is_within(gs_range_within(solver, known->facts, offset, inside), inside))
        return NULL;
    return gs_add(solver, gs_address_form(proof, gs_address_of(object, to_generic), 0), offset);
}

bool gs_points_into_frame(const gs_proof *proof, const gs_linear *form, uint32_t routine)
{
    for (uint32_t i = 0; form && i < form->count && form->terms[i].variable < proof->solver.address_count; i++) {
        uint32_t object = form->terms[i].variable / 2;
        if (space_of(proof, object) == GS_PTX_LOCAL && proof->program->objects.items[object].routine == routine)
            return true;
    }
    return false;
}

static bool is_right_space(const gs_proof *proof, uint32_t address, const gs_operation *access)
{
    gs_ptx_space space = space_of(proof, address / 2);
    bool is_generic = address % 2;
    bool is_read_only = space == GS_PTX_CONST || space == GS_PTX_PARAM;
    if (is_read_only && proof->prover->obligations.items[access->index].access != GS_ACCESS_READ)
        return false;
    return access->space == GS_PTX_GENERIC ? is_generic
                                           : access->space == space && is_generic == (space == GS_PTX_GLOBAL);
}

static gs_doubt judge(gs_proof *proof, const gs_known *known, const gs_operation *access, const gs_linear *address,
                      gs_proof_finding *finding)
{
    gs_solver *solver = &proof->solver;
    const gs_linear *offset = offset_in(proof, address);
    if (!access->size_bytes)
        return GS_DOUBT_INSTRUCTION;
    if (!offset || !is_right_space(proof, address->terms[0].variable, access)) {
        gs_doubt cause = gs_cause_of(solver, address);
        if (cause == GS_DOUBT_LOADED_INDEX)
            return GS_DOUBT_LOADED_POINTER;
        return cause == GS_DOUBT_RANGE ? GS_DOUBT_OBJECT : cause;
    }
    finding->object = address->terms[0].variable / 2;
    gs_interval starts = extent_of(proof, finding->object);
    starts.high -= access->size_bytes;
    finding->bytes = gs_range_within(solver, known->facts, offset, starts);
    bool is_inside = gs_is_within(finding->bytes, starts);
    finding->bytes.high += access->size_bytes;
    if (!is_inside && proof->goal->sample && is_argument(proof, finding->object))
        finding->demands =
            gs_demands_of(proof, known, offset, finding->object - proof->program->objects.count, access->size_bytes);
    if (!is_inside && !finding->demands)
        return gs_cause_of(solver, offset);
    int64_t alignment = access->bits / 8;
    bool is_aligned = !(gs_content(offset) % alignment) && gs_is_aligned(proof, address->terms[0], alignment);
    return is_aligned ? GS_NO_DOUBT : GS_DOUBT_ALIGNMENT;
}

void gs_judge_access(gs_proof *proof, const gs_known *known, const gs_operation *access, const gs_linear *address)
{
    gs_proof_finding finding = {.obligation = access->index};
    finding.doubt = judge(proof, known, access, address, &finding);
    const gs_linear *renamed = finding.doubt ? gs_with_wrapped_names(proof, known, address) : address;
    if (renamed != address) {
        gs_proof_finding again = {.obligation = access->index};
        finding = judge(proof, known, access, renamed, &again) ? finding : again;
    }
    *GS_PUSH(&proof->solver.arena, proof->findings) = finding;
}
