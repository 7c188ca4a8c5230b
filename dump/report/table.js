// The sortable table. Figures are added up a column at a time as they are
// needed, and only the rows on show become elements.

const firstRows = 25, moreRows = 200;

// Totals adds up the figures of some entries for each name of a grouping.
class Totals {
  constructor(grouping, entries) {
    Object.assign(this, { grouping, entries, columns: new Map() });
  }

  flat(name) {
    if (!figures.has(name)) return null;
    return this.column(name, (totals) => {
      const values = figure(name), of = this.grouping.of;
      for (const entry of this.entries) totals[of[entry]] += values[entry];
    });
  }

  // cumulative counts an entry once for each function in its stack, however often it recurs.
  cumulative(name) {
    return this.column("cum " + name, (totals) => {
      const values = figure(name), lastEntry = new Int32Array(totals.length).fill(-1);
      for (const entry of this.entries) {
        for (let at = stacks.start[entry]; at < stacks.start[entry + 1]; at++) {
          const fn = stacks.functions[at];
          if (lastEntry[fn] !== entry) totals[fn] += values[entry];
          lastEntry[fn] = entry;
        }
      }
    });
  }

  column(key, fill) {
    if (!this.columns.has(key)) {
      this.columns.set(key, new Float64Array(this.grouping.names.length));
      fill(this.columns.get(key));
    }
    return this.columns.get(key);
  }

  of(row) {
    return (name) => this.flat(name)?.[row] ?? 0;
  }
}

const byStack = { names: Array.from(functions.of, (fn) => functions.names[fn]), of: allEntries };

class Table {
  constructor() {
    this.table = byID("table");
    byID("more").onclick = () => this.addRows(moreRows);
  }

  // show takes a view of {title, grouping, entries, measure, unit, whole, search, onPick}.
  show(view) {
    const { grouping, entries, measure, search } = view;
    const keepsOrder = this.view?.measure === measure;
    this.view = view;
    this.totals = new Totals(grouping, entries);
    this.columns = this.makeColumns();
    if (!keepsOrder || !this.columns.some(({ key }) => key === this.order.key)) this.order = { key: measure, descending: true };

    const present = new Uint8Array(grouping.names.length);
    for (const entry of entries) {
      present[grouping.of[entry]] = 1;
      if (grouping !== functions) continue;
      for (let at = stacks.start[entry]; at < stacks.start[entry + 1]; at++) present[stacks.functions[at]] = 1;
    }
    this.rows = Array.from(present.keys()).filter((row) => present[row]);
    // Every caller of a match is present too, and would bury it.
    if (grouping === functions && this.rows.some((fn) => search.symbols[fn])) this.rows = this.rows.filter((fn) => search.symbols[fn]);

    this.table.tHead.replaceChildren(element("tr", {}, this.columns.map((column) =>
      element("th", { scope: "col", className: column.key === "name" ? "name" : "" },
        element("button", { type: "button", name: column.key, title: column.hint ?? "", onclick: () => this.sortBy(column) }, column.title)))));
    this.sort();
  }

  // A column has a key, a title, cell(row), and rank(row) to sort by.
  makeColumns() {
    const { title, grouping, measure, unit, whole } = this.view, totals = this.totals;
    const flat = (name) => (row) => totals.flat(name)?.[row] ?? 0;
    const change = (of) => (row) => Math.abs(of(row));
    const cell = (...content) => element("td", {}, ...content);
    const columns = [{ key: "name", title, rank: (row) => grouping.names[row], cell: (row) => this.nameCell(row) }];
    for (const { key, title } of measures) {
      if (key === "peak" ? !data.hasPeak : key === "free" && measure !== key) continue;
      const value = `${key}_${unit}`, amount = flat(value), variance = varianceOf(value);
      columns.push({
        key, title, rank: change(amount),
        cell: (row) => cell(amount(row) ? formatValue(value, amount(row)) : span("muted", "0"),
          figures.has(variance) && span("error", formatError(amount(row), flat(variance)(row)))),
      });
    }
    const value = `${measure}_${unit}`, shown = flat(value), name = measures.find(({ key }) => key === measure).title;
    columns.push({
      key: "share", title: name + " %", rank: change(shown),
      cell: (row) => element("td", { className: "share", style: `background-size: ${100 * Math.abs(shown(row)) / (whole || 1)}% 100%` }, formatShare(shown(row), whole)),
    });
    if (grouping === functions) {
      const cumulative = totals.cumulative(value);
      columns.push({
        key: "cum", title: "With callees", hint: `${name}, in the function and in all that it calls`,
        rank: (row) => Math.abs(cumulative[row]), cell: (row) => cell(formatValue(value, cumulative[row])),
      });
    }
    if (isSampled) {
      columns.push({ key: "samples", title: "Samples", rank: flat("samples"), cell: (row) => cell(formatCount(flat("samples")(row))) });
    }
    if (data.hasPeak) {
      const age = (row) => meanAge(totals.of(row));
      columns.push({
        key: "age", title: "Mean age", hint: "Collections that the freed objects survived",
        rank: (row) => (age(row) >= 0 ? age(row) : -1), cell: (row) => cell(age(row) >= 0 ? age(row).toFixed(1) : span("muted", "–")),
      }, {
        key: "lifetimes", title: "Lifetimes", hint: "Sorts by the objects that died in their first collection",
        rank: flat("age_0"), cell: (row) => cell(ageBar(totals.of(row))),
      });
    }
    return columns;
  }

