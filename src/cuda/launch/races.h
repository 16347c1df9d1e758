/* races.h: decides whether a use that does not come before its object's free is an error. Thread-safe. A kernel's
 * use is an error only if the kernel accessed the object, or certainly would. Where that stays unknown, the summary
 * says so. */
#ifndef GS_CUDA_LAUNCH_RACES_H
#define GS_CUDA_LAUNCH_RACES_H
#include "cuda/context/happens_before.h"
#include "cuda/launch/launch_copy.h"

/* A launch that is given the object, or else a copy or a fill. It borrows all that it points to. */
typedef struct {
    const char *kernel;
    const gs_plan *plan;
    size_t input; /* the first input that points to the object */
    const char *call;
    gs_access access;
    uint64_t address, size_bytes;
    bool reads_host_memory;
    gs_stack_id stack;
    gs_launch_copy *launch; /* or NULL; then the rest tells what is known of a launch */
    const gs_function *function;
    gs_watch watch;
    uint32_t inputs; /* as gs_launch_copy_inputs_in gives them */
    bool is_sure;    /* to access the object */
} gs_use;

/* Returns an address inside the object that an input refers to. The pointer itself may lie outside it, if it is
 * biased or points to the end. */
static inline uint64_t gs_address_meant(const gs_bounds *bounds)
{
    return bounds->pointer - bounds->base < bounds->size_bytes || !bounds->size_bytes ? bounds->pointer : bounds->base;
}

/* What a launch's shape and arguments show about its use of one object. It stays valid without the plan and the
 * module. */
typedef struct {
    gs_error_event *access; /* the owner must free() it; NULL if memory ran out */
    bool is_sure;           /* if not, only the kernel's name in `access` is meaningful */
    gs_watch watch;
} gs_launch_finding;

gs_launch_finding gs_races_examine(const gs_use *use, const gs_object *object);

/* These three return whether the race has been reported. A race of a watched launch may still be reported later. */
bool gs_races_report(const gs_use *use, const gs_object *object, const char *note);
bool gs_races_report_finding(const gs_launch_finding *finding, const gs_race *race);
/* `later` uses the race's new block. Both uses must access their blocks. */
bool gs_races_report_reuse(const gs_use *earlier, const gs_use *later, const gs_race *race);

/* Names in the summary why a use was only assumed to come before a free. */
void gs_races_note_assumption(gs_ordering ordering);
#endif
