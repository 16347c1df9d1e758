add_test(NAME opencl.workloads COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run_workloads.py
         --gpusan $<TARGET_FILE:gpusan> --quick)
set_tests_properties(opencl.workloads PROPERTIES LABELS opencl SKIP_RETURN_CODE 77 TIMEOUT 600)
add_test(NAME tools.workload_verdicts COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_verdicts.py)
