#include "source.h"

#include <inttypes.h>

#include "device/memory.h"
#include "statements.h"

static void declare(gs_text *out, const trial *subject, int object)
{
    const object_kind *kind = &object_kinds[object];
    gs_text_printf(out, "%s .align %d .b8 %s[%d]", gs_ptx_space_name(kind->space), LEAST_ALIGNMENT_BYTES, kind->name,
                   subject->objects[object].size_bytes);
    if (object == VARIABLE || object == CONSTANT) {
        for (int32_t offset = 0; offset < subject->objects[object].size_bytes; offset++)
            gs_text_printf(out, "%s%u", offset ? "," : " = {", trial_first_byte(subject, object, offset));
        gs_text_puts(out, "}");
    }
    gs_text_puts(out, ";\n");
}

/* Whether the kernel uses the object, and whether through a generic pointer, is left to chance. */
static void offer_pointer(writer *w, int object, reg specific, reg generic)
{
    if (object != ARGUMENT_0 && one_in(&w->chance, 2))
        return;
    bool is_generic = generic && one_in(&w->chance, 3);
    remember_pointer(w, (pointer){is_generic ? generic : specific,
                                  is_generic ? GS_PTX_GENERIC : object_kinds[object].space, 1U << object});
}

static void offer_buffer(writer *w, int object, reg generic)
{
    w->buffers[object] = generic;
    offer_pointer(w, object, compute(w, 64, "cvta.to.global.u64 %s", generic), generic);
}

static void offer_variable(writer *w, const trial *subject, int object)
{
    const object_kind *kind = &object_kinds[object];
    reg start = compute(w, 64, "mov.u64 %s", kind->name);
    if (object == LOCAL_0) {
        put(w, "mov.u64 %%SPL, %s", start);
        start = compute(w, 64, "add.u64 %%SPL, 0");
    }
    reg specific = compute(w, 64, "add.s64 %s, %d", start, subject->objects[object].pointer_offset);
    /* Machine code that takes a constant's generic address is only guarded. */
    if (subject->is_for_machine_code && object == CONSTANT) {
        offer_pointer(w, object, specific, NULL);
        return;
    }
    reg generic = compute(w, 64, "cvta%s.u64 %s", gs_ptx_space_name(kind->space), start);
    generic = compute(w, 64, "add.s64 %s, %d", generic, subject->objects[object].pointer_offset);
    if ((kind->space == GS_PTX_SHARED || kind->space == GS_PTX_LOCAL) && one_in(&w->chance, 12)) {
        put(w, "st.local.u64 [spilled], %s", generic);
        generic = compute(w, 64, "ld.local.u64 [spilled]");
    }
    if (kind->space == GS_PTX_SHARED)
        specific = compute(w, 32, "cvt.u32.u64 %s", specific);
    /* A choice between a biased argument and a variable is a stated gap, so those get no common space. */
    if (!subject->is_biased || object != VARIABLE)
        offer_pointer(w, object, specific, subject->is_biased ? NULL : generic);
}

static void shuffle_pointers(writer *w)
{
    pointer *pointers = w->known.pointers;
    for (size_t count = w->known.pointer_count; count > 1; count--) {
        size_t chosen = roll(&w->chance, count);
        pointer last = pointers[count - 1];
        pointers[count - 1] = pointers[chosen];
        pointers[chosen] = last;
    }
}

static void write_callee(writer *w)
{
    remember_pointer(w, (pointer){compute(w, 64, "ld.param.u64 [callee_buffer]"), GS_PTX_GENERIC, 0});
    remember_number(w, compute(w, 32, "ld.param.u32 [callee_number]"));
    put(w, "mov.b64 %%sum, 1");
    w->loops_left = one_in(&w->chance, 4);
    write_statements(w, 2);
    put_label(w, "$end");
    put(w, "st.param.b64 [callee_sum], %%sum");
}

/* With what the emulator has there anyway, but a GPU does not. */
static void fill_array(writer *w, const trial *subject, int object)
{
    const object_kind *kind = &object_kinds[object];
    reg next = compute(w, 32, "mov.u32 %s", kind->name);
    reg end = compute(w, 32, "add.s32 %s, %d", next, subject->objects[object].size_bytes);
    const char *top = new_label(w);
    put_label(w, top);
    put(w, ".pragma \"nounroll\"");
    put(w, "st%s.u8 [%s], %d", gs_ptx_space_name(kind->space), next, VM_JUNK);
    put(w, "add.s32 %s, %s, 1", next, next);
    put(w, "@%s bra %s", compute(w, 1, "setp.ne.s32 %s, %s", next, end), top);
}

