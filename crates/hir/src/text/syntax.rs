//! Tokens, and the trait by which one definition both prints and parses a type.

use std::fmt::{Display, Write};

use crate::ir::{AccessFlags, Alu, ArrayId, ResourceId, Slot, Storage};

/// The error is a message, to which the parser adds the line.
pub(super) type Result<T> = std::result::Result<T, String>;

/// A type with a text form.
pub(super) trait Syntax: Sized {
    /// What an error message calls it.
    const EXPECTED: &str;

    fn print(&self, out: &mut Line);

    /// Gives `None`, and consumes nothing, if the next token does not start one.
    fn parse(tokens: &mut Tokens<'_>) -> Result<Option<Self>>;
}

/// A field that is written only if it differs from its default.
pub(super) trait Attribute {
    fn print_as(&self, key: &str, out: &mut Line);

    /// Sets the field, if the next token names it.
    fn parse_as(&mut self, key: &str, tokens: &mut Tokens<'_>) -> Result<bool>;
}

/// The rest of a line that is being parsed.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a>(pub(super) &'a str);

impl<'a> Tokens<'a> {
    /// The next word, string or punctuation mark. It is empty at the end, or at a comment.
    pub(super) fn next(&mut self) -> &'a str {
        let rest = self.0.trim_start();
        let ends_word = |letter: char| letter.is_whitespace() || ",()=:@;\"".contains(letter);
        let length = match rest.chars().next() {
            None | Some(';') => 0,
            Some('"') => rest[1..].find('"').map_or(rest.len(), |inside| inside + 2),
            Some(_) => rest.find(ends_word).unwrap_or(rest.len()).max(1),
        };
        let token;
        (token, self.0) = rest.split_at(length);
        token
    }

    pub(super) fn peek(mut self) -> &'a str {
        self.next()
    }

    /// Consumes the next token if `convert` accepts it.
    pub(super) fn next_if<T>(&mut self, convert: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        convert(ahead.next()).inspect(|_| *self = ahead)
    }

    /// Consumes `token` if it comes next. The empty token always does.
    pub(super) fn eat(&mut self, token: &str) -> bool {
        token.is_empty() || self.next_if(|next| (next == token).then_some(())).is_some()
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(format_args!("`{token}`"))) }
    }

    pub(super) fn take<T: Syntax>(&mut self) -> Result<T> {
        T::parse(self)?.ok_or_else(|| self.unexpected(T::EXPECTED))
    }

    pub(super) fn unexpected(self, expected: impl Display) -> String {
        match self.peek() {
            "" => format!("expected {expected}, found the end of the line"),
            found => format!("expected {expected}, found `{found}`"),
        }
    }
}

/// A line that is being printed.
#[derive(Default)]
pub(super) struct Line(pub(super) String);

impl Line {
    /// Appends `text`, after a space where one belongs.
    pub(super) fn word(&mut self, text: impl Display) -> &mut Self {
        let is_key = self.0.ends_with('=') && !self.0.ends_with(" =");
        if !self.0.is_empty() && !self.0.ends_with(['(', ' ']) && !is_key {
            self.0.push(' ');
        }
        self.attach(text)
    }

    /// Appends `text` with no space.
    pub(super) fn attach(&mut self, text: impl Display) -> &mut Self {
        write!(self.0, "{text}").expect("writing to a string cannot fail");
        self
    }

    pub(super) fn put(&mut self, item: &impl Syntax) -> &mut Self {
        item.print(self);
        self
    }
}

/// Reads a decimal or hexadecimal number.
pub(super) fn parse_number(token: &str) -> Option<u64> {
    match token.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => token.parse().ok(),
    }
}

/// Implements [`Syntax`] for types that are one token.
macro_rules! tokens {
    ($($ty:ty, $expected:literal: |$it:ident| $print:expr, |$token:ident| $parse:expr;)*) => {$(
        impl Syntax for $ty {
            const EXPECTED: &str = $expected;

            fn print(&self, out: &mut Line) {
                let $it = self;
                out.word($print);
            }

            fn parse(tokens: &mut Tokens<'_>) -> Result<Option<Self>> {
                Ok(tokens.next_if(|$token| $parse))
            }
        }
    )*};
}

