//! Reasons are label values, so each kind has a fixed set of them.

pub trait AsReason: Copy {
    fn as_str(self) -> &'static str;
}

/// A reason, and how the line about a rollout's cause words it.
#[derive(Clone, Copy, Debug)]
pub struct ReasonText {
    pub name: &'static str,
    /// For a target, what follows "1 node" or "7 nodes", such as "cannot drain". For a fault, a whole clause.
    pub words: &'static str,
}

/// Declares an enum of reasons, each spelt as its variant is and followed by its [`ReasonText::words`].
#[macro_export]
macro_rules! reasons {
    ($type:ident: $($name:ident $($words:literal)?)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[allow(clippy::enum_variant_names, reason = "the names are label values")]
        pub enum $type {
            $($name),+
        }

        #[allow(dead_code, reason = "not every type is listed in both ways")]
        impl $type {
            pub const ALL: &[Self] = &[$(Self::$name),+];
            pub const TEXTS: &[$crate::model::ReasonText] =
                &[$($crate::model::ReasonText { name: stringify!($name), words: concat!($($words)?) }),+];
        }

        impl $crate::model::AsReason for $type {
            fn as_str(self) -> &'static str {
                Self::TEXTS[self as usize].name
            }
        }

        impl PartialEq<$type> for &str {
            fn eq(&self, reason: &$type) -> bool {
                *self == $type::TEXTS[*reason as usize].name
            }
        }
    };
}

reasons! {
    CommonReason:
    UpToDate "up to date"
    Unreadable "cannot be decoded"
    // The rest are only ever the cause of a whole rollout.
    ResourceUnavailable "a resource cannot be read"
    RolloutDeleting "it is being deleted"
    RolloutPaused "it is paused as a whole"
    SpecNotObserved "the controller has not acted on the latest spec"
    NotReported "the controller has not said how many targets there are"
    Unfinished "the controller has not reported that it is finished"
    TargetsMissing "not created yet"
    // For counters, which give no reason of their own.
    TargetsFailed "failed"
    TargetsUnknown "in an unknown state"
    TargetsUpdating "still updating"
    TargetsNotReady "not ready"
    TargetsWaiting "waiting to start"
    TargetsPaused "paused"
}
