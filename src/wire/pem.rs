//! Certificates and keys from files, with errors that name the setting.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub fn cryptography() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "only for its lack of post-quantum key exchange")]
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    // The parser's own messages may quote the key.
    PrivateKeyDer::from_pem_slice(&read("key_file", path)?)
        .map_err(|_| anyhow!("`key_file` {} must be a PEM key with no passphrase", path.display()))
}

fn read(key: &str, path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read `{key}` {}", path.display()))
}

pub fn certificates(key: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(&read(key, path)?)
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|certificates| !certificates.is_empty())
        .with_context(|| {
            format!("`{key}` {} must be PEM text, with BEGIN CERTIFICATE in it", path.display())
        })
}
