//! The HTML report, used in headless Chromium by a script that is appended to it.

use serde_json::{Value, json};
use shaderpipe_testkit::tools::require;

use crate::formats::two_sides;
use crate::support::{Project, assembled, scaler};

/// What `body`, the body of a function that may use data/driver.js, returns in `report.html`.
fn in_browser(project: &Project, body: &str) -> Value {
    let page = project.read("report.html");
    assert!(
        !page.contains("http://") && !page.contains("https://"),
        "the page refers to nothing outside it"
    );
    project.write(
        "driven.html",
        format!(
            "{page}<script>{}\ndrive(() => {{ {body} }});</script>",
            include_str!("data/driver.js")
        ),
    );
    let mut chromium = project.program("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
        "--dump-dom",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--window-size=1400,900",
    ]);
    // No name resolves, so the browser's own services are not called either.
    chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND");
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&project.path("").metadata().unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium
        .arg(format!(
            "--user-data-dir={}",
            project.path("profile").display()
        ))
        .arg(project.path("driven.html"));
    let run = project.finish(&mut chromium);
    let answer = run
        .passes()
        .stdout
        .split_once("<body>")
        .and_then(|(_, rest)| rest.split_once("</body>"));
    serde_json::from_str(answer.unwrap_or_else(|| panic!("{}", run.text())).0).unwrap()
}

#[test]
fn a_thousand_shaders_can_be_sorted_filtered_and_opened() {
    if !require(&["chromium"]) {
        return;
    }
    let project = Project::with_shaders(999);
    project.write(
        "shaders/wide.spv",
        assembled(&scaler(3).replace("\"data\"", &format!("\"{}\"", "d".repeat(900)))),
    );
    project
        .run("check shaders --verify off --no-cache --report report.html")
        .passes();
    let found = in_browser(
        &project,
        "const found = { count: text('#count') };
        while (!document.querySelector('#more').hidden) click('#more');
        found.rows = names().length;
        click('#columns button', 'Bytes');
        found.largest = names()[0];
        const widths = all('.bar.after').map((bar) => bar.getBoundingClientRect().width);
        found.barsShowSize = widths[0] > 2 * widths[1] && widths[1] > 10;
        click('#columns button', 'Shader');
        found.byName = names().slice(8, 11);
        type('S99');
        found.filtered = names().length;
        click('.shader', 's998.spv');
        found.callRemoved = all('.listing .removed').some((cell) => cell.textContent.includes('OpFunctionCall'));
        found.constant = all('.listing .fold button').forEach((fold) => fold.click()) ?? text('.listing').includes('OpConstant %uint 1001');
        return found;",
    );
    let expected = json!({
        "count": "1,000 of 1,000", "rows": 1000, "largest": "wide.spv", "barsShowSize": true,
        "byName": ["s8.spv", "s9.spv", "s10.spv"], "filtered": 10, "callRemoved": true, "constant": true,
    });
    assert_eq!(found, expected);
}

#[test]
fn a_difference_shows_its_counterexample_and_names_stay_text() {
    if !require(&["chromium"]) {
        return;
    }
    let project = two_sides();
    let markup = "</script><!--<script><img src=x onerror=document.title='run'>";
    let file = if cfg!(unix) {
        "<img src=x onerror=document.title='run'>.spv"
    } else {
        "img.spv"
    };
    for (side, text) in [("old", scaler(3)), ("new", scaler(4))] {
        project.write(
            &format!("{side}/{file}"),
            assembled(&text.replace("\"result\"", &format!("\"{markup}\""))),
        );
    }
    project.run("diff old new --report report.html").exits(1);
    let found = in_browser(
        &project,
        "click('.chip', 'interface changed');
        const flagged = names();
        click('.chip', 'interface changed');
        type('scaled');
        click('.shader', 'scaled.spv');
        const marked = all('.listing mark').map((mark) => mark.textContent);
        const replay = text('.details').includes('--replay');
        type('img');
        all('.listing .fold button').forEach((fold) => fold.click());
        const example = text('.counterexample').includes('img');
        return { flagged, marked, replay, example, name: names()[0], images: all('img').length, listing: text('.listing') };",
    );
    assert_eq!(
        (&found["flagged"], &found["marked"]),
        (&json!(["moved.spv"]), &json!(["OpIMul", "OpIAdd"])),
        "{found}"
    );
    assert_eq!(
        (&found["name"], &found["images"]),
        (&json!(file), &json!(0))
    );
    assert_eq!(
        (&found["replay"], &found["example"]),
        (&json!(true), &json!(true))
    );
    assert!(found["listing"].as_str().unwrap().contains(markup));
}
