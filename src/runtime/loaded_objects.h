/* loaded_objects.h: the dynamic symbols and relocations of the program and its libraries, as they lie in memory.
 * None of this waits for a thread that is running a library's constructors, as dlsym and dladdr would. */
#ifndef GS_RUNTIME_LOADED_OBJECTS_H
#define GS_RUNTIME_LOADED_OBJECTS_H
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

enum { GS_RELOCATION_TABLES = 2 };

/* Valid while the object stays loaded, as it does inside a callback of dl_iterate_phdr. */
typedef struct {
    const struct dl_phdr_info *info;
    uint64_t start, end;
    Elf64_Sym *symbols;
    size_t symbol_count;
    const char *names;
    struct {
        const Elf64_Rela *items;
        size_t count;
    } relocations[GS_RELOCATION_TABLES]; /* without the leading ones that name no symbol */
} gs_loaded_object;

gs_loaded_object gs_loaded_object_read(const struct dl_phdr_info *info);

static inline bool gs_defines_function(const Elf64_Sym *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

/* Changes an aligned word of the object, also in a page that is read-only. Returns false if the system forbids it. */
bool gs_loaded_object_store(const gs_loaded_object *object, uint64_t *word, uint64_t value);

/* Copies the name of the exported function that holds this address of the file at `path`. Leaves `name` alone if there
 * is none. Thread-safe. */
void gs_name_exported_function(const char *path, uint64_t address, char *name, size_t size);
#endif
