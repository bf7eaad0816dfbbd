//! `gaitd calibrate`: an installer marks the floor in a browser, and checks the result by walking.

mod check_walk;
mod fit;
mod server;
mod still;

use std::io::{Write, stdout};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use self::server::Session;
use self::still::Still;
use super::models::ModelArgs;
use super::signals;
use crate::calibration::CameraFile;
use crate::camera::Rotation;
use crate::config::{self, Config};
use crate::unit::board::Board;

#[derive(clap::Args)]
pub struct Args {
    /// A device path, an rtsp:// address or a video file [default: the configured camera]
    #[arg(long, env = "GAITD_SOURCE", hide_env_values = true)]
    source: Option<String>,
    /// The camera file to write [default: camera.toml beside the configuration file, or here]
    #[arg(long, env = "GAITD_CAMERA", value_name = "FILE")]
    camera: Option<PathBuf>,
    /// Turn the picture clockwise first, as `analyze` will be told to
    #[arg(long, value_name = "90|180|270")]
    rotate: Option<Rotation>,
    /// The picture is a mirror image, as `analyze` will be told
    #[arg(long)]
    mirror: bool,
    /// The page's port on this machine's loopback address; 0 picks a free one
    #[arg(long, default_value_t = 8765)]
    port: u16,
    /// The configuration file [default: /etc/gaitd/gaitd.toml, if there is one]
    #[arg(long, env = "GAITD_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    models: ModelArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let mut config = Config::load(args.config.as_deref())?;
    let usual = Config::locate(args.config.as_deref()).unwrap_or(Path::new(""));
    let target = (args.camera.clone().or(config.camera.file.take()))
        .unwrap_or_else(|| usual.with_file_name(config::CAMERA_FILE));
    let camera = &mut config.camera;
    camera.source = args.source.clone().map(Into::into).or(camera.source.take());
    camera.rotate = args.rotate.unwrap_or(camera.rotate);
    camera.mirror |= args.mirror;
    config.models.threads = config.models.threads.or(Board::detect().threads());

    let earlier = earlier_file(&target)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).map_err(|error| {
        anyhow!("cannot use port {}: {error}; choose another with --port", args.port)
    })?;
    let still = Still::take(&config, 0)?;
    let stop = signals::stop_flag()?;
    // Whoever has the link sees the room, and other users of this machine can reach loopback too.
    let key = hex::encode(rand::random::<[u8; 12]>());
    invite(listener.local_addr()?.port(), &key)?;

    let models = args.models.over(&config.models);
    let session = Session::new(config, models, target, earlier, still);
    let summary = server::serve(listener, &key, session, stop)?;
    Ok(writeln!(stdout(), "{}", summary.context("stopped; nothing was saved")?)?)
}

/// Fails now for what would otherwise fail after the installer's work.
fn earlier_file(target: &Path) -> Result<Option<CameraFile>> {
    crate::db::probe_beside(target).map_err(|error| {
        anyhow!(
            "cannot write {} ({}); use sudo, or name another file with --camera",
            target.display(),
            error.kind()
        )
    })?;
    // It may be another kind of file, named by mistake.
    let earlier = target.exists().then(|| CameraFile::read(target)).transpose();
    earlier.map_err(|error| anyhow!("{error:#}. To start afresh, delete it"))
}

fn invite(port: u16, key: &str) -> Result<()> {
    let variable = |name| std::env::var(name).ok();
    let user = variable("SUDO_USER").or(variable("USER")).unwrap_or("USER".into());
    let reached_at = variable("SSH_CONNECTION").and_then(|it| Some(it.split(' ').nth(2)?.into()));
    let host =
        reached_at.unwrap_or(rustix::system::uname().nodename().to_string_lossy().into_owned());
    Ok(writeln!(
        stdout(),
        "From another computer, first open a tunnel, and leave it open:\n\n    \
         ssh -N -L {port}:127.0.0.1:{port} {user}@{host}\n\n\
         Then open this page:\n\n    http://127.0.0.1:{port}/{key}/\n\n\
         It is served until you save there, or press Ctrl-C here."
    )?)
}
