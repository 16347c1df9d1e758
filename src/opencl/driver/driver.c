#include "opencl/driver/driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "runtime/lock.h"

gs_cl_calls gs_cl;

static gs_mutex lock = GS_MUTEX(GS_RANK_CL_RECORDS);
static atomic_bool has_calls, is_checking, has_records;

void gs_cl_lock(void)
{
    gs_mutex_lock(&lock);
}

void gs_cl_unlock(void)
{
    gs_mutex_unlock(&lock);
}

void gs_cl_note_records(void)
{
    has_records = true;
}

static void stand_down(void)
{
    if (has_records)
        is_checking = false;
    gs_cl_unlock();
}

void gs_cl_use_calls(const gs_cl_calls *calls)
{
    bool is_under_gpusan = gs_sender_settings() != NULL;
    gs_cl_lock();
    bool is_first = !has_calls;
    if (is_first) {
        gs_cl = *calls;
        is_checking = is_under_gpusan;
        has_calls = true;
    }
    gs_cl_unlock();
    if (is_first) {
        pthread_atfork(gs_cl_lock, gs_cl_unlock, stand_down);
        gs_note_gpu_use();
    }
}

bool gs_cl_has_calls(void)
{
    return has_calls;
}

bool gs_cl_is_checking(void)
{
    return is_checking;
}

cl_int gs_cl_answer(const void *answer, size_t answer_bytes, size_t room_bytes, void *value, size_t *needed_bytes)
{
    if (value && room_bytes < answer_bytes)
        return CL_INVALID_VALUE;
    if (value && answer_bytes)
        memcpy(value, answer, answer_bytes);
    if (needed_bytes)
        *needed_bytes = answer_bytes;
    return CL_SUCCESS;
}
