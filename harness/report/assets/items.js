// The item browser. Users' text only ever becomes a text node. items.py writes the data.
"use strict";
document.querySelectorAll(".audit").forEach((audit) => {
  // Where a report holds several criteria, each one's ids start with its name.
  const scope = audit.id.replace(/top$/, "");
  const byId = (id) => document.getElementById(scope + id);
  if (!byId("item-data")) return; // A final run shows no item.
  const HERE = `#${scope}items`;
  const { about, texts, layouts, items } = JSON.parse(byId("item-data").textContent);
  const PAGE = 10;
  // The lists of misses. Under one of these filters, items are open, and come in the order that misses.py gave them.
  // The first holds all of them.
  const LISTS = about.lists.map(([name]) => name);
  const FLAGS = {
    ...Object.fromEntries(about.lists),
    split: "Pools split", clear: "Missed, raters agree", contested: "Missed, raters split",
    order: "Order flipped", format: `${about.format} flipped`, unusable: "Unusable reply",
  };
  const FIELDS = {
    history: "Earlier turns", history_a: "Earlier turns, with A", history_b: "Earlier turns, with B",
    prompt: "Prompt", response: "Response", response_a: "Response A", response_b: "Response B",
  };
  const ORDERS = about.paired
    ? { ab: "A shown first", ba: "B shown first", combined: "Both orders" }
    : { ab: "Options in order", ba: "Options reversed", combined: "Both orders" };
  const CONTROLS = [...byId("items").querySelectorAll("[name]")];
  const chosen = (name) => byId(`item-${name}`).value;
  const state = { filter: "all", open: new Set(), shown: 0, matches: [], query: "" };
  const headlines = about.runs.map((run, index) => ({ ...run, index })).filter((run) => run.headline);
  const real = headlines.filter((run) => about.judges.includes(run.name));

  function make(tag, className, ...children) {
    const node = document.createElement(tag);
    if (className) node.className = className;
    node.append(...children);
    return node;
  }

  function scrolling(node) {
    node.tabIndex = 0;
    return node;
  }

  const label = (index) => about.labels[index] ?? "none";
  const field = (item, name) => texts[item.fields?.[about.fields.indexOf(name)]] ?? "";

  const flat = (text) => text.replace(/\s+/g, " ").trim();
  const folded = [];
  const searchable = (index) => (folded[index] ??= flat(texts[index]).toLowerCase());

  /** The item's entries in one list of misses: those of the chosen judge, or of any. */
  function missesIn(item, flag) {
    const list = LISTS.indexOf(flag);
    return item.misses.filter((miss) => miss.lists.includes(list) && ["", about.judges[miss.judge]].includes(chosen("judge")));
  }

  function has(item, flag) {
    if (LISTS.includes(flag)) return missesIn(item, flag).length > 0;
    if (flag === "all") return true;
    if (flag === "split") return item.split === 1;
    return chosen("judge") ? item[flag].includes(about.judges.indexOf(chosen("judge"))) : item[flag].length > 0;
  }

  /** The test of an item that the menus ask for. */
  function menus() {
    const [given, verdict] = ["label", "verdict"].map((name) => about.labels.indexOf(chosen(name)));
    const pools = about.pools.flatMap((pool, index) => (["", pool.name].includes(chosen("pool")) ? [index] : []));
    const runs = chosen("judge") ? headlines.filter((run) => run.name === chosen("judge")) : real;
    const gave = chosen("majority") ? (item, pool) => item.said[pool] === given : (item, pool) => item.ratings[pool][0].includes(given);
    const [, column, value] = chosen("slice").match(/^(.*?)=(.*)$/s) ?? [];
    return (item) =>
      (!column || field(item, column) === value) &&
      pools.some((pool) => (given < 0 ? !chosen("pool") || item.ratings[pool][0].length : gave(item, pool))) &&
      (verdict < 0 || runs.some((run) => item.verdicts[run.index] === verdict));
  }

  /** The item with this id first, then those whose id or text begins so, then the rest that hold the words. */
  function search(words) {
    if (!words) return items.filter((item) => !item.outside);
    const ranks = [[], [], []];
    for (const item of items) {
      const own = [item.id.toLowerCase(), ...(item.fields ?? []).map(searchable)];
      if ([own[0], `item ${own[0]}`].includes(words)) ranks[0].push(item);
      else if (item.outside) continue;
      else if (own.some((text) => text.startsWith(words))) ranks[1].push(item);
      else if (own.some((text) => text.includes(words))) ranks[2].push(item);
    }
    return ranks.flat();
  }

  function heading(item) {
    const people = (pool, index) => {
      const labels = item.ratings[index][0];
      const most = item.said[index] < 0 ? "no majority" : label(item.said[index]);
      return labels.length ? [[about.pools.length > 1 ? pool.name : "people", most]] : [];
    };
    const judged = item.outside ? [] : real.map((run) => [run.judge, label(item.verdicts[run.index])]);
    const said = [...about.pools.flatMap(people), ...judged].map(([who, what]) => make("span", "", make("bdi", "", who), " ", make("b", "", what)));
    const tags = Object.keys(FLAGS).filter((flag) => !LISTS.includes(flag) && has(item, flag)).map((flag) => make("span", "tag", FLAGS[flag]));
    const lastStep = (text) => text.replace(/^(?:Assistant|Reasoning): .*\n\nAssistant: /s, "");
    const [title, answer] = ["prompt", "response"].map((name) => flat(lastStep(field(item, name)).slice(0, 1000))).filter(Boolean)
      .map((text) => (text.length > 140 ? `${text.slice(0, 140)}…` : text));
    const second = answer ? make("bdi", "answered", answer) : "";
    const id = title ? make("bdi", "id", item.id) : "";
    return make("summary", "", make("bdi", "", title ?? `Item ${item.id}`), second, make("span", "said", ...said, ...tags, id));
  }

  function missHeading(item, misses) {
    const others = [...new Set(misses.flatMap((miss) => miss.lists))].filter((list) => list > 0 && LISTS[list] !== state.filter);
    const tags = others.map((list) => make("span", "tag", FLAGS[LISTS[list]]));
    if (misses.some((miss) => miss.pasted)) tags.push(make("span", "tag", "Already in the prompt"));
    return make("summary", "", "Item ", make("bdi", "id", item.id), ...tags);
  }

  /** Each judge's verdict and explanation, beside the raters' labels and notes. */
  function sideBySide(item, misses) {
    const quote = (text, absent) => (text ? scrolling(make("div", "words", text)) : make("p", "small", item.fields ? absent : ""));
    const judges = misses.flatMap((miss) => {
      const run = real.find((each) => each.name === about.judges[miss.judge]);
      const sure = miss.confidence ? make("small", "", ` (${miss.confidence} sure)`) : "";
      return [
        make("h4", "", make("bdi", "", run.judge), " says ", make("b", "", label(item.verdicts[run.index])), sure),
        miss.pasted ? make("p", "small", "Its prompt holds this item, so this answer is from a version that did not.") : "",
        quote(texts[item.why?.[item.misses.indexOf(miss)]], "It gave no explanation."),
      ];
    });
    const given = item.ratings[about.graded][0];
    const times = (one) => given.filter((each) => each === one).length;
    const tally = [...new Set(given)].sort((a, b) => times(b) - times(a) || a - b).flatMap((one, place) => [
      place ? ", " : "", make("b", "", label(one)), given.length > 1 ? make("small", "", ` (${times(one)} of ${given.length})`) : "",
    ]);
    const pool = about.pools.length > 1 ? make("bdi", "", `${about.pools[about.graded].name}`) : "";
    const written = (item.notes ?? []).map((note) => texts[note]).join("\n\n");
    const raters = [make("h4", "", "The ", pool, given.length > 1 ? " raters say " : " rater says ", ...tally), quote(written, "No note.")];
    return make("div", "texts sides", make("div", "by-judge", ...judges), make("div", "by-raters", ...raters));
  }

  function passages(item) {
    if (!item.fields) return make("p", "small", "This item's texts and raw replies were left out to keep the file small.");
    const known = Object.keys(FIELDS).filter((name) => about.fields.includes(name));
    const boxes = [];
    const blocks = known.filter((name) => field(item, name) || name.startsWith("response")).map((name) => {
      const model = name.startsWith("response") ? field(item, name.replace("response", "model")) : "";
      const index = item.fields[about.fields.indexOf(name)];
      const text = scrolling(make("div", "text", texts[index] ? renderText(texts[index], layouts[index]) : make("em", "", "(empty)")));
      if (layouts[index]) boxes.push([text, index]);
      return make("div", /_[ab]$/.test(name) ? "" : "whole", make("h4", "", FIELDS[name], model && ", by ", make("bdi", "", model)), text);
    });
    const plain = Object.assign(make("input"), { type: "checkbox" });
    plain.addEventListener("change", () => {
      for (const [box, index] of boxes) box.replaceChildren(renderText(texts[index], plain.checked ? [] : layouts[index]));
    });
    return make("div", "texts", ...blocks, boxes.length ? make("label", "small whole", plain, " Plain text") : "");
  }

  function attributes(item) {
    const names = about.fields.filter((name, index) => !Object.hasOwn(FIELDS, name) && field(item, name) && !item.inNotes?.includes(index));
    const facts = names.flatMap((name) => [" · ", make("bdi", "", name), ": ", make("bdi", "", field(item, name).slice(0, 300))]);
    return make("p", "small", "Item ", make("bdi", "", item.id), ...facts);
  }

  function table(header, rows) {
    const row = (tag, cells) => make("tr", "", ...cells.map((cell, column) => {
      const node = make(tag, "", ...[cell].flat());
      node.dataset.label = header[column];
      return node;
    }));
    const body = make("tbody", "", ...rows.map((cells) => row("td", cells)));
    return scrolling(make("div", "scrolls", make("table", header.length > 4 ? "broad" : "", make("thead", "", row("th", header)), body)));
  }

  function ratings(item) {
    const firstColumn = about.pools.length > 1 ? 0 : 1;
    const rows = about.pools.flatMap((pool, index) => {
      const [labels, raters] = item.ratings[index];
      return [...new Set(labels)].sort((a, b) => a - b).map((given) => {
        const who = raters.filter((_, place) => labels[place] === given);
        const names = who.filter((rater) => rater >= 0).flatMap((rater, place) => [place ? ", " : "", make("bdi", "", pool.raters[rater])]);
        return [pool.name, make("b", "", label(given)), String(who.length), make("span", "raters", ...names)].slice(firstColumn);
      });
    });
    if (!rows.length) return [];
    return [make("h4", "", "Ratings"), table(["Pool", "Label", "Ratings", about.named ? "Raters" : ""].slice(firstColumn), rows)];
  }

  function notes(item) {
    return (item.notes ?? []).map((note) => make("p", "small note", texts[note]));
  }

  function answer(item, call) {
    const reply = texts[item.replies?.[call.column]];
    const again = call.repeat ? `rerun ${call.repeat}: ` : "";
    return make("div", "", again, make("bdi", "", about.outcomes[item.calls[call.column]]), reply ? make("code", "reply", reply) : "");
  }

  function verdicts(item) {
    const made = (run) => run.calls.filter((call) => item.calls[call.column] >= 0);
    const orders = Object.keys(ORDERS).filter((order) => about.runs.some((run) => made(run).some((call) => call.order === order)));
    const rows = about.runs.flatMap((run, index) => {
      const cells = orders.map((order) => made(run).filter((call) => call.order === order).map((call) => answer(item, call)));
      return made(run).length ? [[run.judge, run.condition, make("b", "", label(item.verdicts[index])), ...cells]] : [];
    });
    if (!rows.length) return [];
    const note = "A and B always mean the item's responses A and B. In a raw reply, they mean the first and the second shown.";
    const grid = table(["Judge", "Condition", "Verdict", ...orders.map((order) => (orders.join() === "ab" && !about.paired ? "Reply" : ORDERS[order]))], rows);
    return [make("h4", "", "Verdicts"), grid, about.paired ? make("p", "small", note) : ""];
  }

  function entry(item) {
    const misses = missesIn(item, state.filter);
    if (misses.length) {
      const rest = make("details", "rest", make("summary", "small", "Attributes, all ratings and raw replies"), attributes(item), ...ratings(item), ...verdicts(item));
      const card = make("details", "item miss", missHeading(item, misses), make("div", "body", passages(item), sideBySide(item, misses), rest));
      card.open = true;
      return card;
    }
    const details = make("details", "item", heading(item));
    const fill = () => details.append(make("div", "body", attributes(item), passages(item), ...ratings(item), ...notes(item), ...verdicts(item)));
    details.open = state.open.has(item.id);
    if (details.open) fill();
    else details.addEventListener("toggle", fill, { once: true });
    details.firstChild.addEventListener("click", () => {
      state.open[details.open ? "delete" : "add"](item.id);
      remember();
    });
    return details;
  }

  function showMore(number = PAGE) {
    const added = state.matches.slice(state.shown, state.shown + number).map(entry);
    byId("item-list").append(...added);
    state.shown += added.length;
    byId("item-more").hidden = state.shown === state.matches.length;
    const [shown, total] = [state.shown, state.matches.length].map((each) => each.toLocaleString("en"));
    const within = chosen("slice") ? [" in ", make("bdi", "", chosen("slice"))] : [];
    byId("item-count").replaceChildren(state.shown ? `Showing ${shown} of ${total}` : "No item matches", ...within, ".");
    return added;
  }

  function refresh(shown = PAGE) {
    const found = search(flat(chosen("search")).toLowerCase().replace(/ ?…$/, "")).filter(menus());
    for (const button of byId("item-filters").children) {
      const flag = button.dataset.filter;
      const number = found.filter((item) => has(item, flag)).length.toLocaleString("en");
      button.replaceChildren(make("bdi", "", FLAGS[flag] ?? "All"), ` (${number})`);
      button.setAttribute("aria-pressed", flag === state.filter);
    }
    state.matches = found.filter((item) => has(item, state.filter));
    const run = chosen("label") && headlines.find((each) => each.name === chosen("judge"));
    const hit = (item) => Number(label(item.verdicts[run.index]) === chosen("label"));
    if (run) state.matches.sort((a, b) => hit(a) - hit(b)); // The judge's misses first.
    const rank = (item) => Math.min(...missesIn(item, state.filter).map((miss) => miss.rank));
    if (LISTS.includes(state.filter)) state.matches.sort((a, b) => rank(a) - rank(b));
    // A link to one item does not say how far down the list it is, so that item comes first.
    const visible = new Set(state.matches.slice(0, shown));
    const wanted = items.filter((item) => state.open.has(item.id));
    const linked = wanted.filter((item) => !visible.has(item));
    state.matches = [...linked, ...state.matches.filter((item) => !linked.includes(item))];
    state.shown = 0;
    byId("item-list").replaceChildren();
    showMore(shown);
    for (const id of state.open) {
      if (!wanted.some((item) => item.id === id)) byId("item-count").prepend(`This report does not hold the item “${id}”. `);
    }
    byId("item-clear").hidden = state.filter === "all" && !CONTROLS.some((control) => control.value);
  }

  /** Keep the list's state with this entry of the browser's history, and in the address while that points here. */
  function save(address = location.hash) {
    history.replaceState({ ...history.state, [HERE]: state.query }, "", address || undefined);
  }

  // links.py writes the same names.
  function remember() {
    const parts = [
      ...CONTROLS.map((control) => [control.name, control.value]),
      ["only", state.filter === "all" ? "" : state.filter],
      ["shown", state.shown > PAGE ? state.shown : ""],
      ...[...state.open].map((id) => ["item", id]),
    ];
    state.query = String(new URLSearchParams(parts.filter(([, value]) => value)));
    save(`${HERE}${state.query && "?"}${state.query}`);
  }

  function change(filter = state.filter) {
    state.filter = filter;
    state.open.clear();
    refresh();
    remember();
  }

  function restore(text) {
    const query = new URLSearchParams((state.query = text));
    for (const control of CONTROLS) {
      control.value = query.get(control.name) ?? "";
      if (control.selectedIndex < 0) control.value = "";
    }
    state.filter = Object.hasOwn(FLAGS, query.get("only")) ? query.get("only") : "all";
    state.open = new Set(query.getAll("item"));
    refresh(Math.max(Number(query.get("shown")) || 0, PAGE));
  }

  /** Show what the address asks for or, failing that, what was on show when this entry of the history was left. */
  function follow(clicked = false) {
    const asked = location.hash.startsWith(`${HERE}?`);
    const visited = history.state?.[HERE];
    const query = asked ? location.hash.slice(HERE.length + 1) : visited ?? state.query;
    if (query !== state.query || !byId("item-count").textContent) restore(query);
    save(location.hash === HERE && query ? `${HERE}?${query}` : location.hash);
    if (!asked) return;
    const last = state.matches.findIndex((item) => item.id === [...state.open].pop());
    const open = byId("item-list").children[last]?.firstChild;
    if (!open && visited !== undefined && !clicked) return; // The browser goes back to where the reader was.
    (open ?? byId(LISTS.includes(state.filter) ? "item-filters" : "items")).scrollIntoView();
    (open ?? byId("item-count")).focus({ preventScroll: true });
  }

  /** A menu with nothing to choose gives way to a word. A link may still set it. */
  function offer(name, any, values, alone = values[0]) {
    const menu = byId(`item-${name}`);
    menu.append(new Option(any, ""), ...values.map((value) => new Option(value, value)));
    menu.hidden = values.length < 2;
    if (menu.hidden) menu.before(make("bdi", "", alone ?? ""));
  }

  const onlyOnce = about.pools.length === 1 && items.every((item) => item.ratings[0][0].length < 2);
  byId("item-majority").hidden = onlyOnce;
  offer("pool", "Any pool", about.pools.map((pool) => pool.name), onlyOnce ? "People say" : "The item");
  offer("judge", "Any judge", headlines.map((run) => run.name));
  offer("label", "any label", about.labels);
  offer("verdict", "anything", about.labels);
  byId("item-judged").hidden = !headlines.length;
  for (const flag of ["all", ...Object.keys(FLAGS)].filter((flag) => items.some((item) => has(item, flag)))) {
    const button = make("button");
    button.type = "button";
    button.dataset.filter = flag;
    button.addEventListener("click", () => change(flag));
    byId("item-filters").append(button);
  }
  for (const control of CONTROLS) control.addEventListener("input", () => change());
  byId("item-clear").addEventListener("click", () => {
    for (const control of CONTROLS) control.value = "";
    change("all");
    byId("item-search").focus();
  });
  byId("item-more").addEventListener("click", () => {
    showMore()[0].firstChild.focus();
    remember();
  });
  addEventListener("hashchange", () => follow());
  // A link to the present address changes nothing, and so raises no event of its own.
  addEventListener("click", (event) => event.target.closest("a")?.getAttribute("href") === location.hash && follow(true));
  follow();
});
