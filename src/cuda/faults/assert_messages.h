/* assert_messages.h: what the driver has printed about failed assertions. No call gives that text, and this way it is
 * known also for a kernel that ran unchanged. Thread-safe. */
#ifndef GS_CUDA_FAULTS_ASSERT_MESSAGES_H
#define GS_CUDA_FAULTS_ASSERT_MESSAGES_H
#include <stdarg.h>

#include "events/event.h"

enum { GS_MAX_ASSERT_MESSAGES = 16 };

typedef struct {
    gs_event_assertion assertion;
    uint32_t block[3], thread[3]; /* of the first that failed it */
} gs_assert_message;

/* Sees each piece that the driver prints, and keeps the first message about each assertion. It may run under the
 * driver's locks, so it waits for no other part of gpusan. */
void gs_assert_messages_note(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
/* It changes whenever the driver prints. */
uint32_t gs_assert_messages_progress(void);

/* Returns how many there are. Their strings last until gs_assert_messages_forget. */
size_t gs_assert_messages_get(gs_assert_message messages[GS_MAX_ASSERT_MESSAGES]);
/* For when they have been reported, and the driver will print no more of them. */
void gs_assert_messages_forget(void);
#endif
