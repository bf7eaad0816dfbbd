//! Where the broker is, how to prove who we are, and what to tell a person when that fails.

use std::fmt;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rumqttc::{
    Client, ConnectReturnCode, Connection, ConnectionError, MqttOptions, NetworkOptions,
    StateError, TlsConfiguration, TlsError, Transport,
};
use rustls::client::WebPkiServerVerifier;
use rustls::{CertificateError, ClientConfig, RootCertStore};

use super::pem::{self, certificates};
use super::verifier::SlowClockVerifier;
use crate::config::{self, BrokerUrl, Secret};

/// A dead link is noticed within twice this.
const KEEP_ALIVE: Duration = Duration::from_secs(20);
const NETWORK_TIMEOUT_S: u64 = 10;
/// MQTT's own limit. rumqttc drops the connection over a larger packet than it was told to take,
/// so a lower one would let a single retained message keep us off the broker.
const MAX_PACKET_BYTES: usize = 268_435_455;
/// Room for a receipt to every unit of a large site at once.
const QUEUED_PUBLISHES: usize = 4096;

/// A broker whose settings and certificate files are sound. It may still be unreachable.
#[derive(Clone)]
pub struct Endpoint {
    url: BrokerUrl,
    login: Option<(String, Secret)>,
    tls: Option<Arc<ClientConfig>>,
}

impl Endpoint {
    pub fn new(broker: &config::Broker) -> Result<Self> {
        let url = broker.url.clone();
        ensure!(
            url.tls || url.is_loopback() || broker.allow_plain,
            "{url} is not encrypted and not on this machine; use mqtts://, or set \
             `allow_plain = true` under [broker] if the network itself is encrypted"
        );
        let tls = url.tls.then(|| tls_config(broker).map(Arc::new)).transpose()?;
        Ok(Self { url, login: login(broker)?, tls })
    }

    /// Connects once. An error names the cause and the remedy.
    pub fn probe(&self) -> Result<()> {
        let (client, mut connection) = self.connect(self.options(&client_id("probe")));
        if let Some(Err(error)) = connection.iter().next() {
            bail!(self.explain(&error));
        }
        client.disconnect()?;
        connection.iter().next();
        Ok(())
    }

    pub(super) fn options(&self, client_id: &str) -> MqttOptions {
        // rumqttc wants an IPv6 address in brackets to connect, and without them to check TLS.
        let host = self.url.host.to_string();
        let host = if self.url.tls { host.trim_matches(['[', ']']) } else { &host };
        let mut options = MqttOptions::new(client_id, host, self.url.port);
        options.set_keep_alive(KEEP_ALIVE).set_max_packet_size(MAX_PACKET_BYTES, MAX_PACKET_BYTES);
        if let Some((username, password)) = &self.login {
            options.set_credentials(username, password.expose());
        }
        if let Some(tls) = &self.tls {
            options.set_transport(Transport::Tls(TlsConfiguration::Rustls(tls.clone())));
        }
        options
    }

    pub(super) fn connect(&self, options: MqttOptions) -> (Client, Connection) {
        let (client, mut connection) = Client::new(options, QUEUED_PUBLISHES);
        let mut network = NetworkOptions::new();
        network.set_connection_timeout(NETWORK_TIMEOUT_S).set_tcp_nodelay(true);
        connection.eventloop.set_network_options(network);
        (client, connection)
    }

