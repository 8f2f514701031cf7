//! Database formats: recognising one, creating the current one, and migrating an earlier one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{StateKey, Store};
use crate::platform::lock::Lock;
use crate::platform::permissions::create_private_file;

const SCHEMA: &str = include_str!("../../schema.sql");
const FIRST_RELEASED_FORMAT: i64 = 2;
/// Step `n` migrates format `FIRST_RELEASED_FORMAT + n` to the next. A released step never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("../../migrations/0003-keep-data-through-failures.sql"),
    include_str!("../../migrations/0004-rename-private-objects.sql"),
    include_str!("../../migrations/0005-store-findings-and-history.sql"),
    include_str!("../../migrations/0006-relate-concepts.sql"),
    include_str!("../../migrations/0007-search-and-stacks.sql"),
    include_str!("../../migrations/0008-people.sql"),
    include_str!("../../migrations/0009-videos.sql"),
];
const CURRENT_FORMAT: i64 = FIRST_RELEASED_FORMAT + MIGRATIONS.len() as i64;
/// "Phgl" in ASCII. It distinguishes photogloss's databases from those of other programs.
const APPLICATION_ID: i64 = 0x5068_676c;
/// How long the copy from before a migration is kept.
const COPY_RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);

impl Store {
    /// Upgrades the database to the current format and to WAL mode.
    pub(super) fn upgrade_format(&self, path: &Path) -> Result<()> {
        let is_writable = !self.connection.is_readonly("main")?;
        // `VACUUM INTO` loses the journal mode, and `.dump` loses the header fields as well.
        let is_complete = || {
            anyhow::Ok(
                self.query_value::<String>("PRAGMA journal_mode", [])? == "wal"
                    && self.query_value::<i64>("PRAGMA application_id", [])? == APPLICATION_ID,
            )
        };
        let format = self.read_format()?;
        if format == CURRENT_FORMAT && (!is_writable || is_complete()?) {
            return Ok(());
        }
        ensure!(
            is_writable,
            "it has format {format}, and migrating it to format {CURRENT_FORMAT} needs write access; run \
             `photogloss status` once as its owner"
        );
        // Changing the journal mode does not wait for other connections.
        let _lock = Lock::acquire(&path.with_added_extension("write-lock"))?;
        let format = self.read_format()?;
        let needs_migration = (FIRST_RELEASED_FORMAT..CURRENT_FORMAT).contains(&format);
        if needs_migration {
            self.prepare_migration(path, format)?;
        }
        // Smaller pages waste space around feature vectors. Larger ones make each photo write more to the WAL.
        self.connection.execute_batch("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL")?;
        // Rebuilding a table must not cascade to the rows that refer to it.
        self.connection.execute_batch("PRAGMA foreign_keys = OFF")?;
        let steps = if format == 0 { &[SCHEMA] } else { &MIGRATIONS[(format - FIRST_RELEASED_FORMAT) as usize..] };
        // All steps share one transaction, so a kill leaves either the old format or the current one.
        self.write_durably(|| {
            steps.iter().try_for_each(|step| self.connection.execute_batch(step))?;
            self.state().set(StateKey::Format, CURRENT_FORMAT)?;
            if needs_migration && format < 6 {
                self.keywords().create_nodes_for_stored_keywords()?;
            }
            if needs_migration {
                // An earlier format may hold deleted rows in its free pages.
                self.erasure().schedule_vacuum(0)?;
            }
            let header = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {CURRENT_FORMAT}");
            Ok(self.connection.execute_batch(&header)?)
        })
    }

    /// Returns 0 for an empty database. It reads no schema of a newer format, which a newer SQLite may have written.
    fn read_format(&self) -> Result<i64> {
        self.read_snapshot(|| {
            let header =
                (self.query_value::<i64>("PRAGMA application_id", [])?, self.query_value("PRAGMA user_version", [])?);
            let format = match header {
                (APPLICATION_ID, format) => format,
                (0, 0) if self.query_value("SELECT NOT EXISTS (SELECT 1 FROM sqlite_schema)", [])? => 0,
                (0, 0) if self.has_photogloss_tables()? => {
                    self.state().get(StateKey::Format)?.max(FIRST_RELEASED_FORMAT)
                }
                _ => bail!("it belongs to another program"),
            };
            ensure!(
                format <= CURRENT_FORMAT,
                "a newer photogloss wrote it (format {format}; this one reads up to {CURRENT_FORMAT}), so upgrade \
                 photogloss"
            );
            ensure!(
                format == 0 || format >= FIRST_RELEASED_FORMAT,
                "it is from before the first release. Move it aside, index your folders again, and give the latest \
                 file in the `backups` folder beside it to `photogloss label --import`"
            );
            Ok(format)
        })
    }

    fn has_photogloss_tables(&self) -> Result<bool> {
        let sql = "SELECT count(*) = 4 FROM sqlite_schema WHERE name IN ('state', 'picture', 'label', 'fusion_weight')";
        self.query_value(sql, [])
    }

    fn prepare_migration(&self, path: &Path, format: i64) -> Result<()> {
        if let Some(process_id) = Lock::read_contents(&path.with_added_extension("daemon-lock")) {
            bail!(
                "it has format {format}, and an earlier photogloss is running on it as process {process_id}; restart \
                 that daemon, which then migrates it to format {CURRENT_FORMAT}"
            );
        }
        let copy_path = get_copy_path(path, format);
        let temporary_path = copy_path.with_added_extension("tmp");
        let copy_result = self.copy_to(&temporary_path).and_then(|()| {
            fs::rename(&temporary_path, &copy_path)?;
            Ok(File::open(copy_path.parent().unwrap_or(&copy_path))?.sync_all()?)
        });
        copy_result.inspect_err(|_| drop(fs::remove_file(&temporary_path))).with_context(|| {
            format!("copying it to {} before migrating it to format {CURRENT_FORMAT}", copy_path.display())
        })?;
        log::info!(
            "migrating the database from format {format} to {CURRENT_FORMAT}; its copy {} is kept for 30 days",
            copy_path.display()
        );
        Ok(())
    }

    fn copy_to(&self, destination: &Path) -> Result<()> {
        let file = create_private_file(destination)?;
        // An interrupted copy may have left pages behind.
        file.set_len(0)?;
        self.execute("VACUUM INTO CAST(? AS TEXT)", [destination.as_os_str().as_encoded_bytes()])?;
        Ok(file.sync_all()?)
    }
}

fn get_copy_path(database: &Path, format: i64) -> PathBuf {
    database.with_added_extension(format!("format-{format}"))
}

/// Deletes the copies from before a migration that are older than `COPY_RETENTION`.
pub fn remove_expired_copies(database: &Path) -> Result<()> {
    let is_expired = |path: &PathBuf| {
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        modified.is_ok_and(|modified| modified.elapsed().is_ok_and(|age| age > COPY_RETENTION))
    };
    let copies = (FIRST_RELEASED_FORMAT..CURRENT_FORMAT).map(|format| get_copy_path(database, format));
    Ok(copies.filter(is_expired).try_for_each(fs::remove_file)?)
}
