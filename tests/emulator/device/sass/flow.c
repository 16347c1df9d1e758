/* Branches, calls and barriers. Lanes that part meet again only where the code says so: at BSYNC, WARPSYNC or BAR. */
#include "device/sass/flow.h"

#include "device/memory.h"
#include "device/services.h"

enum { PLAIN, UNIFORM, IF_DIVERGED, IF_CONVERGED };
enum { WAIT, ARRIVE, REDUCE };
enum { COUNT, ALL, ANY };
enum { FIRST_ARGUMENT = 4, LAST_SCRATCH = 15, RETURN_ADDRESS = 20 };

static uint32_t waiting(const vm_machine_warp *warp)
{
    return warp->at_bsync | warp->at_warpsync | warp->at_barrier;
}

static void set_aside(vm_machine_warp *warp, uint32_t lanes, uint64_t next)
{
    VM_EACH_LANE_IN (lane, lanes)
        warp->lanes[lane].next = next;
    warp->active &= ~lanes;
}

static uint32_t partners_of(const vm_machine_warp *warp, uint32_t lane, bool is_bsync)
{
    const vm_lane *own = &warp->lanes[lane];
    return ((is_bsync ? own->partners[own->awaited] : own->awaited) | 1U << lane) & warp->alive;
}

/* Returns the lanes that must go on waiting. */
static uint32_t still_waiting(const vm_machine_warp *warp, uint32_t lanes, bool is_bsync)
{
    VM_EACH_LANE_IN (lane, lanes) {
        uint32_t partners = partners_of(warp, lane, is_bsync);
        uint32_t arrived = 0;
        VM_EACH_LANE_IN (other, partners & ~lanes ? 0 : partners)
            if (partners_of(warp, other, is_bsync) == partners &&
                warp->lanes[other].awaited == warp->lanes[lane].awaited)
                arrived |= 1U << other;
        if (arrived == partners)
            lanes &= ~partners;
    }
    return lanes;
}

/* BSYNC does not wait for lanes that have yielded or are blocked elsewhere. */
static void give_up_bsync(vm_machine_warp *warp)
{
    VM_EACH_LANE_IN (lane, warp->alive)
        for (unsigned i = 0; i < VM_CONVERGENCE_BARRIERS; i++)
            warp->lanes[lane].partners[i] &= warp->at_bsync >> lane & 1 ? warp->at_bsync : ~warp->at_bsync;
    warp->at_bsync = still_waiting(warp, warp->at_bsync, true);
}

static void settle_barrier(vm_machine_block *block, uint32_t number)
{
    vm_block_barrier *barrier = &block->barriers[number];
    uint32_t alive_warps = 0;
    for (uint32_t i = 0; i < block->warp_count; i++)
        alive_warps |= (uint32_t)(block->warps[i].alive != 0) << i;
    if (barrier->expected_threads
            ? (uint32_t)__builtin_popcount(barrier->warps) * VM_WARP_THREADS < barrier->expected_threads
            : alive_warps & ~barrier->warps)
        return;
    VM_EACH_LANE_IN (i, barrier->warps) {
        vm_machine_warp *warp = &block->warps[i];
        if (!warp->at_barrier || warp->lanes[__builtin_ctz(warp->at_barrier)].awaited != number)
            continue;
        warp->at_barrier = 0;
        warp->barrier_count = barrier->ayes;
        warp->barrier_result = barrier->reduction == ALL ? barrier->ayes == barrier->voters : barrier->ayes > 0;
    }
    *barrier = (vm_block_barrier){0};
}

/* A warp arrives once all its lanes have. */
static void settle_barriers(vm_machine_warp *warp)
{
    vm_machine_block *block = warp->threads->block->machine;
    if (warp->at_barrier != warp->alive)
        return;
    if (warp->alive)
        block->barriers[warp->lanes[__builtin_ctz(warp->alive)].awaited].warps |= 1U << (warp - block->warps);
    for (uint32_t number = 0; number < VM_BLOCK_BARRIERS; number++)
        if (block->barriers[number].warps)
            settle_barrier(block, number);
}

