#include "runtime/memo.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/prefetch.h"
#include "runtime/striped_lock.h"

enum { INDEX_BITS = 9 };

typedef struct {
    const void *table, *key;
    uint64_t version;
    uintptr_t value;
} entry;

/* One cache line has the answers of two tables for a key. */
typedef entry set[2];

static _Atomic uint64_t version;
static _Thread_local set *sets GS_QUICK_TLS;
static pthread_key_t owner;
static bool has_owner;

static void release(void *own)
{
    sets = NULL;
    free(own);
}

static void make_owner(void)
{
    has_owner = pthread_key_create(&owner, release) == 0;
}

static void make_sets(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, make_owner);
    sets = has_owner ? aligned_alloc(GS_CACHE_LINE_BYTES, sizeof *sets << INDEX_BITS) : NULL;
    if (sets && pthread_setspecific(owner, memset(sets, 0, sizeof *sets << INDEX_BITS)) != 0)
        release(sets);
    errno = saved_errno;
}

static entry *set_for(const void *key)
{
    return sets[gs_hash_step(0, (uintptr_t)key) >> (64 - INDEX_BITS)];
}

static bool answers(const entry *known, const void *table, const void *key)
{
    return known->key == key && known->table == table && known->version == version;
}

uintptr_t gs_memo_get(const void *table, const void *key)
{
    if (!sets)
        return 0;
    const entry *known = set_for(key);
    return answers(&known[0], table, key) ? known[0].value : answers(&known[1], table, key) ? known[1].value : 0;
}

void gs_memo_put(const void *table, const void *key, uintptr_t value)
{
    if (!sets)
        make_sets();
    if (!sets)
        return;
    entry *known = set_for(key);
    known[1] = known[0];
    known[0] = (entry){table, key, version, value};
}

void gs_memo_forget(void)
{
    version++;
}
