# The emulator of a GPU (docs/how-it-works/emulator.md). The interpreter needs nothing of CUDA's.
file(GLOB device_sources CONFIGURE_DEPENDS device/*.c device/sass/*.c)
add_library(emulator_device STATIC ${device_sources})
target_include_directories(emulator_device PUBLIC .)
target_link_libraries(emulator_device PUBLIC gs_ptx gs_binary m)
set_source_files_properties(device/floating.c device/sass/floating.c PROPERTIES COMPILE_OPTIONS -frounding-math)

foreach(test test_device test_machine_code test_routines)
    add_executable(emulator_${test} ${test}.c)
    target_link_libraries(emulator_${test} emulator_device cmocka)
    add_dependencies(host_tests emulator_${test})
    add_test(NAME emulator.${test} COMMAND emulator_${test})
    set_tests_properties(emulator.${test} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()
target_link_libraries(emulator_test_routines gs_instrument)

function(emulator_skip needed)
    foreach(name ${ARGN})
        add_test(NAME emulator.${name} COMMAND sh -c "echo 'This needs ${needed}.'; exit 77")
        set_tests_properties(emulator.${name} PROPERTIES LABELS emulator SKIP_RETURN_CODE 77)
    endforeach()
endfunction()

if(NOT TARGET gs_cuda OR GPUSAN_SANITIZE)
    emulator_skip("the CUDA headers, and no sanitizer" unknown_calls property devices origins
                 cases harmless crossings faults touches travel units memory full_device guarded)
    return()
endif()

set(folder ${CMAKE_CURRENT_BINARY_DIR}/lib)
file(STRINGS ${CUDA_HEADER_DIR}/cuda.h version REGEX "^#define CUDA_VERSION ")
string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9]$" "\\1" cuda_major "${version}")

# emulator_library(PART NAME VERSION [LIBRARY...]): the C files in PART become libNAME.so.VERSION.
function(emulator_library part name version)
    file(GLOB sources CONFIGURE_DEPENDS ${part}/*.c)
    add_library(emulator_${part} SHARED ${sources})
    set_target_properties(emulator_${part} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                                                     LIBRARY_OUTPUT_DIRECTORY ${folder})
    target_include_directories(emulator_${part} SYSTEM PUBLIC ${CUDA_HEADER_DIR})
    target_link_libraries(emulator_${part} PRIVATE emulator_device ${ARGN})
    # Its calls of its own functions must not go through gpusan's hooks.
    target_link_options(emulator_${part} PRIVATE LINKER:-Bsymbolic,-z,defs)
endfunction()

emulator_library(driver cuda 1)
emulator_library(runtime cudart ${cuda_major} ${CMAKE_DL_LIBS})
# Programs ask for symbols with the real runtime's version, which is its file name.
target_link_options(emulator_runtime PRIVATE LINKER:--default-symver)

set(tools ${PROJECT_SOURCE_DIR}/tests/tools)

# emulator_test(NAME SCRIPT [ARGUMENT...]): the script runs as it would on a GPU. Only its environment differs.
# One that finds no GPU, and so asks to be skipped, has found a broken emulator and fails.
function(emulator_test name script)
    add_test(NAME emulator.${name} COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/${script} ${ARGN})
    set(environment LD_LIBRARY_PATH=${folder} NVCC_APPEND_FLAGS=--cudart=shared PYTHONPATH=${tools})
    set_tests_properties(emulator.${name} PROPERTIES LABELS emulator TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

emulator_test(unknown_calls emulator/test_unknown_calls.py)
add_executable(emulator_devices ../devices/devices.c)
target_link_libraries(emulator_devices emulator_driver gs_base ${CMAKE_DL_LIBS})
emulator_test(devices devices/test_devices.py $<TARGET_FILE:gpusan> $<TARGET_FILE:emulator_devices>)
emulator_test(origins toolkit/test_origins.py $<TARGET_FILE:gpusan> ${CUDA_HEADER_DIR} $<TARGET_FILE:emulator_driver>)
emulator_test(headers toolkit/test_headers.py ${CUDA_HEADER_DIR})
add_subdirectory(../property ${PROJECT_BINARY_DIR}/tests/property)
add_subdirectory(../frameworks ${PROJECT_BINARY_DIR}/tests/frameworks)
add_subdirectory(../libraries ${PROJECT_BINARY_DIR}/tests/libraries)

find_program(GPUSAN_NVCC_ON_PATH nvcc PATHS ENV PATH NO_DEFAULT_PATH)
add_subdirectory(../proofs ${PROJECT_BINARY_DIR}/tests/proofs)
add_subdirectory(../recorder ${PROJECT_BINARY_DIR}/tests/recorder)
if(NOT GPUSAN_NVCC_ON_PATH)
    emulator_skip("nvcc on PATH" cases harmless crossings faults touches travel units memory full_device guarded
                  loaded faulty_drivers self_test machine_code fallback machine_cases machine_property)
    return()
endif()

emulator_test(cases tools/score_cases.py --tool "'$<TARGET_FILE:gpusan>'" --programs ${CMAKE_CURRENT_BINARY_DIR}/cases
             --leave-out ${CMAKE_CURRENT_SOURCE_DIR}/gpu_only.txt --same-with=--no-proofs --same-with=--force-proofs
             --same-with=--stand-ins=always)
emulator_test(harmless tools/score_cases.py --tool "'$<TARGET_FILE:gpusan>'" --programs ${CMAKE_CURRENT_BINARY_DIR}/cases
             --lacks gpu --same-with=--no-proofs ${PROJECT_SOURCE_DIR}/tests/cases/harmless)
emulator_test(machine_cases tools/score_cases.py --tool "'$<TARGET_FILE:gpusan>'" --hide-ptx --lacks gpu
             --programs ${CMAKE_CURRENT_BINARY_DIR}/cases --leave-out ${CMAKE_CURRENT_SOURCE_DIR}/gpu_only.txt
             ${PROJECT_SOURCE_DIR}/tests/cases/cuda ${PROJECT_SOURCE_DIR}/tests/cases/harmless)
set_tests_properties(emulator.harmless emulator.machine_cases PROPERTIES RESOURCE_LOCK built_cases)
emulator_test(machine_property property/run_trials.py --gpusan $<TARGET_FILE:gpusan> --trials $<TARGET_FILE:trials>
             --machine-code --kernels 300)
# The scenario "flood" has 64 million threads.
emulator_test(faults cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/faults
             --leave-out flood ^faults)
emulator_test(aborts cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/aborts
             "^aborts(_no_ptx)? ")
emulator_test(crossings cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/crossings
             ^crossings)
emulator_test(loaded cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/loaded
             --leave-out " gpu_" "^(loaded|guesses)")
emulator_test(touches cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/touches
             --leave-out "debug|matrices|cluster|remote|warpgroups" ^touches)
emulator_test(travel cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/travel
             --leave-out older ^travel)
emulator_test(fallback cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/fallback
             ^fallback)
emulator_test(units cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/units
             --leave-out "debug|optimised" ^units)
emulator_test(memory cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/memory
             --leave-out " gpu_" "^(streams|graphs|lifetimes) |^surroundings (overflow|execs|.*tensor_maps)")
emulator_test(full_device cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan>
             --programs ${CMAKE_CURRENT_BINARY_DIR}/full_device "^surroundings full_device")
set_property(TEST emulator.full_device APPEND PROPERTY ENVIRONMENT EMULATOR_DEVICE_MIB=700)
emulator_test(guarded cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/guarded
             --leave-out "shared.*native" "^(guarded|pools|ranges|reuses|reuses_no_ptx) ")
set_tests_properties(emulator.cases emulator.faults PROPERTIES RUN_SERIAL ON)
add_subdirectory(../self_test ${PROJECT_BINARY_DIR}/tests/self_test)
