// The state of the page, and the controls that change it.

const [openingMeasure, openingUnit] = data.value.split("_");
const state = {
  measure: openingMeasure,
  unit: openingUnit,
  leafFirst: false,
  zoom: [], // a path of symbols
  filters: new Map(), // by title: {grouping, row}
  groupBy: "Function",
  search: new Search(""),
};
if (data.value === "inuse_space" && !weight("inuse_space", allEntries) && figures.has("alloc_space")) state.measure = "alloc";

const selectedValue = () => `${state.measure}_${state.unit}`;

const groupings = new Map([["Function", functions], ["Stack", byStack], ["Type", types], ["Tag", tags]]);
if (labelKeys.length) groupings.set("Label", labelGrouping(labelKeys[0]));
if (memory.names.includes("off-heap")) groupings.set("Memory", memory);

const flame = new FlameGraph(zoomTo), table = new Table();
let filtered, tree; // the entries that the filters keep, and their call tree

function showAll() {
  filtered = allEntries;
  for (const { grouping, row } of state.filters.values()) filtered = filtered.filter((entry) => grouping.of[entry] === row);
  tree = callTree(filtered, selectedValue(), state.leafFirst);
  byID("empty").hidden = tree.weight > 0;
  byID("empty").textContent = `${measures.find(({ key }) => key === state.measure).title}: nothing to draw.`;
  zoomTo(tree.follow(state.zoom));
}

function zoomTo(node) {
  state.zoom = node.path;
  flame.show(tree, node);
  showFilters();
  showTable();
}

function showTable() {
  const value = selectedValue(), { search } = state, scope = [];
  let entries = filtered;
  if (state.zoom.length) {
    entries = onPath(entries, state.zoom, state.leafFirst);
    scope.push("the zoom");
  }
  byID("matches").textContent = "";
  if (search.text) {
    entries = search.within(entries);
    scope.push("the search");
    byID("matches").textContent = entries.length
      ? `${formatValue(value, sum(value, entries))} (${formatShare(sum(value, entries), tree.weight)}) in ${plural(entries.length, "stack")}`
      : "No match";
  }
  if (state.filters.size) scope.push("the filter");
  byID("table-scope").textContent = scope.length ? "Narrowed by " + scope.join(" and ") : "";
  byID("label-key").hidden = state.groupBy !== "Label";
  const grouping = groupings.get(state.groupBy), title = state.groupBy === "Label" ? "Label " + byID("label-key").value : state.groupBy;
  table.show({ ...state, title, grouping, entries, whole: tree.weight, onPick: (row) => pick(title, grouping, row) });
  if (data.hasPeak) byID("lifetimes").replaceChildren(...ageHistogram((name) => sum(name, filtered)));
}

// pick looks for a function, or keeps only one type, tag or label value.
function pick(title, grouping, row) {
  if (grouping === functions) {
    setSearch(grouping.names[row]);
  } else {
    state.filters.set(title, { grouping, row });
    showAll();
  }
  flame.viewport.focus(); // the row's button is gone
}

function showFilters() {
  const chip = (text, remove) => element("button", {
    type: "button", title: "Remove " + text,
    onclick: () => { remove(); showAll(); flame.viewport.focus(); },
  }, span("", text), span("muted", "×"));
  const chips = Array.from(state.filters, ([title, { grouping, row }]) => chip(`${title}: ${grouping.names[row]}`, () => state.filters.delete(title)));
  if (state.zoom.length) chips.push(chip("Zoom: " + flame.zoomed.name, () => { state.zoom = []; }));
  byID("filters").replaceChildren(...chips);
  for (const { key } of measures) byID("total-" + key).replaceChildren(...measureTotal(key));
}

function measureTotal(key) {
  if (key === "peak" && !data.hasPeak) return [element("strong", {}, "–"), span("muted", "not in this profile")];
  const bytes = sum(key + "_space", filtered), objects = sum(key + "_objects", filtered);
  return [
    element("strong", {}, formatValue(key + "_space", bytes), span("error", formatError(bytes, sum(key + "_variance", filtered)))),
    span("muted", objects || !bytes ? (data.isDiff && objects > 0 ? "+" : "") + plural(objects, "object") : "objects not counted"),
  ];
}

function setSearch(text) {
  byID("search").value = text;
  state.search = new Search(text);
  flame.highlight(state.search);
  showTable();
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byID("theme").textContent = dark ? "Light theme" : "Dark theme";
  byID("theme").onclick = () => setTheme(!dark);
  flame.paint();
}

function showHeader() {
  if (data.program) document.title = data.program + " · allocprof";
  byID("program").textContent = data.program;
  byID("facts").append(...data.facts.map((fact) => element("li", {}, fact)));
  const notes = data.notes ?? [];
  if (data.isDiff) notes.push("Red grew and green shrank. Widths and shares are of both, added up.");
  for (const note of notes) byID("notes").append(element("li", {}, note));
  byID("lifetimes").hidden = !data.hasPeak;
  byID("error-key").hidden = !isSampled;
}

function addControls() {
  const choices = (...pairs) => pairs.map(([value, content]) => ({ value, content }));
  const change = (changes) => { Object.assign(state, changes); showAll(); };
  radios("measures", measures.map(({ key, title }) => ({
    value: key,
    content: [span("", title), element("span", { id: "total-" + key, style: "display: contents" })],
    disabled: key === "peak" && !data.hasPeak,
  })), state.measure, (measure) => change({ measure }));
  radios("units", choices(["space", "Bytes"], ["objects", "Objects"]), state.unit, (unit) => change({ unit }));
  radios("directions", choices(["root", "Callers first"], ["leaf", "Allocations first"]), "root", (top) => change({ leafFirst: top === "leaf", zoom: [] }));
  radios("groupings", Array.from(groupings.keys(), (title) => ({ value: title, content: title })), state.groupBy, (groupBy) => {
    state.groupBy = groupBy;
    showTable();
  });
  for (const key of labelKeys) byID("label-key").append(new Option(key, key));
  byID("label-key").onchange = ({ target }) => {
    groupings.set("Label", labelGrouping(target.value));
    showTable();
  };
  byID("search").oninput = ({ target }) => setSearch(target.value);
  document.onkeydown = (event) => {
    const inSearch = event.target === byID("search");
    if (event.key === "/" && !inSearch) {
      event.preventDefault();
      byID("search").focus();
      byID("search").select();
    } else if (event.key === "Escape") {
      setSearch("");
      if (inSearch) return;
      state.filters.clear();
      change({ zoom: [] });
    }
  };
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
showHeader();
addControls();
showAll();
