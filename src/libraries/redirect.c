#include "libraries/redirect.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "events/sender.h"
#include "libraries/stubs.h"
#include "rules/vendor_libraries.h"
#include "runtime/loaded_objects.h"

enum { MAX_COPIES = 64 };

/* A file keeps its stubs when it is unloaded, and has them again when it comes back. */
typedef struct {
    gs_loaded_library loaded;
    uint64_t path_hash;
    size_t first_stub, stub_count;
    uint64_t start, end;
} copy;

/* All of this is guarded by the lock that dl_iterate_phdr holds. */
static copy copies[MAX_COPIES];
static size_t copy_count, used_stubs;
static struct {
    unsigned long long loads, unloads;
    size_t objects;
} seen;

const gs_bound_call *gs_redirected_call(const void *address)
{
    uintptr_t offset = (uintptr_t)address - (uintptr_t)gs_stubs;
    return offset < sizeof gs_stubs ? &gs_bound_calls[offset / GS_STUB_BYTES] : NULL;
}

static uint64_t hash_of(const char *name)
{
    return gs_hash_bytes(name, strlen(name)) | 1;
}

/* Returns NULL if there is no room for it. */
static copy *copy_of(const char *path, const gs_library *library)
{
    for (size_t i = 0; i < copy_count; i++)
        if (copies[i].path_hash == hash_of(path))
            return &copies[i];
    size_t count = gs_list_calls(library, NULL);
    if (copy_count == MAX_COPIES || count > GS_STUB_COUNT - used_stubs)
        return NULL;
    copy *added = &copies[copy_count++];
    *added = (copy){.loaded.library = library, .path_hash = hash_of(path), .first_stub = used_stubs};
    added->stub_count = gs_list_calls(library, &gs_bound_calls[used_stubs]);
    used_stubs += count;
    return added;
}

static Elf64_Sym *find_symbol(const gs_loaded_object *object, const gs_map *symbols, const char *name)
{
    Elf64_Sym *symbol = name ? gs_map_get(symbols, hash_of(name)) : NULL;
    return symbol && strcmp(object->names + symbol->st_name, name) == 0 ? symbol : NULL;
}

static gs_any_function real_function(const gs_loaded_object *object, const Elf64_Sym *symbol)
{
    const void *address = symbol ? (const void *)(uintptr_t)(object->info->dlpi_addr + symbol->st_value) : NULL;
    return gs_redirected_call(address) ? gs_redirected_call(address)->real : (gs_any_function)address;
}

/* Returns whether any symbol has changed. A call that stays as it was gets named in the summary when it launches. */
static bool redirect_symbols(const gs_loaded_object *object, copy *library)
{
    gs_map symbols = {0};
    for (Elf64_Sym *symbol = object->symbols; symbol < object->symbols + object->symbol_count; symbol++)
        if (gs_defines_function(symbol))
            gs_map_put(&symbols, hash_of(object->names + symbol->st_name), symbol);
    for (size_t i = 0; i < GS_MAX_GETTERS; i++)
        library->loaded.getters[i] =
            real_function(object, find_symbol(object, &symbols, library->loaded.library->getters[i]));
    bool has_changed = false;
    for (size_t i = library->first_stub; i < library->first_stub + library->stub_count; i++) {
        gs_bound_call *call = &gs_bound_calls[i];
        Elf64_Sym *symbol = find_symbol(object, &symbols, call->name);
        uint64_t stub = (uintptr_t)gs_stubs[i] - object->info->dlpi_addr;
        if (symbol && symbol->st_value == stub)
            continue;
        call->home = &library->loaded;
        call->real = real_function(object, symbol);
        has_changed |= symbol && gs_loaded_object_store(object, &symbol->st_value, stub);
    }
    gs_map_release(&symbols);
    library->start = object->start;
    library->end = object->end;
    return has_changed;
}

static void rebind_word(const gs_loaded_object *object, const copy *library, uint64_t *word)
{
    uint64_t function = *word;
    if (function < library->start || function >= library->end)
        return;
    for (size_t i = library->first_stub; i < library->first_stub + library->stub_count; i++) {
        if ((uintptr_t)gs_bound_calls[i].real == function) {
            gs_loaded_object_store(object, word, (uintptr_t)gs_stubs[i]);
            return;
        }
    }
}

/* References that the loader did not leave for their first use hold the real function's address. */
static int rebind_object(struct dl_phdr_info *info, size_t size, void *library)
{
    (void)size;
    gs_loaded_object object = gs_loaded_object_read(info);
    for (size_t table = 0; table < GS_RELOCATION_TABLES; table++) {
        for (size_t i = 0; i < object.relocations[table].count; i++) {
            const Elf64_Rela *relocation = &object.relocations[table].items[i];
            if (ELF64_R_SYM(relocation->r_info) && relocation->r_offset % sizeof(uint64_t) == 0)
                rebind_word(&object, library, (uint64_t *)(uintptr_t)(info->dlpi_addr + relocation->r_offset));
        }
    }
    return 0;
}

static void take_in(const struct dl_phdr_info *info)
{
    const gs_settings *settings = gs_is_vendors_library(info->dlpi_name) ? gs_sender_settings() : NULL;
    if (!settings || settings->records || settings->skip_host_calls)
        return;
    gs_loaded_object object = gs_loaded_object_read(info);
    gs_stubs_add_vendor(object.start, object.end);
    for (const gs_library *const *library = gs_libraries; *library; library++) {
        copy *found =
            gs_is_library_named(info->dlpi_name, (*library)->file) ? copy_of(info->dlpi_name, *library) : NULL;
        if (found && redirect_symbols(&object, found))
            dl_iterate_phdr(rebind_object, found);
    }
}

/* New objects come last in the loader's list, so those that have been seen are skipped until one is unloaded. */
static int visit_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    size_t *position = context;
    if (*position == 0) {
        if (info->dlpi_adds == seen.loads)
            return 1;
        if (info->dlpi_subs != seen.unloads) {
            seen.objects = 0;
            gs_stubs_forget_vendors();
        }
        seen.loads = info->dlpi_adds;
        seen.unloads = info->dlpi_subs;
    }
    if (++*position > seen.objects) {
        seen.objects = *position;
        take_in(info);
    }
    return 0;
}

void gs_redirect_libraries(void)
{
    int saved_errno = errno;
    size_t position = 0;
    dl_iterate_phdr(visit_object, &position);
    errno = saved_errno;
}
