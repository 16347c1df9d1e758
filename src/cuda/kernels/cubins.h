/* cubins.h: finds the machine code of a loaded kernel, for its rewriter. Keeps the last modules' cubins unpacked and
 * indexed, within a limit on memory. Thread-safe. */
#ifndef GS_CUDA_KERNELS_CUBINS_H
#define GS_CUDA_KERNELS_CUBINS_H
#include "binary/unpack.h"
#include "cuda/kernels/twin_code.h"

/* Lends the cubin that the driver runs, so that it is unpacked only once. Returns false if there is none that can be
 * read. The module must have its image. */
typedef void gs_cubin_reader(const gs_unpacked *cubin, void *argument);
bool gs_cubins_read(const gs_module *module, unsigned capability, gs_cubin_reader *read, void *argument);

/* It does not apply to a module whose code the driver compiles or links as it loads it. Needs a current context. */
gs_rewriter gs_cubins_add_checks;
/* For such a module: it patches what the driver's linker makes of the PTX. Only for a kernel whose plan has
 * links_unchanged. */
gs_rewriter gs_cubins_link_and_add_checks;
#endif
