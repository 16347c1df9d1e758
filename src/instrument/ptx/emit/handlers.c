/* The two functions that a twin with immediate sites has besides the program's own.
 *
 * The failure handler takes an access that has failed its check. One that lands in another live object is an error,
 * unless its pointer is loose (abi.h), or was moved there by a distance (distances.c), or the user allows it. The host
 * judges a sample of those.
 *
 * The use handler notes that an input has led into its own object. A loose input that has also led into another, or
 * into two others, cannot be a biased pointer. Whichever thread finds that out tells the host. */
#include "instrument/ptx/emit/handlers.h"

#include <stddef.h>

#include "instrument/ptx/emit/emitter.h"

#define RESULT "%gs_result"
#define FRAME "__gpusan_frame"
#define TAGS "%gs_tags"

/* Every pool aligns its arrays to this. */
enum { ARRAY_ALIGNMENT = 256 };

static const char *header_word(gs_emitter *emitter, size_t field)
{
    return gs_load_block_field(emitter, GS_WORD, field);
}

static const char *serial_of(gs_emitter *emitter)
{
    return header_word(emitter, offsetof(gs_launch_header, launch_serial));
}

/* The gs_usage of the highest input among the tags. */
static const char *usage_of(gs_emitter *emitter, const char *tags)
{
    const char *launch = gs_compute(emitter, GS_WORD, "and.b32", "%s, %d", serial_of(emitter), GS_USAGE_LAUNCHES - 1);
    const char *slot = gs_compute(emitter, GS_WORD, "mad.lo.u32", "%s, %d, %s", launch, GS_TAGGED_INPUTS + 1,
                                  gs_compute(emitter, GS_WORD, "bfind.u32", "%s", tags));
    return gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, %zu, %s", slot, sizeof(gs_usage),
                      gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, usage)));
}

static void branch_if(gs_emitter *emitter, const char *test, const char *a, const char *b, const char *label)
{
    const char *opcode = gs_arena_printf(emitter->twin->arena, "setp.%s", test);
    gs_emit(emitter, "@%s bra %s", gs_compute(emitter, GS_PREDICATE, opcode, "%s, %s", a, b), label);
}

/* A predicate: whether this field of the gs_usage is set for this launch. It nearly always is, so the first read may
 * come from the cache. */
static const char *is_flag_set(gs_emitter *emitter, const char *usage, size_t field, bool may_be_cached)
{
    const char *word = gs_compute(emitter, GS_WORD, may_be_cached ? "ld.global.u32" : "ld.volatile.global.u32",
                                  "[%s+%zu]", usage, field);
    return gs_compute(emitter, GS_PREDICATE, "setp.eq.b32", "%s, %s", word, serial_of(emitter));
}

/* Many threads come here at once when a launch starts. So they use plain stores, and an atomic only if there is a
 * record to send. */
void gs_emit_use_handler(gs_emitter *emitter, const char *tags)
{
    const char *again = gs_new_label(emitter);
    const char *next = gs_new_label(emitter);
    const char *done = gs_new_label(emitter);
    const char *left = gs_compute(emitter, GS_WORD, "mov.b32", "%s", tags);
    branch_if(emitter, "eq.b32", left, "0", done);
    gs_emit_label(emitter, again);
    const char *usage = usage_of(emitter, left);
    const char *tag =
        gs_compute(emitter, GS_WORD, "shl.b32", "1, %s", gs_compute(emitter, GS_WORD, "bfind.u32", "%s", left));
    gs_emit(emitter, "xor.b32 %s, %s, %s", left, left, tag);
    gs_emit(emitter, "@%s bra %s", is_flag_set(emitter, usage, offsetof(gs_usage, is_inside), true), next);
    gs_emit(emitter, "st.global.u32 [%s+%zu], %s", usage, offsetof(gs_usage, is_inside), serial_of(emitter));
    gs_emit(emitter, "membar.gl");
    const char *mixed = gs_compute(emitter, GS_WORD, "selp.b32", "%s, 0, %s", tag,
                                   is_flag_set(emitter, usage, offsetof(gs_usage, is_elsewhere), false));
    const char *reported = gs_compute(emitter, GS_WORD, "and.b32", "%s, %s", tag,
                                      header_word(emitter, offsetof(gs_launch_header, reported_inputs)));
    branch_if(emitter, "eq.b32", gs_compute(emitter, GS_WORD, "or.b32", "%s, %s", mixed, reported), "0", next);
    gs_emit(emitter, "@%s bra %s", is_flag_set(emitter, usage, offsetof(gs_usage, is_told), false), next);
    const char *told = gs_compute(emitter, GS_WORD, "atom.global.exch.b32", "[%s+%zu], %s", usage,
                                  offsetof(gs_usage, is_told), serial_of(emitter));
    branch_if(emitter, "eq.b32", told, serial_of(emitter), next);
    gs_emit_use_notice(emitter, reported, mixed);
    gs_emit_label(emitter, next);
    branch_if(emitter, "ne.b32", left, "0", again);
    gs_emit_label(emitter, done);
}

