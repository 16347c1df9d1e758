gs_find_library(crypto_libraries libssl-dev crypto)
gs_module(sim gs_trace ${crypto_libraries} ${CMAKE_DL_LIBS} pthread)
