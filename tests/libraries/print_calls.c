/* Prints LIBRARY:ROLE:NAME:PARAMETERS for each call and each getter in the table. */
#include <stdio.h>
#include <stdlib.h>

#include "libraries/call.h"

int main(void)
{
    for (const gs_library *const *each = gs_libraries; *each; each++) {
        const gs_library *library = *each;
        gs_bound_call *calls = calloc(gs_list_calls(library, NULL), sizeof *calls);
        size_t count = calls ? gs_list_calls(library, calls) : 0;
        for (size_t i = 0; i < count; i++)
            printf("%s:%s:%s:%s\n", library->file, calls[i].is_twin ? "twin" : "call", calls[i].name,
                   calls[i].row->parameters);
        for (size_t i = 0; i < GS_MAX_GETTERS && library->getters[i]; i++)
            printf("%s:getter:%s:\n", library->file, library->getters[i]);
        free(calls);
    }
    return 0;
}