    /// Why connecting failed, and what to do about it.
    pub(super) fn explain(&self, error: &ConnectionError) -> String {
        use ConnectReturnCode::{BadUserNamePassword, NotAuthorized};
        let io = match error {
            ConnectionError::Io(io)
            | ConnectionError::Tls(TlsError::Io(io))
            | ConnectionError::MqttState(StateError::Io(io))
            | ConnectionError::MqttState(StateError::Deserialization(rumqttc::Error::Io(io))) => {
                Some(io)
            }
            _ => None,
        };
        let tls = io.and_then(|io| io.get_ref()?.downcast_ref::<rustls::Error>());
        let cause = match (error, io.map(std::io::Error::kind), tls) {
            (_, _, Some(tls)) => explain_tls(tls),
            (ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized), ..) => {
                "it refused our identity; check `username` and the password, or the certificate, \
                 under [broker]"
                    .into()
            }
            (_, Some(ErrorKind::ConnectionRefused), _) => {
                "nothing listens there; start the broker, or correct its address".into()
            }
            (ConnectionError::NetworkTimeout, ..) => {
                "it does not answer; check its address, the network and any firewall".into()
            }
            (ConnectionError::Io(io), ..) => format!("{io}; check its address and the network"),
            _ if self.url.tls => format!(
                "it closed the connection ({error}); check that the port is for TLS, and that the \
                 broker accepts `cert_file`"
            ),
            _ => {
                format!("it closed the connection ({error}); if the port is for TLS, use mqtts://")
            }
        };
        format!("cannot connect to the broker at {self}: {cause}")
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

/// Random, because a broker throws out the older of two clients with one id, and a cloned card
/// would share any id made from its name.
pub(super) fn client_id(role: &str) -> String {
    format!("gaitd-{role}-{:08x}", rand::random::<u32>())
}

fn explain_tls(error: &rustls::Error) -> String {
    use CertificateError::*;
    let remedy = match error {
        rustls::Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
            "its certificate is not signed by `ca_file`; install the right authority's certificate"
        }
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "its certificate is for another name; use a name from its subjectAltName in the address"
        }
        rustls::Error::InvalidCertificate(Expired | ExpiredContext { .. }) => {
            "its certificate has expired; renew it, or correct this machine's clock"
        }
        rustls::Error::AlertReceived(_) => {
            "it refused our certificate; `cert_file` must be in date and signed by the authority \
             that the broker trusts, and `gaitd hub enrol NAME --renew` makes such a one"
        }
        _ => "TLS failed; check that the port is for TLS, and the broker's certificate",
    };
    format!("{remedy} ({error})")
}

fn login(broker: &config::Broker) -> Result<Option<(String, Secret)>> {
    let password =
        match (broker.url.password.as_ref().or(broker.password.as_ref()), &broker.password_file) {
            (Some(password), _) => Some(password.clone()),
            (None, Some(path)) => {
                let text = crate::text::read(path, 1)
                    .with_context(|| format!("cannot read `password_file` {}", path.display()))?;
                let line = text.lines().next().unwrap_or_default();
                Some(line.to_owned().into())
            }
            (None, None) => None,
        };
    match (broker.url.username.as_ref().or(broker.username.as_ref()), password) {
        (Some(name), password) => {
            Ok(Some((name.clone(), password.unwrap_or(String::new().into()))))
        }
        (None, Some(_)) => bail!("the broker's password needs a `username` under [broker]"),
        (None, None) => Ok(None),
    }
}

fn tls_config(broker: &config::Broker) -> Result<ClientConfig> {
    let ca_file = broker.ca_file.as_deref().context(
        "mqtts:// needs `ca_file` under [broker]: the certificate of the authority that signed \
         the broker's (for a public one, /etc/ssl/certs/ca-certificates.crt)",
    )?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates("ca_file", ca_file)?);
    ensure!(!roots.is_empty(), "`ca_file` {} is damaged; copy it again", ca_file.display());
    let crypto = pem::cryptography();
    let usual =
        WebPkiServerVerifier::builder_with_provider(roots.into(), crypto.clone()).build()?;
    let builder = ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(SlowClockVerifier(usual)));
    match (&broker.cert_file, &broker.key_file) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(cert_file), Some(key_file)) => {
            let key = pem::private_key(key_file)?;
            builder.with_client_auth_cert(certificates("cert_file", cert_file)?, key).context(
                "`cert_file` and `key_file` must be an X.509 version 3 certificate and its own key",
            )
        }
        _ => bail!("set both `cert_file` and `key_file` under [broker], or neither"),
    }
}
