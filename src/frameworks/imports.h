/* imports.h: runs on_import.py when Python imports a GPU framework. gpusan itself needs no Python. */
#ifndef GS_FRAMEWORKS_IMPORTS_H
#define GS_FRAMEWORKS_IMPORTS_H

/* Call this when Python looks for the PyInit_ function of the extension module with that handle. */
void gs_note_python_import(void *handle);
#endif
