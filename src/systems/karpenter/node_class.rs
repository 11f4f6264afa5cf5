//! The generation of a provider's NodeClass, which its pools record once Karpenter has seen it.
//! <https://github.com/kubernetes-sigs/karpenter/blob/2266468/pkg/controllers/nodepool/registrationhealth/controller.go>

use serde::de::IgnoredAny;

use crate::{
    model::{Input, Name, Need, Query, Resource, Time},
    store::Reader,
    wire::{Meta, Object, Raw, Undecodable},
};

const fn class(group: &'static str, kind: &'static str, plural: &'static str) -> Resource {
    Resource { group, kind, plural, versions: &["v1", "v1beta1"], namespaced: false }
}

pub static NODE_CLASSES: [Resource; 5] = [
    class("karpenter.k8s.aws", "EC2NodeClass", "ec2nodeclasses"),
    class("eks.amazonaws.com", "NodeClass", "nodeclasses"),
    class("karpenter.azure.com", "AKSNodeClass", "aksnodeclasses"),
    class("karpenter.k8s.gcp", "GCENodeClass", "gcenodeclasses"),
    class("karpenter.kwok.sh", "KWOKNodeClass", "kwoknodeclasses"),
];

pub const fn input(index: usize) -> Input {
    Input { query: Query { metadata_only: true, ..Query::ALL }, ..Input::new(&NODE_CLASSES[index], Need::Optional) }
}

#[derive(PartialEq)]
pub struct NodeClass {
    pub name: Name,
    pub generation: Option<i64>,
    pub edited: Option<Time>,
}

pub struct NodeClassReader(pub &'static Resource);

impl Reader for NodeClassReader {
    type Facts = NodeClass;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, NodeClass), Undecodable> {
        let Object::<IgnoredAny, IgnoredAny> { metadata, .. } = raw.decode()?;
        let (name, generation) = (metadata.name(self.0.kind), metadata.generation);
        let class = NodeClass { name, generation, edited: metadata.spec_written() };
        Ok((metadata, class))
    }
}
