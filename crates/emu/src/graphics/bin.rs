//! Binning: sorts triangles into the tiles of the screen that they touch.
//!
//! The bins are one list, which is sorted by tile, so a tile that no triangle touches costs nothing.

use super::framebuffer::Framebuffer;
use super::raster::{self, Outline};
use super::rect::Rect;

/// The side of a tile, in pixels. A full one is enough waves to hide the cost of its job.
const TILE: u32 = 64;
const TILES_IN_A_ROW: u32 = Framebuffer::MAX_SIZE / TILE;

/// How many entries make the bins full. Many large triangles would else take gigabytes.
const CAPACITY: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Bins {
    entries: Vec<Entry>,
    /// How many rows of tiles have been looked at.
    rows: u64,
}

/// One triangle in one tile.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    tile: u32,
    pub(super) group: u32,
    pub(super) triangle: u32,
}

/// A tile, with its triangles in the order of their primitives.
pub(super) struct Tile<'a> {
    pub(super) area: Rect,
    pub(super) entries: &'a [Entry],
}

impl Bins {
    #[inline]
    pub(super) fn insert(&mut self, outline: &Outline, group: usize, triangle: usize) {
        let (edges, group, triangle) = (outline.edges(), group as u32, triangle as u32);
        for row in raster::rows(outline.bounds, TILE) {
            self.rows += 1;
            for column in edges.columns(outline.bounds, TILE, row) {
                self.entries.push(Entry { tile: row * TILES_IN_A_ROW + column, group, triangle });
            }
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.entries.len() >= CAPACITY
    }

    /// The steps of work that filling them has taken.
    pub(super) fn work(&self) -> u64 {
        self.rows + self.entries.len() as u64
    }

    /// The tiles that have triangles, row by row.
    pub(super) fn tiles(&mut self) -> Vec<Tile<'_>> {
        self.entries.sort_by_key(|entry| entry.tile);
        let tiles = self.entries.chunk_by(|a, b| a.tile == b.tile).map(|entries| {
            let place = [entries[0].tile % TILES_IN_A_ROW, entries[0].tile / TILES_IN_A_ROW];
            Tile { area: Rect::new(place.map(|it| it * TILE), [TILE; 2]), entries }
        });
        tiles.collect()
    }

    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.rows = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thin_triangle_is_in_the_tiles_along_it_alone() {
        let (mut bins, screen) = (Bins::default(), Rect::new([0; 2], [Framebuffer::MAX_SIZE; 2]));
        let sliver =
            Outline::new([[0.0, 0.0], [16_384.0, 16_380.0], [16_384.0, 16_384.0]], screen, 1);
        bins.insert(&sliver.unwrap(), 0, 0);
        assert!((256..=3 * 256).contains(&bins.tiles().len()));
    }
}
