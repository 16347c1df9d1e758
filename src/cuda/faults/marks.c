#include "cuda/faults/marks.h"

enum {
    GROUPS = 16, /* twins share them, since only a few can abort at the same moment */
    MARKS = GROUPS * GS_MARKS_PER_TWIN,
    BEACONS = 1 << 14, /* more than the driver's queues hold */
};

typedef struct {
    gs_fault_record records[GS_MAILBOX_RECORDS];
    gs_abort_mark marks[MARKS];
    uint32_t beacons[BEACONS];
} whole_mailbox;

/* NULL if the context has never had a twin. */
static whole_mailbox *whole(const gs_mailbox *box)
{
    return (void *)box->records;
}

size_t gs_mailbox_bytes(void)
{
    return sizeof(whole_mailbox);
}

CUdeviceptr gs_marks_of_twin(const gs_mailbox *box, uint32_t twin_id)
{
    return box->device_address + offsetof(whole_mailbox, marks) +
           sizeof(gs_abort_mark) * GS_MARKS_PER_TWIN * (twin_id % GROUPS);
}

size_t gs_marks_read(const gs_mailbox *box, gs_abort_mark *marks, size_t capacity)
{
    const whole_mailbox *all = whole(box);
    size_t count = 0;
    for (size_t i = 0; all && i < MARKS && count < capacity; i++)
        if (__atomic_load_n(&all->marks[i].launch.twin_id, __ATOMIC_ACQUIRE))
            marks[count++] = all->marks[i];
    return count;
}

bool gs_marks_exist(const gs_mailbox *box)
{
    gs_abort_mark first;
    return gs_marks_read(box, &first, 1);
}

void gs_marks_clear(const gs_mailbox *box)
{
    whole_mailbox *all = whole(box);
    for (size_t i = 0; all && i < MARKS; i++)
        __atomic_store_n(&all->marks[i].launch.twin_id, 0, __ATOMIC_RELAXED);
}

gs_beacon gs_queue_beacon(const gs_mailbox *box, CUstream stream)
{
    static _Atomic uint32_t last_number;
    uint32_t number = ++last_number;
    CUdeviceptr word = box->device_address + offsetof(whole_mailbox, beacons) + number % BEACONS * sizeof number;
    if (!box->device_address || gs_driver.cuStreamWriteValue32_v2(stream, word, number, 0) != CUDA_SUCCESS)
        return (gs_beacon){0};
    return (gs_beacon){&whole(box)->beacons[number % BEACONS], number};
}
