/* A key is the shape and the bounds of each argument. Then comes for each case a byte that says whether the launch has
 * it, with its spans if so. Last come the entries of tables that the launch reads. */
#include "plan/launch_key.h"

#include <string.h>

#include "base/hash.h"

enum { SHAPE_WORDS = sizeof(gs_launch_shape) / sizeof(uint64_t), INPUT_WORDS = 3 };

/* No address has this bit. */
#define IS_RELATIVE (UINT64_C(1) << 63)

/* Reads may overlap. A launch whose reads need more room than this gets no key. */
static size_t table_bytes(const gs_plan *plan)
{
    return plan->repetition.table_reads.count ? 4 * (size_t)plan->block_offset : 0;
}

size_t gs_launch_key_words(const gs_plan *plan)
{
    const gs_repetition *repetition = &plan->repetition;
    size_t size_bytes = repetition->span_bytes + repetition->cases.count + table_bytes(plan);
    return SHAPE_WORDS + INPUT_WORDS * (size_t)repetition->first_table_input + size_bytes / sizeof(uint64_t) + 1;
}

static bool is_object(const gs_bounds *bounds)
{
    return bounds->size_bytes && bounds->base + bounds->size_bytes < GS_ADDRESS_LIMIT;
}

/* A pointer whose value matters may be compared with any other, or subtracted from it. So then none may move. */
static bool may_objects_move(const gs_plan *plan, const gs_bounds *bounds)
{
    for (size_t i = 0; i < plan->repetition.first_table_input; i++)
        if (plan->inputs.items[i].address_matters && is_object(&bounds[i]))
            return false;
    return !plan->repetition.table_reads.count;
}

/* A word may be a pointer in some launches and a counter in others, as the state of PyTorch's generator is. No access
 * of a clean launch can have gone through so small a number, unless it was to the host's own memory, where nothing is
 * checked. */
static bool is_unused(const gs_plan_input *input, const gs_bounds *bounds)
{
    return !input->is_computed_with && bounds->pointer <= UINT32_MAX &&
           bounds->base + bounds->size_bytes >= GS_ADDRESS_LIMIT;
}

static bool has_case(const gs_launch_case *tested, void *const *parameters)
{
    if (tested->test.orders == GS_ANY_ORDER)
        return true;
    uint32_t word;
    memcpy(&word, (const char *)parameters[tested->parameter] + tested->offset, sizeof word);
    uint32_t bias = tested->test.is_signed ? UINT32_C(1) << 31 : 0;
    uint32_t constant = tested->test.constant ^ bias;
    word ^= bias;
    return tested->test.orders & (word < constant ? GS_IS_BELOW : word == constant ? GS_IS_EQUAL : GS_IS_ABOVE);
}

/* Returns the end of what it has written, or NULL. */
static char *write_cases(const gs_repetition *repetition, void *const *parameters, char *bytes)
{
    for (size_t i = 0; i < repetition->cases.count; i++) {
        const gs_launch_case *each = &repetition->cases.items[i];
        bool is_present = has_case(each, parameters);
        if (is_present && each->varies)
            return NULL;
        *bytes++ = (char)is_present;
        i += is_present ? 0 : each->descendant_count;
        for (uint32_t k = 0; is_present && k < each->span_count; k++) {
            const gs_parameter_span *span = &repetition->spans.items[each->first_span + k];
            memcpy(bytes, (const char *)parameters[span->parameter] + span->offset, span->size_bytes);
            bytes += span->size_bytes;
        }
    }
    return bytes;
}

typedef struct {
    uint64_t low, high;
} value_range;

/* Returns NULL unless the bytes lie in one parameter. */
static const char *find_bytes(const gs_plan *plan, void *const *parameters, value_range bytes)
{
    for (size_t i = 0; i < plan->parameters.count; i++) {
        const gs_plan_parameter *parameter = &plan->parameters.items[i];
        if (bytes.low >= parameter->offset && bytes.high < (uint64_t)parameter->offset + parameter->size_bytes)
            return (const char *)parameters[i] + (bytes.low - parameter->offset);
    }
    return NULL;
}

static value_range range_of_entries(const gs_table_read *read, const char *first, uint64_t count)
{
    value_range range = {UINT32_MAX, 0};
    for (uint64_t i = 0; i < count; i++) {
        uint32_t entry = (unsigned char)first[i * read->scale];
        if (read->size_bytes > 1)
            memcpy(&entry, first + i * read->scale, read->size_bytes);
        range.low = entry < range.low ? entry : range.low;
        range.high = entry > range.high ? entry : range.high;
    }
    return range;
}

typedef struct {
    char *next; /* NULL once it has overflowed */
    char *end;
    const gs_bounds *bounds;
} key_writer;

