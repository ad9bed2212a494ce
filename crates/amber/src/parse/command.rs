//! The commands that act: `RUN`, `CLEAR`, `COPY`, `EXPECT` and `REPEAT`.

use lanefold_runtime::{CompareOp, Topology};

use super::Parser;
use super::buffer;
use super::lexer::{Lexer, Token};
use super::sizes::DEFAULT_FRAMEBUFFER;
use crate::error::Result;
use crate::limits;
use crate::script::{
    Action, BufferComparison, ClearValue, Command, Comparator, Expectation, Geometry, Pipeline,
    PipelineId, PipelineKind, Tolerance, VertexRange,
};

const TOPOLOGIES: [(&str, Topology); 11] = [
    ("POINT_LIST", Topology::PointList),
    ("LINE_LIST", Topology::LineList),
    ("LINE_STRIP", Topology::LineStrip),
    ("TRIANGLE_LIST", Topology::TriangleList),
    ("TRIANGLE_STRIP", Topology::TriangleStrip),
    ("TRIANGLE_FAN", Topology::TriangleFan),
    ("LINE_LIST_WITH_ADJACENCY", Topology::LineListWithAdjacency),
    ("LINE_STRIP_WITH_ADJACENCY", Topology::LineStripWithAdjacency),
    ("TRIANGLE_LIST_WITH_ADJACENCY", Topology::TriangleListWithAdjacency),
    ("TRIANGLE_STRIP_WITH_ADJACENCY", Topology::TriangleStripWithAdjacency),
    ("PATCH_LIST", Topology::PatchList),
];

const COMPARATORS: [(&str, CompareOp); 6] = [
    ("EQ", CompareOp::Equal),
    ("NE", CompareOp::NotEqual),
    ("LT", CompareOp::Less),
    ("LE", CompareOp::LessOrEqual),
    ("GT", CompareOp::Greater),
    ("GE", CompareOp::GreaterOrEqual),
];

/// A script gives colours from 0 to this, whatever the format.
const FULL_COLOR: f32 = 255.0;
const DEFAULT_COLOR_TOLERANCE: Tolerance = Tolerance::Absolute(0.002);

impl<'a> Parser<'a> {
    pub(super) fn repeat(&mut self, opener: Token<'a>) -> Result<Command> {
        let count = self.lexer.integer_in(1..=limits::COMMANDS as u32)?;
        let mut body = Vec::new();
        self.lexer.end_line()?;
        while let Some(token) = self.lexer.next_in_block(opener)? {
            body.push(self.command(token, count)?);
            self.lexer.end_line()?;
        }
        if body.is_empty() {
            return Err(opener.position.error("this `REPEAT` has no command"));
        }
        Ok(Command { position: opener.position, action: Action::Repeat(count, body) })
    }

    /// Reads a command that will run `times` times.
    pub(super) fn command(&mut self, token: Token<'a>, times: u32) -> Result<Command> {
        self.commands += u64::from(times);
        if self.commands > limits::COMMANDS {
            let limit = limits::COMMANDS;
            return Err(token.position.error(format!("a script may run {limit} commands at most")));
        }
        let action = match token.text {
            "RUN" => self.run(token)?,
            "EXPECT" => self.expect(token)?,
            "CLEAR" => Action::Clear(self.graphics_pipeline(token)?),
            "CLEAR_COLOR" | "CLEAR_DEPTH" | "CLEAR_STENCIL" => Action::SetClearValue(
                self.graphics_pipeline(token)?,
                clear_value(&mut self.lexer, token)?,
            ),
            "COPY" => {
                let from = *self.buffers.read(&mut self.lexer)?;
                self.lexer.keyword("TO")?;
                Action::Copy { from, to: *self.buffers.read(&mut self.lexer)? }
            }
            _ => return Err(token.unsupported("command")),
        };
        Ok(Command { position: token.position, action })
    }

    fn graphics_pipeline(&mut self, command: Token<'a>) -> Result<PipelineId> {
        let id = *self.pipelines.read(&mut self.lexer)?;
        if self.script.pipelines[id].kind != PipelineKind::Graphics {
            return Err(command
                .position
                .error(format!("`{}` needs a graphics pipeline", command.text)));
        }
        Ok(id)
    }

