find_path(CUDA_HEADER_DIR cuda.h HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
          PATH_SUFFIXES nvidia/cu13/include include)
set(cuda_version 0)
if(CUDA_HEADER_DIR)
    file(STRINGS ${CUDA_HEADER_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
    string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()

if(cuda_version LESS 12080)
    message(STATUS "No cuda.h of CUDA 12.8 or later: this build will not check CUDA programs")
    return()
endif()

gs_module(cuda gs_instrument gs_prove gs_cache gs_trace gs_binary gs_runtime)
target_include_directories(gs_cuda SYSTEM PUBLIC ${CUDA_HEADER_DIR})
# This makes cuda.h declare every version of each call under its exported name.
target_compile_definitions(gs_cuda PUBLIC __CUDA_API_VERSION_INTERNAL)
gs_hooks(cuda)

set(scans ${CMAKE_CURRENT_SOURCE_DIR}/faults/scans.ptx)
set_source_files_properties(faults/scans.c PROPERTIES COMPILE_DEFINITIONS GS_SCANS_PTX_PATH="${scans}"
                            OBJECT_DEPENDS ${scans})

set(trial ${CMAKE_CURRENT_SOURCE_DIR}/self_test/trial.ptx)
set_source_files_properties(self_test/trial.c PROPERTIES COMPILE_DEFINITIONS GS_TRIAL_PTX_PATH="${trial}"
                            OBJECT_DEPENDS ${trial})
add_executable(gpusan_self_test self_test/main.c)
target_link_libraries(gpusan_self_test gs_cuda)
set_target_properties(gpusan_self_test PROPERTIES OUTPUT_NAME gpusan-self-test
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${GPUSAN_LIBRARY_FOLDER})
install(TARGETS gpusan_self_test RUNTIME DESTINATION ${GPUSAN_LIBRARY_FOLDER})
if(GPUSAN_TESTS)
    add_subdirectory(${PROJECT_SOURCE_DIR}/tests/unit/cuda/lookup lookup)
endif()
