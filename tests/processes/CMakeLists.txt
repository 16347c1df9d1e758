# The real library is preloaded into shells here, where a sanitizer's runtime cannot go.
if(GPUSAN_SANITIZE)
    return()
endif()

add_executable(starter starter.c)
add_test(NAME processes.children COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_children.py
         $<TARGET_FILE:gpusan> $<TARGET_FILE:starter> ${CMAKE_C_COMPILER})
set_tests_properties(processes.children PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools)

add_test(NAME opencl.endings COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_endings.py
         $<TARGET_FILE:gpusan> opencl libOpenCL.so.1)
set_tests_properties(opencl.endings PROPERTIES LABELS opencl SKIP_RETURN_CODE 77 TIMEOUT 300
                     ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools)
if(TARGET emulator_driver)
    add_test(NAME gpu.endings COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_endings.py
             $<TARGET_FILE:gpusan> cuda libcuda.so.1)
    set_tests_properties(gpu.endings PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON
                         ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools;ROUNDS=1000000")
    add_test(NAME emulator.endings COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_endings.py
             $<TARGET_FILE:gpusan> cuda $<TARGET_SONAME_FILE:emulator_driver>)
    set_tests_properties(emulator.endings PROPERTIES LABELS emulator TIMEOUT 300
                         ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools)
endif()
