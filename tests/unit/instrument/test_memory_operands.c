/* Every instruction of the PTX manual, version 9.1, that takes an address is checked, named as a gap, or a hint. */
#include <string.h>

#include "twins.h"

#define COUNTED ".mbarrier::complete_tx::bytes"
#define WMMA ".sync.aligned"

/* %r1 is an address in a shared array that no number bounds, and %a one in global memory. */
static twin twin_with(const char *instruction)
{
    gs_text text = {0};
    const char *frame = MODULE(".shared .align 128 .b8 s[64];", "mov.u32 %r2, s; add.s32 %r1, %r2, %n; #;");
    const char *place = strchr(frame, '#');
    gs_text_printf(&text, "%.*s%s%s", (int)(place - frame), frame, instruction, place + 1);
    twin made = twin_of(text.bytes, (gs_variant){0});
    gs_text_release(&text);
    return made;
}

/* Such as "Sw16 Gr?": the space, access and size of each site, with ? for a size that is in a register. */
static void describe_sites(const gs_plan *plan, gs_text *out)
{
    gs_text_puts(out, "");
    GS_EACH (const gs_site, site, plan->sites) {
        gs_text_printf(out, "%s%c%c", out->length ? " " : "", site->space == GS_SPACE_SHARED ? 'S' : 'G',
                       site->access == GS_ACCESS_READ    ? 'r'
                       : site->access == GS_ACCESS_WRITE ? 'w'
                                                         : 'a');
        if (site->kept_words >> GS_KEEP_LENGTH & 1)
            gs_text_puts(out, "?");
        else
            gs_text_printf(out, "%u", site->members.items[0].size_bytes);
    }
}

