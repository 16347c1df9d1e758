#include "opencl/zones/compare_tuning.h"

static size_t class_of(size_t objects)
{
    size_t class = 0;
    while (class + 1 < GS_TUNING_CLASSES && objects > (size_t)1 << class)
        class += 1;
    return class;
}

bool gs_compare_tuning_picks_device(gs_compare_tuning *tuning, size_t objects)
{
    if (tuning->host_total_us < GS_TUNING_ENTRY_US)
        return false;
    __typeof__(tuning->classes[0]) *times = &tuning->classes[class_of(objects)];
    if (times->device.trials < GS_TUNING_TRIALS || times->host.trials < GS_TUNING_TRIALS)
        return times->device.trials < GS_TUNING_TRIALS;
    bool retries_slower = ++times->checks % GS_TUNING_RETRY_PERIOD == 0;
    return (times->device.object_ns < times->host.object_ns) != retries_slower;
}

void gs_compare_tuning_record(gs_compare_tuning *tuning, size_t objects, bool was_on_device, uint64_t spent_us)
{
    __typeof__(tuning->classes[0]) *times = &tuning->classes[class_of(objects)];
    __typeof__(times->host) *time = was_on_device ? &times->device : &times->host;
    uint64_t object_ns = spent_us * 1000 / objects;
    if (!was_on_device)
        tuning->host_total_us += spent_us;
    /* A first call, or one in which the thread was preempted, is far slower than usual and must not skew the
     * average. */
    if (time->trials++ < GS_TUNING_TRIALS)
        time->object_ns = time->trials == 1 || object_ns < time->object_ns ? object_ns : time->object_ns;
    else
        time->object_ns =
            (7 * time->object_ns + (object_ns < 2 * time->object_ns ? object_ns : 2 * time->object_ns + 8)) / 8;
}
