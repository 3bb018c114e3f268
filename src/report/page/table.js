"use strict";
// The summary and the table. Text from the report reaches the page only through `element`, as text nodes.

/** @typedef {Record<string, number>} Stats */
/** @typedef {Record<string, any>} Shader One item of the JSON report's `shaders`. */
/** @typedef {Node | string | null | undefined | false} Child */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("report").textContent);
const isDiff = report.kind === "diff";
/** @type {Shader[]} */
const shaders = report.shaders.map((shader, index) => ({ ...shader, index }));
const SIDES = isDiff ? ["old", "new"] : ["before", "after"];
const ROWS_AT_ONCE = 300;
const TONES = {
  same: "good", optimized: "good", different: "bad", failed: "bad", reverted: "bad", error: "bad",
  inconclusive: "warn", "passed-through": "warn", warning: "warn", "interface changed": "warn",
};

/** Direction and control characters are spelled out, so that text cannot pass for other text.
 * @type {(text: string) => string} */
const visible = (text) =>
  text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);

/** @type {(tag: string, className: string, ...children: Child[]) => HTMLElement} */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children) if (child) node.append(typeof child === "string" ? visible(child) : child);
  return node;
}

/** @type {(className: string, text: string, onClick: () => void) => HTMLElement} */
function button(className, text, onClick) {
  const node = element("button", className, text);
  node.addEventListener("click", onClick);
  return node;
}

const grouped = new Intl.NumberFormat("en").format;
/** @type {(word: string | undefined | false) => Child} */
const badge = (word) => word && element("span", `badge ${TONES[word] ?? ""}`, word);
/** @type {(microseconds: number) => string} */
const duration = (us) => (us < 1e6 ? `${(us / 1e3).toFixed(us < 100 ? 2 : us < 1e4 ? 1 : 0)} ms` : `${(us / 1e6).toFixed(2)} s`);
/** @type {(items: Shader[], value: (shader: Shader) => number) => number} */
const sum = (items, value) => items.reduce((total, shader) => total + (value(shader) || 0), 0);

/** @type {(tag: string, before: number, after: number, asShare?: boolean) => Child} */
function delta(tag, before, after, asShare) {
  if (before === after || before === undefined || after === undefined) return null;
  const size = Math.abs(after - before);
  const amount = asShare && before ? `${((100 * size) / before).toFixed(1)}%` : grouped(size);
  return element(tag, after < before ? "less" : "greater", (after < before ? "\u2212" : "+") + amount);
}

/** The words that a shader is flagged with, beside its status and verdict.
 * @type {(shader: Shader) => string[]} */
function flags(shader) {
  const found = [];
  if (shader.interface?.length || shader.last_build?.interface.length) found.push("interface changed");
  if (shader.diagnostics?.some((diagnostic) => diagnostic.severity === "warning")) found.push("warning");
  if (isDiff && shader.status) found.push(shader.status);
  if (isDiff && shader.change === "none") found.push("untouched");
  if (!isDiff && hasLastBuild && shader.change !== "none" && shader.change) found.push(shader.change);
  return found;
}

/** What needs a look comes first.
 * @type {(shader: Shader) => number} */
function concern(shader) {
  const order = ["failed", "reverted", "different", "interface changed", "warning", "inconclusive", "modified"];
  const first = order.findIndex((word) => shader.words.includes(word));
  return first < 0 ? order.length + shader.words.includes("untouched") : first;
}

const hasLastBuild = shaders.some((shader) => shader.change === "none" || shader.change === "modified");
const largest = shaders.reduce((most, s) => Math.max(most, s.before?.bytes ?? 0, s.after?.bytes ?? 0), 1);
for (const shader of shaders) {
  shader.flags = flags(shader);
  shader.words = [shader.status, shader.verdict, ...shader.flags];
  shader.grounds = { proof: "proved", tests: "tested" }[shader.evidence];
  shader.concern = concern(shader);
  const messages = (shader.diagnostics ?? []).map((diagnostic) => diagnostic.message);
  shader.text = [shader.path, shader.variant, shader.grounds, ...shader.words, ...messages].join(" ").toLowerCase();
}

