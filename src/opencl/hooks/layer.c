/* A loader that knows OPENCL_LAYERS loads this library as a layer, however the program found that loader. */
#include <CL/cl_layer.h>
#include <dlfcn.h>
#include <string.h>

#include "opencl/hooks/hook.h"

enum { DISPATCH_ENTRIES = sizeof(cl_icd_dispatch) / sizeof(void *) };

GS_EXPORT cl_int clGetLayerInfo(cl_layer_info name, size_t room_bytes, void *value, size_t *needed_bytes)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (name == CL_LAYER_API_VERSION)
        return gs_cl_answer(&version, sizeof version, room_bytes, value, needed_bytes);
    return name == CL_LAYER_NAME ? gs_cl_answer("gpusan", sizeof "gpusan", room_bytes, value, needed_bytes)
                                 : CL_INVALID_VALUE;
}

/* The program may close the loader while checks are still to be made at exit. */
static void keep_loaded(const void *function)
{
    Dl_info library;
    if (dladdr(function, &library) && !dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        (void)dlerror();
}

GS_EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *own_entries,
                             const cl_icd_dispatch **own)
{
    static const cl_icd_dispatch hooks = {
#define GS_HOOK(name) .name = name,
#define GS_CALL(name)
#include "opencl/driver/calls.def"
#undef GS_HOOK
#undef GS_CALL
    };
    if (!target || !own_entries || !own)
        return CL_INVALID_VALUE;
    cl_icd_dispatch below = {0};
    memcpy(&below, target, (entries < DISPATCH_ENTRIES ? entries : DISPATCH_ENTRIES) * sizeof(void *));
    gs_cl_calls calls = {
#define GS_CALL(name) .name = below.name,
#define GS_HOOK(name) GS_CALL(name)
#include "opencl/driver/calls.def"
    };
    keep_loaded((const void *)below.clFinish);
    gs_cl_use_calls(&calls);
    *own_entries = DISPATCH_ENTRIES;
    *own = &hooks;
    return CL_SUCCESS;
}
