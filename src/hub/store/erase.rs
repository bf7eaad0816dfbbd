//! Deleting for good. SQLite overwrites what is deleted with zeros, but its log keeps old pages.

use anyhow::{Result, ensure};

use super::Store;

impl Store {
    /// Deletes these records, and whatever cascades from them. None is ever stored again.
    pub fn erase_records(&self, seqs: &[i64]) -> Result<()> {
        let steps = [
            "INSERT OR IGNORE INTO erased SELECT id FROM records WHERE seq = ?",
            "UPDATE units SET records = records - 1 WHERE id = (SELECT unit FROM records WHERE seq = ?)",
            "DELETE FROM set_aside WHERE key = (SELECT id FROM records WHERE seq = ?)",
            "DELETE FROM records WHERE seq = ?",
        ];
        self.atomically(|| {
            for seq in seqs {
                for sql in steps {
                    self.connection.prepare_cached(sql)?.execute([seq])?;
                }
            }
            Ok(())
        })
    }

    /// Once this returns, nothing that was deleted before is in the database's files.
    /// Call it outside any transaction.
    pub fn scrub(&self) -> Result<()> {
        let sql = "PRAGMA wal_checkpoint(TRUNCATE)";
        let is_busy: bool = self.connection.query_row(sql, [], |row| row.get(0))?;
        ensure!(!is_busy, "another program is reading the database, so its log cannot be emptied");
        Ok(())
    }
}
