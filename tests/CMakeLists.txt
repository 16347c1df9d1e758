find_package(Python3 3.10 COMPONENTS Interpreter)

add_subdirectory(corpus)
add_subdirectory(gpu)

if(NOT Python3_Interpreter_FOUND)
    message(WARNING "Without Python 3.10, the tests of the command and the acceptance cases are left out")
    return()
endif()
add_subdirectory(cli)

set(tools ${CMAKE_CURRENT_SOURCE_DIR}/tools)
add_test(NAME tools.scoring COMMAND Python3::Interpreter -B ${tools}/test_scoring.py)
add_test(NAME gpu.cases COMMAND Python3::Interpreter -B ${tools}/score_cases.py
         --tool "'$<TARGET_FILE:gpusan>'" --known-misses ${tools}/not_detected_yet.txt)
set_tests_properties(gpu.cases PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON)
