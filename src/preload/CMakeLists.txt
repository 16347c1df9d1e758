add_library(gpusan_preload SHARED dlsym.c listener.c processes.c)
target_compile_definitions(gpusan_preload PRIVATE GS_CHECKS_CUDA=$<TARGET_EXISTS:gs_cuda>)
target_link_libraries(gpusan_preload PRIVATE gs_opencl_hooks $<TARGET_NAME_IF_EXISTS:gs_cuda_hooks>
                      $<TARGET_NAME_IF_EXISTS:gs_libraries_hooks> $<TARGET_NAME_IF_EXISTS:gs_frameworks_hooks>)
set_target_properties(gpusan_preload PROPERTIES OUTPUT_NAME gpusan
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GPUSAN_LIBRARY_FOLDER})
target_link_options(gpusan_preload PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic-functions,-z,nodelete,-z,defs)
target_link_options(gpusan_preload PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
set_property(TARGET gpusan_preload PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/versions.map
             ${CMAKE_CURRENT_SOURCE_DIR}/launch_path.ld)

# These put the code of a launch on a few pages, and the small variables apart from the large arrays. gold and mold lack
# the script's INSERT.
include(CheckLinkerFlag)
set(layout_options LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/launch_path.ld,--sort-section=alignment)
check_linker_flag(C ${layout_options} GPUSAN_CAN_ORDER_SECTIONS)
target_link_options(gpusan_preload PRIVATE $<$<BOOL:${GPUSAN_CAN_ORDER_SECTIONS}>:${layout_options}>)
if(TARGET gpusan_clc)
    add_dependencies(gpusan_preload gpusan_clc)
endif()
if(TARGET gpusan_self_test)
    add_dependencies(gpusan_preload gpusan_self_test)
endif()
