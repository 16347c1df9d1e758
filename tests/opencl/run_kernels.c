/* run_kernels FILE N[:FIRST][,...] [OPTIONS]: launches each kernel of the file with each N, and prints what it left in
 * its buffers. Those start with the numbers from FIRST on, or from 0.
 *
 * A group has four work-items, and there are two groups. Parameters get their arguments by name:
 *   a, b, c   a buffer of 16 ints     wide   one of 32     tile   16 ints of __local memory     n   the number N
 *   nothing   a null pointer          part   the second 16 ints of a buffer, or further on if the device needs that
 *   line, plane, volume, stack        images of 16, 4 x 16, 2 x 2 x 16 and 16 layers of 2 x 2 pixels
 *   unclamped, clamped                samplers */
#include "base/files.h"
#include "device.h"

enum { MAX_KERNELS = 256, MAX_PARAMETERS = 16, NAME_BYTES = 64, ELEMENTS = 16, ALL_BYTES = 4096 };

static int contents[ALL_BYTES / sizeof(int)];

static cl_mem make_image(cl_image_desc shape)
{
    cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
    cl_mem image = clCreateImage(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, &format, &shape, contents, NULL);
    REQUIRE(image);
    return image;
}

static cl_mem make_memory(const char *name)
{
    if (strcmp(name, "nothing") == 0)
        return NULL;
    if (strcmp(name, "line") == 0)
        return make_image((cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = ELEMENTS});
    if (strcmp(name, "plane") == 0)
        return make_image(
            (cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = ELEMENTS});
    if (strcmp(name, "volume") == 0)
        return make_image((cl_image_desc){
            .image_type = CL_MEM_OBJECT_IMAGE3D, .image_width = 2, .image_height = 2, .image_depth = ELEMENTS});
    if (strcmp(name, "stack") == 0)
        return make_image((cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D_ARRAY,
                                          .image_width = 2,
                                          .image_height = 2,
                                          .image_array_size = ELEMENTS});
    if (strcmp(name, "part") == 0)
        return make_sub_buffer(make_buffer_with(CL_MEM_COPY_HOST_PTR, ALL_BYTES, contents), alignment_bytes(),
                               ELEMENTS * sizeof(int));
    return make_buffer_with(CL_MEM_COPY_HOST_PTR, (strcmp(name, "wide") == 0 ? 2 : 1) * sizeof(int[ELEMENTS]),
                            contents);
}

/* Returns the buffer, if it is one. */
static cl_mem set_by_name(cl_kernel kernel, cl_uint index, int n)
{
    char name[NAME_BYTES];
    CHECK(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, sizeof name, name, NULL));
    cl_mem_object_type type = 0;
    cl_mem memory = NULL;
    if (strcmp(name, "n") == 0) {
        SET(kernel, index, n);
    } else if (strcmp(name, "tile") == 0) {
        CHECK(clSetKernelArg(kernel, index, sizeof(int[ELEMENTS]), NULL));
    } else if (strstr(name, "clamped")) {
        cl_addressing_mode mode = name[0] == 'u' ? CL_ADDRESS_NONE : CL_ADDRESS_CLAMP_TO_EDGE;
        SET(kernel, index, (cl_sampler){clCreateSampler(context, CL_FALSE, mode, CL_FILTER_NEAREST, NULL)});
    } else {
        memory = make_memory(name);
        SET(kernel, index, memory);
    }
    if (memory)
        CHECK(clGetMemObjectInfo(memory, CL_MEM_TYPE, sizeof type, &type, NULL));
    return type == CL_MEM_OBJECT_BUFFER ? memory : NULL;
}

static void run(cl_kernel kernel, int n)
{
    char name[NAME_BYTES];
    cl_uint count = 0;
    cl_mem buffers[MAX_PARAMETERS];
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
    CHECK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    REQUIRE(count <= MAX_PARAMETERS);
    for (cl_uint i = 0; i < count; i++)
        buffers[i] = set_by_name(kernel, i, n);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){8}, &(size_t){4}, 0, NULL, NULL));
    printf("%s:", name);
    for (cl_uint i = 0; i < count; i++) {
        int found[ELEMENTS];
        if (!buffers[i])
            continue;
        CHECK(clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, sizeof found, found, 0, NULL, NULL));
        for (int element = 0; element < ELEMENTS; element++)
            printf(" %d", found[element]);
    }
    printf("\n");
    CHECK(clFinish(queue));
}

int main(int argc, char **argv)
{
    static gs_text source;
    gs_text options = {0};
    REQUIRE(argc >= 3 && gs_read_file(argv[1], &source));
    open_context();
    program = clCreateProgramWithSource(context, 1, (const char **)&source.bytes, NULL, NULL);
    gs_text_printf(&options, "-cl-kernel-arg-info -w %s", argc > 3 ? argv[3] : "");
    build_or_show_log(program, options.bytes);
    gs_text_release(&options);
    cl_kernel kernels[MAX_KERNELS];
    cl_uint count = 0;
    CHECK(clCreateKernelsInProgram(program, MAX_KERNELS, kernels, &count));
    for (const char *rest = argv[2]; *rest; rest += *rest == ',') {
        int n = (int)strtol(rest, (char **)&rest, 10);
        int first = *rest == ':' ? (int)strtol(rest + 1, (char **)&rest, 10) : 0;
        for (size_t i = 0; i < sizeof contents / sizeof contents[0]; i++)
            contents[i] = first + (int)i;
        for (cl_uint i = 0; i < count; i++)
            run(kernels[i], n);
    }
    return 0;
}
