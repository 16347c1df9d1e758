/* peers.h: which device has access to which memory. Needs the driver's lock.
 *
 * cuMemAlloc's memory belongs to a context: any device can copy it, and kernels need peer access to that context.
 * Mapped memory belongs to none, so both need access to the mapping, whether or not peer access is enabled. */
#ifndef DRIVER_PEERS_H
#define DRIVER_PEERS_H
#include "driver/state.h"

/* cuMemAlloc's memory at this address is the current context's. */
void note_owner(uint64_t address);
bool may_copy(CUdevice device, uint64_t address);
bool current_device_may_access(uint64_t address);
#endif
