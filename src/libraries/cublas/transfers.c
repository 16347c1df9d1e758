/* The calls that move data between the host and the device. They take no handle, and their source comes first. */
#include <limits.h>
#include <string.h>

#include "libraries/cublas/routines.h"

static int64_t size_at(const gs_call *call, size_t position)
{
    return call->bound->is_twin ? (int64_t)call->words[position] : gs_call_int(call, position);
}

static bool is_async(const gs_call *call)
{
    return strstr(call->bound->row->name, "Async");
}

/* `position` is that of the element's size. The source and the destination follow, each with its stride, and then
 * perhaps a stream. */
static void move(gs_call *call, size_t position, const char *const names[4], gs_axis *axes, uint32_t axis_count)
{
    int64_t element_bytes = size_at(call, position);
    call->stream = is_async(call) ? gs_call_pointer(call, position + 5) : NULL;
    for (size_t side = 0; side < 2 && element_bytes > 0 && element_bytes <= UINT32_MAX / CHAR_BIT; side++) {
        bool is_on_host = side == !!(call->bound->row->variant & BLAS_TO_HOST);
        axes[axis_count - 1].stride_name = names[2 * side + 1];
        axes[axis_count - 1].stride = size_at(call, position + 2 * side + 2);
        gs_call_touch(call, &(gs_operand){.name = names[2 * side],
                                          .address = call->words[position + 2 * side + 1],
                                          .access = side ? GS_ACCESS_WRITE : GS_ACCESS_READ,
                                          .residence = is_on_host ? GS_ANYWHERE : GS_ON_DEVICE,
                                          .element_bits = (uint32_t)element_bytes * CHAR_BIT,
                                          .axis_count = axis_count,
                                          .axes = axes});
    }
}

void gs_blas_move_vector(gs_call *call)
{
    gs_axis axis = {.count_name = "n", .count = size_at(call, 0)};
    bool to_host = call->bound->row->variant & BLAS_TO_HOST;
    const char *names[] = {"x", "incx", to_host ? "y" : "devicePtr", "incy"};
    if (is_async(call)) {
        names[0] = to_host ? "devicePtr" : "hostPtr";
        names[2] = to_host ? "hostPtr" : "devicePtr";
    }
    move(call, 1, names, &axis, 1);
}

void gs_blas_move_matrix(gs_call *call)
{
    gs_axis axes[] = {{"rows", size_at(call, 0), NULL, 1}, {.count_name = "cols", .count = size_at(call, 1)}};
    move(call, 2, (const char *const[]){"A", "lda", "B", "ldb"}, axes, 2);
}

void gs_blas_set_workspace(gs_call *call)
{
    gs_call_touch_workspace(call, "workspace", call->words[1], "workspaceSizeInBytes", call->words[2]);
}
