#include "opencl/programs/signatures.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/map.h"
#include "opencl/zones/atomics.h"

enum { MAX_SIGNATURES = 1 << 16 };

/* Libraries make a new kernel object for every launch, so signatures are remembered by program and name. */
typedef struct {
    cl_program program;
    const gs_cl_signature *signature;
} shortcut;

typedef struct {
    cl_program program;
    char *source;
    gs_map bodies; /* empty if the source has no atomics */
} outline;

static gs_map by_content, shortcuts;
/* Kernels are mostly made a program at a time. A thread takes this out while it uses it. */
static _Atomic(outline *) last_outline;

static uint64_t hash_string(const char *string)
{
    return string ? gs_hash_bytes(string, strlen(string)) : 0;
}

/* With the NUL; 0 if there is none. */
static size_t source_bytes(cl_program program)
{
    size_t bytes = 0;
    bool is_known = program && gs_cl.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &bytes) == CL_SUCCESS;
    return is_known && bytes > 1 ? bytes : 0;
}

bool gs_cl_is_from_source(cl_program program)
{
    return source_bytes(program) != 0;
}

char *gs_cl_source_of(cl_program program)
{
    size_t bytes = source_bytes(program);
    char *source = bytes ? calloc(bytes + 1, 1) : NULL;
    if (source && gs_cl.clGetProgramInfo(program, CL_PROGRAM_SOURCE, bytes, source, NULL) == CL_SUCCESS)
        return source;
    free(source);
    return NULL;
}

static void discard_outline(outline *unwanted)
{
    if (!unwanted)
        return;
    gs_map_release(&unwanted->bodies);
    free(unwanted->source);
    free(unwanted);
}

/* Returns NULL if memory runs out. */
static outline *take_outline(cl_program program)
{
    outline *taken = atomic_exchange(&last_outline, NULL);
    if (taken && taken->program == program)
        return taken;
    discard_outline(taken);
    taken = malloc(sizeof *taken);
    if (taken)
        *taken = (outline){program, gs_cl_source_of(program), {0}};
    if (taken && taken->source && strstr(taken->source, "atom"))
        taken->bodies = gs_cl_find_bodies(taken->source);
    return taken;
}

/* PoCL renames whatever is called like a built-in function. */
static const char *as_in_source(const char *name)
{
    return strncmp(name, "_cl_", strlen("_cl_")) == 0 ? name + strlen("_cl_") : name;
}

static gs_cl_parameter describe_parameter(cl_kernel kernel, cl_uint index, const char *kernel_name,
                                          const outline *source)
{
    char name[GS_MAX_NAME_BYTES] = "";
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_type_qualifier qualifiers = 0;
    __typeof__(gs_cl.clGetKernelArgInfo) ask = gs_cl.clGetKernelArgInfo;
    if (!ask || ask(kernel, index, CL_KERNEL_ARG_NAME, sizeof name - 1, name, NULL) != CL_SUCCESS || !name[0] ||
        ask(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL) != CL_SUCCESS ||
        ask(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers, NULL) != CL_SUCCESS)
        return (gs_cl_parameter){0};
    gs_cl_parameter parameter = {
        .name = strdup(as_in_source(name)),
        .is_memory = space == CL_KERNEL_ARG_ADDRESS_GLOBAL || space == CL_KERNEL_ARG_ADDRESS_CONSTANT,
        .is_read_only = space == CL_KERNEL_ARG_ADDRESS_CONSTANT || qualifiers & CL_KERNEL_ARG_TYPE_CONST};
    parameter.is_atomic = source && parameter.is_memory && !parameter.is_read_only &&
                          gs_cl_changes_only_atomically(&source->bodies, kernel_name, as_in_source(name));
    return parameter;
}

static void discard(gs_cl_signature *signature)
{
    for (cl_uint i = 0; i < signature->parameter_count; i++)
        free((char *)signature->parameters[i].name);
    free((char *)signature->name);
    free(signature);
}

static const gs_cl_signature *intern(gs_cl_signature *fresh)
{
    uint64_t hash = hash_string(fresh->name);
    for (cl_uint i = 0; i < fresh->parameter_count; i++) {
        const gs_cl_parameter *parameter = &fresh->parameters[i];
        unsigned flags = 4U * parameter->is_memory + 2U * parameter->is_read_only + parameter->is_atomic;
        hash = gs_hash_word(hash + hash_string(parameter->name)) + flags;
    }
    gs_cl_lock();
    const gs_cl_signature *known = gs_map_get(&by_content, hash);
    bool is_kept = !known && fresh->name && by_content.count < MAX_SIGNATURES && gs_map_put(&by_content, hash, fresh);
    gs_cl_unlock();
    if (is_kept)
        return fresh;
    discard(fresh);
    return known;
}

static const gs_cl_signature *describe(cl_kernel kernel, cl_program program, const char *name)
{
    cl_uint count = 0;
    if (!GS_CL_ASK(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS, &count))
        return NULL;
    gs_cl_signature *signature = calloc(1, sizeof *signature + count * sizeof signature->parameters[0]);
    if (!signature)
        return NULL;
    signature->name = strdup(name);
    signature->parameter_count = count;
    outline *source = take_outline(program);
    for (cl_uint i = 0; i < count; i++)
        signature->parameters[i] = describe_parameter(kernel, i, name, source);
    discard_outline(atomic_exchange(&last_outline, source));
    return intern(signature);
}

static bool drop_shortcut(void *value, void *program)
{
    shortcut *entry = value;
    if (program && entry->program != program)
        return false;
    free(entry);
    return true;
}

static void add_shortcut(uint64_t key, shortcut content)
{
    shortcut *entry = malloc(sizeof *entry);
    if (!entry)
        return;
    *entry = content;
    gs_cl_lock();
    if (shortcuts.count >= MAX_SIGNATURES)
        gs_map_sweep(&shortcuts, drop_shortcut, NULL);
    if (gs_map_get(&shortcuts, key) || !gs_map_put(&shortcuts, key, entry))
        free(entry);
    gs_cl_unlock();
}

const gs_cl_signature *gs_cl_signature_of(cl_kernel kernel)
{
    char name[GS_MAX_NAME_BYTES];
    cl_program program = NULL;
    if (!GS_CL_ASK(clGetKernelInfo, kernel, CL_KERNEL_PROGRAM, &program) ||
        !GS_CL_ASK(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME, &name))
        return NULL;
    uint64_t key = gs_hash_word(gs_cl_key(program)) ^ hash_string(name);
    gs_cl_lock();
    const shortcut *entry = gs_map_get(&shortcuts, key);
    const gs_cl_signature *signature = entry ? entry->signature : NULL;
    gs_cl_unlock();
    if (signature)
        return signature;
    signature = describe(kernel, program, as_in_source(name));
    if (signature)
        add_shortcut(key, (shortcut){program, signature});
    return signature;
}

void gs_cl_signatures_forget(cl_program program)
{
    discard_outline(atomic_exchange(&last_outline, NULL));
    gs_cl_lock();
    if (program)
        gs_map_sweep(&shortcuts, drop_shortcut, program);
    gs_cl_unlock();
}
