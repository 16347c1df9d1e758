/* Stands in for libgpusan.so. A test finds it in the program's memory map. */
const char gs_idle_library[] = "idle";
