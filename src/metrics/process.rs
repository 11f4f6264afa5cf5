//! The usual `process_*` families, which prometheus-client lacks. Only Linux has them.

use super::{Family, Subject::Process as Read};

#[derive(Default)]
pub struct Process {
    cpu_seconds: Option<f64>,
    max_fds: Option<f64>,
    open_fds: Option<f64>,
    resident_bytes: Option<f64>,
    start_time: Option<f64>,
    virtual_bytes: Option<f64>,
}

impl Process {
    #[cfg(not(target_os = "linux"))]
    pub fn read() -> Self {
        Self::default()
    }

    #[cfg(target_os = "linux")]
    pub fn read() -> Self {
        use procfs::process::LimitValue;

        let Ok(process) = procfs::process::Process::myself() else { return Self::default() };
        let Ok(stat) = process.stat() else { return Self::default() };
        let seconds = |ticks: u64| ticks as f64 / procfs::ticks_per_second() as f64;
        Self {
            cpu_seconds: Some(seconds(stat.utime + stat.stime)),
            max_fds: match process.limits().map(|limits| limits.max_open_files.soft_limit) {
                Ok(LimitValue::Value(limit)) => Some(limit as f64),
                _ => None,
            },
            open_fds: process.fd_count().ok().map(|count| count as f64),
            resident_bytes: Some((stat.rss * procfs::page_size()) as f64),
            start_time: procfs::boot_time_secs().ok().map(|boot| boot as f64 + seconds(stat.starttime)),
            virtual_bytes: Some(stat.vsize as f64),
        }
    }
}

pub static FAMILIES: &[Family] = &[
    Family::counter("process_cpu_seconds_total", "User and system CPU time spent.", &[], Read(|it| it.cpu_seconds)),
    Family::gauge("process_max_fds", "The limit on open file descriptors.", &[], Read(|it| it.max_fds)),
    Family::gauge("process_open_fds", "Open file descriptors.", &[], Read(|it| it.open_fds)),
    Family::gauge("process_resident_memory_bytes", "Resident memory.", &[], Read(|it| it.resident_bytes)),
    Family::gauge("process_start_time_seconds", "When the process started.", &[], Read(|it| it.start_time)),
    Family::gauge("process_virtual_memory_bytes", "Virtual memory.", &[], Read(|it| it.virtual_bytes)),
];
