//! How a domain value is written to, and read from, its wire form. Messages and enums are declared by macro, field by
//! field, so that a field missing on either side does not compile.

use bstr::BString;
use jiff::Timestamp;
use patchsleuth_domain::{CommitId, Day, Invalid, RepoSource};

pub trait Wire<P>: Sized {
    fn encode(self) -> P;
    fn decode(wire: P) -> Result<Self, Invalid>;
}

/// Decodes part of a request. A failure is reported as INVALID_ARGUMENT.
pub fn decode<T: Wire<P>, P>(wire: P) -> Result<T, tonic::Status> {
    T::decode(wire).map_err(|invalid| tonic::Status::invalid_argument(invalid.0))
}

macro_rules! message {
    ($name:ident { $($field:ident),* $(,)? }) => {
        message!(patchsleuth_domain::$name => $name { $($field),* });
    };
    ($domain:ty => $name:ident { $($field:ident),* $(,)? }) => {
        impl $crate::Wire<$crate::pb::$name> for $domain {
            fn encode(self) -> $crate::pb::$name {
                $crate::pb::$name { $($field: $crate::Wire::encode(self.$field)),* }
            }

            fn decode(wire: $crate::pb::$name) -> Result<Self, patchsleuth_domain::Invalid> {
                Ok(Self { $($field: $crate::Wire::decode(wire.$field)?),* })
            }
        }

        /// The conversion for a required field.
        impl $crate::Wire<Option<$crate::pb::$name>> for $domain {
            fn encode(self) -> Option<$crate::pb::$name> {
                Some($crate::Wire::encode(self))
            }

            fn decode(wire: Option<$crate::pb::$name>) -> Result<Self, patchsleuth_domain::Invalid> {
                let missing = || patchsleuth_domain::Invalid(concat!("the message lacks its ", stringify!($name)).into());
                $crate::Wire::decode(wire.ok_or_else(missing)?)
            }
        }
    };
}

/// Implements the conversion for a domain value in a `Box`.
macro_rules! boxed {
    ($($name:ident),+) => {$(
        impl $crate::Wire<$crate::pb::$name> for Box<patchsleuth_domain::$name> {
            fn encode(self) -> $crate::pb::$name {
                $crate::Wire::encode(*self)
            }

            fn decode(wire: $crate::pb::$name) -> Result<Self, patchsleuth_domain::Invalid> {
                patchsleuth_domain::$name::decode(wire).map(Box::new)
            }
        }
    )+};
}

/// `or VARIANT` says what an unspecified value means. Without it, a value must be given.
macro_rules! enumeration {
    ($name:ident { $($variant:ident),+ $(,)? } $(or $default:ident)?) => {
        impl $crate::Wire<i32> for patchsleuth_domain::$name {
            fn encode(self) -> i32 {
                match self {
                    $(Self::$variant => $crate::pb::$name::$variant.into()),+
                }
            }

            fn decode(wire: i32) -> Result<Self, patchsleuth_domain::Invalid> {
                match $crate::pb::$name::try_from(wire) {
                    $(Ok($crate::pb::$name::$variant) => Ok(Self::$variant),)+
                    $(Ok($crate::pb::$name::Unspecified) => Ok(Self::$default),)?
                    _ => Err(patchsleuth_domain::Invalid(format!("{wire} is not a valid {}", stringify!($name)))),
                }
            }
        }
    };
}

macro_rules! scalars {
    ($($domain:ty => $wire:ty, $encode:expr, $decode:expr;)+) => {$(
        impl Wire<$wire> for $domain {
            fn encode(self) -> $wire {
                $encode(self)
            }

            fn decode(wire: $wire) -> Result<Self, Invalid> {
                $decode(wire)
            }
        }
    )+};
}

scalars! {
    bool => bool, std::convert::identity, Ok;
    u32 => u32, std::convert::identity, Ok;
    i32 => i32, std::convert::identity, Ok;
    u64 => u64, std::convert::identity, Ok;
    i64 => i64, std::convert::identity, Ok;
    f32 => f32, std::convert::identity, Ok;
    f64 => f64, std::convert::identity, Ok;
    String => String, std::convert::identity, Ok;
    BString => Vec<u8>, Vec::from, |bytes: Vec<u8>| Ok(bytes.into());
    CommitId => String, |id: CommitId| id.to_string(), |hex: String| hex.parse();
    Day => String, |day: Day| day.to_string(), |text: String| text.parse();
    Timestamp => String, |time: Timestamp| time.to_string(), |text: String| text.parse().map_err(|_| Invalid(format!("{text:?} is not a time")));
    RepoSource => Vec<u8>, |source: RepoSource| source.to_bytes().into(), |bytes: Vec<u8>| RepoSource::parse(&bytes);
}

impl<T: Wire<P>, P> Wire<Vec<P>> for Vec<T> {
    fn encode(self) -> Vec<P> {
        self.into_iter().map(T::encode).collect()
    }

    fn decode(wire: Vec<P>) -> Result<Self, Invalid> {
        wire.into_iter().map(T::decode).collect()
    }
}

impl<T: Wire<P>, P> Wire<Option<P>> for Option<T> {
    fn encode(self) -> Option<P> {
        self.map(T::encode)
    }

    fn decode(wire: Option<P>) -> Result<Self, Invalid> {
        wire.map(T::decode).transpose()
    }
}
