/* libc.h: the C library's own forms of the calls that libgpusan.so hooks. */
#ifndef GS_RUNTIME_LIBC_H
#define GS_RUNTIME_LIBC_H
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define GS_LIBC_CALLS(X)                                                                                               \
    X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen) X(_exit) X(abort) X(vfprintf)

typedef struct {
#define GS_LIBC_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    GS_LIBC_CALLS(GS_LIBC_MEMBER)
} gs_libc_calls;

/* Async-signal-safe once the library's constructors have run. */
const gs_libc_calls *gs_libc(void);

/* As vfprintf(3). It leaves the text of dlerror alone, also before the library's constructors have run. */
int gs_libc_vfprintf(FILE *stream, const char *format, va_list arguments);

enum { GS_SYSCALL_ARGUMENTS = 6 };

/* As syscall(2). Safe at any time, also while an allocator or a sanitizer is starting. */
long gs_libc_syscall(long number, const long arguments[GS_SYSCALL_ARGUMENTS]);

/* As gettid, which glibc has only from 2.30. */
pid_t gs_thread_id(void);
#endif
