# The corpus: for PTX from many compilers, ptxas must accept the checked form, and no kernel may go missing.
# It needs no GPU. The first test builds the inputs, so a build that runs no corpus test does not pay for them.
find_program(GPUSAN_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
find_program(GPUSAN_PTXAS ptxas HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
find_program(GPUSAN_CLANG NAMES clang clang-14)
include(${CMAKE_CURRENT_SOURCE_DIR}/rules.cmake)

set(cases ${PROJECT_SOURCE_DIR}/tests/cases/cuda)
set(programs ${CMAKE_CURRENT_SOURCE_DIR}/programs)
set(bench ${PROJECT_SOURCE_DIR}/bench/cuda/bench.cu)
set(optimised -O2 -lineinfo)

file(GLOB case_sources CONFIGURE_DEPENDS ${cases}/*.cu)
file(GLOB program_sources CONFIGURE_DEPENDS ${programs}/*.cu)
foreach(source ${case_sources} ${bench} ${program_sources})
    get_filename_component(name ${source} NAME_WE)
    if(name STREQUAL "warpgroups")
        corpus_nvcc(${name}.ptx ${source} -ptx -arch=sm_90a ${optimised})
    elseif(name STREQUAL "clean_cublas" AND NOT corpus_has_cublas)
        corpus_skip(${name}.ptx "the toolkit has no cuBLAS headers")
        list(REMOVE_ITEM case_sources ${source})
    else()
        corpus_nvcc(${name}.ptx ${source} -ptx -arch=sm_90 ${optimised})
    endif()
endforeach()

foreach(name clean_cooperative_groups clean_printf clean_recursion clean_struct_arrays constant_overflow global_cp_async
        global_noinline_call global_struct_argument heap_overflow local_overflow shared_dynamic_too_small
        shared_generic_atomic)
    corpus_nvcc(${name}.debug.ptx ${cases}/${name}.cu -ptx -arch=sm_90 -G)
endforeach()
corpus_nvcc(bench.debug.ptx ${bench} -ptx -arch=sm_90 -G)

foreach(level O0 O2)
    corpus_clang(portable.clang_${level}.ptx ${programs}/portable.cu -${level})
    corpus_clang(portable.clang_${level}_debug.ptx ${programs}/portable.cu -${level} -g)
endforeach()

file(GLOB fixtures CONFIGURE_DEPENDS fixtures/*.ptx)
foreach(fixture ${fixtures})
    get_filename_component(name ${fixture} NAME)
    corpus_test(${name} ${fixture} ${fixture})
endforeach()

# Binaries. Those with code=sm_90 hold no PTX but the listing in their cubins.
set(machine_code -gencode arch=compute_90,code=sm_90)
corpus_nvcc(cooperative_groups.cubin ${programs}/cooperative_groups.cu -cubin ${machine_code} ${optimised})
corpus_nvcc(inline_assembly.cubin ${programs}/inline_assembly.cu -cubin ${machine_code} ${optimised})
corpus_nvcc(portable.debug.cubin ${programs}/portable.cu -cubin ${machine_code} -G)
corpus_nvcc(global_atomic_histogram.program ${cases}/global_atomic_histogram.cu ${machine_code} ${optimised})
corpus_nvcc(global_halo.program ${cases}/global_halo.cu -arch=sm_90)
corpus_assemble(triton_matmul.cubin ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/triton_matmul.ptx sm_90a)
corpus_test(triton_matmul.cubin ${corpus_folder}/triton_matmul.cubin
            ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/triton_matmul.ptx)

# The source lines recovered from a cubin, against those in the PTX that it was assembled from.
add_executable(compare_lines compare_lines.c ../unit/binary/accesses.c ../unit/binary/files.c)
target_include_directories(compare_lines PRIVATE ../unit/binary)
target_link_libraries(compare_lines gs_binary)
if(GPUSAN_NVCC AND GPUSAN_PTXAS)
    foreach(source ${case_sources} ${bench})
        get_filename_component(name ${source} NAME_WE)
        corpus_assemble(${name}.lines.cubin ${corpus_folder}/${name}.ptx sm_90)
        list(APPEND pairs ${name}.ptx ${name}.lines.cubin)
    endforeach()
    add_test(NAME corpus.recovered_lines COMMAND compare_lines ${pairs} WORKING_DIRECTORY ${corpus_folder})
    set_tests_properties(corpus.recovered_lines PROPERTIES LABELS corpus FIXTURES_REQUIRED corpus_inputs)
else()
    corpus_skip(recovered_lines "nvcc is not installed")
endif()

corpus_add_build_step()
