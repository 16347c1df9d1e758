/* Uses of one GPU's or two GPUs' memory that must work under gpusan as they do without. The argument names one. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "cuda/driver/newer_calls.h"

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define OK(call) REQUIRE((call) == CUDA_SUCCESS)

enum { PITCH = 32, ROWS = 4, SLICES = 2, BYTES = PITCH * ROWS * SLICES };

static const char ptx[] = ".version 8.0\n.target sm_80\n.address_size 64\n"
                          ".visible .entry mark(.param .u64 p) { .reg .b64 %rd<3>; ld.param.u64 %rd1, [p];\n"
                          "cvta.to.global.u64 %rd2, %rd1; st.global.u32 [%rd2], 7; ret; }\n"
                          ".visible .entry give_up() { trap; }\n";

static CUcontext contexts[2];
static unsigned char pattern[BYTES];
static CUmemcpyAttributes in_order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};

static void require(bool holds, const char *text, int line)
{
    if (!holds) {
        (void)fprintf(stderr, "line %d failed: %s\n", line, text);
        exit(1);
    }
}

/* Not linked, so that the program also starts on a driver that lacks the call. */
#define NEWER(name) ((__typeof__(name) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

static void use(CUdevice device)
{
    OK(cuDevicePrimaryCtxRetain(&contexts[device], device));
    OK(cuCtxSetCurrent(contexts[device]));
}

static CUdeviceptr allocate(CUdevice device, size_t size_bytes)
{
    CUdeviceptr address;
    use(device);
    OK(cuMemAlloc(&address, size_bytes));
    return address;
}

static CUstream new_stream(void)
{
    CUstream stream;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static CUresult mark(CUdevice device, CUdeviceptr address)
{
    CUmodule module;
    CUfunction function;
    use(device);
    OK(cuModuleLoadData(&module, ptx));
    OK(cuModuleGetFunction(&function, module, "mark"));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&address}, NULL));
    return cuCtxSynchronize();
}

static void run_graph(CUgraph graph, CUstream stream)
{
    CUgraphExec executable;
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    OK(cuStreamSynchronize(stream));
}

static CUgraph graph_of_batch(const gs_memcpy_batch_node *batch)
{
    CUgraph graph;
    CUgraphNode node;
    CUgraphNodeParams work = {.type = (CUgraphNodeType)GS_NODE_TYPE_MEMCPY_BATCH};
    memcpy(work.reserved1, batch, sizeof *batch);
    OK(cuGraphCreate(&graph, 0));
    OK(NEWER(cuGraphAddNode_v3)(&node, graph, NULL, NULL, 0, &work));
    return graph;
}

typedef enum {
    PLAIN,
    ASYNC,
    TYPED,
    TYPED_ASYNC,
    PEER,
    PEER_ASYNC,
    ROWS_2D,
    ROWS_2D_ASYNC,
    ROWS_3D,
    ROWS_3D_ASYNC,
    THROUGH_HOST,
    FIRST_WITH_GRANT,
    THROUGH_HOST_ASYNC = FIRST_WITH_GRANT,
    BATCH,
    WITH_ATTRIBUTES,
    CAPTURED,
    NODE,
    BATCH_NODE,
    FORM_COUNT
} form;

/* The forms with rows leave out the first byte of each. */
static void copy_rows(form how, CUdeviceptr to, CUdeviceptr from, CUstream stream)
{
#define SIDES                                                                                                          \
    .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = from, .srcXInBytes = 1, .srcPitch = PITCH,                     \
    .dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = to, .dstXInBytes = 1, .dstPitch = PITCH,                      \
    .WidthInBytes = PITCH - 1
    CUDA_MEMCPY2D flat = {SIDES, .Height = (size_t)ROWS * SLICES};
    CUDA_MEMCPY3D deep = {SIDES, .Height = ROWS, .srcHeight = ROWS, .dstHeight = ROWS, .Depth = SLICES};
    CUgraph graph;
    CUgraphNode node;
    CUcontext context;
    if (how == ROWS_2D || how == ROWS_2D_ASYNC) {
        OK(how == ROWS_2D ? cuMemcpy2D(&flat) : cuMemcpy2DAsync(&flat, stream));
    } else if (how != NODE) {
        OK(how == ROWS_3D ? cuMemcpy3D(&deep) : cuMemcpy3DAsync(&deep, stream));
    } else {
        OK(cuCtxGetCurrent(&context));
        OK(cuGraphCreate(&graph, 0));
        OK(cuGraphAddMemcpyNode(&node, graph, NULL, 0, &deep, context));
        run_graph(graph, stream);
    }
}

static bool has_rows(form how)
{
    return (how >= ROWS_2D && how <= ROWS_3D_ASYNC) || how == NODE;
}

