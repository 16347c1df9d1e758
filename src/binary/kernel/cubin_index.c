#include "binary/kernel/cubin_index.h"

#include <string.h>

/* From sm_100, a cubin has a second copy of everything in a portable form, Mercury. */
enum { SHF_MERCURY = 0x10000000 };
enum { FIRST_ARCHITECTURE = 70 }; /* with instructions of 16 bytes */

static unsigned bank_of(const char *name)
{
    static const char prefix[] = ".nv.constant";
    if (!gs_has_prefix(name, prefix))
        return GS_NO_BANK;
    uint64_t bank = gs_span_decimal(
        (gs_span){.bytes = (const unsigned char *)name + strlen(prefix), .size = strlen(name) - strlen(prefix)});
    return bank < GS_NO_BANK ? (unsigned)bank : GS_NO_BANK;
}

static void read_sections(gs_arena *arena, gs_cubin_index *index)
{
    size_t count = index->cubin.elf.section_count;
    index->sections = GS_NEW(arena, gs_cubin_section, count + 1);
    for (size_t i = 0; i < count; i++) {
        index->sections[i].header = gs_elf_section_at(&index->cubin.elf, i);
        index->sections[i].bank = bank_of(index->sections[i].header.name);
    }
    for (size_t i = count; i-- > 1;) {
        gs_cubin_section *section = &index->sections[i];
        if (gs_section_is_code(section) || section->header.flags & SHF_MERCURY)
            continue;
        uint32_t parent = section->header.info < count ? section->header.info : 0;
        if (!gs_section_is_relocations(section) && !gs_section_is_code(&index->sections[parent]))
            parent = 0;
        section->next_sibling = index->sections[parent].first_child;
        index->sections[parent].first_child = (uint32_t)i;
    }
}

static gs_span module_section(const gs_cubin_index *index, uint32_t type)
{
    GS_EACH_CHILD (section, index, index->sections)
        if (section->header.type == type)
            return section->header.contents;
    return (gs_span){0};
}

static bool read_symbols(gs_arena *arena, gs_cubin_index *index, gs_problem *problem)
{
    gs_elf_symbols table = gs_elf_symbols_of(&index->cubin.elf);
    gs_span large_indices = module_section(index, SHT_SYMTAB_SHNDX);
    index->symbols.capacity = table.rest.size / sizeof(Elf64_Sym);
    index->symbols.items = GS_NEW(arena, gs_cubin_symbol, index->symbols.capacity + 1);
    Elf64_Sym raw;
    for (const char *name; (name = gs_elf_next_symbol(&table, &raw));) {
        uint64_t section =
            raw.st_shndx == SHN_XINDEX ? gs_span_number(large_indices, 4 * index->symbols.count, 4) : raw.st_shndx;
        if (section >= index->cubin.elf.section_count)
            return gs_fail(problem, "symbol %zu is in no section", index->symbols.count);
        index->symbols.items[index->symbols.count++] = (gs_cubin_symbol){.name = name,
                                                                         .value = raw.st_value,
                                                                         .size_bytes = raw.st_size,
                                                                         .section = (uint32_t)section,
                                                                         .info = raw.st_info,
                                                                         .other = raw.st_other};
    }
    return true;
}

static void link_symbols(gs_arena *arena, gs_cubin_index *index)
{
    gs_string_map variables = {0};
    for (uint32_t i = 1; i < index->symbols.count; i++) {
        gs_cubin_symbol *symbol = &index->symbols.items[i];
        gs_cubin_section *section = &index->sections[symbol->section];
        if (ELF64_ST_TYPE(symbol->info) == STT_SECTION || !symbol->name[0])
            continue;
        symbol->next_in_section = section->first_symbol;
        section->first_symbol = i;
        if (!symbol->section) {
            *GS_PUSH(arena, index->undefined) = i;
        } else if (!gs_section_is_code(section)) {
            gs_string_map_item *entry = gs_string_map_entry(arena, &variables, symbol->name, strlen(symbol->name));
            if (entry->value)
                symbol->shares_name = ((gs_cubin_symbol *)entry->value)->shares_name = true;
            entry->value = symbol;
        } else if (symbol->other & GS_STO_KERNEL && !strstr(symbol->name, GS_DEVICE_RUNTIME_UNIT)) {
            gs_string_map_item *entry =
                gs_string_map_entry(arena, &index->kernel_by_name, symbol->name, strlen(symbol->name));
            if (entry->value)
                symbol->shares_name = true;
            else
                *GS_PUSH(arena, index->kernels) = i;
            entry->value = symbol;
        }
    }
}

