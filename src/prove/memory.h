/* memory.h: a cache of the verdicts on one kernel's launches. Not thread-safe, but gs_recall may run on several
 * threads at once. */
#ifndef GS_PROVE_MEMORY_H
#define GS_PROVE_MEMORY_H
#include <stdatomic.h>

#include "prove/prove.h"

enum { GS_REMEMBERED_VERDICTS = 32 };

typedef struct {
    gs_verdict *verdict; /* or NULL */
    void *use;           /* for the caller's own use */
    atomic_bool was_recalled;
} gs_remembered;

/* Valid when zeroed. */
typedef struct {
    gs_remembered items[GS_REMEMBERED_VERDICTS];
    size_t count, next_to_go;
    _Atomic size_t last_recalled;
} gs_verdicts;

/* The verdict that covers the launch and leaves least in doubt, or NULL. Allocates nothing. */
gs_remembered *gs_recall(gs_verdicts *verdicts, const gs_launch_value *launch);
/* Takes ownership of the verdict. If the cache is full, evicts one that has not been recalled lately. */
gs_remembered *gs_remember(gs_verdicts *verdicts, gs_verdict *verdict);
void gs_verdicts_release(gs_verdicts *verdicts);
#endif
