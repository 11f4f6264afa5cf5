use crate::model::{Id, IdMap};

/// The ids that are filed under each key.
#[derive(Default)]
pub struct Index(IdMap<Vec<Id>>);

impl Index {
    /// In no particular order.
    pub fn get(&self, key: Id) -> &[Id] {
        self.0.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn keys(&self) -> impl Iterator<Item = Id> {
        self.0.keys().copied()
    }

    /// Both lists of keys are sorted.
    pub fn update(&mut self, id: Id, old_keys: &[Id], new_keys: &[Id]) {
        for key in old_keys.iter().filter(|key| new_keys.binary_search(key).is_err()) {
            let Some(ids) = self.0.get_mut(key) else { continue };
            ids.retain(|other| *other != id);
            if ids.is_empty() {
                self.0.remove(key);
            }
        }
        for key in new_keys.iter().filter(|key| old_keys.binary_search(key).is_err()) {
            self.0.entry(*key).or_insert_with(|| Vec::with_capacity(1)).push(id);
        }
    }
}
