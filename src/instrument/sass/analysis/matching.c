/* Makes a twin a stand-in (plan/stand_in.h). Each access that the model checks, and that is still in doubt, must be
 * found in the machine code with the same object, kind and bytes. It then reports as the model's would. Where ptxas has
 * merged, split, dropped or sunk such an access, or the origins disagree, there is no stand-in.
 *
 * The cubin's line table says which line of the PTX an instruction comes from. Without one, all accesses that look
 * alike must have one site. */
#include "instrument/sass/analysis/passes.h"
#include "plan/stand_in.h"

/* A set of objects has a bit for each input, one for the shared array, and GS_LOADED_POINTER. */
#define SHARED (UINT64_C(1) << GS_MOST_MODEL_INPUTS)
#define ANY_INPUT (SHARED - 1)

typedef struct {
    gs_sass_check *check;
    size_t access;
} proved_check;

typedef struct {
    gs_sass_state *state;
    const gs_plan *plan; /* the model's */
    const gs_model *model;
    bool *is_in_doubt, *is_found; /* by access */
    uint32_t *copies;             /* by access: how many instructions come from it */
    GS_VECTOR(proved_check) proved_checks;
    bool has_taken_origins;
    uint64_t doubted_objects;
    bool has_lines;
    size_t instruction;   /* that is being matched */
    uint32_t branch_line; /* of the nearest branch that decides whether it runs; or 0 */
} matcher;

static const gs_site *site_of(const matcher *self, size_t access)
{
    return &self->plan->sites.items[self->model->accesses.items[access].site];
}

static uint64_t objects_of_site(const matcher *self, const gs_site *site)
{
    if (site->space != GS_SPACE_GLOBAL)
        return site->space == GS_SPACE_SHARED && site->form <= GS_FORM_OFFSET ? SHARED : 0;
    if (site->input != GS_NONE)
        return UINT64_C(1) << site->input;
    return site->form >= GS_FORM_VARYING ? ANY_INPUT | (self->plan->uses_table ? GS_LOADED_POINTER : 0) : 0;
}

static uint64_t objects_of_check(const gs_sass_check *check)
{
    if (check->access->space == GS_SPACE_SHARED)
        return SHARED;
    uint64_t objects = check->source.kind == GS_FROM_INPUT && check->source.id < GS_MOST_MODEL_INPUTS
                           ? UINT64_C(1) << check->source.id
                           : check->objects;
    return objects & ~(ANY_INPUT | GS_LOADED_POINTER) ? 0 : objects;
}

/* Where the model carries bounds beside a pointer, the machine code must be sure to have the same. */
static bool has_object_of(const matcher *self, const gs_site *site, const gs_sass_check *check)
{
    uint64_t objects = objects_of_check(check);
    if (site->form == GS_FORM_LOOKUP)
        return check->source.kind == GS_FROM_UNCLEAR && objects == GS_LOADED_POINTER;
    if (site->form == GS_FORM_VARYING)
        return check->objects && objects && !(objects & ~objects_of_site(self, site));
    return !gs_is_in_slot(check->source) && objects_of_site(self, site) == objects;
}

/* Machine code does not say where an array lies, unless it is the only one. */
static bool take_shared_array(matcher *self, const gs_site *site)
{
    gs_sass_state *state = self->state;
    GS_EACH (const gs_site, other, self->plan->sites)
        if (other->is_dynamic_shared && !site->is_dynamic_shared)
            return false;
    const gs_kernel_code *kernel = state->flow.kernel;
    uint64_t static_bytes = site->is_dynamic_shared ? 0 : site->object_bytes;
    state->shared =
        (gs_shared_extent){kernel->reserved_shared_bytes, (uint32_t)static_bytes, site->is_dynamic_shared, true};
    return kernel->reserved_shared_bytes + static_bytes == kernel->static_shared_bytes;
}

static bool is_proved(const matcher *self, size_t index)
{
    const gs_proved *proved = self->state->variant->stand_in->proved;
    const gs_model_access *access = &self->model->accesses.items[index];
    const char *kernel = self->state->flow.kernel->name;
    bool is_destination = access->is_one_side && site_of(self, index)->access == GS_ACCESS_WRITE;
    return proved && (proved->includes(proved, kernel, access->statement) ||
                      (is_destination && proved->includes_destination &&
                       proved->includes_destination(proved, kernel, access->statement)));
}

