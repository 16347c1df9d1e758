gs_find_library(zstd_libraries libzstd-dev zstd)
gs_find_library(zlib_libraries zlib1g-dev z)
gs_module(trace gs_base ${zstd_libraries} ${zlib_libraries})
