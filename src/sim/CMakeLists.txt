gs_find_library(crypto_libraries libssl-dev crypto)
gs_module(sim gs_trace ${crypto_libraries} ${CMAKE_DL_LIBS} pthread)
file(GLOB parts CONFIGURE_DEPENDS */*.c)
target_sources(gs_sim PRIVATE ${parts})
