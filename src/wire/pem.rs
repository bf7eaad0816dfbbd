//! Certificates and keys from files, with errors that name the setting.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::text;

pub fn cryptography() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "only for its lack of post-quantum key exchange")]
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    // The parser's own messages may quote the key.
    PrivateKeyDer::from_pem_slice(read("key_file", path)?.as_bytes())
        .map_err(|_| anyhow!("`key_file` {} must be a PEM key with no passphrase", path.display()))
}

fn read(key: &str, path: &Path) -> Result<String> {
    text::read(path, 4).map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidData => anyhow!(
            "`{key}` {} must be PEM text in UTF-8; convert a DER or PKCS#12 file with openssl",
            path.display()
        ),
        _ => anyhow!(error).context(format!("cannot read `{key}` {}", path.display())),
    })
}

pub fn certificates(key: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let (text, name) = (read(key, path)?, path.display());
    let begun = text.matches("BEGIN CERTIFICATE-").count();
    ensure!(begun > 0, "`{key}` {name} must be PEM text, with BEGIN CERTIFICATE in it");
    // The library passes over one whose first line is indented, or joined to the line before.
    let read = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
    read.ok().filter(|certificates| certificates.len() == begun).with_context(|| {
        format!(
            "`{key}` {name} has a damaged certificate; copy it again, with each BEGIN and END at \
             the start of a line of its own"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn certificate() -> String {
        rcgen::generate_simple_self_signed(["a.example".into()]).unwrap().cert.pem()
    }

    fn count(text: &str) -> Result<usize> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, text)?;
        Ok(certificates("ca_file", file.path())?.len())
    }

    #[test]
    fn no_certificate_of_a_chain_is_passed_over_in_silence() {
        let one = certificate();
        assert_eq!(count(&format!("\u{feff}{one}{one}").replace('\n', "\r\n")).unwrap(), 2);
        for chain in [format!("{}{one}", one.trim_end()), format!("{one}  {one}")] {
            assert!(count(&chain).unwrap_err().to_string().contains("a damaged certificate"));
        }
    }

    #[test]
    fn fuzzed_chains_are_read_or_refused() {
        // Fixed, unlike a real certificate, so that each case is the same in every run.
        let chain = "-----BEGIN CERTIFICATE-----\nZ2FpdGQ=\n-----END CERTIFICATE-----\n".repeat(2);
        crate::fuzz::run(200, |fuzz| count(&fuzz.text(&chain)).is_ok());
    }
}
