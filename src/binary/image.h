/* image.h: finds the PTX in what a program gives the CUDA driver, and in files.
 * Reads nothing outside the given bytes, keeps no state, never prints or exits. */
#ifndef GS_BINARY_IMAGE_H
#define GS_BINARY_IMAGE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/problem.h"

typedef struct {
    const unsigned char *bytes;
    size_t size;
    /* Only from gs_image_measure: the fatbins that were linked into this one, and then NULL. They stay where they are.
     */
    const unsigned char *const *units;
    const struct gs_unpacked *running_cubin; /* for gs_image_ptx_for_device, if the caller has it; else NULL */
} gs_image;

typedef struct {
    char *text; /* NUL-terminated. PTX recovered from a cubin has its .file and .loc directives put back */
    size_t length;
    uint32_t *listing_lines;    /* for each line of recovered text, its number in the cubin's listing; else NULL */
    unsigned architecture;      /* 90 for compute_90 and compute_90a */
    int optimisation_level;     /* ptxas's -O, or -1 for its default */
    bool no_fused_multiply_add; /* -fmad=false */
    unsigned max_registers;     /* -maxrregcount, or 0 */
    bool device_debug;          /* -G, which also makes the default level 0 */
    bool bypasses_l1;           /* -dlcm=cg or cv, on which a program may rely to see other blocks' writes */
    bool is_sanitized; /* the code that runs was built with -fdevice-sanitize. This is set even if there is no PTX. */
} gs_ptx_source;

typedef enum {
    GS_PTX_FOUND,
    GS_PTX_ABSENT,    /* machine code only, or only PTX that the running code was not built from */
    GS_PTX_UNUSABLE,  /* `problem` says why, worded as a gap's reason */
    GS_PTX_MALFORMED, /* `problem` names the place */
} gs_ptx_search;

/* Measures what a program passed to a driver call that takes no length: a fatbin, the CUDA runtime's wrapper around
 * one (which is unwrapped), a cubin, or PTX text. Call it only after the driver has accepted the pointer. */
bool gs_image_measure(const void *loaded, gs_image *image, gs_problem *problem);

/* The PTX behind the code that the driver runs from this image on a GPU of that capability (90 for 9.0).
 * For a linked image, that is the PTX of its units, one after another. */
gs_ptx_search gs_image_ptx_for_device(gs_image image, unsigned capability, gs_ptx_source *source, gs_problem *problem);

/* The sum of gs_hash_kernel_name over the kernels that the driver loads from this fatbin; 0 if they cannot be read. */
uint64_t gs_image_hash_kernels(gs_image image, unsigned capability);
uint64_t gs_hash_kernel_name(const char *name, size_t length);

/* Visits each distinct PTX module in a .ptx file, cubin, fatbin, object file, archive, library or program.
 * The visitor borrows the source, and returns false to stop. */
typedef bool gs_ptx_visitor(const gs_ptx_source *source, void *context);
gs_ptx_search gs_image_each_ptx(gs_image file, gs_ptx_visitor *visit, void *context, gs_problem *problem);

void gs_ptx_source_release(gs_ptx_source *source);
#endif