/* Goes to `is_error` if the input has also led into its own object, or into a third. */
static void note_landing(gs_emitter *emitter, const char *tag, const gs_landing *landing, const char *is_error)
{
    const char *is_known = gs_new_label(emitter);
    const char *hash = gs_compute(emitter, GS_DOUBLE, "selp.b64", "0, %s, %s", landing->hit.base, landing->is_part);
    hash = gs_compute(emitter, GS_DOUBLE, "mul.lo.u64", "%s, 0x9e3779b97f4a7c15", hash);
    hash = gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, 32", hash));
    const char *home = gs_compute(emitter, GS_DOUBLE, "mov.b64", "{%s, %s}", hash, serial_of(emitter));
    const char *usage = usage_of(emitter, tag);
    branch_if(emitter, "eq.b64",
              gs_compute(emitter, GS_DOUBLE, "ld.global.u64", "[%s+%zu]", usage, offsetof(gs_usage, home)), home,
              is_known);
    const char *last =
        gs_compute(emitter, GS_DOUBLE, "atom.global.exch.b64", "[%s+%zu], %s", usage, offsetof(gs_usage, home), home);
    const char *differs = gs_compute(emitter, GS_PREDICATE, "setp.ne.b64", "%s, %s", last, home);
    const char *last_serial = gs_low_word(emitter, gs_compute(emitter, GS_DOUBLE, "shr.u64", "%s, 32", last));
    gs_emit(
        emitter, "@%s bra %s",
        gs_compute(emitter, GS_PREDICATE, "setp.eq.and.b32", "%s, %s, %s", last_serial, serial_of(emitter), differs),
        is_error);
    gs_emit(emitter, "membar.gl");
    gs_emit_label(emitter, is_known);
    gs_emit(emitter, "@%s bra %s", is_flag_set(emitter, usage, offsetof(gs_usage, is_inside), false), is_error);
}

/* Goes to `otherwise` if the site has sent a sample in this launch or a later one. */
static void claim_sample(gs_emitter *emitter, const char *site, const char *otherwise)
{
    const char *hits = gs_load_block_field(emitter, GS_DOUBLE, offsetof(gs_launch_header, hits));
    const gs_plan *plan = emitter->twin->plan;
    const char *counter_words =
        plan->is_machine_code ? GS_COUNTER_WORDS
                              : gs_arena_printf(emitter->twin->arena, "%u", gs_counter_words(plan->counter_count));
    const char *index = gs_compute(emitter, GS_WORD, "add.s32", "%s, %s", site, counter_words);
    const char *word = gs_compute(emitter, GS_DOUBLE, "mad.wide.u32", "%s, 4, %s", index, hits);
    const char *serial = serial_of(emitter);
    branch_if(emitter, "ge.u32", gs_compute(emitter, GS_WORD, "ld.global.u32", "[%s]", word), serial, otherwise);
    branch_if(emitter, "ge.u32", gs_compute(emitter, GS_WORD, "atom.global.max.u32", "[%s], %s", word, serial), serial,
              otherwise);
}

