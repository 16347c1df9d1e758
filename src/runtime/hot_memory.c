#include "runtime/hot_memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/prefetch.h"
#include "runtime/lock.h"

/* Sizes are a cache line times a power of two. Larger ones come from the heap, and so do all where AddressSanitizer
 * should see them. */
#ifdef __SANITIZE_ADDRESS__
enum { CLASSES = 1 };
#else
enum { CLASSES = 13 };
#endif

static gs_mutex lock = GS_MUTEX(GS_RANK_HOT_MEMORY);
static gs_arena arena = {.wants_huge_pages = true};
static void *spares[CLASSES]; /* each links to the next by its first word */

static unsigned class_of(size_t size_bytes)
{
    unsigned size_class = 0;
    while (size_class < CLASSES && (size_t)GS_CACHE_LINE_BYTES << size_class < size_bytes)
        size_class++;
    return size_class;
}

static void *take(unsigned size_class)
{
    gs_mutex_lock(&lock);
    void *memory = spares[size_class];
    if (memory)
        spares[size_class] = *(void **)memory;
    else
        memory = gs_arena_alloc(&arena, (size_t)1 << size_class, GS_CACHE_LINE_BYTES);
    gs_mutex_unlock(&lock);
    return memory;
}

void *gs_hot_alloc(size_t size_bytes)
{
    int saved_errno = errno;
    unsigned size_class = class_of(size_bytes);
    void *memory = size_class < CLASSES ? take(size_class) : NULL;
    if (size_class == CLASSES && posix_memalign(&memory, GS_CACHE_LINE_BYTES, size_bytes) != 0)
        memory = NULL;
    errno = saved_errno;
    return memory ? memset(memory, 0, size_bytes) : NULL;
}

void gs_hot_free(void *memory, size_t size_bytes)
{
    unsigned size_class = class_of(size_bytes);
    if (!memory || size_class == CLASSES) {
        free(memory);
        return;
    }
    gs_mutex_lock(&lock);
    *(void **)memory = spares[size_class];
    spares[size_class] = memory;
    gs_mutex_unlock(&lock);
}
