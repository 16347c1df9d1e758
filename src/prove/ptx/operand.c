/* Operands to sources, and results to slots. An operand of any unusual form is a source of unknown bits. */
#include <string.h>

#include "prove/ptx/lowering.h"

enum { WARP_THREADS = 32 };

uint32_t gs_new_slot(gs_lowering *at, uint32_t bits)
{
    *GS_PUSH(at->arena, at->program->slot_bits) = (uint8_t)(bits <= 64 ? bits : 0);
    return (uint32_t)at->program->slot_bits.count - 1;
}

uint32_t gs_slot_of(const gs_lowering *at, const gs_ptx_operand *operand)
{
    bool is_plain = operand->kind == GS_PTX_REGISTER && !operand->suffix && !operand->prefix && !operand->value &&
                    operand->reg->bits && operand->reg->bits <= 64 && !strstr(operand->reg->declaration->type, ".v");
    return is_plain ? at->first_register + operand->reg->index : GS_NO_SLOT;
}

static gs_proof_source special_register(gs_lowering *at, const gs_ptx_operand *operand)
{
    static const struct {
        const char *name;
        gs_source_kind kind;
        uint32_t first;
    } vectors[] = {{"%tid", GS_FROM_THREAD, GS_VALUE_BLOCK},
                   {"%ntid", GS_FROM_LAUNCH, GS_VALUE_BLOCK},
                   {"%ctaid", GS_FROM_THREAD, GS_VALUE_GRID},
                   {"%nctaid", GS_FROM_LAUNCH, GS_VALUE_GRID}};
    const char *suffix = operand->suffix;
    for (size_t i = 0; suffix && i < GS_COUNT_OF(vectors); i++)
        if (strcmp(operand->name, vectors[i].name) == 0 && suffix[1] >= 'x' && suffix[1] <= 'z' && !suffix[2])
            return (gs_proof_source){.kind = vectors[i].kind, .index = vectors[i].first + (uint32_t)(suffix[1] - 'x')};
    if (strcmp(operand->name, "%dynamic_smem_size") == 0)
        return (gs_proof_source){.kind = GS_FROM_LAUNCH, .index = GS_VALUE_DYNAMIC_SHARED};
    if (strcmp(operand->name, "%laneid") == 0)
        return gs_lower_step(at, 32, (gs_operation){GS_DO_UP_TO, 32, .a = gs_constant_source(WARP_THREADS - 1)});
    return strcmp(operand->name, "WARP_SZ") == 0 ? gs_constant_source(WARP_THREADS) : (gs_proof_source){0};
}

static bool has_known_size(const gs_lowering *at, const gs_ptx_variable *variable)
{
    switch (variable->space) {
    case GS_PTX_SHARED:
        return true;
    case GS_PTX_LOCAL:
    case GS_PTX_GLOBAL:
    case GS_PTX_CONST:
        return variable->size_bytes;
    case GS_PTX_PARAM:
        GS_EACH (const gs_ptx_variable *, parameter, at->function->parameters)
            if (*parameter == variable)
                return at->function->is_kernel && variable->size_bytes;
        return false;
    default:
        return false;
    }
}

static bool has_static_shared(const gs_ptx_variables *variables)
{
    GS_EACH (const gs_ptx_variable *, variable, *variables)
        if ((*variable)->space == GS_PTX_SHARED && (*variable)->size_bytes)
            return true;
    return false;
}

/* With no static array before it, dynamic shared memory starts where the block's does. Triton's tensor copies rely on
 * that. */
static uint32_t alignment_of(const gs_ptx_module *module, const gs_ptx_variable *variable)
{
    enum { OF_BLOCKS_MEMORY = 128 };
    bool is_first = variable->space == GS_PTX_SHARED && !has_static_shared(&module->variables);
    GS_EACH (gs_ptx_function *, function, module->functions)
        is_first = is_first && !has_static_shared(&(*function)->declarations);
    uint32_t least_bytes = is_first ? OF_BLOCKS_MEMORY : 1;
    return variable->alignment_bytes > least_bytes ? variable->alignment_bytes : least_bytes;
}

