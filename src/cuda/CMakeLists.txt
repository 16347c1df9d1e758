find_path(CUDA_HEADER_DIR cuda.h HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES include)
set(cuda_version 0)
if(CUDA_HEADER_DIR)
    file(STRINGS ${CUDA_HEADER_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
    string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()

if(cuda_version LESS 12080)
    message(STATUS "No cuda.h of CUDA 12.8 or later: this build will not check CUDA programs")
    return()
endif()

gs_module(cuda gs_check gs_binary gs_process)
target_include_directories(gs_cuda SYSTEM PUBLIC ${CUDA_HEADER_DIR})
# This makes cuda.h declare every version of each call under its exported name.
target_compile_definitions(gs_cuda PUBLIC __CUDA_API_VERSION_INTERNAL)
gs_hooks(cuda)
add_subdirectory(${PROJECT_SOURCE_DIR}/tests/unit/cuda/lookup lookup)
