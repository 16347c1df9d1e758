/* user_events.h: while the program has a user event that it has not set, any command may wait for the host, or be
 * cancelled. Otherwise a command can safely be made to wait for any earlier one. Thread-safe. */
#ifndef GS_OPENCL_DRIVER_USER_EVENTS_H
#define GS_OPENCL_DRIVER_USER_EVENTS_H
#include "opencl/driver/driver.h"

void gs_cl_note_user_event_made(void);
/* When the program sets a user event, the first notes an error status before the driver's call. The second follows the
 * driver's call, if that succeeded. */
void gs_cl_note_cancellation(void);
void gs_cl_note_user_event_set(void);

bool gs_cl_has_open_user_events(void);
bool gs_cl_has_cancelled_commands(void);

/* PoCL aborts when it cancels a run of commands whose events nobody holds. So this retains the event of one of gpusan's
 * commands for as long as any user event is unset. The event may be NULL. */
void gs_cl_hold_while_cancellable(cl_event event);
#endif
