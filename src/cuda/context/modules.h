/* modules.h: the modules and libraries that the program has loaded, and the kernel that each handle stands for.
 * Thread-safe. As with the driver, nothing may use a module or its functions while it is being unloaded. */
#ifndef GS_CUDA_CONTEXT_MODULES_H
#define GS_CUDA_CONTEXT_MODULES_H
#include <stdatomic.h>

#include "base/map.h"
#include "binary/image.h"
#include "cuda/driver/driver.h"

typedef struct {
    unsigned count;
    const CUjit_option *names;
    void *const *values;
} gs_jit_options;

typedef struct {
    void *handle; /* a CUlibrary or a CUmodule */
    bool is_library;
    CUcontext context; /* NULL for a library */
    uint64_t serial;
    gs_image image; /* empty if it could not be kept; then `problem` says why */
    bool owns_image;
    gs_problem *problem;
    uint64_t loaded_from;                    /* the address that the program gave the driver, or 0 */
    atomic_bool is_vendors, origin_is_known; /* ask gs_function_is_vendors */
    bool was_searched, is_sanitized;         /* these belong to sources.c */
    atomic_bool has_unusable_ptx;            /* as after -dlto. It counts like a module with none. */
    unsigned capability_without_ptx;         /* and so does this */
    int optimisation_level;                  /* -1: not given */
    unsigned max_registers;
    bool bypasses_l1;
    atomic_uint capability_without_rewriter; /* no rewriter applies on such a GPU; 0 until that is found */
    atomic_bool addresses_are_known, takes_addresses, is_unreadable; /* these belong to function_addresses.c */
    gs_map functions;                                                /* by the hash of their names */
} gs_module;

enum { GS_REMEMBERED_SETTINGS = 8 };

typedef struct {
    gs_module *module;
    _Atomic(const struct gs_signature *) signature; /* guard/signatures.c keeps it here */
    atomic_uint settings_version;                   /* goes up when the program may have changed an attribute */
    atomic_bool has_ptx_twin, gap_is_sent, original_has_run;
    _Atomic uint64_t set_attributes;                        /* a bit for each that the program has ever set */
    _Atomic uint64_t last_settings[GS_REMEMBERED_SETTINGS]; /* by attribute: a hash of the call that set it */
    _Atomic CUfunc_cache cache_config;
    _Atomic uint64_t ptx_refusals, ptx_replacements; /* see twin_code.h */
    atomic_uint register_budget;                     /* as in gs_variant; 0 until its first launch */
    atomic_uint replaced_checks;                     /* the ptx_only_checks of a twin that was replaced */
    char name[];
} gs_function;

/* Call these after the driver has accepted the image or the file. */
void gs_modules_add_image(void *handle, bool is_library, const void *image, gs_jit_options options);
void gs_modules_add_file(void *handle, bool is_library, const char *path, gs_jit_options options);
/* With no `problem`, the module is NVIDIA's own. */
void gs_modules_add_without_image(CUmodule handle, const char *problem);
bool gs_modules_know(const void *handle);
/* Records that `view` is the library's module in the current context. */
void gs_modules_add_view(CUmodule view, CUlibrary library);
/* If the module belongs to a library, returns the library's handle, and otherwise the module's own. */
const void *gs_modules_owner(CUmodule handle);

uint64_t gs_modules_last_serial(void);
/* Whether any module that `context` can use passes the test, which may take no lock. */
bool gs_modules_any(CUcontext context, bool test(gs_module *module, const void *argument), const void *argument);

/* Whether the module's image can still be read. */
bool gs_module_has_image(const gs_module *module, gs_problem *problem);
/* Whether the kernel belongs to one of NVIDIA's libraries. Its code must then be neither decoded nor rewritten. */
bool gs_function_is_vendors(const gs_function *function);

/* Finds a variable in the current context. */
bool gs_module_variable(const gs_module *module, const char *name, CUdeviceptr *address, size_t *size_bytes);

/* `handle` is a CUkernel if `container` is a CUlibrary, and a CUfunction of the current context if it is a CUmodule. */
void gs_modules_add_function(void *handle, void *container, const char *name);
void gs_modules_add_instance(CUfunction instance, CUkernel kernel);
/* Returns NULL for a handle that gpusan did not see being made. */
gs_function *gs_modules_find_function(const void *handle, bool *is_kernel);

/* Forgets the module's handles and returns it for the caller to release, or NULL if it is unknown. */
gs_module *gs_modules_detach(const void *handle);
void gs_module_release(gs_module *module);
void gs_modules_drop_context(CUcontext context);
#endif
