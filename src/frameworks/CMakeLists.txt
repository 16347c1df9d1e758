if(NOT TARGET gs_cuda)
    return()
endif()
gs_module(frameworks gs_cuda gs_cache)
gs_hooks(frameworks)

set(script ${CMAKE_CURRENT_SOURCE_DIR}/on_import.py)
set_source_files_properties(imports.c PROPERTIES COMPILE_DEFINITIONS GS_SCRIPT_PATH="${script}" OBJECT_DEPENDS ${script})
set_source_files_properties(hooks/torch_autograd.c PROPERTIES COMPILE_OPTIONS -fexceptions)
