//! The simulator, and what is tested on it: timed tests, patterns, the report and the overlay.

mod body;
mod cases;
mod child_gait_video;
mod children;
mod datasets;
mod patterns;
mod pictures;
mod signatures;
mod timed;
