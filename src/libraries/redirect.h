/* redirect.h: makes the calls in the table reach their stubs, however the program finds them.
 *
 * Exported hooks would not do. A weak reference would find one where there is no library, and with two copies of a
 * library a hook could not know which was meant. Instead, each copy's own table of symbols is changed in memory. The
 * loader then binds as it always does, and hands out a stub of the very copy that it has chosen. */
#ifndef GS_LIBRARIES_REDIRECT_H
#define GS_LIBRARIES_REDIRECT_H
#include "libraries/call.h"

/* Redirects the libraries that have been loaded since the last call, and what the loader has already bound to them.
 * No other thread may be loading a library. */
void gs_redirect_libraries(void);

/* Returns NULL unless the address is that of a stub. */
const gs_bound_call *gs_redirected_call(const void *address);
#endif
