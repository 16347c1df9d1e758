/* symbols.h: host addresses -> functions and source lines, from the files on this machine. */
#ifndef GS_REPORT_SYMBOLS_H
#define GS_REPORT_SYMBOLS_H
#include <elfutils/libdwfl.h>
#include <jansson.h>

#include "events/event.h"

enum { GS_MAX_OPEN_MODULES = 128 };

typedef struct {
    char *path;
    Dwfl *session;
    Dwfl_Module *contents; /* NULL if the file is gone or is not ELF */
} gs_symbol_module;

/* Valid when zeroed. */
typedef struct {
    gs_symbol_module modules[GS_MAX_OPEN_MODULES];
    size_t module_count;
    json_t *cache;
} gs_symbols;

/* Appends at least one frame to `stack`: the calls that were inlined at this address, innermost first, then the
 * function that holds them. The frames are shared with other stacks, and must not be changed. */
void gs_symbolise(gs_symbols *symbols, gs_host_frame frame, json_t *stack);

void gs_symbols_release(gs_symbols *symbols);
#endif
