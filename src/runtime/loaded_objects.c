#include "runtime/loaded_objects.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Returns 0 for an entry that is absent. */
static uint64_t dynamic_value(const Elf64_Dyn *entry, int64_t tag)
{
    while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has added the load bias to an address, unless the entries are read-only. */
static void *dynamic_table(const struct dl_phdr_info *info, const Elf64_Dyn *entries, int64_t tag)
{
    uint64_t address = dynamic_value(entries, tag);
    return (void *)(uintptr_t)(address && address < info->dlpi_addr ? address + info->dlpi_addr : address);
}

/* A GNU hash table does not state the count. The last symbol ends the chain of the highest bucket. */
static size_t count_hashed_symbols(const uint32_t *table)
{
    enum { BUCKET_COUNT, FIRST_SYMBOL, FILTER_WORDS, HEADER_WORDS = 4 };
    const uint32_t *buckets = table + HEADER_WORDS + (size_t)2 * table[FILTER_WORDS];
    const uint32_t *chains = buckets + table[BUCKET_COUNT];
    size_t last = 0;
    for (size_t i = 0; i < table[BUCKET_COUNT]; i++)
        last = buckets[i] > last ? buckets[i] : last;
    if (!last)
        return 0;
    while (!(chains[last - table[FIRST_SYMBOL]] & 1))
        last++;
    return last + 1;
}

gs_loaded_object gs_loaded_object_read(const struct dl_phdr_info *info)
{
    gs_loaded_object object = {.info = info, .start = UINT64_MAX};
    const Elf64_Dyn *entries = NULL;
    for (const Elf64_Phdr *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; header++) {
        uint64_t start = info->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_DYNAMIC)
            entries = (const Elf64_Dyn *)(uintptr_t)start;
        if (header->p_type == PT_LOAD) {
            object.start = start < object.start ? start : object.start;
            object.end = start + header->p_memsz;
        }
    }
    const uint32_t *gnu_hash = dynamic_table(info, entries, DT_GNU_HASH);
    const uint32_t *hash = dynamic_table(info, entries, DT_HASH);
    object.symbols = dynamic_table(info, entries, DT_SYMTAB);
    object.names = dynamic_table(info, entries, DT_STRTAB);
    object.symbol_count = hash ? hash[1] : gnu_hash ? count_hashed_symbols(gnu_hash) : 0;

    const Elf64_Rela *data = dynamic_table(info, entries, DT_RELA);
    size_t relative = dynamic_value(entries, DT_RELACOUNT);
    object.relocations[0].items = data ? data + relative : NULL;
    object.relocations[0].count = dynamic_value(entries, DT_RELASZ) / sizeof *data - relative;
    object.relocations[1].items = dynamic_table(info, entries, DT_JMPREL);
    object.relocations[1].count = dynamic_value(entries, DT_PLTRELSZ) / sizeof *data;
    return object;
}

/* The loader protects only the whole pages of the part that is read-only after relocation. */
static int protection_at(const struct dl_phdr_info *info, uint64_t address, uint64_t page_mask)
{
    int protection = PROT_NONE;
    for (const Elf64_Phdr *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; header++) {
        uint64_t start = info->dlpi_addr + header->p_vaddr;
        uint64_t end = start + header->p_memsz;
        if (header->p_type == PT_GNU_RELRO && address >= (start & page_mask) && address < (end & page_mask))
            return PROT_READ;
        if (header->p_type == PT_LOAD && address >= start && address < end)
            protection =
                PROT_READ | (header->p_flags & PF_W ? PROT_WRITE : 0) | (header->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

bool gs_loaded_object_store(const gs_loaded_object *object, uint64_t *word, uint64_t value)
{
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    void *page = (void *)((uintptr_t)word & ~(page_bytes - 1));
    int protection = protection_at(object->info, (uintptr_t)word, ~(page_bytes - 1));
    bool is_protected = !(protection & PROT_WRITE);
    if (protection == PROT_NONE || (is_protected && mprotect(page, page_bytes, protection | PROT_WRITE) != 0))
        return false;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect(page, page_bytes, protection);
    return true;
}

typedef struct {
    const char *path;
    uint64_t address;
    char *name;
    size_t size;
} name_search;

static int name_in_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const name_search *search = context;
    if (strcmp(basename(info->dlpi_name), basename(search->path)) != 0)
        return 0;
    gs_loaded_object object = gs_loaded_object_read(info);
    for (const Elf64_Sym *symbol = object.symbols; symbol < object.symbols + object.symbol_count; symbol++)
        if (gs_defines_function(symbol) && search->address - symbol->st_value < symbol->st_size)
            return snprintf(search->name, search->size, "%s", object.names + symbol->st_name);
    return 0;
}

void gs_name_exported_function(const char *path, uint64_t address, char *name, size_t size)
{
    dl_iterate_phdr(name_in_object, &(name_search){path, address, name, size});
}
