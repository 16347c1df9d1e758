gs_module(cache gs_base)
