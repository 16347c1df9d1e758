/* table.h: the calls of NVIDIA's libraries that are checked by their arguments. Each library has its rows in a file of
 * its own. A row's function says what the call will touch, with operands.h.
 *
 * gpusan is built without those libraries' headers, so tests/libraries/test_headers.py holds the rows to them. */
#ifndef GS_LIBRARIES_TABLE_H
#define GS_LIBRARIES_TABLE_H
#include <stddef.h>
#include <stdint.h>

/* Floating-point arguments are passed on, but do not count and cannot be read. No argument may be a struct. */
enum { GS_MAX_CALL_WORDS = 24, GS_MAX_GETTERS = 24 };

typedef struct gs_call gs_call;

typedef struct {
    const char *name;       /* as exported. A list of letters, as in "cublas[SD]dot_v2", gives a call for each. */
    const char *parameters; /* the header's names for all but the floating-point ones, with a space between */
    void (*before)(gs_call *call); /* NULL for a call that touches no memory. Any other counts as checked. */
    void (*after)(gs_call *call);  /* or NULL. It runs only if the call has returned 0. */
    int variant;                   /* for the row's functions */
} gs_call_row;

typedef struct {
    const char *file; /* a pattern for gs_is_library_named */
    const gs_call_row *rows;
    size_t row_count;
    const char *twin_suffix;             /* or NULL: each row also stands for its name with this ending */
    const char *getters[GS_MAX_GETTERS]; /* the library's functions that the rows call */
    /* A bit for each status below 64 with which the library refuses a call, and touches nothing. */
    uint64_t refusals;
    int first_refusal, last_refusal; /* a range of more such statuses, or 0 */
} gs_library;

/* Ends with NULL. */
extern const gs_library *const gs_libraries[];

struct gs_bound_call;
/* Counts the calls that the library's rows stand for. If `calls` is given, fills in their rows and names. */
size_t gs_list_calls(const gs_library *library, struct gs_bound_call *calls);
#endif
