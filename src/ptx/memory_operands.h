/* memory_operands.h: the memory that an instruction touches, if it is no plain load, store or atomic. */
#ifndef GS_PTX_MEMORY_OPERANDS_H
#define GS_PTX_MEMORY_OPERANDS_H
#include "base/vocabulary.h"
#include "ptx/ir.h"

enum { GS_PTX_MAX_MEMORY_OPERANDS = 3 };

/* The first three are small enough to be sent somewhere else. */
typedef enum {
    GS_OPERAND_PIECE,   /* one thread's few bytes */
    GS_OPERAND_ROW,     /* one thread's row of a matrix that its whole warp moves */
    GS_OPERAND_MATRIX,  /* the same rows for the whole warp, with a stride as the last operand */
    GS_OPERAND_RANGE,   /* a side of a bulk or remote operation, which a barrier may be waiting for */
    GS_OPERAND_BOX,     /* the start of a tensor's box; only the tensor map has its size */
    GS_OPERAND_BARRIER, /* an mbarrier object */
} gs_ptx_memory_operand_kind;

/* One address operand. It covers size_bytes + count * bits_per_count / 8 bytes. */
typedef struct {
    gs_ptx_memory_operand_kind kind;
    size_t position;
    gs_ptx_space space;
    gs_access access;
    uint32_t alignment_bytes;
    uint64_t size_bytes;
    const gs_ptx_register *count; /* or NULL */
    uint32_t bits_per_count;
    uint32_t row_bytes, stride;      /* of a matrix; its stride where no register holds that */
    uint32_t lanes;                  /* if not 0, only this many lanes' addresses are used */
    const gs_ptx_operand *is_spared; /* a predicate, or NULL */
} gs_ptx_memory_operand;

/* For a count that is known after all. */
void gs_ptx_fix_count(gs_ptx_memory_operand *access, uint32_t count);

/* Returns how many there are: none for an instruction, or a form of one, whose reach is not known. */
size_t gs_ptx_memory_operands_of(const gs_ptx_statement *statement,
                                 gs_ptx_memory_operand accesses[GS_PTX_MAX_MEMORY_OPERANDS]);
#endif
