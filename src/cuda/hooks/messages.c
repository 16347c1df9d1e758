/* The driver tells of a failed assertion only by printing it. */
#undef _FORTIFY_SOURCE /* it would define vfprintf */
#include <errno.h>
#include <stdio.h>

#include "cuda/faults/assert_messages.h"
#include "cuda/hooks/hook.h"
#include "runtime/host.h"
#include "runtime/libc.h"

static bool is_in_driver(uintptr_t code)
{
    static _Atomic uint64_t start, end;
    gs_segment segment;
    if (!end && gs_host_find_segment((uintptr_t)gs_driver.cuCtxGetCurrent, &segment)) {
        start = segment.load_bias;
        end = segment.end;
    }
    return code < end && code >= start;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
GS_EXPORT int vfprintf(FILE *stream, const char *format, va_list arguments)
{
    if (stream == stderr && gs_has_begun_checking() && is_in_driver((uintptr_t)__builtin_return_address(0))) {
        int saved_errno = errno;
        va_list copy;
        va_copy(copy, arguments);
        gs_assert_messages_note(format, copy);
        va_end(copy);
        errno = saved_errno;
    }
    return gs_libc_vfprintf(stream, format, arguments);
}
