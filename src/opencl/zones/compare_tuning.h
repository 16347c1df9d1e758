/* compare_tuning.h: learns whether the host or the device compares red zones faster, by timing real checks of each
 * size. Valid when zeroed. Not thread-safe. */
#ifndef GS_OPENCL_ZONES_COMPARE_TUNING_H
#define GS_OPENCL_ZONES_COMPARE_TUNING_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { GS_TUNING_CLASSES = 5, GS_TUNING_ENTRY_US = 100000, GS_TUNING_TRIALS = 4, GS_TUNING_RETRY_PERIOD = 64 };

typedef struct {
    uint64_t host_total_us;
    struct {
        uint64_t checks;
        struct {
            uint64_t trials, object_ns; /* a moving average */
        } host, device;
    } classes[GS_TUNING_CLASSES]; /* by the number of objects, in powers of two */
} gs_compare_tuning;

/* The device must compile a kernel first. So it is not tried until the host has spent about that long on
 * comparisons. */
bool gs_compare_tuning_picks_device(gs_compare_tuning *tuning, size_t objects);
void gs_compare_tuning_record(gs_compare_tuning *tuning, size_t objects, bool was_on_device, uint64_t spent_us);
#endif