static bool find_doubts(matcher *self, gs_problem *problem)
{
    for (size_t i = 0; i < self->model->accesses.count; i++) {
        const gs_model_access *access = &self->model->accesses.items[i];
        if (is_proved(self, i))
            continue;
        uint64_t objects = objects_of_site(self, site_of(self, i));
        if (!access->is_plain || !objects || (objects == SHARED && !take_shared_array(self, site_of(self, i))))
            return gs_fail(problem, "only PTX has the check at line %u", access->ptx_line);
        self->is_in_doubt[i] = true;
        self->doubted_objects |= objects;
    }
    return true;
}

static bool is_alike(const matcher *self, size_t index, const gs_sass_check *check)
{
    const gs_model_access *access = &self->model->accesses.items[index];
    const gs_site *site = site_of(self, index);
    return site->access == check->access->access && access->width_bytes == check->access->size_bytes &&
           access->skipped_bytes == check->skipped_bytes && access->used_bytes == check->used_bytes &&
           has_object_of(self, site, check) && !check->is_rounded && !gs_is_bulk(check->access) &&
           !check->access->is_shortened && check->lanes == access->lanes;
}

/* A loop's test does not count. ptxas puts copies of it before the loop's body, when it unrolls that. */
static bool comes_before_branch(const gs_model *model, const gs_model_access *access, uint32_t line)
{
    const gs_model_block *own = &model->blocks.items[access->block];
    const gs_model_block *other = model->blocks.items;
    while (other + 1 < model->blocks.items + model->blocks.count && other[1].ptx_line <= line)
        other++;
    if (other->is_latch)
        return false;
    return other == own ? line > access->ptx_line : other->tree_first - own->tree_first < own->tree_size;
}

/* ptxas may move a load behind a later branch, to where its result is needed. Fewer threads then make it. */
static bool may_have_sunk(const matcher *self, size_t index)
{
    const gs_model_access *access = &self->model->accesses.items[index];
    const gs_sass_flow *flow = &self->state->flow;
    if (site_of(self, index)->access != GS_ACCESS_READ || access->is_one_side ||
        flow->instructions[self->instruction].flags & (GS_SASS_IS_STRONG | GS_SASS_CROSSES_LANES))
        return false;
    if (flow->guards[self->instruction] && !access->is_conditional)
        return true;
    return self->has_lines ? self->branch_line && comes_before_branch(self->model, access, self->branch_line)
                           : access->ptx_line < self->model->last_branch_line;
}

static bool awaits_match(const matcher *self, size_t access)
{
    return self->is_in_doubt[access] && !self->is_found[access] && !self->model->accesses.items[access].is_repeat;
}

/* Takes the site of the accesses from `first` to `end` that are like the check. Returns false if they have several. */
static bool take_site(matcher *self, gs_sass_check *check, size_t first, size_t end)
{
    bool has_matched = false;
    for (size_t i = first; i < end; i++) {
        if (!is_alike(self, i, check))
            continue;
        if (check->model_site && check->model_site != site_of(self, i))
            return false;
        check->model_site = site_of(self, i);
        if (!has_matched && awaits_match(self, i) && !may_have_sunk(self, i))
            has_matched = self->is_found[i] = true;
    }
    return true;
}

static uint32_t present_line(const matcher *self)
{
    return gs_kernel_code_ptx_line(self->state->flow.kernel, gs_sass_offset_of(self->instruction));
}

