#include "sim/study.h"

#include <string.h>

/* Real cryptography is slow, and what it shows does not depend on the size. */
#define FUNCTIONAL_SIZE_BYTES ((uint64_t)1 << 20)

typedef struct {
    gs_study *study;
    const gs_study_request *request;
    size_t setting_count;
    bool *given_to_all, *has_effect; /* a flag for each setting */
    gs_problem *problem;
} planner;

static gs_simulation *simulation_of(gs_study *study, const gs_sim_settings *settings)
{
    for (size_t i = 0; i < study->simulation_count; i++)
        if (memcmp(&study->simulations[i]->settings, settings, sizeof *settings) == 0)
            return study->simulations[i];
    gs_simulation *added = study->simulations[study->simulation_count++] = GS_NEW(&study->arena, gs_simulation, 1);
    added->settings = *settings;
    added->is_baseline = true;
    return added;
}

static void start_settings(const gs_study_request *request, const gs_sim_scheme *scheme, gs_sim_settings *settings)
{
    gs_problem never; /* a test applies every row */
    gs_sim_default_settings(settings, request->preset);
    if (request->workload)
        gs_sim_apply(settings, request->workload->settings, ' ', NULL, &never);
    if (request->mode.is_functional && settings->size_bytes > FUNCTIONAL_SIZE_BYTES)
        settings->size_bytes = FUNCTIONAL_SIZE_BYTES;
    gs_sim_apply_scheme(settings, scheme);
}

/* Whether it changes what the workload does, which all schemes must agree on. */
static bool shapes_input(const gs_sim_setting *setting)
{
    return setting->field <= offsetof(gs_sim_settings, seed);
}

static bool check_effects(const planner *plan, const char *label, const gs_sim_settings *settings, const bool *given)
{
    unsigned features = gs_sim_features(settings, &plan->study->task.mode);
    for (size_t i = 0; i < plan->setting_count; i++) {
        const gs_sim_setting *setting = &gs_sim_setting_table[i];
        bool has_effect = !(setting->needs & ~features);
        plan->has_effect[i] |= has_effect;
        if (given[i] && !has_effect)
            return gs_fail(plan->problem, "scheme %s: %s has no effect on it here", label, setting->name);
        if (given[i] && shapes_input(setting))
            return gs_fail(plan->problem, "scheme %s: %s must be the same for all schemes; use --set", label,
                           setting->name);
    }
    return true;
}

static bool add_row(const planner *plan, const gs_sim_scheme *scheme, const char *own_settings)
{
    gs_study *study = plan->study;
    if (study->row_count == GS_MAX_STUDY_ROWS)
        return gs_fail(plan->problem, "--scheme takes %d schemes at most", GS_MAX_STUDY_ROWS);
    const char *label = gs_arena_printf(&study->arena, "%s%s%s", scheme->name, *own_settings ? ":" : "", own_settings);
    bool *given = GS_NEW(&study->arena, bool, plan->setting_count);
    gs_sim_settings settings;
    start_settings(plan->request, scheme, &settings);
    const char *for_all = plan->request->settings;
    if (for_all && !gs_sim_apply(&settings, for_all, ',', plan->given_to_all, plan->problem))
        return false;
    gs_problem cause;
    if (!gs_sim_apply(&settings, own_settings, ':', given, &cause))
        return gs_fail(plan->problem, "scheme %s: %s", scheme->name, cause.message);
    if (settings.is_nvm)
        settings.cipher = settings.mac = settings.tree = 0; /* the GPU in front of it has no protection of its own */
    const char *objection = gs_sim_objection(&settings, &study->task.mode);
    if (objection)
        return gs_fail(plan->problem, "scheme %s: %s", label, objection);
    if (!check_effects(plan, label, &settings, given))
        return false;

    gs_sim_settings baseline = gs_sim_baseline(&settings, &study->task.mode);
    gs_study_row *row = &study->rows[study->row_count++];
    *row = (gs_study_row){label, simulation_of(study, &settings), NULL};
    row->own->is_baseline = false;
    row->baseline = simulation_of(study, &baseline);
    return true;
}

static bool is_in_group(const planner *plan, const gs_sim_scheme *scheme, const char *group)
{
    const gs_sim_mode *mode = &plan->study->task.mode;
    bool is_plp = scheme->is_nvm && scheme->parent;
    if (strcmp(group, "plp") == 0)
        return is_plp;
    if (strcmp(group, "all") != 0)
        return strcmp(group, scheme->name) == 0;
    return mode->crashes ? is_plp : scheme->is_nvm == !(mode->input & GS_HAS_GPU);
}

static bool add_rows(const planner *plan, char *entry)
{
    const char *name = strsep(&entry, ":");
    size_t before = plan->study->row_count;
    for (const gs_sim_scheme *scheme = gs_sim_scheme_table; scheme->name; scheme++)
        if (is_in_group(plan, scheme, name) && !add_row(plan, scheme, entry ? entry : ""))
            return false;
    if (plan->study->row_count == before && strchr(name, '='))
        return gs_fail(plan->problem,
                       "'%s' is a setting, not a scheme; put it after a scheme and a colon, or use --set", name);
    return plan->study->row_count > before ||
           gs_fail(plan->problem, "unknown scheme '%s' (see gpusan sim --list)", name);
}

static bool plan_rows(planner *plan)
{
    gs_arena *arena = &plan->study->arena;
    while (gs_sim_setting_table[plan->setting_count].name)
        plan->setting_count++;
    plan->given_to_all = GS_NEW(arena, bool, plan->setting_count);
    plan->has_effect = GS_NEW(arena, bool, plan->setting_count);
    for (char *rest = gs_arena_printf(arena, "%s", plan->request->schemes ? plan->request->schemes : "all"); rest;)
        if (!add_rows(plan, strsep(&rest, ",")))
            return false;
    for (size_t i = 0; i < plan->setting_count; i++)
        if (plan->given_to_all[i] && !plan->has_effect[i])
            return gs_fail(plan->problem, "%s has no effect with this input and these schemes",
                           gs_sim_setting_table[i].name);
    return true;
}

bool gs_plan_study(gs_study *study, const gs_study_request *request, gs_problem *problem)
{
    jmp_buf exhausted;
    *study = (gs_study){.arena.on_exhausted = &exhausted, .task.mode = request->mode};
    study->task.mode.input = request->workload ? request->workload->features : GS_HAS_GPU;
    if (setjmp(exhausted))
        return gs_fail(problem, "out of memory");
    bool is_planned = plan_rows(&(planner){.study = study, .request = request, .problem = problem});
    study->arena.on_exhausted = NULL;
    return is_planned;
}

void gs_release_study(gs_study *study)
{
    gs_arena_release(&study->arena);
}
