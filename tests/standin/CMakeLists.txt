# The stand-in for a GPU (docs/standin.md). The interpreter needs nothing of CUDA's.
file(GLOB device_sources CONFIGURE_DEPENDS device/*.c)
add_library(standin_device STATIC ${device_sources})
target_include_directories(standin_device PUBLIC .)
target_link_libraries(standin_device PUBLIC gs_ptx m)
set_source_files_properties(device/floating.c PROPERTIES COMPILE_OPTIONS -frounding-math)

set(folder ${CMAKE_CURRENT_BINARY_DIR}/lib)
file(STRINGS ${CUDA_HEADER_DIR}/cuda.h version REGEX "^#define CUDA_VERSION ")
string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9]$" "\\1" cuda_major "${version}")

# standin_library(PART NAME VERSION [LIBRARY...]): the C files in PART become libNAME.so.VERSION.
function(standin_library part name version)
    file(GLOB sources CONFIGURE_DEPENDS ${part}/*.c)
    add_library(standin_${part} SHARED ${sources})
    set_target_properties(standin_${part} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                                                     LIBRARY_OUTPUT_DIRECTORY ${folder})
    target_include_directories(standin_${part} SYSTEM PUBLIC ${CUDA_HEADER_DIR})
    target_link_libraries(standin_${part} PRIVATE standin_device ${ARGN})
    # Its calls of its own functions must not go through gpusan's hooks.
    target_link_options(standin_${part} PRIVATE LINKER:-Bsymbolic,-z,defs)
endfunction()

standin_library(driver cuda 1 gs_binary)
standin_library(runtime cudart ${cuda_major} ${CMAKE_DL_LIBS})
# Programs ask for symbols with the real runtime's version, which is its file name.
target_link_options(standin_runtime PRIVATE LINKER:--default-symver)
