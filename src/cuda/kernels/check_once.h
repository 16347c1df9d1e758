/* check_once.h: finds out whether a launch repeats one that has finished clean, and so can run the original. */
#ifndef GS_CUDA_KERNELS_CHECK_ONCE_H
#define GS_CUDA_KERNELS_CHECK_ONCE_H
#include "cuda/kernels/launch_call.h"
#include "cuda/kernels/variants.h"

typedef struct {
    bool applies;            /* a clean run of this launch would stand for its repeats */
    bool is_clean;           /* there has been one */
    gs_launch_ticket ticket; /* if not, for gs_clean_launches_follow */
    uint64_t key_hash;       /* if it applies */
} gs_check_once_answer;

/* One launch, with the bounds of its arguments. */
typedef struct {
    gs_kernel *kernel; /* locked */
    const gs_launch *launch;
    const gs_launch_needs *needs;
    void *const *parameters;
    const gs_bounds *bounds;
} gs_check_once_question;

/* About all its checks. A graph's node is not looked up, since its attributes are not known. */
gs_check_once_answer gs_check_once_consult(const gs_check_once_question *asked, gs_loaded_twin *usual);
/* About the checks of `full` that `partial` omits. */
gs_check_once_answer gs_check_once_consult_in_part(const gs_check_once_question *asked, const gs_loaded_twin *full,
                                                   gs_loaded_twin *partial);
#endif