void vm_switch_lanes(vm_machine_warp *warp)
{
    uint32_t before = warp->active;
    set_aside(warp, before, warp->next);
    warp->at_bsync = still_waiting(warp, warp->at_bsync, true);
    warp->at_warpsync = still_waiting(warp, warp->at_warpsync, false);
    if (warp->at_bsync && (waiting(warp) == warp->alive || (before && warp->has_yielded)))
        give_up_bsync(warp);
    warp->has_yielded = false;
    uint32_t ready = warp->alive & ~waiting(warp);
    if (!ready)
        return;
    uint32_t others = ready & ~before;
    uint32_t later = others & ~((before & -before) - 1);
    warp->next = warp->lanes[__builtin_ctz(later ? later : others ? others : ready)].next;
    VM_EACH_LANE_IN (lane, ready)
        warp->active |= (uint32_t)(warp->lanes[lane].next == warp->next) << lane;
}

/* Those of the instruction's lanes whose second predicate holds too. */
static uint32_t taking_part(vm_step *step)
{
    uint32_t lanes = 0;
    VM_EACH_LANE_IN (lane, step->lanes) {
        step->lane = lane;
        lanes |= (uint32_t)vm_test(step, VM_SOURCE_P) << lane;
    }
    return lanes;
}

static void jump(const vm_step *step, uint32_t lanes, uint64_t target)
{
    vm_machine_warp *warp = step->warp;
    if (lanes != warp->active) {
        set_aside(warp, lanes, target);
        return;
    }
    warp->trips_left -= target <= step->address && warp->trips_left;
    warp->next = target;
}

static uint64_t distance_of(const vm_step *step)
{
    return 4 * (vm_signed_field(step, 34, 48) << 8 | vm_field(step, 16, 8));
}

static void branch(vm_step *step)
{
    const vm_machine_warp *warp = step->warp;
    uint64_t condition = vm_field(step, 32, 2);
    uint32_t lanes = taking_part(step);
    if (condition == UNIFORM) {
        lanes = (vm_bit(step, 84) ? lanes != 0 : lanes == warp->active) ? warp->active : 0;
    } else if (condition != PLAIN) {
        uint32_t wanted = UINT32_MAX;
        if (vm_bit(step, VM_HAS_UNIFORM))
            wanted = (uint32_t)vm_get_in(step, VM_A, 1, true) ^ (vm_bit(step, 30) ? UINT32_MAX : 0);
        lanes = ((wanted & warp->alive) == warp->active) == (condition == IF_CONVERGED) ? lanes : 0;
    }
    if (lanes)
        jump(step, lanes, step->address + VM_WORD_BYTES + distance_of(step));
}

/* Each lane may have a target of its own. */
static void jump_from(vm_step *step, uint64_t base, bool has_register)
{
    uint64_t targets[VM_WARP_THREADS];
    uint32_t lanes = taking_part(step);
    VM_EACH_LANE_IN (lane, lanes) {
        step->lane = lane;
        targets[lane] = base + distance_of(step);
        targets[lane] += has_register ? vm_get_in(step, VM_A, 2, vm_bit(step, VM_HAS_UNIFORM)) : 0;
    }
    while (lanes) {
        uint64_t target = targets[__builtin_ctz(lanes)];
        uint32_t alike = 0;
        VM_EACH_LANE_IN (lane, lanes)
            alike |= (uint32_t)(targets[lane] == target) << lane;
        jump(step, alike, target);
        lanes &= ~alike;
    }
}

static void call_absolute(vm_step *step)
{
    jump_from(step, 0, vm_form(step) == 1 || vm_bit(step, VM_HAS_UNIFORM));
}

static void call_relative(vm_step *step)
{
    jump_from(step, step->address + VM_WORD_BYTES, vm_form(step) == 1 || vm_bit(step, VM_HAS_UNIFORM));
}

static void jump_by_register(vm_step *step)
{
    jump_from(step, vm_bit(step, 85) ? 0 : step->address + VM_WORD_BYTES, true);
}

