/* requirements.h: --require-exact and --require-cuda-init, which keep a job from passing while it checks nothing. */
#ifndef GS_CLI_REQUIREMENTS_H
#define GS_CLI_REQUIREMENTS_H
#include <jansson.h>
#include <regex.h>

#include "cli/options.h"
#include "events/receiver.h"

typedef struct {
    const gs_options *options;
    json_t *summary; /* which gets whatever is not met */
    regex_t kernels;
    bool names_kernels, is_unmet;
} gs_requirements;

/* The options must have passed gs_choices_read. */
void gs_requirements_begin(gs_requirements *self, const gs_options *options, json_t *summary);
void gs_requirements_add_gap(gs_requirements *self, const gs_gap_event *gap);
void gs_requirements_end(gs_requirements *self, const gs_tally *tally);
void gs_requirements_release(gs_requirements *self);
#endif
