/* device.h: what the test programs share: the first device, one program, and calls that must succeed. */
#ifndef GS_TEST_DEVICE_H
#define GS_TEST_DEVICE_H
#include <CL/cl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77, LENGTH = 100, BYTES = LENGTH * sizeof(int) };

extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;
extern cl_program program;

#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
#define CHECK(call) REQUIRE((call) == CL_SUCCESS)
#define SET(kernel, index, value) CHECK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
void require(bool holds, const char *condition, const char *file, int line);

/* The program has these kernels, each run by one work-item:
 *   first, second, third (global int *p, int at, int value)       p[at] += value
 *   stamp (global int *p, int at, int value)                      p[at] = value
 *   move (global const int *from, global int *to, int at)         to[at] = from[at]
 *   pair (global int *left, global int *right, int at)            left[at] += 1, then right[0] += left[at]
 *   append (global int *log, global int *length)                  log[length[0]++] = 1
 *   smear (global int *p, int at, int end)                        p[at] = 0, and so on up to p[end - 1]
 *   tally (global int *p, int at, int times)                      atomic_inc(p + at), so many times */
void open_device(void);
/* The same without the program. */
void open_context(void);
void build_or_show_log(cl_program built, const char *options);
void close_device(void);
void need_svm(cl_device_svm_capabilities capability);
size_t alignment_bytes(void);

cl_kernel make_kernel(const char *name);
/* For a test with a source of its own, which replaces the program at the first call. */
cl_kernel make_kernel_of(const char *own_source, const char *name);
cl_command_queue make_queue(cl_command_queue_properties properties);
/* Filled with zeros. */
cl_mem make_buffer(size_t size_bytes);
cl_mem make_buffer_with(cl_mem_flags flags, size_t size_bytes, void *host);
cl_mem make_sub_buffer(cl_mem parent, size_t origin_bytes, size_t size_bytes);
int read_element(cl_mem buffer, size_t index);

/* `after` may be NULL. Returns the event only if asked to. */
cl_event enqueue(cl_command_queue on, cl_kernel kernel, cl_event after, bool wants_event);
/* Sets the arguments of one of the kernels that take an index and a value. */
cl_kernel aim(cl_kernel kernel, cl_mem buffer, int at, int value);

typedef struct {
    const char *name;
    void (*run)(void);
} scenario;

/* Opens the device and runs the scenario that is named on the command line. The list ends with an empty entry. */
int run_scenario(const scenario *scenarios, int argc, char **argv);
#endif
