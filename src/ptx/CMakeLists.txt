gs_module(ptx gs_base)
