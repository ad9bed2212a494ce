//! What comes from and goes to files, which only the caller touches.

/// Reads the files that a script names with `FILE`. An error says why one cannot be read.
pub trait Files {
    /// The bytes of a file.
    fn bytes(&self, name: &str) -> Result<Vec<u8>, String>;

    /// The text of a file.
    fn text(&self, name: &str) -> Result<String, String>;

    /// The image in a PNG file.
    fn image(&self, name: &str) -> Result<RgbaImage, String>;
}

/// An image with 8 bits in each channel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RgbaImage {
    /// The width and height.
    pub size: [u32; 2],
    /// Red, green, blue and alpha of each pixel, from the top left.
    pub pixels: Vec<u8>,
}
