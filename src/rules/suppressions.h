/* suppressions.h: errors that the user has chosen to live with. docs/using/suppressions.md defines the format.
 * Never prints or exits, and is thread-safe once read. */
#ifndef GS_RULES_SUPPRESSIONS_H
#define GS_RULES_SUPPRESSIONS_H
#include "base/message.h"
#include "base/problem.h"
#include "base/vocabulary.h"

enum { GS_MAX_SUPPRESSIONS = 10000, GS_MAX_SUPPRESSION_FILE_BYTES = 1 << 20 };

typedef enum {
    GS_BY_KIND,
    GS_BY_ACCESS,
    GS_BY_KERNEL,
    GS_BY_CALL,
    GS_BY_OPERAND,
    GS_BY_FUNCTION,
    GS_BY_FILE,
    GS_BY_LINE,
    GS_BY_PTX_LINE,
    GS_BY_CODE_OFFSET,
    GS_SUPPRESSION_KEY_COUNT,
} gs_suppression_key;

typedef struct {
    char *wanted[GS_SUPPRESSION_KEY_COUNT]; /* NULL: anything */
    const char *source;                     /* the name of its file */
    size_t line;
    const struct json_t *xml; /* in place of `wanted`, a record of compute-sanitizer's. Only the command has these. */
} gs_suppression;

/* Empty when zeroed. */
typedef struct {
    gs_suppression *items;
    size_t count;
} gs_suppressions;

bool gs_suppressions_add(gs_suppressions *list, gs_suppression suppression, gs_problem *problem);
/* Adds a file's suppressions, which borrow its name. The problem names the first wrong line. */
bool gs_suppressions_read(gs_suppressions *list, const char *source, gs_bytes text, gs_problem *problem);
/* Adds those in the parcel of rules.h. */
bool gs_suppressions_read_rules(gs_suppressions *list, gs_bytes rules);
void gs_suppressions_release(gs_suppressions *list);

/* A function in full, by its plain name, and with its namespaces. Empty when zeroed. */
typedef struct {
    char *names[3];
} gs_spellings;

/* An error, as suppressions see it. Names may be mangled, and are NULL or 0 where they do not apply. */
typedef struct {
    const char *kind, *access, *kernel, *call, *operand;
    const gs_source_frame *stack; /* innermost first */
    size_t depth;
    size_t user_frame; /* the innermost one in the user's own source */
    uint32_t ptx_line;
    bool has_code_offset;
    uint32_t code_offset, first_code_offset; /* a suppression may name either */
    gs_spellings kernel_spellings;           /* made by the first suppression that asks, for all the others */
} gs_suspect;

bool gs_suppression_matches(const gs_suppression *suppression, gs_suspect *error);
void gs_suspect_release(gs_suspect *error);

/* Whether some error at this access in a kernel would be suppressed; if so, it must not be defused. Its kind is not
 * known until it has happened. */
bool gs_suppressions_cover_access(const gs_suppressions *list, const char *kernel, gs_access access,
                                  const gs_source_frame *stack, size_t depth, uint32_t ptx_line);
/* The same for an instruction of machine code. */
bool gs_suppressions_cover_instruction(const gs_suppressions *list, const char *kernel, gs_access access,
                                       gs_device_stack stack, uint32_t code_offset, uint32_t first_code_offset);
#endif
