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

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    clap::ValueEnum,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// Patients and their walks
    Clinician,
    /// Units and their health; no patient data
    Technician,
    /// Both, and accounts, settings and the audit log
    Administrator,
}

impl Role {
    /// Whether this role may do what `other` may.
    pub fn includes(self, other: Self) -> bool {
        self == other || self == Self::Administrator
    }
}

/// In lower case. It may be an e-mail address, which is what some proxies know a person by.
#[derive(Clone, Debug)]
pub struct AccountName(String);

impl AccountName {
    pub const MAX_LEN: usize = 128;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::str::FromStr for AccountName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let name = name.trim().to_ascii_lowercase();
        let is_valid = name.len() <= Self::MAX_LEN
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.@'".contains(c));
        is_valid.then_some(Self(name)).ok_or(
            "an account's name has letters (a-z), digits and - _ . @ ', and no space, as in j.okafor",
        )
    }
}

pub struct Account {
    pub name: String,
    pub role: Role,
    pub has_password: bool,
    pub has_token: bool,
    pub is_invited: bool,
}

/// Whom a key was issued to.
#[derive(Clone, Debug, PartialEq)]
pub struct Holder {
    pub name: String,
    pub role: Role,
    pub used_at: Timestamp,
}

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
    /// Makes the account if there is none.
    pub fn set_role(&self, name: &str, role: Role) -> Result<()> {
        let sql = "INSERT INTO accounts (name, role) VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET role = ?2";
        self.connection.execute(sql, (name, role.to_string()))?;
        Ok(())
    }

    pub fn accounts(&self, now: Timestamp) -> Result<Vec<Account>> {
        let sql =
            "SELECT name, role, password_hash NOTNULL, count(*) FILTER (WHERE kind = 'token') > 0,
                       count(*) FILTER (WHERE kind = 'invitation' AND expires_at > ?) > 0
                   FROM accounts LEFT JOIN keys USING (name) GROUP BY name";
        self.rows(sql, [Millis(now)], |row| {
            let (name, role, has_password, has_token, is_invited): (_, String, _, _, _) =
                row.try_into()?;
            Ok(Account { name, role: role.parse()?, has_password, has_token, is_invited })
        })
    }

    /// Gives the account that role, and an invitation or a token. Returns the link or the token, and
    /// what the audit log should say.
    pub fn grant(
        &self,
        kind: KeyKind,
        AccountName(name): &AccountName,
        role: Role,
    ) -> Result<(String, String)> {
        self.atomically(|| {
            self.set_role(name, role)?;
            let key = self.issue(kind, name, Timestamp::now())?;
            Ok(match kind {
                KeyKind::Invitation => (
                    format!("{}/invitation/{key}", self.origin()?),
                    format!("invited {name} as {role}"),
                ),
                _ => (key, format!("gave {name} a {role}'s {}", kind.as_ref())),
            })
        })
    }

    pub fn role(&self, name: &str) -> Result<Option<Role>> {
        let mut query =
            self.connection.prepare_cached("SELECT role FROM accounts WHERE name = ?")?;
        let role: Option<String> = query.query_row([name], |row| row.get(0)).optional()?;
        Ok(role.map(|role| role.parse()).transpose()?)
    }

    /// Makes a key for the account `name`. An invitation or a token replaces that name's last one.
    pub fn issue(&self, kind: KeyKind, name: &str, now: Timestamp) -> Result<String> {
        let key = hex::encode(rand::random::<[u8; 24]>());
        let expires_at = kind.lifetime().map(|lifetime| Millis(now + lifetime));
        self.connection.execute(
            "DELETE FROM keys WHERE expires_at <= ? OR (kind = ? AND name = ? AND kind != 'sign_in')",
            (Millis(now), kind.as_ref(), name),
        )?;
        let row = (digest(&key), kind.as_ref(), name, Millis(now), expires_at);
        self.connection.execute("INSERT INTO keys VALUES (?, ?, ?, ?, ?)", row)?;
        Ok(key)
    }

    /// Of a valid key of this kind.
    pub fn holder(&self, kind: KeyKind, key: &str, now: Timestamp) -> Result<Option<Holder>> {
        let mut query = self.connection.prepare_cached(
            "SELECT name, role, used_at FROM keys JOIN accounts USING (name)
             WHERE digest = ? AND kind = ? AND (expires_at ISNULL OR expires_at > ?)",
        )?;
        let mut holders =
            query.query_and_then((digest(key), kind.as_ref(), Millis(now)), |row| {
                let (name, role, Millis(used_at)) = <(String, String, Millis)>::try_from(row)?;
                Ok(Holder { name, role: role.parse()?, used_at })
            })?;
        holders.next().transpose()
    }

    pub fn mark_used(&self, key: &str, now: Timestamp) -> Result<()> {
        let sql = "UPDATE keys SET used_at = ? WHERE digest = ?";
        self.connection.execute(sql, (Millis(now), digest(key)))?;
        Ok(())
    }

    pub fn withdraw(&self, key: &str) -> Result<()> {
        self.connection.execute("DELETE FROM keys WHERE digest = ?", [digest(key)])?;
        Ok(())
    }

    /// Removes an account and its keys. Returns whether there was one.
    pub fn revoke(&self, name: &str) -> Result<bool> {
        Ok(self.connection.execute("DELETE FROM accounts WHERE name = ?", [name])? > 0)
    }

    /// Uses up the name's invitation, and signs out whoever knew its old password.
    pub fn set_password(&self, name: &str, hash: &str) -> Result<()> {
        self.connection.execute("DELETE FROM keys WHERE name = ? AND kind != 'token'", [name])?;
        self.connection
            .execute("UPDATE accounts SET password_hash = ? WHERE name = ?", [hash, name])?;
        Ok(())
    }

    pub fn password_hash(&self, name: &str) -> Result<Option<String>> {
        let sql = "SELECT password_hash FROM accounts WHERE name = ? AND password_hash NOTNULL";
        Ok(self.connection.query_row(sql, [name], |row| row.get(0)).optional()?)
    }

    pub fn has_users(&self) -> Result<bool> {
        Ok(self
            .connection
            .prepare("SELECT 1 FROM accounts WHERE password_hash NOTNULL")?
            .exists([])?)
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

        store.set_role("physio", Role::Clinician)?;
        let key = store.issue(KeyKind::SignIn, "physio", now)?;
        assert_eq!(store.holder(KeyKind::SignIn, &key, after(11))?.unwrap().name, "physio");
        assert_eq!(store.holder(KeyKind::SignIn, &key, after(13))?, None);
        assert_eq!(store.holder(KeyKind::Invitation, &key, now)?, None);

        store.set_password("physio", &hash_password("a new long password")?)?;
        assert_eq!(store.holder(KeyKind::SignIn, &key, now)?, None);
        Ok(())
    }
}