gs_proof_source gs_object_source(gs_lowering *at, const gs_ptx_variable *variable, uint64_t offset, uint64_t size_bytes)
{
    if (!has_known_size(at, variable))
        return (gs_proof_source){0};
    gs_program *program = at->program;
    uint64_t key[] = {(uintptr_t)variable, offset, size_bytes};
    gs_string_map_item *entry = gs_string_map_entry(&at->scratch, &at->objects, key, sizeof key);
    if (!entry->value) {
        uint64_t placement = offset | alignment_of(at->module, variable);
        *GS_PUSH(at->arena, program->objects) = (gs_known_object){
            variable->space, size_bytes, (uint32_t)(placement & -placement), (uint32_t)program->routines.count - 1};
        entry->value = (void *)(uintptr_t)program->objects.count;
    }
    uint32_t object = (uint32_t)(uintptr_t)entry->value - 1;
    return (gs_proof_source){.kind = GS_FROM_OBJECT, .index = gs_address_of(object, variable->space == GS_PTX_GLOBAL)};
}

gs_proof_source gs_number_source(gs_lowering *at, const gs_ptx_operand *operand, uint32_t bits)
{
    if (operand->prefix)
        return (gs_proof_source){0};
    if (gs_slot_of(at, operand) != GS_NO_SLOT && operand->reg->bits >= bits)
        return gs_slot_source(gs_slot_of(at, operand));
    if (operand->kind == GS_PTX_INTEGER)
        return gs_constant_source((int64_t)((uint64_t)operand->value << (64 - bits)) >> (64 - bits));
    if (operand->kind == GS_PTX_NAME && !operand->value)
        return special_register(at, operand);
    if (operand->kind != GS_PTX_VARIABLE || operand->suffix)
        return (gs_proof_source){0};
    gs_proof_source address = gs_object_source(at, operand->variable, 0, operand->variable->size_bytes);
    address.constant = operand->value;
    return address;
}

gs_proof_source gs_truth_source(const gs_lowering *at, const gs_ptx_operand *operand)
{
    gs_ptx_operand plain = *operand;
    plain.prefix = 0;
    if (operand->kind == GS_PTX_INTEGER && !operand->prefix && operand->value >= -1 && operand->value <= 1)
        return gs_constant_source(operand->value != 0);
    if (gs_slot_of(at, &plain) == GS_NO_SLOT || operand->reg->bits != 1 || operand->prefix == '-')
        return (gs_proof_source){0};
    return (gs_proof_source){
        .kind = GS_FROM_SLOT, .is_negated = operand->prefix == '!', .index = gs_slot_of(at, &plain)};
}

gs_proof_source gs_guard_source(const gs_lowering *at, const gs_ptx_statement *statement)
{
    if (!statement->guard)
        return gs_constant_source(1);
    return gs_truth_source(
        at, &(gs_ptx_operand){GS_PTX_REGISTER, statement->guard_is_negated ? '!' : 0, .reg = statement->guard});
}

static void add_operation(gs_lowering *at, uint32_t result, gs_operation operation)
{
    operation.result = result;
    *GS_PUSH(at->arena, at->block->operations) = operation;
}

gs_proof_source gs_lower_step(gs_lowering *at, uint32_t result_bits, gs_operation operation)
{
    uint32_t slot = gs_new_slot(at, result_bits);
    add_operation(at, slot, operation);
    return gs_slot_source(slot);
}

void gs_lower_result(gs_lowering *at, uint32_t slot, gs_proof_source value)
{
    const gs_ptx_statement *statement = gs_lowered_statement(at);
    uint16_t bits = at->program->slot_bits.items[slot];
    if (bits == 1)
        add_operation(at, slot, (gs_operation){statement->guard ? GS_DO_FORGET : GS_DO_COPY_TRUTH, .a = value});
    else if (statement->guard)
        add_operation(at, slot,
                      (gs_operation){GS_DO_SELECT, bits, .a = value, .b = gs_slot_source(slot),
                                     .c = gs_guard_source(at, statement)});
    else
        add_operation(at, slot, (gs_operation){GS_DO_MOVE, bits, .a = value});
}

static void forget(const gs_ptx_operand *leaf, void *context)
{
    gs_lowering *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        add_operation(at, at->first_register + leaf->reg->index, (gs_operation){.action = GS_DO_FORGET});
}

void gs_forget_results(gs_lowering *at)
{
    const gs_ptx_operand *destination = gs_ptx_destination(gs_lowered_statement(at));
    if (destination)
        gs_ptx_each_leaf(destination, forget, at);
}
