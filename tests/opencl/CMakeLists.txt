# Programs that run under the real library on a real driver. They are not sanitized, since PoCL compiles in them.
find_library(OPENCL_LOADER OpenCL)
if(GPUSAN_SANITIZE OR NOT OPENCL_LOADER)
    return()
endif()

add_library(opencl_device STATIC device.c)
target_compile_definitions(opencl_device PUBLIC $<TARGET_PROPERTY:gs_opencl,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_options(opencl_device PUBLIC -g -fno-optimize-sibling-calls)
target_link_libraries(opencl_device PUBLIC gs_base ${OPENCL_LOADER} pthread)
foreach(program answers attribution builds crossing host_errors liveness neighbours residence random_commands run_kernels
        shortcuts)
    add_executable(opencl_${program} ${program}.c)
    target_link_libraries(opencl_${program} opencl_device)
    set_target_properties(opencl_${program} PROPERTIES OUTPUT_NAME ${program})
endforeach()

add_executable(opencl_opener opener.c)
target_link_libraries(opencl_opener ${CMAKE_DL_LIBS})
add_library(opencl_plugin MODULE plugin.c)
target_link_libraries(opencl_plugin opencl_device)
add_library(opencl_disguise MODULE disguise.c)
add_library(opencl_own_pointers MODULE own_pointers.c)
foreach(target opener plugin disguise own_pointers)
    target_compile_definitions(opencl_${target} PRIVATE CL_TARGET_OPENCL_VERSION=300)
    set_target_properties(opencl_${target} PROPERTIES OUTPUT_NAME ${target} PREFIX "")
endforeach()

foreach(script run_tests test_kernels test_random_kernels)
    set(run Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}.py --gpusan $<TARGET_FILE:gpusan>
            --programs ${CMAKE_CURRENT_BINARY_DIR})
    add_test(NAME opencl.${script} COMMAND ${run} --opencl pocl)
    add_test(NAME gpu.opencl_${script} COMMAND ${run} --opencl nvidia)
    set_tests_properties(opencl.${script} gpu.opencl_${script} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                         ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools)
    set_tests_properties(opencl.${script} PROPERTIES LABELS opencl)
    set_tests_properties(gpu.opencl_${script} PROPERTIES LABELS gpu RUN_SERIAL ON)
endforeach()

add_test(NAME opencl.test_rounding COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_rounding.py
         --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR} --opencl pocl)
set_tests_properties(opencl.test_rounding PROPERTIES LABELS opencl SKIP_RETURN_CODE 77 TIMEOUT 900
                     ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools)

if(TARGET gpusan_clc)
    add_executable(opencl_prove_kernels prove_kernels.c)
    target_link_libraries(opencl_prove_kernels gs_opencl)
    add_test(NAME opencl.test_proofs COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_proofs.py
             --rewriter $<TARGET_FILE:gpusan_clc> --prover $<TARGET_FILE:opencl_prove_kernels>)
    set_tests_properties(opencl.test_proofs PROPERTIES LABELS opencl ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools)
endif()
