/* Preloaded, this reports the file system type MAGIC for every directory named "share". */
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int statfs(const char *path, struct statfs *info) {
    int result = syscall(SYS_statfs, path, info);
    if (result == 0 && strstr(path, "/share")) info->f_type = MAGIC;
    return result;
}
