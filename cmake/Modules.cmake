# gs_module(NAME [LIBRARY...]): every C file of this folder becomes the static library gs_NAME, and every
# tests/unit/NAME/test_*.c becomes a cmocka program. Other C files there are shared by that module's tests.
function(gs_module name)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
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
        add_test(NAME ${name}.${test} COMMAND ${name}_${test})
        set_tests_properties(${name}.${test} PROPERTIES LABELS unit)
    endforeach()
endfunction()
