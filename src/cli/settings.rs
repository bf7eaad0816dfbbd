//! Flags and `GAITD_*` variables, laid over the configuration file.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;

use crate::config::{Config, Name};
use crate::unit::board::Board;

/// The settings that a unit and a hub share.
#[derive(Args)]
pub struct CommonArgs {
    /// The configuration file [default: /etc/gaitd/gaitd.toml, if there is one]
    #[arg(long, env = "GAITD_CONFIG", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// The MQTT broker, as mqtts://HOST:PORT [default: mqtt://localhost:1883]
    // Parsed later, because clap would repeat a bad value, password and all.
    #[arg(long, env = "GAITD_BROKER", value_name = "URL", hide_env_values = true, global = true)]
    broker: Option<String>,
    /// The directory for stored walks [default: ~/.local/state/gaitd]
    #[arg(long, env = "GAITD_STATE", value_name = "DIR", global = true)]
    state: Option<PathBuf>,
}

impl CommonArgs {
    pub fn load(&self) -> Result<Config> {
        let mut config = Config::load(self.config.as_deref())?;
        if let Some(url) = &self.broker {
            config.broker.url = url.parse().map_err(|cause| anyhow!("bad --broker: {cause}"))?;
        }
        // These have no flags: anyone on the machine can read a command line.
        if let Ok(username) = std::env::var("GAITD_BROKER_USERNAME") {
            config.broker.username = Some(username);
        }
        if let Ok(password) = std::env::var("GAITD_BROKER_PASSWORD") {
            config.broker.password = Some(password.into());
        }
        if let Some(state) = &self.state {
            config.unit.state.clone_from(state);
            config.hub.state.clone_from(state);
        }
        Ok(config)
    }
}

#[derive(Args)]
pub struct UnitArgs {
    /// A device path, an rtsp:// address, a video file or `simulated`
    #[arg(long, env = "GAITD_SOURCE", hide_env_values = true)]
    source: Option<String>,
    /// The camera file with the floor marks, from `gaitd calibrate`
    #[arg(long, env = "GAITD_CAMERA", value_name = "FILE")]
    camera: Option<PathBuf>,
    /// The ward or clinic [default: clinic]
    #[arg(long, env = "GAITD_SITE", value_name = "NAME")]
    site: Option<Name>,
    /// This unit's name within the site [default: the host name]
    #[arg(long, env = "GAITD_DEVICE", value_name = "NAME")]
    device: Option<Name>,
    #[command(flatten)]
    common: CommonArgs,
}

impl UnitArgs {
    pub fn load(&self) -> Result<Config> {
        let mut config = self.common.load()?;
        config.camera.source = self.source.clone().map(Into::into).or(config.camera.source);
        config.camera.file = self.camera.clone().or(config.camera.file);
        config.models.threads = config.models.threads.or(Board::detect().threads());
        config.unit.site = self.site.clone().unwrap_or(config.unit.site);
        config.unit.device = self.device.clone().unwrap_or(config.unit.device);
        Ok(config)
    }
}
