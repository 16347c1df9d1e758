#include "runtime/libc.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "runtime/symbols.h"

enum { MAX_ERRNO = 4095 };

static gs_libc_calls calls;
static _Atomic(long (*)(long, ...)) next_syscall;

static void find_calls(void)
{
#define FIND(name) calls.name = (__typeof__(calls.name))gs_real_dlsym()(RTLD_NEXT, #name);
    GS_LIBC_CALLS(FIND)
    next_syscall = (long (*)(long, ...))gs_real_dlsym()(RTLD_NEXT, "syscall");
}

const gs_libc_calls *gs_libc(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_calls);
    return &calls;
}

__attribute__((constructor)) static void find_calls_before_main(void)
{
    gs_libc();
}

/* With a level of 0, this is the plain vfprintf. */
int fortified_vfprintf(FILE *stream, int level, const char *format, va_list arguments) __asm__("__vfprintf_chk");

/* Another library's constructor may be printing the text of dlerror, which dlsym would free. */
int gs_libc_vfprintf(FILE *stream, const char *format, va_list arguments)
{
    return next_syscall ? calls.vfprintf(stream, format, arguments) : fortified_vfprintf(stream, 0, format, arguments);
}

/* An allocator makes system calls as it starts, and dlsym may allocate. So until the constructor has run, the call
 * goes straight to the kernel. */
__attribute__((no_sanitize("address", "thread", "undefined"))) long
gs_libc_syscall(long number, const long arguments[GS_SYSCALL_ARGUMENTS])
{
    long (*next)(long, ...) = next_syscall;
    if (next)
        return next(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
#if defined(__x86_64__)
    long result = number;
    __asm__ volatile("mov 24(%4), %%r10\n mov 32(%4), %%r8\n mov 40(%4), %%r9\n syscall"
                     : "+a"(result)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(arguments)
                     : "rcx", "r8", "r9", "r10", "r11", "memory");
#else
    long result = 0;
    __asm__ volatile("mov x8, %1\n ldp x0, x1, [%2]\n ldp x2, x3, [%2, 16]\n ldp x4, x5, [%2, 32]\n svc 0\n mov %0, x0"
                     : "=r"(result)
                     : "r"(number), "r"(arguments)
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
#endif
    if (result >= 0 || result < -MAX_ERRNO)
        return result;
    errno = (int)-result;
    return -1;
}

pid_t gs_thread_id(void)
{
    return (pid_t)gs_libc_syscall(SYS_gettid, (long[GS_SYSCALL_ARGUMENTS]){0});
}
