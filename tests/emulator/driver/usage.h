/* usage.h: the device's capacity, which is 80 GiB unless EMULATOR_DEVICE_MIB says otherwise. */
#ifndef DRIVER_USAGE_H
#define DRIVER_USAGE_H
#include <stdint.h>

/* The driver's lock must be held. */
uint64_t free_device_bytes(void);
#endif
