#include "ptx/facts.h"

#include <string.h>

#include "base/arena.h"

/* The first match wins, so a longer name stands before its prefix. */
static const gs_ptx_facts instructions[] = {
    {"ld", GS_PTX_LOAD, false},
    {"st.async", GS_PTX_SPECIAL_ACCESS, true},
    {"st.bulk", GS_PTX_SPECIAL_ACCESS, true},
    {"st", GS_PTX_STORE, true},
    {"mov", GS_PTX_MOV, false},
    {"add", GS_PTX_ADD, false},
    {"mul", GS_PTX_MUL, false},
    {"fma", GS_PTX_ARITHMETIC, false},
    {"setp", GS_PTX_SETP, false},
    {"bra", GS_PTX_BRANCH, true},
    {"cvt", GS_PTX_CVT, false},
    {"cvta", GS_PTX_CVTA, false},
    {"sub", GS_PTX_SUB, false},
    {"mad", GS_PTX_MAD, false},
    {"selp", GS_PTX_SELP, false},
    {"and", GS_PTX_AND, false},
    {"or", GS_PTX_OR, false},
    {"xor", GS_PTX_XOR, false},
    {"shl", GS_PTX_SHL, false},
    {"shr", GS_PTX_SHR, false},
    {"neg", GS_PTX_NEG, false},
    {"not", GS_PTX_NOT, false},
    {"rem", GS_PTX_REM, false},
    {"min", GS_PTX_MIN, false},
    {"max", GS_PTX_MAX, false},
    {"abs", GS_PTX_ARITHMETIC, false},
    {"div", GS_PTX_ARITHMETIC, false},
    {"bfe", GS_PTX_ARITHMETIC, false},
    {"mul24", GS_PTX_ARITHMETIC, false},
    {"popc", GS_PTX_ARITHMETIC, false},
    {"clz", GS_PTX_ARITHMETIC, false},
    {"bfind", GS_PTX_ARITHMETIC, false},
    {"isspacep", GS_PTX_ISSPACEP, false},
    {"mapa", GS_PTX_MAPA, false},
    {"ldu", GS_PTX_LOAD, false},
    {"atom", GS_PTX_ATOMIC, false},
    {"red.async", GS_PTX_SPECIAL_ACCESS, true},
    {"red", GS_PTX_ATOMIC, true},
    {"brx", GS_PTX_INDEXED_BRANCH, true},
    {"call", GS_PTX_CALL, false},
    {"ret", GS_PTX_RETURN, true},
    {"exit", GS_PTX_EXIT, true},
    {"trap", GS_PTX_TRAP, true},
    {"brkpt", GS_PTX_OTHER, true},
    {"bar.red", GS_PTX_OTHER, false},
    {"bar.cta.red", GS_PTX_OTHER, false},
    {"bar", GS_PTX_OTHER, true},
    {"barrier.red", GS_PTX_OTHER, false},
    {"barrier.cta.red", GS_PTX_OTHER, false},
    {"barrier", GS_PTX_OTHER, true},
    {"nanosleep", GS_PTX_OTHER, true},
    {"stackrestore", GS_PTX_OTHER, true},
    {"tcgen05.dealloc", GS_PTX_OTHER, true},
    {"prefetch", GS_PTX_HINT, true},
    {"prefetchu", GS_PTX_HINT, true},
    {"cp.async.bulk.prefetch", GS_PTX_HINT, true},
    {"applypriority", GS_PTX_HINT, true},
    {"createpolicy", GS_PTX_HINT, false},
    {"fence", GS_PTX_HINT, true},
    {"txq", GS_PTX_HINT, false},
    {"suq", GS_PTX_HINT, false},
    {"cp.async.bulk", GS_PTX_SPECIAL_ACCESS, true},
    {"cp.async.mbarrier", GS_PTX_SPECIAL_ACCESS, true},
    {"cp.async", GS_PTX_SPECIAL_ACCESS, true},
    {"cp.reduce.async.bulk", GS_PTX_SPECIAL_ACCESS, true},
    {"wmma.load", GS_PTX_SPECIAL_ACCESS, false},
    {"wmma.store", GS_PTX_SPECIAL_ACCESS, true},
    {"wgmma.mma_async", GS_PTX_SPECIAL_ACCESS, false},
    {"ldmatrix", GS_PTX_SPECIAL_ACCESS, false},
    {"stmatrix", GS_PTX_SPECIAL_ACCESS, true},
    {"mbarrier", GS_PTX_SPECIAL_ACCESS, false},
    {"multimem", GS_PTX_SPECIAL_ACCESS, false},
    {"tensormap.replace", GS_PTX_SPECIAL_ACCESS, true},
    {"tensormap", GS_PTX_SPECIAL_ACCESS, true},
    {"clusterlaunchcontrol", GS_PTX_SPECIAL_ACCESS, false},
    {"tcgen05", GS_PTX_SPECIAL_ACCESS, false},
    {"discard", GS_PTX_SPECIAL_ACCESS, true},
    {"tex", GS_PTX_SPECIAL_ACCESS, false},
    {"tld4", GS_PTX_SPECIAL_ACCESS, false},
    {"suld", GS_PTX_SPECIAL_ACCESS, false},
    {"sust", GS_PTX_SPECIAL_ACCESS, true},
    {"sured", GS_PTX_SPECIAL_ACCESS, true},
};

