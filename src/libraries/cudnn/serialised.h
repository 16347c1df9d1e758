/* serialised.h: finds the tensors in the JSON form of an execution plan, which is all that there is of a plan that was
 * made earlier or elsewhere. XLA loads its attention so. The form is not documented; this is as cuDNN 9.19 writes it.
 */
#ifndef GS_LIBRARIES_CUDNN_SERIALISED_H
#define GS_LIBRARIES_CUDNN_SERIALISED_H
#include "libraries/cudnn/tensors.h"

/* Returns NULL if the text has another form. A tensor with a field that is new is left unchecked. */
gs_graph_operands *gs_graph_operands_parse(const char *json, size_t length);
#endif
