//! The paths of one resource, merged into a tree.

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
    /// The first item of a list whose field `key` has the value with this hash. Dots in `key` lead into maps.
    Where {
        key: String,
        value: u64,
    },
}

#[derive(Default)]
pub struct Node {
    pub branches: Vec<(Step, Node)>,
    pub slots: Vec<usize>,
    pub outside_revision: bool,
}

impl Node {
    pub fn member(&self, key: &str) -> Option<&Self> {
        self.branches.iter().find(|(step, _)| matches!(step, Step::Key(known) if known == key)).map(|(_, node)| node)
    }

    pub fn grow(&mut self, steps: &[Step]) -> &mut Self {
        steps.iter().fold(self, |node, step| {
            let known = node.branches.iter().position(|(known, _)| known == step);
            let index = known.unwrap_or(node.branches.len());
            if known.is_none() {
                node.branches.push((step.clone(), Self::default()));
            }
            &mut node.branches[index].1
        })
    }
}
