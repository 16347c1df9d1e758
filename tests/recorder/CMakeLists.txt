# gpusan trace, on the emulator and on a GPU. The script compiles its program itself.
if(GPUSAN_NVCC_ON_PATH)
    emulator_test(recorder recorder/test_recorder.py $<TARGET_FILE:gpusan> ${CMAKE_CURRENT_BINARY_DIR}/emulator emulator)
else()
    emulator_skip("nvcc on PATH" recorder)
endif()
add_test(NAME gpu.recorder COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_recorder.py
         $<TARGET_FILE:gpusan> ${CMAKE_CURRENT_BINARY_DIR}/gpu gpu)
set_tests_properties(gpu.recorder PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON ENVIRONMENT PYTHONPATH=${tools})

add_executable(print_twins print_twins.c)
target_link_libraries(print_twins gs_instrument)
if(GPUSAN_PTXAS)
    file(GLOB fixtures CONFIGURE_DEPENDS ../corpus/fixtures/*.ptx)
    add_test(NAME corpus.recording_twins COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_assembling.py
             $<TARGET_FILE:print_twins> ${GPUSAN_PTXAS} ${fixtures})
    set_tests_properties(corpus.recording_twins PROPERTIES LABELS corpus ENVIRONMENT PYTHONPATH=${tools})
endif()