    fn run(&mut self, command: Token<'a>) -> Result<Action> {
        let lexer = &mut self.lexer;
        lexer.eat("TIMED_EXECUTION");
        let id = *self.pipelines.read(lexer)?;
        match self.script.pipelines[id].kind {
            PipelineKind::Compute => return Ok(Action::Dispatch(id, grid(lexer, command)?)),
            PipelineKind::RayTracing => return Ok(Action::Trace(id, self.trace(command, id)?)),
            PipelineKind::Graphics => {}
        }
        let token = lexer.token("DRAW_RECT, DRAW_GRID, DRAW_ARRAY or DRAW_MESH_TASKS")?;
        let geometry = match token.text {
            "DRAW_RECT" | "DRAW_GRID" => rectangle(lexer, token)?,
            "DRAW_ARRAY" => Geometry::Array(self.vertex_range(token, id)?),
            "DRAW_MESH_TASKS" => Geometry::MeshTasks(grid(lexer, command)?),
            _ => return Err(token.unsupported("draw")),
        };
        let vertices = match geometry {
            Geometry::Rectangle { cells, .. } => cells.map_or(0, |[x, y]| 6 * u64::from(x * y)),
            Geometry::Array(range) => u64::from(range.count) * u64::from(range.instances),
            Geometry::MeshTasks(_) => 0,
        };
        if vertices > limits::VERTICES {
            let limit = limits::VERTICES;
            return Err(command
                .position
                .error(format!("a draw may have {limit} vertices at most")));
        }
        Ok(Action::Draw(id, geometry))
    }

    fn vertex_range(&mut self, draw: Token<'a>, pipeline: PipelineId) -> Result<VertexRange> {
        let lexer = &mut self.lexer;
        lexer.keyword("AS")?;
        let topology = lexer.choice("topology", &TOPOLOGIES)?;
        let mut range = VertexRange {
            topology,
            indexed: false,
            first: 0,
            count: 0,
            first_instance: 0,
            instances: 1,
        };
        let mut count = None;
        while let Some(token) = lexer.next() {
            match token.text {
                "INDEXED" => range.indexed = true,
                "START_IDX" => range.first = lexer.integer()?,
                "COUNT" => count = Some(lexer.integer()?),
                "START_INSTANCE" => range.first_instance = lexer.integer()?,
                "INSTANCE_COUNT" => range.instances = lexer.integer()?,
                _ => return Err(token.unsupported("draw setting")),
            }
        }
        let Pipeline { index_data, vertex_data, .. } = &self.script.pipelines[pipeline];
        let source = match index_data {
            None if range.indexed => {
                return Err(draw.position.error("an indexed draw needs INDEX_DATA"));
            }
            Some(indices) if range.indexed => Some(*indices),
            _ => vertex_data.values().min_by_key(|data| data.order).map(|data| data.buffer),
        };
        let available = source.map_or(0, |buffer| self.script.buffers[buffer].elements as u32);
        let rest = available.checked_sub(range.first).filter(|&rest| rest > 0);
        range.count = count.or(rest).ok_or_else(|| {
            draw.position.error("this draw needs a COUNT, as it has no data to count")
        })?;
        Ok(range)
    }

    fn expect(&mut self, command: Token<'a>) -> Result<Action> {
        let buffer = match self.lexer.eat(DEFAULT_FRAMEBUFFER) {
            true => self.default_framebuffer(command.position)?,
            false => *self.buffers.read(&mut self.lexer)?,
        };
        let lexer = &mut self.lexer;
        let token = lexer.token("IDX or a comparison of buffers")?;
        let distance = match token.text {
            "IDX" => return Ok(Action::Expect(buffer, probe(lexer)?)),
            "EQ_BUFFER" => None,
            "RMSE_BUFFER" => Some(BufferComparison::RootMeanSquare as fn(f64) -> BufferComparison),
            "EQ_HISTOGRAM_EMD_BUFFER" => {
                Some(BufferComparison::Histogram as fn(f64) -> BufferComparison)
            }
            _ => return Err(token.unsupported("expectation")),
        };
        let other = *self.buffers.read(lexer)?;
        let distance = match distance {
            Some(within) => within(lexer.keyword("TOLERANCE").and_then(|()| lexer.float())?.into()),
            None => BufferComparison::Identical,
        };
        Ok(Action::Expect(buffer, Expectation::Buffer(other, distance)))
    }
}