/* From device 0 to device 1. */
static void copy(form how, CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    CUstream stream = new_stream();
    unsigned char staged[2 * BYTES];
    CUgraph graph;
    switch (how) {
    case PLAIN:
    case ASYNC:
        OK(how == PLAIN ? cuMemcpy(to, from, bytes) : cuMemcpyAsync(to, from, bytes, stream));
        break;
    case TYPED:
    case TYPED_ASYNC:
        OK(how == TYPED ? cuMemcpyDtoD(to, from, bytes) : cuMemcpyDtoDAsync(to, from, bytes, stream));
        break;
    case PEER:
    case PEER_ASYNC:
        OK(how == PEER ? cuMemcpyPeer(to, contexts[1], from, contexts[0], bytes)
                       : cuMemcpyPeerAsync(to, contexts[1], from, contexts[0], bytes, stream));
        break;
    case THROUGH_HOST:
        OK(cuMemcpyDtoH(staged, from, bytes));
        OK(cuMemsetD8(to, 1, bytes));
        OK(cuMemcpyHtoD(to, staged, bytes));
        break;
    case THROUGH_HOST_ASYNC:
        OK(cuMemcpyDtoHAsync(staged, from, bytes, stream));
        OK(cuMemsetD8Async(to, 1, bytes, stream));
        OK(cuMemcpyHtoDAsync(to, staged, bytes, stream));
        break;
    case BATCH:
        OK(NEWER(cuMemcpyBatchAsync_v2)(&to, &from, &bytes, 1, &in_order, &(size_t){0}, 1, stream));
        break;
    case WITH_ATTRIBUTES:
        OK(NEWER(cuMemcpyWithAttributesAsync)(to, from, bytes, &in_order, stream));
        break;
    case CAPTURED:
        OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        OK(cuMemcpyAsync(to, from, bytes, stream));
        OK(cuStreamEndCapture(stream, &graph));
        run_graph(graph, stream);
        break;
    case BATCH_NODE:
        run_graph(graph_of_batch(&(gs_memcpy_batch_node){1, &to, &from, &bytes, &in_order, &(size_t){0}, 1, NULL}),
                  stream);
        break;
    default:
        copy_rows(how, to, from, stream);
    }
    OK(cuStreamSynchronize(stream));
}

/* Each object has pages of its own, so that no form profits from the access that another was given. */
static void copy_in_forms(form end, CUdeviceptr *last_source)
{
    for (form how = 0; how < end; how++) {
        for (CUdevice asked = 0; asked < 2; asked++) {
            CUdeviceptr from = *last_source = allocate(0, 2 << 20);
            OK(cuMemcpyHtoD(from, pattern, BYTES));
            CUdeviceptr to = allocate(1, 2 << 20);
            OK(cuMemsetD8(to, 0, BYTES));
            use(asked);
            copy(how, to, from, BYTES);
            CUcontext current;
            OK(cuCtxGetCurrent(&current));
            REQUIRE(current == contexts[asked]);
            unsigned char copied[BYTES];
            use(1);
            OK(cuMemcpyDtoH(copied, to, BYTES));
            for (size_t i = 0; i < BYTES; i++)
                REQUIRE(copied[i] == (has_rows(how) && i % PITCH == 0 ? 0 : pattern[i]));
        }
    }
}

static void copies(void)
{
    copy_in_forms(FORM_COUNT, &(CUdeviceptr){0});
}

