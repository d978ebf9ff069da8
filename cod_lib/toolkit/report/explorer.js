// Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const { models } = data, rows = window.rowsOfReport?.[data.beside?.stamp];
const PAGE = 20, MOST_CHOICES = 20;
const byId = (id) => document.getElementById(id);
const whole = (number) => number.toLocaleString("en");
const plain = (number, digits = 3) => number.toLocaleString("en", { maximumSignificantDigits: digits });
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const amount = (value) => (data.unit === "%" ? percent(value) : plain(value));
const inOrder = new Intl.Collator("en", { numeric: true }).compare;
const pair = () => [byId("a").selectedIndex, byId("b").selectedIndex];
let kept = [], shown = PAGE, slice = null, filters = {};

function add(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

// Pairs are stored once each, row by row of the upper triangle.
function place(a, b) {
  const [first, second] = a < b ? [a, b] : [b, a];
  return first * models.length - (first * (first + 1)) / 2 + second - first - 1;
}

function choose(a, b) {
  [byId("a").selectedIndex, byId("b").selectedIndex] = [a, b];
  showPair();
}

function showPair() {
  const [a, b] = pair(), distance = data.distances[place(a, b)];
  const differ = data.unit === "%" ? `disagree on ${percent(distance)} of the cases` : `differ by ${a === b || plain(distance)} ${data.unit}`;
  byId("distance").textContent = a === b ? "Choose two different models." : `${models[a]} and ${models[b]} ${differ}.`;
  byId("pair").hidden = a === b;
  drawPickers(a, b);
  if (a === b) return remember();
  if (data.partitions) showPartitions(a, b);
  if (data.slices) showSlices(a, b);
  if (rows) showHeader(), filterRows();
  remember();
}

// So that Back and Reload return to the same pair and the same filters.
function remember() {
  history.replaceState({ pair: pair(), slice, filters, who: byId("who")?.value, words: byId("words")?.value }, "");
}

function showPartitions(a, b) {
  const [CC, CI, IC, IS, IX] = data.partitions[place(a, b)];
  const shares = a < b ? { CC, CI, IC, IS, IX } : { CC, CI: IC, IC: CI, IS, IX };
  for (const segment of byId("bar").children) {
    segment.style.width = byId(segment.className).textContent = percent(shares[segment.className]);
  }
}

const harmedHere = () => (String(pair()) === String(data.opening) ? data.harmed : []);

function showSlices(a, b) {
  const found = data.slices[`${Math.min(a, b)},${Math.max(a, b)}`], list = byId("slices");
  const harmed = harmedHere(), all = [...harmed.map((rule) => ({ rule })), ...(found ?? []).filter(({ rule }) => !harmed.includes(rule))];
  list.replaceChildren();
  if (!all.some(({ rule }) => rule === slice)) slice = null;
  if (!all.length) add(list, "li", found ? "No segment differs significantly from the rest." : "This page holds the segments of the nearest pairs only. For this pair, run cod diff on the folder.");
  for (const { rule, size, rate, low, high } of all) {
    const item = add(list, "li");
    add(item, "code", rule);
    item.append(size ? `: ${amount(rate)} (${amount(low)} to ${amount(high)}), in ${whole(size)} cases. ` : ": the new model is worse here. ");
    if (!rows) continue;
    const button = add(item, "button", "Only these rows");
    button.ariaPressed = rule === slice;
    button.onclick = () => {
      slice = slice === rule ? null : rule;
      for (const other of list.querySelectorAll("button")) other.ariaPressed = other === button && slice !== null;
      filterRows();
    };
  }
}

function header() {
  const answers = [...pair().map((model) => models[model]), ...(rows.has_truth ? ["truth"] : [])];
  return ["id", ...answers, ...rows.columns.map(([name]) => name)];
}

function cells(row) {
  const cell = ({ values, codes }) => values[codes[row]] ?? "";
  const { values, codes } = rows.answers;
  const answers = [...pair(), ...(rows.has_truth ? [models.length] : [])].map((line) => codes[line][row]);
  return [cell(rows.ids), ...answers.map((code) => (values ? values[code] : code)), ...rows.columns.map(([, column]) => cell(column))];
}

// The distinct values of each column of the table.
function columns() {
  const answers = header().slice(1, 3 + rows.has_truth).map((_, n) => rows.answers.values ?? rows.answers.codes[[...pair(), models.length][n]]);
  return [rows.ids.values, ...answers, ...rows.columns.map(([, column]) => column.values)];
}

// A column of a few values gets a list to choose from, and any other a box to type in.
// Only the fields hold the filters, so none can be at work unseen.
function showHeader() {
  const head = byId("rows").tHead, values = columns();
  head.replaceChildren();
  const [top, second] = [add(head, "tr"), add(head, "tr")];
  header().forEach((name, column) => {
    add(top, "th", name);
    const choices = new Set(values[column]), isList = choices.size > 0 && choices.size <= MOST_CHOICES;
    const field = add(add(second, "td"), isList ? "select" : "input");
    if (isList) for (const value of ["", ...[...choices].map(String).sort(inOrder)]) field.add(new Option(value || "All", value));
    Object.assign(field, { ariaLabel: `Filter by ${name}`, placeholder: "Filter", value: filters[`${column} ${name}`] ?? "" });
    if (field.selectedIndex < 0) field.value = "";
    field.oninput = () => ((filters[`${column} ${name}`] = field.value), filterRows());
  });
}

const inSlice = (rule) => (row) => (parseInt(rows.in_slice[rule][row >> 2], 16) >> (3 - (row % 4))) & 1;

function typedTests() {
  const names = header(), values = columns(), words = byId("words").value.trim();
  const tests = [...byId("rows").tHead.querySelectorAll("input, select")].flatMap(({ value, tagName }, column) => {
    if (!value.trim()) return [];
    const test = tagName === "SELECT" ? (cell) => String(cell) === value : cellTest(value, names[column], values[column]);
    return [(row) => test(cells(row)[column])];
  });
  if (Object.hasOwn(rows.in_slice, words)) return [...tests, inSlice(words)];
  const test = words && rowTest(words, names, values);
  return test ? [...tests, (row) => test(cells(row))] : tests;
}

function filterRows() {
  const { values, codes } = rows.answers, truth = codes[models.length];
  const [first, second] = pair().map((model) => codes[model]);
  const gap = (x, y) => (values ? +(x !== y) : Math.abs(x - y));
  const lead = (row) => Math.sign(gap(second[row], truth[row]) - gap(first[row], truth[row]));
  const wanted = byId("who")?.value ?? "", isHarmed = harmedHere().includes(slice);
  // Probabilities can be harmed where no label changes.
  const among = [...first.keys()].filter(isHarmed ? inSlice(slice) : (row) => first[row] !== second[row]);
  let trouble = "";
  try {
    kept = among.filter(everyOf([(row) => (!wanted || lead(row) === +wanted) && (!slice || inSlice(slice)(row)), ...typedTests()]));
  } catch (message) {
    [kept, trouble] = [[], String(message)];
  }
  const size = (row) => (isHarmed ? rows.harm[row] : gap(first[row], second[row]));
  kept.sort((x, y) => size(y) - size(x));
  const where = data.scope.length ? `On ${data.scope.join(", ")}` : "Here";
  const what = isHarmed ? `the ${whole(among.length)} rows where ${slice}` : `their ${whole(among.length)} disagreements`;
  byId("count").className = trouble && "failing";
  byId("count").textContent = trouble || (among.length
    ? `${whole(kept.length)} of ${what} on this page match the filters.${isHarmed ? " The most harmed come first." : ""}`
    : `${where}, these two agree on every case that this page holds.` + (data.distances[place(...pair())] ? " Their distance above also counts other datasets, repeats or cases." : ""));
  shown = PAGE;
  showRows();
  remember();
}

function showRows() {
  const table = byId("rows").tBodies[0];
  table.replaceChildren();
  for (const row of kept.slice(0, shown)) {
    const line = add(table, "tr");
    for (const cell of cells(row)) add(line, "td", shownAs(cell));
  }
  byId("more").hidden = shown >= kept.length;
}

function download() {
  // An apostrophe keeps a spreadsheet from running text as a formula.
  const inert = (text) => (/^[=+\-@\t\r]./s.test(text) && !/^[+-][\d.]+(e[+-]?\d+)?$/.test(text) ? `'${text}` : text);
  const line = (row) => row.map((cell) => `"${inert(String(cell)).replaceAll('"', '""')}"`).join(",") + "\n";
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...[header(), ...kept.map(cells)].map(line)], { type: "text/csv" }));
  link.download = `${pair().map((model) => models[model].replace(/[^\p{L}\p{N}_-]+/gu, "_").slice(0, 60)).join("_vs_")}.csv`;
  link.click();
}

function restore(state) {
  const isOurs = state?.pair?.every((model) => model < models.length);
  ({ slice = null, filters = {} } = isOurs ? state : {});
  for (const id of ["who", "words"]) if (byId(id)) byId(id).value = (isOurs && state[id]) || "";
  choose(...(isOurs ? state.pair : data.opening));
}

function start() {
  byId("blocked").hidden = true;
  byId("explorer").hidden = false;
  makeHeatmap();
  makeMap();
  byId("a").onchange = byId("b").onchange = showPair;
  if (rows) {
    for (const part of document.querySelectorAll(".with-rows")) part.hidden = false;
    byId("words").oninput = filterRows;
    if (byId("who")) byId("who").onchange = filterRows;
    byId("clear").onclick = () => restore({ pair: pair() });
    byId("more").onclick = () => ((shown += 5 * PAGE), showRows());
    byId("download").onclick = download;
    for (const link of document.querySelectorAll("[data-rule]")) link.onclick = () => restore({ pair: data.opening, slice: link.dataset.rule || null });
  }
  restore(history.state);
  addEventListener("pageshow", () => restore(history.state));
  addEventListener("hashchange", remember); // a link in the contents starts a new entry of the history
}
