//! Frames from any source, for the daemon.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::live::Live;
use super::{Control, Orientation, Source, State, VideoFile};
use crate::calibration::CameraFile;
use crate::frame::Frame;
use crate::{config, sim};

#[derive(Clone, Debug)]
pub struct Settings {
    pub source: Source,
    pub orientation: Orientation,
    /// What to ask a camera for, before it is turned upright. It may give the nearest it has.
    pub size: [usize; 2],
    pub rate_hz: u32,
}

impl Settings {
    pub fn new(source: Source) -> Self {
        Self::with(source, &config::Camera::default())
    }

    pub fn from_config(camera: &config::Camera) -> Result<Self> {
        let source =
            camera.source.as_ref().map_or(Ok(Source::Auto), |text| text.expose().parse())?;
        Ok(Self::with(source, camera))
    }

    fn with(source: Source, camera: &config::Camera) -> Self {
        Self {
            source,
            orientation: Orientation { rotate: camera.rotate, mirror: camera.mirror },
            size: [camera.width, camera.height].map(|side| side as usize & !1),
            rate_hz: camera.fps,
        }
    }
}

/// The camera file that goes with the configured source.
pub fn marks(camera: &config::Camera) -> Result<Option<CameraFile>> {
    match Settings::from_config(camera)?.source {
        // The marks of a real room would give wrong metres in the simulated one.
        Source::Simulated => Ok(Some(sim::Passes::camera_file())),
        _ => camera.file.as_deref().map(CameraFile::read).transpose(),
    }
}

#[derive(Debug)]
pub enum Event<'a> {
    Frame(&'a Frame),
    /// No walk may span this moment: the camera was closed or lost, or its clock jumped.
    Interrupted,
    /// No frame came in time. [`Control::status`] says why.
    Idle,
    /// A recording is over. A camera never ends.
    End,
}

/// A live camera is kept open by a thread of its own, until this is dropped. A recording is read
/// as its frames are asked for, and loses none.
pub struct Capture {
    control: Control,
    supply: Supply,
    frame: Frame,
}

enum Supply {
    Live,
    File(Box<VideoFile>),
    Replay { frames: Box<dyn Iterator<Item = Frame> + Send>, due: Option<Instant> },
}

impl Capture {
    /// How long dropping waits for a camera to be released. A working one takes a frame's time.
    const RELEASE: Duration = Duration::from_secs(1);

    /// Fails only for what waiting cannot mend: a camera that is not there is a [`State`].
    /// Nothing is opened before the first call of [`Self::next`], so that the privacy switch can
    /// be read first.
    pub fn start(settings: &Settings) -> Result<Self> {
        match &settings.source {
            Source::File(path) => {
                let video = VideoFile::open(path, settings.orientation)?;
                Ok(Self::recording(Supply::File(video.into())))
            }
            Source::Simulated => Ok(Self::replay(sim::Passes::new(0), true)),
            Source::Device(_) if !cfg!(feature = "v4l2") => {
                bail!(
                    "this build reads no V4L2 cameras; install the package, or build with `--features v4l2`"
                )
            }
            Source::Webcam(_) if !cfg!(feature = "webcam") => {
                bail!(
                    "this build reads no webcams; build with `--features webcam`, or name a device in /dev"
                )
            }
            _ => {
                let settings = settings.clone();
                Self::live(move |control| Live::run(control, &settings))
            }
        }
    }

    /// Plays frames as they are made; if `paced`, no faster than real time.
    pub fn replay(frames: impl Iterator<Item = Frame> + Send + 'static, paced: bool) -> Self {
        Self::recording(Supply::Replay { frames: Box::new(frames), due: paced.then(Instant::now) })
    }

    fn live(run: impl FnOnce(Control) + Send + 'static) -> Result<Self> {
        let control = Control::new();
        let shared = control.clone();
        std::thread::Builder::new().name("capture".into()).spawn(move || run(shared))?;
        Ok(Self { control, supply: Supply::Live, frame: Frame::black(2, 2) })
    }