static void load_address(vm_step *step)
{
    vm_set(step, 2, step->address + (vm_form(step) == 1 ? 0 : VM_WORD_BYTES + vm_signed_field(step, 24, 58)));
}

static uint64_t pair_at(const uint32_t *registers)
{
    return (uint64_t)registers[1] << 32 | registers[0];
}

/* It spoils what any function may: R0, R3 to R15, and the predicates. */
static void serve(vm_step *step)
{
    vm_require(step, step->low == VM_SERVICE_WORD);
    VM_EACH_LANE_IN (lane, step->lanes) {
        vm_lane *own = &step->warp->lanes[lane];
        vm_value arguments[VM_SERVICE_ARGUMENTS] = {0};
        for (unsigned i = 0; i < VM_SERVICE_ARGUMENTS; i++)
            arguments[i].bits = pair_at(&own->registers[FIRST_ARGUMENT + 2 * i]);
        uint64_t result = vm_serve(&step->warp->threads[lane], (const char *)step->high, arguments).bits;
        own->predicates = own->registers[0] = VM_JUNK_WORD;
        for (unsigned i = FIRST_ARGUMENT - 1; i <= LAST_SCRATCH; i++)
            own->registers[i] = VM_JUNK_WORD;
        own->registers[FIRST_ARGUMENT] = (uint32_t)result;
        own->registers[FIRST_ARGUMENT + 1] = (uint32_t)(result >> 32);
        set_aside(step->warp, 1U << lane, pair_at(&own->registers[RETURN_ADDRESS]));
    }
}

static void end_lanes(vm_step *step)
{
    uint32_t lanes = taking_part(step);
    step->warp->alive &= ~lanes;
    step->warp->active &= ~lanes;
    vm_thread_of(step)->block->alive_count -= (uint32_t)__builtin_popcount(lanes);
    settle_barriers(step->warp);
}

static void trap(vm_step *step)
{
    vm_fault(vm_thread_of(step), VM_TRAPPED);
}

static void yield(vm_step *step)
{
    step->warp->has_yielded = true;
}

static void join_partners(vm_step *step)
{
    uint32_t lanes = taking_part(step);
    VM_EACH_LANE_IN (lane, lanes)
        step->warp->lanes[lane].partners[vm_field(step, VM_D, 4)] = lanes;
}

static void leave_partners(vm_step *step)
{
    uint32_t lanes = taking_part(step);
    VM_EACH_LANE_IN (lane, step->warp->alive)
        step->warp->lanes[lane].partners[vm_field(step, VM_D, 4)] &= lanes >> lane & 1 ? 0 : ~lanes;
}

static void save_partners(vm_step *step)
{
    uint32_t *partners = &vm_lane_of(step)->partners[vm_field(step, VM_A, 4)];
    vm_require(step, vm_field(step, VM_A, 6) < VM_CONVERGENCE_BARRIERS);
    vm_set(step, 1, *partners);
    *partners = vm_bit(step, 84) ? 0 : *partners;
}

static void restore_partners(vm_step *step)
{
    vm_require(step, vm_field(step, VM_A, 6) < VM_CONVERGENCE_BARRIERS);
    vm_lane_of(step)->partners[vm_field(step, VM_A, 4)] = (uint32_t)vm_source_b(step, 1).bits;
}

static void wait_for_partners(vm_step *step)
{
    uint32_t lanes = taking_part(step);
    VM_EACH_LANE_IN (lane, lanes)
        step->warp->lanes[lane].awaited = (uint32_t)vm_field(step, VM_D, 4);
    step->warp->at_bsync |= lanes;
    set_aside(step->warp, lanes, step->warp->next);
}

static void wait_for_lanes(vm_step *step)
{
    uint32_t lanes = taking_part(step);
    VM_EACH_LANE_IN (lane, lanes) {
        step->lane = lane;
        vm_lane_of(step)->awaited = vm_form(step) == 1 ? (uint32_t)vm_get(step, VM_A, 1) : UINT32_MAX;
    }
    step->warp->at_warpsync |= lanes;
    set_aside(step->warp, lanes, step->warp->next);
}

