// Shows a text by the layout that text_layout.py found for it. Users' text only ever becomes a text node.
"use strict";
const renderText = (() => {
  const TAGS = {
    heading: "p", quote: "blockquote", list: "ul", head: "tr", number: "span", language: "span", link: "span",
    turn: "div", role: "div", call: "div", result: "div",
  };
  const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
  const PREVIEW = 240;
  const ONE_LINE = 64;
  const SHORTEST_CUT = 24;
  const DEEPEST = 12;
  const oneLine = (text) => text.replace(/\s+/g, " ").trim();

  function make(tag, kind, ...children) {
    const node = document.createElement(tag);
    if (kind) node.className = `text-${kind}`;
    node.append(...children);
    return node;
  }

  function parsed(text) {
    try {
      return /^\s*[{[]/.test(text) ? JSON.parse(text) : null;
    } catch {
      return null;
    }
  }

  /** The place of the token that ends the value which starts here, or -1 if that is over `longest` characters away. */
  function endOfValue(tokens, start, longest) {
    for (let place = start, depth = 0, length = 0; (length += tokens[place].length) <= longest; place += 1) {
      depth += "{[".includes(tokens[place]) - "}]".includes(tokens[place]);
      if (depth === 0) return place;
    }
    return -1;
  }

  /** JSON with a line for each value of a long list or object, and its strings unescaped. Parsing would round long numbers. */
  function indented(tokens, depth = 0) {
    const newline = () => `\n${"  ".repeat(Math.min(depth, DEEPEST))}`;
    let oneLineUntil = -1;
    return tokens.map((token, place) => {
      if ("{[".includes(token) && place > oneLineUntil) oneLineUntil = endOfValue(tokens, place, ONE_LINE);
      if (token === ":" || (token === "," && place < oneLineUntil)) return `${token} `;
      if (place > oneLineUntil) {
        depth += "{[".includes(token) - "}]".includes(token);
        if ("{[,".includes(token)) return token + newline();
        if ("}]".includes(token)) return newline() + token;
      }
      if (token[0] !== '"') return token;
      const text = JSON.parse(token).replace(/[\0-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
      return tokens[place - 2] === '"arguments"' && parsed(text) ? indented(text.match(JSON_TOKEN), depth) : `"${text.replaceAll("\n", `${newline()}  `)}"`;
    }).join("");
  }

  /** A tool's call or result: its start on the summary line, and all of it inside. */
  function fold(node, kind) {
    const role = kind === "result" ? node.removeChild(node.firstChild).textContent : "";
    const source = node.textContent;
    const value = parsed(source);
    const tokens = value ? source.match(JSON_TOKEN) : [];
    const whole = value ? indented(tokens) : source;
    const name = kind === "call" ? (value?.function ?? value)?.name : "";
    const title = role ? role.replace(/^\w+/, "$& result") : `Tool call${typeof name === "string" ? `: ${name}` : ""}`;
    const shown = (kind === "call" && argumentsOf(tokens)) || tokens;
    const line = oneLine(value ? indented(shown) : source);
    const gist = (line.length > PREVIEW && shown[0] === "{" ? abridged(shown) : line).slice(0, PREVIEW);
    const rest = line.length > gist.length ? make("span", "more", `… ${(line.length - gist.length).toLocaleString("en")} more characters`) : "";
    const summary = make("summary", "", make("b", "", title), " ", make("span", "gist", gist, rest));
    const details = make("details", kind, summary, make("pre", "", whole));
    details.classList.toggle("text-failed", /\berror\)$/.test(role));
    node.replaceWith(details);
  }

  /** A long object on one line, with its longest values cut, so that they do not hide the fields that follow them. */
  function abridged(tokens) {
    const fields = [];
    for (let place = 1, end; place < tokens.length - 1; place = end + 2) {
      end = endOfValue(tokens, place + 2, Infinity);
      fields.push([oneLine(indented(tokens.slice(place, place + 2))), oneLine(indented(tokens.slice(place + 2, end + 1)))]);
    }
    const cutTo = (room) => `{${fields.slice(0, PREVIEW).map(([key, value]) => `${key} ${value.length > room ? `${value.slice(0, room)}…` : value}`).join(", ")}}`;
    let room = PREVIEW;
    while (room > SHORTEST_CUT && cutTo(room).length > PREVIEW) room -= 4;
    return cutTo(room);
  }

  /** The tokens of the arguments in a line of JSON that holds one call, or else null. */
  function argumentsOf(tokens) {
    const keys = tokens.flatMap((token, place) => (/^"(arguments|input|args)"$/.test(token) && tokens[place + 1] === ":" ? [place] : []));
    const end = keys.length ? endOfValue(tokens, keys[0] + 2, Infinity) : -1;
    if (end < 0 || keys.at(-1) > end) return null;
    const own = tokens.slice(keys[0] + 2, end + 1);
    const encoded = own[0][0] === '"' ? JSON.parse(own[0]) : "";
    return parsed(encoded) ? encoded.match(JSON_TOKEN) : own;
  }

  function finish(node, kind) {
    if (kind === "call" || kind === "result") fold(node, kind);
    else if (kind === "turn") node.dataset.role = node.firstChild.textContent.toLowerCase();
    else if (kind === "head") for (const cell of node.children) cell.setAttribute("role", "columnheader");
    else if (kind === "table") {
      const scrolls = make("div", "scrolls");
      scrolls.tabIndex = 0;
      node.replaceWith(scrolls);
      scrolls.append(node);
    }
  }

  /** An element that shows the text: by its layout, or as it was written if it has none. */
  return (text, layout) => {
    const root = make("div", "rendered");
    if (!layout?.length) root.append(make("p", "", text));
    const bytes = new TextEncoder().encode(text);
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const open = [[root]];
    let at = 0;
    for (const step of layout ?? []) {
      if (typeof step === "string") {
        open.push([open.at(-1)[0].appendChild(make(TAGS[step] ?? step, step in TAGS ? step : "")), step]);
      } else if (step === 0) {
        finish(...open.pop());
      } else {
        if (step > 0) open.at(-1)[0].append(decoder.decode(bytes.subarray(at, at + step)));
        at += Math.abs(step);
      }
    }
    return root;
  };
})();
