//! The simulator, and what is tested on it: timed tests, the report and the overlay.

mod body;
mod pictures;
mod timed;
