/* The two line tables meet at code addresses: a stretch of code that came from a PTX line is a vote for the source
 * location at its address. ptxas also merges and drops instructions, which then have no code to vote for them. */
#include "binary/attribute.h"

#include <string.h>

#include "base/hash.h"
#include "base/string_map.h"

/* An instruction without a location of its own, such as a register copy, falls under the row before it. So a row
 * that starts at exactly that address is the better evidence. */
enum { VOTE_OF_INHERITED_ROW = 1, VOTE_OF_OWN_ROW = 4 };
enum { NEIGHBOURHOOD_LINES = 1024 };

typedef struct {
    /* A hash of the instruction up to its first dot, as "ld", and of the register or variable in its brackets. It is 0
     * for a line with no access. */
    uint64_t likeness;
    bool is_operand; /* ptxas folds it into the instruction that uses the value */
} memory_access;

typedef struct {
    gs_arena *arena;
    const gs_listing *listing;
    const gs_source_position **places; /* by paragraph */
    bool *has_code;                    /* by line */
    memory_access *accesses;           /* by line */
} attribution;

static uint64_t add_votes(gs_arena *arena, gs_string_map *tallies, size_t paragraph, const gs_source_position *place,
                          unsigned votes)
{
    uintptr_t key[] = {paragraph, (uintptr_t)place};
    gs_string_map_item *entry = gs_string_map_entry(arena, tallies, key, sizeof key);
    if (!entry->value)
        entry->value = GS_NEW(arena, uint64_t, 1);
    return *(uint64_t *)entry->value += votes;
}

static void count_votes(attribution *work, const gs_line_evidence *evidence)
{
    gs_string_map tallies = {0};
    uint64_t *most_votes = GS_NEW(work->arena, uint64_t, work->listing->paragraph_count + 1);
    GS_EACH (const gs_code_stretch, code, evidence->to_ptx) {
        const gs_source_position *in_ptx = code->place;
        if (in_ptx->line == 0 || in_ptx->line > work->listing->lines.count ||
            (in_ptx->file && strcmp(in_ptx->file, evidence->listing_name) != 0))
            continue;
        size_t paragraph = work->listing->lines.items[in_ptx->line - 1].paragraph;
        const gs_code_stretch *source = gs_line_table_find(&evidence->to_source, code->start);
        if (!paragraph || !source || !source->place->file)
            continue;
        work->has_code[in_ptx->line - 1] = true;
        unsigned votes = source->start.offset == code->start.offset ? VOTE_OF_OWN_ROW : VOTE_OF_INHERITED_ROW;
        uint64_t tally = add_votes(work->arena, &tallies, paragraph, source->place, votes);
        if (tally > most_votes[paragraph]) {
            most_votes[paragraph] = tally;
            work->places[paragraph] = source->place;
        }
    }
}

static gs_span before_any_of(gs_span text, const char *ends)
{
    for (; *ends && text.size; ends++) {
        const unsigned char *end = memchr(text.bytes, *ends, text.size);
        text.size = end ? (size_t)(end - text.bytes) : text.size;
    }
    return text;
}

static gs_span after_first_of(gs_span text, const char *ends)
{
    return gs_span_from(text, before_any_of(text, ends).size + 1);
}

static memory_access access_in(gs_span text)
{
    if (gs_span_starts_with(text, "@"))
        text = after_first_of(text, " \t");
    gs_span address = after_first_of(text, "[");
    if (gs_span_starts_with(address, " "))
        address = gs_span_from(address, 1);
    gs_span base = before_any_of(address, " +],");
    if (!base.size)
        return (memory_access){0};
    gs_span instruction = before_any_of(text, ".");
    uint64_t likeness = gs_hash_step(gs_hash_word(gs_hash_bytes(instruction.bytes, instruction.size)),
                                     gs_hash_bytes(base.bytes, base.size));
    return (memory_access){likeness | 1,
                           gs_span_starts_with(text, "ld.const") || gs_span_starts_with(text, "ld.param")};
}

static bool has_code_in_same_function(const attribution *work, size_t other, size_t line)
{
    const gs_listing_line *lines = work->listing->lines.items;
    return other < work->listing->lines.count && work->has_code[other] && lines[other].function == lines[line].function;
}

static bool may_have_absorbed(const attribution *work, size_t other, size_t line)
{
    return other < work->listing->lines.count && work->accesses[other].likeness == work->accesses[line].likeness &&
           has_code_in_same_function(work, other, line);
}

/* Picks a line with code to give its location to an access that has none. The first choice is a similar access
 * through the same pointer, which it was merged into. Then comes the next line with code, which most likely uses the
 * value, and then the previous one. If there is none, returns the line itself. */
static size_t stand_in_for(const attribution *work, size_t line)
{
    for (size_t distance = 1; distance <= NEIGHBOURHOOD_LINES && !work->accesses[line].is_operand; distance++) {
        if (distance <= line && may_have_absorbed(work, line - distance, line))
            return line - distance;
        if (may_have_absorbed(work, line + distance, line))
            return line + distance;
    }
    for (size_t distance = 1; distance <= NEIGHBOURHOOD_LINES; distance++)
        if (has_code_in_same_function(work, line + distance, line))
            return line + distance;
    for (size_t distance = 1; distance <= NEIGHBOURHOOD_LINES && distance <= line; distance++)
        if (has_code_in_same_function(work, line - distance, line))
            return line - distance;
    return line;
}

const gs_source_position **gs_attribute_paragraphs(gs_arena *arena, const gs_listing *listing,
                                                   const gs_line_evidence *evidence)
{
    const gs_listing_line *lines = listing->lines.items;
    attribution work = {.arena = arena,
                        .listing = listing,
                        .places = GS_NEW(arena, const gs_source_position *, listing->paragraph_count + 1),
                        .has_code = GS_NEW(arena, bool, listing->lines.count),
                        .accesses = GS_NEW(arena, memory_access, listing->lines.count)};
    count_votes(&work, evidence);
    for (size_t i = 0; i < listing->lines.count; i++)
        if (lines[i].takes_loc && !gs_span_starts_with(lines[i].text, "."))
            work.accesses[i] = access_in(lines[i].text);
    /* Locations are copied only from paragraphs with code, so one guess never feeds another. */
    for (size_t i = 0; i < listing->lines.count; i++)
        if (work.accesses[i].likeness && !work.places[lines[i].paragraph])
            work.places[lines[i].paragraph] = work.places[lines[stand_in_for(&work, i)].paragraph];
    return work.places;
}