static const char *is_anchored(gs_emitter *emitter, const gs_failed_access *access)
{
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", access->anchor, access->bounds.base);
    const char *answer =
        gs_not(emitter, gs_has_bits(emitter, gs_low_word(emitter, access->anchor), ARRAY_ALIGNMENT - 1));
    answer = gs_compute(emitter, GS_PREDICATE, "setp.ne.and.u64", "%s, 0, %s", access->anchor, answer);
    answer = gs_compute(emitter, GS_PREDICATE, "setp.ge.and.u64", "%s, %s, %s", offset, access->bounds.size, answer);
    return gs_compute(emitter, GS_PREDICATE, "setp.le.and.u64", "%s, %s, %s", access->anchor, access->address, answer);
}

static void add_flag(gs_emitter *emitter, const char *flags, int flag, const char *condition)
{
    gs_emit(emitter, "@%s or.b32 %s, %s, %d", condition, flags, flags, flag);
}

/* Falls through for an error. Otherwise it goes to `send` with a sample, or to `done`. */
static void sift(gs_emitter *emitter, const gs_failed_access *access, const gs_landing *landing,
                 const gs_failure *failure, const char *counter, const char *send, const char *done)
{
    const char *is_error = gs_new_label(emitter);
    const char *is_sample = gs_new_label(emitter);
    bool is_allowed = emitter->twin->variant.allows_cross_object;
    const char *size = gs_compute(emitter, GS_DOUBLE, "max.s64", "%s, 0", access->bounds.size);
    const char *offset = gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", access->address, access->bounds.base);
    gs_emit(emitter, "@!%s bra %s",
            gs_compute(emitter, GS_PREDICATE, "setp.ge.and.u64", "%s, %s, %s", offset, size, landing->goes_ahead),
            is_error);
    if (landing->is_global)
        gs_emit(emitter, "@!%s bra %s", landing->is_global, is_allowed ? done : is_error);
    gs_emit(emitter, "or.b32 %s, %s, %d", failure->flags, failure->flags, GS_LANDED_ELSEWHERE);
    if (!is_allowed) {
        if (access->anchor) {
            const char *anchored = is_anchored(emitter, access);
            add_flag(emitter, failure->flags, GS_IS_ANCHORED, anchored);
            gs_emit(emitter, "@%s bra %s", anchored, is_sample);
        }
        branch_if(emitter, "eq.b32", failure->tag, "0", is_error);
        branch_if(emitter, "lt.s32", failure->tag, "0", is_sample);
        note_landing(emitter, failure->tag, landing, is_error);
    }
    gs_emit_label(emitter, is_sample);
    claim_sample(emitter, failure->site, done);
    gs_emit(emitter, "or.b32 %s, %s, %d", failure->flags, failure->flags, GS_IS_SAMPLE);
    gs_emit(emitter, "mov.b32 %s, 0", counter);
    gs_emit(emitter, "bra %s", send);
    gs_emit_label(emitter, is_error);
}

/* A load that shared a failed check may itself be fine. */
static void leave_if_fine(gs_emitter *emitter, const gs_failed_access *access, const char *done)
{
    const char *length = gs_compute(emitter, GS_DOUBLE, "cvt.u64.u32", "%s", access->length);
    const char *is_fine = gs_and(emitter, gs_bounds_hold(emitter, access->bounds, access->address, length),
                                 gs_not(emitter, gs_has_bits(emitter, access->flags, GS_ACCESS_MISALIGNMENT)));
    gs_emit(emitter, "@%s bra %s", is_fine, done);
}

static void set_words(gs_emitter *emitter, gs_failure *failure, gs_kept_word low, const char *wide)
{
    gs_split_into_words(emitter, failure, low, wide);
    gs_set_aside(emitter, GS_WORD, failure->words[low]);
    gs_set_aside(emitter, GS_WORD, failure->words[low + 1]);
}

/* A kernel needs registers for all that is live at a check, plus those of the handler. So the handler keeps its values
 * on the stack. Their address is hidden from ptxas, which would move them back into registers. */
static void spill_parameters(gs_emitter *emitter, const gs_failed_access *access)
{
    const char *frame = gs_compute(emitter, GS_DOUBLE, "cvta.local.u64", "%s", FRAME);
    const char *zero = gs_compute(emitter, GS_DOUBLE, "and.b64", "%s, 1", GS_BLOCK_REGISTER);
    gs_emit(emitter, "xor.b64 %s, %s, %s", GS_SPILLS_REGISTER, frame, zero);
    const char *const wide[] = {GS_BLOCK_REGISTER,   access->address,     access->bounds.base,
                                access->bounds.size, GS_CALLERS_REGISTER, access->anchor};
    const char *const narrow[] = {access->bounds.tag, access->length, access->flags};
    for (size_t i = 0; i < GS_COUNT_OF(wide) && wide[i]; i++)
        gs_spill_register(emitter, GS_DOUBLE, wide[i]);
    for (size_t i = 0; i < GS_COUNT_OF(narrow); i++)
        gs_spill_register(emitter, GS_WORD, narrow[i]);
}

