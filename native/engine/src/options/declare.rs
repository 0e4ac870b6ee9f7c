//! How an option is declared and how its text becomes a value.

use std::marker::PhantomData;

/// One row of the registry.
#[derive(Debug)]
pub struct Spec {
    pub key: &'static str,
    /// Other spellings of the key, old or new.
    pub aliases: &'static [&'static str],
    pub default: Option<&'static str>,
    pub doc: &'static str,
    /// The values that the option takes, in words.
    pub expected: fn() -> String,
    pub accepts: fn(&str) -> bool,
}

/// An option that Parka honours, and the type of its value.
pub struct Opt<T> {
    pub spec: Spec,
    pub(super) value: PhantomData<fn() -> T>,
}

impl<T: Value> Opt<T> {
    pub const fn new(keys: &'static [&'static str], default: &'static [&'static str], doc: &'static str) -> Self {
        let (key, aliases) = keys.split_first().expect("an option has a key");
        let default = default.first().copied();
        let accepts = |text: &str| T::parse(text).is_some();
        Self { spec: Spec { key, aliases, default, doc, expected: T::expected, accepts }, value: PhantomData }
    }

    pub fn key(&self) -> &'static str {
        self.spec.key
    }
}

/// The type of an option's value.
pub trait Value: Sized + PartialEq {
    /// `text` is trimmed already.
    fn parse(text: &str) -> Option<Self>;

    fn expected() -> String;
}

impl Value for String {
    fn parse(text: &str) -> Option<Self> {
        Some(text.to_owned())
    }

    fn expected() -> String {
        "text".into()
    }
}

impl Value for Vec<String> {
    fn parse(text: &str) -> Option<Self> {
        Some(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect())
    }

    fn expected() -> String {
        "a list separated by commas".into()
    }
}

impl Value for bool {
    fn parse(text: &str) -> Option<Self> {
        text.to_ascii_lowercase().parse().ok()
    }

    fn expected() -> String {
        "`true` or `false`".into()
    }
}

macro_rules! numbers {
    ($($type:ty: $expected:literal),*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Option<Self> {
                text.parse().ok()
            }

            fn expected() -> String {
                $expected.into()
            }
        }
    )*};
}

numbers!(u64: "a whole number from 0 up", usize: "a whole number from 0 up", i64: "a whole number", f64: "a number");

/// Declares options as constants, and `ALL`, their rows of the registry.
///
/// ```text
/// /// What the option does, for `docs/options.md`.
/// NAME: bool = "hoodie.key" | "hoodie.other.spelling", default "true";
/// ```
macro_rules! options {
    ($($(#[doc = $doc:literal])+ $name:ident: $type:ty = $($key:literal)|+ $(, default $default:literal)?;)*) => {
        $(
            $(#[doc = $doc])+
            pub const $name: $crate::options::Opt<$type> =
                $crate::options::Opt::new(&[$($key),+], &[$($default)?], concat!($($doc),+));
        )*
        pub(super) const ALL: &[&$crate::options::Spec] = &[$(&$name.spec),*];
    };
}

/// Lets an enum be an option's value. Spellings match in any letter case; the first of each is documented.
///
/// ```text
/// choices!(Query { Snapshot = "snapshot" | "realtime", Incremental = "incremental" });
/// ```
macro_rules! choices {
    ($type:ty { $($variant:ident = $first:literal $(| $other:literal)*),+ $(,)? }) => {
        impl $crate::options::Value for $type {
            fn parse(text: &str) -> Option<Self> {
                $(if [$first $(, $other)*].iter().any(|name| name.eq_ignore_ascii_case(text)) {
                    return Some(Self::$variant);
                })+
                None
            }

            fn expected() -> String {
                format!("one of {}", [$(concat!("`", $first, "`")),+].join(", "))
            }
        }
    };
}

pub(crate) use {choices, options};
