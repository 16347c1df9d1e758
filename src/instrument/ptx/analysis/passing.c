/* Pairs each ld.param of an argument or result with the st.param instructions that can have written it. */
#include "instrument/ptx/analysis/passing.h"

#include "instrument/ptx/analysis/value.h"

/* What a .param variable is to a function. */
typedef struct {
    gs_unit *owner; /* NULL for a function of the driver's */
    size_t position;
    bool is_ambiguous; /* it serves in several calls */
} role;

typedef struct {
    gs_rewrite_state *twin;
    gs_string_map roles; /* by variable */
} survey;

static const gs_ptx_operand *moved_operand(const gs_ptx_statement *statement)
{
    return gs_ptx_operand_at(statement, gs_ptx_operation_of(statement) == GS_PTX_STORE);
}

size_t gs_lane_count(const gs_ptx_statement *statement)
{
    const gs_ptx_operand *moved = moved_operand(statement);
    return moved->kind == GS_PTX_VECTOR ? moved->count : 1;
}

const gs_ptx_operand *gs_lane_at(const gs_ptx_statement *statement, size_t lane)
{
    const gs_ptx_operand *moved = moved_operand(statement);
    return moved->kind == GS_PTX_VECTOR ? gs_ptx_item_at(moved, lane) : moved;
}

gs_word *gs_word_at(const gs_unit *unit, size_t statement, size_t lane)
{
    size_t key[] = {statement, lane};
    gs_word *word = gs_string_map_get(&unit->word_by_lane, key, sizeof key);
    return word && !word->is_opaque ? word : NULL;
}

const gs_word *gs_word_like(const gs_unit *unit, const gs_word *other)
{
    GS_EACH (gs_word *, word, unit->words)
        if ((*word)->position == other->position && (*word)->offset == other->offset && (*word)->bits == other->bits)
            return *word;
    return NULL;
}

static void set_word_at(gs_rewrite_state *twin, gs_lane_position place, gs_word *word)
{
    size_t key[] = {place.statement, place.lane};
    gs_string_map_entry(twin->arena, &place.unit->word_by_lane, key, sizeof key)->value = word;
}

static void assign_role(survey *at, const gs_ptx_variable *variable, gs_unit *owner, size_t position)
{
    gs_string_map_item *entry = gs_string_map_entry_at(at->twin->arena, &at->roles, variable);
    bool has_role = entry->value;
    if (!has_role)
        entry->value = GS_NEW(at->twin->arena, role, 1);
    *(role *)entry->value = (role){owner, position, has_role};
}

static void assign_roles_in(survey *at, const gs_ptx_operand *list, gs_unit *callee, size_t first_position)
{
    for (size_t i = 0; list && list->kind == GS_PTX_LIST && i < list->count; i++)
        if (list->items[i].kind == GS_PTX_VARIABLE)
            assign_role(at, list->items[i].variable, callee, first_position + i);
}

static void assign_roles(survey *at, gs_unit *unit)
{
    const gs_ptx_function *function = unit->function;
    for (size_t i = 0; !function->is_kernel && i < function->parameters.count; i++)
        assign_role(at, function->parameters.items[i], unit, i);
    for (size_t i = 0; i < function->results.count; i++)
        assign_role(at, function->results.items[i], unit, function->parameters.count + i);
    GS_EACH (const gs_ptx_statement, statement, function->statements) {
        gs_unit *callee = gs_ptx_operation_of(statement) == GS_PTX_CALL ? gs_unit_called_by(at->twin, statement) : NULL;
        if (!callee)
            continue;
        callee->call_count++;
        assign_roles_in(at, gs_arguments_of(statement), callee, 0);
        assign_roles_in(at, gs_ptx_destination(statement), callee, callee->function->parameters.count);
    }
}

static gs_word *word_for(gs_rewrite_state *twin, const role *part, uint64_t offset, uint32_t bits)
{
    gs_unit *owner = part->owner;
    uint32_t results = 0;
    GS_EACH (gs_word *, known, owner->words) {
        if ((*known)->position == part->position && (*known)->offset == offset && (*known)->bits == bits)
            return *known;
        results += (*known)->is_result && (*known)->bits == 64;
    }
    gs_word *word = GS_NEW(twin->arena, gs_word, 1);
    *word = (gs_word){.owner = owner,
                      .position = part->position,
                      .offset = offset,
                      .bits = bits,
                      .number = twin->word_count++,
                      .result_slot = results,
                      .is_result = part->position >= owner->function->parameters.count};
    word->is_opaque = word->is_result && results >= GS_MAX_RETURNED_BOUNDS;
    *GS_PUSH(twin->arena, owner->words) = word;
    return word;
}

