//! The global declarations of a preprocessed HLSL text.
//!
//! glslang's module does not say whether a binding comes from an attribute, a register or nothing,
//! and it lacks the resources that go unused. Only the text tells. glslang has accepted that, so this
//! reader need not validate it.

/// A class of registers: `b`, `t`, `s` or `u`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    ConstantBuffer,
    ShaderResource,
    Sampler,
    UnorderedAccess,
}

/// Where a declaration asks to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Placement {
    /// It has a `[[vk::binding]]`, whose numbers are known if they are literals.
    Binding(Option<(u32, u32)>),
    Register {
        class: Class,
        number: u32,
        space: u32,
    },
    Automatic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A `cbuffer` or `tbuffer`.
    Block,
    /// An append or consume buffer.
    AppendConsume,
    /// Any other texture, buffer or sampler.
    Resource,
    /// Anything else, even a structure that holds resources.
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Declaration {
    /// With its namespaces.
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) placement: Placement,
    /// The number in its `[[vk::counter_binding]]`.
    pub(super) counter: Option<u32>,
}

/// glslang's name for the block of the variables that stand in no `cbuffer`.
pub(super) const GLOBALS: &str = "$Global";

/// The declarations, in order.
pub(super) fn read(text: &str) -> Vec<Declaration> {
    let (mut declarations, mut namespaces, mut statement) = (Vec::new(), Vec::new(), Vec::new());
    let mut tokens =
        text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(tokens);
    while let Some(token) = tokens.next() {
        match (token, &statement[..]) {
            ("{", &["namespace", name]) => namespaces.push(format!("{name}::")),
            ("}", _) => _ = namespaces.pop(),
            ("{", [.., "="]) => {
                skip_braces(&mut tokens);
                continue;
            }
            (";" | "{", _) => {
                let parameters = parameters_with_registers(&statement);
                if parameters.is_empty() {
                    declare(&statement, &namespaces.concat(), &mut declarations);
                }
                parameters.into_iter().for_each(|it| declare(it, "", &mut declarations));
                if token == "{" {
                    skip_braces(&mut tokens);
                }
            }
            _ => {
                statement.push(token);
                continue;
            }
        }
        statement.clear();
    }
    declarations
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Words, strings, `::` and single characters.
pub(super) fn tokens(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        line = line.trim_start();
        let length = match line.chars().next()? {
            '"' => line[1..].find('"').map_or(line.len(), |end| end + 2),
            ':' if line.starts_with("::") => 2,
            first if is_in_word(first) => line.find(|it| !is_in_word(it)).unwrap_or(line.len()),
            first => first.len_utf8(),
        };
        let token;
        (token, line) = line.split_at(length);
        Some(token)
    })
}

/// Goes past the `}` that matches the `{` just read.
fn skip_braces<'a>(tokens: &mut impl Iterator<Item = &'a str>) {
    let mut depth = 1;
    tokens.find(|&token| {
        depth += i32::from(token == "{") - i32::from(token == "}");
        depth == 0
    });
}

/// If a statement heads a function, those of its parameters that ask for a register.
fn parameters_with_registers<'a, 'b>(statement: &'a [&'b str]) -> Vec<&'a [&'b str]> {
    let (mut depth, mut start, mut parameters) = (0, None, Vec::new());
    for (index, &token) in statement.iter().enumerate() {
        if depth == 1 && matches!(token, "," | ")") {
            parameters.extend(start.take().map(|start| &statement[start..index]));
            start = (token == ",").then_some(index + 1);
        }
        depth += nesting(token);
        if depth == 1 && token == "(" {
            start = Some(index + 1);
        }
    }
    parameters.retain(|parameter| register(parameter).is_some());
    parameters
}

/// How many brackets a token opens.
fn nesting(token: &str) -> i32 {
    i32::from(matches!(token, "(" | "[" | "<")) - i32::from(matches!(token, ")" | "]" | ">"))
}

/// Adds each name in a statement such as `[[vk::binding(1)]] Texture2D<float> a, b[2] : register(t3)`.
fn declare(statement: &[&str], namespace: &str, declarations: &mut Vec<Declaration>) {
    if statement.contains(&"push_constant") {
        return;
    }
    let attribute = |name| arguments(statement, &["vk", "::", name, "("]);
    let binding = attribute("binding").map(|numbers| match *numbers {
        [binding] => integer(binding).map(|binding| (0, binding)),
        [binding, ",", set] => integer(set).zip(integer(binding)),
        _ => None,
    });
    // glslang also takes GLSL's way to say it.
    let has_layout =
        arguments(statement, &["layout", "("]).is_some_and(|it| it.contains(&"binding"));
    let binding = binding.or(has_layout.then_some(None)).map(Placement::Binding);
    let counter = attribute("counter_binding").and_then(|it| integer(it.first()?));
    if attribute("global_cbuffer_binding").is_some() {
        let (name, placement) = (GLOBALS.into(), Placement::Binding(None));
        declarations.push(Declaration { name, kind: Kind::Block, placement, counter: None });
    }

    let mut depth = 0;
    let mut is_outside = |token: &str| {
        depth += nesting(token);
        depth == 0
    };
    let marked: Vec<_> = statement.iter().map(|&token| (token, is_outside(token))).collect();
    let mut kind = None;
    for declarator in marked.split(|&token| token == (",", true)) {
        let outer = declarator.iter().filter(|it| it.1).map(|it| it.0);
        let head: Vec<_> = outer.take_while(|&token| token != ":" && token != "=").collect();
        let words: Vec<_> = head.iter().copied().filter(|it| it.starts_with(is_in_word)).collect();
        let Some((name, ty)) = words.split_last() else { continue };
        // A function may return a resource.
        let kind =
            *kind.get_or_insert(if head.ends_with(&[")"]) { Kind::Other } else { kind_of(ty) });
        let tokens: Vec<_> = declarator.iter().map(|it| it.0).collect();
        let placement = binding.or_else(|| register(&tokens)).unwrap_or(Placement::Automatic);
        declarations.push(Declaration {
            name: format!("{namespace}{name}"),
            kind,
            placement,
            counter,
        });
    }
}

