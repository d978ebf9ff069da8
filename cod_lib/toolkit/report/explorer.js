// Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const { models, rows } = data;
const PAGE = 20, SVG = "http://www.w3.org/2000/svg";
const byId = (id) => document.getElementById(id);
const whole = (number) => number.toLocaleString("en");
const plain = (number, digits = 3) => number.toLocaleString("en", { maximumSignificantDigits: digits });
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const amount = (value) => (data.unit === "%" ? percent(value) : plain(value));
const pair = () => [byId("a").selectedIndex, byId("b").selectedIndex];
let kept = [], shown = PAGE, slice = null;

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
  history.replaceState([a, b], "");
  drawPickers(a, b);
  if (a === b) return;
  slice = null;
  if (data.partitions) showPartitions(a, b);
  if (data.slices) showSlices(a, b);
  if (rows) filterRows();
}

function showPartitions(a, b) {
  const [CC, CI, IC, IS, IX] = data.partitions[place(a, b)];
  const shares = a < b ? { CC, CI, IC, IS, IX } : { CC, CI: IC, IC: CI, IS, IX };
  for (const segment of byId("bar").children) {
    segment.style.width = byId(segment.className).textContent = percent(shares[segment.className]);
  }
}

function showSlices(a, b) {
  const found = data.slices[`${Math.min(a, b)},${Math.max(a, b)}`], list = byId("slices");
  list.replaceChildren();
  if (!found) add(list, "li", "This page holds the slices of the nearest pairs only. For this pair, run cod diff on the folder.");
  else if (!found.length) add(list, "li", "Spread evenly, as far as these rows can tell: no slice holds up on rows that did not choose it.");
  for (const { rule, size, rate, low, high } of found || []) {
    const item = add(list, "li");
    add(item, "code", rule);
    item.append(`: ${amount(rate)} (${amount(low)} to ${amount(high)}), in ${whole(size)} cases. `);
    if (!rows) continue;
    const button = add(item, "button", "Only these rows");
    button.ariaPressed = false;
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

function filterRows() {
  const { values, codes } = rows.answers, truth = codes[models.length];
  const [first, second] = pair().map((model) => codes[model]);
  const gap = (x, y) => (values ? +(x !== y) : Math.abs(x - y));
  const lead = (row) => Math.sign(gap(second[row], truth[row]) - gap(first[row], truth[row]));
  const inSlice = (row) => (parseInt(rows.in_slice[slice][row >> 2], 16) >> (3 - (row % 4))) & 1;
  const wanted = byId("who")?.value ?? "", words = byId("words").value.trim().toLowerCase();
  const disputed = [...first.keys()].filter((row) => first[row] !== second[row]);
  kept = disputed.filter(
    (row) => (!wanted || lead(row) === +wanted) && (!slice || inSlice(row)) &&
      (!words || cells(row).some((cell) => String(cell).toLowerCase().includes(words))),
  );
  kept.sort((x, y) => gap(first[y], second[y]) - gap(first[x], second[x]));
  byId("count").textContent = `${whole(kept.length)} of their ${whole(disputed.length)} disputed rows on this page.`;
  shown = PAGE;
  showRows();
}

function showRows() {
  const table = byId("rows");
  table.replaceChildren();
  const top = add(table, "tr");
  for (const name of header()) add(top, "th", name);
  for (const row of kept.slice(0, shown)) {
    const line = add(table, "tr");
    for (const cell of cells(row)) add(line, "td", typeof cell === "number" ? plain(cell, 6) : cell);
  }
  byId("more").hidden = shown >= kept.length;
}

function download() {
  // An apostrophe keeps a spreadsheet from running text as a formula.
  const inert = (text) => (/^[=+\-@\t\r]./s.test(text) && !/^[+-][\d.]+(e[+-]?\d+)?$/.test(text) ? `'${text}` : text);
  const line = (row) => row.map((cell) => `"${inert(String(cell)).replaceAll('"', '""')}"`).join(",") + "\n";
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", ...[header(), ...kept.map(cells)].map(line)], { type: "text/csv" }));
  link.download = "disputed_rows.csv";
  link.click();
}

function drawPickers(a, b) {
  const size = models.length, [x, y] = [b, a].map((model) => (100 * data.order.indexOf(model)) / size);
  Object.assign(byId("cursor").style, { left: `${x}%`, top: `${y}%`, width: `${100 / size}%`, height: `${100 / size}%` });
  [...byId("map").children].forEach((point, model) => point.setAttribute("class", model === a ? "first" : model === b ? "second" : ""));
}

function makeHeatmap() {
  const canvas = byId("heatmap"), size = (canvas.width = canvas.height = models.length), brush = canvas.getContext("2d");
  const [least, most] = [Math.min, Math.max].map((end) => data.distances.reduce((x, y) => end(x, y)));
  data.order.forEach((a, y) => data.order.forEach((b, x) => {
    brush.fillStyle = a === b ? "#fff" : `hsl(205 70% ${90 - (70 * (data.distances[place(a, b)] - least)) / (most - least || 1)}%)`;
    brush.fillRect(x, y, 1, 1);
  }));
  const at = (step) => data.order[Math.max(0, Math.min(size - 1, Math.floor(step)))];
  const under = (event) => [event.offsetY / canvas.clientHeight, event.offsetX / canvas.clientWidth].map((share) => at(share * size));
  canvas.onclick = (event) => choose(...under(event));
  canvas.onmousemove = (event) => (canvas.title = under(event).map((model) => models[model]).join(" and "));
  canvas.onkeydown = (event) => {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    choose(...pair().map((model, side) => at(data.order.indexOf(model) + step[side])));
  };
}

function makeMap() {
  const ends = [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...data.points.map((point) => point[axis]))));
  const span = Math.max(...ends.map(([low, high]) => high - low)) || 1;
  data.points.forEach((point, model) => {
    const [x, y] = point.map((value, axis) => (88 * (value - (ends[axis][0] + ends[axis][1]) / 2)) / span);
    const dot = byId("map").appendChild(document.createElementNS(SVG, "circle"));
    const look = { cx: 50 + x, cy: 50 - y, r: models.length > 40 ? 1.8 : 3, tabindex: models.length > 40 ? -1 : 0, role: "button" };
    for (const [name, value] of Object.entries(look)) dot.setAttribute(name, value);
    dot.appendChild(document.createElementNS(SVG, "title")).textContent = models[model];
    dot.onclick = () => model === pair()[1] || choose(pair()[1], model);
    dot.onkeydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), dot.onclick());
  });
}

makeHeatmap();
makeMap();
byId("a").onchange = byId("b").onchange = showPair;
if (rows) {
  byId("words").oninput = filterRows;
  if (byId("who")) byId("who").onchange = filterRows;
  byId("more").onclick = () => ((shown += 5 * PAGE), showRows());
  byId("download").onclick = download;
}
byId("blocked").hidden = true;
byId("explorer").hidden = false;
// After Back, the lists and the numbers both come from the one remembered pair.
const remembered = () => (history.state?.every((model) => model < models.length) ? history.state : data.opening);
choose(...remembered());
addEventListener("pageshow", () => choose(...remembered()));
