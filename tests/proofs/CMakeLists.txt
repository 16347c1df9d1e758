# Launch proofs from outside, on the emulator and on a GPU. Each script compiles its program itself.
add_executable(test_dependence test_dependence.c)
target_link_libraries(test_dependence emulator_device gs_instrument cmocka)

if(GPUSAN_NVCC_ON_PATH)
    emulator_test(proved_launches proofs/test_proofs.py $<TARGET_FILE:gpusan>)
    emulator_test(repeated_launches proofs/test_repeats.py $<TARGET_FILE:gpusan>)
    emulator_test(repeated_machine_code proofs/test_repeats.py $<TARGET_FILE:gpusan> --machine-code)
    emulator_test(cold_start proofs/test_cold_start.py $<TARGET_FILE:gpusan>)
    emulator_test(stand_in_property property/run_trials.py --gpusan $<TARGET_FILE:gpusan> --trials $<TARGET_FILE:trials>
                  --stand-ins --kernels 100)
    add_test(NAME emulator.dependence COMMAND test_dependence)
    add_test(NAME emulator.machine_repeats COMMAND repeat_trials 0 150 --machine-code)
    set_tests_properties(emulator.dependence emulator.machine_repeats PROPERTIES LABELS emulator TIMEOUT 900)
else()
    emulator_skip("nvcc on PATH" proved_launches repeated_launches repeated_machine_code dependence machine_repeats
                  cold_start stand_in_property)
endif()

function(gpu_proof_test name script)
    add_test(NAME gpu.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}
             $<TARGET_FILE:gpusan> ${ARGN})
    set_tests_properties(gpu.${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON
                         ENVIRONMENT PYTHONPATH=${tools})
endfunction()
gpu_proof_test(proved_launches test_proofs.py)
gpu_proof_test(cold_start test_cold_start.py)
gpu_proof_test(repeated_launches test_repeats.py)
gpu_proof_test(repeated_machine_code test_repeats.py --machine-code)
