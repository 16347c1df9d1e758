/* ptxas fuses a product if all its uses are additions in the same straight-line code. Where two such products meet in
 * an addition, the first wins. This pass works that out for the original, and spells it out. Where it cannot be spelt,
 * the code stays as it is, and no check may branch before the product's last use.
 *
 * ptxas then drops, merges, moves and unrolls code by rules that depend on the whole function, and fuses again. Where
 * that could change a product's fate, the plan says so, and the twin never runs. tests/cuda/test_fusion.py holds the
 * rest to the real ptxas. */
#include "instrument/ptx/analysis/rounding/fusion.h"

#include "instrument/ptx/analysis/address_taken.h"
#include "instrument/ptx/analysis/rounding/link_units.h"
#include "instrument/ptx/analysis/rounding/product_uses.h"
#include "instrument/ptx/analysis/rounding/products.h"
#include "instrument/ptx/analysis/rounding/spelling.h"

/* A product that is needed whole stays unfused, unless ptxas moves an addition away with a copy of it. One that is only
 * added is fused before anything moves. */
static bool is_certain(const gs_product *which, const gs_product *rival)
{
    if (!which)
        return true;
    if (which->has_far_addition)
        return false;
    if (which->is_needed_whole)
        return !which->has_movable_addition;
    return !which->may_be_needed_whole && !which->has_duplicate &&
           (!rival || rival->is_needed_whole || which->uses == 1);
}

/* What ptxas does with one product of an addition decides the other's fate too. */
static void spread_doubts(const gs_block_uses *found)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        GS_EACH (gs_addition, sum, found->additions)
            for (size_t i = 0; i < 2; i++)
                if (gs_has_fate(&sum->terms[i], GS_LEFT_TO_PTXAS) && gs_has_fate(&sum->terms[1 - i], GS_MAY_FUSE)) {
                    sum->terms[1 - i].product->fate = GS_LEFT_TO_PTXAS;
                    has_changed = true;
                }
    }
}

static void choose_product(gs_addition *sum)
{
    for (const gs_summand *side = sum->terms; side < sum->terms + 2 && !sum->fused; side++)
        if (gs_has_fate(side, GS_MAY_FUSE))
            sum->fused = side;
    if (sum->fused)
        gs_worsen_fate(sum->terms[sum->fused == sum->terms].product, GS_UNFUSED);
}

static void spell_fused(const gs_block_uses *found, const gs_addition *sum)
{
    gs_product *fused = sum->fused->product;
    if (!fused->factors)
        fused->factors = gs_keep_factors(found->twin, found->unit, fused->statement);
    gs_spell_fused(found->twin, found->unit, sum->statement, fused->factors, sum->fused != sum->terms,
                   sum->fused->is_negated);
}

static bool is_multiplication(const gs_block_uses *found, const gs_product *which)
{
    return gs_ptx_operation_of(gs_statement_of(found->unit, which->statement)) == GS_PTX_MUL;
}

/* A division cannot take .rn and stay quick, so its additions do. */
static void spell(const gs_block_uses *found, const gs_addition *sum)
{
    bool is_left = false;
    bool has_quotient = false;
    for (const gs_summand *side = sum->terms; side < sum->terms + 2; side++) {
        has_quotient |= gs_has_fate(side, GS_UNFUSED) && !is_multiplication(found, side->product);
        if (gs_has_fate(side, GS_LEFT_TO_PTXAS)) {
            if (!side->product->ignores_branches)
                found->unit->notes[side->product->statement].fusible_until = side->product->last_use;
            is_left = true;
        }
    }
    if (sum->fused)
        spell_fused(found, sum);
    else if (has_quotient && !is_left)
        gs_spell_unfused(found->twin, found->unit, sum->statement);
}

static bool all_are_certain(const gs_block_uses *found)
{
    GS_EACH (const gs_addition, sum, found->additions)
        for (size_t i = 0; i < 2; i++)
            if (!is_certain(sum->terms[i].product, sum->terms[1 - i].product))
                return false;
    return !found->adds_untraced_product;
}

static void spell_block(const gs_block_uses *found)
{
    spread_doubts(found);
    GS_EACH (gs_addition, sum, found->additions)
        choose_product(sum);
    GS_EACH (const gs_addition, sum, found->additions)
        spell(found, sum);
    GS_EACH (gs_product *, each, found->products)
        if ((*each)->fate == GS_UNFUSED && !found->unit->notes[(*each)->statement].spelling.count &&
            is_multiplication(found, *each))
            gs_spell_unfused(found->twin, found->unit, (*each)->statement);
}

/* ptxas may unroll such a loop and fuse across its trips, and will do so in the twin too. */
static const bool *find_unchecked_loops(gs_rewrite_state *twin, const gs_unit *unit)
{
    bool *is_checked = GS_NEW(twin->arena, bool, unit->flow.blocks.count);
    GS_EACH (gs_check *, check, unit->checks)
        is_checked[unit->flow.block_of[(*check)->members.items[0].statement]->index] = true;
    bool *is_in_such_loop = GS_NEW(twin->arena, bool, unit->flow.blocks.count);
    GS_EACH (gs_ptx_block *, header, unit->flow.order) {
        bool has_check = false;
        GS_EACH (gs_ptx_block *, block, (*header)->loop)
            has_check |= is_checked[(*block)->index];
        GS_EACH (gs_ptx_block *, block, (*header)->loop)
            is_in_such_loop[(*block)->index] |= !has_check;
    }
    return is_in_such_loop;
}

static void find_fusions(gs_rewrite_state *twin, gs_unit *unit)
{
    gs_product_tracker *products = gs_track_products(twin, unit);
    /* ptxas may inline a function in the twin that the original calls through a pointer. */
    bool spells = unit->sites.count || (twin->has_immediate_sites && gs_is_address_taken(twin, unit->function));
    const bool *is_left_alone = find_unchecked_loops(twin, unit);
    GS_EACH (gs_ptx_block *, block, unit->flow.blocks) {
        if (!(*block)->is_reachable)
            continue;
        const gs_block_uses *found = gs_trace_block(products, *block);
        if (!all_are_certain(found))
            twin->plan->rounding_is_uncertain = true;
        else if (spells && !is_left_alone[(*block)->index])
            spell_block(found);
        else
            unit->notes[(*block)->first].has_unspelt_products = found->products.count > 0;
    }
}

void gs_find_fusions(gs_rewrite_state *twin)
{
    if (twin->variant.no_fused_multiply_add)
        return;
    gs_round_products_between_units(twin);
    gs_find_products(twin);
    GS_EACH (gs_unit *, unit, twin->units)
        if ((*unit)->may_hold_product)
            find_fusions(twin, *unit);
}
