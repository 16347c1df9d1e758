#include "cuda/driver/failures.h"

#include <stdio.h>
#include <string.h>

#include "runtime/send_error.h"

enum { MAX_CALL_NAME_BYTES = 64 };

static _Atomic CUresult excused;

void gs_failures_excuse(CUresult result)
{
    excused = result;
}

/* These are not reported: "not ready" is a normal answer, a GPU fault has its own report, and destructors may call
 * the driver after it has shut down. */
static bool is_failure(CUresult result)
{
    return result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY && result != CUDA_ERROR_ILLEGAL_ADDRESS &&
           result != CUDA_ERROR_INVALID_ADDRESS_SPACE && result != CUDA_ERROR_MISALIGNED_ADDRESS &&
           result != CUDA_ERROR_ASSERT && result != excused && result != CUDA_ERROR_DEINITIALIZED;
}

CUresult gs_outcome_of(const char *call, CUresult result)
{
    if (!gs_is_api_failure_to_send(is_failure(result)))
        return result;
    char plain_call[MAX_CALL_NAME_BYTES];
    (void)snprintf(plain_call, sizeof plain_call, "%.*s", (int)strcspn(call, "_"), call);
    const char *name = NULL;
    gs_driver.cuGetErrorName(result, &name);
    gs_send_api_failure((gs_error_event){.call = plain_call}, (int)result, name);
    return result;
}
