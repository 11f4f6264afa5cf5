//! Every integration test, in one binary so that it is linked once.

mod harness;

mod alerts;
mod argo_cd;
mod caaph;
mod cluster_api;
mod commands;
mod custom_kinds;
mod dashboards;
mod deploy;
mod docs;
mod drains;
mod dumps;
mod faults;
mod fleet;
mod flux;
mod inputs;
mod karpenter;
mod openshift;
mod page;
mod progress;
mod rancher;
mod runs;
mod scripted;
mod serving;
mod stability;
mod sveltos;
mod timelines;
mod web;
