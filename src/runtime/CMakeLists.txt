find_package(Threads REQUIRED)
gs_module(runtime gs_events gs_base Threads::Threads ${CMAKE_DL_LIBS})
