// Builds the parts of the page from the sheet and the answers. Users' text only ever becomes a text node.
const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function button(className, onClick, ...children) {
  const node = Object.assign(make("button", className, ...children), { type: "button" });
  node.addEventListener("click", onClick);
  return node;
}

function printedKey(name) {
  if (!name) return "";
  const node = make("kbd", "", name.toUpperCase());
  node.setAttribute("aria-hidden", true);
  return node;
}

/** A text of this length is folded where it repeats the item before, so that what is new stays in sight. */
const LONG_REPEAT = 160;
const sameAsBefore = () => make("span", "again", "same as in the item before");
const systemTurn = (text) => text.querySelector(':scope > [data-role="system"], :scope > [data-role="developer"]');

/** Fold a conversation's system message, if the text at `before` has the same. */
function foldRepeatedSystem(text, before) {
  const turn = systemTurn(text);
  if (!turn || before === undefined || turn.textContent.length < LONG_REPEAT) return;
  if (turn.textContent !== systemTurn(renderText(sheet.texts[before], sheet.layouts[before]))?.textContent) return;
  const [role, ...message] = turn.childNodes;
  turn.replaceChildren(make("details", "repeated", make("summary", "text-role", role.textContent, sameAsBefore()), ...message));
}

/** An item's texts. A pair's two sides stand next to each other, even if one is empty. */
function itemView(place, plain) {
  const { texts } = sheet.screens[place];
  const hasText = (name) => sheet.texts[texts[sheet.fields.findIndex((field) => field.name === name)]];
  return sheet.fields.flatMap(({ name, title, answer }, column) => {
    const index = texts[column];
    const side = /^(?:history|response)_([ab])$/.exec(name)?.[1];
    if (!sheet.texts[index] && !answer && !(side && (hasText("history_a") || hasText("history_b")))) return [];
    const text = sheet.texts[index].trim() ? renderText(sheet.texts[index], plain ? [] : sheet.layouts[index]) : make("p", "muted", "(empty)");
    const className = `field ${side ? `side side-${side}` : ""} ${answer ? "answer" : ""} ${plain ? "plain" : ""}`;
    if (answer) return [make("section", className, make("h2", "", title), text)];
    const before = sheet.screens[place - 1]?.texts[column];
    const isRepeat = before === index && sheet.texts[index].length >= LONG_REPEAT && !plain;
    const field = make("details", className, make("summary", "", make("h2", "", title), isRepeat ? sameAsBefore() : ""), text);
    field.open = true;
    if (isRepeat) field.classList.add("repeated");
    else foldRepeatedSystem(text, before);
    return [field];
  });
}

/** On a re-check, the blind label beside the earlier one and the judge's case. */
function revealView(row, answer, plain) {
  const { earlier_label: earlier, judge_verdict: verdict, judge_explanation: explanation, layout } = sheet.reveal[row];
  const said = [["You, just now", answer.label], ["Earlier label", earlier], ["The judge", verdict || "no verdict"]];
  return make(
    "section",
    "field reveal",
    make("h2", "", "A second look", questionOf(row).name && `: ${questionOf(row).name}`),
    make("dl", "", ...said.map(([who, label]) => make("div", "", make("dt", "", who), make("dd", "", label)))),
    explanation ? renderText(explanation, plain ? [] : layout) : make("p", "muted", "The judge gave no explanation."),
  );
}

/** One row's question with a button for each label. Only the active question's keys work, so only they are printed. */
function questionView(row, { chosen, active, settling, note, onChoose, onActivate }) {
  const { name, text, choices } = questionOf(row);
  const buttons = choices.map(({ label, meaning, key, aside }) => {
    const isOwnKey = label.toLowerCase() === key;
    const words = make("span", "", make("b", isOwnKey ? "own-key" : "", label), meaning && " ", meaning && make("small", "", meaning));
    const node = button(aside ? "choice aside" : "choice", () => onChoose(label), printedKey(isOwnKey ? "" : key), words);
    node.setAttribute("aria-pressed", label === chosen);
    if (key && active) node.setAttribute("aria-keyshortcuts", key);
    return node;
  });
  const title = name && button("criterion", onActivate, name);
  const asked = make("h2", "", title, name && " ", make("span", "asked", settling ? `Settle: ${text}` : text));
  asked.dataset.chosen = chosen;
  asked.id = `question-${row}`;
  if (name) asked.addEventListener("click", ({ target }) => target === title || onActivate());
  const explained = choices.some(({ meaning, label }) => meaning || label.length > 12);
  const group = make("div", `question ${active ? "active" : ""} ${chosen ? "answered" : ""}`, asked, make("div", `choices ${explained ? "explained" : ""}`, ...buttons));
  if (note && !active) group.append(make("p", "muted", `Note: ${note}`));
  group.dataset.row = row;
  group.setAttribute("role", "group");
  group.setAttribute("aria-labelledby", asked.id);
  return group;
}

/** The questions, and what their labels mean, for the first screen. */
function guideView() {
  return sheet.questions.map(({ name, text, choices }) => {
    const entries = choices.map(({ label, meaning, key, aside }) =>
      make("li", "", label.toLowerCase() === key ? "" : printedKey(key), make("b", label.toLowerCase() === key ? "own-key" : "", label), " ", make("span", "muted", aside ? "only if you cannot judge the item" : meaning)));
    return make("section", "field", make("h2", "", name && make("span", "criterion", name), name && " ", text), make("ul", "", ...entries));
  });
}

/** A line for each item up to the furthest that was answered. Those beyond stay unseen, so that none is picked by its look. */
function listView(answers, onOpen) {
  const reached = sheet.screens.findLastIndex((screen) => screen.rows.some((row) => answers.rows[row].label || answers.rows[row].note));
  const column = Math.max(sheet.fields.findIndex(({ name }) => name === "prompt"), 0);
  return sheet.screens.slice(0, reached + 1).map((screen, place) => {
    const start = (sheet.texts[screen.texts[column]] ?? "").slice(0, 160);
    const labels = screen.rows.map((row) => answers.final(row) || "not answered").join(" · ");
    const notes = screen.rows.map((row) => answers.rows[row].note).filter(Boolean).join(" · ");
    const parts = [make("span", "muted", `${place + 1}`), make("bdi", "start", start), make("b", "", labels), notes && make("small", "", notes)];
    return make("li", "", button(answers.isDone(screen) ? "" : "open", () => onOpen(place), ...parts));
  });
}

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 1) return "under a minute";
  return minutes < 90 ? `about ${minutes} min` : `about ${Math.round(minutes / 30) / 2} hours`;
}
