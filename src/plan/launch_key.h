/* launch_key.h: all that decides how a launch's checks turn out, for a kernel that repeats exactly (repetition.h). Two
 * launches of it with equal keys pass and fail the same checks. Allocates nothing. */
#ifndef GS_PLAN_LAUNCH_KEY_H
#define GS_PLAN_LAUNCH_KEY_H
#include "plan/plan.h"

/* Launches with equal keys may have their objects in different places, but those agree modulo this. */
enum { GS_KEPT_ALIGNMENT = 256 };

typedef struct {
    uint32_t grid[3], block[3], cluster[3];
    uint32_t dynamic_shared_bytes;
    uint64_t settings_version; /* changes with the kernel's attributes */
    uint64_t objects_version;  /* 0 unless the twin looks addresses up. Then it changes with the objects */
} gs_launch_shape;

/* Whether a clean launch can stand for later ones. Some twins also keep books that other kernels rely on. */
static inline bool gs_plan_can_check_once(const gs_plan *plan)
{
    return plan->repetition.is_exact && !plan->leaves_stack_pointers && !plan->uses_heap;
}

/* The most that a key can have. */
size_t gs_launch_key_words(const gs_plan *plan);
/* `bounds` has those of the plan's arguments. Returns the key's words, or 0 if the launch has a case that varies,
 * or reads beyond a table.
 * No key is the start of another. */
size_t gs_launch_key_fill(const gs_plan *plan, const gs_launch_shape *shape, void *const *parameters,
                          const gs_bounds *bounds, uint64_t *key);
uint64_t gs_launch_key_hash(const uint64_t *key, size_t key_words);

/* Visits the inputs that a launch reads from tables in its parameters, as far as the block's index tells. */
typedef void gs_input_visitor(void *state, size_t input);
void gs_visit_read_table_inputs(const gs_plan *plan, const uint32_t grid[3], void *const *parameters,
                                gs_input_visitor *visit, void *state);
#endif
