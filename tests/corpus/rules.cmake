# How the corpus's inputs are built and checked. An input is named SOURCE[.VARIANT].KIND, and so is its test.
set(corpus_folder ${CMAKE_CURRENT_BINARY_DIR}/inputs)
file(MAKE_DIRECTORY ${corpus_folder})

if(GPUSAN_NVCC)
    execute_process(COMMAND ${GPUSAN_NVCC} -E -x c++ -include cublas_v2.h /dev/null
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    string(COMPARE EQUAL "${status}" 0 corpus_has_cublas)
endif()

function(corpus_skip name reason)
    add_test(NAME corpus.${name} COMMAND sh -c "echo '${reason}'; exit 77")
    set_tests_properties(corpus.${name} PROPERTIES LABELS corpus SKIP_RETURN_CODE 77)
endfunction()

# `reference` is PTX with the same kernels as `input`.
function(corpus_test name input reference)
    if(NOT GPUSAN_PTXAS)
        corpus_skip(${name} "ptxas is not installed")
        return()
    endif()
    add_test(NAME corpus.${name}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh $<TARGET_FILE:gpusan> ${GPUSAN_PTXAS} ${input} ${reference})
    set_tests_properties(corpus.${name} PROPERTIES LABELS corpus FIXTURES_REQUIRED corpus_inputs)
endfunction()

# corpus_build(NAME SOURCE COMMAND...)
function(corpus_build name source)
    get_filename_component(folder ${source} DIRECTORY)
    file(GLOB headers ${folder}/*.h)
    add_custom_command(OUTPUT ${corpus_folder}/${name} COMMAND ${ARGN} ${source} -o ${corpus_folder}/${name}
                       DEPENDS ${source} ${headers} VERBATIM)
    set_property(DIRECTORY APPEND PROPERTY corpus_inputs ${corpus_folder}/${name})
endfunction()

# corpus_nvcc(NAME SOURCE FLAG...). A binary must hold the kernels of SOURCE.ptx.
function(corpus_nvcc name source)
    if(NOT GPUSAN_NVCC)
        corpus_skip(${name} "nvcc is not installed")
        return()
    endif()
    corpus_build(${name} ${source} ${GPUSAN_NVCC} ${ARGN})
    set(reference ${name})
    if(NOT name MATCHES "\\.ptx$")
        string(REGEX REPLACE "\\..*" ".ptx" reference ${name})
    endif()
    corpus_test(${name} ${corpus_folder}/${name} ${corpus_folder}/${reference})
endfunction()

# corpus_clang(NAME SOURCE FLAG...). No CUDA toolkit is used, since clang may not know the installed one.
function(corpus_clang name source)
    if(NOT GPUSAN_CLANG)
        corpus_skip(${name} "clang is not installed")
        return()
    endif()
    corpus_build(${name} ${source} ${GPUSAN_CLANG} -x cuda -S --cuda-device-only --cuda-gpu-arch=sm_75 -nocudainc
                 -nocudalib --cuda-path=${corpus_folder} -Xclang -target-feature -Xclang +ptx70 ${ARGN})
    corpus_test(${name} ${corpus_folder}/${name} ${corpus_folder}/${name})
endfunction()

function(corpus_assemble name ptx architecture)
    if(GPUSAN_PTXAS)
        corpus_build(${name} ${ptx} ${GPUSAN_PTXAS} -lineinfo -arch=${architecture})
    endif()
endfunction()

function(corpus_add_build_step)
    get_property(inputs DIRECTORY PROPERTY corpus_inputs)
    add_custom_target(corpus_inputs DEPENDS ${inputs})
    cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
    add_test(NAME corpus.build_inputs
             COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target corpus_inputs --parallel ${cores})
    set_tests_properties(corpus.build_inputs PROPERTIES LABELS corpus FIXTURES_SETUP corpus_inputs RUN_SERIAL TRUE
                                                        TIMEOUT 900)
endfunction()
