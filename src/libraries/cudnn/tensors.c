#include "libraries/cudnn/tensors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "base/text.h"

typedef struct {
    const char *name;
    int value;
    gs_access access;
} role;

static const role roles[] = {
#define GS_ROLE(value, name, access) {name, value, GS_ACCESS_##access},
#include "libraries/cudnn/roles.def"
#undef GS_ROLE
};

enum { ROLE_COUNT = GS_COUNT_OF(roles) };

/* By the values of cudnnDataType_t. */
static const struct {
    const char *name;
    uint32_t bits;
} types[] = {
    [0] = {"CUDNN_DATA_FLOAT", 32},    [1] = {"CUDNN_DATA_DOUBLE", 64},        [2] = {"CUDNN_DATA_HALF", 16},
    [3] = {"CUDNN_DATA_INT8", 8},      [4] = {"CUDNN_DATA_INT32", 32},         [6] = {"CUDNN_DATA_UINT8", 8},
    [9] = {"CUDNN_DATA_BFLOAT16", 16}, [10] = {"CUDNN_DATA_INT64", 64},        [11] = {"CUDNN_DATA_BOOLEAN", 1},
    [12] = {"CUDNN_DATA_FP8_E4M3", 8}, [13] = {"CUDNN_DATA_FP8_E5M2", 8},      [15] = {"CUDNN_DATA_FP8_E8M0", 8},
    [16] = {"CUDNN_DATA_FP4_E2M1", 4}, [17] = {"CUDNN_DATA_INT4", 4},          [18] = {"CUDNN_DATA_UINT4", 4},
    [19] = {"CUDNN_DATA_UINT32", 32},  [20] = {"CUDNN_DATA_COMPLEX_FP32", 64}, [21] = {"CUDNN_DATA_COMPLEX_FP64", 128},
};

enum { TYPE_COUNT = GS_COUNT_OF(types) };

/* Leaves out all in which the header and serialised plans differ: both MATMUL_ADESC and the matA of
 * CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR become MATMULA. */
static void append_plainly(gs_text *text, const char *name)
{
    static const char *const changes[][2] = {{"CUDNN_BACKEND_OPERATION", ""},
                                             {"FORWARD", "FWD"},
                                             {"BACKWARD", "BWD"},
                                             {"DESCRIPTOR", ""},
                                             {"DESC", ""},
                                             {"Tensor", ""},
                                             {"mat", ""},
                                             {"_", ""}};
    while (*name) {
        size_t i = 0;
        while (i < GS_COUNT_OF(changes) && strncmp(name, changes[i][0], strlen(changes[i][0])) != 0)
            i++;
        if (i < GS_COUNT_OF(changes))
            gs_text_puts(text, changes[i][1]);
        else
            gs_text_append(text, name, 1);
        name += i < GS_COUNT_OF(changes) ? strlen(changes[i][0]) : 1;
    }
}

int gs_tensor_role_named(const char *operation, const char *key)
{
    gs_text wanted = {0};
    gs_text known = {0};
    int found = -1;
    append_plainly(&wanted, operation);
    append_plainly(&wanted, key);
    for (size_t i = 0; i < ROLE_COUNT && found < 0 && wanted.length && !wanted.failed; i++) {
        known.length = 0;
        append_plainly(&known, roles[i].name);
        if (known.bytes && !known.failed && strcasecmp(known.bytes, wanted.bytes) == 0)
            found = roles[i].value;
    }
    gs_text_release(&wanted);
    gs_text_release(&known);
    return found;
}

int gs_tensor_type_named(const char *name)
{
    for (int i = 0; i < TYPE_COUNT; i++)
        if (types[i].name && strcmp(types[i].name, name) == 0)
            return i;
    return -1;
}

static const role *role_of(const gs_tensor *tensor)
{
    static const role offsets = {"RAGGED_OFFSET", GS_ROLE_RAGGED_OFFSET, GS_ACCESS_READ};
    for (size_t i = 0; i < ROLE_COUNT; i++)
        if (roles[i].value == tensor->role)
            return &roles[i];
    return tensor->role == offsets.value ? &offsets : NULL;
}

static int by_stride(const void *left, const void *right)
{
    int64_t a = ((const gs_axis *)left)->stride;
    int64_t b = ((const gs_axis *)right)->stride;
    return (a > b) - (a < b);
}

