/* kernel_code.h: one kernel's machine code, and what its cubin says about it.
 * Reads nothing outside the given bytes, never prints or exits. The arena must have on_exhausted set. */
#ifndef GS_BINARY_KERNEL_KERNEL_CODE_H
#define GS_BINARY_KERNEL_KERNEL_CODE_H
#include "base/arena.h"
#include "base/problem.h"
#include "base/vocabulary.h"
#include "binary/span.h"

/* A cubin, with an index of its kernels. Any thread may read one. */
typedef struct gs_cubin_index gs_cubin_index;
typedef struct gs_kernel_parts gs_kernel_parts;

/* The constant bank that holds __constant__ variables. */
enum { GS_VARIABLE_BANK = 3 };

/* Offsets into code are in bytes, from the kernel's first instruction. */
typedef struct {
    const char *name;
    uint32_t offset;
} gs_code_function;

typedef struct {
    uint32_t offset, size_bytes; /* from parameter_base */
} gs_code_parameter;

typedef struct {
    uint32_t offset;
    GS_VECTOR(uint32_t) targets;
} gs_indirect_branch;

/* The compiler has widened this load. Nobody uses the bytes that are not in the mask. */
typedef struct {
    uint32_t offset, used_bytes;
} gs_widened_load;

typedef enum {
    GS_REFERS_TO_CODE,     /* at `target` */
    GS_REFERS_TO_VARIABLE, /* in global memory, or a constant one by its global address */
    GS_REFERS_TO_OTHER,    /* such as a function of the driver's */
} gs_reference_kind;

/* An address that is filled in when the module is loaded. */
typedef struct {
    gs_reference_kind kind;
    const char *name;    /* one that starts with $ is read-only, and may name a copy that only the twin has */
    uint32_t target;     /* for a variable, the offset into it */
    uint64_t size_bytes; /* of a variable */
    /* It is in 8 bytes of a constant bank, or else it is the immediate of an instruction. */
    bool is_in_bank, is_upper_half;
    uint32_t bank, offset;
} gs_code_reference;

typedef struct {
    const char *name;
    unsigned architecture;                 /* 90 for sm_90 and sm_90a */
    gs_span code;                          /* the kernel's section, and after it those of all functions that it calls */
    GS_VECTOR(gs_code_function) functions; /* by offset, so the kernel is first */
    uint32_t registers;                    /* two more than the code may use */
    uint32_t static_shared_bytes;          /* dynamic shared memory ends this far plus its size from address 0 */
    uint32_t reserved_shared_bytes;        /* the first of those are the system's */
    uint32_t parameter_base;               /* in constant bank 0 */
    GS_VECTOR(gs_code_parameter) parameters;
    uint32_t block_offset;    /* where another parameter would start, from parameter_base; a multiple of 8 */
    uint32_t max_block_bytes; /* and how large it may be */
    /* It calls separately compiled functions through pointers. Those lead into the original module, whose code then
     * runs as it is. They are not among `functions`. */
    bool calls_original_code;
    /* All three are sorted by offset. */
    GS_VECTOR(gs_indirect_branch) indirect_branches;
    GS_VECTOR(gs_widened_load) widened_loads;
    GS_VECTOR(gs_code_reference) references;
    const gs_kernel_parts *parts; /* the rest, for the writer */
} gs_kernel_code;

/* Both borrow from the bytes. Reading a kernel takes time for that kernel alone. */
gs_cubin_index *gs_cubin_index_read(gs_arena *arena, gs_span cubin, gs_problem *problem);
bool gs_kernel_code_read(gs_arena *arena, const gs_cubin_index *cubin, const char *name, gs_kernel_code *kernel,
                         gs_problem *problem);
unsigned gs_cubin_architecture(const gs_cubin_index *cubin);
/* NULL past the last. Those of NVIDIA's device runtime are left out, and cannot be read. */
const char *gs_cubin_kernel_name(const gs_cubin_index *cubin, size_t index);

/* The source of the instruction at that offset. Without line tables it has one frame, with only a function's name.
 * All of it is copied into the arena. */
gs_device_stack gs_kernel_code_source(gs_arena *arena, const gs_kernel_code *kernel, uint32_t offset);
/* The line of the PTX that it was compiled from, or 0. */
uint32_t gs_kernel_code_ptx_line(const gs_kernel_code *kernel, uint32_t offset);
#endif
