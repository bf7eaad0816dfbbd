pub mod board;
pub mod calendar;
pub mod commands;
pub mod delivery;
pub mod home_assistant;
pub mod outbox;
