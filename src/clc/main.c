/* The rewriter's process: see protocol.h. libclang must not meet the driver's own LLVM in the program. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "cache/cache.h"
#include "clc/prepare.h"
#include "clc/rewrite.h"

enum { TIME_LIMIT_SECONDS = 300 };

static gs_bytes key_of(const char *kind, const char *owner, gs_bytes content)
{
    gs_text key = {0};
    gs_message_add_string(&key, kind, owner);
    gs_message_add(&key, "content", content);
    return gs_clc_keep(&key);
}

/* Another build of this program may rewrite differently. */
static const char *own_identity(void)
{
    struct stat self = {0};
    stat("/proc/self/exe", &self);
    return GS_CLC_FORMAT("%lld %lld.%ld", (long long)self.st_size, (long long)self.st_mtim.tv_sec,
                         self.st_mtim.tv_nsec);
}

static gs_bytes rewrite_once(gs_bytes request)
{
    gs_bytes key = key_of("rewritten", own_identity(), request);
    gs_text kept = {0};
    if (gs_cache_get(key, &kept))
        return gs_clc_keep(&kept);
    gs_bytes reply = gs_clc_rewrite(gs_message_get(request, "inputs"), request);
    gs_cache_put(key, reply, GS_CACHE_BYTES);
    return reply;
}

static gs_bytes recall(gs_bytes key)
{
    gs_text inputs = {0};
    if (!gs_cache_get(key, &inputs))
        gs_clc_refuse("if the program caches its binaries, clear that cache once",
                      "its program was built from a binary whose source gpusan has not seen");
    gs_text reply = {0};
    gs_message_add(&reply, "inputs", gs_clc_keep(&inputs));
    return gs_clc_keep(&reply);
}

static gs_bytes answer(gs_bytes request)
{
    const char *task = gs_message_string(request, "task");
    if (strcmp(task, "prepare") == 0)
        return gs_clc_prepare(request);
    if (strcmp(task, "rewrite") == 0)
        return rewrite_once(request);
    gs_bytes key = key_of("binary", gs_message_string(request, "device"), gs_message_get(request, "binary"));
    if (strcmp(task, "recall") == 0)
        return recall(key);
    if (strcmp(task, "remember") != 0)
        gs_clc_refuse(NULL, "the rewriter has no task '%s'", task);
    gs_cache_put(key, gs_message_get(request, "inputs"), GS_CACHE_BYTES);
    return (gs_bytes){0};
}

int main(void)
{
    static gs_text request;
    alarm(TIME_LIMIT_SECONDS);
    return !gs_read_descriptor(STDIN_FILENO, GS_MAX_FILE_BYTES, &request) ||
           !gs_write_descriptor(STDOUT_FILENO, gs_clc_perform(answer, gs_bytes_of(&request)));
}
