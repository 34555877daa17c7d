//! Drives the binary in real repositories, against scripted model servers on loopback.

mod branch;
mod code;
mod commands;
mod crashes;
mod formats;
mod landing;
mod mishaps;
mod models;
mod outages;
mod page;
mod project;
mod released;
mod retrieval;
mod sandbox;
mod server;
mod structure;
mod telemetry;
mod thinking;
mod trust;
