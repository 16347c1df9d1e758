// A pool that describes its blocks through NVTX, as it would for compute-sanitizer.
#pragma once
#include <nvtx3/nvToolsExtMem.h>

#include "kernels.cuh"

struct Pool {
    int *memory;
    nvtxDomainHandle_t domain = nvtxDomainCreateA("pool");
    nvtxMemHeapHandle_t heap;

    explicit Pool(uint32_t usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR, int *given = nullptr)
        : memory(given ? given : allocate(1024))
    {
        nvtxMemVirtualRangeDesc_t range = {1024 * sizeof(int), memory};
        nvtxMemHeapDesc_t description = {
            NVTX_EXT_COMPATID_MEM, sizeof description, 0, usage, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, sizeof range, &range};
        heap = nvtxMemHeapRegister(domain, &description);
    }

    int *take(int first, size_t count, nvtxMemRegionHandle_t *handle = nullptr)
    {
        nvtxMemVirtualRangeDesc_t range = {count * sizeof(int), memory + first};
        nvtxMemRegionsRegisterBatch_t batch = {
            NVTX_EXT_COMPATID_MEM, sizeof batch, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, heap, 1, sizeof range, &range, handle};
        nvtxMemRegionsRegister(domain, &batch);
        return memory + first;
    }

    void resize(int *block, size_t count)
    {
        nvtxMemVirtualRangeDesc_t range = {count * sizeof(int), block};
        nvtxMemRegionsResizeBatch_t batch = {
            NVTX_EXT_COMPATID_MEM, sizeof batch, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, sizeof range, &range};
        nvtxMemRegionsResize(domain, &batch);
    }

    void give_back(nvtxMemRegionRef_t region, uint32_t type = NVTX_MEM_REGION_REF_TYPE_POINTER)
    {
        nvtxMemRegionsUnregisterBatch_t batch = {NVTX_EXT_COMPATID_MEM, sizeof batch, type, 1, sizeof region, &region};
        nvtxMemRegionsUnregister(domain, &batch);
    }
};