static void note_read(gs_rewrite_state *twin, const role *part, gs_lane_position place, uint64_t offset,
                      gs_ptx_type type)
{
    if (part->is_ambiguous || type.family == 'f' || (type.bits != 32 && type.bits != 64))
        return;
    gs_word *word = word_for(twin, part, offset, type.bits);
    if (!word->readers.count || word->readers.items[word->readers.count - 1] != place.unit)
        *GS_PUSH(twin->arena, word->readers) = place.unit;
    set_word_at(twin, place, word);
}

static void note_write(gs_rewrite_state *twin, const role *part, gs_lane_position place, uint64_t offset,
                       gs_ptx_type type)
{
    GS_EACH (gs_word *, each, part->owner->words) {
        gs_word *word = *each;
        if (word->position != part->position || offset >= word->offset + word->bits / 8 ||
            word->offset >= offset + type.bits / 8)
            continue;
        if (word->offset != offset || word->bits != type.bits || part->is_ambiguous) {
            word->is_opaque = true;
            continue;
        }
        *GS_PUSH(twin->arena, word->suppliers) = place;
        set_word_at(twin, place, word);
    }
}

static void visit_moves(survey *at, gs_unit *unit, gs_ptx_operation operation)
{
    for (size_t i = 0; i < unit->function->statements.count; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        if (gs_ptx_operation_of(statement) != operation || gs_ptx_space_of(statement->text) != GS_PTX_PARAM)
            continue;
        uint64_t offset = 0;
        const gs_ptx_variable *variable = gs_parameter_read_by(unit, i, &offset);
        const role *part = variable ? gs_string_map_get_at(&at->roles, variable) : NULL;
        gs_ptx_type type = gs_ptx_last_type(statement->text);
        for (size_t lane = 0; part && lane < gs_lane_count(statement); lane++)
            (operation == GS_PTX_LOAD ? note_read : note_write)(at->twin, part, (gs_lane_position){unit, i, lane},
                                                                offset + lane * type.bits / 8, type);
    }
}

void gs_find_words(gs_rewrite_state *twin)
{
    survey at = {.twin = twin};
    GS_EACH (gs_unit *, unit, twin->units)
        assign_roles(&at, *unit);
    GS_EACH (gs_unit *, unit, twin->units)
        visit_moves(&at, *unit, GS_PTX_LOAD);
    GS_EACH (gs_unit *, unit, twin->units)
        visit_moves(&at, *unit, GS_PTX_STORE);
    GS_EACH (gs_unit *, unit, twin->units)
        GS_EACH (gs_word *, word, (*unit)->words)
            (*word)->is_opaque |=
                (*word)->is_result ? !(*word)->suppliers.count : (*word)->suppliers.count != (*unit)->call_count;
}

/* Another function cannot use this one's origins, so a pointer is passed with its bounds. A 32-bit word is passed only
 * as a number. */
static gs_value as_passed(gs_value value, uint32_t bits)
{
    if (bits < 64 && value.kind != GS_UNSET)
        return (gs_value){.kind = GS_NUMBER, .difference = value.difference};
    if (value.kind == GS_FIXED)
        value.kind = GS_VARYING;
    value.origin = NULL;
    value.range = (gs_value_range){0};
    return value;
}

void gs_supply_words(gs_rewrite_state *twin, gs_unit *unit)
{
    for (size_t i = 0; i < unit->function->statements.count; i++) {
        const gs_ptx_statement *statement = gs_statement_of(unit, i);
        for (size_t lane = 0; gs_ptx_operation_of(statement) == GS_PTX_STORE && lane < gs_lane_count(statement);
             lane++) {
            gs_word *word = gs_word_at(unit, i, lane);
            if (!word)
                continue;
            gs_value given = as_passed(gs_value_of(twin, unit, gs_lane_at(statement, lane)), word->bits);
            gs_value joined = gs_join_values(word->value, given);
            if (gs_same_value(&joined, &word->value))
                continue;
            word->value = joined;
            GS_EACH (gs_unit *, reader, word->readers)
                (*reader)->is_stale = true;
        }
    }
}
