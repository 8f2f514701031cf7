/* Preloaded, this kills the process at step number $KILL_STEP. A step is a sync, a rename, a truncation, or every
 * WRITES_PER_STEP-th write. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count_step(void) {
    static int step;
    if (++step == atoi(getenv("KILL_STEP"))) kill(getpid(), SIGKILL);
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off_t offset) {
    static int write_count;
    if (write_count++ % WRITES_PER_STEP == 0) count_step();
    return syscall(SYS_pwrite64, file, bytes, count, offset);
}

int fsync(int file) { return count_step(), syscall(SYS_fsync, file); }
int fdatasync(int file) { return count_step(), syscall(SYS_fdatasync, file); }
int ftruncate64(int file, off_t length) { return count_step(), syscall(SYS_ftruncate, file, length); }
int rename(const char *old, const char *new) { return count_step(), syscall(SYS_renameat2, AT_FDCWD, old, AT_FDCWD, new, 0); }
