#include "binary/kernel/kernel_code.h"

#include <stdlib.h>
#include <string.h>

#include "binary/kernel/kernel_parts.h"

/* From sm_90, shared addresses below this are the system's. A kernel's section, if it has one, includes them. */
enum { RESERVED_SHARED_BYTES = 1024, MAX_SHARED_BYTES = 1 << 24, MAX_REGISTERS = 255, MAX_INLINED_DEPTH = 64 };

static bool is_data(const gs_cubin_section *section)
{
    return section->header.flags & SHF_ALLOC;
}

static bool find_data(gs_arena *arena, gs_kernel_code *kernel, gs_kernel_parts *parts, gs_problem *problem)
{
    const gs_cubin_index *index = parts->index;
    GS_EACH_CHILD (section, index, index->sections)
        if (section->bank != GS_NO_BANK || gs_has_prefix(section->header.name, ".nv.shared.reserved"))
            *GS_PUSH(arena, parts->data) = (gs_kernel_data){.section = section, .is_modules = true};
    kernel->reserved_shared_bytes = kernel->architecture >= 90 ? RESERVED_SHARED_BYTES : 0;
    kernel->static_shared_bytes = kernel->reserved_shared_bytes;
    GS_EACH_CHILD (section, index, &index->sections[parts->symbol->section]) {
        if (!is_data(section))
            continue;
        *GS_PUSH(arena, parts->data) = (gs_kernel_data){.section = section};
        if (!gs_has_prefix(section->header.name, ".nv.shared."))
            continue;
        if (section->header.size_bytes > MAX_SHARED_BYTES)
            return gs_fail_malformed(problem, "its shared memory is larger than any GPU's");
        if (section->header.size_bytes > kernel->static_shared_bytes)
            kernel->static_shared_bytes = (uint32_t)section->header.size_bytes;
    }
    return true;
}

/* A function inside a kernel's section is named $KERNEL$FUNCTION. */
static const char *own_name(const char *name, const char *kernel)
{
    size_t length = strlen(kernel);
    return name[0] == '$' && strncmp(name + 1, kernel, length) == 0 && name[length + 1] == '$' ? name + length + 2
                                                                                               : name;
}

static int compare_functions(const void *a, const void *b)
{
    return gs_order_of(((const gs_code_function *)a)->offset, ((const gs_code_function *)b)->offset);
}

static void count_registers(gs_kernel_code *kernel, const gs_cubin_symbol *function)
{
    for (const gs_symbol_attribute *each = function->attributes; each; each = each->next)
        if (each->attribute.id == GS_NV_REGCOUNT && gs_nv_word(&each->attribute, 1) > kernel->registers)
            kernel->registers = gs_nv_word(&each->attribute, 1);
}

static bool find_functions(gs_arena *arena, gs_kernel_code *kernel, const gs_kernel_parts *parts, gs_problem *problem)
{
    *GS_PUSH(arena, kernel->functions) = (gs_code_function){.name = kernel->name};
    GS_EACH (const gs_code_piece, piece, parts->pieces) {
        GS_EACH_CHILD (child, parts->index, piece->section)
            if (piece->offset && child->bank != GS_NO_BANK && child->header.size_bytes)
                return gs_fail(problem, "a function that it calls has a constant bank of its own");
        GS_EACH_SYMBOL_IN (symbol, parts->index, piece->section) {
            if (ELF64_ST_TYPE(symbol->info) != STT_FUNC)
                continue;
            if (symbol->value >= piece->section->header.contents.size || symbol->value % GS_INSTRUCTION_SIZE)
                return gs_fail_malformed(problem, "a function starts at no instruction");
            uint32_t offset = piece->offset + (uint32_t)symbol->value;
            if (offset)
                *GS_PUSH(arena, kernel->functions) = (gs_code_function){own_name(symbol->name, kernel->name), offset};
            kernel->calls_original_code |= symbol->calls_by_address;
            count_registers(kernel, symbol);
        }
    }
    GS_SORT_BY(kernel->functions, compare_functions);
    return (kernel->registers && kernel->registers <= MAX_REGISTERS) ||
           gs_fail_malformed(problem, "it has no valid count of registers");
}

