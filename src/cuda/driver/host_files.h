/* host_files.h: opens the program's file or a loaded library's, to read sections and symbols that are not in memory. */
#ifndef GS_CUDA_DRIVER_HOST_FILES_H
#define GS_CUDA_DRIVER_HOST_FILES_H
#include "binary/elf_file.h"

typedef struct {
    gs_elf elf;
    /* The loaded addresses of the CUDA runtime's wrappers (one per unit that nvcc or clang compiled) and of the
     * fatbins. */
    uint64_t wrappers, wrappers_bytes, fatbins, fatbins_bytes;
} gs_host_file;

/* `path` and `load_bias` are the loader's. Returns false, with nothing to close, unless the file has CUDA code. */
bool gs_host_file_open(const char *path, uint64_t load_bias, gs_host_file *file);
void gs_host_file_close(gs_host_file *file);
#endif
