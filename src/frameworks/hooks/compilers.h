/* compilers.h: hooks for NVRTC and nvJitLink, for programs that find those with dlsym. */
#ifndef GS_FRAMEWORKS_HOOKS_COMPILERS_H
#define GS_FRAMEWORKS_HOOKS_COMPILERS_H
#include "runtime/symbols.h"

/* Returns what must answer in dlsym's place, or NULL for a name that has no hook. */
gs_dlsym_function *gs_compilers_route_dlsym(const char *name);
#endif
