//! Storage that survives a power cut: SQLite databases and small files in the state directory.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};

/// A higher schema version is damage, not the work of a later release.
const MOST_MIGRATIONS: i64 = 255;

/// Damage that SQLite itself does not report as an error.
#[derive(Debug, thiserror::Error)]
#[error("its contents fail their checks")]
pub struct Damaged;

/// Makes the state directory, for its owner alone: it holds health data.
pub fn create_state_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).with_context(|| {
        format!("cannot create the state directory {}; choose another with --state", dir.display())
    })
}

/// Opens or creates a database whose commits are on the disk when they return.
///
/// `pragmas` run before the file is first read. `migrations` only ever grow at the end.
pub fn open(path: &Path, pragmas: &str, migrations: &[M]) -> Result<Connection> {
    // SQLite gives its log files the database's permissions. An existing file is not opened here,
    // because closing it would release the locks of this process's other connections.
    if !path.exists() {
        OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    }
    // SQLite would delete the log of a file that has been emptied, and the last commits with it.
    let size = |path: &Path| path.metadata().map_or(0, |about| about.len());
    ensure!(size(path) > 0 || size(Path::new(&format!("{}-wal", path.display()))) == 0, Damaged);
    let mut connection = Connection::open(path)?;
    connection.execute_batch(pragmas)?;
    // Without `fullfsync`, a Mac leaves a commit in the drive's cache.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8388608;",
    )?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!((0..=MOST_MIGRATIONS).contains(&version), Damaged);
    match Migrations::from_slice(migrations).to_latest(&mut connection) {
        Ok(()) => Ok(connection),
        Err(rusqlite_migration::Error::MigrationDefinition(
            MigrationDefinitionError::DatabaseTooFarAhead,
        )) => bail!("it was written by a newer gaitd; upgrade gaitd"),
        Err(rusqlite_migration::Error::RusqliteError { err, .. }) => Err(err.into()),
        Err(error) => Err(error.into()),
    }
}

/// SQLite's reason, if the error came from it.
pub fn error_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

/// After a power cut the file has either its old contents or these.
pub fn replace_file(path: &Path, contents: &[u8]) -> Result<()> {
    let replace = || -> std::io::Result<()> {
        let dir = std::path::absolute(path)?.with_file_name("");
        // With the usual permissions, since the daemon's user must read what root wrote.
        let mut file = tempfile::Builder::new().make_in(&dir, |path| File::create_new(path))?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(dir)?.sync_all()
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Fails if no file can be made in the folder of `path`, so that a command can say so before its work.
pub fn probe_beside(path: &Path) -> std::io::Result<()> {
    tempfile::tempfile_in(std::path::absolute(path)?.with_file_name("")).map(drop)
}

/// A date in a column: milliseconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct Millis(pub Timestamp);

impl ToSql for Millis {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.0.as_millisecond().into())
    }
}

impl FromSql for Millis {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let millis = value.as_i64()?;
        Timestamp::from_millisecond(millis).map(Self).map_err(|_| FromSqlError::OutOfRange(millis))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_is_migrated_forward_and_never_opened_by_an_older_release() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let path = dir.path().join("test.db");
        let steps = [
            M::up("CREATE TABLE t (a); INSERT INTO t VALUES (1)"),
            M::up("ALTER TABLE t ADD b DEFAULT 2"),
        ];
        open(&path, "", &steps[..1])?;

        let sum: i64 =
            open(&path, "", &steps)?.query_row("SELECT a + b FROM t", [], |r| r.get(0))?;

        assert_eq!(sum, 3);
        assert!(open(&path, "", &steps[..1]).unwrap_err().to_string().contains("newer gaitd"));
        Ok(())
    }
}
