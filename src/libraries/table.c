#include "libraries/table.h"

#include <stdio.h>
#include <string.h>

#include "libraries/call.h"

extern const gs_library gs_cublas, gs_cublas_lt, gs_cudnn, gs_cufft, gs_curand, gs_cusparse, gs_nccl;

const gs_library *const gs_libraries[] = {&gs_cublas, &gs_cublas_lt, &gs_cudnn, &gs_cufft,
                                          &gs_curand, &gs_cusparse,  &gs_nccl,  NULL};

static gs_bound_call call_of(const gs_call_row *row, const char *letter, const char *suffix)
{
    gs_bound_call call = {.row = row, .letter = *letter, .is_twin = *suffix};
    const char *rest = *letter ? strchr(letter, ']') + 1 : "";
    (void)snprintf(call.name, sizeof call.name, "%.*s%.1s%s%s", (int)strcspn(row->name, "["), row->name, letter, rest,
                   suffix);
    return call;
}

size_t gs_list_calls(const gs_library *library, gs_bound_call *calls)
{
    size_t count = 0;
    for (const gs_call_row *row = library->rows; row < library->rows + library->row_count; row++) {
        const char *list = strchr(row->name, '[');
        const char *letter = list ? list + 1 : "";
        do {
            if (calls)
                calls[count] = call_of(row, letter, "");
            if (calls && library->twin_suffix)
                calls[count + 1] = call_of(row, letter, library->twin_suffix);
            count += library->twin_suffix ? 2 : 1;
        } while (list && *++letter != ']');
    }
    return count;
}
