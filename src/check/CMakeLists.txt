gs_module(check gs_ptx)
