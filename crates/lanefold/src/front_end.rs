//! The front end's passes, in order: from SPIR-V to structured machine IR.

use std::fmt::Display;

use lanefold_backend::{Error, ErrorKind, MachineShader, SourceFile, SourceMap};
use lanefold_hir as hir;
use lanefold_isa::{Isa, Opcode};

use crate::options::Options;
use crate::pass::Pass;

pub(crate) struct FrontEnd<'a> {
    pub(crate) options: &'a Options,
    pub(crate) watch: &'a mut dyn FnMut(Pass, &dyn Display),
}

impl FrontEnd<'_> {
    /// The body that comes with the shader knows the source lines.
    pub(crate) fn run(&mut self, words: &[u32]) -> Result<(MachineShader, hir::Body), Error> {
        let (target, wave) = (self.options.target, self.options.wave_size());
        if !target.supports(wave) {
            let message = format_args!("{} has no wave{}", target.name(), wave.lanes());
            return Err(Error::new(ErrorKind::Options, message));
        }

        let specs = self.spec_values();
        let shader =
            lanefold_spirv::translate(words, &self.spirv_options(&specs)).map_err(spirv_error)?;
        self.after_hir(Pass::Spirv, &shader)?;

        let selection = self.isel_options();
        let preparation = lanefold_isel::preparation(&selection, self.options.optimize);
        let (shader, analysis) = hir::prepare(shader, &preparation);
        self.after_hir(Pass::Optimize, &shader)?;

        let lanefold_isel::Selected { function, interface, constants } =
            lanefold_isel::select(&shader, &analysis, &selection).map_err(isel_error)?;
        let selected = MachineShader::new(function, interface).with_constants(constants);
        (self.watch)(Pass::Isel, &selected);
        if self.options.validate {
            selected.function().validate().map_err(|fault| Error::internal(Pass::Isel, fault))?;
        }
        Ok((selected, shader.body))
    }

    fn after_hir(&mut self, pass: Pass, shader: &hir::Shader) -> Result<(), Error> {
        (self.watch)(pass, shader);
        if self.options.validate {
            hir::validate(shader).map_err(|fault| Error::internal(pass, fault))?;
        }
        Ok(())
    }
}

/// Each pass's share of the options.
impl<'a> FrontEnd<'a> {
    fn spec_values(&self) -> Vec<(u32, lanefold_spirv::SpecValue)> {
        use lanefold_spirv::SpecValue as To;

        use crate::options::SpecValue as From;
        let convert = |value| match value {
            From::Bool(value) => To::Bool(value),
            From::Integer(value) => To::Int(value),
            From::Float(value) => To::Float(value),
            From::Bits(value) => To::Bits(value),
        };
        self.options.specs.iter().map(|&(id, value)| (id, convert(value))).collect()
    }

    fn spirv_options<'b>(
        &'b self,
        spec_values: &'b [(u32, lanefold_spirv::SpecValue)],
    ) -> lanefold_spirv::Options<'b> {
        lanefold_spirv::Options {
            entry: self.options.entry.as_deref(),
            spec_values,
            subgroup_size: self.options.wave_size().lanes(),
            optimize: self.options.optimize,
            robust: self.options.robust,
            sample_shading: self.options.sample_shading,
            unfused_mad: Isa::new(self.options.target, self.options.wave_size())
                .has(Opcode::v_mad_f32),
        }
    }

    fn isel_options(&self) -> lanefold_isel::Options<'a> {
        lanefold_isel::Options {
            abi: self.options.abi,
            robust: self.options.robust,
            scalar_stores: self.options.scalar_stores,
            legacy_vertex: self.options.legacy_vertex,
            primitive_id: self.options.primitive_id,
            second_source: self.options.second_source,
            max_sgprs: self.options.max_sgprs,
            sets: &self.options.set_layouts,
            vertex_inputs: &self.options.vertex_inputs,
            color_formats: &self.options.color_formats,
            ..lanefold_isel::Options::new(self.options.target, self.options.wave_size())
        }
    }
}

/// What the line numbers stand for that instruction selection gives to the code of `body`.
pub(crate) fn source_map(body: hir::Body) -> SourceMap {
    let files = body.files.into_iter().map(|(path, text)| SourceFile::new(path, text));
    SourceMap::new(files, body.lines.values().map(|line| (line.file, line.line)))
}

pub(crate) fn spirv_error(error: lanefold_spirv::Error) -> Error {
    let kind = match error.kind() {
        lanefold_spirv::ErrorKind::Invalid => ErrorKind::Invalid,
        lanefold_spirv::ErrorKind::Unsupported => ErrorKind::Unsupported,
        lanefold_spirv::ErrorKind::TooLarge => ErrorKind::TooLarge,
        lanefold_spirv::ErrorKind::Options => ErrorKind::Options,
    };
    Error::new(kind, &error).at_word(error.word_offset())
}

fn isel_error(error: lanefold_isel::Error) -> Error {
    use lanefold_isel::Error::*;
    let kind = match error {
        Limit { .. } => ErrorKind::TooLarge,
        Binding { .. } | VertexFormat(_) => ErrorKind::Options,
        NotInHsa(_) | Accelerator(_) | Unsupported(_) => ErrorKind::Unsupported,
    };
    Error::new(kind, error)
}