static gs_span join_code(gs_arena *arena, const gs_kernel_parts *parts)
{
    static const unsigned char nop[GS_INSTRUCTION_SIZE] = {0x18, 0x79, [13] = 0xc0, 0x0f};
    const gs_code_piece *last = &parts->pieces.items[parts->pieces.count - 1];
    if (last->offset == 0)
        return last->section->header.contents;
    size_t size = last->offset + last->section->header.contents.size;
    unsigned char *code = GS_NEW(arena, unsigned char, size);
    size_t end = 0;
    GS_EACH (const gs_code_piece, piece, parts->pieces) {
        for (; end < piece->offset; end += sizeof nop)
            memcpy(code + end, nop, sizeof nop);
        memcpy(code + end, piece->section->header.contents.bytes, piece->section->header.contents.size);
        end += piece->section->header.contents.size;
    }
    return (gs_span){.bytes = code, .size = size};
}

bool gs_kernel_code_read(gs_arena *arena, const gs_cubin_index *cubin, const char *name, gs_kernel_code *kernel,
                         gs_problem *problem)
{
    const gs_cubin_symbol *symbol = gs_string_map_get(&cubin->kernel_by_name, name, strlen(name));
    if (!symbol)
        return gs_fail(problem, "its module's machine code has no kernel of that name");
    if (symbol->shares_name)
        return gs_fail(problem, "its module's machine code has several kernels of that name");
    if (symbol->value)
        return gs_fail_malformed(problem, "it does not start its section");
    gs_kernel_parts *parts = GS_NEW(arena, gs_kernel_parts, 1);
    *parts = (gs_kernel_parts){.index = cubin, .symbol = symbol};
    *kernel = (gs_kernel_code){.name = symbol->name, .architecture = cubin->cubin.architecture, .parts = parts};
    if (!find_data(arena, kernel, parts, problem) || !gs_kernel_read_relocations(arena, kernel, parts, problem) ||
        !gs_kernel_read_attributes(arena, kernel, parts, problem) || !find_functions(arena, kernel, parts, problem))
        return false;
    kernel->code = join_code(arena, parts);
    return true;
}

static const char *copy_of(gs_arena *arena, const char *text)
{
    return text ? gs_arena_strndup(arena, text, strlen(text)) : NULL;
}

static const gs_source_position *position_at(const gs_kernel_parts *parts, const gs_line_table *table, uint32_t offset)
{
    const gs_code_piece *piece = &parts->pieces.items[parts->pieces.count - 1];
    while (piece->offset > offset)
        piece--;
    gs_code_address address = {(uint64_t)(piece->section - parts->index->sections), offset - piece->offset};
    const gs_code_stretch *stretch = gs_line_table_find(table, address);
    return stretch ? stretch->place : NULL;
}

uint32_t gs_kernel_code_ptx_line(const gs_kernel_code *kernel, uint32_t offset)
{
    const gs_source_position *place = position_at(kernel->parts, &kernel->parts->index->ptx_lines, offset);
    return place ? place->line : 0;
}

gs_device_stack gs_kernel_code_source(gs_arena *arena, const gs_kernel_code *kernel, uint32_t offset)
{
    const gs_code_function *function = &kernel->functions.items[kernel->functions.count - 1];
    while (function->offset > offset)
        function--;
    const gs_source_position *place = position_at(kernel->parts, &kernel->parts->index->lines, offset);
    place = place && place->file ? place : NULL;
    size_t depth = 1;
    for (const gs_source_position *inner = place; inner && inner->inlined_at && depth < MAX_INLINED_DEPTH;
         inner = inner->inlined_at)
        depth++;
    gs_source_frame *frames = GS_NEW(arena, gs_source_frame, depth);
    if (!place)
        frames->function = copy_of(arena, function->name);
    for (size_t i = 0; place && i < depth; i++, place = place->inlined_at)
        frames[i] =
            (gs_source_frame){.function = copy_of(arena, place->inlined_at ? place->inlined_function : function->name),
                              .file = copy_of(arena, place->file),
                              .line = place->line,
                              .column = place->column};
    return (gs_device_stack){frames, depth};
}
