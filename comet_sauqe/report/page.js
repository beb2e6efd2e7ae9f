"use strict";

// Users' text is only ever inserted as text nodes. The DOM holds one page of rows at a time.
const PAGE_SIZE = 100;
const FIELDS = ["file", "unit", "system", "document", "src", "mt", "wordCount", "value", "band",
  "interval", "mqm", "pCritical", "skipReview", "skipped", "flag", "findings",
  "words", "gaps", "sourceWords", "group", "difference", "spread"];

const getElement = (id) => document.getElementById(id);
const data = JSON.parse(getElement("data").textContent);
const segments = data.segments.map((row, index) => {
  const segment = { index };
  FIELDS.forEach((field, column) => { segment[field] = row[column] ?? null; });
  segment.findings = segment.findings.map(([check, message, side, start, end]) => ({ check, message, side, start, end }));
  segment.findingCount = segment.findings.length;
  return segment;
});
const view = { sortKey: "value", descending: !data.higherIsBetter, page: 0, sorted: [], matching: [], pattern: null };

// Search

const UNSPACED_SCRIPT = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3001-\u303f\u30fc]/u;
// A base character with everything that normalization may compose with it.
const CLUSTER = /[^][\p{M}\u1160-\u11ff\uff9e\uff9f]*/gu;

