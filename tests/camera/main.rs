//! Video files, cameras, calibration and the doctor, with real programs and a real browser.

mod clips;
mod files;
