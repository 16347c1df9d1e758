file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(trials ${sources})
target_link_libraries(trials standin_device standin_driver)
standin_test(property property/run_trials.py --gpusan $<TARGET_FILE:gpusan> --trials $<TARGET_FILE:trials>)
