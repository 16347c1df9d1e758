/* A layer below gpusan that passes PoCL off as a small GPU, so that what gpusan does on GPUs runs without one. It has
 * no images, since PoCL cannot make them of sub-buffers, and takes only a few SVM pointers for a kernel. */
#include <CL/cl_layer.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

enum { LARGEST_BUFFER_BYTES = 64 << 20, MOST_SVM_ARGUMENTS = 8 };

static const cl_icd_dispatch *below;

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t room_bytes, void *value,
                              size_t *needed_bytes)
{
    cl_int result = below->clGetDeviceInfo(device, name, room_bytes, value, needed_bytes);
    if (result == CL_SUCCESS && value && name == CL_DEVICE_TYPE && !getenv("DISGUISE_NO_TWIN"))
        memcpy(value, &(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type));
    if (result == CL_SUCCESS && value && name == CL_DEVICE_IMAGE_SUPPORT)
        memset(value, 0, sizeof(cl_bool));
    return result;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size_bytes, void *host, cl_int *result)
{
    if (size_bytes <= LARGEST_BUFFER_BYTES)
        return below->clCreateBuffer(context, flags, size_bytes, host, result);
    if (result)
        *result = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

static cl_int set_svm_argument(cl_kernel kernel, cl_uint index, const void *pointer)
{
    return index < MOST_SVM_ARGUMENTS ? below->clSetKernelArgSVMPointer(kernel, index, pointer) : CL_OUT_OF_RESOURCES;
}

/* With DISGUISE_STRICT, it aborts on what NVIDIA's driver gets wrong while the parent of the last sub-buffer is unused.
 */
static _Atomic(cl_mem) unused_parent;

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *region,
                                cl_int *result)
{
    unused_parent = getenv("DISGUISE_STRICT") ? parent : NULL;
    return below->clCreateSubBuffer(parent, flags, type, region, result);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size_bytes,
                           const void *host, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    if (buffer == unused_parent)
        unused_parent = NULL;
    return below->clEnqueueWriteBuffer(queue, buffer, blocks, offset, size_bytes, host, wait_count, waits, event);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *size, const size_t *group_size, cl_uint wait_count, const cl_event *waits,
                     cl_event *event)
{
    if (unused_parent)
        abort();
    return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, size, group_size, wait_count, waits, event);
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags,
                      cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    cl_mem parent = NULL;
    below->clGetMemObjectInfo(objects[0], CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
    if (parent && parent == unused_parent)
        abort();
    return below->clEnqueueMigrateMemObjects(queue, count, objects, flags, wait_count, waits, event);
}

/* With DISGUISE_SOURCE, every program shows that source, as one from a binary may. */
static cl_int get_program_info(cl_program program, cl_program_info name, size_t room_bytes, void *value,
                               size_t *needed_bytes)
{
    const char *source = name == CL_PROGRAM_SOURCE ? getenv("DISGUISE_SOURCE") : NULL;
    if (!source)
        return below->clGetProgramInfo(program, name, room_bytes, value, needed_bytes);
    if (needed_bytes)
        *needed_bytes = strlen(source) + 1;
    if (value && room_bytes > strlen(source))
        memcpy(value, source, strlen(source) + 1);
    return CL_SUCCESS;
}

/* With DISGUISE_NO_TWIN, it aborts if a rewritten source is compiled. The device then stays a CPU, since only there is
 * that put off. */
static cl_program create_program(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                 cl_int *result)
{
    if (getenv("DISGUISE_NO_TWIN") && !lengths && strstr(strings[count - 1], "gpusan_judge"))
        abort();
    return below->clCreateProgramWithSource(context, count, strings, lengths, result);
}

static void *find_extension(cl_platform_id platform, const char *name)
{
    if (strcmp(name, "clSetKernelArgMemPointerINTEL") == 0)
        return (void *)set_svm_argument;
    return below->clGetExtensionFunctionAddressForPlatform(platform, name);
}

EXPORT cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret)
{
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

EXPORT cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                          const cl_icd_dispatch **layer_dispatch_ret)
{
    static const cl_icd_dispatch table = {.clGetDeviceInfo = get_device_info,
                                          .clGetProgramInfo = get_program_info,
                                          .clCreateProgramWithSource = create_program,
                                          .clCreateBuffer = create_buffer,
                                          .clCreateSubBuffer = create_sub_buffer,
                                          .clEnqueueWriteBuffer = write_buffer,
                                          .clEnqueueNDRangeKernel = launch,
                                          .clEnqueueMigrateMemObjects = migrate,
                                          .clSetKernelArgSVMPointer = set_svm_argument,
                                          .clGetExtensionFunctionAddressForPlatform = find_extension};
    (void)num_entries;
    below = target_dispatch;
    *num_entries_ret = sizeof table / sizeof(void *);
    *layer_dispatch_ret = &table;
    return CL_SUCCESS;
}
