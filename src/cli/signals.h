/* signals.h: gpusan runs in the program's place, so it forwards the signals that are sent to it. */
#ifndef GS_CLI_SIGNALS_H
#define GS_CLI_SIGNALS_H
#include <sys/types.h>

#include "events/receiver.h"

/* Installs the handlers and starts the witness, but holds signals back until there is a program to give them to. */
void gs_signals_take_over(void);

/* Notes the signals that arrived before the program existed. */
void gs_signals_before_fork(void);
/* For the child: the dispositions and the mask that gpusan was started with. */
void gs_signals_restore(void);

/* From now on signals go to `program`, and a child's end wakes `receiver`. With 0 or NULL, they are dropped. */
void gs_signals_forward(pid_t program, gs_receiver *receiver);
#endif
