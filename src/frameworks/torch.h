/* torch.h: registers each block of PyTorch's caching allocator with cuda/objects/suballocations.h. Thread-safe. */
#ifndef GS_FRAMEWORKS_TORCH_H
#define GS_FRAMEWORKS_TORCH_H

/* From now on, blocks have the size that was asked for, not a rounded one. Does nothing unless PyTorch is loaded. */
void gs_follow_torch(void);

/* Finds a symbol in a library that is already loaded. RTLD_NEXT does not search the libraries that Python loads. */
void *gs_find_in_library(const char *library, const char *name);
#endif
