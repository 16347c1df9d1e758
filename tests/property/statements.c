#include "statements.h"

#include "accesses.h"
#include "counting.h"
#include "expressions.h"
#include "regular.h"

enum { MAX_DEPTH = 3 };

static void write_nested(writer *w, int most)
{
    scope outer = w->known;
    w->depth++;
    write_statements(w, most);
    w->depth--;
    w->known = outer;
}

static void write_if(writer *w)
{
    const char *otherwise = new_label(w);
    const char *end = one_in(&w->chance, 2) ? new_label(w) : NULL;
    put(w, "@%s bra %s", some_condition(w), otherwise);
    write_nested(w, 2);
    if (end)
        put(w, "bra %s", end);
    put_label(w, otherwise);
    if (end) {
        write_nested(w, 2);
        put_label(w, end);
    }
}

static pointer copy_of(writer *w, pointer value)
{
    value.name = compute(w, pointer_bits(value), "mov.b%d %s", pointer_bits(value), value.name);
    return value;
}

static pointer perhaps_moved(writer *w, pointer value)
{
    return one_in(&w->chance, 3) ? moved_pointer(w, value) : value;
}

/* By selp, by a guarded move, or by a branch. */
static void write_choice(writer *w)
{
    pointer first = perhaps_moved(w, known_pointer(w));
    pointer second = pointer_like(w, first);
    reg condition = some_condition(w);
    int bits = pointer_bits(first);
    pointer chosen = copy_of(w, first);
    uint32_t way = roll(&w->chance, 4);
    if (way < 2) {
        chosen.name =
            compute(w, bits, "selp.b%d %s, %s, %s", bits, first.name, perhaps_moved(w, second).name, condition);
    } else if (way == 2) {
        put(w, "@%s mov.b%d %s, %s", condition, bits, chosen.name, second.name);
    } else {
        const char *end = new_label(w);
        put(w, "@%s bra %s", condition, end);
        put(w, "mov.b%d %s, %s", bits, chosen.name, perhaps_moved(w, second).name);
        put_label(w, end);
    }
    chosen.objects |= second.objects;
    remember_pointer(w, chosen);
}

typedef struct {
    reg counter, end, trips;
    int bits;
    int32_t step;
    const char *test;
} count;

/* Starts near a wrap, or at 0. Trips are few enough that a thread always ends within one turn on the emulator. */
static count start_count(writer *w, bool may_be_long)
{
    static const int32_t steps[] = {1, 1, 1, 2, 3, -1, -2};
    count made = {.bits = one_in(&w->chance, 4) ? 64 : 32, .test = "ne.s"};
    made.step = ONE_OF(&w->chance, steps);
    uint32_t start = one_in(&w->chance, 2) ? near_a_wrap(w) : 0;
    if (!start && one_in(&w->chance, 2))
        made.test = made.step < 0 ? "gt.s" : one_in(&w->chance, 2) ? "lt.s" : "lt.u";
    int32_t most = may_be_long ? 31 : 3;
    reg trips = one_in(&w->chance, 3) ? compute(w, 32, "mov.b32 %d", between(&w->chance, 0, most))
                                      : compute(w, 32, "and.b32 %s, %d", some_number(w), most);
    made.trips = trips = compute(w, 32, "add.s32 %s, 1", trips);
    made.counter = compute(w, made.bits, "mov.b%d %u", made.bits, start);
    made.end =
        compute(w, made.bits, "mad.%s.s32 %s, %d, %s", made.bits == 64 ? "wide" : "lo", trips, made.step, made.counter);
    return made;
}

/* The loop steps this pointer along, and ends by comparing it instead of its counter. */
static count count_by_pointer(writer *w, count trips, pointer walker)
{
    int bits = pointer_bits(walker);
    reg end = compute(w, bits, "mad.%s.s32 %s, %d, %s", bits == 64 ? "wide" : "lo", trips.trips,
                      w->unit_bytes * trips.step, walker.name);
    return (count){.counter = walker.name, .end = end, .bits = bits, .test = "ne.s"};
}

