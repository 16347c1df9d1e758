#include "instrument/ptx/record/reporter.h"

#include <inttypes.h>

#include "trace/raw.h"

enum { NANOSLEEP_ARCHITECTURE = 70 };

#define CONTROL(field) offsetof(gs_raw_control, field)

static void print_head(gs_text *out, size_t variable_count)
{
    gs_text_printf(out,
                   "\n.visible .global .align 8 .b8 " GS_RAW_CONTROL "[%zu];\n\n"
                   ".func " GS_REPORTER "(.param .b32 lanes, .param .b32 gap, .param .b64 what, .param .b64 at)\n"
                   "{\n"
                   "\t.reg .pred %%p, %%leads, %%generic, %%local;\n"
                   "\t.reg .b32 %%lanes, %%gap, %%a, %%b, %%c, %%place;\n"
                   "\t.reg .b64 %%what, %%where, %%x, %%y, %%block, %%address, %%ring, %%number, %%limit, %%start;\n"
                   "\tld.param.b32 %%lanes, [lanes];\n"
                   "\tld.param.b32 %%gap, [gap];\n"
                   "\tld.param.b64 %%what, [what];\n"
                   "\tld.param.b64 %%where, [at];\n",
                   CONTROL(variables) + variable_count * sizeof(uint64_t));
}

static void find_block(gs_text *out)
{
    gs_text_printf(out,
                   "\tmov.u32 %%a, %%ctaid.z;\n"
                   "\tmov.u32 %%b, %%nctaid.y;\n"
                   "\tmov.u32 %%c, %%ctaid.y;\n"
                   "\tmad.lo.u32 %%a, %%a, %%b, %%c;\n"
                   "\tmov.u32 %%b, %%nctaid.x;\n"
                   "\tmov.u32 %%c, %%ctaid.x;\n"
                   "\tcvt.u64.u32 %%block, %%c;\n"
                   "\tmad.wide.u32 %%block, %%a, %%b, %%block;\n"
                   "\tld.global.nc.u64 %%x, [" GS_RAW_CONTROL "+%zu];\n"
                   "\tsetp.ge.u64 %%p, %%block, %%x;\n"
                   "\t@%%p ret;\n",
                   CONTROL(block_count));
}

/* The first lane claims a place in the ring, and waits until the host has read the record that was there. */
static void take_place(gs_text *out, const char *nap)
{
    gs_text_printf(out,
                   "\tld.global.nc.u64 %%ring, [" GS_RAW_CONTROL "+%zu];\n"
                   "\tmov.u32 %%place, -1;\n"
                   "\tmov.u32 %%a, %%lanemask_lt;\n"
                   "\tand.b32 %%a, %%a, %%lanes;\n"
                   "\tsetp.eq.u32 %%leads, %%a, 0;\n"
                   "\t@!%%leads bra SHARE;\n"
                   "\tatom.global.add.u64 %%number, [" GS_RAW_CONTROL "+%zu], 1;\n"
                   "WAIT:\n"
                   "\tld.volatile.global.u64 %%limit, [" GS_RAW_CONTROL "+%zu];\n"
                   "\tand.b64 %%x, %%limit, 0x%" PRIx64 ";\n"
                   "\tsetp.lt.u64 %%p, %%number, %%x;\n"
                   "\t@%%p bra TAKE;\n"
                   "\tsetp.ne.u64 %%p, %%limit, %%x;\n"
                   "\t@%%p bra SHARE;\n"
                   "\tsetp.eq.u64 %%p, %%number, %%limit;\n"
                   "\t@%%p bra ASK;\n"
                   "%s"
                   "\tbra WAIT;\n",
                   CONTROL(ring), CONTROL(head), CONTROL(limit), ~GS_RAW_GAVE_UP, nap);
    gs_text_printf(out,
                   "ASK:\n"
                   "\tmov.u64 %%start, %%globaltimer;\n"
                   "\tld.global.nc.u64 %%y, [" GS_RAW_CONTROL "+%zu];\n"
                   "ASK_AGAIN:\n"
                   "\tmov.u64 %%x, %%globaltimer;\n"
                   "\tld.volatile.global.u64 %%limit, [%%ring+%zu];\n"
                   "\tsetp.lt.u64 %%p, %%number, %%limit;\n"
                   "\t@%%p st.volatile.global.u64 [" GS_RAW_CONTROL "+%zu], %%limit;\n"
                   "\t@%%p bra TAKE;\n"
                   "%s"
                   "\tsub.s64 %%x, %%x, %%start;\n"
                   "\tsetp.lt.s64 %%p, %%x, %%y;\n"
                   "\t@%%p bra ASK_AGAIN;\n"
                   "\tor.b64 %%limit, %%number, 0x%" PRIx64 ";\n"
                   "\tst.volatile.global.u64 [" GS_RAW_CONTROL "+%zu], %%limit;\n"
                   "\tbra SHARE;\n",
                   CONTROL(patience_ns), offsetof(gs_raw_ring, room), CONTROL(limit), nap, GS_RAW_GAVE_UP,
                   CONTROL(limit));
    gs_text_printf(out,
                   "TAKE:\n"
                   "\tcvt.u32.u64 %%place, %%number;\n"
                   "\tand.b32 %%place, %%place, %d;\n"
                   "SHARE:\n"
                   "\tneg.s32 %%a, %%lanes;\n"
                   "\tor.b32 %%a, %%a, %%lanes;\n"
                   "\tnot.b32 %%a, %%a;\n"
                   "\tpopc.b32 %%a, %%a;\n"
                   "\tshfl.sync.idx.b32 %%place, %%place, %%a, 31, %%lanes;\n"
                   "\tsetp.eq.u32 %%p, %%place, -1;\n"
                   "\t@%%p ret;\n"
                   "\tmad.wide.u32 %%ring, %%place, %zu, %%ring;\n",
                   GS_RAW_RING_RECORDS - 1, sizeof(gs_raw_record));
}