    fn recording(supply: Supply) -> Self {
        let control = Control::new();
        control.lock().played_s = Some(0.0);
        Self { control, supply, frame: Frame::black(2, 2) }
    }

    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Only a recording gives errors.
    pub fn next(&mut self, timeout: Duration) -> Result<Event<'_>> {
        let is_live = matches!(self.supply, Supply::Live);
        if !self.control.lock().begun {
            self.control.change(|inner| inner.begun = true);
        }
        if !is_live && self.control.lock().closed().is_some() {
            self.control.change(|inner| {
                if std::mem::take(&mut inner.device_open) {
                    inner.mark_gap();
                }
            });
        }
        let mut inner = self
            .control
            .wait(timeout, |it| !it.queue.is_empty() || !is_live && it.closed().is_none());
        match inner.queue.pop_front() {
            Some(Some(frame)) => {
                inner.spare.push(std::mem::replace(&mut self.frame, frame));
                inner.status.frames += 1;
                return Ok(Event::Frame(&self.frame));
            }
            Some(None) => return Ok(Event::Interrupted),
            None if inner.closed().is_some() => return Ok(Event::Idle),
            None => drop(inner),
        }
        let played = match &mut self.supply {
            Supply::Live => return Ok(Event::Idle),
            Supply::File(video) => video.next_frame()?,
            Supply::Replay { frames, due } => frames.next().map(|frame| {
                if let Some(due) = due {
                    let interval_s = (frame.time_s - self.frame.time_s).clamp(0.0, 1.0);
                    // Time that was lost is not made up for.
                    *due = (*due + Duration::from_secs_f64(interval_s)).max(Instant::now());
                    std::thread::sleep(due.saturating_duration_since(Instant::now()));
                }
                self.frame = frame;
                &self.frame
            }),
        };
        let mut inner = self.control.lock();
        inner.device_open = played.is_some();
        let Some(frame) = played else { return Ok(Event::End) };
        inner.played_s = Some(frame.time_s);
        let status = &mut inner.status;
        if status.frames > 0 && frame.time_s > 0.0 {
            status.rate_hz = (status.frames as f64 / frame.time_s * 10.0).round() / 10.0;
        }
        (status.state, status.size) = (State::Live, Some([frame.width(), frame.height()]));
        status.frames += 1;
        Ok(Event::Frame(frame))
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.control.change(|inner| inner.stopping = true);
        if matches!(self.supply, Supply::Live) {
            drop(self.control.wait(Self::RELEASE, |inner| !inner.device_open));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::sync::{Arc, Mutex, mpsc};

    use super::*;
    use crate::camera::feed::{Absent, Feed};

    const SOON: Duration = Duration::from_secs(30);

    /// A camera that sends a frame of each shade it is handed, and fails when handed an error.
    struct Scripted {
        script: Arc<Mutex<mpsc::Receiver<Result<u8>>>>,
        open: Arc<AtomicUsize>,
        opened: Instant,
    }

    impl Feed for Scripted {
        fn read(&mut self, frame: &mut Frame) -> Result<u32> {
            let shade = self.script.lock().unwrap().recv()??;
            frame.bytes_mut().fill(shade);
            frame.time_s = self.opened.elapsed().as_secs_f64();
            Ok(0)
        }
    }

    impl Drop for Scripted {
        fn drop(&mut self) {
            self.open.fetch_sub(1, SeqCst);
        }
    }

    /// The capture, its script, and how many times its camera is open.
    fn scripted() -> (Capture, mpsc::SyncSender<Result<u8>>, Arc<AtomicUsize>) {
        let (sender, script) = mpsc::sync_channel(0);
        let (script, count) = (Arc::new(Mutex::new(script)), Arc::new(AtomicUsize::new(0)));
        let open = count.clone();
        let capture = Capture::live(move |control| {
            Live::new(control, Orientation::default(), 10.0).keep_open(|| {
                open.fetch_add(1, SeqCst);
                let (script, open) = (script.clone(), open.clone());
                Ok(Box::new(Scripted { script, open, opened: Instant::now() }))
            });
        });
        (capture.unwrap(), sender, count)
    }

    fn shade(capture: &mut Capture) -> Option<u8> {
        match capture.next(SOON).unwrap() {
            Event::Frame(frame) => Some(frame.luma()[0]),
            Event::Interrupted => None,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_slow_reader_gets_evenly_spread_frames_and_the_rest_are_counted() {
        let (mut capture, camera, _) = scripted();
        let control = capture.control();
        capture.next(Duration::ZERO).unwrap();
        let mut seen = Vec::new();
        for sent in 1..=150 {
            camera.send(Ok(sent)).unwrap();
            drop(control.wait(SOON, |inner| {
                inner.status.frames + inner.status.dropped + inner.queue.len() as u64
                    == u64::from(sent)
            }));
            if sent % 3 == 0 {
                seen.extend(shade(&mut capture));
            }
        }
        let gaps: Vec<u8> = seen.windows(2).map(|pair| pair[1] - pair[0]).collect();
        assert!(gaps.is_sorted() && gaps.ends_with(&[3; 25]), "{gaps:?}");
        let status = control.status();
        assert_eq!((status.frames, status.dropped), (50, 100 - 14));
    }

    #[test]
    fn a_lost_camera_is_reported_and_opened_again() {
        let (mut capture, camera, _) = scripted();
        let control = capture.control();
        capture.next(Duration::ZERO).unwrap();
        camera.send(Ok(1)).unwrap();
        camera.send(Err(Absent("gone".into()).into())).unwrap();
        camera.send(Ok(2)).unwrap();
        assert_eq!([(); 3].map(|()| shade(&mut capture)), [Some(1), None, Some(2)]);
        let status = control.status();
        assert_eq!((status.state, status.detail.as_deref()), (State::Unplugged, Some("gone")));
        assert_eq!(status.restarts, 1);
        while control.status().state != State::Live {
            camera.send(Ok(100)).unwrap();
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[test]
    fn privacy_discards_waiting_frames_and_releases_the_camera() {
        let (mut capture, camera, open) = scripted();
        let control = capture.control();
        std::thread::sleep(Duration::from_millis(50));
        assert_eq!(open.load(SeqCst), 0, "opened before the switch could be read");
        capture.next(Duration::ZERO).unwrap();
        camera.send(Ok(1)).unwrap();
        drop(control.wait(SOON, |inner| inner.queue.len() == 1));

        control.set_private(true);
        control.set_wanted(true);
        camera.send(Ok(2)).unwrap();
        drop(control.wait(SOON, |inner| !inner.device_open));
        assert_eq!((open.load(SeqCst), control.status().state), (0, State::Private));
        assert_eq!(shade(&mut capture), None);
        assert!(matches!(capture.next(Duration::ZERO), Ok(Event::Idle)));

        control.set_private(false);
        camera.send(Ok(3)).unwrap();
        assert_eq!(shade(&mut capture), Some(3));
        assert_eq!(control.status().restarts, 0);
    }

    #[test]
    fn a_replay_loses_no_frame_and_waits_while_it_is_not_wanted() {
        let frames = [1, 2].map(|shade| {
            let mut frame = Frame::black(2, 2);
            frame.bytes_mut().fill(shade);
            frame.time_s = f64::from(shade);
            frame
        });
        let mut capture = Capture::replay(frames.into_iter(), false);
        assert_eq!(shade(&mut capture), Some(1));
        capture.control().set_wanted(false);
        assert_eq!(shade(&mut capture), None);
        assert!(matches!(capture.next(Duration::ZERO), Ok(Event::Idle)));
        capture.control().set_wanted(true);
        assert_eq!(shade(&mut capture), Some(2));
        assert_eq!(capture.control().now_s(), 2.0);
        assert!(matches!(capture.next(SOON), Ok(Event::End)));
    }
}
