// Texture and surface instructions, whose brackets hold no address.

__global__ void sample(cudaTextureObject_t image, cudaTextureObject_t table, float4 *out, int width)
{
    float x = threadIdx.x, y = blockIdx.x;
    float4 texel = tex2D<float4>(image, x + 0.5f, y + 0.5f);
    texel.x += tex1Dfetch<float>(table, threadIdx.x);
    texel.y += tex2DLod<float>(image, x, y, 1.5f);
    texel.z += tex2Dgather<float4>(image, x, y, 1).w;
    texel.w += tex2DGrad<float>(image, x, y, make_float2(1, 0), make_float2(0, 1));
    out[blockIdx.x * width + threadIdx.x] = texel;
}

__global__ void sample_by_index(const cudaTextureObject_t *volumes, float *out, bool *resident)
{
    out[threadIdx.x] = tex3D<float>(volumes[blockIdx.x], threadIdx.x, 0, 0, resident + threadIdx.x);
}

__global__ void brighten(cudaSurfaceObject_t surface, const unsigned char *curve)
{
    uchar4 pixel = surf2Dread<uchar4>(surface, threadIdx.x * 4, blockIdx.x, cudaBoundaryModeClamp);
    pixel.x = curve[pixel.x];
    surf2Dwrite(pixel, surface, threadIdx.x * 4, blockIdx.x);
}
