#include "device/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "device/numbers.h"
#include "device/stop.h"

/* Filling all of a huge object would take the memory that leaving it untouched saves. */
enum { MOST_JUNK_BYTES = 16 << 20 };

typedef struct {
    gs_range range;
    vm_memory_kind kind;
    unsigned char *bytes;
} mapping;

static gs_ranges mappings, allocations;
static uint64_t allocated_bytes[VM_MEMORY_KINDS];

static void *map_or_stop(uint64_t hint, uint64_t size_bytes, int protection)
{
    void *pages = mmap((void *)hint, size_bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        vm_stop("the host has no room for %llu bytes", (unsigned long long)size_bytes);
    return pages;
}

void *vm_host_pages(uint64_t size_bytes)
{
    void *pages = map_or_stop(0, size_bytes, PROT_READ | PROT_WRITE);
    return memset(pages, VM_JUNK, size_bytes < MOST_JUNK_BYTES ? size_bytes : MOST_JUNK_BYTES);
}

uint64_t vm_host_addresses(uint64_t size_bytes, uint64_t hint)
{
    uint64_t start = (uintptr_t)map_or_stop(hint, size_bytes, PROT_NONE);
    if (start % VM_PAGE_BYTES == 0)
        return start;
    munmap((void *)start, size_bytes);
    start = (uintptr_t)map_or_stop(0, size_bytes + VM_PAGE_BYTES, PROT_NONE);
    uint64_t aligned = vm_round_up(start, VM_PAGE_BYTES);
    munmap((void *)start, aligned - start);
    munmap((void *)(aligned + size_bytes), start + VM_PAGE_BYTES - aligned);
    return aligned;
}

static void add_mapping(vm_memory_kind kind, uint64_t address, uint64_t size_bytes, void *bytes)
{
    mapping *added = vm_zeroed(1, sizeof *added);
    *added = (mapping){{.base = address, .size_bytes = size_bytes}, kind, bytes};
    gs_ranges_insert(&mappings, &added->range);
}

static uint64_t add_allocation(vm_memory_kind kind, uint64_t address, uint64_t size_bytes)
{
    vm_allocation *added = vm_zeroed(1, sizeof *added);
    *added = (vm_allocation){{.base = address, .size_bytes = size_bytes}, kind};
    gs_ranges_insert(&allocations, &added->range);
    allocated_bytes[kind] += size_bytes;
    return address;
}

static uint64_t first_fit(const gs_range *pages, uint64_t size_bytes, uint64_t alignment_bytes)
{
    for (uint64_t address = pages->base; address + size_bytes <= pages->base + pages->size_bytes;) {
        const gs_range *obstacle = gs_ranges_overlapping(&allocations, address, size_bytes);
        if (!obstacle)
            return address;
        address = vm_round_up(obstacle->base + obstacle->size_bytes, alignment_bytes);
    }
    return 0;
}

uint64_t vm_memory_allocate(vm_memory_kind kind, uint64_t size_bytes, uint64_t alignment_bytes)
{
    for (const gs_range *pages = gs_ranges_above(&mappings, 0); pages;
         pages = gs_ranges_above(&mappings, pages->base)) {
        uint64_t address = ((const mapping *)pages)->kind == kind ? first_fit(pages, size_bytes, alignment_bytes) : 0;
        if (address)
            return add_allocation(kind, address, size_bytes);
    }
    uint64_t mapped_bytes = vm_round_up(size_bytes, VM_PAGE_BYTES);
    void *bytes = vm_host_pages(mapped_bytes);
    uint64_t address = kind == VM_MANAGED || kind == VM_PINNED ? (uintptr_t)bytes : vm_host_addresses(mapped_bytes, 0);
    add_mapping(kind, address, mapped_bytes, bytes);
    return add_allocation(kind, address, size_bytes);
}

bool vm_memory_map(vm_memory_kind kind, uint64_t address, uint64_t size_bytes, void *bytes)
{
    if (gs_ranges_overlapping(&mappings, address, size_bytes))
        return false;
    add_mapping(kind, address, size_bytes, bytes);
    add_allocation(kind, address, size_bytes);
    return true;
}

static void release_if_empty(mapping *pages)
{
    const gs_range *range = &pages->range;
    bool is_pool = pages->kind == VM_STREAM_ORDERED || pages->kind == VM_HEAP || pages->kind == VM_VARIABLE;
    if (is_pool || gs_ranges_overlapping(&allocations, range->base, range->size_bytes))
        return;
    if (pages->kind < VM_REGISTERED) {
        munmap(pages->bytes, range->size_bytes);
        if (range->base != (uintptr_t)pages->bytes)
            munmap((void *)range->base, range->size_bytes);
    }
    gs_ranges_remove(&mappings, &pages->range);
    free(pages);
}

bool vm_memory_free(vm_memory_kind kind, uint64_t address)
{
    vm_allocation *found = (vm_allocation *)gs_ranges_at_or_below(&allocations, address);
    if (!found || found->range.base != address || found->kind != kind)
        return false;
    allocated_bytes[kind] -= found->range.size_bytes;
    gs_ranges_remove(&allocations, &found->range);
    free(found);
    release_if_empty((mapping *)gs_ranges_at_or_below(&mappings, address));
    return true;
}

void vm_memory_free_all(vm_memory_kind kind)
{
    uint64_t address = 0;
    for (const gs_range *next; (next = gs_ranges_above(&allocations, address));) {
        address = next->base;
        vm_memory_free(kind, address);
    }
}

const vm_allocation *vm_memory_find(uint64_t address)
{
    const gs_range *range = gs_ranges_at_or_below(&allocations, address);
    return range && address - range->base < range->size_bytes ? (const vm_allocation *)range : NULL;
}

uint64_t vm_memory_allocated_bytes(vm_memory_kind kind)
{
    return allocated_bytes[kind];
}

unsigned char *vm_memory_at(uint64_t address, uint64_t size_bytes)
{
    const mapping *pages = (const mapping *)gs_ranges_at_or_below(&mappings, address);
    if (!pages)
        return NULL;
    uint64_t offset = address - pages->range.base;
    bool is_inside = offset < pages->range.size_bytes && size_bytes <= pages->range.size_bytes - offset;
    return is_inside ? pages->bytes + offset : NULL;
}
