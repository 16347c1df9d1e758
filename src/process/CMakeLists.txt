find_package(Threads REQUIRED)
gs_module(process gs_events gs_base Threads::Threads ${CMAKE_DL_LIBS})
