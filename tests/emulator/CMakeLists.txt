# The stand-in for a GPU (docs/how-it-works/emulator.md). The interpreter needs nothing of CUDA's.
file(GLOB device_sources CONFIGURE_DEPENDS device/*.c)
add_library(standin_device STATIC ${device_sources})
target_include_directories(standin_device PUBLIC .)
target_link_libraries(standin_device PUBLIC gs_ptx m)
set_source_files_properties(device/floating.c PROPERTIES COMPILE_OPTIONS -frounding-math)

add_executable(standin_test_device test_device.c)
target_link_libraries(standin_test_device standin_device cmocka)
add_dependencies(host_tests standin_test_device)
add_test(NAME standin.test_device COMMAND standin_test_device)
set_tests_properties(standin.test_device PROPERTIES LABELS unit TIMEOUT 300)

function(standin_skip needed)
    foreach(name ${ARGN})
        add_test(NAME standin.${name} COMMAND sh -c "echo 'This needs ${needed}.'; exit 77")
        set_tests_properties(standin.${name} PROPERTIES LABELS standin SKIP_RETURN_CODE 77)
    endforeach()
endfunction()

if(NOT TARGET gs_cuda OR GPUSAN_SANITIZE)
    standin_skip("the CUDA headers, and no sanitizer" unknown_calls property devices origins
                 cases harmless crossings faults touches travel units memory full_device guarded)
    return()
endif()

set(folder ${CMAKE_CURRENT_BINARY_DIR}/lib)
file(STRINGS ${CUDA_HEADER_DIR}/cuda.h version REGEX "^#define CUDA_VERSION ")
string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9]$" "\\1" cuda_major "${version}")

# standin_library(PART NAME VERSION [LIBRARY...]): the C files in PART become libNAME.so.VERSION.
function(standin_library part name version)
    file(GLOB sources CONFIGURE_DEPENDS ${part}/*.c)
    add_library(standin_${part} SHARED ${sources})
    set_target_properties(standin_${part} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                                                     LIBRARY_OUTPUT_DIRECTORY ${folder})
    target_include_directories(standin_${part} SYSTEM PUBLIC ${CUDA_HEADER_DIR})
    target_link_libraries(standin_${part} PRIVATE standin_device ${ARGN})
    # Its calls of its own functions must not go through gpusan's hooks.
    target_link_options(standin_${part} PRIVATE LINKER:-Bsymbolic,-z,defs)
endfunction()

standin_library(driver cuda 1 gs_binary)
standin_library(runtime cudart ${cuda_major} ${CMAKE_DL_LIBS})
# Programs ask for symbols with the real runtime's version, which is its file name.
target_link_options(standin_runtime PRIVATE LINKER:--default-symver)

set(tools ${PROJECT_SOURCE_DIR}/tests/tools)

# standin_test(NAME SCRIPT [ARGUMENT...]): the script runs as it would on a GPU. Only its environment differs.
# One that finds no GPU, and so asks to be skipped, has found a broken stand-in and fails.
function(standin_test name script)
    add_test(NAME standin.${name} COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/tests/${script} ${ARGN})
    set(environment LD_LIBRARY_PATH=${folder} NVCC_APPEND_FLAGS=--cudart=shared PYTHONPATH=${tools})
    set_tests_properties(standin.${name} PROPERTIES LABELS standin TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

standin_test(unknown_calls emulator/test_unknown_calls.py)
add_executable(standin_devices ../devices/devices.c)
target_link_libraries(standin_devices standin_driver gs_base ${CMAKE_DL_LIBS})
standin_test(devices devices/test_devices.py $<TARGET_FILE:gpusan> $<TARGET_FILE:standin_devices>)
standin_test(origins toolkit/test_origins.py $<TARGET_FILE:gpusan> ${CUDA_HEADER_DIR} $<TARGET_FILE:standin_driver>)
standin_test(headers toolkit/test_headers.py ${CUDA_HEADER_DIR})
add_subdirectory(../property ${PROJECT_BINARY_DIR}/tests/property)
add_subdirectory(../frameworks ${PROJECT_BINARY_DIR}/tests/frameworks)

find_program(GPUSAN_NVCC_ON_PATH nvcc PATHS ENV PATH NO_DEFAULT_PATH)
add_subdirectory(../proofs ${PROJECT_BINARY_DIR}/tests/proofs)
add_subdirectory(../recorder ${PROJECT_BINARY_DIR}/tests/recorder)
if(NOT GPUSAN_NVCC_ON_PATH)
    standin_skip("nvcc on PATH" cases harmless crossings faults touches travel units memory full_device guarded)
    return()
endif()

standin_test(cases tools/score_cases.py --tool "'$<TARGET_FILE:gpusan>'" --programs ${CMAKE_CURRENT_BINARY_DIR}/cases
             --leave-out ${CMAKE_CURRENT_SOURCE_DIR}/gpu_only.txt --same-with=--no-proofs --same-with=--force-proofs)
standin_test(harmless tools/score_cases.py --tool "'$<TARGET_FILE:gpusan>'" --programs ${CMAKE_CURRENT_BINARY_DIR}/cases
             --lacks gpu --same-with=--no-proofs ${PROJECT_SOURCE_DIR}/tests/cases/harmless)
# The scenario "flood" has 64 million threads.
standin_test(faults cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/faults
             --leave-out flood ^faults)
standin_test(crossings cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/crossings
             ^crossings)
standin_test(touches cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/touches
             --leave-out "debug|matrices|cluster|remote|warpgroups" ^touches)
standin_test(travel cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/travel
             --leave-out older ^travel)
standin_test(units cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/units
             --leave-out "debug|older|optimised" ^units)
standin_test(memory cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/memory
             --leave-out " gpu_" "^(streams|graphs|lifetimes) |^surroundings (overflow|execs)")
standin_test(full_device cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan>
             --programs ${CMAKE_CURRENT_BINARY_DIR}/full_device "^surroundings full_device")
set_property(TEST standin.full_device APPEND PROPERTY ENVIRONMENT STANDIN_DEVICE_MIB=700)
standin_test(guarded cuda/run_tests.py --gpusan $<TARGET_FILE:gpusan> --programs ${CMAKE_CURRENT_BINARY_DIR}/guarded
             "^(guarded|pools) ")
set_tests_properties(standin.cases standin.faults PROPERTIES RUN_SERIAL ON)
