/* marks.h: what the GPU leaves in host memory to be read after its context has died: the marks of aborts (abi.h), and
 * beacons. They follow the records of the context's mailbox. Thread-safe. */
#ifndef GS_CUDA_FAULTS_MARKS_H
#define GS_CUDA_FAULTS_MARKS_H
#include "cuda/context/context_state.h"
#include "cuda/guard/stream_history.h"

/* Of the mailbox with all this. */
size_t gs_mailbox_bytes(void);
/* For a twin's header. The mailbox must be open. */
CUdeviceptr gs_marks_of_twin(const gs_mailbox *box, uint32_t twin_id);

/* Copies those that have been written, and returns how many. */
size_t gs_marks_read(const gs_mailbox *box, gs_abort_mark *marks, size_t capacity);
bool gs_marks_exist(const gs_mailbox *box);
void gs_marks_clear(const gs_mailbox *box);

/* It shows later whether the stream got this far. There is none until the mailbox is open. */
gs_beacon gs_queue_beacon(const gs_mailbox *box, CUstream stream);
#endif
