/* Code that counts one failure, and writes it to the mailbox if it is its site's first (abi.h). */
#include <stddef.h>

#include "instrument/ptx/emit/emitter.h"

#define INPUT_TABLE "__gpusan_inputs"

/* The table is aligned so that a vector access which starts in the variable before it, and goes ahead, ends short of
 * it. */
void gs_declare_input_table(const gs_rewrite_state *twin, gs_text *out)
{
    const gs_plan *plan = twin->plan;
    gs_text_printf(
        out, "// For each site, where its bounds are in the launch block, or 0.\n.global .align 32 .u16 %s%s[%zu] = {",
        INPUT_TABLE, twin->suffix, plan->sites.count);
    GS_EACH (const gs_site, site, plan->sites)
        gs_text_printf(out, "%s%u", site == plan->sites.items ? "" : ", ",
                       site->input == GS_NONE ? 0 : gs_input_offset((size_t)site->input));
    gs_text_puts(out, "};\n");
}

static const char *element(gs_emitter *emitter, const char *array, const char *index, size_t element_bytes)
{
    return gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %zu, %s", index, element_bytes, array);
}

static const char *count_up(gs_emitter *emitter, const char *address)
{
    return gs_compute(emitter, GS_WORD, "atom.global.add.u32", "[%s], 1", address);
}

static void store(gs_emitter *emitter, gs_register_kind kind, const char *record, size_t field, const char *value)
{
    gs_emit(emitter, "st.volatile.global.u%d [%s+%zu], %s", kind == GS_WORD ? 32 : 64, record, field, value);
}

static void store_launch(gs_emitter *emitter, const char *record)
{
    static const struct {
        size_t in_record, in_header;
    } copied[] = {
        {offsetof(gs_fault_record, twin_id), offsetof(gs_launch_header, twin_id)},
        {offsetof(gs_fault_record, launch_tag), offsetof(gs_launch_header, launch_tag)},
        {offsetof(gs_fault_record, snapshot_note), offsetof(gs_launch_header, snapshot_note)},
        {offsetof(gs_fault_record, launch_serial), offsetof(gs_launch_header, launch_serial)},
        {offsetof(gs_fault_record, dynamic_shared_bytes), offsetof(gs_launch_header, dynamic_shared_bytes)},
    };
    for (size_t i = 0; i < GS_COUNT_OF(copied); i++)
        store(emitter, GS_WORD, record, copied[i].in_record,
              gs_load_block_field(emitter, GS_WORD, copied[i].in_header));
}

static void store_thread(gs_emitter *emitter, const char *record)
{
    for (size_t axis = 0; axis < 3; axis++) {
        store(emitter, GS_WORD, record, offsetof(gs_fault_record, block) + axis * sizeof(uint32_t),
              gs_compute(emitter, GS_WORD, "mov.u32", "%%ctaid.%c", "xyz"[axis]));
        store(emitter, GS_WORD, record, offsetof(gs_fault_record, thread) + axis * sizeof(uint32_t),
              gs_compute(emitter, GS_WORD, "mov.u32", "%%tid.%c", "xyz"[axis]));
    }
}

static const char *both_words(gs_emitter *emitter, const gs_failure *failure, gs_kept_word low)
{
    return gs_compute(emitter, GS_DOUBLE, "mov.b64", "{%s, %s}", failure->words[low], failure->words[low + 1]);
}

