/* The ways to build a program, and what happens where its checked form cannot be had. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "device.h"

#define STORE "(global int *p, int at, int value) { p[at] = value; }\n"

static cl_program from_source(const char *source)
{
    cl_program made = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    REQUIRE(made);
    return made;
}

static void build(const char *source, const char *options)
{
    program = from_source(source);
    build_or_show_log(program, options);
}

/* Returns element 0 afterwards. */
static int launch(const char *name, int at)
{
    cl_mem buffer = make_buffer(BYTES);
    cl_kernel kernel = aim(make_kernel(name), buffer, at, 7);
    enqueue(queue, kernel, NULL, false);
    CHECK(clReleaseKernel(kernel));
    return read_element(buffer, 0);
}

static void syntax_error(void)
{
    static char log[4096];
    program = from_source("kernel void broken(global int *p) { p[0] = missing; }");
    cl_int result = clBuildProgram(program, 0, NULL, "", NULL, NULL);
    CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    REQUIRE(result == CL_BUILD_PROGRAM_FAILURE && strstr(log, "missing") && !strstr(log, "gpusan"));
}

static void linked(void)
{
    cl_program header = from_source("void put(global int *p, int at, int value);\n");
    cl_program parts[] = {
        from_source(
            "#include \"lib/put.h\"\nkernel void outer(global int *p, int at, int value) { put(p, at, value); }"),
        from_source("#include <lib/put.h>\nvoid put(global int *p, int at, int value)\n{ p[at + EXTRA] = value; }")};
    for (int i = 0; i < 2; i++)
        CHECK(clCompileProgram(parts[i], 0, NULL, "-DEXTRA=1", 1, &header, &(const char *){"lib/put.h"}, NULL, NULL));
    program = clLinkProgram(context, 0, NULL, "", 2, parts, NULL, NULL, NULL);
    CHECK(clReleaseProgram(parts[0]));
    CHECK(clReleaseProgram(parts[1]));
    REQUIRE(launch("outer", -1) == 7);
    launch("outer", LENGTH - 1);
}

/* The file is gone by the time that a kernel is made. */
static void included(void)
{
    char folder[] = "/tmp/gpusan_test_XXXXXX";
    REQUIRE(mkdtemp(folder) && chdir(folder) == 0);
    gs_make_folders_for("inner/store.h");
    const char *text = "\nkernel void NAME" STORE;
    REQUIRE(gs_write_file("inner/store.h", (gs_bytes){text, strlen(text)}));
    build("#include \"store.h\"\n", "-I inner -D NAME=stored");
    REQUIRE(unlink("inner/store.h") == 0 && rmdir("inner") == 0 && chdir("/") == 0 && rmdir(folder) == 0);
    launch("stored", LENGTH);
}

static void rebuilt(void)
{
    build("kernel void fixed(global int *p, int at, int value) { p[at] = VALUE; }", "-DVALUE=1");
    REQUIRE(launch("fixed", 0) == 1);
    build_or_show_log(program, "-DVALUE=2");
    cl_kernel keeps_it_built = make_kernel("fixed");
    REQUIRE(clBuildProgram(program, 0, NULL, "-DVALUE=3", NULL, NULL) == CL_INVALID_OPERATION);
    REQUIRE(launch("fixed", 0) == 2);
    CHECK(clReleaseKernel(keeps_it_built));
}

static void CL_CALLBACK make_in_callback(cl_program built, void *kernel)
{
    *(_Atomic(cl_kernel) *)kernel = clCreateKernel(built, "early", NULL);
}

static void program_released_first(void)
{
    static _Atomic(cl_kernel) kernel;
    program = from_source("kernel void early" STORE);
    CHECK(clBuildProgram(program, 0, NULL, NULL, make_in_callback, &kernel));
    for (int ms = 0; ms < 60000 && !kernel; ms++)
        usleep(1000);
    CHECK(clReleaseProgram(program));
    enqueue(queue, aim(kernel, make_buffer(BYTES), LENGTH, 1), NULL, false);
    CHECK(clFinish(queue));
}

/* In the file that BINARY names. */
static void save_binary(void)
{
    build("kernel void cached" STORE, "");
    size_t length = 0;
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof length, &length, NULL));
    char *binary = malloc(length);
    CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    REQUIRE(binary && !memmem(binary, length, "gpusan_", strlen("gpusan_")));
    REQUIRE(gs_write_file(getenv("BINARY"), (gs_bytes){binary, length}));
    free(binary);
}

static void load_binary(void)
{
    static gs_text binary;
    REQUIRE(gs_read_file(getenv("BINARY"), &binary));
    program = clCreateProgramWithBinary(context, 1, &device, &binary.length, (const unsigned char **)&binary.bytes,
                                        NULL, NULL);
    build_or_show_log(program, "");
    REQUIRE(launch("cached", 0) == 7);
    launch("cached", LENGTH);
}

