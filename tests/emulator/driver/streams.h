/* streams.h: a stream only matters while it is capturing, since nothing is ever queued. */
#ifndef DRIVER_STREAMS_H
#define DRIVER_STREAMS_H
#include "driver/state.h"

CUcontext context_of(CUstream stream);
/* The graph that the stream is capturing into, or NULL. */
CUgraph captured_graph(CUstream stream);
void set_captured_graph(CUstream stream, CUgraph graph);

/* For the calls that a graph has no node for. */
void stop_if_capturing(CUstream stream, const char *call);

#define IN_STREAM(stream)                                                                                              \
    IN_CONTEXT();                                                                                                      \
    stop_if_capturing(stream, __func__)
#endif
