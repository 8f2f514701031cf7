//! Opens the database, checks its file system and truncates its WAL.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, FileControl};
use rustix::fs::{Access, access};

use super::{BUSY_TIMEOUT, Store};
use crate::platform::permissions::create_private_file;
use crate::platform::system::{Filesystem, get_filesystem, get_mount_type};

/// These are backed by a local disk that only this kernel has mounted, so its locks and page cache are the only ones.
const SAFE_FUSE_TYPES: [&str; 2] = ["fuseblk", "fuse.fuse-overlayfs"];
/// Twice `journal_size_limit`, to which SQLite truncates the WAL when it restarts it.
const MAX_WAL_BYTES: u64 = 128 << 20;
/// A lock wait longer than this logs a warning.
const BUSY_WARNING_DELAY: Duration = Duration::from_secs(2);

impl Store {
    /// Opens the database, and creates it if there is none.
    pub fn create(path: &Path) -> Result<Self> {
        // Closing any descriptor of a file releases this process's POSIX locks on it, so only a new file is opened
        // here.
        if !path.exists() {
            ensure_safe_filesystem(path)?;
            create_private_file(path).with_context(|| format!("creating the database {}", path.display()))?;
        }
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let error_context = || format!("opening the database {}", path.display());
        if !path.try_exists().with_context(error_context)? {
            bail!("there is no database at {} yet; `photogloss index FOLDER` makes one", path.display());
        }
        ensure_safe_filesystem(path)?;
        Self::connect(path).with_context(error_context)
    }

    /// SQLite restarts the WAL only while it has no readers, which may never happen while several threads work.
    pub fn truncate_oversized_wal(&mut self, path: &Path) -> Result<()> {
        if get_wal_path(path).metadata().is_ok_and(|metadata| metadata.len() > MAX_WAL_BYTES) {
            self.truncate_wal()?;
        }
        Ok(())
    }

    /// Moves the WAL into the database file and empties it, which also erases the old pages in it. It blocks writers
    /// for a second at most, and returns `false` if a reader takes longer.
    pub fn truncate_wal(&mut self) -> Result<bool> {
        self.connection.busy_timeout(BUSY_WARNING_DELAY / 2)?;
        let is_blocked = self.query_value::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", []);
        self.connection.busy_handler(Some(create_busy_handler()))?;
        Ok(!is_blocked?)
    }

    fn connect(path: &Path) -> Result<Self> {
        let mut connection = open_connection(path)?;
        connection.busy_handler(Some(create_busy_handler()))?;
        connection.set_prepared_statement_cache_capacity(128);
        // A rejected database must stay unmodified, including its WAL.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let store = Self { connection };
        store.upgrade_format(path)?;
        store.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        // Read-only users cannot create the -wal and -shm files, which SQLite needs.
        store.connection.file_control(rusqlite::DEFAULT_NAME, FileControl::PersistWal(&mut 1))?;
        store.connection.execute_batch(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864;
             PRAGMA secure_delete = ON",
        )?;
        Ok(store)
    }
}

/// Opens a read-only database without a WAL as immutable. Another SQLite client deletes the WAL when it closes last;
/// the main file is then complete and has no writer.
fn open_connection(path: &Path) -> rusqlite::Result<Connection> {
    if access(path, Access::WRITE_OK).is_ok() || get_wal_path(path).exists() {
        return Connection::open(path);
    }
    let escaped: String = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    Connection::open(format!("file:{escaped}?immutable=1"))
}

fn get_wal_path(database: &Path) -> PathBuf {
    let mut wal_path = database.to_owned();
    wal_path.as_mut_os_string().push("-wal");
    wal_path
}

fn ensure_safe_filesystem(path: &Path) -> Result<()> {
    let description = match path.ancestors().find_map(|ancestor| Some((ancestor, get_filesystem(ancestor)?))) {
        Some((_, Filesystem::Network(protocol))) => format!("a network share ({protocol})"),
        Some((ancestor, Filesystem::FuseOr9p)) => match get_mount_type(ancestor) {
            Some(name) if SAFE_FUSE_TYPES.contains(&name.as_str()) => return Ok(()),
            name => format!("a FUSE or 9P file system ({})", name.as_deref().unwrap_or("of unknown type")),
        },
        Some((_, Filesystem::Local)) | None => return Ok(()),
    };
    bail!(
        "the database {} is on {description}, where SQLite's locks and shared memory do not hold and it would be \
         damaged. Put it on a local disk with --db or the `database` setting; photos may stay where they are",
        path.display()
    )
}

/// Retries with a short delay at first, to get the lock between the daemon's short transactions.
fn create_busy_handler() -> impl FnMut(i32) -> bool + Send {
    let (mut started_at, mut has_warned) = (Instant::now(), false);
    move |retry_count| {
        if retry_count == 0 {
            (started_at, has_warned) = (Instant::now(), false);
        }
        let elapsed = started_at.elapsed();
        if elapsed > BUSY_WARNING_DELAY && !std::mem::replace(&mut has_warned, true) {
            log::warn!("waiting for another write to the database to finish");
        }
        std::thread::sleep((elapsed / 8).clamp(Duration::from_micros(250), Duration::from_millis(50)));
        elapsed < BUSY_TIMEOUT
    }
}
