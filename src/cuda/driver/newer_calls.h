/* newer_calls.h: what drivers after CUDA 12.8 offer, so that a build with older headers still hooks it. */
#ifndef GS_CUDA_DRIVER_NEWER_CALLS_H
#define GS_CUDA_DRIVER_NEWER_CALLS_H
#include <cuda.h>
#include <stddef.h>

/* Declares a call, and its variant for per-thread streams. */
#define GS_STREAM_CALL(name, parameters) CUresult name parameters, name##_ptsz parameters

/* clang-format off */
#if CUDA_VERSION < 13000
CUresult cuCtxSynchronize_v2(CUcontext context);
GS_STREAM_CALL(cuMemcpy3DBatchAsync_v2,
               (size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags, CUstream stream));
GS_STREAM_CALL(cuMemcpyBatchAsync_v2,
               (CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count, CUmemcpyAttributes *attributes,
                size_t *attribute_starts, size_t attribute_count, CUstream stream));
GS_STREAM_CALL(cuMemDiscardAndPrefetchBatchAsync,
               (CUdeviceptr *addresses, size_t *bytes, size_t count, CUmemLocation *places, size_t *place_starts,
                size_t place_count, unsigned long long flags, CUstream stream));
GS_STREAM_CALL(cuMemDiscardBatchAsync,
               (CUdeviceptr *addresses, size_t *bytes, size_t count, unsigned long long flags, CUstream stream));
GS_STREAM_CALL(cuMemPrefetchBatchAsync,
               (CUdeviceptr *addresses, size_t *bytes, size_t count, CUmemLocation *places, size_t *place_starts,
                size_t place_count, unsigned long long flags, CUstream stream));
#endif

#if CUDA_VERSION < 13020
struct CUstreamCigCaptureParams_st;
CUresult cuGraphNodeGetParams(CUgraphNode node, CUgraphNodeParams *work);
GS_STREAM_CALL(cuLaunchHostFunc_v2, (CUstream stream, CUhostFn function, void *data, unsigned mode));
GS_STREAM_CALL(cuMemcpy3DWithAttributesAsync,
               (CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags, CUstream stream));
GS_STREAM_CALL(cuMemcpyWithAttributesAsync,
               (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *attributes, CUstream stream));
GS_STREAM_CALL(cuStreamBeginCaptureToCig, (CUstream stream, struct CUstreamCigCaptureParams_st *target));
#endif

#if CUDA_VERSION < 13030
typedef void (*CUgraphRecaptureCallback)(void); /* it is only passed on */
GS_STREAM_CALL(cuStreamBeginRecaptureToGraph,
               (CUstream stream, CUstreamCaptureMode mode, CUgraph graph, CUgraphRecaptureCallback callback, void *data));
#endif

#if CUDA_VERSION < 13040
CUresult cuGraphAddNode_v3(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges,
                           size_t count, CUgraphNodeParams *made);
CUresult cuGraphNodeSetParams_v2(CUgraphNode node, CUgraphNodeParams *work);
#endif

#if CUDA_VERSION < 13050
struct CUDA_FABRIC_COPY_BATCH_OP_st;
GS_STREAM_CALL(cuFabricCpyBatchAsync,
               (size_t count, struct CUDA_FABRIC_COPY_BATCH_OP_st *copies, unsigned long long flags, CUstream stream));
#endif
/* clang-format on */

enum { GS_NODE_TYPE_MEMCPY_BATCH = 14, GS_NODE_TYPE_FABRIC_BATCH = 18 };
enum { GS_FABRIC_OPERAND_POINTER = 1 };

typedef struct {
    unsigned type;
    CUdeviceptr address; /* if its type is a pointer */
    CUmemLocation hint;
} gs_fabric_operand;

typedef struct {
    gs_fabric_operand from, to;
    size_t size_bytes;
    unsigned flags;
} gs_fabric_copy;

/* These two are stored in the union of a CUgraphNodeParams. */
typedef struct {
    size_t count;
    CUdeviceptr *to, *from;
    size_t *sizes_bytes;
    CUmemcpyAttributes *attributes;
    size_t *attribute_starts, attribute_count;
    CUcontext context;
} gs_memcpy_batch_node;

typedef struct {
    size_t count;
    gs_fabric_copy *copies;
    unsigned long long flags;
    CUcontext context;
} gs_fabric_batch_node;

#if CUDA_VERSION >= 13050
#define GS_SAME_PLACE(own, own_field, theirs, their_field)                                                             \
    _Static_assert(sizeof(own) == sizeof(theirs) && offsetof(own, own_field) == offsetof(theirs, their_field), #own)
GS_SAME_PLACE(gs_fabric_operand, address, CUfabricCpyOperand, op.ptr.ptr);
GS_SAME_PLACE(gs_fabric_copy, to, CUDA_FABRIC_COPY_BATCH_OP, dst);
GS_SAME_PLACE(gs_memcpy_batch_node, from, CUDA_MEMCPY_BATCH_NODE_PARAMS_V1, srcs);
GS_SAME_PLACE(gs_fabric_batch_node, copies, CUDA_FABRIC_CPY_BATCH_NODE_PARAMS_V1, opList);
_Static_assert(GS_NODE_TYPE_MEMCPY_BATCH == (int)CU_GRAPH_NODE_TYPE_MEMCPY_BATCH &&
                   GS_NODE_TYPE_FABRIC_BATCH == (int)CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH &&
                   GS_FABRIC_OPERAND_POINTER == (int)CU_FABRIC_COPY_OPERAND_TYPE_POINTER,
               "the driver's numbers");
#endif
#endif
