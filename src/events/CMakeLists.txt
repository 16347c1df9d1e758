gs_module(events gs_base pthread)