  sortBy({ key }) {
    this.order = { key, descending: key === this.order.key ? !this.order.descending : key !== "name" };
    this.sort();
  }

  sort() {
    const { key, descending } = this.order, sign = descending ? -1 : 1;
    const column = this.columns.find((column) => column.key === key);
    const ranks = new Array(this.view.grouping.names.length).fill(column.key === "name" ? "" : 0);
    for (const row of this.rows) ranks[row] = column.rank(row);
    const ties = this.view.grouping === functions ? this.totals.cumulative(`${this.view.measure}_${this.view.unit}`) : this.totals.flat("alloc_space") ?? zeros;
    this.rows.sort((a, b) => (ranks[a] < ranks[b] ? -sign : ranks[a] > ranks[b] ? sign : ties[b] - ties[a] || a - b));
    this.columns.forEach((each, i) => {
      this.table.tHead.rows[0].cells[i].ariaSort = each !== column ? null : descending ? "descending" : "ascending";
    });
    this.table.tBodies[0].replaceChildren();
    this.shown = 0;
    this.addRows(firstRows);
  }

  addRows(count) {
    const rows = this.rows.slice(this.shown, this.shown + count);
    this.table.tBodies[0].append(...rows.map((row) => element("tr", {}, this.columns.map(({ cell }) => cell(row)))));
    this.shown += rows.length;
    byID("more").hidden = this.shown === this.rows.length;
    byID("row-count").textContent = (this.shown < this.rows.length ? formatCount(this.shown) + " of " : "") + plural(this.rows.length, "row");
  }

  nameCell(row) {
    const { grouping, onPick } = this.view, name = grouping.names[row];
    const button = element("button", { type: "button", className: "code", title: name }, name);
    const cell = (...more) => element("td", { className: "name" }, element("div", {}, button, ...more));
    if (grouping !== byStack) {
      button.onclick = () => onPick(row);
      return cell();
    }
    button.ariaExpanded = "false";
    button.onclick = () => this.toggleDetails(button, row);
    const place = data.framePlace[stacks.frames[stacks.start[row + 1] - 1]];
    return cell(span("muted code", place.slice(place.lastIndexOf("/") + 1)), entryFacts(row).map(([, text]) => span("badge", text)));
  }

  toggleDetails(button, entry) {
    const opens = button.ariaExpanded === "false", row = button.closest("tr");
    button.ariaExpanded = String(opens);
    if (!opens) return row.nextSibling.remove();
    const frames = Array.from(stacks.frames.subarray(stacks.start[entry], stacks.start[entry + 1])).reverse();
    row.after(element("tr", { className: "details" }, element("td", { colSpan: this.columns.length },
      entryFacts(entry).map(([kind, text]) => element("div", {}, span("muted", kind + ": "), text)),
      element("ol", { className: "code" }, frames.map((frame) =>
        element("li", {}, functions.names[data.frameFunction[frame]], span("muted", data.framePlace[frame])))),
      data.hasPeak && ageHistogram(this.totals.of(entry)))));
  }
}

// entryFacts returns what sets an entry apart besides its stack, as [kind, text].
function entryFacts(entry) {
  const name = ({ names, of }) => names[of[entry]];
  const labels = Array.from(labelsOfSet[labelSets.of[entry]], ([key, value]) => ["Label", `${key}=${value}`]);
  return [["Type", name(types)], ["Tag", name(tags)], ...labels, ["Memory", name(memory)]]
    .filter(([kind, text]) => (kind === "Memory" ? text === "off-heap" : !isPlaceholder(text)));
}