/** Return the form that search compares, which ignores case, Unicode form and typography. */
function foldText(text) {
  return text.replace(/[‘’‚‛ʼ′´`]/g, "'").replace(/[“”„‟«»″]/g, '"').replace(/[‐-―−]/g, "-")
    .replace(/[\u00ad\u200b-\u200f\u2060\ufeff]/g, "")
    .normalize("NFKC").toLowerCase().replaceAll("ς", "σ");
}

/** Return a pattern for folded text, or null. Spaces are optional beside Chinese and Japanese. */
function compileQuery(query) {
  const parts = [...foldText(query).trim().matchAll(/(\s*)(\S)/gu)].map(([, space, character], index, all) => {
    const isUnspaced = index > 0 && UNSPACED_SCRIPT.test(all[index - 1][2] + character);
    return `${isUnspaced ? "\\s*" : space && "\\s+"}\\u{${character.codePointAt(0).toString(16)}}`;
  });
  return parts.length ? new RegExp(parts.join(""), "gu") : null;
}

/** Return the [start, end] of each search hit in `text`, in code points. */
function findHits(text) {
  if (!view.pattern) return [];
  const clusterSpans = []; // for each UTF-16 unit of `folded`
  let [folded, offset] = ["", 0];
  for (const [cluster] of text.matchAll(CLUSTER)) {
    const span = [offset, offset += [...cluster].length];
    folded += foldText(cluster);
    while (clusterSpans.length < folded.length) clusterSpans.push(span);
  }
  return [...folded.matchAll(view.pattern)].map(
    (match) => [clusterSpans[match.index][0], clusterSpans[match.index + match[0].length - 1][1]]);
}

// Rendering

function createElement(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

/** Return the nodes of `text`, with its BAD words and gaps, findings and search hits marked. */
function renderText(text, badSpans = [], findings = []) {
  const characters = [...text]; // offsets count code points
  const classNames = characters.map(() => "");
  for (const { start, end } of findings) classNames.fill("finding", start, end);
  for (const [start, end] of findHits(text)) {
    for (let index = start; index < end; index++) classNames[index] += " hit";
  }
  const renderRange = (start, end) => {
    const nodes = [];
    for (let next = start; start < Math.min(end, characters.length); start = next) {
      while (next < end && classNames[next] === classNames[start]) next++;
      const [run, className] = [characters.slice(start, next).join(""), classNames[start]];
      nodes.push(className ? createElement("span", { className }, run) : run);
    }
    return nodes;
  };
  const fragment = new DocumentFragment();
  let offset = 0;
  for (const [start, end, severity] of [...badSpans].sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    fragment.append(...renderRange(offset, start), start === end
      ? createElement("span", { className: "gap", title: "Something may be missing" })
      : createElement("mark", severity && { className: severity, title: `${severity} error` }, ...renderRange(start, end)));
    offset = end;
  }
  fragment.append(...renderRange(offset, characters.length));
  return fragment;
}

function renderTextCell(segment, side, badSpans) {
  const text = segment[side];
  const lang = /[\u3040-\u30ff]/.test(text) ? "ja" : /\p{sc=Han}/u.test(text) ? "zh" : "";
  const findings = segment.findings.filter((finding) => finding.side === side);
  return createElement("td", { dir: "auto", lang }, renderText(text, badSpans, findings));
}

const formatValue = (value) => value.toFixed(data.decimals).replace(/^-(?=[0.]+$)/, "");
const formatFinding = ({ check, message }) => `${check}: ${message}`;

function listNotes(segment) {
  const flag = !segment.findingCount && segment.flag; // a finding says the same in more detail
  return [segment.skipped && `skipped: ${segment.skipped}`, flag, segment.skipReview && "can skip review"].filter(Boolean);
}

function renderRow(segment) {
  const { value, interval, difference, mqm, pCritical } = segment;
  const renderLines = (...lines) => lines.filter(Boolean).map((line) => createElement("small", {}, createElement("bdi", {}, line)));
  return createElement("tr", {},
    createElement("td", {}, createElement("bdi", {}, renderText(segment.unit)), ...renderLines(segment.system, segment.document)),
    createElement("td", {}, value === null ? "" : createElement("b", {}, formatValue(value)), ...renderLines(
      interval && createElement("span", { title: "Prediction interval" }, interval.map(formatValue).join(" to ")),
      difference !== null && `difference ${difference > 0 ? "+" : ""}${formatValue(difference)}`,
      mqm !== null && `MQM ${mqm.toFixed(1)}`,
      pCritical !== null && `critical ${(100 * pCritical).toFixed(0)}%`,
      ...listNotes(segment))),
    createElement("td", {}, segment.wordCount ?? ""),
    renderTextCell(segment, "src", segment.sourceWords),
    renderTextCell(segment, "mt", [...segment.gaps, ...segment.words]),
    createElement("td", {}, ...renderLines(...segment.findings.map((finding) => renderText(formatFinding(finding))))));
}

const countPages = () => Math.max(1, Math.ceil(view.matching.length / PAGE_SIZE));

function showPage(page) {
  view.page = page;
  const rows = view.matching.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map(renderRow);
  getElement("segments").tBodies[0].replaceChildren(...rows);
  getElement("page").value = `Page ${page + 1} of ${countPages()}`;
  getElement("pages").hidden = countPages() === 1;
  // A button with the `disabled` attribute would lose the keyboard focus.
  getElement("previous").setAttribute("aria-disabled", page === 0);
  getElement("next").setAttribute("aria-disabled", page === countPages() - 1);
}

// Sorting and filtering

function sortSegments() {
  const { sortKey, descending } = view;
  const compare = ["src", "mt"].includes(sortKey) ? new Intl.Collator().compare : (a, b) => a - b;
  // Rows without a value come last. By difference, the translations of a segment stay adjacent.
  view.sorted = [...segments].sort((a, b) => (a[sortKey] === null) - (b[sortKey] === null)
    || (descending ? -1 : 1) * compare(a[sortKey], b[sortKey])
    || (sortKey === "spread" ? a.group - b.group : 0));
  const order = descending ? "descending" : "ascending";
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.dataset.order = button.dataset.sort === sortKey ? order : "";
    button.parentNode.setAttribute("aria-sort", button.parentNode.querySelector(`[data-sort=${sortKey}]`) ? order : "none");
  }
  applyFilters();
}

/** Return the values of the status filter that select `segment`. */
function listStatuses({ skipped, skipReview, findings }) {
  return [
    ...(skipped ? ["skipped", `skipped:${skipped}`] : ["scored", skipReview ? "review:skip" : "review:required"]),
    ...findings.flatMap(({ check }) => ["check", `check:${check}`]),
  ];
}

function applyFilters() {
  const [query, minimum, maximum, status, system, documentName] =
    ["search", "minimum", "maximum", "status", "system", "document"].map((id) => getElement(id).value);
  view.pattern = compileQuery(query);
  const isInRange = ({ value }) => {
    const displayed = value === null ? NaN : Number(formatValue(value));
    return (!minimum || displayed >= Number(minimum)) && (!maximum || displayed <= Number(maximum));
  };
  // NUL separates the fields, so that no hit spans two of them.
  const getSearchText = (s) => s.searchText ??= foldText([s.unit, s.src, s.mt, ...s.findings.map(formatFinding)].join("\0"));
  view.matching = view.sorted.filter((segment) => (!(minimum || maximum) || isInRange(segment))
    && (!system || segment.system === system) && (!documentName || segment.document === documentName)
    && (!status || listStatuses(segment).includes(status))
    && (!view.pattern || getSearchText(segment).search(view.pattern) >= 0));
  const [matchCount, totalCount] = [view.matching, segments].map((rows) => rows.length.toLocaleString("en"));
  getElement("count").value = `${matchCount} of ${totalCount} segments`;
  showPage(0);
}

function setFilters(values = {}) {
  getElement("filters").reset();
  for (const [id, value] of Object.entries(values)) getElement(id).value = value;
  applyFilters();
}

// Export

/** Save a CSV file. An apostrophe keeps text from running as a formula, and the BOM declares UTF-8. */
function downloadCsv(name, header, rows) {
  const quoteText = (text) => `"${text.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
  const formatLine = (cells) => `${cells.map((c) => (typeof c === "string" ? quoteText(c) : c ?? "")).join(",")}\r\n`;
  const status = data.provisional ? "provisional" : "calibrated";
  const lines = [[...header, "status"], ...rows.map((row) => [...row, status])].map(formatLine);
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  createElement("a", { href, download: name }).click();
}

function exportSegments() {
  downloadCsv("segments.csv",
    ["file", "unit id", "system", "document", "band", `predicted ${data.scaleName}`, "low", "high", "source words",
      "note", "source", "translation", "findings", "mqm", "p_critical"],
    segments.map((s) => [s.file, s.unit, s.system, s.document, data.bands[s.band], s.value, s.interval?.[0],
      s.interval?.[1], s.wordCount, listNotes(s).join(", "), s.src, s.mt, s.findings.map(formatFinding).join("; "),
      s.mqm, s.pCritical]));
}

function exportBands() {
  const scored = segments.filter((segment) => !segment.skipped);
  const groups = Map.groupBy(scored, (segment) => JSON.stringify([segment.file, segment.system]));
  const rows = [...groups.values()].flatMap((group) => {
    const hasWordCounts = group.some((segment) => segment.wordCount !== null);
    return data.bands.map((name, band) => {
      const members = group.filter((segment) => segment.band === band);
      const wordCount = members.reduce((sum, segment) => sum + segment.wordCount, 0);
      return [group[0].file, group[0].system, name, members.length, hasWordCounts ? wordCount : null];
    });
  });
  downloadCsv("bands.csv", ["file", "system", "band", "segments", "source words"], rows);
}

// Events

for (const button of document.querySelectorAll("[data-sort]")) {
  button.onclick = () => {
    const key = button.dataset.sort;
    const startsDescending = key === "value" ? !data.higherIsBetter : !["index", "src", "mt"].includes(key);
    view.descending = key === view.sortKey ? !view.descending : startsDescending;
    view.sortKey = key;
    sortSegments();
  };
}
for (const button of document.querySelectorAll("[data-status]")) {
  button.onclick = () => {
    setFilters({ ...button.dataset });
    getElement("status").focus();
    getElement("filters").scrollIntoView();
  };
}
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  getElement(id).onclick = () => {
    if (view.page + step < 0 || view.page + step >= countPages()) return;
    showPage(view.page + step);
    getElement("filters").scrollIntoView();
  };
}
getElement("export-segments").onclick = exportSegments;
getElement("export-bands").onclick = exportBands;
getElement("clear").onclick = () => setFilters();
getElement("filters").oninput = applyFilters;
getElement("filters").onsubmit = (event) => event.preventDefault();
// After Back or a reload, the browser restores the form's values once this script has run.
window.onpageshow = (event) => event.persisted || applyFilters();
sortSegments();
