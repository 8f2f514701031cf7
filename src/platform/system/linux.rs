//! The Linux implementation of [`super`].

use std::ffi::CString;
use std::mem::zeroed;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use super::{Filesystem, count_cores};

/// Sets idle CPU and I/O priority for this thread. New threads and child processes inherit it.
pub fn lower_priority() {
    // From ioprio_set(2).
    const WHO_PROCESS: libc::c_long = 1;
    const CLASS_IDLE: libc::c_long = 3 << 13;
    // SAFETY: the only pointer is to a `sched_param`, for which zeros are valid.
    unsafe {
        libc::setpriority(libc::PRIO_PROCESS, 0, 19);
        libc::syscall(
            libc::SYS_sched_setscheduler,
            0 as libc::c_long,
            libc::SCHED_IDLE,
            &zeroed::<libc::sched_param>(),
        );
        libc::syscall(libc::SYS_ioprio_set, WHO_PROCESS, 0 as libc::c_long, CLASS_IDLE);
    }
}

/// [`trim_heap`] shrinks only the main heap to its contents. Call this before any thread starts.
pub fn limit_malloc_arenas() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call has no pointer arguments.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Returns freed heap memory to the operating system.
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Restricts all threads to `core_count` cores. Workers started later, and their plugins' threads, inherit this.
pub fn set_core_affinity(core_count: usize) {
    // The current core is first, so that two restricted processes rarely share a core.
    static ALLOWED_CORES: LazyLock<Vec<usize>> = LazyLock::new(|| {
        // SAFETY: zeros are an empty set, and its size is passed with it.
        let (current, mut allowed): (_, Vec<_>) = unsafe {
            let mut set = zeroed();
            libc::sched_getaffinity(0, size_of_val(&set), &mut set);
            (libc::sched_getcpu(), (0..8 * size_of_val(&set)).filter(|&core| libc::CPU_ISSET(core, &set)).collect())
        };
        allowed.sort_by_key(|&core| core < current as usize);
        allowed
    });
    let core_count = if core_count < count_cores() { core_count } else { usize::MAX };
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    for thread in threads.filter_map(|thread| thread.file_name().to_str()?.parse().ok()) {
        // SAFETY: as above, and each core came from a set of this size.
        unsafe {
            let mut set = zeroed();
            ALLOWED_CORES.iter().take(core_count).for_each(|&core| libc::CPU_SET(core, &mut set));
            libc::sched_setaffinity(thread, size_of_val(&set), &set);
        }
    }
}

/// The total time that the process has spent runnable but waiting for a core.
pub fn get_run_queue_time(process_id: u32) -> Option<Duration> {
    let schedstat = std::fs::read_to_string(format!("/proc/{process_id}/schedstat")).ok()?;
    Some(Duration::from_nanos(schedstat.split(' ').nth(1)?.parse().ok()?))
}

pub fn get_filesystem(path: &Path) -> Option<Filesystem> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    // SAFETY: `path` is NUL-terminated, and zeros are a valid `statfs`.
    let magic = unsafe {
        let mut stats: libc::statfs = zeroed();
        (libc::statfs(path.as_ptr(), &mut stats) == 0).then_some(stats.f_type)?
    };
    // From linux/magic.h.
    Some(match magic as u32 {
        0x6969 => Filesystem::Network("NFS"),
        0x517b | 0xfe53_4d42 | 0xff53_4d42 => Filesystem::Network("SMB"),
        0x5346_414f | 0x6b41_4653 => Filesystem::Network("AFS"),
        0x00c3_6400 => Filesystem::Network("Ceph"),
        // FUSE and 9P.
        0x6573_5546 | 0x0102_1997 => Filesystem::FuseOr9p,
        _ => Filesystem::Local,
    })
}

/// The type of the mount that holds `path`, such as `fuse.sshfs`. See proc_pid_mountinfo(5).
pub fn get_mount_type(path: &Path) -> Option<String> {
    let device = rustix::fs::stat(path).ok()?.st_dev;
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let mounts = std::fs::read("/proc/self/mountinfo").ok()?;
    let mounts = String::from_utf8_lossy(&mounts);
    let mount = mounts.lines().find(|line| line.split(' ').nth(2) == Some(&device))?;
    Some(mount.split_once(" - ")?.1.split(' ').next()?.into())
}