static void store_evidence(gs_emitter *emitter, const char *record, const gs_failure *failure)
{
    const char *base = both_words(emitter, failure, GS_KEEP_BASE_LOW);
    const char *flags = gs_compute(emitter, GS_WORD, "mov.b32", "%s", failure->flags);
    if (!failure->code_offset) {
        gs_emit(emitter, "@%s or.b32 %s, %s, %d", gs_is_shared(emitter, base), flags, flags, GS_BASE_IS_SHARED);
        gs_emit(emitter, "@%s or.b32 %s, %s, %d", gs_compute(emitter, GS_PREDICATE, "isspacep.local", "%s", base),
                flags, flags, GS_BASE_IS_LOCAL);
    }
    if (emitter->twin->sees_heap)
        store(emitter, GS_WORD, record, offsetof(gs_fault_record, heap_calls), gs_heap_calls_of(emitter, base, flags));
    size_t bounds = offsetof(gs_fault_record, bounds);
    store(emitter, GS_WORD, record, offsetof(gs_fault_record, site), failure->site);
    store(emitter, GS_WORD, record, offsetof(gs_fault_record, flags), flags);
    store(emitter, GS_WORD, record, offsetof(gs_fault_record, length_bytes), failure->words[GS_KEEP_LENGTH]);
    store(emitter, GS_DOUBLE, record, offsetof(gs_fault_record, evidence),
          both_words(emitter, failure, GS_KEEP_EVIDENCE_LOW));
    store(emitter, GS_DOUBLE, record, bounds + offsetof(gs_bounds, base), base);
    store(emitter, GS_DOUBLE, record, bounds + offsetof(gs_bounds, size_bytes),
          both_words(emitter, failure, GS_KEEP_SIZE_LOW));
    if (!failure->tag)
        return;
    store(emitter, GS_WORD, record, offsetof(gs_fault_record, tag), failure->tag);
    store(emitter, GS_DOUBLE, record, offsetof(gs_fault_record, hit_base), failure->hit_base);
    store(emitter, GS_DOUBLE, record, offsetof(gs_fault_record, hit_bytes), failure->hit_bytes);
    if (failure->anchor)
        store(emitter, GS_DOUBLE, record, offsetof(gs_fault_record, anchor), failure->anchor);
}

static void store_input_bounds(gs_emitter *emitter, const char *record, const char *site)
{
    bool in_kernel = emitter->unit == emitter->twin->kernel;
    const char *table = gs_compute(emitter, GS_DOUBLE, "mov.u64", "%s%s", INPUT_TABLE, emitter->twin->suffix);
    const char *offset =
        gs_compute(emitter, GS_WORD, "ld.global.u16", "[%s]", element(emitter, table, site, sizeof(uint16_t)));
    const char *has_none = gs_new_label(emitter);
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, 0", offset), has_none);
    const char *block =
        gs_compute(emitter, GS_DOUBLE, "mov.u64", "%s", in_kernel ? GS_BLOCK_PARAMETER : GS_BLOCK_REGISTER);
    const char *input = element(emitter, block, offset, 1);
    for (size_t field = 0; field < sizeof(gs_bounds); field += sizeof(uint64_t))
        store(emitter, GS_DOUBLE, record, offsetof(gs_fault_record, bounds) + field,
              gs_compute(emitter, GS_DOUBLE, in_kernel ? "ld.param.u64" : "ld.u64", "[%s+%zu]", input, field));
    gs_emit_label(emitter, has_none);
}

/* For machine code, which has no table of inputs, and for a tensor copy, whose input only its map knows. */
static void store_named_input(gs_emitter *emitter, const char *record, const gs_failure *failure)
{
    store(emitter, GS_WORD, record, offsetof(gs_fault_record, input), failure->input);
    if (failure->code_offset)
        store(emitter, GS_WORD, record, offsetof(gs_fault_record, code_offset), failure->code_offset);
    const char *pointer = both_words(emitter, failure, GS_KEEP_BASE_LOW);
    bool in_kernel = emitter->unit == emitter->twin->kernel;
    const char *block =
        gs_compute(emitter, GS_DOUBLE, "mov.u64", "%s", in_kernel ? GS_BLOCK_PARAMETER : GS_BLOCK_REGISTER);
    const char *after_input = element(emitter, block, failure->input, sizeof(gs_bounds));
    gs_emit(emitter, "@%s ld%s.u64 %s, [%s+%zu]",
            gs_compute(emitter, GS_PREDICATE, "setp.ne.b32", "%s, 0", failure->input), in_kernel ? ".param" : "",
            pointer, after_input, gs_input_offset(0) - sizeof(gs_bounds) + offsetof(gs_bounds, pointer));
    store(emitter, GS_DOUBLE, record, offsetof(gs_fault_record, bounds.pointer), pointer);
}

static const char *counter_of(gs_emitter *emitter, const char *site, const char *callers)
{
    if (emitter->unit == emitter->twin->kernel)
        return site;
    const char *hash = gs_compute(emitter, GS_DOUBLE, "mul.lo.u64", "%s, 0x9e3779b97f4a7c15", callers);
    hash = gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, %d", hash, 64 - GS_CALLER_BITS);
    return gs_compute(emitter, GS_WORD, "mad.lo.u32", "%s, %zu, %s",
                      gs_compute(emitter, GS_WORD, "cvt.u32.u64", "%s", hash), emitter->twin->plan->sites.count, site);
}

