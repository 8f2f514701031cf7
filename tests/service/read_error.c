/* Preloaded, this makes reading a file fail with EIO while the directory FAULTS has an entry of its name. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t read(int file, void *bytes, size_t count) {
    char link[64], path[4096] = {0}, marker[8192];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0 && path[0] == '/') {
        snprintf(marker, sizeof marker, "%s%s", FAULTS, strrchr(path, '/'));
        if (access(marker, F_OK) == 0) return errno = EIO, -1;
    }
    return syscall(SYS_read, file, bytes, count);
}
