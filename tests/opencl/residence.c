/* A driver keeps track of which copy of a buffer is current, and does not know that a kernel wrote next to it. So each
 * buffer here has another history of being on the host and on the device before its last launch. */
#include "device.h"

static int host[LENGTH];
static cl_kernel stamp;
static bool oversteps;

/* Each history has a kernel of its own, and so a report of its own. */
static void finish_as(const char *name, cl_mem buffer)
{
    const char *source[] = {"kernel void ", name, "(global int *p, int at, int value) { p[at] = value; }"};
    program = clCreateProgramWithSource(context, 3, source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    enqueue(queue, aim(make_kernel(name), buffer, oversteps ? LENGTH : LENGTH - 1, 7), NULL, false);
    CHECK(clFinish(queue));
    CHECK(clReleaseMemObject(buffer));
}

static cl_mem fresh(cl_mem_flags flags)
{
    return make_buffer_with(flags, BYTES, flags & CL_MEM_COPY_HOST_PTR ? host : NULL);
}

static cl_mem launched(cl_mem buffer)
{
    enqueue(queue, aim(stamp, buffer, 0, 1), NULL, false);
    REQUIRE(read_element(buffer, 0) == 1);
    return buffer;
}

static cl_mem mapped(cl_mem buffer, cl_map_flags flags)
{
    int *elements = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, BYTES, 0, NULL, NULL, NULL);
    REQUIRE(elements);
    if (flags != CL_MAP_READ)
        memset(elements, 0, BYTES);
    CHECK(clEnqueueUnmapMemObject(queue, buffer, elements, 0, NULL, NULL));
    return buffer;
}

static cl_mem migrated(cl_mem buffer, cl_mem_migration_flags flags)
{
    CHECK(clEnqueueMigrateMemObjects(queue, 1, &buffer, flags, 0, NULL, NULL));
    return buffer;
}

static void stays_inside(void)
{
    stamp = make_kernel("stamp");
    finish_as("untouched", fresh(0));
    finish_as("copied", fresh(CL_MEM_COPY_HOST_PTR));
    finish_as("pinned", fresh(CL_MEM_ALLOC_HOST_PTR));
    finish_as("pinned_and_copied", fresh(CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR));
    finish_as("hidden", fresh(CL_MEM_HOST_NO_ACCESS | CL_MEM_COPY_HOST_PTR));
    finish_as("used", launched(fresh(CL_MEM_COPY_HOST_PTR)));
    finish_as("filled_by_map", mapped(fresh(CL_MEM_ALLOC_HOST_PTR), CL_MAP_WRITE));
    finish_as("read_by_map", mapped(launched(fresh(0)), CL_MAP_READ));
    finish_as("written_by_map", mapped(launched(fresh(CL_MEM_COPY_HOST_PTR)), CL_MAP_WRITE));
    finish_as("replaced_by_map", mapped(launched(fresh(CL_MEM_ALLOC_HOST_PTR)), CL_MAP_WRITE_INVALIDATE_REGION));
    finish_as("sent_home", migrated(launched(fresh(0)), CL_MIGRATE_MEM_OBJECT_HOST));
    finish_as("prefetched", migrated(fresh(0), 0));
    finish_as("discarded", migrated(launched(fresh(0)), CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED));
}

static void overflows(void)
{
    oversteps = true;
    stays_inside();
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"stays_inside", stays_inside}, {"overflows", overflows}, {0}};
    return run_scenario(scenarios, argc, argv);
}
