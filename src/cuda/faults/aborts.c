#include "cuda/faults/aborts.h"

#include <string.h>

#include "cuda/faults/assert_messages.h"
#include "cuda/guard/guard.h"

enum { MAX_DEVICE_FRAMES = 64 };

static const gs_abort *abort_of(const gs_marked_abort *marked)
{
    return &marked->plan->aborts.items[marked->mark.place.abort - 1];
}

/* With no message, this asks for a trap. */
static bool tells_of(const gs_assert_message *message, const gs_marked_abort *marked)
{
    uint16_t line = marked->mark.place.line;
    if (abort_of(marked)->is_trap || !message)
        return abort_of(marked)->is_trap && !message;
    return !line || line == (uint16_t)message->assertion.place.line;
}

static gs_error_event error_of(const gs_assert_message *message, bool is_trap)
{
    gs_error_event error = {.kind = GS_ASSERTION, .count = 1, .is_trap = is_trap, .has_thread = message != NULL};
    if (!message)
        return error;
    error.assertion = message->assertion;
    error.device_stack = &message->assertion.place;
    error.device_depth = 1;
    memcpy(error.block, message->block, sizeof error.block);
    memcpy(error.thread, message->thread, sizeof error.thread);
    return error;
}

static void take_thread(gs_error_event *error, const gs_mark_place *place)
{
    error->has_thread = true;
    memcpy(error->block, (uint32_t[]){place->block_x, place->block_y, place->block_z}, sizeof error->block);
    for (unsigned axis = 0; axis < 3; axis++)
        error->thread[axis] = place->thread >> axis * GS_MARK_THREAD_BITS & ((1U << GS_MARK_THREAD_BITS) - 1);
}

static bool has_line(const gs_source_frame *frames, size_t depth, uint32_t line)
{
    for (size_t i = 0; i < depth; i++)
        if (frames[i].line && (frames[i].line == line || !line))
            return true;
    return false;
}

/* Line information also gives an assertion's callers. Without that, its own text is the better place. */
static void report_marked(gs_context *context, const gs_marked_abort *marked, const gs_assert_message *message)
{
    const gs_abort *abort = abort_of(marked);
    gs_error_event error = error_of(message, abort->is_trap);
    gs_source_frame frames[MAX_DEVICE_FRAMES];
    gs_fault place = {.callers = marked->mark.callers, .device_stack = abort->stack.frames, abort->stack.depth};
    size_t depth = gs_plan_stack_of(marked->plan, &place, frames, MAX_DEVICE_FRAMES);
    uint32_t line = error.assertion.place.line;
    if (!line || has_line(frames, depth, line)) {
        error.device_stack = frames;
        error.device_depth = depth;
    }
    error.kernel = marked->kernel;
    error.ptx_line = abort->ptx_line;
    error.has_code_offset = marked->plan->is_machine_code;
    error.code_offset = abort->code_offset;
    take_thread(&error, &marked->mark.place);
    gs_guard_report_abort(context, error, &marked->mark.launch);
}

static bool is_same_launch(const gs_mark_launch *a, const gs_mark_launch *b)
{
    return a->twin_id == b->twin_id && a->launch_tag == b->launch_tag && a->node_tag == b->node_tag;
}

/* Reports it once for each launch, since an unrolled loop has many copies of it. Returns whether there was any. */
static bool report_launches(gs_context *context, const gs_marked_abort *marked, size_t count,
                            const gs_assert_message *message)
{
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        bool is_new = tells_of(message, &marked[i]);
        for (size_t k = 0; k < i && is_new; k++)
            is_new = !tells_of(message, &marked[k]) || !is_same_launch(&marked[k].mark.launch, &marked[i].mark.launch);
        if (is_new)
            report_marked(context, &marked[i], message);
        has_any |= is_new;
    }
    return has_any;
}

/* With no mark that fits, the kernel ran unchanged. With no message, the driver has printed in an unknown way. */
static bool report_rest(gs_context *context, const gs_marked_abort *marked, const gs_assert_message *messages,
                        size_t message_count, CUresult result)
{
    bool is_assert = result == CUDA_ERROR_ASSERT;
    for (size_t i = 0; is_assert && i < message_count; i++)
        gs_guard_report_abort(context, error_of(&messages[i], false), NULL);
    if (is_assert && message_count)
        return true;
    if (marked)
        report_marked(context, marked, NULL);
    return marked ||
           (gs_driver_may_be_abort(result) && gs_guard_report_abort(context, error_of(NULL, !is_assert), NULL));
}

bool gs_aborts_report(gs_context *context, const gs_marked_abort *marked, size_t count, CUresult result)
{
    gs_assert_message messages[GS_MAX_ASSERT_MESSAGES];
    size_t message_count = gs_assert_messages_get(messages);
    bool is_reported = report_launches(context, marked, count, NULL);
    for (size_t i = 0; i < message_count; i++)
        is_reported |= report_launches(context, marked, count, &messages[i]);
    if (!is_reported && result != CUDA_SUCCESS)
        is_reported = report_rest(context, count ? marked : NULL, messages, message_count, result);
    return is_reported;
}