const char *gs_count_failure(gs_emitter *emitter, const char *site, const char *otherwise)
{
    const char *hits = gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, hits));
    const char *counter =
        counter_of(emitter, site, gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", gs_callers_of(emitter)));
    const char *earlier =
        gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "atom.global.add.u64", "[%s], 0x100000001",
                                        element(emitter, hits, counter, sizeof(gs_hit_counter))));
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, "setp.ne.b32", "%s, 0", earlier), otherwise);
    return counter;
}

typedef struct {
    const char *address, *number;
} claim;

static claim claim_record(gs_emitter *emitter)
{
    const char *number =
        count_up(emitter, gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, mailbox_head)));
    const char *index = gs_compute(emitter, GS_WORD, "and.b32", "%s, %d", number, GS_MAILBOX_RECORDS - 1);
    const char *mailbox = gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, mailbox));
    return (claim){element(emitter, mailbox, index, sizeof(gs_fault_record)), number};
}

static void publish(gs_emitter *emitter, claim record)
{
    store_launch(emitter, record.address);
    gs_emit(emitter, "membar.sys");
    store(emitter, GS_WORD, record.address, offsetof(gs_fault_record, sequence),
          gs_compute(emitter, GS_WORD, "add.s32", "%s, 1", record.number));
    gs_emit(emitter, "membar.sys"); /* a trap may follow */
}

void gs_emit_mailbox_record(gs_emitter *emitter, const gs_failure *failure, const char *counter)
{
    claim record = claim_record(emitter);
    store(emitter, GS_WORD, record.address, offsetof(gs_fault_record, counter), counter);
    store(emitter, GS_DOUBLE, record.address, offsetof(gs_fault_record, callers),
          gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", gs_callers_of(emitter)));
    store_evidence(emitter, record.address, failure);
    store_thread(emitter, record.address);
    if (failure->input)
        store_named_input(emitter, record.address, failure);
    if (!failure->code_offset)
        store_input_bounds(emitter, record.address, failure->site);
    publish(emitter, record);
}

void gs_emit_use_notice(gs_emitter *emitter, const char *reported, const char *mixed)
{
    claim record = claim_record(emitter);
    store(emitter, GS_WORD, record.address, offsetof(gs_fault_record, site),
          gs_compute(emitter, GS_WORD, "mov.b32", "%#x", GS_USE_NOTICE));
    store(emitter, GS_WORD, record.address, offsetof(gs_fault_record, tag), reported);
    store(emitter, GS_WORD, record.address, offsetof(gs_fault_record, flags), mixed);
    publish(emitter, record);
}

void gs_emit_report(gs_emitter *emitter, const gs_failure *failure, const char *then)
{
    gs_emit_mailbox_record(emitter, failure, gs_count_failure(emitter, failure->site, then));
    gs_emit(emitter, "bra %s", then);
}

void gs_split_into_words(gs_emitter *emitter, gs_failure *failure, gs_kept_word low, const char *wide)
{
    failure->words[low] = gs_new_register(emitter, GS_WORD);
    failure->words[low + 1] = gs_new_register(emitter, GS_WORD);
    gs_emit(emitter, "mov.b64 {%s, %s}, %s", failure->words[low], failure->words[low + 1],
            gs_compute(emitter, GS_DOUBLE, "mov.b64", "%s", wide));
}

void gs_emit_call_failure(gs_emitter *emitter, const char *site, const char *pointer, gs_bounds_text bounds,
                          const char *then)
{
    gs_failure failure = {.site = site, .flags = gs_literal(emitter, GS_HAS_EVIDENCE)};
    failure.words[GS_KEEP_LENGTH] = gs_compute(emitter, GS_WORD, "mov.b32", "0");
    gs_split_into_words(emitter, &failure, GS_KEEP_EVIDENCE_LOW,
                        gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", pointer, bounds.base));
    gs_split_into_words(emitter, &failure, GS_KEEP_BASE_LOW, bounds.base);
    gs_split_into_words(emitter, &failure, GS_KEEP_SIZE_LOW, bounds.size);
    gs_emit_report(emitter, &failure, then);
}