/** @type {(className: string, stats: Stats | undefined) => Child} */
function bar(className, stats) {
  const node = stats && element("div", className);
  if (node) node.style.width = `${(100 * stats.bytes) / largest}%`;
  return node;
}

/** @typedef {{title: string, width?: number, number?: boolean, value: (shader: Shader) => any,
 *   cell: (shader: Shader) => Child[]}} Column */

/** @type {(title: string, width: number, measure: string, asShare?: boolean) => Column} */
const costColumn = (title, width, measure, asShare) => ({
  title, width, number: true,
  value: (s) => s.after?.[measure],
  cell: (s) => [s.after && grouped(s.after[measure]), delta("small", s.before?.[measure], s.after?.[measure], asShare)],
});

/** @type {Column[]} */
const columns = [
  {
    title: "Shader", value: (s) => `${s.path} ${s.variant ?? ""}`,
    cell: (s) => [element("span", "name", s.path, s.variant && element("small", "faint", s.variant)), ...s.flags.map(badge)],
  },
  !isDiff && { title: "Status", width: 122, value: (s) => s.status, cell: (s) => [badge(s.status)] },
  shaders.some((s) => s.verdict) && { title: "Behaviour", width: 108, value: (s) => s.verdict, cell: (s) => [badge(s.verdict)] },
  shaders.some((s) => s.grounds) && { title: "Evidence", width: 80, value: (s) => s.grounds, cell: (s) => [s.grounds] },
  shaders.some((s) => s.blocks_total) && {
    title: "Blocks run", width: 88, number: true,
    value: (s) => (s.blocks_total ? s.blocks_run / s.blocks_total : undefined),
    cell: (s) => [s.blocks_total > 0 && `${s.blocks_run}/${s.blocks_total}`],
  },
  {
    title: "Size change", width: 108, value: (s) => (s.before && s.after ? s.after.bytes / s.before.bytes : undefined),
    cell: (s) => [bar("bar", s.before), bar("bar after", s.after)],
  },
  costColumn("Bytes", 128, "bytes", true),
  costColumn("Instructions", 118, "instructions", true),
  costColumn("Branches", 84, "branches"),
  costColumn("Memory", 96, "memory"),
  costColumn("Texture", 76, "texture"),
  {
    title: "Time", width: isDiff ? 80 : 100, number: true, value: (s) => s.microseconds,
    cell: (s) => [s.cache === "hit" && element("small", "faint", "hit "), duration(s.microseconds)],
  },
].filter(Boolean);

/** @type {{column: Column | null, descending: boolean, word: string | null, limit: number}} */
const view = { column: null, descending: false, word: null, limit: ROWS_AT_ONCE };
const collator = new Intl.Collator("en", { numeric: true });

/** @type {(a: Shader, b: Shader) => number} */
function inOrder(a, b) {
  if (!view.column) return a.concern - b.concern;
  const [x, y] = [view.column.value(a), view.column.value(b)];
  if (x === undefined || y === undefined) return (x === undefined) - (y === undefined);
  return (typeof x === "string" ? collator.compare(x, y) : x - y) * (view.descending ? -1 : 1);
}

/** @type {(shader: Shader) => void} */
function toggle(shader) {
  shader.open = !shader.open;
  shader.row.setAttribute("aria-expanded", shader.open);
  shader.details ??= detailsRow(shader, columns.length);
  if (shader.open) shader.row.after(shader.details);
  else shader.details.remove();
}

/** @type {(shader: Shader) => HTMLElement} */
function shaderRow(shader) {
  const cells = columns.map((column) => element("td", column.number ? "number" : "", ...column.cell(shader)));
  const row = element("tr", "shader", ...cells);
  row.tabIndex = 0;
  row.setAttribute("aria-expanded", false);
  row.addEventListener("click", () => getSelection().isCollapsed && toggle(shader));
  row.addEventListener("keydown", (event) => event.key === "Enter" && toggle(shader));
  return row;
}

