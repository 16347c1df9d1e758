// test_compiled.c knows the line numbers of this file.
extern "C" __device__ __forceinline__ float inner(const float *values, int i)
{
    return values[i];
}

extern "C" __device__ __forceinline__ float outer(const float *values, int i)
{
    float first = inner(values, i);
    return first * inner(values, i + 7);
}

extern "C" __global__ void multiply(float *out, const float *in)
{
    out[threadIdx.x] = outer(in, threadIdx.x);
}

extern "C" __global__ void swap_pair(int *out)
{
    __shared__ int pair[2];
    pair[threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    out[2] = pair[1];
    out[3] = pair[0];
}

int main()
{
    multiply<<<1, 1>>>(nullptr, nullptr);
    swap_pair<<<1, 2>>>(nullptr);
}
