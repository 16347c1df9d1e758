/* ptxas fuses a product only if all its uses are additions in the same stretch of straight-line code. Where two
 * products meet in an addition, the one with fewer uses wins, or else the first. This pass works that out for the
 * original, and spells it out with fma and .rn, which leave ptxas no choice. Where it cannot, the code stays as it is,
 * and no check may branch before the product's last use. tests/cuda/test_rounding.py holds this to the real ptxas. */
#include "instrument/ptx/analysis/fusion.h"

#include <string.h>

#include "instrument/ptx/analysis/copying.h"
#include "ptx/folding.h"

typedef enum { MAY_FUSE, LEFT_TO_PTXAS, UNFUSED } fate;

typedef struct {
    size_t statement, last_use;
    size_t uses;
    size_t splits, doubts; /* of its block, before it */
    fate fate;
    bool is_inside_span;
    const gs_ptx_operand *factors; /* two, once they are needed */
} product;

typedef struct {
    product *product; /* or NULL */
    bool is_negated;
} term;

typedef struct {
    size_t statement;
    term terms[2];
    const term *fused;
} addition;

typedef struct {
    gs_rewrite_state *twin;
    gs_unit *unit;
    term *held;                     /* by register, in the present block */
    size_t *written_in, *read_from; /* by register: 1 + the order of a block. The last that reads another's value. */
    GS_VECTOR(const gs_ptx_register *) holders;
    GS_VECTOR(product *) products;
    GS_VECTOR(addition) additions;
    const gs_ptx_block *block;
    size_t splits, doubts;
    bool is_inside_span; /* the block is neither the first nor the last of one */
} tracker;

static bool is_named(const gs_ptx_statement *statement, const char *name)
{
    size_t length = strlen(name);
    return statement->kind == GS_PTX_INSTRUCTION && strncmp(statement->text, name, length) == 0 &&
           statement->text[length] == '.';
}

static bool is_approximate(const gs_ptx_statement *statement)
{
    return gs_ptx_has_modifier(statement->text, ".approx") || gs_ptx_has_modifier(statement->text, ".full");
}

/* A quick division ends in a multiplication by the reciprocal. */
bool gs_is_fusible_product(const gs_ptx_statement *statement)
{
    return (is_named(statement, "div") && is_approximate(statement)) ||
           (gs_ptx_operation_of(statement) == GS_PTX_MUL && gs_may_be_fused(statement));
}

/* ptxas turns it into code with a branch. */
static bool has_slow_path(const gs_ptx_statement *statement)
{
    bool is_wide = gs_ptx_last_type(statement->text).bits == 64;
    if (is_named(statement, "div") || is_named(statement, "sqrt") || is_named(statement, "rcp"))
        return !is_approximate(statement);
    return is_wide && (is_named(statement, "rem") ||
                       (is_named(statement, "rsqrt") && !gs_ptx_has_modifier(statement->text, ".ftz")));
}

bool gs_keeps_code_straight(const gs_ptx_statement *statement)
{
    static const char *const others[] = {"bar",   "barrier", "copysign", "cos", "ex2",  "lg2",  "prmt", "rcp",
                                         "rsqrt", "shf",     "shfl",     "sin", "sqrt", "tanh", "tex",  "vote"};
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (statement->kind != GS_PTX_INSTRUCTION)
        return true;
    bool is_known = operation > GS_PTX_OTHER && operation <= (statement->guard ? GS_PTX_ISSPACEP : GS_PTX_ATOMIC);
    for (size_t i = 0; i < GS_COUNT_OF(others) && !is_known && !statement->guard; i++)
        is_known = is_named(statement, others[i]);
    return is_known && !has_slow_path(statement);
}

/* ptxas branches round a guarded access, unless it can work the guard out. */
static bool splits_code(const gs_unit *unit, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(unit, index);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    if (has_slow_path(statement))
        return gs_ptx_operand_at(statement, 2)->kind != GS_PTX_INTEGER;
    if (!statement->guard || operation < GS_PTX_LOAD || operation > GS_PTX_ATOMIC)
        return is_named(statement, "membar") || is_named(statement, "fence.acq_rel") || is_named(statement, "fence.sc");
    const gs_ptx_statement *test = gs_ptx_sole_writer(&unit->flow, statement->guard, index);
    const gs_ptx_operand *tested = test && gs_ptx_operation_of(test) == GS_PTX_SETP ? gs_ptx_operand_at(test, 1) : NULL;
    return tested && tested->kind == GS_PTX_REGISTER &&
           !gs_value_range_is_exact(unit->values[tested->reg->index].range);
}

