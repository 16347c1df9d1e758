#include "libraries/cudnn/serialised.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MAX_TENSORS = 2048, WORD_BYTES = 96 };

/* A JSON value. The library has accepted the text, so this only has to stay inside it. */
typedef struct {
    const char *at, *end;
} value;

typedef struct {
    char text[WORD_BYTES];
} word;

typedef struct {
    gs_text declared, used; /* arrays of gs_tensor */
    bool has_failed;
} reader;

static bool is_separator(char c)
{
    return c == ',' || c == ':' || isspace((unsigned char)c);
}

/* The items of an array, or the keys and values of an object, for `take`. */
static value inside(value whole)
{
    bool is_container = whole.end - whole.at >= 2 && (*whole.at == '[' || *whole.at == '{');
    return is_container ? (value){whole.at + 1, whole.end - 1} : (value){whole.end, whole.end};
}

static bool take(value *rest, value *item)
{
    const char *at = rest->at;
    while (at < rest->end && is_separator(*at))
        at++;
    item->at = at;
    bool is_in_string = false;
    for (long depth = 0; at < rest->end && (is_in_string || depth > 0 || !is_separator(*at)); at++) {
        if (*at == '"')
            is_in_string = !is_in_string;
        else if (is_in_string)
            at += *at == '\\' && at + 1 < rest->end;
        else
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    }
    rest->at = item->end = at;
    return item->end > item->at;
}

/* Without its quotes. Empty if it is too long. */
static word word_of(value item)
{
    word found = {""};
    size_t quotes = item.end - item.at >= 2 && *item.at == '"';
    size_t length = (size_t)(item.end - item.at) - 2 * quotes;
    if (length < WORD_BYTES)
        memcpy(found.text, item.at + quotes, length);
    return found;
}

static bool is(value item, const char *text)
{
    return strcmp(word_of(item).text, text) == 0;
}

static value member(value object, const char *name)
{
    value key;
    value found;
    for (value rest = inside(object); take(&rest, &key) && take(&rest, &found);)
        if (is(key, name))
            return found;
    return (value){object.end, object.end};
}

static bool read_number(value item, int64_t *number)
{
    word digits = word_of(item);
    char *end;
    *number = strtoll(digits.text, &end, 10);
    return end > digits.text && !*end;
}

/* Returns how many there are, or 0. */
static uint32_t read_numbers(value array, int64_t *numbers)
{
    uint32_t count = 0;
    value item;
    for (value rest = inside(array); take(&rest, &item); count++)
        if (count == GS_CUDNN_MAX_RANK || !read_number(item, &numbers[count]))
            return 0;
    return count;
}

static gs_tensor read_tensor(reader *self, value object)
{
    gs_tensor tensor = {.data_type = -1};
    value key;
    value field;
    self->has_failed |= !read_number(member(object, "name"), &tensor.uid);
    for (value rest = inside(object); take(&rest, &key) && take(&rest, &field);) {
        if (is(key, "dataType"))
            tensor.data_type = gs_tensor_type_named(word_of(field).text);
        else if (is(key, "dim"))
            tensor.rank = read_numbers(field, tensor.sizes);
        else if (is(key, "stride"))
            tensor.stride_count = read_numbers(field, tensor.strides);
        else if (is(key, "isVirtual") || is(key, "isByValue"))
            tensor.is_not_in_memory |= !is(field, "false");
        else if (is(key, "vectCount"))
            read_number(field, &tensor.vector_count);
        else if (is(key, "reordering"))
            tensor.has_own_layout |= !is(field, "CUDNN_TENSOR_REORDERING_NONE");
        else if (is(key, "isRagged"))
            tensor.is_ragged = true;
        else
            tensor.has_own_layout |= !is(key, "name") && !is(key, "vectDim") && !is(key, "ptrAlignment");
    }
    return tensor;
}

static size_t count_of(const gs_text *tensors)
{
    return tensors->length / sizeof(gs_tensor);
}

static void add(reader *self, gs_text *tensors, gs_tensor tensor, int role)
{
    tensor.role = role;
    gs_text_append(tensors, &tensor, sizeof tensor);
    self->has_failed |= tensors->failed || count_of(tensors) > MAX_TENSORS;
}

static void declare(reader *self, value object)
{
    add(self, &self->declared, read_tensor(self, object), -1);
    value offsets;
    value rest = inside(member(object, "isRagged"));
    if (take(&rest, &offsets))
        add(self, &self->used, read_tensor(self, offsets), GS_ROLE_RAGGED_OFFSET);
}

/* An operation names each tensor by its uid, in quotes. */
static void read_operation(reader *self, value object)
{
    word operation = word_of(member(object, "operation"));
    gs_tensor *declared = (gs_tensor *)self->declared.bytes;
    value key;
    value field;
    for (value rest = inside(object); take(&rest, &key) && take(&rest, &field);) {
        int64_t uid;
        if (*field.at != '"' || !read_number(field, &uid))
            continue;
        for (size_t i = 0; i < count_of(&self->declared); i++) {
            if (declared[i].uid == uid && !declared[i].is_not_in_memory) {
                declared[i].role = gs_tensor_role_named(operation.text, word_of(key).text);
                add(self, &self->used, declared[i], declared[i].role);
            }
        }
    }
}

gs_graph_operands *gs_graph_operands_parse(const char *json, size_t length)
{
    reader self = {0};
    value plan;
    value item;
    take(&(value){json, json + strnlen(json, length)}, &plan);
    value graph = member(plan, "operationGraph");
    for (value rest = inside(member(graph, "tensors")); !self.has_failed && take(&rest, &item);)
        declare(&self, item);
    for (value rest = inside(member(graph, "nodes")); !self.has_failed && take(&rest, &item);)
        read_operation(&self, item);
    const gs_tensor *declared = (const gs_tensor *)self.declared.bytes;
    for (size_t i = 0; i < count_of(&self.declared); i++)
        if (declared[i].role < 0)
            add(&self, &self.used, declared[i], -1);
    gs_graph_operands *operands = NULL;
    if (!self.has_failed && self.used.length)
        operands = gs_graph_operands_make((const gs_tensor *)self.used.bytes, count_of(&self.used));
    gs_text_release(&self.declared);
    gs_text_release(&self.used);
    return operands;
}
