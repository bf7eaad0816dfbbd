//! Sign-on through a hospital's proxy. It says who someone is; the hub's account gives their role.

use anyhow::{Result, bail, ensure};
use axum::http::HeaderMap;
use sha2::{Digest, Sha256};

use super::protect::text_of;
use crate::config;

const SECRET_HEADER: &str = "gaitd-proxy-secret";
const SHORTEST_SECRET: usize = 32;

pub fn check_settings(settings: &config::Hub) -> Result<()> {
    match (&settings.proxy_user_header, &settings.proxy_secret) {
        (None, None) => {}
        (Some(_), Some(secret)) => ensure!(
            secret.expose().len() >= SHORTEST_SECRET && !secret.expose().contains(' '),
            "`proxy_secret` needs {SHORTEST_SECRET} characters and no space; `openssl rand -hex 16` makes one"
        ),
        _ => bail!("set both `proxy_user_header` and `proxy_secret` under [hub], or neither"),
    }
    Ok(())
}

/// `None` unless the request has come through the proxy, and the proxy has named one person.
pub fn vouched_name(settings: &config::Hub, headers: &HeaderMap) -> Option<String> {
    let (header, secret) = (settings.proxy_user_header.as_ref()?, settings.proxy_secret.as_ref()?);
    // Comparing hashes takes no longer for a guess that is nearly right.
    let is_proxy =
        Sha256::digest(text_of(headers, SECRET_HEADER)?) == Sha256::digest(secret.expose());
    // A proxy that adds its header to the browser's own would leave two.
    let is_alone = headers.get_all(header.as_str()).iter().count() == 1;
    let name = text_of(headers, header.as_str())?.trim();
    (is_proxy && is_alone && !name.is_empty()).then(|| name.to_ascii_lowercase())
}