static void each_read(const gs_ptx_statement *statement, gs_ptx_leaf_visitor *visit, tracker *at)
{
    for (size_t i = gs_ptx_destination(statement) ? 1 : 0;
         statement->kind == GS_PTX_INSTRUCTION && i < statement->operand_count; i++)
        gs_ptx_each_leaf(&statement->operands[i], visit, at);
}

static void note_foreign_read(const gs_ptx_operand *leaf, void *context)
{
    tracker *at = context;
    if (leaf->kind == GS_PTX_REGISTER && at->written_in[leaf->reg->index] != at->block->order + 1)
        at->read_from[leaf->reg->index] = at->block->order + 1;
}

static void note_own_write(const gs_ptx_operand *leaf, void *context)
{
    tracker *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        at->written_in[leaf->reg->index] = at->block->order + 1;
}

static void find_foreign_reads(tracker *at)
{
    GS_EACH (gs_ptx_block *, block, at->unit->flow.order) {
        at->block = *block;
        for (size_t i = at->block->first; i < at->block->end; i++) {
            const gs_ptx_statement *statement = gs_statement_of(at->unit, i);
            each_read(statement, note_foreign_read, at);
            if (gs_ptx_destination(statement) && !statement->guard)
                gs_ptx_each_leaf(gs_ptx_destination(statement), note_own_write, at);
        }
    }
}

/* Once a loop is unrolled, each trip's product has a fate of its own. */
static void worsen(product *which, fate to)
{
    if (which && which->fate < to && !which->is_inside_span)
        which->fate = to;
}

static term term_of(const tracker *at, const gs_ptx_operand *operand)
{
    return operand->kind == GS_PTX_REGISTER ? at->held[operand->reg->index] : (term){0};
}

static void note_other_use(const gs_ptx_operand *leaf, void *context)
{
    worsen(term_of(context, leaf).product, UNFUSED);
}

static void note_doubtful_use(const gs_ptx_operand *leaf, void *context)
{
    worsen(term_of(context, leaf).product, LEFT_TO_PTXAS);
}

static void forget(const gs_ptx_operand *leaf, void *context)
{
    tracker *at = context;
    if (leaf->kind == GS_PTX_REGISTER)
        at->held[leaf->reg->index] = (term){0};
}

static void note_addition(tracker *at, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(at->unit, index);
    bool is_mixed = gs_ptx_first_type(statement->text).bits != gs_ptx_last_type(statement->text).bits;
    addition sum = {.statement = index};
    for (size_t i = 0; i < 2; i++) {
        sum.terms[i] = term_of(at, gs_ptx_operand_at(statement, i + 1));
        product *used = sum.terms[i].product;
        if (!used)
            continue;
        const char *opcode = gs_statement_of(at->unit, used->statement)->text;
        used->uses++;
        used->last_use = index;
        if (used->splits != at->splits || (i && used == sum.terms[0].product))
            worsen(used, UNFUSED);
        if (used->doubts != at->doubts || statement->guard || is_mixed ||
            gs_ptx_has_modifier(opcode, ".ftz") != gs_ptx_has_modifier(statement->text, ".ftz"))
            worsen(used, LEFT_TO_PTXAS);
    }
    *GS_PUSH(at->twin->arena, at->additions) = sum;
}

/* Only plain products of floats and doubles are spelt out. */
static product *start_product(tracker *at, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(at->unit, index);
    const char *type = strrchr(statement->text, '.');
    bool is_plain = statement->facts->operation == GS_PTX_MUL && !statement->guard && statement->operand_count == 3 &&
                    !gs_ptx_has_modifier(statement->text, ".sat") && (!strcmp(type, ".f32") || !strcmp(type, ".f64"));
    product *made = GS_NEW(at->twin->arena, product, 1);
    *made = (product){index, .splits = at->splits, .doubts = at->doubts,
                      .fate = is_plain && !at->is_inside_span ? MAY_FUSE : LEFT_TO_PTXAS};
    made->is_inside_span = at->is_inside_span;
    return *GS_PUSH(at->twin->arena, at->products) = made;
}

