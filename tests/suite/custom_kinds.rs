mod check_config;
mod children;
mod counters;
mod file;
pub mod fixtures;
mod live;
mod proof;
mod stalls;
