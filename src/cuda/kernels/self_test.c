#include "cuda/kernels/self_test.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "cache/cache.h"
#include "runtime/helper.h"
#include "runtime/lock.h"

#define HELPER_NAME "gpusan-self-test"

/* Twins for this one have run on hardware, so only a failed test turns them off. */
enum { PROVEN_CAPABILITY = 90, PROVEN_DRIVER_VERSION = 13000 };
enum { MAX_DEVICES = 64, NAME_BYTES = 256 };

typedef struct {
    gs_self_test_verdict verdict; /* 0 until it is known */
    gs_problem reason;
} outcome;

static gs_mutex lock = GS_MUTEX(GS_RANK_SELF_TEST);
static outcome outcomes[MAX_DEVICES];
static atomic_bool has_failed;

static const char *library_of(const void *address)
{
    Dl_info library;
    return dladdr(address, &library) ? library.dli_fname : "";
}

/* The driver's API gives only its CUDA version, which many releases share. */
static void add_identity(gs_text *key, const char *library)
{
    struct stat file = {0};
    stat(library, &file);
    gs_text_printf(key, ", %lld bytes of %lld.%ld", (long long)file.st_size, (long long)file.st_mtim.tv_sec,
                   file.st_mtim.tv_nsec);
}

static void add_number(gs_text *message, const char *name, unsigned number)
{
    gs_text digits = {0};
    gs_text_printf(&digits, "%u", number);
    gs_message_add_string(message, name, digits.bytes);
    gs_text_release(&digits);
}

static gs_helper_outcome run_helper(const char *driver, CUdevice device, unsigned capability, gs_text *reply)
{
    gs_text request = {0};
    gs_message_add_string(&request, "driver", driver);
    add_number(&request, "device", (unsigned)device);
    add_number(&request, "capability", capability);
    gs_helper_outcome ending = gs_run_helper(HELPER_NAME, gs_bytes_of(&request), reply);
    gs_text_release(&request);
    return ending == GS_HELPER_DONE && !reply->length ? GS_HELPER_FAILED : ending;
}

/* Only what would be the same next time is cached. */
static outcome find_outcome(const char *driver, const char *own_library, CUdevice device, unsigned capability)
{
    char name[NAME_BYTES] = "";
    gs_driver.cuDeviceGetName(name, sizeof name - 1, device);
    gs_text key = {0};
    gs_text_printf(&key, "self-test on %s, sm_%u", name, capability);
    add_identity(&key, driver);
    add_identity(&key, own_library);

    gs_text reply = {0};
    bool is_cached = !key.failed && gs_cache_get(gs_bytes_of(&key), &reply) && reply.length;
    gs_helper_outcome ending = is_cached ? GS_HELPER_DONE : run_helper(driver, device, capability, &reply);
    outcome found = {GS_SELF_TEST_FAILED, {"its process crashed or timed out"}};
    if (ending == GS_HELPER_MISSING)
        found = (outcome){GS_SELF_TEST_UNTRIED, {HELPER_NAME " is not beside libgpusan.so"}};
    if (ending == GS_HELPER_DONE) {
        found.verdict = (gs_self_test_verdict)reply.bytes[0];
        gs_fail(&found.reason, "%s", reply.bytes + 1);
        if (!is_cached && !key.failed && found.verdict != GS_SELF_TEST_UNTRIED)
            gs_cache_put(gs_bytes_of(&key), gs_bytes_of(&reply), GS_CACHE_BYTES);
    }
    gs_text_release(&reply);
    gs_text_release(&key);
    return found;
}

static outcome outcome_on(CUdevice device, unsigned capability)
{
    outcome *known = &outcomes[device];
    gs_mutex_lock(&lock);
    outcome found = *known;
    gs_mutex_unlock(&lock);
    if (found.verdict)
        return found;
    /* Outside the lock, since these take the loader's. */
    const char *driver = library_of((const void *)gs_driver.cuInit);
    const char *own_library = library_of(outcomes);
    gs_mutex_lock(&lock);
    if (!known->verdict)
        *known = find_outcome(driver, own_library, device, capability);
    found = *known;
    gs_mutex_unlock(&lock);
    if (found.verdict == GS_SELF_TEST_FAILED)
        has_failed = true;
    return found;
}

bool gs_self_test_is_foregone(unsigned capability)
{
    int version = 0;
    gs_driver.cuDriverGetVersion(&version);
    return capability == PROVEN_CAPABILITY && version == PROVEN_DRIVER_VERSION && !has_failed;
}

bool gs_self_test_allows_twins(unsigned capability, gs_skip_reason *skip)
{
    CUdevice device = 0;
    outcome found = {GS_SELF_TEST_UNTRIED, {"the driver does not say which GPU is current"}};
    if (gs_driver.cuCtxGetDevice(&device) == CUDA_SUCCESS && (unsigned)device < MAX_DEVICES)
        found = outcome_on(device, capability);
    bool is_untried = found.verdict == GS_SELF_TEST_UNTRIED;
    if (found.verdict == GS_SELF_TEST_PASSED || (is_untried && capability == PROVEN_CAPABILITY))
        return true;
    skip->advice = GS_ADVICE_TO_KEEP_PTX;
    return gs_fail(&skip->reason, "the self-test for checking its machine code %s on this GPU: %s",
                   is_untried ? "could not run" : "failed", found.reason.message);
}
