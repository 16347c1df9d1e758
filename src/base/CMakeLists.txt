gs_module(base)