static void kernel_needs_peer_access(void)
{
    CUdeviceptr source;
    copy_in_forms(FIRST_WITH_GRANT, &source);
    copy(ASYNC, allocate(1, BYTES), source, BYTES);
    REQUIRE(mark(1, source) == CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void peer_access(void)
{
    CUdeviceptr earlier = allocate(0, BYTES);
    use(1);
    OK(cuCtxEnablePeerAccess(contexts[0], 0));
    CUdeviceptr later = allocate(0, 3 << 20);
    OK(mark(1, earlier));
    OK(mark(1, later));
    OK(cuCtxDisablePeerAccess(contexts[0]));
    OK(mark(0, later));
    copies();
    use(1);
    OK(cuCtxEnablePeerAccess(contexts[0], 0));
    OK(mark(1, earlier));
}

static void disabled_peer_access(void)
{
    CUdeviceptr from = allocate(0, BYTES);
    CUdeviceptr graphs_source = allocate(0, 3 << 20);
    CUdeviceptr to = allocate(1, BYTES);
    CUstream stream = new_stream();
    CUgraph graph;
    OK(cuCtxEnablePeerAccess(contexts[0], 0));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemcpyAsync(to, graphs_source, BYTES, stream));
    OK(cuStreamEndCapture(stream, &graph));
    copy(BATCH, to, from, BYTES);
    OK(cuCtxDisablePeerAccess(contexts[0]));
    run_graph(graph, stream);
    REQUIRE(mark(1, from) == CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void capabilities(void)
{
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE,
                                        CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE};
    for (size_t bytes = 16; bytes < 64 << 20; bytes *= 64) {
        unsigned answers[2] = {0};
        OK(cuPointerGetAttributes(2, attributes, (void *[]){&answers[0], &answers[1]}, allocate(0, bytes)));
        printf("rdma %u, decompression %u\n", answers[0], answers[1]);
    }
    OK(mark(0, allocate(0, BYTES)));
}

static void sync_memops(void)
{
    unsigned (*count_waits)(void) = (unsigned (*)(void))dlsym(RTLD_DEFAULT, "emulator_stream_waits");
    CUdeviceptr plain = allocate(0, BYTES);
    CUdeviceptr marked = allocate(0, BYTES);
    CUstream stream = new_stream();
    OK(cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, marked + 1));
    unsigned before = count_waits();
    OK(cuMemsetD8(plain, 0, BYTES));
    OK(cuMemcpyAsync(marked, plain, BYTES, stream));
    printf("%u", count_waits() - before);
    OK(cuMemsetD8(marked, 0, BYTES));
    OK(cuMemcpyHtoD(marked, pattern, BYTES));
    OK(cuMemcpyDtoD(plain, marked, BYTES));
    printf(" %u", count_waits() - before);
    OK(cuPointerSetAttribute(&(unsigned){0}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, marked));
    OK(cuMemsetD8(marked, 0, BYTES));
    printf(" %u\n", count_waits() - before);
}

/* The driver scrubs pages that it gets back. */
static void old_data(void)
{
    for (size_t bytes = 4096; bytes <= 16 << 20; bytes *= 8) {
        for (int round = 0; round < 3; round++) {
            CUdeviceptr objects[] = {allocate(0, bytes), allocate(0, bytes)};
            for (size_t i = 0; i < GS_COUNT_OF(objects); i++) {
                unsigned char last;
                OK(cuMemcpyDtoH(&last, objects[i] + bytes - 1, 1));
                REQUIRE(last != 9);
                OK(cuMemsetD8(objects[i], 9, bytes));
            }
            OK(cuMemFree(objects[0]));
            OK(cuMemFree(objects[1]));
        }
    }
}

static void newer_copies_overflow(void)
{
    size_t bytes = BYTES + 1;
    CUdeviceptr from = allocate(0, bytes);
    CUdeviceptr to = allocate(0, BYTES);
    CUstream stream = new_stream();
    REQUIRE(NEWER(cuMemcpyWithAttributesAsync)(to, from, bytes, &in_order, stream) == CUDA_ERROR_INVALID_VALUE);
    REQUIRE(NEWER(cuMemcpyBatchAsync_v2)(&to, &from, &bytes, 1, &in_order, &(size_t){0}, 1, stream) ==
            CUDA_ERROR_INVALID_VALUE);
    gs_fabric_copy fabric = {
        {GS_FABRIC_OPERAND_POINTER, .address = from}, {GS_FABRIC_OPERAND_POINTER, .address = to}, .size_bytes = bytes};
    REQUIRE(NEWER(cuFabricCpyBatchAsync)(1, (void *)&fabric, 0, stream) == CUDA_ERROR_INVALID_VALUE);
    CUDA_MEMCPY3D_BATCH_OP rows = {{CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = from},
                                   {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = to},
                                   .extent = {bytes, 1, 1}};
    REQUIRE(NEWER(cuMemcpy3DWithAttributesAsync)(&rows, 0, stream) == CUDA_ERROR_INVALID_VALUE);
    copy(BATCH_NODE, to, from, bytes);
}

/* The first device's error comes back from a call that is made in the second's context, whose kernel is innocent. */
static void trap_elsewhere(void)
{
    CUmodule module;
    CUfunction function;
    use(0);
    CUstream stream = new_stream();
    OK(cuModuleLoadData(&module, ptx));
    OK(cuModuleGetFunction(&function, module, "give_up"));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    CUdeviceptr address = allocate(1, BYTES);
    OK(cuModuleLoadData(&module, ptx));
    OK(cuModuleGetFunction(&function, module, "mark"));
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&address}, NULL));
    REQUIRE(cuStreamSynchronize(stream) == CUDA_ERROR_LAUNCH_FAILED);
    OK(cuCtxSynchronize());
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                                                 \
    {                                                                                                                  \
#name, name                                                                                                    \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(copies),        SCENARIO(kernel_needs_peer_access),
                     SCENARIO(peer_access),   SCENARIO(disabled_peer_access),
                     SCENARIO(capabilities),  SCENARIO(sync_memops),
                     SCENARIO(old_data),      SCENARIO(newer_copies_overflow),
                     SCENARIO(trap_elsewhere)};
    for (size_t i = 0; i < BYTES; i++)
        pattern[i] = (unsigned char)(i % 251 + 1);
    OK(cuInit(0));
    size_t chosen = 0;
    while (chosen < GS_COUNT_OF(scenarios) && (argc != 2 || strcmp(argv[1], scenarios[chosen].name) != 0))
        chosen++;
    REQUIRE(chosen < GS_COUNT_OF(scenarios));
    scenarios[chosen].run();
    return 0;
}
