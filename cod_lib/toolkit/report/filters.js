// What a reader types becomes a test of a cell or a row. What cannot be understood is thrown, as a message.
const NUMBER = String.raw`[-−+]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d+)?(?:e[-+]?\d+)?`;
const SIGN = "<=|>=|==|!=|<|>|=|≤|≥";
const asNumber = (text) => (/\d/.test(text) && RegExp(`^${NUMBER}$`, "i").test(text) ? +text.replaceAll(",", "").replace("−", "-") : NaN);
const unquoted = (text) => text.trim().replace(/^(["'`“])(.*)["'`”]$/s, "$2");
const shownAs = (cell) => (typeof cell === "number" ? plain(cell, 6) : cell);
const contains = (cell, text) => [cell, shownAs(cell)].some((own) => String(own).toLowerCase().includes(text.toLowerCase()));

function compared(sign, limit, column) {
  const number = asNumber(limit), isDate = /^\d{4}-\d\d/.test(limit), allowed = { "≤": "<=", "≥": ">=", "!=": "<>" }[sign] ?? sign;
  if (isNaN(number) && !isDate && /[<>≤≥]/.test(sign)) throw `“${limit}” is not a number or a date.`;
  if (/[<>≤≥]/.test(sign) && !isDate && column.every((cell) => cell === "" || isNaN(cell))) throw `“${sign} ${limit}” needs a column of numbers.`;
  return (cell) => {
    const [own, other] = isNaN(number) || isNaN(cell) ? [String(cell).slice(0, isDate ? limit.length : undefined), limit.replace(/(?<=\d)T(?=\d)/, " ")] : [+cell, number];
    return cell !== "" && allowed.includes(own < other ? "<" : own > other ? ">" : "=");
  };
}

// `column` has the values of the column called `name`.
function cellTest(typed, name, column) {
  const text = typed.replaceAll(RegExp(`(?<=^| and )\`?${name.replace(/\W/g, "\\$&")}\`?\\s*(?=${SIGN}|(not )?in \\[)`, "gi"), "").trim();
  const [, sign, limit] = text.match(`^(${SIGN})\\s*(.*)$`) ?? [];
  const [, low, high] = text.match(`^(${NUMBER})\\s*(?:-|–|to|\\.\\.)\\s*(${NUMBER})$`) ?? [];
  const [, from, until] = text.match(/^(\d{4}-[\d-]+)\s+(?:-|–|to)\s+(\d{4}-[\d-]+)$/) ?? [];
  const [, not, list] = text.match(/^(not )?in \[(.*)\]$/) ?? [];
  if (column.includes(text)) return isNaN(text) ? (cell) => contains(cell, text) : (cell) => cell !== "" && +cell === +text;
  if (sign && RegExp(` and (${SIGN})`).test(text)) return everyOf(text.split(" and ").map((part) => cellTest(part, name, column)));
  if (sign) return compared(sign, unquoted(limit), column);
  if (from) return everyOf([compared(">=", from, column), compared("<=", until, column)]);
  if (list) return (cell) => list.match(/"[^"]*"|[^,\s][^,]*/g).some((own) => compared("=", unquoted(own))(cell)) === !not;
  if (/\d/.test(low) && /\d/.test(high) && column.every((cell) => !isNaN(cell))) return everyOf([compared(">=", low, column), compared("<=", high, column)]);
  return (cell) => contains(cell, text) || (cell !== "" && +cell === asNumber(text));
}

const everyOf = (tests) => (value) => tests.every((test) => test(value));

// A test of a row's cells. `names` and `columns` are those of the table.
function rowTest(typed, names, columns) {
  const text = typed.trim(), rule = RegExp(`^(\`[^\`]+\`|.+?)\\s*((?:${SIGN}| (?:not )?in \\[).*)$`);
  const isText = columns.some((column) => column.some((cell) => contains(cell, text)));
  if (isText || !RegExp(`${SIGN}| in \\[|\\.(is|not)na\\(`).test(text)) return (cells) => cells.some((cell) => contains(cell, text));
  return everyOf(text.split(" and ").map((part) => {
    const [, name, condition] = part.match(rule) ?? [];
    if (!name || / or /.test(part.replace(/"[^"]*"/g, ""))) throw `“${part}” is not understood. Join rules such as “age > 45” with “and”.`;
    const place = names.findLastIndex((own) => own.toLowerCase() === unquoted(name).toLowerCase());
    if (place < 0) throw `There is no column “${unquoted(name)}”.`;
    if (names.includes(condition.replace(RegExp(SIGN), "").trim())) throw "A rule cannot compare two columns. Put a value in quotes.";
    const test = cellTest(condition, names[place], columns[place]);
    return (cells) => test(cells[place]);
  }));
}
