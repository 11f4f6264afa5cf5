use super::System;

pub fn systems() -> Vec<Box<dyn System>> {
    Vec::new()
}
