# Static copies, with their symbols hidden, cannot meet another zstd or lz4 that the checked program brings.
# Not every distribution's archives are position-independent, so try them in a shared object first.
include(CheckCSourceCompiles)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LIBRARIES -l:libzstd.a -l:liblz4.a)
set(CMAKE_REQUIRED_LINK_OPTIONS -shared -Wl,-z,text)
set(CMAKE_REQUIRED_FLAGS -fPIC)
check_c_source_compiles([[
#include <lz4.h>
#include <zstd.h>
int main(int count, char **words)
{
    return (int)ZSTD_decompress(words[0], 1, words[1], 1) + LZ4_decompress_safe(words[0], words[1], count, 1);
}]] GPUSAN_STATIC_DECOMPRESSORS)
cmake_pop_check_state()

if(GPUSAN_STATIC_DECOMPRESSORS)
    gs_module(binary gs_base -l:libzstd.a -l:liblz4.a)
    target_link_options(gs_binary INTERFACE LINKER:--exclude-libs,libzstd.a:liblz4.a)
else()
    gs_module(binary gs_base zstd lz4)
endif()

if(GPUSAN_TESTS)
    include(${PROJECT_SOURCE_DIR}/tests/unit/binary/fixtures.cmake)
endif()
