/* host_files.h: the file of the program or of a loaded library, for the sections and symbols that are not loaded. */
#ifndef GS_CUDA_DRIVER_HOST_FILES_H
#define GS_CUDA_DRIVER_HOST_FILES_H
#include "binary/elf_file.h"

typedef struct {
    gs_elf elf;
    /* Where the CUDA runtime's wrappers are loaded, one for each unit that nvcc or clang compiled; and its fatbins. */
    uint64_t wrappers, wrappers_bytes, fatbins, fatbins_bytes;
} gs_host_file;

/* `path` and `load_bias` are the loader's. Returns false, with nothing to close, unless the file has CUDA code. */
bool gs_host_file_open(const char *path, uint64_t load_bias, gs_host_file *file);
void gs_host_file_close(gs_host_file *file);
#endif
