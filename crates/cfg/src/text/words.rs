//! The fixed words of the text form.

use crate::block::Marker;
use crate::form::Form;

/// The version of the text form, as its first line states it.
pub(super) const TEXT_VERSION: u32 = 1;

pub(super) const MAGIC: &str = "lanefold-ir";

pub(super) const FORMS: [(Form, &str); 4] = [
    (Form::Structured, "structured"),
    (Form::Masked, "masked"),
    (Form::Allocated, "allocated"),
    (Form::Lowered, "lowered"),
];

pub(super) const MARKERS: [(Marker, &str); 5] = [
    (Marker::Then, "then"),
    (Marker::Else, "else"),
    (Marker::Scope, "scope"),
    (Marker::Loop, "loop"),
    (Marker::End, "end"),
];

pub(super) fn word<T: PartialEq>(table: &[(T, &'static str)], item: T) -> &'static str {
    table.iter().find(|(it, _)| *it == item).expect("the table is complete").1
}

pub(super) fn meaning<T: Copy>(table: &[(T, &str)], word: &str) -> Option<T> {
    table.iter().find(|(_, it)| *it == word).map(|&(item, _)| item)
}
