add_executable(libraries_print_calls print_calls.c)
target_link_libraries(libraries_print_calls gs_libraries)

emulator_test(library_headers libraries/test_headers.py $<TARGET_FILE:libraries_print_calls> ${CUDA_HEADER_DIR})
emulator_test(library_footprints libraries/test_footprints.py $<TARGET_FILE:gpusan> ${CUDA_HEADER_DIR})
emulator_test(library_calls libraries/test_calls.py $<TARGET_FILE:gpusan> ${CUDA_HEADER_DIR} $<TARGET_FILE:emulator_driver>)
add_test(NAME gpu.library_footprints COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_footprints.py
         --real --rounds=3 $<TARGET_FILE:gpusan> ${CUDA_HEADER_DIR})
add_test(NAME gpu.linear_algebra COMMAND gpusan ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/linear_algebra.py)
set_tests_properties(gpu.library_footprints gpu.linear_algebra
                     PROPERTIES LABELS gpu RUN_SERIAL ON ENVIRONMENT PYTHONPATH=${tools})
set_tests_properties(emulator.library_headers emulator.library_footprints gpu.library_footprints gpu.linear_algebra
                     PROPERTIES SKIP_RETURN_CODE 77)
