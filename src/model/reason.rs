//! Reasons are label values, so each kind has a fixed set of them.

pub trait AsReason: Copy {
    fn as_str(self) -> &'static str;
}

/// Declares an enum of reasons, each spelt as its variant is.
#[macro_export]
macro_rules! reasons {
    ($type:ident: $($name:ident)+) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum $type {
            $($name),+
        }

        impl $type {
            #[allow(dead_code, reason = "only some are looked up by name")]
            pub const ALL: &[Self] = &[$(Self::$name),+];
            pub const NAMES: &[&str] = &[$(stringify!($name)),+];
        }

        impl $crate::model::AsReason for $type {
            fn as_str(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }

        impl PartialEq<$type> for &str {
            fn eq(&self, reason: &$type) -> bool {
                *self == $type::NAMES[*reason as usize]
            }
        }
    };
}

reasons!(CommonReason: UpToDate Unreadable);
