//! Finds a camera, and the same one again after it has been unplugged.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Source;
use super::feed::Absent;

/// Where udev names cameras by their make and serial number, and by the port they are in.
const BY_ID: &str = "dev/v4l/by-id";
const BY_PATH: &str = "dev/v4l/by-path";

pub struct Finder {
    source: Source,
    root: PathBuf,
    /// Once `auto` has meant a USB camera, a ribbon camera does not stand in for it: the floor
    /// marks are the other's.
    found_usb: bool,
}

impl Finder {
    pub fn new(source: Source) -> Self {
        Self { source, root: "/".into(), found_usb: false }
    }

    pub fn find(&mut self) -> Result<Source> {
        match &self.source {
            Source::Auto => return self.any(),
            // The number in `/dev/video0` may change when the camera comes back.
            Source::Device(path) if !path.is_symlink() => {
                let leads_here = |link: &PathBuf| link.canonicalize().is_ok_and(|to| to == *path);
                let stable = self.links(BY_ID).chain(self.links(BY_PATH)).find(leads_here);
                self.source = Source::Device(stable.unwrap_or_else(|| path.clone()));
            }
            _ => {}
        }
        Ok(self.source.clone())
    }

    fn any(&mut self) -> Result<Source> {
        let is_usb_camera = |link: &PathBuf| {
            let name = link.to_string_lossy();
            name.contains("/usb-") && name.ends_with("-video-index0")
        };
        let usb = self.links(BY_ID).find(is_usb_camera);
        if let Some(link) = usb.as_ref().filter(|_| cfg!(feature = "v4l2")) {
            self.found_usb = true;
            return Ok(Source::Device(link.clone()));
        }
        let has = |program: &str| self.root.join(program).exists();
        let other = [
            (has("usr/bin/rpicam-vid"), Source::PiCamera(0)),
            (has("usr/sbin/nvargus-daemon"), Source::Jetson(0)),
            (cfg!(feature = "webcam"), Source::Webcam(0)),
        ];
        if let Some((_, source)) = other.into_iter().find(|it| it.0 && !self.found_usb) {
            return Ok(source);
        }
        ensure!(
            cfg!(feature = "v4l2"),
            "this build reads no USB cameras; install the package, or build with \
             `--features v4l2` (Linux) or `--features webcam`"
        );
        Err(Absent("no camera was found; plug in a USB camera, or name one as the source".into())
            .into())
    }

    fn links(&self, directory: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = std::fs::read_dir(self.root.join(directory)).into_iter().flatten().flatten();
        let mut links: Vec<_> = entries.map(|entry| entry.path()).collect();
        links.sort();
        links.into_iter()
    }
}

#[cfg(all(test, feature = "v4l2"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_ribbon_camera_does_not_stand_in_for_an_unplugged_usb_camera() {
        let root = tempfile::tempdir().unwrap();
        let create = |name: &str| {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, "")).unwrap();
            path
        };
        let mut finder = Finder { root: root.path().into(), ..Finder::new(Source::Auto) };
        create("usr/bin/rpicam-vid");
        assert_eq!(finder.find().unwrap(), Source::PiCamera(0));

        create("dev/v4l/by-id/usb-camera-video-index1");
        let usb = create("dev/v4l/by-id/usb-camera-video-index0");
        assert_eq!(finder.find().unwrap(), Source::Device(usb.clone()));

        fs::remove_file(usb).unwrap();
        assert!(finder.find().unwrap_err().is::<Absent>());
    }
}
