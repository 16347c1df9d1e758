/* symbols.h: interposing other libraries' functions, and finding the real ones. */
#ifndef GS_RUNTIME_SYMBOLS_H
#define GS_RUNTIME_SYMBOLS_H

#define GS_EXPORT __attribute__((visibility("default")))

typedef void (*gs_any_function)(void);

typedef void *gs_dlsym_function(void *handle, const char *name);
/* The C library's dlsym. Safe before any constructor has run. */
gs_dlsym_function *gs_real_dlsym(void);
#endif
