/* From the PTX manual, version 9.1. */
#include "ptx/memory_operands.h"

#include <stdlib.h>
#include <string.h>

enum {
    BARRIER_BYTES = 8,
    BULK_UNIT_BYTES = 16,
    MATRIX_ROW_BYTES = 16,
    BOX_ALIGNMENT = 128,
    TENSOR_MAP_BYTES = 128,
    LONGEST_SIDE = 128,
};

typedef struct {
    const gs_ptx_statement *statement;
    gs_ptx_memory_operand *accesses;
    size_t count;
} survey;

static bool has(const survey *at, const char *modifier)
{
    return gs_ptx_has_modifier(at->statement->text, modifier);
}

static const gs_ptx_operand *operand(const survey *at, size_t position)
{
    return gs_ptx_operand_at(at->statement, position);
}

/* A copy names its destination's space, and then its source's. */
static gs_ptx_space space_of_side(const survey *at, size_t side)
{
    gs_ptx_space space = GS_PTX_GENERIC;
    for (const char *part = strchr(at->statement->text, '.'); part; part = strchr(part + 1, '.'))
        if (gs_ptx_space_named(part, 1 + strcspn(part + 1, "."), &space) && !side--)
            return space;
    return GS_PTX_GENERIC;
}

static gs_ptx_memory_operand *add(survey *at, gs_ptx_memory_operand_kind kind, size_t position, gs_access access,
                                  uint32_t size_bytes)
{
    at->accesses[at->count] = (gs_ptx_memory_operand){.kind = kind,
                                                      .position = position,
                                                      .space = space_of_side(at, 0),
                                                      .access = access,
                                                      .alignment_bytes = size_bytes,
                                                      .size_bytes = size_bytes};
    return &at->accesses[at->count++];
}

static gs_ptx_memory_operand *add_source(survey *at, gs_ptx_memory_operand_kind kind, uint32_t size_bytes)
{
    gs_ptx_memory_operand *source = add(at, kind, 1, GS_ACCESS_READ, size_bytes);
    source->space = space_of_side(at, 1);
    return source;
}

void gs_ptx_fix_count(gs_ptx_memory_operand *access, uint32_t count)
{
    access->size_bytes += (uint64_t)count * access->bits_per_count / 8;
    access->stride = count;
    access->count = NULL;
}

static bool take_count(gs_ptx_memory_operand *access, const gs_ptx_operand *count, uint32_t bits_per_count)
{
    access->bits_per_count = bits_per_count;
    if (count->kind == GS_PTX_INTEGER) {
        gs_ptx_fix_count(access, (uint32_t)count->value);
        return true;
    }
    if (!gs_ptx_is_plain_register(count) || count->reg->bits < 32 || count->reg->bits > 64)
        return false;
    access->count = count->reg;
    return true;
}

static bool take_size(gs_ptx_memory_operand *access, const gs_ptx_operand *size)
{
    access->size_bytes = 0;
    return take_count(access, size, 8);
}

static bool add_completion(survey *at, size_t position)
{
    if (has(at, ".mbarrier::complete_tx::bytes"))
        add(at, GS_OPERAND_BARRIER, position, GS_ACCESS_ATOMIC, BARRIER_BYTES);
    return true;
}

static gs_access update_of(const survey *at)
{
    return has(at, ".reduce") || at->statement->text[0] == 'r' ? GS_ACCESS_ATOMIC : GS_ACCESS_WRITE;
}

static bool small_copy(survey *at)
{
    const gs_ptx_operand *size = operand(at, 2);
    if (size->kind != GS_PTX_INTEGER || (size->value != 4 && size->value != 8 && size->value != 16))
        return false;
    add(at, GS_OPERAND_PIECE, 0, GS_ACCESS_WRITE, (uint32_t)size->value);
    gs_ptx_memory_operand *source = add_source(at, GS_OPERAND_PIECE, (uint32_t)size->value);
    if (at->statement->operand_count - has(at, ".L2::cache_hint") < 4)
        return true;
    const gs_ptx_operand *fourth = operand(at, 3);
    if (fourth->kind != GS_PTX_REGISTER || fourth->reg->bits != 1)
        return take_size(source, fourth);
    source->is_spared = fourth;
    return true;
}

static bool tensor_copy(survey *at)
{
    bool loads = space_of_side(at, 0) != GS_PTX_GLOBAL;
    gs_ptx_memory_operand *box = loads ? add(at, GS_OPERAND_BOX, 0, GS_ACCESS_WRITE, BULK_UNIT_BYTES)
                                       : add_source(at, GS_OPERAND_BOX, BULK_UNIT_BYTES);
    box->alignment_bytes = BOX_ALIGNMENT;
    return add_completion(at, 2);
}

static bool bulk_copy(survey *at)
{
    if (has(at, ".tensor"))
        return tensor_copy(at);
    return !has(at, ".ignore_oob") && !has(at, ".cp_mask") &&
           take_size(add(at, GS_OPERAND_RANGE, 0, update_of(at), BULK_UNIT_BYTES), operand(at, 2)) &&
           take_size(add_source(at, GS_OPERAND_RANGE, BULK_UNIT_BYTES), operand(at, 2)) && add_completion(at, 3);
}

static bool bulk_fill(survey *at)
{
    return take_size(add(at, GS_OPERAND_RANGE, 0, GS_ACCESS_WRITE, sizeof(uint64_t)), operand(at, 1));
}

