/* writer.h: the state of writing one function's PTX. Registers are %p, %h, %r and %d with a number, by their width.
 *
 * Loaded data goes only into %sum, and never into an address or a condition. So what gpusan does to a faulty access
 * cannot change which other accesses are faulty. */
#ifndef PROPERTY_WRITER_H
#define PROPERTY_WRITER_H
#include "base/text.h"
#include "dice.h"
#include "trial.h"

enum { MAX_IN_SCOPE = 64 };

typedef const char *reg;

typedef struct {
    reg name;           /* 32 bits wide for shared memory, else 64 */
    gs_ptx_space space; /* that its accesses name */
    uint32_t objects;   /* a bit for each that it may point to */
} pointer;

/* Values that have been set on every way to here. A nested block's go when it ends. */
typedef struct {
    reg numbers[MAX_IN_SCOPE]; /* 32 bits wide, and mostly small */
    pointer pointers[MAX_IN_SCOPE];
    size_t number_count, pointer_count;
} scope;

typedef struct {
    dice chance;
    gs_arena arena;
    gs_text *out;
    int32_t unit_bytes;
    bool may_round, hides_far_constants;
    int only_array; /* for a stand-in: the one array on the chip that it may name. Else 0 */
    uint32_t name_count, line;
    scope known;
    /* These are for a kernel only. */
    const trial_object *objects;
    bool is_biased, rereads_pointers;
    reg table, wide_argument;
    reg buffers[BUFFER_COUNT];
    unsigned depth, loop_depth, loops_left;
} writer;

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

const char *words(writer *w, const char *format, ...) PRINTF_LIKE(2);
void put(writer *w, const char *format, ...) PRINTF_LIKE(2);
reg new_register(writer *w, int bits);
/* Writes "OPCODE NEW, OPERANDS", from a format that holds "OPCODE OPERANDS", and returns the new register. */
reg compute(writer *w, int bits, const char *format, ...) PRINTF_LIKE(3);
const char *new_label(writer *w);
void put_label(writer *w, const char *label);
void next_line(writer *w);

void remember_number(writer *w, reg number);
void remember_pointer(writer *w, pointer value);

static inline int pointer_bits(pointer value)
{
    return value.space == GS_PTX_SHARED ? 32 : 64;
}
#endif
