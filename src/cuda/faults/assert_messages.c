#include "cuda/faults/assert_messages.h"

void gs_assert_messages_note(const char *format, va_list arguments)
{
    (void)format;
    (void)arguments;
}

size_t gs_assert_messages_copy(gs_arena *arena, gs_assert_message messages[GS_MAX_ASSERT_MESSAGES])
{
    (void)arena;
    (void)messages;
    return 0;
}

void gs_assert_messages_forget(void)
{
}
