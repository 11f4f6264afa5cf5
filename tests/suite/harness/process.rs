use std::{
    fmt::Debug,
    fs,
    io::Write,
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use tempfile::NamedTempFile;

use super::project_path;

/// Generous, since it bounds only a failing test.
const PATIENCE: Duration = Duration::from_secs(180);

/// Retries until `check` returns `Ok`, and fails with its last `Err`.
#[track_caller]
pub fn eventually<T, E: Debug>(what: &str, mut check: impl FnMut() -> Result<T, E>) -> T {
    let started = Instant::now();
    loop {
        match check() {
            Ok(value) => return value,
            Err(last) => assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}; last saw {last:#?}"),
        }
        thread::sleep((started.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(500)));
    }
}

/// From below the ephemeral range, so that no outgoing connection takes it before it is bound.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..32_000));
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// A program from the PATH or `.tools/`. A missing one fails the test: nothing is ever skipped.
pub fn program(name: &str) -> Command {
    let is_quick = std::env::var_os("QUICK_TESTS").is_some();
    assert!(!is_quick, "this test needs {name}, so list it in tests/not-quick.txt");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let fetched = [".tools/conda/bin", ".tools/debian/usr/bin"].map(project_path);
    // Debian prefixes the name of Alertmanager.
    let candidates = |folder: PathBuf| [folder.join(name), folder.join(format!("prometheus-{name}"))];
    let found = std::env::split_paths(&path).chain(fetched).flat_map(candidates).find(|path| path.is_file());
    let mut command = Command::new(found.unwrap_or_else(|| panic!("{name} is missing; run the tests with tests/run")));
    command.env("KUBECONFIG", "/dev/null");
    command
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn run(command: &mut Command, input: &str) -> String {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    });
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{stdout}\n{}", String::from_utf8_lossy(&output.stderr));
    stdout
}

/// A child that is killed when dropped. The end of its output is shown if the test is failing.
pub struct Process {
    name: String,
    child: Child,
    log: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        let child = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn().unwrap();
        Self { name: command.get_program().to_string_lossy().into_owned(), child, log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// A size from `/proc/PID/status`, such as `VmHWM`.
    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn mebibytes(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix(" kB"));
        kibibytes.unwrap().trim_start_matches(':').trim().parse::<f64>().unwrap() / 1024.0
    }

    /// User and system time.
    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn cpu_seconds(&self) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id())).unwrap();
        let after_name = stat.rsplit_once(')').unwrap().1.split_whitespace();
        after_name.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
    }

    /// Standard output and standard error so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    /// For [`eventually`].
    pub fn logged(&self, text: &str) -> Result<(), String> {
        let log = self.log();
        if log.contains(text) { Ok(()) } else { Err(log) }
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process to exit", || self.exit_status().ok_or("it is still running"))
    }

    pub fn signal(&self, name: &str) {
        run(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.id())]), "");
    }

    /// Like [`eventually`], but fails at once if the process ends.
    #[track_caller]
    pub fn until<T, E: Debug>(&mut self, what: &str, mut check: impl FnMut(&Self) -> Result<T, E>) -> T {
        eventually(what, || {
            assert_eq!(self.exit_status(), None, "{} ended early", self.name);
            check(self)
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- {}\n{}", self.name, lines[lines.len().saturating_sub(12)..].join("\n"));
        }
    }
}
