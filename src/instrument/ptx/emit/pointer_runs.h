/* pointer_runs.h: straight-line code in a loop that loads a pointer and goes through it, and that can be repeated up to
 * its last access. speculation.c writes it. */
#ifndef GS_INSTRUMENT_PTX_EMIT_POINTER_RUNS_H
#define GS_INSTRUMENT_PTX_EMIT_POINTER_RUNS_H
#include "instrument/ptx/emit/emitter.h"

/* A register that the run names. */
typedef struct {
    const gs_ptx_register *reg;
    bool is_written;
    bool is_input;       /* the run reads what it held before */
    size_t inner_reads;  /* of what the run has written to it */
    size_t looked_up_at; /* 1 + the run's statement where its bounds are looked up, or 0 */
} gs_run_register;

typedef struct {
    size_t first, end;
    GS_VECTOR(gs_run_register) registers;
    /* As above, for the pointers of a virtual call: to the table, and to the object that it was read from. */
    size_t table_looked_up_at, object_looked_up_at;
    bool follows_others;
} gs_pointer_run;

/* These return false if there is none: that starts at the statement, or that is all of a loop but its branch. */
bool gs_find_pointer_run(const gs_emitter *emitter, size_t first, gs_pointer_run *run);
bool gs_find_pointer_loop(const gs_emitter *emitter, const gs_ptx_block *loop, gs_pointer_run *run);

/* The register's index among the run's, or their count. */
size_t gs_place_in_run(const gs_pointer_run *run, const gs_ptx_register *reg);

/* Where a result gets its bounds. In a run it is one of these. */
typedef struct {
    bool is_looked_up;
    const gs_ptx_register *carrier; /* whose bounds it gets as they are */
    const gs_origin *origin;
    bool is_relative; /* to the origin's space */
} gs_run_source;

gs_run_source gs_source_in_run(const gs_emitter *emitter, size_t statement, const gs_ptx_operand *result);
bool gs_is_write(const gs_ptx_statement *statement);
#endif
