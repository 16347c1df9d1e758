# `make test-stress` runs these for longer, and again under ThreadSanitizer.
add_custom_target(stress DEPENDS gpusan gpusan_preload)
if(GPUSAN_SANITIZE_THREADS)
    set(length --rounds-each 2000) # long enough for the work that gpusan does in the background
endif()

# stress_test(API LABEL ENVIRONMENT [ARGUMENT...])
function(stress_test api label environment)
    add_executable(stress_${api} main.c on_${api}.c)
    add_dependencies(stress stress_${api})
    add_test(NAME stress.${api} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_stress.py
             --gpusan $<TARGET_FILE:gpusan> --program $<TARGET_FILE:stress_${api}> ${length} ${ARGN})
    set_tests_properties(stress.${api} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900
                         ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools;${environment}")
endfunction()

if(TARGET emulator_driver)
    add_executable(stress_lifetimes lifetimes.c)
    add_dependencies(stress stress_lifetimes)
    stress_test(cuda emulator "TSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/driver.supp'"
                --lifetimes $<TARGET_FILE:stress_lifetimes>)
    target_link_libraries(stress_cuda emulator_driver pthread)
    target_link_libraries(stress_lifetimes emulator_driver pthread)
endif()
if(TARGET opencl_device)
    stress_test(opencl opencl "" --opencl pocl)
    target_include_directories(stress_opencl PRIVATE ../opencl)
    target_link_libraries(stress_opencl opencl_device)
endif()
