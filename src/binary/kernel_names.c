/* Tells fatbins apart by the names of their kernels. */
#include <string.h>

#include "base/hash.h"
#include "binary/elf_file.h"
#include "binary/image.h"
#include "binary/pairing.h"
#include "binary/unpack.h"

enum { STO_CUDA_ENTRY = 0x10 };

uint64_t gs_hash_kernel_name(const char *name, size_t length)
{
    return gs_hash_word(gs_hash_bytes(name, length));
}

static uint64_t hash_of_cubin(const gs_fatbin_entry *entry)
{
    gs_unpacked unpacked;
    gs_problem unused;
    gs_elf elf;
    uint64_t sum = 0;
    if (entry->packing == GS_UNREADABLE || !gs_unpack(entry, &unpacked, &unused))
        return 0;
    gs_elf_symbols symbols =
        gs_elf_open(unpacked.contents, &elf, &unused) ? gs_elf_symbols_of(&elf) : (gs_elf_symbols){0};
    Elf64_Sym symbol;
    for (const char *name; (name = gs_elf_next_symbol(&symbols, &symbol));)
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_other & STO_CUDA_ENTRY &&
            symbol.st_shndx != SHN_UNDEF)
            sum += gs_hash_kernel_name(name, strlen(name));
    gs_unpacked_release(&unpacked);
    return sum;
}

static uint64_t hash_of_ptx(gs_image image, unsigned capability)
{
    static const char directive[] = ".entry ";
    gs_ptx_source source;
    gs_problem unused;
    uint64_t sum = 0;
    if (gs_image_ptx_for_device(image, capability, &source, &unused) != GS_PTX_FOUND)
        return 0;
    for (const char *at = source.text; (at = strstr(at, directive));) {
        at += sizeof directive - 1;
        /* A kernel can be declared before it is defined. */
        if (at[strcspn(at, "{;")] == '{')
            sum += gs_hash_kernel_name(at, strcspn(at, "( \t\r\n"));
    }
    gs_ptx_source_release(&source);
    return sum;
}

uint64_t gs_image_hash_kernels(gs_image image, unsigned capability)
{
    gs_span bytes = {.bytes = image.bytes, .size = image.size};
    gs_fatbin fatbin;
    gs_fatbin_entry entry;
    gs_problem unused;
    if (!gs_fatbin_open(&bytes, &fatbin, &unused))
        return 0;
    return gs_running_cubin(fatbin, capability, &entry) ? hash_of_cubin(&entry) : hash_of_ptx(image, capability);
}
