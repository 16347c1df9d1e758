#include "plan/input_access.h"

#include <stdlib.h>

#include "plan/site.h"

static bool may_go_through(const gs_site *site, size_t input)
{
    return site->input == (int)input || (site->form == GS_FORM_VARYING && site->space == GS_SPACE_GLOBAL);
}

/* Checks of one source line may share a site, which has the PTX line of just one of their instructions. */
static const gs_site *site_of(const gs_plan *plan, size_t input, const gs_access_place *place)
{
    const gs_site *best = NULL;
    uint64_t least_distance = UINT64_MAX;
    GS_EACH (const gs_site, site, plan->sites) {
        if (site->cause != GS_CAUSE_ACCESS)
            continue;
        uint64_t distance = (uint64_t)llabs((int64_t)site->ptx_line - place->ptx_line);
        if (distance && site->input != (int)input)
            distance += UINT32_MAX;
        bool is_alike = !place->access || (site->access == place->access && site->device_depth &&
                                           site->device_stack[site->device_depth - 1].line == place->line);
        if ((!distance || (is_alike && may_go_through(site, input))) && distance < least_distance) {
            best = site;
            least_distance = distance;
        }
    }
    return best;
}

bool gs_plan_describe_access(const gs_plan *plan, size_t input, const gs_access_place *place, gs_fault *fault)
{
    const gs_site *site = site_of(plan, input, place);
    if (!site || !gs_plan_explain(plan, &(gs_fault_record){.site = (uint32_t)(site - plan->sites.items)}, fault))
        return false;
    fault->has_bounds = false;
    return true;
}

bool gs_plan_may_use_input_at(const gs_plan *plan, size_t input, uint32_t ptx_line)
{
    GS_EACH (const gs_site, site, plan->sites)
        if (may_go_through(site, input) && site->ptx_line == ptx_line)
            return true;
    return false;
}

bool gs_plan_writes_through(const gs_plan *plan, size_t input)
{
    GS_EACH (const gs_site, site, plan->sites)
        if (site->input == (int)input && site->access != GS_ACCESS_READ)
            return true;
    return false;
}
