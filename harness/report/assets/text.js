// Shows a text by the layout that text_layout.py found for it. Users' text only ever becomes a text node.
"use strict";
const renderText = (() => {
  const TAGS = {
    heading: "p", quote: "blockquote", list: "ul", head: "tr", number: "span", language: "span", link: "span",
    turn: "div", role: "div", call: "div", result: "div",
  };
  const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
  const PREVIEW = 240;
  const DEEPEST = 12;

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

  /** JSON with a line for each value, and its strings unescaped. It goes by tokens, since parsing rounds long numbers. */
  function indented(json, depth = 0) {
    const tokens = json.match(JSON_TOKEN);
    const newline = () => `\n${"  ".repeat(Math.min(depth, DEEPEST))}`;
    return tokens.map((token, place) => {
      if (token === "{" || token === "[") return (depth += 1), token + ("}]".includes(tokens[place + 1]) ? "" : newline());
      if (token === "}" || token === "]") return (depth -= 1), ("{[".includes(tokens[place - 1]) ? "" : newline()) + token;
      if (token === ",") return token + newline();
      if (token === ":") return ": ";
      if (token[0] !== '"') return token;
      const text = JSON.parse(token).replace(/[\0-\x08\x0b-\x1f\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
      return tokens[place - 2] === '"arguments"' && parsed(text) ? indented(text, depth) : `"${text.replaceAll("\n", `${newline()}  `)}"`;
    }).join("");
  }

  /** A tool's call or result: its start on the summary line, and all of it inside. */
  function fold(node, kind) {
    const role = kind === "result" ? node.removeChild(node.firstChild).textContent : "";
    const source = node.textContent;
    const value = parsed(source);
    const whole = value ? indented(source) : source;
    const name = kind === "call" ? (value?.function ?? value)?.name : "";
    const title = role ? role.replace(/^\w+/, "$& result") : `Tool call${typeof name === "string" ? `: ${name}` : ""}`;
    const from = kind === "call" ? /"(?:arguments|input|args)": /.exec(whole) : null;
    const gist = (from ? valueAt(whole, from) : whole).replace(/\s+/g, " ").trim();
    const rest = gist.length > PREVIEW ? make("span", "more", `… ${(gist.length - PREVIEW).toLocaleString("en")} more characters`) : "";
    const summary = make("summary", "", make("b", "", title), " ", make("span", "gist", gist.slice(0, PREVIEW), rest));
    const details = make("details", kind, summary, make("pre", "", whole));
    details.classList.toggle("text-failed", /\berror\)$/.test(role));
    node.replaceWith(details);
  }

  /** In indented JSON, the value that follows a key. It ends at the first line that is indented less, or is the next key. */
  function valueAt(json, key) {
    const depth = Math.max(key.index - json.lastIndexOf("\n", key.index) - 1, 1);
    return json.slice(key.index + key[0].length).split(new RegExp(`,\\n {${depth}}"|\\n {0,${depth - 1}}[}\\]]`))[0];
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
