#include "driven.h"

#include <cuda.h>
#include <limits.h>

#include "device/numbers.h"
#include "device/stop.h"
#include "dice.h"

#define MUST(call) must(call, #call)

enum { BYSTANDERS = 128, GRANULE_BYTES = 512 };

/* Buffers that outlive many trials, and so share pages with whatever those allocate and free. */
static struct bystander {
    CUdeviceptr address;
    size_t size_bytes;
    unsigned char fill;
} bystanders[BYSTANDERS];

static uint64_t current_seed;

static void must(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        vm_stop("in trial %llu, %s failed with error %d", (unsigned long long)current_seed, call, (int)result);
}

void start_driver(void)
{
    CUcontext context;
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
}

static void replace_bystander(dice *chance)
{
    static unsigned char bytes[MAX_OBJECT_BYTES];
    struct bystander *one = &ONE_OF(chance, bystanders);
    if (one->address) {
        MUST(cuMemcpyDtoH(bytes, one->address, one->size_bytes));
        for (size_t i = 0; i < one->size_bytes; i++)
            if (bytes[i] != one->fill)
                vm_stop("by trial %llu, a buffer that no kernel uses has changed", (unsigned long long)current_seed);
        MUST(cuMemFree(one->address));
    }
    one->size_bytes = 1 + roll(chance, one_in(chance, 2) ? MAX_OBJECT_BYTES : 64);
    /* One that ends on the allocator's granule shows if a byte too many is taken or given back. */
    if (one_in(chance, 2))
        one->size_bytes = vm_round_up(one->size_bytes, GRANULE_BYTES);
    one->fill = (unsigned char)roll(chance, UCHAR_MAX + 1);
    MUST(cuMemAlloc(&one->address, one->size_bytes));
    MUST(cuMemsetD8(one->address, one->fill, one->size_bytes));
}

static void launch(const trial *subject, const void *image, trial_arguments arguments, unsigned char *variable_bytes)
{
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr variable;
    size_t size_bytes;
    void *parameters[] = {&arguments.table,       &arguments.sums,   &arguments.pointers[0],
                          &arguments.pointers[1], &arguments.fields, &arguments.wide};
    MUST(cuModuleLoadData(&module, image));
    MUST(cuModuleGetFunction(&kernel, module, "trial"));
    MUST(cuLaunchKernel(kernel, subject->blocks, 1, 1, subject->threads, 1, 1,
                        (unsigned)subject->objects[DYNAMIC_SHARED].size_bytes, NULL, parameters, NULL));
    MUST(cuCtxSynchronize());
    MUST(cuModuleGetGlobal(&variable, &size_bytes, module, object_kinds[VARIABLE].name));
    MUST(cuMemcpyDtoH(variable_bytes, variable, size_bytes));
    MUST(cuModuleUnload(module));
}

static bool points_inside(const trial_object *object)
{
    return object->pointer_offset >= 0 && object->pointer_offset < object->size_bytes;
}

/* Any managed memory changes all later twins of the process, so long stretches of seeds have none. An address outside
 * such an object does not name it, and a pointer that may also come from a biased argument is checked by address. */
static bool is_managed(const trial *subject, int buffer)
{
    for (int i = ARGUMENT_0; i <= FIELD; i++)
        if (!points_inside(&subject->objects[i]))
            return false;
    return subject->seed / 1000 % 4 == 3 && buffer >= LOADED_0 && points_inside(&subject->objects[buffer]);
}

void run_through_driver(const trial *subject, const void *image, trial_memory *memory)
{
    const trial_object *objects = subject->objects;
    dice chance = {current_seed = subject->seed};
    uint64_t bases[BUFFER_COUNT];
    for (int i = 0; i < BUFFER_COUNT; i++) {
        CUdeviceptr base;
        if (is_managed(subject, i))
            MUST(cuMemAllocManaged(&base, (size_t)objects[i].size_bytes, CU_MEM_ATTACH_GLOBAL));
        else
            MUST(cuMemAlloc(&base, (size_t)objects[i].size_bytes));
        bases[i] = base;
    }
    trial_arguments arguments = trial_prepare(subject, bases, memory);
    for (int i = 0; i < BUFFER_COUNT; i++) {
        MUST(cuMemcpyHtoD(bases[i], memory->bytes[i], (size_t)objects[i].size_bytes));
        if (objects[i].is_freed)
            MUST(cuMemFree(bases[i]));
    }
    replace_bystander(&chance);
    launch(subject, image, arguments, memory->bytes[VARIABLE]);
    for (int i = 0; i < BUFFER_COUNT; i++)
        if (!objects[i].is_freed) {
            MUST(cuMemcpyDtoH(memory->bytes[i], bases[i], (size_t)objects[i].size_bytes));
            MUST(cuMemFree(bases[i]));
        }
}
