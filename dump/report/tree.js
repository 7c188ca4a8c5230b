// The call tree behind the flame graph. A node finds its children only when it
// is wide enough to draw, so the millions of frames under a pixel cost nothing.

class CallNode {
  constructor(view, parent, symbol, entries) {
    this.view = view; // {value, leafFirst}
    this.parent = parent;
    this.row = parent ? parent.row + 1 : 0;
    this.symbol = symbol;
    this.entries = entries;
    this.weight = weight(view.value, entries);
    this.total = data.isDiff ? sum(view.value, entries) : this.weight;
    this.expanded = null;
  }

  get name() {
    return this.parent ? symbols[this.symbol] : "all";
  }

  // children are largest first.
  get children() {
    if (this.expanded) return this.expanded;
    const bySymbol = new Map();
    let lastSymbol = -1, members;
    for (const entry of this.entries) {
      const symbol = symbolAt(entry, this.row, this.view.leafFirst);
      if (symbol < 0) continue;
      if (symbol !== lastSymbol) {
        lastSymbol = symbol;
        members = bySymbol.get(symbol);
        if (!members) bySymbol.set(symbol, members = []);
      }
      members.push(entry);
    }
    this.expanded = Array.from(bySymbol, ([symbol, entries]) => new CallNode(this.view, this, symbol, entries));
    return this.expanded.sort((a, b) => b.weight - a.weight || a.symbol - b.symbol);
  }

  // path lists the symbols from below the root down to this node.
  get path() {
    const path = [];
    for (let node = this; node.parent; node = node.parent) path.push(node.symbol);
    return path.reverse();
  }

  // follow goes as far down a path as this tree has it.
  follow(path) {
    let node = this;
    for (const symbol of path) {
      const next = node.children.find((child) => child.symbol === symbol);
      if (!next) break;
      node = next;
    }
    return node;
  }
}

function callTree(entries, value, leafFirst) {
  const values = figure(value);
  return new CallNode({ value, leafFirst }, null, -1, entries.filter((entry) => values[entry] !== 0));
}

// onPath returns the entries whose paths start with these symbols.
function onPath(entries, path, leafFirst) {
  return entries.filter((entry) => path.every((symbol, row) => symbolAt(entry, row, leafFirst) === symbol));
}
