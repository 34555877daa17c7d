//! Drives the binary in real repositories, against scripted model servers on loopback.

mod accepting;
mod branch;
mod chores;
mod code;
mod commands;
mod crashes;
mod formats;
mod holding;
mod landing;
mod mishaps;
mod models;
mod morning;
mod outages;
mod page;
mod printed;
mod project;
mod proof;
mod retrieval;
mod sandbox;
mod server;
mod steering;
mod structure;
mod telemetry;
mod thinking;
mod trust;
mod upgrade;