static void append(key_writer *key, const void *bytes, size_t size_bytes)
{
    if (key->next && size_bytes <= (size_t)(key->end - key->next))
        key->next = (char *)memcpy(key->next, bytes, size_bytes) + size_bytes;
    else
        key->next = NULL;
}

static void visit_inputs(const gs_plan *plan, value_range bytes, gs_input_visitor *visit, void *state)
{
    const gs_repetition *repetition = &plan->repetition;
    for (uint64_t word = bytes.low / sizeof(uint64_t); word <= bytes.high / sizeof(uint64_t); word++) {
        uint64_t place = word - repetition->table_offset / sizeof(uint64_t);
        if (place < plan->inputs.count - repetition->first_table_input)
            visit(state, repetition->first_table_input + place);
    }
}

/* Appends the entries to the key, and visits those that are inputs. Returns false at a read beyond a table. */
static inline bool read_tables(const gs_plan *plan, const uint32_t grid[3], void *const *parameters, key_writer *key,
                               gs_input_visitor *visit, void *state)
{
    value_range indices[GS_FIRST_TABLE_INDEX + plan->repetition.table_reads.count];
    for (size_t axis = 0; axis < GS_FIRST_TABLE_INDEX; axis++)
        indices[axis] = (value_range){0, grid[axis] - 1};
    for (size_t i = 0; i < plan->repetition.table_reads.count; i++) {
        const gs_table_read *read = &plan->repetition.table_reads.items[i];
        value_range index = read->scale ? indices[read->index] : (value_range){0};
        uint32_t start = read->offset + (uint32_t)index.low * read->scale;
        value_range bytes = {start, start + (index.high - index.low) * read->scale + read->size_bytes - 1};
        const char *first = find_bytes(plan, parameters, bytes);
        if (!first)
            return false;
        if (read->scale <= read->size_bytes)
            append(key, first, bytes.high - bytes.low + 1);
        for (uint64_t k = 0; read->scale > read->size_bytes && k <= index.high - index.low; k++)
            append(key, first + k * read->scale, read->size_bytes);
        if (read->holds_pointers)
            visit_inputs(plan, bytes, visit, state);
        indices[GS_FIRST_TABLE_INDEX + i] =
            read->is_index ? range_of_entries(read, first, index.high - index.low + 1) : (value_range){0};
    }
    return true;
}

void gs_visit_read_table_inputs(const gs_plan *plan, const uint32_t grid[3], void *const *parameters,
                                gs_input_visitor *visit, void *state)
{
    read_tables(plan, grid, parameters, &(key_writer){0}, visit, state);
}

static void append_bounds(void *state, size_t input)
{
    key_writer *key = state;
    append(key, (uint64_t[]){key->bounds[input].base, key->bounds[input].size_bytes}, 2 * sizeof(uint64_t));
}

/* Returns the end of what it has written, or NULL. */
static char *write_tables(const gs_plan *plan, const gs_launch_shape *shape, void *const *parameters, key_writer key)
{
    return read_tables(plan, shape->grid, parameters, &key, append_bounds, &key) ? key.next : NULL;
}

size_t gs_launch_key_fill(const gs_plan *plan, const gs_launch_shape *shape, void *const *parameters,
                          const gs_bounds *bounds, uint64_t *key)
{
    memcpy(key, shape, sizeof *shape);
    uint64_t *words = key + SHAPE_WORDS;
    bool may_move = !shape->objects_version && may_objects_move(plan, bounds);
    for (size_t i = 0; i < plan->repetition.first_table_input; i++, words += INPUT_WORDS) {
        const gs_plan_input *input = &plan->inputs.items[i];
        gs_bounds own =
            input->variable || (!shape->objects_version && is_unused(input, &bounds[i])) ? (gs_bounds){0} : bounds[i];
        words[0] = own.pointer - own.base;
        words[1] = may_move && is_object(&own) ? IS_RELATIVE | own.base % GS_KEPT_ALIGNMENT : own.base;
        words[2] = own.size_bytes;
    }
    char *end = write_cases(&plan->repetition, parameters, (char *)words);
    if (end && plan->repetition.table_reads.count)
        end = write_tables(plan, shape, parameters, (key_writer){end, end + table_bytes(plan), bounds});
    if (!end)
        return 0;
    size_t size_bytes = (size_t)(end - (char *)key);
    memset(end, 0, sizeof *key - size_bytes % sizeof *key);
    return size_bytes / sizeof *key + 1;
}

uint64_t gs_launch_key_hash(const uint64_t *key, size_t key_words)
{
    /* Two chains, so that their multiplications overlap. */
    uint64_t even = 0;
    uint64_t odd = key[key_words - 1];
    for (size_t i = 0; i + 1 < key_words; i += 2) {
        even = gs_hash_step(even, key[i]);
        odd = gs_hash_step(odd, key[i + 1]);
    }
    return gs_hash_word(gs_hash_word(even) ^ odd);
}
