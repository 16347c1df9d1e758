/* host.h: what lies at a host address. Thread-safe, and leaves errno alone. */
#ifndef GS_RUNTIME_HOST_H
#define GS_RUNTIME_HOST_H
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *path; /* as the loader has it: empty for the program itself */
    uint64_t load_bias;
    uint64_t end;
    bool is_writable;
} gs_segment;

/* Finds the segment of the program or of a loaded library that holds the address. */
bool gs_host_find_segment(uint64_t address, gs_segment *segment);

/* Makes a system call. Returns false if that call is forbidden. */
bool gs_host_is_unreadable(uint64_t address);
/* Also returns false if the call is forbidden. Caches its answers, so it seldom makes a system call, but may be out
 * of date. */
bool gs_host_was_readable(uint64_t address);
#endif
