find_path(OPENCL_HEADER_DIR CL/cl_layer.h)
if(NOT OPENCL_HEADER_DIR)
    message(FATAL_ERROR "CL/cl_layer.h is missing. Install opencl-c-headers, or run `make packages`.")
endif()

gs_module(opencl gs_runtime)
target_include_directories(gs_opencl SYSTEM PUBLIC ${OPENCL_HEADER_DIR})
target_compile_definitions(gs_opencl PUBLIC CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_0_APIS
                           CL_USE_DEPRECATED_OPENCL_1_1_APIS CL_USE_DEPRECATED_OPENCL_1_2_APIS)
gs_hooks(opencl)
