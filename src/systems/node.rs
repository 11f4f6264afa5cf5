//! Kubernetes's `Node`, which several systems read.

use crate::model::Resource;

pub static NODES: Resource =
    Resource { group: "", kind: "Node", plural: "nodes", versions: &["v1"], namespaced: false };
