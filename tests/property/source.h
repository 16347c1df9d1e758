#ifndef PROPERTY_SOURCE_H
#define PROPERTY_SOURCE_H
#include "base/text.h"
#include "trial.h"

/* The trial's PTX module. Its kernel is "trial", and its lines are in the file "SEED.cu". */
gs_text write_module(const trial *subject);
#endif