static bool read_module_attributes(gs_arena *arena, gs_cubin_index *index, gs_problem *problem)
{
    bool has_flag[UINT8_MAX + 1] = {0};
    gs_cursor section = {.rest = module_section(index, GS_SHT_NV_INFO)};
    for (gs_nv_attribute attribute; gs_nv_attribute_take(&section, &attribute);) {
        if (attribute.format != GS_NV_FORMAT_PAYLOAD) {
            if (!has_flag[attribute.id])
                *GS_PUSH(arena, index->flags) = attribute;
            has_flag[attribute.id] = true;
        } else if (attribute.payload.size == 8 && gs_nv_word(&attribute, 0) < index->symbols.count) {
            gs_cubin_symbol *symbol = &index->symbols.items[gs_nv_word(&attribute, 0)];
            gs_symbol_attribute *kept = GS_NEW(arena, gs_symbol_attribute, 1);
            *kept = (gs_symbol_attribute){attribute, symbol->attributes};
            symbol->attributes = kept;
        } else {
            return gs_fail(problem, "attribute 0x%x of the module is not known", attribute.id);
        }
    }
    return !section.overrun || gs_fail(problem, "byte %zu: an attribute is cut short", section.rest.position);
}

/* The graph is pairs of words. A pair that starts with 0 names the list that follows. */
static void read_call_graph(gs_cubin_index *index)
{
    const uint32_t indirect_callers = (uint32_t)-3;
    uint64_t list = 0;
    for (gs_cursor graph = {.rest = module_section(index, GS_SHT_NV_CALL_GRAPH)}; graph.rest.size >= 8;) {
        uint64_t caller = gs_take_number(&graph, 4);
        uint64_t other = gs_take_number(&graph, 4);
        if (caller == 0)
            list = other;
        else if (list == indirect_callers && caller < index->symbols.count)
            index->symbols.items[caller].calls_by_address = true;
    }
}

static bool read_index(gs_arena *arena, gs_span bytes, gs_cubin_index *index, gs_problem *problem)
{
    if (!gs_cubin_open(bytes, &index->cubin, problem))
        return false;
    if (gs_span_number(bytes, offsetof(Elf64_Ehdr, e_type), 2) != ET_EXEC)
        return gs_fail(problem, "it has not been linked");
    if (index->cubin.architecture < FIRST_ARCHITECTURE)
        return gs_fail(problem, "it is for sm_%u", index->cubin.architecture);
    read_sections(arena, index);
    if (!read_symbols(arena, index, problem) || !read_module_attributes(arena, index, problem))
        return false;
    link_symbols(arena, index);
    read_call_graph(index);
    /* A kernel can be checked without its lines. */
    gs_problem unused;
    if (!gs_line_table_read(arena, &index->cubin.elf, ".debug_line", &index->lines, &unused))
        index->lines.count = 0;
    if (!gs_line_table_read(arena, &index->cubin.elf, ".nv_debug_line_sass", &index->ptx_lines, &unused))
        index->ptx_lines.count = 0;
    return true;
}

gs_cubin_index *gs_cubin_index_read(gs_arena *arena, gs_span cubin, gs_problem *problem)
{
    gs_cubin_index *index = GS_NEW(arena, gs_cubin_index, 1);
    gs_problem cause;
    if (!read_index(arena, cubin, index, &cause))
        gs_fail_malformed(problem, cause.message);
    else if (gs_cubin_is_sanitized(&index->cubin))
        gs_fail(problem, "its machine code was built with -fdevice-sanitize");
    else
        return index;
    return NULL;
}

unsigned gs_cubin_architecture(const gs_cubin_index *cubin)
{
    return cubin->cubin.architecture;
}

const char *gs_cubin_kernel_name(const gs_cubin_index *cubin, size_t index)
{
    return index < cubin->kernels.count ? cubin->symbols.items[cubin->kernels.items[index]].name : NULL;
}
