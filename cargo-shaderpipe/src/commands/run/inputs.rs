//! From flags and files to a shader's inputs.

use std::path::Path;
use std::time::SystemTime;

use shaderpipe::Error;
use shaderpipe::tools::{decode_text, read_file};
use shaderpipe_spirv::run::{
    Address, Compare, Data, Filter, Format, Image, Sampler, Shader, Value,
};

use super::source::Source;
use crate::failure::{Failure, Outcome};

/// The most bytes that `zeros:` gives, which is the most that a buffer may have.
const MOST_ZEROS: usize = 1 << 30;

#[derive(clap::Args, PartialEq)]
#[command(next_help_heading = "Inputs")]
pub struct InputArgs {
    /// A buffer, by SET:BINDING or by name: a raw file, a .json file, JSON itself, or zeros:BYTES
    #[arg(long, value_name = "BINDING=FILE", value_parser = assignment)]
    buffer: Vec<(String, String)>,
    /// The push constants, in any of those forms
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    push: Option<String>,
    /// A specialization constant or an override, by name or id
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub constant: Vec<(String, String)>,
    /// A texture or storage image: a PNG file, or WxH for zeros. Options: a format, srgb, layers=N, slices=N, no-mipmaps
    #[arg(long, value_name = "BINDING=FILE[,OPTION]...", value_parser = assignment)]
    image: Vec<(String, String)>,
    /// A sampler: nearest, linear, repeat, mirror, clamp, border, or a depth test such as greater [default: linear,repeat]
    #[arg(long, value_name = "BINDING=OPTION,...", value_parser = sampler)]
    sampler: Vec<(String, Sampler)>,
    /// A stage input, by name, location or built-in
    #[arg(long, value_name = "NAME=JSON", value_parser = assignment)]
    input: Vec<(String, String)>,
}

impl InputArgs {
    pub fn apply(&self, mut shader: Shader, source: &Source) -> Outcome<Shader> {
        for (binding, text) in &self.buffer {
            shader = shader.buffer(binding, data(text)?);
        }
        if let Some(text) = &self.push {
            shader = shader.push_constants(data(text)?);
        }
        for (name, text) in self.constant.iter().filter(|_| !source.has_overrides()) {
            shader = shader.spec_constant(name, json(text)?);
        }
        for (binding, text) in &self.image {
            shader = shader.image(binding, image(text)?);
        }
        for (binding, sampler) in &self.sampler {
            shader = shader.sampler(binding, *sampler);
        }
        for (name, text) in &self.input {
            shader = shader.input(name, json(text)?);
        }
        Ok(shader)
    }