static void join_barrier(vm_step *step)
{
    vm_machine_warp *warp = step->warp;
    vm_machine_block *block = vm_thread_of(step)->block->machine;
    vm_require(step, vm_form(step) != 1);
    uint32_t number =
        (uint32_t)(vm_form(step) == 2 ? vm_get(step, VM_B, 1) : vm_field(step, 54, 4)) % VM_BLOCK_BARRIERS;
    vm_block_barrier *barrier = &block->barriers[number];
    barrier->expected_threads = (uint32_t)(vm_form(step) == 4 ? vm_get(step, VM_B, 1) : vm_field(step, 42, 12));
    if (vm_field(step, 77, 2) == ARRIVE) {
        barrier->warps |= 1U << (warp - block->warps);
        settle_barrier(block, number);
        return;
    }
    barrier->reduction = (uint32_t)vm_field(step, 74, 2);
    barrier->ayes += (uint32_t)__builtin_popcount(taking_part(step));
    barrier->voters += (uint32_t)__builtin_popcount(step->lanes);
    VM_EACH_LANE_IN (lane, step->lanes)
        warp->lanes[lane].awaited = number;
    warp->at_barrier |= step->lanes;
    set_aside(warp, step->lanes, warp->next);
    settle_barriers(warp);
}

static void read_reduction(vm_step *step)
{
    vm_set(step, 1, step->warp->barrier_count);
    vm_set_predicate(step, VM_P, step->warp->barrier_result);
}

const vm_sass_opcode vm_sass_flow_opcodes[] = {
    {0x000, "a function of the driver's", serve, VM_WHOLE_WARP, UINT32_MAX},
    {0x02d, "PREEXIT", NULL, VM_WHOLE_WARP, 0},
    {0x02e, "ACQBULK", NULL, VM_WHOLE_WARP, 0},
    {0x118, "NOP", NULL, VM_WHOLE_WARP, 0},
    {0x11b, "ENDCOLLECTIVE", NULL, VM_WHOLE_WARP, 0x03800000},
    {0x11c, "B2R", read_reduction, VM_EACH_LANE, 0x000e4000},
    {0x11d, "BAR", join_barrier, VM_WHOLE_WARP, 0x07816c00},
    {0x141, "BSYNC", wait_for_partners, VM_WHOLE_WARP, 0x07800000},
    {0x142, "BREAK", leave_partners, VM_WHOLE_WARP, 0x07800000},
    {0x143, "CALL.ABS", call_absolute, VM_WHOLE_WARP, 0x0fc3ffff},
    {0x144, "CALL.REL", call_relative, VM_WHOLE_WARP, 0x0fc3ffff},
    {0x145, "BSSY", join_partners, VM_WHOLE_WARP, 0x07800000},
    {0x146, "YIELD", yield, VM_WHOLE_WARP, 0x07800000},
    {0x147, "BRA", branch, VM_WHOLE_WARP, 0x0f93ffff},
    {0x148, "WARPSYNC", wait_for_lanes, VM_WHOLE_WARP, 0x07e3ffff},
    {0x149, "BRX", jump_by_register, VM_WHOLE_WARP, 0x0783ffff},
    {0x14d, "EXIT", end_lanes, VM_WHOLE_WARP, 0x07800000},
    {0x14e, "LEPC", load_address, VM_EACH_LANE, 0x0003ffff},
    {0x150, "RET", jump_by_register, VM_WHOLE_WARP, 0x0fe3ffff},
    {0x155, "BMOV", save_partners, VM_EACH_LANE, 0x00100000},
    {0x156, "BMOV", restore_partners, VM_EACH_LANE, 0},
    {0x158, "BRXU", jump_by_register, VM_WHOLE_WARP, 0x0f83ffff},
    {0x15c, "BPT", trap, VM_WHOLE_WARP, 0x00300000},
    {0x15d, "NANOSLEEP", yield, VM_WHOLE_WARP, 0x0f800000},
    {0},
};
