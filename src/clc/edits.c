#include "clc/edits.h"

#include <stdlib.h>

#define COPY_MARK "\001"

struct gs_edit {
    uint32_t start, end;
    int64_t rank; /* among those at one place: what closes, innermost first, and then what opens, outermost first */
    const char *text;
    bool shows_in_copies;
    const char *lead; /* follows the text, and starts what is repeated */
    bool repeats;     /* the text is followed by all that was written since the last open `lead` */
};

static gs_edit *add(gs_edits *edits, const gs_clc_node *node, uint32_t start, uint32_t end, bool opens,
                    const char *text)
{
    int64_t inwardness = ((int64_t)node->depth << 32) + (int64_t)edits->count + 1;
    gs_edit *edit = GS_CLC_PUSH(*edits);
    *edit = (gs_edit){.start = start, .end = end, .rank = opens ? inwardness : -inwardness, .text = text};
    return edit;
}

void gs_edit_wrap(gs_edits *edits, const gs_clc_node *node, const char *before, const char *after)
{
    add(edits, node, node->start, node->start, true, GS_CLC_FORMAT(" %s", before));
    add(edits, node, node->end, node->end, false, after);
}

void gs_edit_wrap_closely(gs_edits *edits, const gs_clc_node *node, const char *before, const char *after)
{
    gs_edit_wrap(edits, node, before, after);
    edits->items[edits->count - 2].rank += INT32_MAX;
    edits->items[edits->count - 1].rank -= INT32_MAX;
}

void gs_edit_replace(gs_edits *edits, const gs_clc_node *node, uint32_t start, uint32_t end, const char *text)
{
    add(edits, node, start, end, start == node->start, text);
}

void gs_edit_add_arguments(gs_edits *edits, const gs_clc_node *call, const char *text)
{
    add(edits, call, call->end - 1, call->end - 1, false, text)->shows_in_copies = true;
}

void gs_edit_repeat(gs_edits *edits, const gs_clc_node *node, gs_repetition_edit repetition)
{
    add(edits, node, repetition.start, repetition.head, true, "{ ");
    add(edits, node, repetition.repeated, repetition.repeated, false, repetition.before)->lead = repetition.lead;
    /* Of two that close, the later comes first. */
    add(edits, node, repetition.end, repetition.end, false, "} }");
    add(edits, node, repetition.end, repetition.end, false, repetition.between)->repeats = true;
}

const char *gs_edit_copy_of(const gs_clc_node *node)
{
    return GS_CLC_FORMAT(COPY_MARK "%u,%u;", node->start, node->end);
}

const char *gs_type_of_pointer(const gs_clc_node *pointer)
{
    return GS_CLC_FORMAT("__typeof__(&*(%s))", gs_edit_copy_of(pointer));
}

static int in_order(const void *a, const void *b)
{
    const gs_edit *first = a;
    const gs_edit *second = b;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return (first->rank > second->rank) - (first->rank < second->rank);
}

static void put_copy(const gs_edits *edits, const gs_edit *near, const char *text, uint32_t start, uint32_t end,
                     gs_text *out)
{
    while (near > edits->items && near->start > start)
        near--;
    for (; near < edits->items + edits->count && near->start < end; near++) {
        if (!near->shows_in_copies || near->start < start)
            continue;
        gs_text_append(out, text + start, near->start - start);
        gs_text_puts(out, near->text);
        start = near->start;
    }
    gs_text_append(out, text + start, end - start);
}

static void put_edit(const gs_edits *edits, const gs_edit *edit, const char *text, gs_text *out)
{
    const char *rest = edit->text;
    for (const char *mark; (mark = strstr(rest, COPY_MARK));) {
        gs_text_append(out, rest, mark - rest);
        char *next = NULL;
        uint32_t start = (uint32_t)strtoul(mark + 1, &next, 10);
        uint32_t end = (uint32_t)strtoul(next + 1, &next, 10);
        put_copy(edits, edit, text, start, end, out);
        rest = next + 1;
    }
    gs_text_puts(out, rest);
}

void gs_edits_apply(gs_edits *edits, const char *text, gs_text *out)
{
    if (edits->count)
        qsort(edits->items, edits->count, sizeof(gs_edit), in_order);
    uint32_t done = 0;
    GS_VECTOR(size_t) leads = {0};
    GS_EACH (gs_edit, edit, *edits) {
        if (edit->start < done || edit->end < edit->start)
            gs_clc_refuse(NULL, "its program has a construct that gpusan cannot rewrite");
        gs_text_append(out, text + done, edit->start - done);
        size_t lead = edit->repeats && leads.count ? leads.items[--leads.count] : out->length;
        const char *repeated = lead < out->length ? gs_clc_copy(out->bytes + lead, out->length - lead) : "";
        put_edit(edits, edit, text, out);
        if (edit->lead)
            *GS_CLC_PUSH(leads) = out->length;
        gs_text_puts(out, edit->lead ? edit->lead : repeated);
        done = edit->end;
    }
    gs_text_puts(out, text + done);
}