const char *gs_emit_failure_handler(gs_emitter *emitter, const gs_failed_access *access)
{
    const char *send = gs_new_label(emitter);
    const char *done = gs_new_label(emitter);
    const char *result = gs_compute(emitter, GS_WORD, "mov.b32", "%d", GS_GOES_AHEAD);
    leave_if_fine(emitter, access, done);
    gs_landing landing = gs_find_landing(emitter, access, NULL);
    gs_emit(emitter, "selp.b32 %s, %d, 0, %s", result, GS_GOES_AHEAD, landing.goes_ahead);
    gs_emit(emitter, "@%s bra %s", gs_has_bits(emitter, access->flags, GS_ACCESS_IS_COUNTED), done);

    gs_failure failure = {.hit_base = landing.hit.base, .hit_bytes = landing.hit.size, .anchor = access->anchor};
    failure.input = access->input;
    failure.code_offset = access->code_offset;
    failure.site = gs_compute(emitter, GS_WORD, "shr.u32", "%s, %d", access->flags, GS_ACCESS_SITE_SHIFT);
    gs_set_aside(emitter, GS_WORD, failure.site);
    failure.flags = gs_compute(emitter, GS_WORD, "mov.b32", "%d", GS_HAS_EVIDENCE);
    add_flag(emitter, failure.flags, GS_IS_MISALIGNED, gs_has_bits(emitter, access->flags, GS_ACCESS_MISALIGNMENT));
    const char *loose = gs_compute(emitter, GS_WORD, "or.b32", "%s, %#x",
                                   header_word(emitter, offsetof(gs_launch_header, loose_inputs)), GS_LOOSE_TAG);
    failure.tag = gs_compute(emitter, GS_WORD, "and.b32", "%s, %s", access->bounds.tag, loose);
    gs_set_aside(emitter, GS_WORD, failure.tag);
    const char *counter = gs_new_register(emitter, GS_WORD);
    sift(emitter, access, &landing, &failure, counter, send, done);
    gs_emit(emitter, "or.b32 %s, %s, %d", result, result, GS_WAS_COUNTED);
    gs_emit(emitter, "mov.b32 %s, %s", counter, gs_count_failure(emitter, failure.site, done));

    gs_emit_label(emitter, send);
    if (emitter->twin->maps.are_followed) {
        const char *of_input = gs_compute(emitter, GS_WORD, "and.b32", "%s, %#x", access->bounds.tag, ~GS_LOOSE_TAG);
        failure.input =
            gs_compute(emitter, GS_WORD, "add.s32", "%s, 1", gs_compute(emitter, GS_WORD, "bfind.u32", "%s", of_input));
    }
    failure.words[GS_KEEP_LENGTH] = access->length;
    set_words(emitter, &failure, GS_KEEP_EVIDENCE_LOW,
              gs_compute(emitter, GS_DOUBLE, "sub.s64", "%s, %s", access->address, access->bounds.base));
    set_words(emitter, &failure, GS_KEEP_BASE_LOW, access->bounds.base);
    set_words(emitter, &failure, GS_KEEP_SIZE_LOW, access->bounds.size);
    gs_emit_mailbox_record(emitter, &failure, counter);
    gs_emit_label(emitter, done);
    return result;
}

static gs_emitter start(gs_rewrite_state *twin, gs_text *scratch)
{
    static const gs_ptx_function no_function;
    static const gs_unit no_unit = {.function = &no_function};
    return (gs_emitter){
        .twin = twin, .unit = &no_unit, .prologue = &scratch[0], .body = &scratch[1], .out = &scratch[1]};
}

static void finish(gs_emitter *emitter, gs_text *out)
{
    gs_emit(emitter, "ret");
    gs_finish_function(emitter, out);
}