static void write_address(gs_text *out)
{
    gs_text_printf(out,
                   "\tand.b64 %%x, %%what, 0x%" PRIx64 ";\n"
                   "\tsetp.ne.u64 %%generic, %%x, 0;\n"
                   "\tsetp.ne.and.u64 %%generic, %%where, -1, %%generic;\n"
                   "\tisspacep.global %%p, %%where;\n"
                   "\tisspacep.local %%local, %%where;\n"
                   "\tselp.b64 %%address, %%where, -1, %%p;\n"
                   "\t@%%local cvta.to.local.u64 %%address, %%where;\n"
                   "\t@%%local or.b64 %%address, %%address, 0x%" PRIx64 ";\n"
                   "\tselp.b64 %%address, %%address, %%where, %%generic;\n"
                   "\tor.b64 %%address, %%address, 0x%" PRIx64 ";\n"
                   "\tmov.u32 %%a, %%laneid;\n"
                   "\tmad.wide.u32 %%x, %%a, 8, %%ring;\n"
                   "\tst.volatile.global.u64 [%%x+%zu], %%address;\n",
                   UINT64_C(1) << 8 * offsetof(gs_raw_instruction, is_generic), GS_RAW_LOCAL, GS_RAW_PRESENT,
                   offsetof(gs_raw_record, addresses));
}

static void write_description(gs_text *out)
{
    gs_text_printf(out,
                   "\tmov.u32 %%a, %%tid.z;\n"
                   "\tmov.u32 %%b, %%ntid.y;\n"
                   "\tmov.u32 %%c, %%tid.y;\n"
                   "\tmad.lo.u32 %%a, %%a, %%b, %%c;\n"
                   "\tmov.u32 %%b, %%ntid.x;\n"
                   "\tmov.u32 %%c, %%tid.x;\n"
                   "\tmad.lo.u32 %%a, %%a, %%b, %%c;\n"
                   "\tshr.u32 %%a, %%a, 5;\n"
                   "\tcvt.u64.u32 %%x, %%a;\n"
                   "\tshl.b64 %%x, %%x, %zu;\n"
                   "\tor.b64 %%x, %%x, %%what;\n"
                   "\tor.b64 %%block, %%block, 0x%" PRIx64 ";\n"
                   "\t@%%leads st.volatile.global.v2.u64 [%%ring], {%%block, %%x};\n"
                   "\tmov.b64 %%x, {%%lanes, %%gap};\n"
                   "\t@%%leads st.volatile.global.u64 [%%ring+%zu], %%x;\n",
                   8 * offsetof(gs_raw_instruction, warp), GS_RAW_PRESENT, offsetof(gs_raw_record, lanes));
}

void gs_print_reporter(gs_text *out, uint32_t architecture, size_t variable_count)
{
    print_head(out, variable_count);
    find_block(out);
    take_place(out, architecture >= NANOSLEEP_ARCHITECTURE ? "\tnanosleep.u32 2000;\n" : "");
    write_address(out);
    write_description(out);
    gs_text_puts(out, "\tret;\n}\n");
    /* Once its address is taken, calls of it follow the ABI. Otherwise ptxas gives up on a caller that has all its
     * predicates in use, as CUB's radix sort does. */
    gs_text_puts(out, ".visible .global .align 8 .u64 " GS_REPORTER "_address = " GS_REPORTER ";\n");
}
