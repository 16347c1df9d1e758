# The command is tested without a GPU: `actor` plays a checked program, and sends the events that it is told to.
add_executable(actor programs/actor.c programs/sample_events.c programs/own_stack.c)
target_link_libraries(actor gs_events ${CMAKE_DL_LIBS})
target_compile_options(actor PRIVATE -g -fno-optimize-sibling-calls)

# It takes libgpusan.so's place, and is loaded into shells, where a sanitizer's runtime cannot go.
add_library(idle_library MODULE programs/idle_library.c)
target_compile_options(idle_library PRIVATE -fno-sanitize=all)
target_link_options(idle_library PRIVATE -fno-sanitize=all)
add_dependencies(host_tests gpusan actor idle_library)

set(environment GPUSAN=$<TARGET_FILE:gpusan> ACTOR=$<TARGET_FILE:actor> IDLE_LIBRARY=$<TARGET_FILE:idle_library>
                CC=${CMAKE_C_COMPILER} CHECKS_CUDA=$<TARGET_EXISTS:gs_cuda> PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools)
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)

if(GPUSAN_SANITIZE)
    list(FILTER scripts EXCLUDE REGEX "test_cuda_stacks|test_clarmor_opencl")
else()
    add_library(stack_library MODULE programs/stack_library.c programs/own_stack.c)
    target_link_libraries(stack_library gs_events ${CMAKE_DL_LIBS})
    add_dependencies(host_tests stack_library gpusan_preload)
    list(APPEND environment STACK_LIBRARY=$<TARGET_FILE:stack_library>)
endif()

foreach(script ${scripts})
    get_filename_component(test ${script} NAME_WE)
    add_test(NAME cli.${test} COMMAND Python3::Interpreter -B ${script})
    set_tests_properties(cli.${test} PROPERTIES LABELS cli ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
