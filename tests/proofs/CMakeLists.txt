# Launch proofs from outside, on the emulator and on a GPU. The script compiles its program itself.
if(GPUSAN_NVCC_ON_PATH)
    emulator_test(proved_launches proofs/test_proofs.py $<TARGET_FILE:gpusan>)
else()
    emulator_skip("nvcc on PATH" proved_launches)
endif()
add_test(NAME gpu.proved_launches COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_proofs.py
         $<TARGET_FILE:gpusan>)
set_tests_properties(gpu.proved_launches PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON
                     ENVIRONMENT PYTHONPATH=${tools})
