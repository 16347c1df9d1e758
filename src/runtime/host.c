#include "runtime/host.h"

#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/hash.h"

enum { HOST_PAGE_SHIFT = 12, REMEMBERED_PAGES = 256, USER_ADDRESS_BITS = 48 };

typedef struct {
    uint64_t address;
    gs_segment *found;
} segment_search;

static int search_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const segment_search *search = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        uint64_t start = object->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && search->address - start < header->p_memsz) {
            *search->found = (gs_segment){.path = object->dlpi_name,
                                          .load_bias = object->dlpi_addr,
                                          .end = start + header->p_memsz,
                                          .is_writable = header->p_flags & PF_W};
            return 1;
        }
    }
    return 0;
}

/* Not dladdr, which would wait for a thread that is running a library's constructors. */
bool gs_host_find_segment(uint64_t address, gs_segment *segment)
{
    segment_search search = {address, segment};
    return dl_iterate_phdr(search_object, &search) != 0;
}

/* Returns 0, or the error of reading the byte. */
static int try_to_read(uint64_t address)
{
    int saved_errno = errno;
    char byte;
    struct iovec to = {&byte, 1};
    struct iovec from = {(void *)(uintptr_t)address, 1};
    int error = process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 ? 0 : errno;
    errno = saved_errno;
    return error;
}

bool gs_host_is_unreadable(uint64_t address)
{
    return try_to_read(address) == EFAULT;
}

bool gs_host_was_readable(uint64_t address)
{
    static _Atomic uint64_t answers[REMEMBERED_PAGES]; /* the page's number, then one bit */
    if (address >> USER_ADDRESS_BITS)
        return false;
    uint64_t page = address >> HOST_PAGE_SHIFT;
    _Atomic uint64_t *place = &answers[gs_hash_word(page) % REMEMBERED_PAGES];
    uint64_t answer = *place;
    if (answer >> 1 != page)
        *place = answer = page << 1 | !try_to_read(address);
    return answer & 1;
}