    /// When each input file last changed, and its size.
    pub fn stamps(&self) -> Vec<Option<(SystemTime, u64)>> {
        let buffers = self
            .buffer
            .iter()
            .map(|it| &it.1)
            .chain(&self.push)
            .map(String::as_str);
        let stamp = |file: &str| {
            let found = Path::new(file).metadata().ok()?;
            Some((found.modified().ok()?, found.len()))
        };
        buffers
            .chain(self.image.iter().map(|it| with_options(&it.1).0))
            .map(stamp)
            .collect()
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("expected a name, `=` and a value")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let side = |side: &str| side.trim().parse().ok().filter(|&side| side > 0);
    let size = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or("expected a width and a height, as in 640x480")
}

fn json(text: &str) -> Outcome<Value> {
    let fault = |error: Error| Failure::Usage(format!("`{text}` is {}", error.message()));
    text.parse().map_err(fault)
}

fn data(text: &str) -> Outcome<Data> {
    let file = Path::new(text);
    if !file.exists() {
        if let Some(count) = text.strip_prefix("zeros:") {
            let count = count.parse().ok().filter(|&count| count <= MOST_ZEROS);
            let fault = || {
                Failure::Usage(format!(
                    "`{text}` needs a number of bytes up to {MOST_ZEROS}"
                ))
            };
            return Ok(vec![0u8; count.ok_or_else(fault)?].into());
        }
        if text.trim_start().starts_with(['[', '{']) || text.parse::<Value>().is_ok() {
            return Ok(json(text)?.into());
        }
    }
    let bytes = read_file(file)?;
    if !file
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    {
        return Ok(bytes.into());
    }
    let value = decode_text(&bytes).and_then(|text| text.parse::<Value>());
    Ok(value.map_err(|error| error.in_file(file))?.into())
}

/// A file's name may have commas too, so it is the longest start that names a file.
fn with_options(text: &str) -> (&str, &str) {
    let ends = [text.len()]
        .into_iter()
        .chain(text.rmatch_indices(',').map(|comma| comma.0));
    let end = ends.clone().find(|&end| Path::new(&text[..end]).exists());
    let (file, options) = text.split_at(end.or(ends.last()).unwrap_or(0));
    (file, options)
}

fn image(text: &str) -> Outcome<Image> {
    let (file, options) = with_options(text);
    let blame = |error: Error| error.in_file(file);
    let mut image = match size(file) {
        Ok([width, height]) if !Path::new(file).exists() => {
            Image::blank(Format::Rgba8, width, height)?
        }
        _ => Image::from_png(&read_file(Path::new(file))?).map_err(blame)?,
    };
    let mut has_mipmaps = true;
    for option in options.split(',').skip(1).map(str::trim) {
        let unknown = || {
            let known = "a format such as rgba16f, srgb, layers=N, slices=N or no-mipmaps";
            Failure::Usage(format!(
                "`{option}` is no option of an image; expected {known}"
            ))
        };
        let changed = match option
            .split_once('=')
            .map(|(name, count)| (name, count.parse()))
        {
            Some(("layers", Ok(count))) => image.into_layers(count),
            Some(("slices", Ok(count))) => image.into_slices(count),
            None if option == "srgb" => image
                .convert(Format::Rgba8)
                .and_then(|it| it.convert(Format::Rgba8Srgb)),
            None if option == "no-mipmaps" => {
                has_mipmaps = false;
                Ok(image)
            }
            _ => image.convert(option.parse().map_err(|_| unknown())?),
        };
        image = changed.map_err(blame)?;
    }
    Ok(if has_mipmaps {
        image.with_mipmaps()
    } else {
        image
    })
}

fn sampler(text: &str) -> Result<(String, Sampler), String> {
    let (binding, options) = assignment(text)?;
    let (mut sampler, mut addresses) = (Sampler::new(), Vec::new());
    for option in options.split(',').map(str::trim) {
        match option {
            "nearest" => sampler = sampler.filter(Filter::Nearest),
            "linear" => sampler = sampler.filter(Filter::Linear),
            "nearest-mipmap" => sampler = sampler.mipmap_filter(Filter::Nearest),
            "repeat" => addresses.push(Address::Repeat),
            "mirror" => addresses.push(Address::Mirror),
            "clamp" => addresses.push(Address::Clamp),
            "border" => addresses.push(Address::Border),
            "white" => sampler = sampler.border([1.0; 4]),
            "black" => sampler = sampler.border([0.0, 0.0, 0.0, 1.0]),
            "less" => sampler = sampler.compare(Compare::Less),
            "less-or-equal" => sampler = sampler.compare(Compare::LessOrEqual),
            "greater" => sampler = sampler.compare(Compare::Greater),
            "greater-or-equal" => sampler = sampler.compare(Compare::GreaterOrEqual),
            "equal" => sampler = sampler.compare(Compare::Equal),
            "not-equal" => sampler = sampler.compare(Compare::NotEqual),
            _ => {
                return Err(format!(
                    "`{option}` is none of nearest, linear, nearest-mipmap, repeat, mirror, clamp, border, white, \
                     black, less, less-or-equal, greater, greater-or-equal, equal and not-equal"
                ));
            }
        }
    }
    // The last holds for the remaining axes.
    if let Some(&last) = addresses.last() {
        sampler =
            sampler.address_uvw([0, 1, 2].map(|axis| addresses.get(axis).copied().unwrap_or(last)));
    }
    Ok((binding, sampler))
}
