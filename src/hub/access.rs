//! Who may see the hub's data.
//!
//! There is no default password: a person chooses theirs through a link that works once. The
//! database holds only hashes, so a copy of it lets nobody in.

use std::time::Duration;

use anyhow::{Result, anyhow};
use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash};
use jiff::Timestamp;
use rusqlite::OptionalExtension;
use sha2::{Digest, Sha256};

use super::store::Store;
use crate::db::Millis;

pub const MIN_PASSWORD_CHARS: usize = 12;

/// What a random key lets its holder do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum KeyKind {
    /// Choose a password, once.
    Invitation,
    /// See pages, for one shift.
    SignIn,
    /// Read the API, until it is revoked.
    Token,
}

impl KeyKind {
    fn lifetime(self) -> Option<Duration> {
        match self {
            Self::Invitation => Some(Duration::from_hours(24)),
            Self::SignIn => Some(Duration::from_hours(12)),
            Self::Token => None,
        }
    }
}

/// A key has 192 random bits, so a fast hash is enough.
fn digest(key: &str) -> [u8; 32] {
    Sha256::digest(key).into()
}

pub fn hash_password(password: &str) -> Result<String> {
    let hash = Argon2::default().hash_password(password.as_bytes());
    Ok(hash.map_err(|error| anyhow!("cannot hash the password: {error}"))?.to_string())
}

/// Takes as long without a hash, so that the delay does not tell which names exist.
pub fn is_right_password(password: &str, hash: Option<&str>) -> bool {
    match hash.and_then(|hash| PasswordHash::new(hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
        None => {
            let _ = std::hint::black_box(hash_password(password));
            false
        }
    }
}

impl Store {
    /// Makes a key for `name`. An invitation or a token replaces that name's last one.
    pub fn issue(&self, kind: KeyKind, name: &str, now: Timestamp) -> Result<String> {
        let key = hex::encode(rand::random::<[u8; 24]>());
        let expires_at = kind.lifetime().map(|lifetime| Millis(now + lifetime));
        self.connection.execute(
            "DELETE FROM keys WHERE expires_at <= ? OR (kind = ? AND name = ? AND kind != 'sign_in')",
            (Millis(now), kind.as_ref(), name),
        )?;
        let row = (digest(&key), kind.as_ref(), name, expires_at);
        self.connection.execute("INSERT INTO keys VALUES (?, ?, ?, ?)", row)?;
        Ok(key)
    }

    /// The name that a valid key of this kind was issued to.
    pub fn holder(&self, kind: KeyKind, key: &str, now: Timestamp) -> Result<Option<String>> {
        let mut query = self.connection.prepare_cached(
            "SELECT name FROM keys
             WHERE digest = ? AND kind = ? AND (expires_at ISNULL OR expires_at > ?)",
        )?;
        let params = (digest(key), kind.as_ref(), Millis(now));
        Ok(query.query_row(params, |row| row.get(0)).optional()?)
    }

    pub fn withdraw(&self, key: &str) -> Result<()> {
        self.connection.execute("DELETE FROM keys WHERE digest = ?", [digest(key)])?;
        Ok(())
    }

    /// Removes a name's password and every key. Returns whether it had any.
    pub fn revoke(&self, name: &str) -> Result<bool> {
        let keys = self.connection.execute("DELETE FROM keys WHERE name = ?", [name])?;
        Ok(keys + self.connection.execute("DELETE FROM users WHERE name = ?", [name])? > 0)
    }

    /// Uses up the name's invitation, and signs out whoever knew its old password.
    pub fn set_password(&self, name: &str, hash: &str) -> Result<()> {
        self.connection.execute("DELETE FROM keys WHERE name = ? AND kind != 'token'", [name])?;
        self.connection.execute("REPLACE INTO users VALUES (?, ?)", [name, hash])?;
        Ok(())
    }

    pub fn password_hash(&self, name: &str) -> Result<Option<String>> {
        let sql = "SELECT password_hash FROM users WHERE name = ?";
        Ok(self.connection.query_row(sql, [name], |row| row.get(0)).optional()?)
    }

    pub fn has_users(&self) -> Result<bool> {
        Ok(self.connection.prepare("SELECT 1 FROM users")?.exists([])?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_opens_only_its_own_door_and_only_for_its_time() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let (store, now) = (Store::create(dir.path())?, Timestamp::now());
        let after = |hours| now + Duration::from_hours(hours);

        let key = store.issue(KeyKind::SignIn, "physio", now)?;
        assert_eq!(store.holder(KeyKind::SignIn, &key, after(11))?.as_deref(), Some("physio"));
        assert_eq!(store.holder(KeyKind::SignIn, &key, after(13))?, None);
        assert_eq!(store.holder(KeyKind::Invitation, &key, now)?, None);

        store.set_password("physio", &hash_password("a new long password")?)?;
        assert_eq!(store.holder(KeyKind::SignIn, &key, now)?, None);
        Ok(())
    }
}
