//! PNG and lcov files, for tests. This is the only part of the crate that touches files.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use super::image::byte_count;
use super::{Coverage, Format, Image, bad_input};
use crate::error::{Error, ErrorKind, Result};

/// Set it to store the pictures that tests compare with.
const BLESS: &str = "SHADERPIPE_BLESS";

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = folder.and_then(|()| fs::write(path, bytes));
    written.map_err(|cause| Error::io("write", path, &cause))
}

impl Image {
    /// Decodes a PNG of any kind, as `Rgba8` or, if it has 16 bits a channel, as `Rgba16`. Colors are taken as stored.
    pub fn from_png(bytes: &[u8]) -> Result<Self> {
        let malformed =
            |cause| Error::new(ErrorKind::Malformed, format!("not a readable PNG: {cause}"));
        let mut decoder = png::Decoder::new(Cursor::new(bytes));
        decoder.set_transformations(png::Transformations::EXPAND | png::Transformations::ALPHA);
        let mut reader = decoder.read_info().map_err(malformed)?;
        let ((width, height), (color, depth)) = (reader.info().size(), reader.output_color_type());
        let (format, size) = match depth {
            png::BitDepth::Sixteen => (Format::Rgba16, 2),
            _ => (Format::Rgba8, 1),
        };
        let mut texels = Vec::with_capacity(byte_count(format, [width, height, 1])?);
        let mut pixels = vec![0; width as usize * height as usize * color.samples() * size];
        reader.next_frame(&mut pixels).map_err(malformed)?;
        let channels = if color.samples() == 2 {
            [0, 0, 0, 1]
        } else {
            [0, 1, 2, 3]
        };
        for pixel in pixels.chunks_exact(color.samples() * size) {
            for channel in channels {
                texels.extend(pixel[channel * size..][..size].iter().rev());
            }
        }
        Self::new::<u8>(format, width, height, &texels)
    }

    /// Encodes the first level as an 8-bit RGBA PNG, layer below layer. Undefined colors are magenta.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let ([width, height, depth], mut bytes) = (self.size, Vec::new());
        let mut encoder = png::Encoder::new(&mut bytes, width, height * depth);
        encoder.set_color(png::ColorType::Rgba);
        let written = encoder.write_header().and_then(|mut writer| {
            writer.write_image_data(self.to_rgba8().as_flattened())?;
            writer.finish()
        });
        written.map_err(|cause| bad_input(format!("cannot encode a PNG: {cause}")))?;
        Ok(bytes)
    }

    /// Reads a PNG file; see [`from_png`](Self::from_png).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
        Self::from_png(&bytes).map_err(|error| error.in_file(path))
    }

    /// Writes a PNG file; see [`to_png`](Self::to_png).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write(path.as_ref(), &self.to_png()?)
    }

    /// [Compares](Self::compare) it with a stored PNG. If they differ or there is none, it fails, and leaves itself
    /// beside that file as `NAME.actual.png`. With `SHADERPIPE_BLESS=1` in the environment, it replaces the file instead.
    pub fn compare_with_file(&self, path: impl AsRef<Path>, tolerance: u8) -> Result<()> {
        let (path, actual) = (path.as_ref(), path.as_ref().with_extension("actual.png"));
        let compared = Self::open(path).and_then(|stored| self.compare(&stored, tolerance));
        let blesses = std::env::var_os(BLESS).is_some_and(|value| value == "1");
        match compared {
            Ok(()) => {}
            Err(_) if blesses && self.undefined().is_none() => self.save(path)?,
            Err(error) => {
                self.save(&actual)?;
                let (cause, actual) = (error.message(), actual.display());
                let message = format!("{cause}\nsee {actual}, and set {BLESS}=1 if it is right");
                return Err(Error::new(error.kind(), message).in_file(path));
            }
        }
        // What an earlier failure left would mislead.
        _ = fs::remove_file(actual);
        Ok(())
    }
}

impl Coverage {
    /// Writes it as an lcov tracefile. Fails if it is empty, as it is for a module without source lines.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        if self.lines().next().is_none() {
            let cause = "the module has no source lines; build it with `debug-info`, and without `strip-debug`";
            return Err(bad_input(cause).in_file(path));
        }
        write(path.as_ref(), self.to_string().as_bytes())
    }
}
