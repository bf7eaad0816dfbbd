//! Settings that check themselves as they are read, so that a bad one is refused at its line.

use std::fmt;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use jiff::tz::TimeZone;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use url::{Host, Url};

/// A site's or a device's name: safe in a topic, a URL and a spreadsheet's cell.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub const MAX_LEN: usize = 64;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let is_valid = name.len() <= Self::MAX_LEN
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        is_valid.then(|| Self(name.into())).ok_or_else(|| {
            format!(
                "a name is up to {} letters (a-z), digits, `-`, `_` or `.`, and starts with a \
                 letter or digit, as in `ward-3`",
                Self::MAX_LEN
            )
        })
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Text that is or may hold a password. It cannot be printed by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // serde's own message would repeat the value.
        let text =
            String::deserialize(deserializer).map_err(|_| D::Error::custom("put it in quotes"))?;
        // Between double quotes, the `\t` of a password becomes a tab.
        match text.contains(char::is_control) {
            true => Err(D::Error::custom("it has a control code")),
            false => Ok(Self(text)),
        }
    }
}

/// `mqtt://` or `mqtts://`, a host and a port. It prints without its user and password.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct BrokerUrl {
    pub tls: bool,
    pub host: Host,
    pub port: u16,
    pub username: Option<String>,
    pub password: Option<Secret>,
}

impl BrokerUrl {
    pub fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => IpAddr::V6(*address).to_canonical().is_loopback(),
        }
    }
}

impl FromStr for BrokerUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "a broker's address looks like mqtts://broker.example:8883 or \
                            mqtt://localhost:1883";
        let url = Url::parse(text).map_err(|error| format!("{error}; {FORM}"))?;
        let (tls, usual_port) = match url.scheme() {
            "mqtt" => (false, 1883),
            "mqtts" => (true, 8883),
            _ => return Err(FORM.into()),
        };
        // An unescaped `/`, `?` or `#` in a password lands here, and would make the user a host.
        if url.path().len() > 1 || url.query().is_some() || url.fragment().is_some() {
            return Err(format!("nothing may follow the port; {FORM}"));
        }
        if url.port() == Some(0) {
            return Err(format!("there is no port 0; {FORM}"));
        }
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy();
        Ok(Self {
            tls,
            // `Url` leaves the host of a scheme that it does not know as plain text.
            host: Host::parse(url.host_str().ok_or(FORM)?).map_err(|_| FORM)?,
            port: url.port().unwrap_or(usual_port),
            username: Some(decoded(url.username()).into_owned()).filter(|name| !name.is_empty()),
            password: url.password().map(|password| decoded(password).into_owned().into()),
        })
    }
}

impl TryFrom<String> for BrokerUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for BrokerUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}:{}", if self.tls { "mqtts" } else { "mqtt" }, self.host, self.port)
    }
}

/// Where to listen: an address or a host name, and a port.
pub fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    let addresses = text.to_socket_addrs().ok();
    let ipv4_first = addresses.and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    ipv4_first.ok_or("expected an address and a port, as in 127.0.0.1:8080")
}

pub(super) fn listen<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SocketAddr, D::Error> {
    socket_address(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}

pub(super) fn origin<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    let is_origin = |url: &Url| ["http", "https"].contains(&url.scheme()) && url.path() == "/";
    let url = Url::deserialize(deserializer).ok().filter(is_origin).ok_or_else(|| {
        D::Error::custom("expected an address without a path, as in https://gait.example")
    })?;
    Ok(Some(url.origin().ascii_serialization()))
}

pub(super) fn uri<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    // As typed, since FHIR compares it letter by letter.
    let is_uri = |text: &String| Url::parse(text).is_ok() && !text.contains(char::is_whitespace);
    String::deserialize(deserializer).ok().filter(is_uri).map(Some).ok_or_else(|| {
        D::Error::custom("expected a URI, as in https://hospital.example/number or urn:oid:1.2.3")
    })
}

pub(super) fn time_zone<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<TimeZone>, D::Error> {
    TimeZone::get(&String::deserialize(deserializer)?).map(Some).map_err(|_| {
        D::Error::custom("expected a name from `timedatectl list-timezones`, as in Europe/London")
    })
}

/// For `deserialize_with`: a whole number from `MIN` to `MAX`.
pub(super) fn between<'de, const MIN: u32, const MAX: u32, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<u32, D::Error> {
    u32::deserialize(deserializer).ok().filter(|value| (MIN..=MAX).contains(value)).ok_or_else(
        || D::Error::custom(format!("expected a whole number from {MIN} to {MAX}, without quotes")),
    )
}
