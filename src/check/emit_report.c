/* The device function that counts a thread's failures and writes the first at each site to the mailbox (abi.h).
 * Bit k of `bits` stands for site `first` + k; the evidence belongs to site `explained`. */
#include <stddef.h>

#include "check/emitter.h"

#define INPUT_TABLE "__gpusan_inputs"

static void print_input_table(const gs_twin *twin, gs_text *out)
{
    const gs_plan *plan = twin->plan;
    gs_text_printf(
        out, "\n// For each site, where its bounds are in the launch block, or 0.\n.global .align 2 .u16 %s%s[%zu] = {",
        INPUT_TABLE, twin->suffix, plan->sites.count);
    GS_EACH (const gs_site, site, plan->sites)
        gs_text_printf(out, "%s%u", site == plan->sites.items ? "" : ", ",
                       site->input == GS_NONE ? 0 : gs_input_offset((size_t)site->input));
    gs_text_puts(out, "};\n");
}

static void print_claim(gs_text *out)
{
    gs_text_printf(out,
                   "$next:\n"
                   "\tsetp.eq.b32 %%test, %%left, 0;\n"
                   "\t@%%test ret;\n"
                   "\tbfind.u32 %%site, %%left;\n"
                   "\tshl.b32 %%word, 1, %%site;\n"
                   "\txor.b32 %%left, %%left, %%word;\n"
                   "\tadd.s32 %%site, %%site, %%first;\n"
                   "\tld.u64 %%at, [%%block+%zu];\n"
                   "\tmad.wide.u32 %%at, %%site, 4, %%at;\n"
                   "\tatom.global.add.u32 %%word, [%%at], 1;\n"
                   "\tsetp.ne.b32 %%test, %%word, 0;\n"
                   "\t@%%test bra $next;\n"
                   "\tld.u64 %%at, [%%block+%zu];\n"
                   "\tatom.global.add.u32 %%sequence, [%%at], 1;\n"
                   "\tand.b32 %%word, %%sequence, %d;\n"
                   "\tld.u64 %%record, [%%block+%zu];\n"
                   "\tmad.wide.u32 %%record, %%word, %zu, %%record;\n",
                   offsetof(gs_launch_header, hits), offsetof(gs_launch_header, mailbox_head), GS_MAILBOX_RECORDS - 1,
                   offsetof(gs_launch_header, mailbox), sizeof(gs_fault_record));
}

static void print_word(gs_text *out, size_t field, const char *value)
{
    gs_text_printf(out, "\tmov.u32 %%word, %s;\n\tst.global.u32 [%%record+%zu], %%word;\n", value, field);
}

static void print_header_word(gs_text *out, size_t field, size_t header_field)
{
    gs_text_printf(out, "\tld.u32 %%word, [%%block+%zu];\n\tst.global.u32 [%%record+%zu], %%word;\n", header_field,
                   field);
}

static void print_thread(gs_text *out)
{
    static const char *const blocks[] = {"%ctaid.x", "%ctaid.y", "%ctaid.z"};
    static const char *const threads[] = {"%tid.x", "%tid.y", "%tid.z"};
    for (size_t axis = 0; axis < 3; axis++) {
        print_word(out, offsetof(gs_fault_record, block) + axis * sizeof(uint32_t), blocks[axis]);
        print_word(out, offsetof(gs_fault_record, thread) + axis * sizeof(uint32_t), threads[axis]);
    }
    print_word(out, offsetof(gs_fault_record, site), "%site");
    print_header_word(out, offsetof(gs_fault_record, twin_id), offsetof(gs_launch_header, twin_id));
    print_header_word(out, offsetof(gs_fault_record, launch_tag), offsetof(gs_launch_header, launch_tag));
    print_header_word(out, offsetof(gs_fault_record, dynamic_shared_bytes),
                      offsetof(gs_launch_header, dynamic_shared_bytes));
}

static void print_evidence(gs_text *out)
{
    gs_text_printf(out,
                   "\tsetp.eq.b32 %%test, %%site, %%explained;\n"
                   "\tselp.b32 %%word, %d, 0, %%test;\n"
                   "\tisspacep.shared %%test, %%base;\n"
                   "\t@%%test or.b32 %%word, %%word, %d;\n"
                   "\tisspacep.local %%test, %%base;\n"
                   "\t@%%test or.b32 %%word, %%word, %d;\n"
                   "\tst.global.u32 [%%record+%zu], %%word;\n"
                   "\tst.global.u64 [%%record+%zu], %%evidence;\n",
                   GS_HAS_EVIDENCE, GS_BASE_IS_SHARED, GS_BASE_IS_LOCAL, offsetof(gs_fault_record, flags),
                   offsetof(gs_fault_record, evidence));
}

static void print_bounds(const gs_twin *twin, gs_text *out)
{
    static const struct {
        size_t offset;
        const char *otherwise;
    } fields[] = {{offsetof(gs_bounds, pointer), "%base"},
                  {offsetof(gs_bounds, base), "%base"},
                  {offsetof(gs_bounds, size_bytes), "%size"}};
    gs_text_printf(out,
                   "\tmov.u64 %%at, %s%s;\n"
                   "\tmad.wide.u32 %%at, %%site, 2, %%at;\n"
                   "\tld.global.u16 %%word, [%%at];\n"
                   "\tsetp.ne.b32 %%test, %%word, 0;\n"
                   "\tmad.wide.u32 %%at, %%word, 1, %%block;\n",
                   INPUT_TABLE, twin->suffix);
    for (size_t i = 0; i < GS_COUNT_OF(fields); i++)
        gs_text_printf(out,
                       "\tmov.u64 %%double, %s;\n\t@%%test ld.u64 %%double, [%%at+%zu];\n\tst.global.u64 "
                       "[%%record+%zu], %%double;\n",
                       fields[i].otherwise, fields[i].offset, offsetof(gs_fault_record, bounds) + fields[i].offset);
}

void gs_emit_report_function(const gs_twin *twin, gs_text *out)
{
    print_input_table(twin, out);
    gs_text_printf(out,
                   ".func %s%s(.reg .b64 %%block, .reg .b32 %%first, .reg .b32 %%bits, .reg .b32 %%explained,\n"
                   "\t.reg .b64 %%evidence, .reg .b64 %%base, .reg .b64 %%size)\n"
                   "{\n"
                   "\t.reg .pred %%test;\n"
                   "\t.reg .b32 %%left, %%site, %%word, %%sequence;\n"
                   "\t.reg .b64 %%at, %%record, %%double;\n"
                   "\tmov.b32 %%left, %%bits;\n",
                   GS_REPORT_FUNCTION, twin->suffix);
    print_claim(out);
    print_thread(out);
    print_evidence(out);
    print_bounds(twin, out);
    gs_text_printf(out,
                   "\tmembar.sys;\n"
                   "\tadd.s32 %%sequence, %%sequence, 1;\n"
                   "\tst.volatile.global.u32 [%%record+%zu], %%sequence;\n"
                   "\tmembar.sys;\n"
                   "\tbra $next;\n"
                   "}\n",
                   offsetof(gs_fault_record, sequence));
}