static void write_kernel(writer *w, const trial *subject)
{
    for (int object = SHARED_0; subject->is_for_machine_code && object < OBJECT_COUNT; object++)
        if (subject->objects[object].is_used)
            fill_array(w, subject, object);
    w->table = compute(w, 64, "cvta.to.global.u64 %s", compute(w, 64, "ld.param.u64 [table]"));
    w->wide_argument = compute(w, 64, "ld.param.u64 [wide]");
    offer_buffer(w, ARGUMENT_0, compute(w, 64, "ld.param.u64 [argument_0]"));
    offer_buffer(w, ARGUMENT_1, compute(w, 64, "ld.param.u64 [argument_1]"));
    offer_buffer(w, FIELD, compute(w, 64, "ld.param.u64 [fields+8]"));
    if (!subject->is_for_stand_in || subject->seed / 4 % 2) {
        offer_buffer(w, LOADED_0, compute(w, 64, "ld.global.u64 [%s]", w->table));
        offer_buffer(w, LOADED_1, compute(w, 64, "ld.global.u64 [%s+8]", w->table));
    }
    if (subject->is_for_stand_in) {
        offer_variable(w, subject, VARIABLE);
        offer_variable(w, subject, w->only_array);
    } else {
        for (int object = VARIABLE; object < OBJECT_COUNT; object++)
            offer_variable(w, subject, object);
    }
    shuffle_pointers(w);

    reg thread = compute(w, 32, "mov.u32 %%tid.x");
    reg block = compute(w, 32, "mov.u32 %%ctaid.x");
    reg rank = compute(w, 32, "mad.lo.s32 %s, %s, %s", block, compute(w, 32, "mov.u32 %%ntid.x"), thread);
    remember_number(w, compute(w, 32, "mov.b32 %d", between(&w->chance, 0, 5)));
    remember_number(w, compute(w, 32, "ld.param.u32 [fields]"));
    remember_number(w, thread);
    remember_number(w, rank);
    put(w, "cvt.u64.u32 %%sum, %s", rank);
    /* A kernel that could see the shared sink gets checks that need none. */
    if (one_in(&w->chance, 8))
        put(w, "cvt.u64.u32 %%sum, %s", compute(w, 32, "mov.u32 %%dynamic_smem_size"));
    w->objects = subject->objects;
    w->is_biased = subject->is_biased;
    w->rereads_pointers = !subject->is_for_stand_in && subject->code_seed % 5 == 0;
    w->loops_left = 4;
    write_statements(w, one_in(&w->chance, 8) ? 14 : 5);

    put_label(w, "$end");
    next_line(w);
    reg sums = compute(w, 64, "cvta.to.global.u64 %s", compute(w, 64, "ld.param.u64 [sums]"));
    put(w, "st.global.u64 [%s], %%sum", compute(w, 64, "mad.wide.u32 %s, 8, %s", rank, sums));
}

static void start_body(writer *w)
{
    w->known = (scope){0};
    next_line(w);
}

/* The body is written first, since only then is the number of registers known. */
static void finish_body(writer *w, gs_text *module)
{
    uint32_t count = w->name_count;
    gs_text_printf(
        module,
        ".reg .pred %%p<%u>;\n.reg .b16 %%h<%u>;\n.reg .b32 %%r<%u>;\n.reg .b64 %%d<%u>, %%sum, %%SPL;\n%s\tret;\n}\n",
        count, count, count, count, w->out->bytes);
    gs_text_release(w->out);
}

gs_text write_module(const trial *subject)
{
    gs_text module = {0};
    gs_text body = {0};
    writer w = {.chance = {subject->code_seed},
                .out = &body,
                .unit_bytes = subject->unit_bytes,
                .may_round = may_round(subject),
                .hides_far_constants = subject->is_for_machine_code,
                .only_array = subject->is_for_stand_in ? (subject->seed / 2 % 2 ? SHARED_0 : DYNAMIC_SHARED) : 0};
    gs_text_printf(&module, ".version 8.4\n.target sm_90\n.address_size 64\n.file 1 \"%" PRIu64 ".cu\"\n",
                   subject->seed);
    for (int object = VARIABLE; object < DYNAMIC_SHARED; object++)
        declare(&module, subject, object);
    /* ptxas pads the static arrays of a module that has a dynamic one. */
    if (w.only_array != SHARED_0)
        gs_text_printf(&module, ".extern .shared .align %d .b8 %s[];\n", LEAST_ALIGNMENT_BYTES,
                       object_kinds[DYNAMIC_SHARED].name);

    gs_text_puts(&module,
                 ".func (.param .b64 callee_sum) callee(.param .b64 callee_buffer, .param .b32 callee_number)\n{\n");
    start_body(&w);
    write_callee(&w);
    finish_body(&w, &module);

    gs_text_puts(&module, ".func (.param .b64 result) relay(.param .align 8 .b8 given[16])\n{\n.reg .b64 %given;\n"
                          "\tld.param.u64 %given, [given+8];\n\tst.param.b64 [result], %given;\n\tret;\n}\n");
    gs_text_puts(&module, ".visible .entry trial(.param .u64 table, .param .u64 sums, .param .u64 argument_0,\n"
                          "\t.param .u64 argument_1, .param .align 8 .b8 fields[16], .param .u64 wide)\n{\n");
    declare(&module, subject, LOCAL_0);
    declare(&module, subject, LOCAL_1);
    gs_text_puts(&module, ".local .align 8 .b8 spilled[8];\n");
    start_body(&w);
    write_kernel(&w, subject);
    finish_body(&w, &module);
    gs_arena_release(&w.arena);
    return module;
}