static void visit(tracker *at, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(at->unit, index);
    gs_ptx_operation operation = gs_ptx_operation_of(statement);
    const gs_ptx_operand *result = gs_ptx_destination(statement);
    bool has_register = result && result->kind == GS_PTX_REGISTER;
    term made = {0};
    if ((operation == GS_PTX_MOV || operation == GS_PTX_NEG) && has_register &&
        !gs_ptx_has_items(gs_ptx_operand_at(statement, 1)) && !statement->guard) {
        made = term_of(at, gs_ptx_operand_at(statement, 1));
        made.is_negated ^= operation == GS_PTX_NEG;
        if (operation == GS_PTX_NEG && gs_ptx_last_type(statement->text).family != 'f')
            worsen(made.product, UNFUSED);
    } else if ((operation == GS_PTX_ADD || operation == GS_PTX_SUB) && gs_may_be_fused(statement)) {
        note_addition(at, index);
    } else {
        /* ptxas may see through the packing of halves. */
        bool packs_halves =
            operation == GS_PTX_MOV && gs_ptx_last_type(statement->text).bits == 32 && !statement->guard;
        each_read(statement, packs_halves ? note_doubtful_use : note_other_use, at);
        made.product = gs_is_fusible_product(statement) ? start_product(at, index) : NULL;
    }
    if (result && statement->guard)
        gs_ptx_each_leaf(result, note_other_use, at);
    if (result)
        gs_ptx_each_leaf(result, forget, at);
    if (made.product && has_register) {
        at->held[result->reg->index] = made;
        *GS_PUSH(at->twin->arena, at->holders) = result->reg;
    }
    if (!gs_keeps_code_straight(statement))
        ++*(splits_code(at->unit, index) ? &at->splits : &at->doubts);
}

static void end_span(tracker *at, const gs_ptx_block *first)
{
    GS_EACH (const gs_ptx_register *, reg, at->holders) {
        size_t read_from = at->read_from[(*reg)->index];
        if (read_from > at->block->order + 1 || (read_from && read_from <= first->order + 1 && first->loop_depth))
            worsen(at->held[(*reg)->index].product, UNFUSED);
        at->held[(*reg)->index] = (term){0};
    }
    at->holders.count = 0;
}

static bool has_fate(const term *side, fate wanted)
{
    return side->product && side->product->fate == wanted;
}

/* What ptxas does with one product of an addition decides the other's fate too. */
static void spread_doubts(const tracker *at)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        GS_EACH (addition, sum, at->additions)
            for (size_t i = 0; i < 2; i++)
                if (has_fate(&sum->terms[i], LEFT_TO_PTXAS) && has_fate(&sum->terms[1 - i], MAY_FUSE)) {
                    sum->terms[1 - i].product->fate = LEFT_TO_PTXAS;
                    has_changed = true;
                }
    }
}

/* The loser is needed whole from then on. */
static void choose_among(const tracker *at, size_t most_uses)
{
    GS_EACH (addition, sum, at->additions) {
        if (sum->fused)
            continue;
        for (const term *side = sum->terms; side < sum->terms + 2; side++)
            if (has_fate(side, MAY_FUSE) && side->product->uses <= most_uses &&
                (!sum->fused || side->product->uses < sum->fused->product->uses))
                sum->fused = side;
        if (sum->fused)
            worsen(sum->terms[sum->fused == sum->terms].product, UNFUSED);
    }
}

static gs_ptx_operand *add_statement(const tracker *at, size_t index, const char *opcode, uint16_t operand_count)
{
    gs_ptx_statement *added = GS_PUSH(at->twin->arena, at->unit->notes[index].spelling);
    *added = *gs_statement_of(at->unit, index);
    added->text = opcode;
    added->facts = gs_ptx_facts_of(opcode);
    added->operand_count = operand_count;
    return added->operands = GS_NEW(at->twin->arena, gs_ptx_operand, operand_count);
}

/* Adds a statement that gives a new register the operand's value, or its negation. */
static gs_ptx_operand copy_of(const tracker *at, size_t index, const gs_ptx_operand *operand, bool is_negated)
{
    uint32_t bits = gs_ptx_last_type(gs_statement_of(at->unit, index)->text).bits;
    gs_ptx_register *reg = GS_NEW(at->twin->arena, gs_ptx_register, 1);
    reg->name = gs_arena_printf(at->twin->arena, "%%gs_f%u_%u", bits, at->unit->factor_count++);
    reg->bits = bits;
    gs_ptx_operand *operands =
        add_statement(at, index, gs_arena_printf(at->twin->arena, "%s.f%u", is_negated ? "neg" : "mov", bits), 2);
    operands[1] = *operand;
    return operands[0] = (gs_ptx_operand){.kind = GS_PTX_REGISTER, .reg = reg};
}

static void spell_unfused(const tracker *at, size_t index)
{
    const gs_ptx_statement *statement = gs_statement_of(at->unit, index);
    memcpy(add_statement(at, index, gs_rounded_opcode(at->twin, statement->text), statement->operand_count),
           statement->operands, statement->operand_count * sizeof *statement->operands);
}

