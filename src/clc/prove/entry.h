/* entry.h: what a loop can know before its first round: the variables around it, and the memory that it does not
 * change. These are the inputs of a proof that the kernel evaluates itself. */
#ifndef GS_CLC_PROVE_ENTRY_H
#define GS_CLC_PROVE_ENTRY_H
#include "clc/loops.h"
#include "clc/prove/steps.h"

typedef struct {
    gs_clc_node *site; /* an access in the loop, or a call that leads to some */
    uint16_t test;     /* 0 if it can have none */
    bool writes_global;
} gs_site_test;

typedef struct gs_loop_entry {
    const gs_clc_function *function;
    gs_clc_loop loop;
    unsigned written_spaces; /* a bit for each gs_clc_space. The generic one stands for all */
    bool tests_writes;       /* the test is to show that those to global memory miss what it loads */
    gs_clc_strings inputs;   /* expressions, by the `constant` of their steps */
    gs_clc_node *call;       /* in the loop, while its callee is evaluated */
    GS_VECTOR(gs_site_test) tests;
} gs_loop_entry;

/* Adds a fact for each variable from outside that the loop names. */
void gs_bind_surroundings(gs_clc_proof *proof);
/* The value of an lvalue, whose address may be unknown. Its `number` is 0 unless the loop cannot change it. */
gs_clc_value gs_read_at_entry(gs_clc_proof *proof, const gs_clc_node *lvalue, gs_clc_value address);
/* A pointer with no object, of which the address is known. */
gs_clc_value gs_look_up_at_entry(gs_clc_proof *proof, const gs_clc_node *pointer, uint16_t address);
#endif
