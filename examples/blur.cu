// A 3x3 box blur with a classic mistake. Without a checker it runs, exits with 0, and its picture looks right.
#include <cstdio>
#include <vector>

__device__ float pixel(const float *image, int x, int y, int width, int height) {
    x = max(0, min(x, width - 1));
    y = max(0, min(y, height));  // The last row is height - 1.
    return image[y * width + x];
}

__global__ void blur(float *out, const float *in, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) sum += pixel(in, x + dx, y + dy, width, height);
    out[y * width + x] = sum / 9;
}

static float *upload(const std::vector<float> &host) {
    float *device = nullptr;
    cudaMalloc(&device, host.size() * sizeof(float));
    cudaMemcpy(device, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice);
    return device;
}

int main() {
    const int width = 640, height = 480;
    std::vector<float> image(width * height, 0.5f);
    float *in = upload(image);
    float *out = upload(image);

    blur<<<dim3(width / 16, height / 16), dim3(16, 16)>>>(out, in, width, height);

    cudaError_t status = cudaMemcpy(image.data(), out, image.size() * sizeof(float), cudaMemcpyDeviceToHost);
    if (status != cudaSuccess) {
        fprintf(stderr, "blur: %s\n", cudaGetErrorString(status));
        return 1;
    }
    printf("blurred %dx%d pixels; the centre is %.2f\n", width, height, image[height / 2 * width + width / 2]);
    cudaFree(in);
    cudaFree(out);
}
