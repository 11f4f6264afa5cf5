//! Runs kubectl and the exporter on the same kubeconfig, in the same environment.

use std::{path::Path, process::Command};

use crate::harness::{Process, exporter_command, failure_of, program, run};

/// Lists the ClusterProfiles.
pub fn kubectl(kubeconfig: &Path, environment: &[(&str, &str)]) -> Command {
    let mut kubectl = program("kubectl");
    kubectl.env_clear().env("HOME", kubeconfig.parent().unwrap()).envs(environment.iter().copied());
    kubectl.arg("--kubeconfig").arg(kubeconfig);
    kubectl.args(["get", "--raw=/apis/config.projectsveltos.io/v1beta1/clusterprofiles"]);
    kubectl
}

#[track_caller]
pub fn assert_kubectl_reads(kubeconfig: &Path, environment: &[(&str, &str)]) {
    assert!(run(&mut kubectl(kubeconfig, environment), "").contains(r#""name":"web""#));
}

#[track_caller]
pub fn assert_status_reads(kubeconfig: &Path, environment: &[(&str, &str)]) {
    let mut command = exporter_command();
    command.envs(environment.iter().copied()).arg("--kubeconfig").arg(kubeconfig);
    let mut status = Process::spawn(command.args(["status", "clusterprofile/web"]));
    assert!(status.wait().success() && status.log().contains("3/3"), "{environment:?}: {}", status.log());
}

/// The one line with which the exporter refuses to start.
#[track_caller]
pub fn complaint_about(kubeconfig: &Path) -> String {
    let (code, complaint) = failure_of(&["status", "--kubeconfig", kubeconfig.to_str().unwrap()]);
    assert_eq!(code, 1, "{complaint}");
    complaint
}