fn clear_value(lexer: &mut Lexer<'_>, command: Token<'_>) -> Result<ClearValue> {
    Ok(match command.text {
        "CLEAR_DEPTH" => ClearValue::Depth(lexer.float()?),
        "CLEAR_STENCIL" => ClearValue::Stencil(lexer.byte()?),
        _ => {
            let bytes = [lexer.byte()?, lexer.byte()?, lexer.byte()?, lexer.byte()?];
            ClearValue::Color(bytes.map(|byte| f32::from(byte) / FULL_COLOR))
        }
    })
}

fn grid(lexer: &mut Lexer<'_>, command: Token<'_>) -> Result<[u32; 3]> {
    let grid: [u32; 3] = [lexer.integer()?, lexer.integer()?, lexer.integer()?];
    let limit = limits::WORKGROUPS;
    if grid.into_iter().map(u64::from).fold(1, u64::saturating_mul) > limit {
        let message = format!("a launch may have {limit} workgroups at most");
        return Err(command.position.error(message));
    }
    Ok(grid)
}

fn rectangle(lexer: &mut Lexer<'_>, draw: Token<'_>) -> Result<Geometry> {
    lexer.keyword("POS")?;
    let origin = lexer.pair(Lexer::float)?;
    lexer.keyword("SIZE")?;
    let size = lexer.pair(Lexer::float)?;
    let mut cells = None;
    if draw.text == "DRAW_GRID" {
        lexer.keyword("CELLS")?;
        cells = Some(lexer.pair(buffer::extent)?);
    }
    Ok(Geometry::Rectangle { origin, size, cells })
}

/// What follows `IDX`: a colour if there are two coordinates, and otherwise values.
fn probe(lexer: &mut Lexer<'_>) -> Result<Expectation> {
    let x = lexer.integer()?;
    if lexer.at_number() {
        let origin = [x, lexer.integer()?];
        return color_probe(lexer, origin);
    }
    let comparator = if lexer.eat("TOLERANCE") {
        // Amber reads up to four, but applies the first to every value.
        let tolerance = tolerances(lexer)?[0];
        lexer.keyword("EQ")?;
        Comparator::Within(tolerance)
    } else {
        Comparator::Exactly(lexer.choice("comparator", &COMPARATORS)?)
    };
    let mut values = Vec::new();
    while values.is_empty() || lexer.peek().is_some() {
        let token = lexer.token("a number")?;
        values.push((token.position, token.number()?));
    }
    Ok(Expectation::Values { offset: x as usize, comparator, values })
}

fn color_probe(lexer: &mut Lexer<'_>, origin: [u32; 2]) -> Result<Expectation> {
    lexer.keyword("SIZE")?;
    let size = lexer.pair(buffer::extent)?;
    let channels = lexer.choice("comparator", &[("EQ_RGB", 3), ("EQ_RGBA", 4)])?;
    let channel = |_| Ok(f64::from(f32::from(lexer.byte()?) / FULL_COLOR));
    let color = (0..channels).map(channel).collect::<Result<_>>()?;
    let tolerances = match lexer.eat("TOLERANCE") {
        true => tolerances(lexer)?,
        false => [DEFAULT_COLOR_TOLERANCE; 4],
    };
    Ok(Expectation::Color { origin, size, color, tolerances })
}

/// One to four tolerances. The first also stands for those that are left out.
fn tolerances(lexer: &mut Lexer<'_>) -> Result<[Tolerance; 4]> {
    let mut tolerances = [tolerance(lexer)?; 4];
    for other in &mut tolerances[1..] {
        if lexer.at_number() {
            *other = tolerance(lexer)?;
        }
    }
    Ok(tolerances)
}

fn tolerance(lexer: &mut Lexer<'_>) -> Result<Tolerance> {
    let token = lexer.token("a tolerance")?;
    let percent = token.text.strip_suffix('%');
    let amount = Token { text: percent.unwrap_or(token.text), ..token }.number()?.as_f64();
    let is_relative = percent.is_some() || lexer.eat("%");
    Ok(if is_relative { Tolerance::Percent(amount) } else { Tolerance::Absolute(amount) })
}
