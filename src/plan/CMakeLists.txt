gs_module(plan gs_rules gs_base)
