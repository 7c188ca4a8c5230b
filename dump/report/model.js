// The profile, as typed arrays indexed by entry. See html_data.go for the data.

const data = JSON.parse(byID("data").textContent);

const figures = new Map(Object.entries(data.figures).map(([name, list]) => [name, Float64Array.from(list)]));
const zeros = new Float64Array(data.count);
const figure = (name) => figures.get(name) ?? zeros;
for (const unit of ["space", "objects"]) {
  const freed = figure("free_" + unit);
  figures.set("inuse_" + unit, figure("alloc_" + unit).map((n, entry) => n - freed[entry]));
}
const isSampled = figures.has("alloc_variance") || figures.has("inuse_variance");
// How uncertain the omitted stacks are is not known, so no sum with them shows an error.
for (const name of ["alloc_variance", "inuse_variance"]) {
  if (data.omitted >= 0 && figures.has(name)) figures.get(name)[data.omitted] = NaN;
}
if (isSampled) figures.set("free_variance", figure("alloc_variance").map((n, entry) => Math.max(n - figure("inuse_variance")[entry], 0)));

const measures = [
  { key: "inuse", title: "Live" },
  { key: "alloc", title: "Allocated" },
  { key: "free", title: "Freed" },
  { key: "peak", title: "Peak" },
];

// varianceOf names the figure that holds a value's variance. Only bytes have one.
const varianceOf = (value) => value.replace("_space", "_variance").replace("_objects", "_none");

function formatValue(value, n) {
  return (data.isDiff && n > 0 ? "+" : "") + (value.endsWith("_space") ? formatBytes(n) : formatCount(n));
}

const allEntries = Int32Array.from({ length: data.count }, (_, entry) => entry);

function sum(name, entries) {
  const values = figure(name);
  let total = 0;
  for (let i = 0; i < entries.length; i++) total += values[entries[i]];
  return total;
}

// weight is what shares are taken of. In a diff, growth and shrinkage both add to it.
function weight(name, entries) {
  const values = figure(name);
  let total = 0;
  for (let i = 0; i < entries.length; i++) total += Math.abs(values[entries[i]]);
  return total;
}

// The stack of an entry is frames[start[entry]] up to frames[start[entry + 1]], root first.
const stacks = (() => {
  const packed = data.stacks ?? [], start = new Int32Array(data.count + 1);
  for (let entry = 0, at = 0; entry < data.count; entry++, at += 2 + packed[at + 1]) {
    start[entry + 1] = start[entry] + packed[at] + packed[at + 1];
  }
  const frames = new Int32Array(start[data.count]);
  for (let entry = 0, at = 0; entry < data.count; entry++) {
    const shared = packed[at++], end = start[entry + 1];
    at++;
    let to = start[entry];
    for (let i = 0; i < shared; i++) frames[to++] = frames[start[entry - 1] + i];
    while (to < end) frames[to++] = packed[at++];
  }
  const functionOfFrame = Int32Array.from(data.frameFunction ?? []), functions = new Int32Array(frames.length);
  for (let i = 0; i < frames.length; i++) functions[i] = functionOfFrame[frames[i]];
  return { start, frames, functions };
})();

// A grouping gives each entry one of a list of names.
const grouping = ({ names = [], of = [] }) => ({ names, of: Int32Array.from(of) });
const functions = { names: data.functions ?? [], of: allEntries.map((entry) => stacks.functions[stacks.start[entry + 1] - 1]) };
const types = grouping(data.types), tags = grouping(data.tags), memory = grouping(data.memory), labelSets = grouping(data.labels);

const isPlaceholder = (name) => /^\((none|unknown|overflow|omitted|cut)\)$/.test(name);

const labelsOfSet = labelSets.names.map((set) => new Map(set.split("\n").slice(0, -1).map((pair) => pair.split("\t"))));
const labelKeys = [...new Set(labelsOfSet.flatMap((labels) => [...labels.keys()]))].sort();

function labelGrouping(key) {
  const numbers = new Map();
  const numberOfSet = labelsOfSet.map((labels, set) => {
    const name = labels.get(key) || labels.get("(folded)") || (labels.size ? "(none)" : labelSets.names[set]);
    if (!numbers.has(name)) numbers.set(name, numbers.size);
    return numbers.get(name);
  });
  return { names: [...numbers.keys()], of: labelSets.of.map((set) => numberOfSet[set]) };
}

// In the flame graph, a stack ends in the type that it allocated, if that is
// known. Symbols number the functions and then the types.
const symbols = functions.names.concat(types.names);
const isTypeSymbol = (symbol) => symbol >= functions.names.length;
const symbolOfType = types.names.map((name, type) => (isPlaceholder(name) ? -1 : functions.names.length + type));

// symbolAt returns the symbol in one row of an entry's path, or -1 past its end.
function symbolAt(entry, row, leafFirst) {
  const start = stacks.start[entry], depth = stacks.start[entry + 1] - start, type = symbolOfType[types.of[entry]];
  const at = leafFirst ? depth - row - (type < 0 ? 1 : 0) : row;
  return at === depth ? type : at < 0 || at > depth ? -1 : stacks.functions[start + at];
}

// Search finds text in names, whatever its case.
class Search {
  constructor(text) {
    this.text = text.trim().toLowerCase();
    this.symbols = Uint8Array.from(symbols, (name) => this.finds(name));
  }

  finds(name) {
    return this.text !== "" && name.toLowerCase().includes(this.text);
  }

  // within returns the entries that have the text in a function, type, tag or label.
  within(entries) {
    const [inType, inTag, inLabels] = [types, tags, labelSets].map(({ names }) => names.map((name) => this.finds(name.replaceAll("\t", "="))));
    return entries.filter((entry) => {
      for (let at = stacks.start[entry]; at < stacks.start[entry + 1]; at++) {
        if (this.symbols[stacks.functions[at]]) return true;
      }
      return inType[types.of[entry]] || inTag[tags.of[entry]] || inLabels[labelSets.of[entry]];
    });
  }
}
