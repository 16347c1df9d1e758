/* graph_memory.h: memory that graphs own. Its address is fixed when its node is made, but it is an object only from
 * the launch that runs that node. Thread-safe. */
#ifndef GS_CUDA_MEMORY_GRAPH_MEMORY_H
#define GS_CUDA_MEMORY_GRAPH_MEMORY_H
#include "cuda/driver/driver.h"
#include "runtime/stacks.h"

/* Call these when a node is created. Reports name the host stack of that call. */
void gs_graph_memory_declare(uint64_t base, uint64_t size_bytes);
void gs_graph_memory_declare_free(uint64_t base);

/* Call these for the allocation and free nodes of a graph that is being launched. */
void gs_graph_memory_allocate(uint64_t base, uint64_t size_bytes);
void gs_graph_memory_free(uint64_t base, CUstream stream);
gs_stack_id gs_graph_memory_freed_at(uint64_t base);
#endif