/// The tokens between `opening` and the next `)`.
fn arguments<'a, 'b>(tokens: &'a [&'b str], opening: &[&str]) -> Option<&'a [&'b str]> {
    let start = tokens.windows(opening.len()).position(|window| window == opening)?;
    tokens[start + opening.len()..].split(|&token| token == ")").next()
}

fn integer(token: &str) -> Option<u32> {
    token.trim_end_matches(['u', 'U']).parse().ok()
}

/// What the words before a name declare.
fn kind_of(words: &[&str]) -> Kind {
    const PREFIXES: [&str; 2] = ["RW", "RasterizerOrdered"];
    const SHAPES: [&str; 9] =
        ["1D", "1DArray", "2D", "2DArray", "2DMS", "2DMSArray", "3D", "Cube", "CubeArray"];
    const OTHERS: [&str; 10] = [
        "Buffer",
        "ByteAddressBuffer",
        "ConstantBuffer",
        "SamplerComparisonState",
        "SamplerState",
        "StructuredBuffer",
        "SubpassInput",
        "SubpassInputMS",
        "TextureBuffer",
        "sampler",
    ];
    let Some(&ty) = words.last() else { return Kind::Other };
    let base = PREFIXES.iter().find_map(|prefix| ty.strip_prefix(prefix)).unwrap_or(ty);
    let is_texture = base.strip_prefix("Texture").is_some_and(|shape| SHAPES.contains(&shape));
    match ty {
        _ if words.contains(&"static") || words.contains(&"typedef") => Kind::Other,
        "cbuffer" | "tbuffer" => Kind::Block,
        "AppendStructuredBuffer" | "ConsumeStructuredBuffer" => Kind::AppendConsume,
        _ if is_texture || OTHERS.contains(&base) => Kind::Resource,
        _ => Kind::Other,
    }
}

/// Reads `register([profile,] t3[[offset]] [, space1])`.
fn register(declarator: &[&str]) -> Option<Placement> {
    let tokens = arguments(declarator, &[":", "register", "("])?;
    let (class, number) = tokens.iter().find_map(|token| {
        let (letter, number) = token.split_at_checked(1)?;
        let class = match letter {
            "b" | "B" => Class::ConstantBuffer,
            "t" | "T" => Class::ShaderResource,
            "s" | "S" => Class::Sampler,
            "u" | "U" => Class::UnorderedAccess,
            _ => return None,
        };
        Some((class, if number.is_empty() { 0 } else { integer(number)? }))
    })?;
    let offset = arguments(tokens, &["["]).and_then(|it| integer(it.first()?)).unwrap_or(0);
    let space = tokens.iter().find_map(|token| integer(token.strip_prefix("space")?)).unwrap_or(0);
    Some(Placement::Register { class, number: number.saturating_add(offset), space })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_gets_its_kind_and_placement() {
        let text = "#line 1 \"a{.h\"
            [[vk :: binding(1, 2)]] Texture2DMS < float4, 4 > a : register(t3);
            RWBuffer<uint> b[2] : register(ps_5_0, u4[1], space1), c;
            namespace N { cbuffer D : register(b0) { float4 x; } }
            static const int E[2] = { 1, 2 }, F = 3;
            Texture2D pick(int i) { if (i < 1) { return a; } }
            [[vk::push_constant]] ConstantBuffer<S> pushed;
            [[vk::counter_binding(9)]] AppendStructuredBuffer<S> g;";
        let register = |class, number, space| Placement::Register { class, number, space };
        let expected = [
            ("a", Kind::Resource, Placement::Binding(Some((2, 1))), None),
            ("b", Kind::Resource, register(Class::UnorderedAccess, 5, 1), None),
            ("c", Kind::Resource, Placement::Automatic, None),
            ("N::D", Kind::Block, register(Class::ConstantBuffer, 0, 0), None),
            ("E", Kind::Other, Placement::Automatic, None),
            ("F", Kind::Other, Placement::Automatic, None),
            ("pick", Kind::Other, Placement::Automatic, None),
            ("g", Kind::AppendConsume, Placement::Automatic, Some(9)),
        ];
        let expected = expected.map(|(name, kind, placement, counter)| Declaration {
            name: name.into(),
            kind,
            placement,
            counter,
        });
        assert_eq!(read(text), expected);
    }
}