/* Besides its counter, a loop may carry a number, and step a pointer along or swap it with another. */
static void write_loop(writer *w)
{
    scope outer = w->known;
    bool is_long = w->loop_depth < 2 && one_in(&w->chance, 4);
    count trips = start_count(w, is_long);
    reg start = compute(w, 32, trips.bits == 64 ? "cvt.u32.u64 %s" : "mov.b32 %s", trips.counter);
    pointer front = copy_of(w, known_pointer(w));
    pointer back = copy_of(w, pointer_like(w, front));
    uint32_t motion = roll(&w->chance, 4);
    int bits = pointer_bits(front);
    front.objects |= motion == 0 ? back.objects : 0;
    count ending = motion == 1 ? count_by_pointer(w, trips, front) : trips;
    reg carried = one_in(&w->chance, 3) ? compute(w, 32, "mov.b32 %s", some_number(w)) : NULL;
    const char *top = new_label(w);
    put_label(w, top);
    reg counter = trips.bits == 64 ? compute(w, 32, "cvt.u32.u64 %s", trips.counter) : trips.counter;
    remember_number(w, compute(w, 32, "sub.s32 %s, %s", counter, start));
    remember_pointer(w, front);
    if (carried)
        remember_number(w, carried);

    w->loops_left--;
    w->loop_depth++;
    if (is_long)
        write_accesses(w);
    else
        write_nested(w, 3);
    w->loop_depth--;

    if (carried)
        put(w, "mov.b32 %s, %s", carried, changed_number(w, carried));
    if (motion == 0) {
        pointer was_front = copy_of(w, front);
        put(w, "mov.b%d %s, %s", bits, front.name, back.name);
        put(w, "mov.b%d %s, %s", bits, back.name, was_front.name);
    } else if (motion < 3) {
        put(w, "add.s%d %s, %s, %d", bits, front.name, front.name, w->unit_bytes * trips.step);
    }
    put(w, "add.s%d %s, %s, %d", trips.bits, trips.counter, trips.counter, trips.step);
    put(w, "@%s bra %s", compute(w, 1, "setp.%s%d %s, %s", ending.test, ending.bits, ending.counter, ending.end), top);
    w->known = outer;
    remember_pointer(w, front);
}

/* A biased argument has no origin, and a function that gets one checks all that it gets by address. */
static bool can_pass(const writer *w, pointer value)
{
    return !w->is_biased && value.space != GS_PTX_CONST;
}

static pointer as_generic(writer *w, pointer value)
{
    if (value.space == GS_PTX_SHARED)
        value.name = compute(w, 64, "cvt.s64.s32 %s", value.name);
    if (value.space != GS_PTX_GENERIC)
        value.name = compute(w, 64, "cvta%s.u64 %s", gs_ptx_space_name(value.space), value.name);
    value.space = GS_PTX_GENERIC;
    return value;
}

/* The pointer goes into a function in a struct, and comes back as its result. */
static void write_relay(writer *w)
{
    pointer relayed = known_pointer(w);
    if (!can_pass(w, relayed))
        return;
    relayed = as_generic(w, relayed);
    gs_text_puts(w->out, "\t{\n\t.param .align 8 .b8 pair[16];\n\t.param .b64 relayed;\n");
    put(w, "st.param.b64 [pair], 0");
    put(w, "st.param.b64 [pair+8], %s", relayed.name);
    put(w, "call.uni (relayed), relay, (pair)");
    relayed.name = compute(w, 64, "ld.param.b64 [relayed]");
    gs_text_puts(w->out, "\t}\n");
    remember_pointer(w, relayed);
}

static void write_call(writer *w)
{
    pointer known = known_pointer(w);
    reg buffer = can_pass(w, known) ? as_generic(w, known).name : w->buffers[between(&w->chance, ARGUMENT_0, LOADED_1)];
    reg number = some_number(w);
    gs_text_puts(w->out, "\t{\n\t.param .b64 buffer;\n\t.param .b32 number;\n\t.param .b64 sum;\n");
    put(w, "st.param.b64 [buffer], %s", buffer);
    put(w, "st.param.b32 [number], %s", number);
    put(w, "call.uni (sum), callee, (buffer, number)");
    put(w, "xor.b64 %%sum, %%sum, %s", compute(w, 64, "ld.param.b64 [sum]"));
    gs_text_puts(w->out, "\t}\n");
}

static void write_regular_body(writer *w)
{
    if (one_in(&w->chance, 4))
        write_nested(w, 2);
    else
        write_accesses(w);
}

void write_statements(writer *w, int most)
{
    for (int left = between(&w->chance, (most + 1) / 2, most); left > 0; left--) {
        uint32_t kind = roll(&w->chance, 29);
        if (kind < 5 && w->depth < MAX_DEPTH && w->loops_left)
            write_loop(w);
        else if (kind < 7 && w->depth < MAX_DEPTH)
            write_if(w);
        else if (kind >= 7 && kind < 11)
            write_choice(w);
        else if (kind == 11)
            remember_pointer(w, moved_pointer(w, known_pointer(w)));
        else if (kind == 12)
            remember_number(w, some_number(w));
        else if (kind == 13 && w->table && !w->only_array && w->loop_depth < 2)
            write_call(w);
        else if (kind == 16 && w->table && !w->only_array && one_in(&w->chance, 2))
            write_relay(w);
        else if (kind == 14 && w->depth)
            put(w, "@%s bra $end", some_condition(w));
        else if (kind > 15 && kind < 20 && w->depth < MAX_DEPTH && w->loops_left && w->loop_depth < 2)
            write_regular_loop(w, write_regular_body);
        else if (kind == 15 && w->may_round)
            remember_pointer(w, rounded_pointer(w, known_pointer(w)));
        else if (kind >= 25 && w->loop_depth < 2)
            write_counting_loop(w);
        else
            write_accesses(w);
    }
}
