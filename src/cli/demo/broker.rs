//! An MQTT broker inside this process, for the demo alone.

use std::net::{Ipv4Addr, TcpListener};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rumqttd::{Broker, Config, ConnectionSettings, RouterConfig, ServerSettings};

use crate::config;
use crate::wire::Endpoint;

const USER: &str = "demo";
const STARTING_TIME: Duration = Duration::from_secs(10);

/// It listens on loopback, behind a random password, until the process ends.
pub fn start() -> Result<Endpoint> {
    // rumqttd cannot tell which port it was given.
    let listen = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let password = uuid::Uuid::new_v4().to_string();
    let connections = ConnectionSettings {
        connection_timeout_ms: 10_000,
        max_payload_size: 1 << 16,
        max_inflight_count: 100,
        auth: Some([(USER.into(), password.clone())].into()),
        external_auth: None,
        dynamic_filters: true,
    };
    let name = String::from("broker");
    let server = ServerSettings {
        name: name.clone(),
        listen,
        tls: None,
        next_connection_delay_ms: 0,
        connections,
    };
    let router = RouterConfig {
        max_connections: 100,
        max_outgoing_packet_count: 200,
        max_segment_size: 1 << 20,
        max_segment_count: 2,
        ..RouterConfig::default()
    };
    let mut broker =
        Broker::new(Config { router, v4: Some([(name, server)].into()), ..Config::default() });
    std::thread::spawn(move || broker.start().is_ok());

    let url = format!("mqtt://{USER}:{password}@{listen}").parse().map_err(anyhow::Error::msg)?;
    let endpoint = Endpoint::new(&config::Broker { url, ..Default::default() })?;
    let began = Instant::now();
    while let Err(error) = endpoint.probe() {
        if began.elapsed() > STARTING_TIME {
            return Err(error).context("the demo's broker did not start");
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(endpoint)
}