static const gs_ptx_operand *factors_of(const tracker *at, product *fused)
{
    if (!fused->factors) {
        gs_ptx_operand *factors = GS_NEW(at->twin->arena, gs_ptx_operand, 2);
        for (size_t i = 0; i < 2; i++)
            factors[i] =
                copy_of(at, fused->statement, &gs_statement_of(at->unit, fused->statement)->operands[i + 1], false);
        spell_unfused(at, fused->statement);
        fused->factors = factors;
    }
    return fused->factors;
}

static void spell_fused(const tracker *at, const addition *sum)
{
    const gs_ptx_statement *statement = gs_statement_of(at->unit, sum->statement);
    bool is_second = sum->fused != sum->terms;
    bool subtracts = statement->facts->operation == GS_PTX_SUB;
    const gs_ptx_operand *factors = factors_of(at, sum->fused->product);
    gs_ptx_operand first = copy_of(at, sum->statement, factors, sum->fused->is_negated != (subtracts && is_second));
    gs_ptx_operand addend =
        copy_of(at, sum->statement, gs_ptx_operand_at(statement, 2 - is_second), subtracts && !is_second);
    const char *opcode = gs_arena_printf(at->twin->arena, "fma.rn%s", strchr(statement->text, '.'));
    memcpy(add_statement(at, sum->statement, opcode, 4),
           (gs_ptx_operand[]){*gs_ptx_operand_at(statement, 0), first, factors[1], addend}, 4 * sizeof(gs_ptx_operand));
}

static bool is_multiplication(const tracker *at, const product *which)
{
    return gs_ptx_operation_of(gs_statement_of(at->unit, which->statement)) == GS_PTX_MUL;
}

/* A division cannot take .rn and stay quick, so its additions do. */
static void spell(const tracker *at, const addition *sum)
{
    bool is_left = false;
    bool has_quotient = false;
    for (const term *side = sum->terms; side < sum->terms + 2; side++) {
        has_quotient |= has_fate(side, UNFUSED) && !is_multiplication(at, side->product);
        if (has_fate(side, LEFT_TO_PTXAS)) {
            at->unit->notes[side->product->statement].fusible_until = side->product->last_use;
            is_left = true;
        }
    }
    if (sum->fused)
        spell_fused(at, sum);
    else if (has_quotient && !is_left)
        spell_unfused(at, sum->statement);
}

/* A span is one block, or several that ptxas may make into one. */
static void spell_span(tracker *at, size_t first, size_t last)
{
    at->additions.count = at->products.count = 0;
    for (size_t k = first; k <= last; k++, at->doubts++) {
        at->block = at->unit->flow.blocks.items[k];
        at->is_inside_span = first < k && k < last;
        for (size_t i = at->block->first; i < at->block->end; i++)
            visit(at, i);
    }
    end_span(at, at->unit->flow.blocks.items[first]);
    spread_doubts(at);
    choose_among(at, 1);
    choose_among(at, SIZE_MAX);
    GS_EACH (const addition, sum, at->additions)
        spell(at, sum);
    GS_EACH (product *, each, at->products)
        if ((*each)->fate == UNFUSED && !(*each)->factors && is_multiplication(at, *each))
            spell_unfused(at, (*each)->statement);
}

/* ptxas may unroll such a loop and fuse across its trips, and will do so in the twin too. */
static const bool *find_unchecked_loops(gs_rewrite_state *twin, const gs_unit *unit, const bool *is_checked)
{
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

void gs_find_fusions(gs_rewrite_state *twin, gs_unit *unit)
{
    if (twin->variant.no_fused_multiply_add || unit->first_immediate_site == unit->sites.count)
        return;
    size_t registers = unit->function->registers.count;
    tracker at = {twin, unit, GS_NEW(twin->arena, term, registers), GS_NEW(twin->arena, size_t, registers),
                  .read_from = GS_NEW(twin->arena, size_t, registers)};
    find_foreign_reads(&at);
    bool *is_checked = GS_NEW(twin->arena, bool, unit->flow.blocks.count);
    GS_EACH (gs_check *, check, unit->checks)
        is_checked[unit->flow.block_of[(*check)->members.items[0].statement]->index] |= gs_is_immediate(*check);
    const bool *is_left_alone = find_unchecked_loops(twin, unit, is_checked);
    const size_t *lasts = gs_ptx_find_foldable_spans(twin->arena, &unit->flow);
    for (size_t first = 0, last = 0; first < unit->flow.blocks.count; first = last + 1) {
        last = is_left_alone[first] ? first : lasts[first];
        /* A check in between is likely to be in a loop, where it must be free to branch. */
        for (size_t i = first + 1; i < last; i++)
            if (is_checked[i])
                last = first;
        if (!is_left_alone[first] && unit->flow.blocks.items[first]->is_reachable)
            spell_span(&at, first, last);
    }
}
