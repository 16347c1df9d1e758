#include "cuda/launch/races.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "cuda/launch/watch_policy.h"
#include "runtime/send_error.h"

enum { REMEMBERED_KERNELS = 1024 };

/* Hashes of the kernels that the summary names already. They are not worth another proof. */
static _Atomic uint64_t named[REMEMBERED_KERNELS];

static uint64_t hash_of(const char *kernel)
{
    return kernel ? gs_hash_bytes(kernel, strlen(kernel)) : 1;
}

static void note_doubt(const char *kernel)
{
    uint64_t hash = hash_of(kernel);
    if (atomic_exchange(&named[hash % REMEMBERED_KERNELS], hash) != hash)
        gs_send_gap((gs_gap_event){
            .subject = kernel,
            .reason = "it was given memory whose free does not wait for it, and may or may not have accessed that",
            .advice = "make the free wait for the launch, or do not pass the pointer",
            .way = GS_WAY_CHECKED});
}

static bool is_worth_naming(const gs_use *use, const gs_object *object)
{
    uint64_t hash = hash_of(use->kernel);
    return named[hash % REMEMBERED_KERNELS] != hash &&
           (!use->launch || gs_launch_copy_may_access(use->launch, use->plan, object));
}

static uint32_t inputs_in(const gs_use *use, const gs_object *object)
{
    return use->launch ? gs_launch_copy_inputs_in(use->launch, use->plan, object) : use->inputs;
}

gs_launch_finding gs_races_examine(const gs_use *use, const gs_object *object)
{
    if (use->call)
        return (gs_launch_finding){gs_access_copy(&(gs_error_event){.access = use->access,
                                                                    .size_bytes = use->size_bytes,
                                                                    .count = 1,
                                                                    .has_address = true,
                                                                    .address = use->address,
                                                                    .call = use->call}),
                                   .is_sure = true};
    gs_access_place place = {0};
    gs_launch_finding finding = {
        .is_sure = use->is_sure || (use->launch && gs_launch_copy_find_access(use->launch, use->plan, object, &place))};
    gs_watch watch = use->launch ? gs_launch_copy_watch(use->launch) : use->watch;
    uint32_t inputs = inputs_in(use, object);
    if (inputs && !(inputs & ~watch.inputs))
        finding.watch = (gs_watch){watch.serial, .inputs = inputs};
    finding.access = gs_kernel_access_make(use->kernel, use->plan, use->input, &place);
    return finding;
}

/* A certain access is reported at once, as if a watchpoint had seen it. */
static gs_watch_state settle(const gs_launch_finding *finding, const gs_race *race)
{
    if (!finding->is_sure || !finding->access)
        return gs_watch_note_race(finding->watch, race);
    gs_race_send(race, *finding->access);
    return GS_WATCH_REPORTED;
}

bool gs_races_report_finding(const gs_launch_finding *finding, const gs_race *race)
{
    gs_watch_state state = settle(finding, race);
    if (state == GS_WATCH_LOST)
        note_doubt(finding->access ? finding->access->kernel : NULL);
    return state == GS_WATCH_REPORTED;
}

/* Releases the finding. */
static void follow_up(const gs_use *use, const gs_object *object, gs_launch_finding *finding, bool is_lost)
{
    free(finding->access);
    if (is_lost && is_worth_naming(use, object))
        note_doubt(use->kernel);
    const gs_function *function = use->launch ? gs_launch_copy_function(use->launch) : use->function;
    if (!finding->is_sure && function)
        gs_watch_note_suspect(function, inputs_in(use, object));
}

static bool report(const gs_use *use, const gs_race *race)
{
    gs_launch_finding finding = gs_races_examine(use, &race->object);
    gs_watch_state state = settle(&finding, race);
    follow_up(use, &race->object, &finding, state == GS_WATCH_LOST);
    return state == GS_WATCH_REPORTED;
}

bool gs_races_report(const gs_use *use, const gs_object *object, const char *note)
{
    return report(use, &(gs_race){*object, use->stack, .note = note});
}

bool gs_races_report_reuse(const gs_use *earlier, const gs_use *later, const gs_race *race)
{
    gs_launch_finding second = gs_races_examine(later, &race->reuse.block);
    if (second.is_sure) {
        free(second.access);
        return report(earlier, race);
    }
    gs_launch_finding first = gs_races_examine(earlier, &race->object);
    const gs_error_event *sure = first.is_sure ? first.access : NULL;
    bool can_tell = sure || gs_watch_is_kept(first.watch);
    gs_watch_state state = can_tell ? gs_watch_note_race_with(second.watch, sure, first.watch, race) : GS_WATCH_LOST;
    follow_up(earlier, &race->object, &first, !can_tell);
    follow_up(later, &race->reuse.block, &second, can_tell && state == GS_WATCH_LOST);
    return state == GS_WATCH_REPORTED;
}

void gs_races_note_assumption(gs_ordering ordering)
{
    static const char *const reasons[GS_ORDERING_COUNT] = {
        [GS_ORDER_GIVEN_UP] = "a use was assumed to come before its free, since the program has IPC events, events of "
                              "a whole context, or launches that cannot be followed",
        [GS_ORDER_UNSEEN] = "a use was assumed to come before its free, through a host function, a stream memory "
                            "operation, a semaphore, or kernels that poll or cannot be read",
        [GS_ORDER_THROUGH_HOST] = "a use was assumed to come before its free, since the host could see in memory "
                                  "that it was over",
        [GS_ORDER_OTHER_CONTEXT] = "a use was assumed to come before its free, through another context's work or wait",
        [GS_ORDER_AT_LIMIT] = "a use was assumed to come before its free, since there are more streams or events than "
                              "can be followed",
    };
    static atomic_bool is_sent[GS_ORDERING_COUNT];
    if (reasons[ordering])
        gs_send_gap_once(&is_sent[ordering], (gs_gap_event){.reason = reasons[ordering], .way = GS_WAY_CHECKED});
}
