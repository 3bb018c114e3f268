//! The progress bar.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use shaderpipe::Builder;

/// Shows the build's progress on standard error if that is a terminal. The bar goes when the builder is dropped.
pub fn shown(builder: Builder) -> Builder {
    if !io::stderr().is_terminal() {
        return builder;
    }
    let template = "{prefix:>12.cyan.bold} [{bar:30}] {pos}/{len} {wide_msg}";
    let style = ProgressStyle::with_template(template)
        .expect("a valid template")
        .progress_chars("=> ");
    let bar = ProgressBar::new(0)
        .with_style(style)
        .with_prefix("Building")
        .with_finish(ProgressFinish::AndClear);
    builder.on_progress(move |path, total| {
        bar.set_length(total as u64);
        bar.set_message(path.replace(char::is_control, " "));
        bar.inc(1);
    })
}
