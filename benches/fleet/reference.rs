//! The reference fleet on a real etcd and kube-apiserver.

use std::{
    path::Path,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use rollout_exporter::{model::Resource, systems::sveltos::SUMMARIES};
use serde_json::json;

use crate::{
    Options,
    figures::{Figures, percentile},
    floor::{skim_list, thread_cpu_seconds},
    harness::{ControlPlane, agent, eventually, send},
    objects::{Batch, Fleet, NAMESPACE, node_pools, profile_name, profile_spec, summary_name, summary_status, sveltos},
    peer,
    subject::{EXPORTER, Subject},
    systems,
};

const CLUSTERS: usize = 500;
const VALUE_LINES: usize = 60;
const API: &str = "/apis/config.projectsveltos.io/v1beta1";
const WRITERS: usize = 4;
const LATENCY_SAMPLES: usize = 200;

pub fn measure(options: &Options) {
    let fleet = sveltos(options.profiles, CLUSTERS, VALUE_LINES);
    eprintln!("loading {} summaries of {} bytes", fleet.targets, (fleet.batches[2].make)(0).1.len());
    let mut bench = Bench { control_plane: ControlPlane::start(), fleet, figures: Figures::default() };
    bench.load();
    for _ in 0..options.runs {
        bench.read_only("reading alone", "limit=500&resourceVersion=0");
        let kubeconfig = bench.control_plane.kubeconfig();
        let mut subjects = vec![bench.sync(|| Subject::exporter(&options.exporter, &kubeconfig))];
        subjects.extend(
            options.peer.as_ref().map(|path| bench.sync(|| Subject::peer(path, &kubeconfig, &peer::sveltos()))),
        );
        bench.record_each("Series", &subjects, |subject| subject.series(""));
        bench.record_each("Scrape, settled (ms)", &subjects, Subject::scrape_milliseconds);
        bench.latency(&subjects[0]);
        bench.idle(&subjects);
        bench.read_only("reading consistent pages", "limit=500");
        bench.roll(&subjects);
        bench.relist(&subjects);
        bench.record_each("Peak memory, through a relist (MiB)", &subjects, Subject::peak_mebibytes);
        drop(subjects);
        bench.store_summary(0, "Provisioned");
    }
    bench.figures.print();
}

/// A first sync of three other systems, each with 10,000 targets.
pub fn compare_systems(options: &Options, peer: &Path) {
    for (name, fleet, config) in [
        ("Karpenter", node_pools(20, 500), peer::karpenter()),
        ("Cluster API", systems::machine_deployments(500, 20), peer::cluster_api()),
        ("Flux", systems::repositories(100, 100), peer::flux()),
    ] {
        let mut bench = Bench { control_plane: ControlPlane::start(), fleet, figures: Figures::default() };
        bench.load();
        let kubeconfig = bench.control_plane.kubeconfig();
        for _ in 0..options.runs {
            bench.sync(|| Subject::exporter(&options.exporter, &kubeconfig));
            bench.sync(|| Subject::peer(peer, &kubeconfig, &config));
        }
        println!("\n{name}");
        bench.figures.print();
    }
}

struct Bench {
    control_plane: ControlPlane,
    fleet: Fleet,
    figures: Figures,
}

impl Bench {
    /// Straight into etcd, since creating objects through the API would take an hour.
    fn store(&self, resource: &Resource, objects: impl Iterator<Item = (String, String)>) {
        // The only built-in resource here is Nodes, which are stored under their old name.
        let prefix = match resource.group {
            "" => "minions".to_owned(),
            group => format!("{group}/{}", resource.plural),
        };
        let folder =
            format!("/registry/{prefix}{}", if resource.namespaced { format!("/{NAMESPACE}") } else { String::new() });
        let put = |(name, json): (String, String)| {
            let [key, value] = [format!("{folder}/{name}"), json].map(|text| BASE64_STANDARD.encode(text));
            format!(r#"{{"requestPut":{{"key":"{key}","value":"{value}"}}}}"#)
        };
        let body = format!(r#"{{"success":[{}]}}"#, objects.map(put).collect::<Vec<_>>().join(","));
        let request = http::Request::post(format!("{}/v3/kv/txn", self.control_plane.etcd_url)).body(body).unwrap();
        send(&agent(None), request).unwrap().ok().unwrap();
    }

    fn load(&self) {
        for batch in &self.fleet.batches {
            // etcd takes 128 operations and 1.5 MiB at once.
            let step = (1_000_000 / (batch.make)(0).1.len()).clamp(1, 100);
            for first in (0..batch.count).step_by(step) {
                self.store(batch.resource, (first..batch.count.min(first + step)).map(&batch.make));
            }
        }
        self.control_plane.install_stubs(
            &self
                .fleet
                .batches
                .iter()
                .map(|batch| batch.resource)
                .filter(|it| !it.group.is_empty())
                .collect::<Vec<_>>(),
        );
        self.await_watch_cache();
    }

    /// So that no subject is charged for the API server's own start.
    fn await_watch_cache(&self) {
        for Batch { resource, .. } in &self.fleet.batches {
            let (api, plural) = (resource.api_path(resource.versions[0]), resource.plural);
            let path = format!("{api}/{plural}?resourceVersion=0&labelSelector=none");
            eventually("the watch cache", || self.control_plane.try_request("GET", &path, None)?.ok());
        }
    }

    fn store_summary(&self, index: usize, status: &str) {
        let (name, json) = (self.fleet.batches[2].make)(index);
        self.store(&SUMMARIES, [(name, json.replace("Provisioned", status))].into_iter());
    }

    fn write_status(&self, index: usize, status: &str) {
        let path = format!(
            "{API}/namespaces/{NAMESPACE}/clustersummaries/{}/status",
            summary_name(index / CLUSTERS, index % CLUSTERS)
        );
        self.patch(&path, json!({"status": summary_status(status)}));
    }

    fn patch(&self, path: &str, patch: serde_json::Value) {
        self.control_plane.try_request("PATCH", path, Some(&patch)).unwrap().ok().unwrap();
    }

    fn record_each(&mut self, row: &str, subjects: &[Subject], measure: impl Fn(&Subject) -> f64) {
        for subject in subjects {
            self.figures.record(row, subject.name, measure(subject));
        }
    }

    fn server_cpu_seconds(&self) -> f64 {
        self.control_plane.api_server().cpu_seconds()
    }

    fn read_only(&mut self, column: &'static str, first_query: &str) {
        let (started, cpu_before, server_before) = (Instant::now(), thread_cpu_seconds(), self.server_cpu_seconds());
        for batch in &self.fleet.batches {
            skim_list(&self.control_plane, batch.resource, first_query);
        }
        self.figures.record("Time until synced (s)", column, started.elapsed().as_secs_f64());
        self.figures.record("CPU until synced (s)", column, thread_cpu_seconds() - cpu_before);
        self.figures.record("API server's CPU meanwhile (s)", column, self.server_cpu_seconds() - server_before);
    }

    fn sync(&mut self, start: impl FnOnce() -> Subject) -> Subject {
        let (started, server_before) = (Instant::now(), self.server_cpu_seconds());
        let subject = start();
        subject.await_counts(&self.fleet, self.fleet.targets, 0);
        let measured = [
            ("Time until synced (s)", started.elapsed().as_secs_f64()),
            ("CPU until synced (s)", subject.cpu_seconds()),
            ("API server's CPU meanwhile (s)", self.server_cpu_seconds() - server_before),
            ("Peak memory, first sync (MiB)", subject.peak_mebibytes()),
        ];
        for (row, value) in measured {
            self.figures.record(row, subject.name, value);
        }
        subject
    }

    /// From the API server's answer to a write, to the end of the first scrape that shows it.
    fn latency(&mut self, exporter: &Subject) {
        let sample = |number: usize| {
            let failed = 1 - number % 2;
            self.write_status(0, ["Provisioned", "Failed"][failed]);
            let (written, line) =
                (Instant::now(), format!("rollout=\"{}\",state=\"failed\"}} {failed}\n", profile_name(0)));
            while !exporter.scrape().contains(&line) {
                assert!(written.elapsed() < Duration::from_mins(1), "a write never showed");
            }
            written.elapsed().as_secs_f64() * 1e3
        };
        let p99 = percentile((0..LATENCY_SAMPLES).map(sample).collect(), 0.99);
        self.figures.record("Write to /metrics, p99 (ms)", EXPORTER, p99);
    }

    /// Records the CPU that each subject spends during `work`, over the number that `work` returns.
    fn charge(&mut self, row: &str, subjects: &[Subject], work: impl FnOnce(&Self) -> f64) {
        let before: Vec<_> = subjects.iter().map(Subject::cpu_seconds).collect();
        let divisor = work(self);
        for (subject, before) in subjects.iter().zip(before) {
            self.figures.record(row, subject.name, (subject.cpu_seconds() - before) / divisor);
        }
    }

    fn idle(&mut self, subjects: &[Subject]) {
        self.charge("Idle, scraped every 15 s (% of a core)", subjects, |_| {
            let started = Instant::now();
            for _ in 0..4 {
                subjects.iter().for_each(Subject::scrape_as_prometheus);
                thread::sleep(Duration::from_secs(15));
            }
            started.elapsed().as_secs_f64() / 100.0
        });
    }

    /// Writes each status as fast as the API server takes them.
    fn write_statuses(&self, count: usize, status: &str) {
        let next = AtomicUsize::new(0);
        let write = || {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < count
            {
                self.write_status(index, status);
            }
        };
        thread::scope(|scope| (0..WRITERS).for_each(|_| drop(scope.spawn(write))));
    }

    /// A tenth of the profiles get a new spec, and their summaries are rewritten meanwhile.
    fn roll(&mut self, subjects: &[Subject]) {
        let profiles = self.fleet.rollouts.div_ceil(10);
        let rolling = profiles * CLUSTERS;
        let mut rate = 0.0;
        self.charge("CPU per watch event (µs)", subjects, |bench| {
            let started = Instant::now();
            bench.write_statuses(rolling, "Failed");
            rate = rolling as f64 / started.elapsed().as_secs_f64();
            thread::sleep(Duration::from_secs(1));
            rolling as f64 / 1e6
        });
        self.figures.record("Watch events a second", EXPORTER, rate);
        subjects.iter().for_each(|subject| subject.await_counts(&self.fleet, self.fleet.targets - rolling, rolling));

        let set_version = |bench: &Self, version| {
            for index in 0..profiles {
                bench.patch(
                    &format!("{API}/clusterprofiles/{}", profile_name(index)),
                    json!({"spec": profile_spec(version, VALUE_LINES)}),
                );
            }
        };
        set_version(self, "2.0.0");
        let timings: Vec<_> = thread::scope(|scope| {
            scope.spawn(|| self.write_statuses(rolling, "Provisioned"));
            subjects.iter().map(Subject::scrape_milliseconds).collect()
        });
        for (subject, milliseconds) in subjects.iter().zip(timings) {
            self.figures.record("Scrape, a tenth rolling (ms)", subject.name, milliseconds);
        }
        set_version(self, "1.0.0");
        subjects.iter().for_each(|subject| subject.await_counts(&self.fleet, self.fleet.targets, 0));
    }

    /// A restarted API server cannot replay a write that it missed, so whoever shows it has listed again.
    fn relist(&mut self, subjects: &[Subject]) {
        self.control_plane.stop_api_server();
        self.store_summary(0, "Failed");
        self.control_plane.start_api_server();
        subjects.iter().for_each(|subject| subject.await_counts(&self.fleet, self.fleet.targets - 1, 1));
        self.await_watch_cache();
    }
}
