/* Reads an opcode's modifiers. What is left must be the name of a row, so an unknown modifier is never ignored. */
#include "device/opcodes.h"

#include <fenv.h>
#include <string.h>

#include "device/decode.h"

enum { MAX_OPCODE_BYTES = 256 };

/* Orderings, scopes and hints, which mean nothing where threads take turns and there is no cache. */
static const char *const idle_modifiers[] = {
    ".sync",     ".aligned", ".uni",  ".cta",     ".gpu",     ".sys",     ".gl",      ".sc", ".nc",
    ".volatile", ".weak",    ".ca",   ".cg",      ".cs",      ".lu",      ".cv",      ".wb", ".wt",
    ".approx",   ".full",    ".mmio", ".relaxed", ".acquire", ".release", ".acq_rel",
};

static const struct {
    const char *name;
    unsigned outcomes;
} comparisons[] = {
    {".eq", VM_EQUAL},
    {".ne", VM_LESS | VM_GREATER},
    {".lt", VM_LESS},
    {".le", VM_LESS | VM_EQUAL},
    {".gt", VM_GREATER},
    {".ge", VM_GREATER | VM_EQUAL},
    {".lo", VM_LESS},
    {".ls", VM_LESS | VM_EQUAL},
    {".hi", VM_GREATER},
    {".hs", VM_GREATER | VM_EQUAL},
    {".equ", VM_UNORDERED | VM_EQUAL},
    {".neu", VM_UNORDERED | VM_LESS | VM_GREATER},
    {".ltu", VM_UNORDERED | VM_LESS},
    {".leu", VM_UNORDERED | VM_LESS | VM_EQUAL},
    {".gtu", VM_UNORDERED | VM_GREATER},
    {".geu", VM_UNORDERED | VM_GREATER | VM_EQUAL},
    {".num", VM_LESS | VM_EQUAL | VM_GREATER},
    {".nan", VM_UNORDERED},
};

static const struct {
    const char *name, *to_integer;
    int mode;
} roundings[] = {
    {".rn", ".rni", FE_TONEAREST},
    {".rz", ".rzi", FE_TOWARDZERO},
    {".rm", ".rmi", FE_DOWNWARD},
    {".rp", ".rpi", FE_UPWARD},
};

static bool has_floats(const vm_instruction *instruction)
{
    return instruction->type.family == 'f' || instruction->source_type.family == 'f';
}

static bool is_known_type(const char *modifier)
{
    gs_ptx_type type = gs_ptx_type_named(modifier, strlen(modifier));
    if (type.family == 'f')
        return strcmp(modifier, ".f32") == 0 || strcmp(modifier, ".f64") == 0;
    return type.bits && type.bits <= 64;
}

static bool take_float_modifier(const char *modifier, vm_instruction *instruction)
{
    for (size_t i = 0; i < GS_COUNT_OF(roundings); i++) {
        bool to_integer = strcmp(modifier, roundings[i].to_integer) == 0;
        if (to_integer || strcmp(modifier, roundings[i].name) == 0) {
            instruction->rounding = roundings[i].mode;
            instruction->rounds_to_integer = to_integer;
            return true;
        }
    }
    if (strcmp(modifier, ".ftz") == 0)
        return instruction->flushes_subnormals = true;
    return strcmp(modifier, ".sat") == 0 && (instruction->saturates = true);
}

/* Returns false for a modifier that belongs to the name. */
static bool take_modifier(const char *name, const char *modifier, vm_instruction *instruction)
{
    gs_ptx_space space;
    if (gs_ptx_space_named(modifier, strlen(modifier), &space))
        return space != GS_PTX_CLUSTER;
    if (is_known_type(modifier) || gs_ptx_lanes_of(modifier) > 1)
        return true;
    for (size_t i = 0; i < GS_COUNT_OF(idle_modifiers); i++)
        if (strcmp(modifier, idle_modifiers[i]) == 0)
            return true;
    for (size_t i = 0; strcmp(name, "setp") == 0 && i < GS_COUNT_OF(comparisons); i++)
        if (strcmp(modifier, comparisons[i].name) == 0)
            return (instruction->comparison = comparisons[i].outcomes);
    return has_floats(instruction) && take_float_modifier(modifier, instruction);
}

static const vm_opcode *row_named(const char *name, bool tries_floats)
{
    const vm_opcode *const tables[] = {vm_float_opcodes,   vm_move_opcodes,    vm_integer_opcodes, vm_access_opcodes,
                                       vm_control_opcodes, vm_meeting_opcodes, vm_transfer_opcodes};
    for (size_t i = 0; i < GS_COUNT_OF(tables); i++) {
        if (tables[i] == (tries_floats ? vm_integer_opcodes : vm_float_opcodes))
            continue;
        for (const vm_opcode *row = tables[i]; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    }
    return NULL;
}

void vm_decode_opcode(const char *text, vm_instruction *instruction)
{
    instruction->type = gs_ptx_first_type(text);
    instruction->source_type = gs_ptx_last_type(text);
    instruction->space = gs_ptx_space_of(text);
    instruction->lanes = gs_ptx_lanes_of(text);
    instruction->rounding = FE_TONEAREST;

    char name[MAX_OPCODE_BYTES] = "";
    size_t kept = strcspn(text, ".");
    memcpy(name, text, kept);
    for (const char *part = text + kept; *part;) {
        char modifier[MAX_OPCODE_BYTES] = "";
        size_t length = 1 + strcspn(part + 1, ".");
        memcpy(modifier, part, length);
        if (!take_modifier(name, modifier, instruction)) {
            memcpy(name + kept, part, length);
            kept += length;
        }
        part += length;
    }
    instruction->opcode = row_named(name, has_floats(instruction));
    if (!instruction->opcode)
        instruction->unknown_part = text;
}