void gs_emit_handlers(gs_rewrite_state *twin, gs_text *out, gs_text *scratch)
{
    gs_failed_access access = {"%gs_address", "%gs_length", "%gs_flags", twin->has_distances ? "%gs_anchor" : NULL,
                               .bounds = {"%gs_own_base", "%gs_own_size", "%gs_own_tag"}};
    bool has_callers = twin->units.count > 1;
    gs_emitter emitter = start(twin, scratch);
    gs_text_printf(out,
                   "\n.func (.reg .b32 %s) %s%s(.reg .b64 %s, .reg .b64 %s, .reg .b64 %s, .reg .b64 %s,\n"
                   "\t.reg .b32 %s, .reg .b32 %s, .reg .b32 %s%s%s)\n{\n",
                   RESULT, GS_FAILURE_HANDLER, twin->suffix, GS_BLOCK_REGISTER, access.address, access.bounds.base,
                   access.bounds.size, access.bounds.tag, access.length, access.flags,
                   has_callers ? ", .reg .b64 " GS_CALLERS_REGISTER : "",
                   access.anchor ? ", .reg .b64 %gs_anchor" : "");
    if (!has_callers) {
        gs_emit(&emitter, ".reg .b64 %s", GS_CALLERS_REGISTER);
        gs_emit(&emitter, "mov.b64 %s, 0", GS_CALLERS_REGISTER);
    }
    spill_parameters(&emitter, &access);
    gs_emit(&emitter, "mov.b32 %s, %s", RESULT, gs_emit_failure_handler(&emitter, &access));
    gs_text_printf(out, "\t.reg .b64 %s;\n\t.local .align 8 .b8 %s[%zu];\n", GS_SPILLS_REGISTER, FRAME,
                   emitter.spills.count * sizeof(uint64_t));
    finish(&emitter, out);

    emitter = start(twin, scratch);
    gs_text_printf(out, "\n.func %s%s(.reg .b64 %s, .reg .b32 %s)\n{\n", GS_USE_HANDLER, twin->suffix,
                   GS_BLOCK_REGISTER, TAGS);
    gs_emit_use_handler(&emitter, TAGS);
    finish(&emitter, out);
}

void gs_write_lone_handler(gs_arena *arena, const gs_lone_handler *handler, gs_text *out, gs_text *scratch)
{
    gs_plan plan = {.is_machine_code = true};
    gs_rewrite_state twin = {.variant.allows_cross_object = handler->allows_cross_object,
                             .plan = &plan,
                             .arena = arena,
                             .may_land_in_heap = handler->may_land_in_heap};
    gs_emitter emitter = start(&twin, scratch);
    twin.kernel = (gs_unit *)emitter.unit; /* so that it has no callers, and the launch block is a parameter */
    gs_text_puts(out, ".version 7.0\n.target sm_75\n.address_size 64\n.global .b8 " GS_COUNTER_WORDS ";\n");
    const char *block = gs_arena_printf(arena, ".param .align 8 .b8 %s[%u]", GS_BLOCK_PARAMETER, gs_input_offset(0));
    if (handler->is_for_uses) {
        gs_text_printf(out, ".func %s(.reg .b32 %s, %s)\n{\n", GS_USE_HANDLER, TAGS, block);
        gs_emit_use_handler(&emitter, TAGS);
    } else {
        gs_failed_access access = {"%gs_address", "%gs_length",
                                   "%gs_flags",   .bounds = {"%gs_own_base", "%gs_own_size", "%gs_own_tag"},
                                   "%gs_input",   "%gs_offset"};
        gs_text_printf(out,
                       ".func (.reg .b32 %s) %s(.reg .b64 %s, .reg .b64 %s, .reg .b64 %s, .reg .b32 %s, .reg .b32 %s,\n"
                       "\t.reg .b32 %s, .reg .b32 %s, .reg .b32 %s, %s)\n{\n",
                       RESULT, GS_FAILURE_HANDLER, access.address, access.bounds.base, access.bounds.size,
                       access.bounds.tag, access.flags, access.length, access.input, access.code_offset, block);
        gs_emit(&emitter, "mov.b32 %s, %s", RESULT, gs_emit_failure_handler(&emitter, &access));
    }
    finish(&emitter, out);
}
