/* launch.h: runs a kernel's twin in its place, or if that cannot be done, the kernel itself. Thread-safe.
 * Once a kernel's twin exists, launching it allocates nothing and makes no system call. */
#ifndef GS_LAUNCH_H
#define GS_LAUNCH_H
#include "cuda/driver.h"

typedef struct gs_launch gs_launch;

/* Makes the driver call that the program made, with the values in `launch`. */
typedef CUresult gs_launcher(const gs_launch *launch);

struct gs_launch {
    gs_launcher *launcher;
    bool is_per_thread; /* a _ptsz call */
    bool is_cooperative;
    CUlaunchConfig config;
    CUfunction function; /* or a CUkernel */
    void **parameters, **extra;
};

CUresult gs_launch_checked(const gs_launch *launch);

/* Follows the launch of a graph. Returns `result`. */
CUresult gs_launch_note_graph(CUresult result);
#endif
