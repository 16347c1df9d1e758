/* vocabulary.h: the words that the rewriter, the runtime and the report all use for a memory error. */
#ifndef GS_BASE_VOCABULARY_H
#define GS_BASE_VOCABULARY_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    GS_OUT_OF_BOUNDS,
    GS_USE_AFTER_FREE,
    GS_USE_AFTER_SCOPE,
    GS_DOUBLE_FREE,
    GS_INVALID_FREE,
    GS_MISALIGNED,
    GS_WILD_ACCESS,
    GS_LEAK,
    GS_API_ERROR,
    GS_ASSERTION, /* a failed one, or a trap */
    GS_ERROR_KIND_COUNT,
} gs_error_kind;

typedef enum {
    GS_SPACE_NONE,
    GS_SPACE_GLOBAL,
    GS_SPACE_SHARED,
    GS_SPACE_LOCAL,
    GS_SPACE_CONSTANT,
    GS_SPACE_HEAP,
    GS_SPACE_IMAGE,
} gs_space;

typedef enum { GS_ACCESS_NONE, GS_ACCESS_READ, GS_ACCESS_WRITE, GS_ACCESS_ATOMIC } gs_access;

/* As reports spell them. GS_ACCESS_NONE has NULL. */
const char *gs_kind_name(gs_error_kind kind);
const char *gs_access_name(gs_access access);
bool gs_is_known_kind(const char *name);
bool gs_is_known_access(const char *name);
/* Whether a kernel's load, store or atomic can be an error of this kind. */
bool gs_is_access_kind(gs_error_kind kind);

/* One level of a chain of inlined calls in a kernel. */
typedef struct {
    const char *function; /* as the compiler wrote it, often mangled; may be NULL */
    const char *file;     /* NULL without line information */
    uint32_t line, column;
} gs_source_frame;

/* Innermost first. */
typedef struct {
    const gs_source_frame *frames;
    size_t depth;
} gs_device_stack;
#endif
