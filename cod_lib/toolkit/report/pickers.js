// The heatmap and the map with which a pair is chosen. Lengths are hundredths of a picture's side.
const LONGEST_NAME = 28, MOST_NAMED_ROWS = 50;
const short = (name) => (name.length > LONGEST_NAME ? `${name.slice(0, 12)}…${name.slice(-15)}` : name);
const widthOf = (name, size) => 0.58 * size * short(name).length;
const widest = 1.1 * Math.max(...models.map((name) => widthOf(name, 1))); // when it is bold
const rowType = Math.min(3, 40 / widest, 52 / Math.min(models.length, MOST_NAMED_ROWS));
const margin = 2 + widest * rowType;
const pitch = (100 - margin) / models.length;
const radius = Math.min(2, 10 / Math.sqrt(models.length)), spots = [];

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function draw(parent, tag, attributes, text = "") {
  const child = set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
  child.textContent = text;
  return parent.appendChild(child);
}

function drawPickers(a, b) {
  const [y, x] = [a, b].map((model) => pitch * data.order.indexOf(model));
  set(byId("cursor"), { x: margin + x, y, width: pitch, height: pitch });
  [...byId("dots").children].forEach((dot, model) => set(dot, { class: model === a ? "first" : model === b ? "second" : "" }));
  nameSides(a, b);
  nameDots(a, b);
}

function nameSides(a, b) {
  byId("sides").replaceChildren();
  data.order.forEach((model, step) => {
    const along = (step + 0.5) * pitch;
    const places = [[a, `translate(${margin - 1} ${along})`], [b, `translate(${margin + along} ${101 - margin}) rotate(-90)`]];
    for (const [chosen, transform] of places) {
      if (model !== chosen && models.length > MOST_NAMED_ROWS) continue;
      draw(byId("sides"), "text", { transform, "font-size": rowType, "text-anchor": "end", class: model === chosen ? "chosen" : "" }, short(models[model]));
    }
  });
}

// The chosen two are always named, and the others wherever there is room.
function nameDots(a, b) {
  const size = models.length > 20 ? 2.4 : 3, taken = spots.map(([x, y]) => [x - radius, y - radius, x + radius, y + radius]);
  const isInside = ([left, top, right, bottom]) => left >= 0 && top >= 0 && right <= 100 && bottom <= 100;
  const clearOf = (others) => (box) => !others.some((other) => box[0] < other[2] && box[2] > other[0] && box[1] < other[3] && box[3] > other[1]);
  byId("names").replaceChildren();
  for (const model of new Set([a, b, ...models.keys()])) {
    const [x, y] = spots[model], width = widthOf(models[model], size), gap = radius + 0.4, isChosen = model === a || model === b;
    const centred = Math.max(0, Math.min(100 - width, x - width / 2));
    const corners = [[x + gap, y - size / 2], [x - gap - width, y - size / 2], [centred, y - gap - size], [centred, y + gap]];
    const boxes = corners.map(([left, top]) => [left, top, left + width, top + size]).filter(isInside);
    const box = boxes.find(clearOf(taken)) ?? (isChosen && (boxes.find(clearOf(taken.slice(spots.length))) ?? boxes[0]));
    if (!box) continue;
    taken.push(box);
    const isLeft = box[2] <= x;
    const look = { x: box[isLeft ? 2 : 0], y: box[1] + size / 2, "text-anchor": isLeft ? "end" : "start", "font-size": size, class: isChosen ? "chosen" : "" };
    draw(byId("names"), "text", look, short(models[model]));
  }
}

function makeHeatmap() {
  const canvas = byId("heatmap"), size = (canvas.width = canvas.height = models.length), brush = canvas.getContext("2d");
  Object.assign(canvas.style, { left: `${margin}%`, width: `${100 - margin}%`, height: `${100 - margin}%` });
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
    const [x, y] = point.map((value, axis) => (84 * (value - (ends[axis][0] + ends[axis][1]) / 2)) / span);
    const [cx, cy] = (spots[model] = clearOfOthers(50 + x, 50 - y));
    const dot = draw(byId("dots"), "circle", { cx, cy, r: radius, tabindex: models.length > 40 ? -1 : 0, role: "button" });
    draw(dot, "title", {}, models[model]);
    dot.onclick = () => model === pair()[1] || choose(pair()[1], model);
    dot.onkeydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), dot.onclick());
  });
}

// A dot under another could not be clicked, so it moves out along a spiral until it is clear.
function clearOfOthers(x, y) {
  for (let turn = 0; ; turn++) {
    const reach = 0.4 * radius * Math.sqrt(turn), spot = [x + reach * Math.cos(2.4 * turn), y + reach * Math.sin(2.4 * turn)];
    const isInside = spot.every((value) => value > radius && value < 100 - radius);
    if (isInside && spots.every(([u, v]) => Math.hypot(u - spot[0], v - spot[1]) >= 1.9 * radius)) return spot;
  }
}
