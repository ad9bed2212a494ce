//! Macros for small records and keyword enums that print and parse themselves.

use std::fmt;

/// A type that can be a field of a record.
pub(crate) trait Field: Copy + Default + PartialEq {
    /// Writes what follows the field's name: `=3`, or nothing for a set flag.
    fn write(self, f: &mut fmt::Formatter<'_>) -> fmt::Result;

    /// Reads what follows the `=`; the text is empty if there is none.
    fn read(text: &str) -> Option<Self>;
}

impl Field for bool {
    fn write(self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    fn read(text: &str) -> Option<Self> {
        text.is_empty().then_some(true)
    }
}

macro_rules! number_fields {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn write(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "={self}")
            }

            fn read(text: &str) -> Option<Self> {
                read_number(text)?.try_into().ok()
            }
        }
    )*};
}

number_fields!(u8, u32, i32);

/// Reads a decimal or hexadecimal integer.
pub(crate) fn read_number(text: &str) -> Option<i128> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(i128::from),
        None => text.parse().ok(),
    }
}

/// Declares a record. Its text lists the fields that are not at their default, as in
/// `offset=16 volatile`, and each field gets a setter that can be chained.
macro_rules! record {
    ($(#[$doc:meta])* pub struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        ///
        /// Start from `default()`, and chain the methods that are named as the fields are.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $name {
            $(
                #[doc = concat!("The same with another `", stringify!($field), "`.")]
                #[inline]
                #[must_use]
                #[allow(clippy::should_implement_trait, reason = "a field may be called `neg`")]
                pub const fn $field(mut self, $field: $type) -> Self {
                    self.$field = $field;
                    self
                }
            )*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut separators = std::iter::once("").chain(std::iter::repeat(" "));
                $(if self.$field != <$type>::default() {
                    write!(f, "{}{}", separators.next().unwrap_or_default(), stringify!($field))?;
                    $crate::record::Field::write(self.$field, f)?;
                })*
                Ok(())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::syntax_error::SyntaxError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let mut record = Self::default();
                for word in text.split_whitespace() {
                    let (name, value) = word.split_once('=').unwrap_or((word, ""));
                    match name {
                        $(stringify!($field) => {
                            record.$field = $crate::record::Field::read(value).ok_or_else(|| {
                                Self::Err::expected(concat!("a value for ", stringify!($field)), word)
                            })?;
                        })*
                        _ => {
                            let names = concat!("one of", $(" ", stringify!($field)),*);
                            return Err(Self::Err::expected(names, name));
                        }
                    }
                }
                Ok(record)
            }
        }
    };
}

/// Declares an enum that can be a field of a record. Its first variant is the default.
macro_rules! keywords {
    ($(#[$doc:meta])* pub enum $name:ident {
        $(#[$first_doc:meta])* $first:ident = $first_word:literal,
        $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[$first_doc])*
            #[default]
            $first,
            $($(#[$variant_doc])* $variant,)*
        }

        $crate::record::keyword_field!($name { $first = $first_word, $($variant = $word,)* });
    };
}

/// Makes an enum a field of records, with a word for each variant.
macro_rules! keyword_field {
    ($name:ident { $($variant:ident = $word:literal,)* }) => {
        impl $crate::record::Field for $name {
            fn write(self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut words = [$((Self::$variant, $word)),*].into_iter();
                write!(f, "={}", words.find(|word| word.0 == self).ok_or(std::fmt::Error)?.1)
            }

            fn read(text: &str) -> Option<Self> {
                match text {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

/// Makes a `bitflags` type a field of records. Its text is as in `read|write`.
macro_rules! flag_fields {
    ($($name:ident),*) => {$(
        impl $crate::record::Field for $name {
            fn write(self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let names: Vec<_> = self.iter_names().map(|(name, _)| name).collect();
                write!(f, "={}", names.join("|").to_lowercase())
            }

            fn read(text: &str) -> Option<Self> {
                text.split('|').map(|name| Self::from_name(&name.to_uppercase())).collect()
            }
        }
    )*};
}

pub(crate) use {flag_fields, keyword_field, keywords, record};
