// What opens below a shader's row: its counts, findings and disassembly.

const CONTEXT_LINES = 3;
const LINES_AT_ONCE = 1500;

/** @type {(diagnostic: Record<string, any>) => HTMLElement} */
function message({ severity, message, file, line, column, excerpt }) {
  const place = [file, line, column].filter(Boolean).join(":");
  return element("pre", `message ${severity}`, `${severity}: `, place && `${place}: `, message, excerpt && `\n${excerpt}`);
}

/** @type {(title: string, ...children: Child[]) => Child} */
const section = (title, ...children) => children.some(Boolean) && element("section", "", element("h2", "", title), ...children);
/** @type {(texts: string[] | undefined) => Child} */
const lines = (texts) => texts?.length > 0 && element("pre", "", texts.join("\n"));

/** @type {(shader: Shader) => Child} */
function costTable(shader) {
  const { before, edited, after, last_build: last } = shader;
  const all = [["last build", last?.after], [SIDES[0], before], ["edited", edited], [SIDES[1], after]];
  const stages = all.filter(([, stats]) => stats);
  if (!stages.length) return null;
  const head = element("tr", "", element("th", ""), ...stages.map(([name]) => element("th", "number", name)));
  const rows = Object.keys(stages[0][1]).map((measure) =>
    element("tr", "", element("td", "", measure),
      ...stages.map(([, stats]) => element("td", "number", grouped(stats[measure]))),
      element("td", "number", delta("span", before?.[measure], after?.[measure]))));
  return element("table", "pairs", head, ...rows);
}

/** @type {(found: Record<string, any> | undefined, replay?: string) => Child[]} */
function behaviour(found, replay) {
  if (!found?.verdict) return [];
  const example = found.counterexample;
  const coverage = found.blocks_total
    ? `${found.blocks_run} of ${found.blocks_total} blocks run, seeds compared: ${found.seeds_compared}`
    : found.evidence === "proof" && (found.assumes ? "proved with inexact floats" : "proved for every input");
  const values = example?.old || example?.new;
  return [
    element("p", "", badge(found.verdict), coverage),
    example && element("pre", "message error counterexample",
      example.output,
      values && ` differs (entry point ${example.entry_point}, seed ${example.seed})\n  old: ${example.old}\n  new: ${example.new}`),
    example?.inputs.length > 0 && element("pre", "inputs", "inputs read:\n", example.inputs.map(({ name, value }) => `  ${name} = ${value}`).join("\n")),
    replay && element("pre", "", `$ ${replay}`),
    found.unproved && element("p", "", `not proved: ${found.unproved.detail}`),
    lines(found.untested),
    lines(found.reasons?.map(({ reason, seeds }) => (seeds ? `no evidence from ${seeds} ${seeds === 1 ? "seed" : "seeds"}: ${reason}` : reason))),
  ];
}

/** @typedef {{old?: string, now?: string, same?: boolean}} Pair */

/** A merged listing, in which each line follows ` `, `-` or `+`, as rows of two.
 * @type {(merged: string) => Pair[]} */
function pairUp(merged) {
  const pairs = [];
  let unpaired = 0;
  for (const line of merged.split("\n").slice(0, -1)) {
    const text = line.slice(1);
    if (line[0] === " ") unpaired = pairs.push({ old: text, now: text, same: true });
    else if (line[0] === "-") pairs.push({ old: text });
    else (pairs[unpaired++] ??= {}).now = text;
  }
  return pairs;
}

/** One side of a changed row. Where the lines are akin, the words that differ are marked.
 * @type {(className: string, text: string | undefined, other: string | undefined) => HTMLElement} */
function changedCell(className, text, other = "") {
  if (text === undefined) return element("td", "");
  const [words, others] = [text.split(" "), other.split(" ")];
  if (words[0] !== others[0] || words.length > 64) return element("td", className, text);
  return element("td", className, ...words.flatMap((word, at) => [word === others[at] ? word : element("mark", "", word), " "]));
}

/** @type {(pair: Pair) => HTMLElement} */
const listingRow = ({ old, now, same }) => same
  ? element("tr", "", element("td", "", old), element("td", "", now))
  : element("tr", "", changedCell("removed", old, now), changedCell("added", now, old));

/** A row that stands for others until it is clicked.
 * @type {(text: string, rows: () => HTMLElement[]) => HTMLElement} */
function fold(text, rows) {
  const cell = element("td", "", button("", text, () => row.replaceWith(...rows())));
  cell.colSpan = 2;
  const row = element("tr", "fold", cell);
  return row;
}

/** Rows for `pairs`, a screenful at a time, and with long unchanged stretches folded if `folding`.
 * @type {(pairs: Pair[], folding: boolean) => HTMLElement[]} */
function listingRows(pairs, folding) {
  const rows = [];
  const isFar = (at) => pairs.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1).every((pair) => pair.same);
  for (let at = 0; at < pairs.length; ) {
    const from = at;
    if (rows.length >= LINES_AT_ONCE) {
      return [...rows, fold(`${grouped(pairs.length - from)} more lines`, () => listingRows(pairs.slice(from), folding))];
    }
    while (folding && at < pairs.length && isFar(at)) at++;
    const hidden = pairs.slice(from, at);
    if (hidden.length > 2) rows.push(fold(`${grouped(hidden.length)} unchanged lines`, () => listingRows(hidden, false)));
    else rows.push(...hidden.map(listingRow));
    if (at < pairs.length) rows.push(listingRow(pairs[at++]));
  }
  return rows;
}

/** @type {(shader: Shader) => Child} */
function disassembly(shader) {
  const all = [["code", SIDES, "What the build did"], ["last", ["last build", "this build"], "Since the last build"]];
  const views = all.filter(([name]) => byId(`${name}-${shader.index}`));
  if (!views.length) return shader.after && element("p", "faint", "This report holds no disassembly of this shader.");
  const box = element("div", "listing");
  const show = (chosen) => {
    const [name, sides] = views[chosen];
    const pairs = pairUp(JSON.parse(byId(`${name}-${shader.index}`).textContent));
    const head = element("thead", "", element("tr", "", ...sides.map((side) => element("th", "", side))));
    box.replaceChildren(element("table", "", head, element("tbody", "", ...listingRows(pairs, true))));
    tabs.forEach((tab, at) => tab.setAttribute("aria-pressed", at === chosen));
  };
  const tabs = views.length > 1 ? views.map(([, , title], at) => button("chip", title, () => show(at))) : [];
  show(0);
  const note = element("span", "faint", "Ids on the right are renumbered to match the left.");
  return element("div", "", element("div", "tabs", element("h2", "", "Disassembly"), ...tabs, note), box);
}

/** @type {(shader: Shader, span: number) => HTMLElement} */
function detailsRow(shader, span) {
  const last = shader.last_build;
  const findings = element("div", "",
    section("Messages", ...(shader.diagnostics ?? []).slice(0, LINES_AT_ONCE).map(message), lines(shader.notes)),
    section("Behaviour", ...behaviour(shader, shader.replay)),
    section("Interface", lines(shader.interface)),
    section("Against the last build", lines(last?.interface), ...behaviour(last)),
    section("Cache", shader.cache && element("p", "", shader.cache, shader.rebuilt_because && `: ${shader.rebuilt_because}`)));
  const cell = element("td", "", element("div", "facts", section("Cost", costTable(shader)), findings), disassembly(shader));
  cell.colSpan = span;
  return element("tr", "details", cell);
}

