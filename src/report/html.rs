//! The report as one page. Its script draws the JSON report, and puts all text in as text.

use std::cmp::Reverse;
use std::fmt::Write;

use super::{Change, Report, json, listing};
use crate::json::Json;

/// Past this much disassembly the shaders of least concern go without, so that a browser still opens the page.
const MAX_LISTING_BYTES: usize = 48 << 20;

pub(super) fn render(report: &Report) -> String {
    let mut page = format!(
        "{}<style>\n{}</style>\n{}<script type=\"application/json\" id=\"report\">{}</script>\n",
        include_str!("page/head.html"),
        include_str!("page/style.css"),
        include_str!("page/body.html"),
        json::render(report),
    );
    let mut order: Vec<usize> = (0..report.shaders.len()).collect();
    order.sort_by_key(|&at| {
        (
            Reverse(report.shaders[at].concern()),
            report.shaders[at].change == Change::None,
        )
    });
    let end = page.len() + MAX_LISTING_BYTES;
    for at in order {
        let shader = &report.shaders[at];
        let Some(modules) = &shader.modules else {
            continue;
        };
        let last = shader
            .previous()
            .and_then(|previous| previous.bytes.as_ref());
        for (name, old) in [("code", Some(&modules.before)), ("last", last)] {
            let Some(merged) = old
                .filter(|_| page.len() < end)
                .and_then(|old| listing::merged(old, &modules.after))
            else {
                continue;
            };
            if page.len() + merged.len() < end {
                // An element for each, which is parsed only when its shader is opened.
                let mut json = Json::with_capacity(2 * merged.len());
                json.text(&merged);
                let _ = writeln!(
                    page,
                    "<script type=\"application/json\" id=\"{name}-{at}\">{}</script>",
                    json.finish()
                );
            }
        }
    }
    page + "<script>\n"
        + include_str!("page/table.js")
        + include_str!("page/details.js")
        + "start();\n</script>\n</html>\n"
}