tokens! {
    u8, "a number below 256": |it| it, |token| parse_number(token)?.try_into().ok();
    u32, "a 32-bit number": |it| it, |token| parse_number(token)?.try_into().ok();
    Option<u32>, "a count or `unbounded`":
        |it| it.map_or("unbounded".into(), |count| count.to_string()),
        |token| if token == "unbounded" { Some(None) } else { token.parse().ok().map(Some) };
    Alu, "an ALU operation":
        |it| it.name(), |token| Alu::ALL.iter().copied().find(|op| op.name() == token);
    ResourceId, "a resource, such as `resource0`":
        |it| it, |token| id(token, "resource").map(Self::new);
    ArrayId, "an array, such as `array0`": |it| it, |token| id(token, "array").map(Self::new);
    Slot, "a location and a component, such as `0.3`":
        |it| format_args!("{}.{}", it.location, it.component),
        |token| {
            let (location, component) = token.split_once('.')?;
            Some(Self { location: location.parse().ok()?, component: component.parse().ok()? })
        };
    String, "a string": |it| quote(it), |token| unquote(token);
    Option<String>, "a string":
        |it| quote(it.as_deref().unwrap_or_default()), |token| unquote(token).map(Some);
    Option<Vec<u8>>, "bytes in hexadecimal":
        |it| String::from_iter(it.iter().flatten().map(|byte| format!("{byte:02x}"))),
        |token| {
            let bytes = (0..token.len()).step_by(2).map(|at| hex_byte(&token[at..]));
            bytes.collect::<Option<_>>().map(Some)
        };
}

fn id(token: &str, prefix: &str) -> Option<usize> {
    let index: u32 = token.strip_prefix(prefix)?.parse().ok()?;
    (index < u32::MAX).then_some(index as usize)
}

/// The byte that the first two characters of `text` give.
fn hex_byte(text: &str) -> Option<u8> {
    u8::from_str_radix(text.get(..2)?, 16).ok()
}

/// Escapes as LLVM's text does: a backslash and two hexadecimal digits.
fn quote(text: &str) -> String {
    let mut quoted = Line("\"".into());
    for letter in text.chars() {
        match letter {
            '"' | '\\' | ..' ' => quoted.attach(format_args!("\\{:02x}", letter as u8)),
            _ => quoted.attach(letter),
        };
    }
    quoted.0 + "\""
}

fn unquote(token: &str) -> Option<String> {
    let mut pieces = token.strip_prefix('"')?.strip_suffix('"')?.split('\\');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        text.push(hex_byte(piece)?.into());
        text.push_str(&piece[2..]);
    }
    Some(text)
}

impl<T: Syntax + Copy + Default, const N: usize> Syntax for [T; N] {
    const EXPECTED: &str = "a list in parentheses";

    fn print(&self, out: &mut Line) {
        out.word("(");
        for (index, item) in self.iter().enumerate() {
            out.attach(if index == 0 { "" } else { "," }).put(item);
        }
        out.attach(")");
    }

    fn parse(tokens: &mut Tokens<'_>) -> Result<Option<Self>> {
        if !tokens.eat("(") {
            return Ok(None);
        }
        let mut items = [T::default(); N];
        for (index, item) in items.iter_mut().enumerate() {
            *item = tokens.take()?;
            tokens.expect(if index + 1 == N { ")" } else { "," })?;
        }
        Ok(Some(items))
    }
}

/// `key=value`
impl<T: Syntax> Attribute for T {
    fn print_as(&self, key: &str, out: &mut Line) {
        out.word(key).attach("=").put(self);
    }

    fn parse_as(&mut self, key: &str, tokens: &mut Tokens<'_>) -> Result<bool> {
        let is_next = tokens.eat(key);
        if is_next {
            tokens.expect("=")?;
            *self = tokens.take()?;
        }
        Ok(is_next)
    }
}

/// The key alone, which sets it.
impl Attribute for bool {
    fn print_as(&self, key: &str, out: &mut Line) {
        out.word(key);
    }

    fn parse_as(&mut self, key: &str, tokens: &mut Tokens<'_>) -> Result<bool> {
        let is_next = tokens.eat(key);
        *self |= is_next;
        Ok(is_next)
    }
}

/// Implements [`Attribute`] for sets of flags: the name of each, in lower case.
macro_rules! flags {
    ($($ty:ty),*) => {$(
        impl Attribute for $ty {
            fn print_as(&self, _: &str, out: &mut Line) {
                self.iter_names().for_each(|(name, _)| _ = out.word(name.to_lowercase()));
            }

            fn parse_as(&mut self, _: &str, tokens: &mut Tokens<'_>) -> Result<bool> {
                let flag = tokens.next_if(|token| Self::from_name(&token.to_uppercase()));
                Ok(flag.inspect(|&flag| self.insert(flag)).is_some())
            }
        }
    )*};
}

flags!(AccessFlags, Storage);