/* The sizes and strides of a vectorised tensor count whole vectors. */
static void lay_out(const gs_tensor *tensor, gs_graph_operand *operand)
{
    static const char *const sizes[] = {"dim[0]", "dim[1]", "dim[2]", "dim[3]", "dim[4]", "dim[5]", "dim[6]", "dim[7]"};
    static const char *const strides[] = {"stride[0]", "stride[1]", "stride[2]", "stride[3]",
                                          "stride[4]", "stride[5]", "stride[6]", "stride[7]"};
    for (uint32_t i = 0; i < tensor->rank; i++)
        if (tensor->sizes[i] != 1)
            operand->axes[operand->axis_count++] =
                (gs_axis){sizes[i], tensor->sizes[i], strides[i], tensor->strides[i]};
    qsort(operand->axes, operand->axis_count, sizeof *operand->axes, by_stride);
    if (tensor->data_type >= 0 && tensor->data_type < TYPE_COUNT)
        operand->element_bits =
            types[tensor->data_type].bits * (tensor->vector_count > 1 ? (uint32_t)tensor->vector_count : 1);
}

/* With page tables, which have no role here, the keys and values of an attention are caches. */
static bool may_be_paged(const gs_tensor *tensor)
{
    enum { CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC = 2801, CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC = 2802 };
    return tensor->role == CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC || tensor->role == CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC;
}

/* A graph with ragged tensors is made for the most tokens that it may ever get. So of its tensors only the lists, such
 * as the offsets, are sure to be as large as they say. */
static gs_graph_operand operand_of(const gs_tensor *tensor, bool is_graph_ragged, bool has_unknown_role)
{
    gs_graph_operand operand = {.uid = tensor->uid};
    const role *used_as = role_of(tensor);
    lay_out(tensor, &operand);
    if (tensor->is_ragged || (is_graph_ragged && operand.axis_count > 1))
        operand.why_unchecked = "the extent of a ragged tensor depends on offsets in device memory";
    else if (tensor->has_own_layout || !tensor->rank || tensor->rank != tensor->stride_count)
        operand.why_unchecked = "a tensor is reordered, or has a layout that is unknown to gpusan";
    else if (!used_as || (has_unknown_role && may_be_paged(tensor)))
        operand.why_unchecked = "how much it uses of a tensor, such as a paged cache, does not follow from its sizes";
    if (used_as) {
        operand.access = used_as->access;
        (void)snprintf(operand.name, sizeof operand.name, "tensor %lld (%s)", (long long)tensor->uid, used_as->name);
    }
    return operand;
}

static int by_uid(const void *left, const void *right)
{
    int64_t a = ((const gs_graph_operand *)left)->uid;
    int64_t b = ((const gs_graph_operand *)right)->uid;
    return (a > b) - (a < b);
}

/* Of two uses of a tensor, the one that counts is one that cannot be checked, or else one that writes. */
static int weight_of(const gs_graph_operand *operand)
{
    return operand->why_unchecked ? 2 : operand->access == GS_ACCESS_WRITE;
}

gs_graph_operands *gs_graph_operands_make(const gs_tensor *tensors, size_t count)
{
    bool is_ragged = false;
    bool has_unknown_role = false;
    size_t in_memory = 0;
    for (size_t i = 0; i < count; i++) {
        is_ragged |= tensors[i].is_ragged;
        has_unknown_role |= !tensors[i].is_not_in_memory && !role_of(&tensors[i]);
        in_memory += !tensors[i].is_not_in_memory;
    }
    gs_graph_operands *list = malloc(sizeof *list + in_memory * sizeof *list->operands);
    if (!list)
        return NULL;
    *list = (gs_graph_operands){.users = 1};
    for (const gs_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        if (tensor->is_not_in_memory)
            continue;
        gs_graph_operand operand = operand_of(tensor, is_ragged, has_unknown_role);
        size_t place = 0;
        while (place < list->count && list->operands[place].uid != operand.uid)
            place++;
        if (place == list->count || weight_of(&operand) > weight_of(&list->operands[place]))
            list->operands[place] = operand;
        list->count += place == list->count;
    }
    qsort(list->operands, list->count, sizeof *list->operands, by_uid);
    return list;
}

gs_graph_operands *gs_graph_operands_share(gs_graph_operands *list)
{
    if (list)
        list->users++;
    return list;
}

void gs_graph_operands_release(gs_graph_operands *list)
{
    if (list && --list->users == 0)
        free(list);
}

const gs_graph_operand *gs_graph_operand_find(const gs_graph_operands *list, int64_t uid)
{
    gs_graph_operand key;
    key.uid = uid;
    return bsearch(&key, list->operands, list->count, sizeof key, by_uid);
}
