/* torch.h: makes each block of PyTorch's caching allocator a block of cuda/blocks.h. Thread-safe. */
#ifndef GS_FRAMEWORKS_TORCH_H
#define GS_FRAMEWORKS_TORCH_H

/* From now on, blocks have the size that was asked for, not a rounded one. Does nothing unless PyTorch is loaded. */
void gs_follow_torch(void);

/* Finds a symbol of a library that is already loaded, which Python keeps where RTLD_NEXT does not look. */
void *gs_find_in_library(const char *library, const char *name);
#endif