static void kernel_calls_kernel(void)
{
    build("kernel void inner" STORE "kernel void outer(global int *p, int at, int value) { inner(p, at, value); }", "");
    launch("outer", LENGTH);
}

/* The write goes ahead, and the guarded launch after it is not blamed for the changed zone. */
static void straddle_then_guarded(void)
{
    cl_mem buffer = make_buffer(BYTES);
    build("kernel void wide(global int *p, int at, int value) { vstore2((int2)(value), 0, p + at); }", "");
    cl_kernel wide = aim(make_kernel("wide"), buffer, LENGTH - 1, 5);
    build("kernel void inner" STORE "kernel void outer(global int *p, int at, int value) { inner(p, at, value); }", "");
    cl_kernel guarded = aim(make_kernel("outer"), buffer, 0, 1);
    for (int i = 0; i < 3; i++)
        enqueue(queue, i == 1 ? wide : guarded, NULL, false);
    REQUIRE(read_element(buffer, LENGTH - 1) == 5);
    CHECK(clReleaseMemObject(buffer));
}

static void all_local_memory(void)
{
    cl_ulong bytes = 0;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    build("kernel void greedy(global int *p, local volatile int *tile) { tile[p[1]] = 3; p[0] = tile[p[2]]; }", "");
    cl_kernel kernel = make_kernel("greedy");
    cl_mem buffer = make_buffer(BYTES);
    SET(kernel, 0, buffer);
    CHECK(clSetKernelArg(kernel, 1, bytes - 64, NULL));
    enqueue(queue, kernel, NULL, false);
    REQUIRE(read_element(buffer, 0) == 3);
}

static void quoted_definition(void)
{
    build("kernel void listed(global int *p, int at, int value) { int list[] = {LIST}; p[at] = list[at + 1]; }",
          "-DLIST=\"1, abs(-2)\"");
    REQUIRE(launch("listed", 0) == 2);
}

/* In the program's own kernels the tables are shared. Only a direct read keeps that so in the checked form. */
static void private_tables(void)
{
    enum { ITEMS = 8192 };
    gs_text table = {0};
    for (int i = 0; i < 2048; i++)
        gs_text_printf(&table, "%d,", i);
    gs_text source = {0};
    gs_text_printf(&source,
                   "#define TABLE const int table[] = {%s}; size_t id = get_global_id(0)\n"
                   "int look_up(const int *table, int at) { return table[at]; }\n"
                   "kernel void direct(global int *p) { TABLE; p[id] = table[p[id] + 1]; }\n"
                   "kernel void indirect(global int *p) { TABLE; p[id] = look_up(table, p[id] + 1); }\n",
                   table.bytes);
    build(source.bytes, "");
    gs_text_release(&table);
    gs_text_release(&source);
    cl_mem buffer = make_buffer(ITEMS * sizeof(int));
    for (int i = 0; i < 2; i++) {
        cl_kernel kernel = make_kernel(i ? "indirect" : "direct");
        SET(kernel, 0, buffer);
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){4096}, 0, NULL, NULL));
    }
    REQUIRE(read_element(buffer, ITEMS - 1) == 2);
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

/* PoCL starts its own linker only at a launch, or for a probe that is not in gpusan's cache. */
static void no_child_is_seen(void)
{
    build("kernel void warm" STORE, "");
    REQUIRE(signal(SIGCHLD, count_signal) != SIG_ERR);
    build("kernel void quiet" STORE, "");
    make_kernel("quiet");
    REQUIRE(!signals && waitpid(-1, NULL, WNOHANG | __WALL) < 0);
    REQUIRE(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
    launch("quiet", LENGTH);
}

/* The same handles and values, but not the same size. */
static void verdict_follows_arguments(void)
{
    cl_kernel kernel = make_kernel("stamp");
    for (int length = LENGTH + 2; length >= LENGTH; length--) {
        cl_mem buffer = make_buffer(length * sizeof(int));
        enqueue(queue, aim(kernel, buffer, LENGTH, 1), NULL, false);
        CHECK(clFinish(queue));
        CHECK(clReleaseMemObject(buffer));
    }
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"syntax_error", syntax_error},
                                         {"linked", linked},
                                         {"included", included},
                                         {"rebuilt", rebuilt},
                                         {"program_released_first", program_released_first},
                                         {"save_binary", save_binary},
                                         {"load_binary", load_binary},
                                         {"kernel_calls_kernel", kernel_calls_kernel},
                                         {"straddle_then_guarded", straddle_then_guarded},
                                         {"all_local_memory", all_local_memory},
                                         {"quoted_definition", quoted_definition},
                                         {"private_tables", private_tables},
                                         {"no_child_is_seen", no_child_is_seen},
                                         {"verdict_follows_arguments", verdict_follows_arguments},
                                         {0}};
    return run_scenario(scenarios, argc, argv);
}
