//! The control-flow graph.
//!
//! Blocks stand in one column, in the order of the code, which stays readable at any size. The
//! edges that lanes take bend out to the left, and those that the wave takes to the right.

use std::collections::{BTreeMap, HashMap};

use lanefold_cfg::{Block, BlockKind, Function, Graph, Loops};
use maud::{Markup, html};

use super::rows::Row;

const NODE_WIDTH: usize = 190;
const NODE_HEIGHT: usize = 26;
const PITCH: usize = 42;
const TRACK_WIDTH: usize = 9;
/// Edges that nest deeper share the outermost track.
const MAX_TRACKS: usize = 12;

/// An edge between two nodes, which are counted from the top.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    from: usize,
    to: usize,
    /// How far it bends out. One to the next node goes straight down, on track zero.
    track: usize,
}

pub(super) fn render(flow: &Function, rows: &[Row]) -> Markup {
    let nodes: Vec<_> =
        flow.blocks().filter(|&it| !flow[it].kind().contains(BlockKind::BYPASS)).collect();
    let [logical, linear] = [Graph::Logical, Graph::Linear].map(|graph| edges(flow, &nodes, graph));
    let [left, right] = [&logical, &linear]
        .map(|edges| edges.iter().map(|edge| edge.track).max().unwrap_or(0) * TRACK_WIDTH + 16);
    let mut code: HashMap<Block, (u32, usize)> = HashMap::new();
    for row in rows {
        code.entry(row.note.block()).or_insert((row.offset, 0)).1 += 1;
    }
    let loops = Loops::of(flow);
    let (width, height) = (left + NODE_WIDTH + right, nodes.len() * PITCH);
    html! {
        p.legend { span { i.logical {} "logical: a lane" } span { i.linear {} "linear: the wave" } }
        svg.graph width=(width) height=(height) viewBox={ "-" (left) " -2 " (width) " " (height) } {
            @for class in ["logical", "linear"] {
                marker id=(class) class=(class) viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5" orient="auto" {
                    path d="M0 0L6 3L0 6z" {}
                }
            }
            @for edge in logical { path.logical d=(edge.path(Graph::Logical)) marker-end="url(#logical)" {} }
            @for edge in linear { path.linear d=(edge.path(Graph::Linear)) marker-end="url(#linear)" {} }
            @for (index, &block) in nodes.iter().enumerate() {
                @let code = code.get(&block);
                a.empty[code.is_none()].looped[loops.depth(block) > 0] href=[code.map(|(offset, _)| format!("#at{offset}"))] {
                    g transform={ "translate(0 " (index * PITCH) ")" } {
                        rect width=(NODE_WIDTH) height=(NODE_HEIGHT) rx="5" {}
                        text x="8" y="17" { tspan { (block) } " " (block_role(flow, block)) }
                        text.count x=(NODE_WIDTH - 8) y="17" { (code.map_or(0, |&(_, count)| count)) }
                    }
                }
            }
        }
    }
}

/// The role of `block`, and how deep in loops it is.
pub(super) fn describe(flow: &Function, loops: &Loops, block: Block) -> String {
    match (block_role(flow, block), loops.depth(block)) {
        (block_role, 0) => block_role.to_owned(),
        ("", depth) => format!("loop depth {depth}"),
        (block_role, depth) => format!("{block_role} · loop depth {depth}"),
    }
}

fn block_role(flow: &Function, block: Block) -> &'static str {
    let names = [
        (BlockKind::HEADER, "loop header"),
        (BlockKind::DIVERGE, "divergent branch"),
        (BlockKind::MERGE, "merge"),
        (BlockKind::EXIT, "exit"),
        (BlockKind::INVERT, "invert"),
    ];
    let named = names.into_iter().find(|&(kind, _)| flow[block].kind().contains(kind));
    let is_uniform = flow[block].terminator().is_some_and(|it| it.reads_scc());
    named.map_or(if is_uniform { "uniform branch" } else { "" }, |(_, name)| name)
}

/// The edges of `graph`, each on the innermost track that is free along it.
fn edges(flow: &Function, nodes: &[Block], graph: Graph) -> Vec<Edge> {
    let node_of = |block: Block| {
        let past_bypass = || nodes.binary_search(flow[block].successors(graph).first()?).ok();
        nodes.binary_search(&block).ok().or_else(past_bypass)
    };
    let mut edges: Vec<_> = (nodes.iter().enumerate())
        .flat_map(|(from, &block)| {
            let targets = flow[block].successors(graph).iter().filter_map(move |&to| node_of(to));
            targets.map(move |to| Edge { from, to, track: 0 })
        })
        .collect();
    edges.sort_by_key(|edge| edge.from.abs_diff(edge.to));

    // Each track maps the first node of an edge on it to the last.
    let mut tracks = vec![BTreeMap::new(); MAX_TRACKS];
    for edge in edges.iter_mut().filter(|edge| edge.to != edge.from + 1) {
        let (top, bottom) = (edge.from.min(edge.to), edge.from.max(edge.to));
        let is_free = |track: &BTreeMap<_, _>| {
            track.range(..=bottom).next_back().is_none_or(|(_, &end)| end < top)
        };
        let track = tracks.iter().position(is_free).unwrap_or(MAX_TRACKS - 1);
        tracks[track].insert(top, bottom);
        edge.track = track + 1;
    }
    edges
}

impl Edge {
    fn path(self, graph: Graph) -> String {
        let (side, outward) =
            if graph == Graph::Logical { (0, -1) } else { (NODE_WIDTH as isize, 1) };
        let (from, to) = (self.from * PITCH, self.to * PITCH);
        if self.track == 0 {
            return format!("M{} {}V{to}", side - outward * 60, from + NODE_HEIGHT);
        }
        let bend = side + outward * (self.track * TRACK_WIDTH + 6) as isize;
        format!("M{side} {}H{bend}V{}H{side}", from + NODE_HEIGHT - 7, to + 8)
    }
}
