# The demo compiles its example as a user would. This target only puts it under the project's warnings and linters.
add_library(opencl_example OBJECT histogram.c)
