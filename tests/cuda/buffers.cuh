// Device buffers with known contents, for scenarios that are about kernels.
#pragma once
#include <vector>

#include "scenario.cuh"

// Holds 1, 2, 3, ... scaled by `step`.
template <class T> T *counting(size_t count, double step = 1)
{
    std::vector<T> host(count);
    for (size_t i = 0; i < count; i++)
        host[i] = (T)((i + 1) * step);
    T *device;
    OK(cudaMalloc(&device, count * sizeof(T)));
    OK(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

template <class T> T read_back(const T *device)
{
    T value;
    OK(cudaGetLastError());
    OK(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDefault));
    return value;
}

template <class T> void show_bits(const T *device, size_t count)
{
    std::vector<unsigned char> bytes(count * sizeof(T));
    OK(cudaGetLastError());
    OK(cudaMemcpy(bytes.data(), device, bytes.size(), cudaMemcpyDefault));
    unsigned long long hash = 0;
    for (unsigned char byte : bytes)
        hash = hash * 1000003 + byte;
    SHOW(hash);
}