/** @type {(limit?: number) => void} */
function drawRows(limit = ROWS_AT_ONCE) {
  view.limit = limit;
  const terms = byId("search").value.toLowerCase().split(/\s+/);
  const wanted = (s) => (!view.word || s.words.includes(view.word)) && terms.every((term) => s.text.includes(term));
  const matching = shaders.filter(wanted).sort(inOrder);
  const rows = matching.slice(0, limit).flatMap((s) => [(s.row ??= shaderRow(s)), ...(s.open ? [s.details] : [])]);
  byId("rows").replaceChildren(...rows);
  byId("count").textContent = `${grouped(matching.length)} of ${grouped(shaders.length)}`;
  byId("more").hidden = matching.length <= limit;
  byId("more").textContent = `Show more (${grouped(matching.length - limit)} left)`;
}

function drawColumns() {
  for (const column of columns) {
    const sort = () => {
      view.descending = view.column === column ? !view.descending : Boolean(column.number);
      view.column = column;
      for (const other of byId("columns").children) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
      drawRows();
    };
    const head = element("th", column.number ? "number" : "", button("", column.title, sort));
    if (column.width) head.style.width = `${column.width}px`;
    byId("columns").append(head);
  }
}

function drawFilters() {
  const counts = new Map();
  for (const { words } of [...shaders].sort(inOrder)) {
    for (const word of new Set(words)) if (word) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  for (const [word, count] of counts) {
    const chip = button("chip", `${word} ${grouped(count)}`, () => {
      view.word = view.word === word ? null : word;
      for (const other of byId("filters").children) other.setAttribute("aria-pressed", other === chip && view.word === word);
      drawRows();
    });
    byId("filters").append(chip);
  }
}

function drawSummary() {
  byId("subject").textContent = visible(isDiff ? `shaderpipe diff: ${report.old} \u2192 ${report.new}` : "shaderpipe build");
  byId("headline").textContent = report.summary;
  document.title = `${report.summary} \u2013 shaderpipe`;
  const card = (title, note, ...figure) =>
    byId("cards").append(element("div", "", element("dt", "", title), element("dd", "figure", ...figure), element("dd", "", note)));
  const complete = shaders.filter((s) => s.before && s.after && !s.words.includes("untouched"));
  const titles = { bytes: "Bytes", instructions: "Instructions", calls: "Calls", memory: "Memory operations", texture: "Texture operations" };
  for (const [measure, title] of Object.entries(titles)) {
    const [before, after] = [sum(complete, (s) => s.before[measure]), sum(complete, (s) => s.after[measure])];
    card(title, before === after ? "no change" : `was ${grouped(before)}`, grouped(after), delta("span", before, after, true));
  }
  const [run, total] = [sum(shaders, (s) => s.blocks_run), sum(shaders, (s) => s.blocks_total)];
  const [proved, compared] = [sum(shaders, (s) => s.evidence === "proof"), sum(shaders, (s) => Boolean(s.verdict))];
  if (compared) card("Proved", `${grouped(proved)} of ${grouped(compared)}`, `${Math.floor((100 * proved) / compared)}%`);
  if (total) card("Blocks run", `${grouped(run)} of ${grouped(total)}`, `${Math.floor((100 * run) / total)}%`);
  const hits = sum(shaders, (s) => s.cache === "hit");
  card("Time", isDiff ? "" : `${grouped(hits)} of ${grouped(shaders.length)} from the cache`, duration(report.microseconds));

  for (const diagnostic of report.diagnostics) byId("general").append(message(diagnostic));
  for (const [title, paths] of [["added", isDiff ? report.added : []], ["removed", report.removed]]) {
    if (!paths.length) continue;
    const list = element("details", "", element("summary", "", `${grouped(paths.length)} ${title}`), element("pre", "", paths.join("\n")));
    list.open = paths.length <= 3;
    byId("general").append(list);
  }
}

function start() {
  drawSummary();
  drawColumns();
  drawFilters();
  drawRows();
  byId("search").addEventListener("input", () => drawRows());
  const showMore = () => drawRows(view.limit + ROWS_AT_ONCE);
  byId("more").addEventListener("click", showMore);
  new IntersectionObserver((seen) => seen.at(-1).isIntersecting && showMore(), { rootMargin: "400px" }).observe(byId("more"));
  const [first] = [...shaders].sort(inOrder);
  if (first && (shaders.length === 1 || ["failed", "reverted", "different"].some((word) => first.words.includes(word)))) toggle(first);
}

