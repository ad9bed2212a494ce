//! `SHADER` and `VIRTUAL_FILE`.

use std::sync::Arc;

use super::Parser;
use super::lexer::Token;
use crate::error::Result;
use crate::script::{Code, Shader, Stage};
use crate::source::{Language, Source};
use crate::{builtin_shaders, limits};

pub(super) fn stages() -> Vec<(&'static str, Stage)> {
    Stage::all().map(|stage| (stage.name(), stage)).collect()
}

const LANGUAGES: [(&str, Option<Language>); 5] = [
    ("GLSL", Some(Language::Glsl)),
    ("HLSL", Some(Language::Hlsl)),
    ("SPIRV-ASM", Some(Language::SpirvAssembly)),
    ("WGSL", Some(Language::Wgsl)),
    ("SPIRV-HEX", None),
];

/// The minor version of SPIR-V that each environment stands for.
const ENVIRONMENTS: [(&str, u8); 13] = [
    ("spv1.0", 0),
    ("spv1.1", 1),
    ("spv1.2", 2),
    ("spv1.3", 3),
    ("spv1.4", 4),
    ("spv1.5", 5),
    ("spv1.6", 6),
    ("vulkan1.0", 0),
    ("vulkan1.1", 3),
    ("vulkan1.1spv1.4", 4),
    ("vulkan1.2", 5),
    ("vulkan1.3", 6),
    ("vulkan1.4", 6),
];

/// What front ends call a text that stands in the script itself.
const INLINE_NAME: &str = "shader";

impl<'a> Parser<'a> {
    pub(super) fn shader(&mut self, opener: Token<'a>) -> Result<()> {
        let stage = match self.lexer.eat("multi") {
            true => None,
            false => Some(self.lexer.choice("shader type", &stages())?),
        };
        let name = self.lexer.token("a name")?;
        let code = if stage == Some(Stage::Vertex) && self.lexer.eat("PASSTHROUGH") {
            Code::Spirv(builtin_shaders::passthrough())
        } else {
            self.shader_code(opener, stage)?
        };
        let shader = Shader { name: name.text.into(), position: opener.position, stage, code };
        self.shaders.declare(name, self.script.shaders.push(shader))
    }

    fn shader_code(&mut self, opener: Token<'a>, stage: Option<Stage>) -> Result<Code> {
        let language = self.lexer.choice("shader format", &LANGUAGES)?;
        let spirv_minor = (self.lexer.eat("TARGET_ENV"))
            .then(|| self.lexer.choice("target environment", &ENVIRONMENTS))
            .transpose()?;
        let line = self.lexer.peek().is_none().then(|| self.lexer.line().saturating_add(1));
        let (path, text) = match self.lexer.next() {
            None => (INLINE_NAME.into(), self.lexer.text_block(opener)?),
            Some(token) if token.text == "VIRTUAL_FILE" => {
                let Token { text: name, position } = self.lexer.token("a path")?;
                let path = canonical(name);
                let text = self.virtual_files.get(&path).cloned();
                (
                    path,
                    text.ok_or_else(|| {
                        position.error(format!("no virtual file is named `{name}`"))
                    })?,
                )
            }
            Some(token) if token.text == "FILE" => {
                self.file(|files, name| Ok((name.to_owned(), files.text(name)?)))?
            }
            Some(token) => return Err(token.unsupported("shader source")),
        };
        self.count_bytes(opener.position, text.len())?;
        match language {
            Some(language) => Ok(Code::Text(Source {
                stage,
                spirv_minor,
                line,
                ..Source::new(language, text, path)
            })),
            None => hex_words(&text).map(Code::Spirv).ok_or_else(|| {
                opener.position.error("SPIRV-HEX must hold hexadecimal bytes, four to a word")
            }),
        }
    }

    pub(super) fn virtual_file(&mut self, opener: Token<'a>) -> Result<()> {
        let Token { text: name, position } = self.lexer.token("a path")?;
        let (text, limit) = (self.lexer.text_block(opener)?, limits::DECLARATIONS);
        if self.virtual_files.len() == limit {
            return Err(position.error(format!("a script may have {limit} virtual files at most")));
        }
        match self.virtual_files.insert(canonical(name), text) {
            Some(_) => Err(position.error(format!("virtual file `{name}` is declared twice"))),
            None => Ok(()),
        }
    }

    /// Lets every shader include every virtual file, even one that is declared after it.
    pub(super) fn share_virtual_files(&mut self) {
        let files = Arc::new(std::mem::take(&mut self.virtual_files));
        for shader in self.script.shaders.values_mut() {
            if let Code::Text(source) = &mut shader.code {
                source.virtual_files = files.clone();
            }
        }
    }
}

/// Amber's one spelling for the path of a virtual file.
fn canonical(path: &str) -> String {
    let path = path.replace('\\', "/");
    path.strip_prefix("./").unwrap_or(&path).into()
}

fn hex_words(text: &str) -> Option<Vec<u32>> {
    let byte = |digits: &str| u8::from_str_radix(digits.trim_start_matches("0x"), 16).ok();
    let bytes: Vec<u8> = text.split_whitespace().map(byte).collect::<Option<_>>()?;
    lanefold::spirv_words(&bytes).ok()
}
