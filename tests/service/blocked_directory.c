/* Preloaded, this blocks `opendir` on a directory named "stalled" while the file MARKER exists. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

DIR *opendir(const char *path) {
    while (strstr(path, "/stalled") && access(MARKER, F_OK) == 0) {
        symlink("/", MARKER ".reached");
        usleep(10000);
    }
    return ((DIR *(*)(const char *))dlsym(RTLD_NEXT, "opendir"))(path);
}
