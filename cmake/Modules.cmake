# gs_module(NAME [LIBRARY...]): every C file of this folder but main.c becomes the static library gs_NAME, and every
# tests/unit/NAME/test_*.c becomes a cmocka program. Other C files there are shared by that module's tests.
function(gs_module name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(gs_${name} STATIC ${sources})
    target_link_libraries(gs_${name} PUBLIC ${ARGN})

    set(folder ${PROJECT_SOURCE_DIR}/tests/unit/${name})
    file(GLOB tests CONFIGURE_DEPENDS ${folder}/test_*.c)
    file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER support EXCLUDE REGEX "/test_[^/]*$")
    foreach(source ${tests})
        get_filename_component(test ${source} NAME_WE)
        add_executable(${name}_${test} ${source} ${support})
        target_link_libraries(${name}_${test} gs_${name} cmocka)
        add_dependencies(host_tests ${name}_${test})
        add_test(NAME ${name}.${test} COMMAND ${name}_${test})
        set_tests_properties(${name}.${test} PROPERTIES LABELS unit TIMEOUT 300)
    endforeach()
endfunction()

# gs_hooks(NAME): the C files of this folder's hooks/ become part of libgpusan.so, which exports what they mark.
function(gs_hooks name)
    file(GLOB sources CONFIGURE_DEPENDS hooks/*.c)
    add_library(gs_${name}_hooks OBJECT ${sources})
    target_link_libraries(gs_${name}_hooks PUBLIC gs_${name})
endfunction()