static const struct {
    const char *name;
    gs_ptx_type type;
} types[] = {
    {".b32", {32, 'b'}},  {".u32", {32, 'u'}},   {".s32", {32, 's'}},   {".f32", {32, 'f'}},    {".b64", {64, 'b'}},
    {".u64", {64, 'u'}},  {".s64", {64, 's'}},   {".f64", {64, 'f'}},   {".pred", {1, 'p'}},    {".b16", {16, 'b'}},
    {".u16", {16, 'u'}},  {".s16", {16, 's'}},   {".b8", {8, 'b'}},     {".u8", {8, 'u'}},      {".s8", {8, 's'}},
    {".f16", {16, 'f'}},  {".bf16", {16, 'f'}},  {".f16x2", {32, 'f'}}, {".bf16x2", {32, 'f'}}, {".f32x2", {64, 'f'}},
    {".tf32", {32, 'f'}}, {".b128", {128, 'b'}},
};

static const struct {
    const char *name;
    gs_ptx_space space;
} spaces[] = {
    {".global", GS_PTX_GLOBAL},
    {".shared", GS_PTX_SHARED},
    {".shared::cta", GS_PTX_SHARED},
    {".shared::cluster", GS_PTX_CLUSTER},
    {".local", GS_PTX_LOCAL},
    {".const", GS_PTX_CONST},
    {".param", GS_PTX_PARAM},
    {".param::entry", GS_PTX_PARAM},
    {".param::func", GS_PTX_PARAM},
    {".reg", GS_PTX_REG},
    {".tex", GS_PTX_TEX},
};

static bool is_named(const char *known, const char *name, size_t length)
{
    size_t same = 0;
    while (same < length && known[same] && known[same] == name[same])
        same++;
    return same == length && !known[same];
}

/* Steps `part` and `length` to an opcode's next modifier. They start as the opcode and 0. */
static bool next_modifier(const char **part, size_t *length)
{
    *part = strchr(*part + *length, '.');
    if (!*part)
        return false;
    *length = 1 + strcspn(*part + 1, ".");
    return true;
}

const gs_ptx_facts *gs_ptx_facts_of(const char *opcode)
{
    static const gs_ptx_facts unknown = {NULL, GS_PTX_OTHER, false};
    for (size_t i = 0; i < GS_COUNT_OF(instructions); i++) {
        const char *name = instructions[i].name;
        if (name[0] != opcode[0])
            continue;
        size_t length = strlen(name);
        if (strncmp(name, opcode, length) == 0 && (opcode[length] == '.' || !opcode[length]))
            return &instructions[i];
    }
    return &unknown;
}

gs_ptx_type gs_ptx_type_named(const char *name, size_t length)
{
    for (size_t i = 0; i < GS_COUNT_OF(types); i++)
        if (is_named(types[i].name, name, length))
            return types[i].type;
    return (gs_ptx_type){0};
}

bool gs_ptx_space_named(const char *name, size_t length, gs_ptx_space *space)
{
    for (size_t i = 0; i < GS_COUNT_OF(spaces); i++)
        if (is_named(spaces[i].name, name, length)) {
            *space = spaces[i].space;
            return true;
        }
    return false;
}

const char *gs_ptx_space_name(gs_ptx_space space)
{
    for (size_t i = 0; i < GS_COUNT_OF(spaces); i++)
        if (spaces[i].space == space)
            return spaces[i].name;
    return "";
}

bool gs_ptx_has_modifier(const char *opcode, const char *modifier)
{
    for (size_t length = 0; next_modifier(&opcode, &length);)
        if (is_named(modifier, opcode, length))
            return true;
    return false;
}

gs_ptx_type gs_ptx_first_type(const char *opcode)
{
    gs_ptx_type type = {0};
    for (size_t length = 0; !type.bits && next_modifier(&opcode, &length);)
        type = gs_ptx_type_named(opcode, length);
    return type;
}

gs_ptx_type gs_ptx_last_type(const char *opcode)
{
    gs_ptx_type type = {0};
    size_t end = strlen(opcode);
    for (const char *part; !type.bits && (part = memrchr(opcode, '.', end)); end = (size_t)(part - opcode))
        type = gs_ptx_type_named(part, (size_t)(opcode + end - part));
    return type;
}

gs_ptx_space gs_ptx_space_of(const char *opcode)
{
    gs_ptx_space space = GS_PTX_GENERIC;
    for (size_t length = 0; next_modifier(&opcode, &length);)
        if (gs_ptx_space_named(opcode, length, &space))
            break;
    return space;
}

uint32_t gs_ptx_lanes_of(const char *opcode)
{
    if (gs_ptx_has_modifier(opcode, ".v2"))
        return 2;
    if (gs_ptx_has_modifier(opcode, ".v4"))
        return 4;
    return gs_ptx_has_modifier(opcode, ".v8") ? 8 : 1;
}
