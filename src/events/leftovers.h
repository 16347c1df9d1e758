/* leftovers.h: removes the channel folders that killed gpusan processes left behind. In /dev/shm they use up memory. */
#ifndef GS_EVENTS_LEFTOVERS_H
#define GS_EVENTS_LEFTOVERS_H

/* A running gpusan holds a lock on its folder, whose name starts with this. */
#define GS_CHANNEL_FOLDER_PREFIX "gpusan-channel-"
#define GS_SHARED_MEMORY_FOLDER "/dev/shm"

/* Removes what the run's processes have put into the open folder, and closes it. */
void gs_empty_channel_folder(int descriptor);

/* Removes this user's channel folders in `parent` that nobody holds. */
void gs_remove_leftovers(const char *parent);
#endif
