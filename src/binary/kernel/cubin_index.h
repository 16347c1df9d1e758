/* cubin_index.h: a cubin's sections and symbols, linked to the function that each belongs to. Private to this folder.
 */
#ifndef GS_BINARY_KERNEL_CUBIN_INDEX_H
#define GS_BINARY_KERNEL_CUBIN_INDEX_H
#include "base/string_map.h"
#include "binary/cubin.h"
#include "binary/kernel/kernel_code.h"
#include "binary/kernel/nv_info.h"
#include "binary/line_table.h"

/* The linker puts this into the names of the private kernels and functions of NVIDIA's libcudadevrt. */
#define GS_DEVICE_RUNTIME_UNIT "_cuda_device_runtime_cu_"

enum { GS_PARAMETER_BANK = 0, GS_NO_BANK = 32 };
enum { GS_STO_MANAGED = 0x04, GS_STO_KERNEL = 0x10 };

typedef struct gs_symbol_attribute {
    gs_nv_attribute attribute; /* the symbol's index, and a value */
    const struct gs_symbol_attribute *next;
} gs_symbol_attribute;

/* In these two, lists are chained by index and end at 0. */
typedef struct {
    const char *name;
    uint64_t value, size_bytes;
    uint32_t section, next_in_section;
    uint8_t info, other;
    bool shares_name;      /* with another variable, as the local ones of linked units can */
    bool calls_by_address; /* it is a function with a call through an absolute address */
    const gs_symbol_attribute *attributes;
} gs_cubin_symbol;

typedef struct {
    gs_elf_section header;
    unsigned bank; /* or GS_NO_BANK */
    uint32_t first_symbol;
    /* A section's children are its relocations, and for code also its attributes, banks and shared memory.
     * Those of section 0 belong to the whole module. */
    uint32_t first_child, next_sibling;
} gs_cubin_section;

struct gs_cubin_index {
    gs_cubin cubin;
    gs_cubin_section *sections;
    GS_VECTOR(gs_cubin_symbol) symbols;
    GS_VECTOR(uint32_t) kernels, undefined; /* symbols */
    gs_string_map kernel_by_name;
    GS_VECTOR(gs_nv_attribute) flags; /* the module's attributes that name no symbol, once each */
    gs_line_table lines, ptx_lines;
};

static inline bool gs_section_is_code(const gs_cubin_section *section)
{
    return section->header.flags & SHF_EXECINSTR;
}

static inline bool gs_section_is_relocations(const gs_cubin_section *section)
{
    return section->header.type == SHT_REL || section->header.type == SHT_RELA;
}

static inline bool gs_has_prefix(const char *text, const char *prefix)
{
    return __builtin_strncmp(text, prefix, __builtin_strlen(prefix)) == 0;
}

static inline bool gs_fail_malformed(gs_problem *problem, const char *what)
{
    return gs_fail(problem, "its machine code cannot be read: %s", what);
}

#define GS_EACH_CHILD(child, index, parent)                                                                            \
    for (const gs_cubin_section *child = &(index)->sections[(parent)->first_child]; child != (index)->sections;        \
         child = &(index)->sections[child->next_sibling])
#define GS_EACH_SYMBOL_IN(symbol, index, section)                                                                      \
    for (const gs_cubin_symbol *symbol = &(index)->symbols.items[(section)->first_symbol];                             \
         symbol != (index)->symbols.items; symbol = &(index)->symbols.items[symbol->next_in_section])
#endif
