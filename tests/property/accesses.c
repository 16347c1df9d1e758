#include "accesses.h"

#include "expressions.h"

typedef enum { LOAD, STORE, ATOMIC } operation;

typedef struct {
    operation operation;
    const char *space;
    const char *guard;
    int lanes, lane_bits;
} shape;

static void add_to_sum(writer *w, reg value, int bits)
{
    if (bits < 64)
        value = compute(w, 64, "cvt.u64.u%d %s", bits, value);
    put(w, "xor.b64 %%sum, %s, %s", compute(w, 64, "mul.lo.s64 %%sum, 0x100000001b3"), value);
}

/* A guarded load may leave its registers as they were, so they are set for every kind of access. */
static void write_access(writer *w, const shape *form, reg base, int32_t offset)
{
    int bits = form->lane_bits < 16 ? 16 : form->lane_bits;
    reg lanes[4];
    const char *list = "";
    for (int i = 0; i < form->lanes; i++) {
        reg part = compute(w, 64, "shr.u64 %%sum, %d", 7 * i);
        lanes[i] = bits == 64 ? part : compute(w, bits, "cvt.u%d.u64 %s", bits, part);
        list = words(w, "%s%s%s", list, i ? ", " : "", lanes[i]);
    }
    const char *vector = form->lanes > 1 ? words(w, ".v%d", form->lanes) : "";
    const char *type = words(w, "%s.u%d", vector, form->lane_bits);
    list = form->lanes > 1 ? words(w, "{%s}", list) : list;
    if (form->operation == LOAD)
        put(w, "%sld%s%s %s, [%s+%d]", form->guard, form->space, type, list, base, offset);
    else if (form->operation == STORE)
        put(w, "%sst%s%s [%s+%d], %s", form->guard, form->space, type, base, offset, list);
    else
        put(w, "%satom%s.add%s %s, [%s+%d], %s", form->guard, form->space, type, list, base, offset, list);
    for (int i = 0; i < form->lanes; i++)
        add_to_sum(w, lanes[i], bits);
}

static shape some_shape(writer *w, pointer base)
{
    int width_bytes = w->unit_bytes > 1 && one_in(&w->chance, 5) ? w->unit_bytes / 2 : w->unit_bytes;
    shape form = {.space = gs_ptx_space_name(base.space), .guard = "", .lanes = 1};
    bool takes_atomics = !(base.objects & (1U << LOCAL_0 | 1U << LOCAL_1)) && (width_bytes == 4 || width_bytes == 8);
    if (!(base.objects & 1U << CONSTANT) && one_in(&w->chance, 2))
        form.operation = takes_atomics && one_in(&w->chance, 3) ? ATOMIC : STORE;
    if (form.operation != ATOMIC && width_bytes >= 4 && (width_bytes == 16 || one_in(&w->chance, 4)))
        form.lanes = one_in(&w->chance, 2) ? 2 : 4;
    form.lane_bits = 8 * width_bytes / form.lanes;
    if (one_in(&w->chance, 5)) {
        const char *negation = one_in(&w->chance, 2) ? "!" : "";
        form.guard = words(w, "@%s%s ", negation, some_condition(w));
    }
    return form;
}

/* With `is_own`, nothing else uses the register, so it may change. */
static void write_neighbours(writer *w, pointer base, int32_t start, bool is_own)
{
    shape form = some_shape(w, base);
    if (!one_in(&w->chance, 6))
        next_line(w);
    for (int left = between(&w->chance, 1, 4); left > 0; left--) {
        int32_t step_bytes = form.lanes * form.lane_bits / 8;
        int32_t steps = one_in(&w->chance, 3) ? 0 : between(&w->chance, -2, 4);
        write_access(w, &form, base.name, start + steps * step_bytes);
        /* Each of these must keep the next access from sharing a check. */
        uint32_t change = roll(&w->chance, 24);
        if (change == 0)
            next_line(w);
        else if (change == 1)
            form = some_shape(w, base);
        else if (change == 2 && is_own)
            put(w, "add.s%d %s, %s, %d", pointer_bits(base), base.name, base.name, w->unit_bytes);
    }
}

/* Later code may go on to use the pointer. */
static void reread_pointer(writer *w)
{
    int which = between(&w->chance, 0, 1);
    next_line(w);
    pointer read = {compute(w, 64, "ld.global.u64 [%s+%d]", w->table, 8 * which), GS_PTX_GENERIC,
                    1U << (LOADED_0 + which)};
    if (one_in(&w->chance, 2))
        read = (pointer){compute(w, 64, "cvta.to.global.u64 %s", read.name), GS_PTX_GLOBAL, read.objects};
    remember_pointer(w, read);
    write_neighbours(w, moved_pointer(w, read), 0, true);
}

void write_accesses(writer *w)
{
    while (w->rereads_pointers && w->loop_depth && one_in(&w->chance, 2))
        reread_pointer(w);
    pointer base = known_pointer(w);
    bool is_own = !one_in(&w->chance, 4);
    int32_t start = 0;
    if (is_own) {
        base = moved_pointer(w, base);
    } else if (w->objects && one_in(&w->chance, 3)) {
        int object = between(&w->chance, VARIABLE, OBJECT_COUNT - 1);
        object = w->only_array && object != VARIABLE ? w->only_array : object;
        base = (pointer){object_kinds[object].name, object_kinds[object].space, 1U << object};
        start = w->objects[object].pointer_offset;
    }
    write_neighbours(w, base, start, is_own);
}

void write_accesses_through(writer *w, pointer base)
{
    write_neighbours(w, base, 0, false);
}