static bool remote_update(survey *at)
{
    const char *opcode = at->statement->text;
    uint32_t size_bytes = gs_ptx_last_type(opcode).bits / 8 * gs_ptx_lanes_of(opcode);
    add(at, GS_OPERAND_RANGE, 0, update_of(at), size_bytes);
    if (at->statement->operand_count > 2)
        add(at, GS_OPERAND_BARRIER, 2, GS_ACCESS_ATOMIC, BARRIER_BYTES);
    return size_bytes;
}

static bool barrier(survey *at)
{
    gs_access access = has(at, ".init") || has(at, ".inval") ? GS_ACCESS_WRITE : GS_ACCESS_ATOMIC;
    if (has(at, ".test_wait") || has(at, ".try_wait"))
        access = GS_ACCESS_READ;
    add(at, GS_OPERAND_BARRIER, operand(at, 0)->kind != GS_PTX_ADDRESS, access, BARRIER_BYTES);
    return true;
}

static bool matrix_rows(survey *at)
{
    bool stores = at->statement->facts->has_no_result;
    uint32_t matrices = has(at, ".x4") ? 4 : 1 + has(at, ".x2");
    uint32_t lanes = matrices * (has(at, ".m16n16") ? 16 : 8);
    add(at, GS_OPERAND_ROW, !stores, stores ? GS_ACCESS_WRITE : GS_ACCESS_READ, MATRIX_ROW_BYTES)->lanes = lanes % 32;
    return true;
}

static uint32_t element_bits(const survey *at)
{
    if (has(at, ".s4") || has(at, ".u4"))
        return 4;
    return has(at, ".b1") ? 1 : gs_ptx_last_type(at->statement->text).bits;
}

/* Reads ".m16n16k8" into three numbers. */
static bool read_shape(const char *opcode, uint32_t *sides)
{
    const char *text = strstr(opcode, ".m");
    for (size_t i = 0; text && i < 3; i++) {
        char *end;
        text += !i;
        if (*text != "mnk"[i])
            return false;
        unsigned long side = strtoul(text + 1, &end, 10);
        sides[i] = (uint32_t)side;
        text = side && side <= LONGEST_SIDE ? end : NULL;
    }
    return text;
}

static bool whole_matrix(survey *at)
{
    enum { M, N, K };
    uint32_t sides[3];
    uint32_t bits = element_bits(at);
    if (!bits || !read_shape(at->statement->text, sides))
        return false;
    uint32_t height = sides[has(at, ".b") ? K : M];
    uint32_t width = sides[has(at, ".a") ? K : N];
    uint32_t rows = has(at, ".col") ? width : height;
    uint32_t row_elements = has(at, ".col") ? height : width;
    bool stores = at->statement->facts->has_no_result;
    gs_ptx_memory_operand *matrix =
        add(at, GS_OPERAND_MATRIX, !stores, stores ? GS_ACCESS_WRITE : GS_ACCESS_READ, row_elements * bits / 8);
    matrix->row_bytes = (uint32_t)matrix->size_bytes;
    /* The manual asks for more, but NVIDIA's own programs do with less. */
    matrix->alignment_bytes = bits == 64 ? 8 : 4;
    gs_ptx_operand usual = {.kind = GS_PTX_INTEGER, .value = row_elements};
    const gs_ptx_operand *stride = at->statement->operand_count > 2 ? operand(at, 2) : &usual;
    return take_count(matrix, stride, (rows - 1) * bits) && (!matrix->count || matrix->count->bits == 32);
}

static bool cache_line(survey *at)
{
    return take_size(add(at, GS_OPERAND_RANGE, 0, GS_ACCESS_WRITE, 128), operand(at, 1));
}

static bool tensor_map_field(survey *at)
{
    add(at, GS_OPERAND_RANGE, 0, GS_ACCESS_WRITE, TENSOR_MAP_BYTES)->alignment_bytes = 1;
    return true;
}

static bool tensor_map_copy(survey *at)
{
    add(at, GS_OPERAND_RANGE, 0, GS_ACCESS_WRITE, TENSOR_MAP_BYTES)->alignment_bytes = 1;
    add_source(at, GS_OPERAND_RANGE, TENSOR_MAP_BYTES)->alignment_bytes = 1;
    return has(at, ".cp_fenceproxy");
}

/* By the names in facts.c. */
static const struct {
    const char *name;
    bool (*survey)(survey *at);
} surveyors[] = {
    {"cp.async", small_copy},
    {"cp.async.bulk", bulk_copy},
    {"cp.reduce.async.bulk", bulk_copy},
    {"cp.async.mbarrier", barrier},
    {"mbarrier", barrier},
    {"st.bulk", bulk_fill},
    {"st.async", remote_update},
    {"red.async", remote_update},
    {"ldmatrix", matrix_rows},
    {"stmatrix", matrix_rows},
    {"wmma.load", whole_matrix},
    {"wmma.store", whole_matrix},
    {"discard", cache_line},
    {"tensormap.replace", tensor_map_field},
    {"tensormap", tensor_map_copy},
};

size_t gs_ptx_memory_operands_of(const gs_ptx_statement *statement,
                                 gs_ptx_memory_operand accesses[GS_PTX_MAX_MEMORY_OPERANDS])
{
    if (gs_ptx_operation_of(statement) != GS_PTX_SPECIAL_ACCESS)
        return 0;
    survey at = {statement, accesses, 0};
    for (size_t i = 0; i < GS_COUNT_OF(surveyors); i++)
        if (strcmp(surveyors[i].name, statement->facts->name) == 0 && !surveyors[i].survey(&at))
            return 0;
    for (size_t i = 0; i < at.count; i++)
        if (operand(&at, accesses[i].position)->kind != GS_PTX_ADDRESS)
            return 0;
    return at.count;
}
