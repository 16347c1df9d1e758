#include "clc/task.h"

#include <ctype.h>

enum { MAX_ARENA_BYTES = 1 << 30 };

static jmp_buf on_refusal;
static gs_text refusal;

gs_arena gs_clc_arena = {.limit_bytes = MAX_ARENA_BYTES, .on_exhausted = &on_refusal};

size_t gs_clc_word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' || text[length] & 0x80)
        length++;
    return length;
}

gs_bytes gs_clc_keep(gs_text *text)
{
    if (text->failed)
        longjmp(on_refusal, 1);
    char *copy = GS_NEW(&gs_clc_arena, char, text->length + 1);
    gs_bytes kept = {text->length ? memcpy(copy, text->bytes, text->length) : copy, text->length};
    gs_text_release(text);
    return kept;
}

gs_bytes gs_clc_perform(gs_bytes (*task)(gs_bytes request), gs_bytes request)
{
    gs_text_release(&refusal);
    if (!setjmp(on_refusal))
        return task(request);
    if (!refusal.length)
        gs_message_add_string(&refusal, "refusal", "its program is too large to rewrite");
    return gs_bytes_of(&refusal);
}

void gs_clc_refuse(const char *advice, const char *format, ...)
{
    gs_text reason = {0};
    va_list arguments;
    va_start(arguments, format);
    gs_text_vprintf(&reason, format, arguments);
    va_end(arguments);
    gs_message_add(&refusal, "refusal", gs_bytes_of(&reason));
    gs_text_release(&reason);
    if (advice)
        gs_message_add_string(&refusal, "advice", advice);
    longjmp(on_refusal, 1);
}
