#include "cuda/faults/assert_messages.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "runtime/lock.h"

/* The driver prints FILE:LINE: FUNCTION: block: [X,Y,Z], thread: [X,Y,Z] Assertion `EXPRESSION` failed.
 * It makes one call for each value, with the words before that. */
#define BEFORE_BLOCK ": block: ["
#define BEFORE_THREAD "], thread: ["
#define BEFORE_EXPRESSION "] Assertion `"

enum { MAX_TEXT_BYTES = 1 << 20 };

static gs_mutex lock = GS_MUTEX(GS_RANK_ASSERT_MESSAGES);
static struct {
    gs_assert_message message;
    gs_text text; /* that its strings lie in */
} kept[GS_MAX_ASSERT_MESSAGES];
static size_t kept_count;
static _Atomic uint32_t piece_count;

/* Returns what follows them and `after`, or NULL. */
static char *read_axes(char *text, uint32_t axes[3], const char *after)
{
    for (size_t axis = 0; axis < 3; axis++)
        axes[axis] = (uint32_t)strtoul(text + (axis && *text == ','), &text, 10);
    return strncmp(text, after, strlen(after)) == 0 ? text + strlen(after) : NULL;
}

/* A path may have colons too. */
static void read_place(char *text, gs_source_frame *place)
{
    for (char *colon = text; (colon = strchr(colon, ':')); colon++) {
        char *end = colon + 1 + strspn(colon + 1, "0123456789");
        if (end == colon + 1 || (*end && strncmp(end, ": ", 2) != 0))
            continue;
        *place = (gs_source_frame){*end ? end + 2 : NULL, text, (uint32_t)strtoul(colon + 1, NULL, 10), 0};
        *colon = '\0';
        return;
    }
}

/* Cuts the text into the message's strings. */
static bool parse(char *text, gs_assert_message *message)
{
    char *block = strstr(text, BEFORE_BLOCK);
    char *thread = block ? read_axes(block + strlen(BEFORE_BLOCK), message->block, BEFORE_THREAD) : NULL;
    char *expression = thread ? read_axes(thread, message->thread, BEFORE_EXPRESSION) : NULL;
    if (!expression)
        return false;
    *block = '\0';
    message->assertion.expression = expression;
    read_place(text, &message->assertion.place);
    return true;
}

static bool is_kept(const gs_event_assertion *assertion)
{
    for (size_t i = 0; i < kept_count; i++)
        if (kept[i].message.assertion.place.line == assertion->place.line &&
            strcmp(kept[i].message.assertion.expression, assertion->expression) == 0)
            return true;
    return false;
}

/* Takes the text over, if the message is new. */
static void keep(gs_text *text)
{
    gs_assert_message message = {0};
    if (text->failed || !parse(text->bytes, &message) || kept_count == GS_MAX_ASSERT_MESSAGES ||
        is_kept(&message.assertion))
        return;
    kept[kept_count].message = message;
    kept[kept_count++].text = *text;
    *text = (gs_text){0};
}

void gs_assert_messages_note(const char *format, va_list arguments)
{
    static gs_text pieces;
    gs_mutex_lock(&lock);
    piece_count++;
    gs_text_vprintf(&pieces, format, arguments);
    bool has_expression = strstr(format, BEFORE_EXPRESSION "%s");
    if (has_expression)
        keep(&pieces);
    if (has_expression || strchr(format, '\n') || pieces.length > MAX_TEXT_BYTES)
        gs_text_release(&pieces);
    gs_mutex_unlock(&lock);
}

uint32_t gs_assert_messages_progress(void)
{
    return piece_count;
}

size_t gs_assert_messages_get(gs_assert_message messages[GS_MAX_ASSERT_MESSAGES])
{
    gs_mutex_lock(&lock);
    size_t count = kept_count;
    for (size_t i = 0; i < count; i++)
        messages[i] = kept[i].message;
    gs_mutex_unlock(&lock);
    return count;
}

void gs_assert_messages_forget(void)
{
    gs_mutex_lock(&lock);
    while (kept_count)
        gs_text_release(&kept[--kept_count].text);
    gs_mutex_unlock(&lock);
}