/* The first access that is not before the line. */
static size_t first_from_line(const gs_model *model, uint32_t line)
{
    size_t low = 0;
    for (size_t high = model->accesses.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (model->accesses.items[middle].ptx_line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Where the machine code hides a pointer's origin, the PTX's holds. So it does where the PTX has none. */
static void take_origin(matcher *self, const gs_site *site, gs_sass_check *check)
{
    if (check->access->space != GS_SPACE_GLOBAL || site->space != GS_SPACE_GLOBAL)
        return;
    if (site->form == GS_FORM_LOOKUP) {
        check->source = (gs_pointer_source){.kind = GS_FROM_UNCLEAR};
        check->objects = GS_LOADED_POINTER;
        self->has_taken_origins = true;
    }
    if ((check->source.kind != GS_FROM_UNCLEAR && check->source.kind != GS_FROM_NUMBER) || site->input == GS_NONE)
        return;
    check->source = (gs_pointer_source){GS_FROM_INPUT, .id = (uint32_t)site->input};
    self->has_taken_origins = true;
}

/* That would be wrong for an instruction that ptxas has made of two accesses, but then one has no code of its own. */
static bool may_be_merged(const matcher *self, size_t access)
{
    return self->has_taken_origins && !self->copies[access] && site_of(self, access)->space == GS_SPACE_GLOBAL &&
           !self->model->accesses.items[access].is_repeat;
}

/* A proved access may differ in all but its object. One that the model does not list is always safe. */
static bool match_by_line(matcher *self, gs_sass_check *check)
{
    size_t first = first_from_line(self->model, present_line(self));
    size_t end = first_from_line(self->model, present_line(self) + 1);
    for (size_t i = first; i < end; i++) {
        const gs_site *site = site_of(self, i);
        if (self->model->accesses.items[i].is_one_side && site->access != check->access->access)
            continue;
        self->copies[i]++;
        take_origin(self, site, check);
        check->is_rounded &= !self->model->accesses.items[i].is_plain;
        bool matters = (objects_of_site(self, site) | objects_of_check(check)) & self->doubted_objects;
        if (self->is_in_doubt[i] ? !is_alike(self, i, check) : matters && !has_object_of(self, site, check))
            return false;
        if (!self->is_in_doubt[i] && (end == first + 1 || self->model->accesses.items[i].is_one_side) &&
            is_alike(self, i, check))
            *GS_PUSH(self->state->arena, self->proved_checks) = (proved_check){check, i};
    }
    check->is_checked = first < end;
    return take_site(self, check, first, end);
}

static bool match_by_look(matcher *self, gs_sass_check *check)
{
    uint64_t objects = objects_of_check(check);
    if (objects && !(objects & self->doubted_objects))
        return true;
    check->is_checked = true;
    return take_site(self, check, 0, self->model->accesses.count) && check->model_site;
}

/* A proved access to an object in doubt keeps its check if one in doubt may have been merged into it. Each of those has
 * been found, so that takes a second copy of the code, as in a loop that ptxas has unrolled. It also does if the uses
 * of its input must be noted. */
static void drop_proved_checks(const matcher *self)
{
    uint64_t unwatched = SHARED | self->state->variant->unwatched_inputs;
    GS_EACH (const proved_check, proved, self->proved_checks)
        if (self->copies[proved->access] == 1 && !(objects_of_check(proved->check) & ~unwatched))
            proved->check->is_checked = false;
}

static bool match_block(matcher *self, const gs_sass_block *block, gs_problem *problem)
{
    for (self->instruction = block->first; self->instruction < block->end; self->instruction++) {
        const gs_sass_step *step = &self->state->steps[self->instruction];
        for (gs_sass_check *check = step->checks; check < step->checks + step->check_count; check++) {
            if (!(self->has_lines ? match_by_line : match_by_look)(self, check))
                return gs_fail(problem, "its access at code offset %#x is not as in its PTX",
                               gs_sass_offset_of(self->instruction));
            check->is_checked &= (objects_of_check(check) & self->doubted_objects) != 0;
        }
        const gs_sass_instruction *instruction = &self->state->flow.instructions[self->instruction];
        if (instruction->operation == GS_SASS_EXIT && instruction->flags & GS_SASS_IS_CONDITIONAL)
            self->branch_line = present_line(self);
    }
    return true;
}

typedef struct {
    uint32_t dominator;              /* by the edges that lead forward */
    uint32_t branch_line, last_line; /* the matcher's at its end, and that of its last instruction */
} block_facts;

static uint32_t find_dominator(const gs_sass_block *block, uint32_t index, block_facts *facts)
{
    uint32_t found = index;
    GS_EACH (const gs_sass_edge, edge, block->predecessors) {
        if (edge->from >= index)
            continue;
        uint32_t other = edge->from;
        for (found = found == index ? other : found; found != other;) {
            uint32_t *later = found > other ? &found : &other;
            *later = facts[*later].dominator;
        }
    }
    return found == index ? 0 : found;
}

static bool match_all(matcher *self, gs_problem *problem)
{
    const gs_sass_flow *flow = &self->state->flow;
    block_facts *facts = GS_NEW(self->state->arena, block_facts, flow->blocks.count);
    for (uint32_t i = 0; i < flow->blocks.count; i++) {
        const gs_sass_block *block = &flow->blocks.items[i];
        uint32_t dominator = facts[i].dominator = find_dominator(block, i, facts);
        size_t entries = 0;
        GS_EACH (const gs_sass_edge, edge, block->predecessors)
            entries += edge->from < i;
        const gs_sass_block *above = &flow->blocks.items[dominator];
        bool is_arm = entries == 1 && above->successors.count > 1 && above->successors.items[0].to > dominator &&
                      above->successors.items[1].to > dominator;
        self->branch_line = is_arm ? facts[dominator].last_line : facts[dominator].branch_line;
        if (!match_block(self, block, problem))
            return false;
        facts[i].branch_line = self->branch_line;
        facts[i].last_line = gs_kernel_code_ptx_line(flow->kernel, gs_sass_offset_of(block->end - 1));
    }
    return true;
}

/* ptxas drops a read of shared memory whose value it still has. If that read is faulty, so is the access that it
 * repeats, or the launch has too little shared memory for the stand-in. */
static bool excuse(const matcher *self, size_t index)
{
    const gs_model_access *access = &self->model->accesses.items[index];
    gs_plan *plan = self->state->plan;
    if (access->end_bytes > plan->least_dynamic_shared_bytes)
        plan->least_dynamic_shared_bytes = access->end_bytes;
    return access->end_bytes || (access->is_reread && self->state->variant->stand_in->is_permanent);
}

bool gs_sass_match_model(gs_sass_state *state, gs_problem *problem)
{
    const gs_plan *plan = state->variant->stand_in->model;
    size_t count = plan->model->accesses.count;
    matcher self = {state,
                    plan,
                    plan->model,
                    GS_NEW(state->arena, bool, count),
                    GS_NEW(state->arena, bool, count),
                    GS_NEW(state->arena, uint32_t, count),
                    .has_lines = plan->model->has_cubins_lines && gs_kernel_code_ptx_line(state->flow.kernel, 0)};
    if (state->plan->frees_unseen)
        return gs_fail(problem, "it calls functions that are not in its PTX");
    if (!find_doubts(&self, problem) || !match_all(&self, problem))
        return false;
    for (size_t i = 0; i < count; i++)
        if ((awaits_match(&self, i) && !excuse(&self, i)) || may_be_merged(&self, i))
            return gs_fail(problem, "its machine code lacks the access at PTX line %u",
                           plan->model->accesses.items[i].ptx_line);
    drop_proved_checks(&self);
    /* The other inputs have only served the analysis. */
    state->plan->inputs.count = plan->inputs.count;
    state->plan->is_stand_in = true;
    state->plan->gaps.count = 0;
    GS_EACH (const char *, gap, plan->gaps)
        gs_plan_note_gap(state->plan, *gap);
    state->plan->reserved_shared_bytes = 0;
    return true;
}

/* The model would know the origin of a spilled pointer, and has no inputs for a table. */
bool gs_sass_match_roots(const gs_sass_state *state, gs_problem *problem)
{
    for (size_t i = 0; i < state->flow.count; i++) {
        const gs_sass_instruction *instruction = &state->flow.instructions[i];
        const gs_sass_step *step = &state->steps[i];
        bool is_loaded = instruction->access_count && instruction->accesses->space != GS_SPACE_LOCAL;
        for (const gs_pointer_write *write = step->writes; write < step->writes + step->write_count; write++)
            if (write->is_root && (write->writes_root || write->writes_shadow) && !is_loaded)
                return gs_fail(problem, "its pointer at code offset %#x is not as in its PTX", gs_sass_offset_of(i));
    }
    return !state->has_given_up_slots || gs_fail(problem, "it keeps too many pointers");
}
