/* tensors.h: the tensors of a cuDNN graph, as far as they decide what memory an execution touches. */
#ifndef GS_LIBRARIES_CUDNN_TENSORS_H
#define GS_LIBRARIES_CUDNN_TENSORS_H
#include <stdatomic.h>

#include "libraries/operands.h"

enum { GS_CUDNN_MAX_RANK = 8, GS_TENSOR_NAME_BYTES = 64 };
enum { GS_ROLE_RAGGED_OFFSET = 913 }; /* CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC */

typedef struct {
    int64_t uid, vector_count;
    int64_t sizes[GS_CUDNN_MAX_RANK], strides[GS_CUDNN_MAX_RANK];
    uint32_t rank, stride_count;
    int data_type;         /* a cudnnDataType_t */
    int role;              /* the attribute under which an operation has it */
    bool is_not_in_memory; /* it is virtual, or passed by value */
    bool is_ragged;
    bool has_own_layout; /* its strides do not tell where its elements are */
} gs_tensor;

/* A tensor as an operand. */
typedef struct {
    int64_t uid;
    const char *why_unchecked; /* or NULL */
    char name[GS_TENSOR_NAME_BYTES];
    gs_access access;
    uint32_t element_bits, axis_count;
    gs_axis axes[GS_CUDNN_MAX_RANK];
} gs_graph_operand;

/* Never changes, and is shared by a graph's engines, configurations and plans, on any threads. */
typedef struct {
    atomic_size_t users;
    size_t count;
    gs_graph_operand operands[]; /* sorted by uid */
} gs_graph_operands;

/* A uid may come several times. Returns NULL if memory runs out. */
gs_graph_operands *gs_graph_operands_make(const gs_tensor *tensors, size_t count);
/* These two accept NULL. */
gs_graph_operands *gs_graph_operands_share(gs_graph_operands *list);
void gs_graph_operands_release(gs_graph_operands *list);
const gs_graph_operand *gs_graph_operand_find(const gs_graph_operands *list, int64_t uid);

/* By the names in a serialised plan. They return -1 for an unknown one. */
int gs_tensor_role_named(const char *operation, const char *key);
int gs_tensor_type_named(const char *name);
#endif