static void each_instruction_is_accounted_for(void **state)
{
    (void)state;
    static const struct {
        const char *instruction, *sites, *gap;
    } cases[] = {
        {"ld.shared::cluster.u32 %r3, [%r1]", "Sr4", NULL},
        {"ldu.global.u32 %r3, [%a]", "Gr4", NULL},
        {"st.global.u8 [%a], %n", "Gw1", NULL},
        {"atom.shared::cluster.add.u32 %r3, [%r1], 1", "Sa4", NULL},
        {"red.global.add.noftz.v4.f16x2 [%a], {%n, %n, %n, %n}", "Ga16", NULL},
        {"cp.async.ca.shared.global [%r1], [%a], 8", "Sw8 Gr8", NULL},
        {"cp.async.ca.shared.global.L2::cache_hint [%r1], [%a], 8, %wide", "Sw8 Gr8", NULL},
        {"cp.async.cg.shared.global.L2::cache_hint [%r1], [%a], 16, %n, %wide", "Sw16 Gr?", NULL},
        {"cp.async.cg.shared.global [%r1], [%a], 16, 5", "Sw16 Gr5", NULL},
        {"cp.async.cg.shared.global [%r1], [%a], 16, 0", "Sw16", NULL},
        {"cp.async.cg.shared.global [%r1], [%a], 16, %p1", "Sw16 Gr16", NULL},
        {"cp.async.mbarrier.arrive.shared.b64 [%r1]", "Sa8", NULL},
        {"cp.async.bulk.shared::cta.global" COUNTED " [%r1], [%a], %n, [%r1]", "Sw? Sa8 Gr?", NULL},
        {"cp.async.bulk.global.shared::cta.bulk_group [%a], [%r1], 32", "Sr32 Gw32", NULL},
        {"cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%a], [%r1], 32", "Sr32 Ga32", NULL},
        {"cp.async.bulk.tensor.1d.shared::cluster.global" COUNTED " [%r1], [%a, {0}], [%r1]", "Sw16 Sa8", "start"},
        {"cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%a, {0}], [%r1]", "Sr16", "start"},
        {"st.async.shared::cluster" COUNTED ".v2.b64 [%r1], {%a, %a}, [%r1]", "Sw16 Sa8", NULL},
        {"st.async.release.gpu.global.u16 [%a], %n", "Gw2", NULL},
        {"red.async.relaxed.cluster.shared::cluster" COUNTED ".inc.u32 [%r1], 1, [%r1]", "Sa4 Sa8", NULL},
        {"st.bulk.shared::cta [%r1], %wide, 0", "Sw?", NULL},
        {"mbarrier.init.shared.b64 [%r1], 1", "Sw8", NULL},
        {"mbarrier.inval.shared.b64 [%r1]", "Sw8", NULL},
        {"mbarrier.arrive_drop.shared::cluster.b64 _, [%r1]", "Sa8", NULL},
        {"mbarrier.expect_tx.shared.b64 [%r1], 16", "Sa8", NULL},
        {"mbarrier.test_wait.shared.b64 %p1, [%r1], %wide", "Sr8", NULL},
        {"mbarrier.pending_count.b64 %r3, %wide", "", NULL},
        {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r3}, [%r1]", "Sr16", NULL},
        {"stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r1], {%n}", "Sw16", NULL},
        {"wmma.load.a" WMMA ".row.m8n32k16.global.f16 {%r3}, [%a]", "Gr256", NULL},
        {"wmma.load.a" WMMA ".col.m8n32k16.global.bf16 {%r3}, [%a], 24", "Gr736", NULL},
        {"wmma.load.b" WMMA ".row.m8n32k16.global.s8 {%r3}, [%a], 48", "Gr752", NULL},
        {"wmma.load.b" WMMA ".col.m16n16k8.global.tf32 {%r3}, [%a], 12", "Gr752", NULL},
        {"wmma.load.a" WMMA ".row.m8n8k32.global.u4 {%r3}, [%a], 64", "Gr240", NULL},
        {"wmma.load.b" WMMA ".col.m8n8k128.global.b1 {%r3}, [%a], %n", "Gr?", NULL},
        {"wmma.load.c" WMMA ".row.m8n8k4.global.f64 {%d1}, [%a], 0", "Gr64", NULL},
        {"wmma.store.d" WMMA ".col.m32n8k16.shared.f32 [%r1], {%f1}, 40", "Sw1248", NULL},
        {"discard.global.L2 [%a], 128", "Gw128", NULL},
        {"tensormap.replace.tile.rank.global.b1024.b32 [%a], 1", "Gw128", "other kernels"},

        {"cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%a], [%r1], 32, 1", "", "cp.async.bulk"},
        {"tensormap.cp_fenceproxy.global.shared::cta [%a], [%r1], 128", "Sr128 Gw128", "other kernels"},
        {"multimem.ld_reduce.add.u32 %r3, [%a]", "", "multimem"},
        {"multimem.cp.async.bulk.global.shared::cta.bulk_group [%a], [%r1], 16", "", "multimem"},
        {"clusterlaunchcontrol.try_cancel.async.b128 [%r1], [%r1]", "", "clusterlaunchcontrol"},
        {"tcgen05.alloc.cta_group::1.sync.aligned.b32 [%r1], 32", "", "tcgen05"},
        {"tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r3}, [%n]", "", "tcgen05"},
        {"wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%f1}, %wide, %wide, 1, 1, 1, 0, 0", "", "wgmma"},
        {"tex.1d.v4.f32.s32 {%f1}, [%wide, {%n}]", "", "tex"},
        {"tld4.r.2d.v4.f32.f32 {%f1}, [%wide, {%f2, %f2}]", "", "tld4"},
        {"suld.b.1d.b32.trap {%r3}, [%wide, {%n}]", "", "suld"},
        {"sust.b.1d.b32.trap [%wide, {%n}], {%n}", "", "sust"},
        {"sured.b.add.1d.u32.trap [%wide, {%n}], %n", "", "sured"},

        {"prefetch.global.L2 [%a]", "", NULL},
        {"prefetchu.L1 [%a]", "", NULL},
        {"cp.async.bulk.prefetch.L2.global [%a], 16", "", NULL},
        {"cp.async.bulk.prefetch.tensor.1d.L2.global [%a, {0}]", "", NULL},
        {"applypriority.global.L2::evict_normal [%a], 128", "", NULL},
        {"createpolicy.range.L2::evict_last.b64 %d1, [%a], 16, 16", "", NULL},
        {"fence.proxy.tensormap::generic.acquire.gpu [%a], 128", "", NULL},
        {"txq.width.b32 %r3, [%wide]", "", NULL},
        {"suq.width.b32 %r3, [%wide]", "", NULL},
    };
    for (size_t i = 0; i < GS_COUNT_OF(cases); i++) {
        twin made = twin_with(cases[i].instruction);
        gs_text sites = {0};
        describe_sites(&made.plan, &sites);
        const char *gap = made.plan.gaps.count ? made.plan.gaps.items[0] : NULL;
        if (strcmp(sites.bytes, cases[i].sites) != 0 || (cases[i].gap ? !gap || !strstr(gap, cases[i].gap) : !!gap))
            fail_msg("%s: sites \"%s\", gap \"%s\"", cases[i].instruction, sites.bytes, gap ? gap : "");
        gs_text_release(&sites);
        release_twin(&made);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_instruction_is_accounted_for)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
