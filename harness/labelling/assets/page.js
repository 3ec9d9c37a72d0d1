// What the keys and buttons do, and which view is shown.
const VIEWS = ["welcome", "work", "overview"];
const state = { view: "welcome", place: 0, row: 0, plain: false, unfolded: false, savedAs: "", readyAt: 0 };
/** For how many milliseconds a screen that an answer has opened takes no answer. */
const DOUBLE_PRESS = 350;
const isPaired = sheet.fields.some(({ name }) => name === "response_b");
const stopwatch = new Stopwatch();
/** The answers of the rater at work, and of any others who used this tab. */
let answers = null;
const sessions = new Map();
/** For each answer that can be undone: its screen, its row, and the fields as they were. */
let undoable = [];
let toastTimer;

const currentScreen = () => sheet.screens[state.place];
/** The field that a label key sets now. */
const answeredField = () => (answers.isRevealed(currentScreen()) ? "settled" : "label");
const firstOpenRow = () => currentScreen().rows.find((row) => !answers.rows[row][answeredField()]);
const commandButtons = (name) => document.querySelectorAll(`[data-command=${name}]`);

function say(text, visibly = true) {
  byId("spoken").textContent = text;
  if (!visibly) return;
  Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), 6000);
}

function showView(view) {
  // Time counts for an item that is still open, so that a look back at another loses none of it.
  if (state.view === "work" && !answers.isDone(currentScreen())) addTime();
  state.view = view;
  for (const name of VIEWS) byId(name).hidden = name !== view;
  byId("bar").hidden = !answers;
  byId("problem").hidden = true;
  stopwatch.take();
  stopwatch.tick(view === "work");
  scrollTo(0, 0);
}

/** Add the time since the last reading to all rows of the screen, since each of its answers needs the item read. */
function addTime() {
  const seconds = Math.max(...currentScreen().rows.map((row) => answers.rows[row].seconds)) + stopwatch.take();
  for (const row of currentScreen().rows) answers.put(row, { seconds });
}

function drawBar() {
  byId("no-storage").hidden = !lasting.failed;
  if (!answers) return;
  const [done, total, unsaved, left] = [answers.done(), sheet.screens.length, answers.unsaved(), answers.secondsLeft()];
  byId("place").textContent = state.view === "work" ? `Item ${state.place + 1} of ${total}` : `${done} of ${total} done`;
  byId("left").textContent = [answers.rater, left && `${duration(left)} left`].filter(Boolean).join(" · ");
  Object.assign(byId("progress"), { max: total, value: done });
  byId("unsaved").replaceChildren(...(unsaved ? [` (${unsaved}`, Object.assign(make("span"), { className: "wordy", textContent: " unsaved" }), ")"] : []));
  byId("save").classList.toggle("due", unsaved > 0);
  for (const node of commandButtons("undo")) node.disabled = !undoable.length;
  document.title = `${done}/${total} · ${sheet.name}`;
}

function drawItem() {
  const revealed = answers.isRevealed(currentScreen()) ? currentScreen().rows : [];
  byId("item").replaceChildren(...itemView(state.place, state.plain), ...revealed.map((row) => revealView(row, answers.rows[row], state.plain)));
  commandButtons("plain")[0].setAttribute("aria-pressed", state.plain);
  drawFolds(false);
}

/** Tool calls stay unfolded from item to item. What repeats the item before is folded again on each. */
function drawFolds(withRepeats) {
  const folds = byId("item").querySelectorAll(".text-call, .text-result, .repeated");
  for (const fold of folds) fold.open = state.unfolded && (withRepeats || !fold.matches(".repeated"));
  commandButtons("unfold")[0].hidden = !folds.length;
  commandButtons("unfold")[0].setAttribute("aria-pressed", state.unfolded);
}

function drawQuestions() {
  const hadFocus = byId("questions").contains(document.activeElement);
  const field = answeredField();
  byId("questions").replaceChildren(...currentScreen().rows.map((row) => questionView(row, {
    chosen: answers.rows[row][field],
    note: answers.rows[row].note,
    active: row === state.row,
    settling: field === "settled",
    onChoose: (label) => choose(row, label),
    onActivate: () => activate(row),
  })));
  byId("panel").classList.toggle("settling", field === "settled");
  const placeholder = `Your note on ${questionOf(state.row).name || "this item"}. Enter closes it.`;
  Object.assign(byId("note"), { placeholder, value: answers.rows[state.row].note, hidden: !answers.rows[state.row].note });
  const active = byId("questions").querySelector(".active");
  byId("questions").scrollTop = active.offsetTop - byId("questions").offsetTop - 60 * (active !== active.parentNode.firstChild);
  if (hadFocus) Object.assign(active, { tabIndex: -1 }).focus({ preventScroll: true });
  commandButtons("back")[0].disabled = state.place === 0;
  drawBar();
}

const firstResponse = () => byId("item").querySelector(".answer");
const isResponseBelow = () => firstResponse()?.getBoundingClientRect().top > byId("bar").offsetHeight + pageHeight() + 40;

/** Say that there is more to read. Until the response is in sight, an earlier turn could be taken for it. */
function drawMoreBelow() {
  if (state.view !== "work") return;
  const isBelow = isResponseBelow();
  byId("more").hidden = !isBelow && document.documentElement.scrollHeight - scrollY - innerHeight < 48;
  byId("more").classList.toggle("to-response", isBelow);
  byId("more").replaceChildren(printedKey(isBelow ? "r" : ""), isBelow ? `↓ The ${isPaired ? "responses to compare are" : "response to label is"} below` : "↓ More");
}

function activate(row) {
  state.row = row;
  drawQuestions();
}

/** Show an item, or the overview where there is none at this place. */
function openItem(place, row) {
  if (!sheet.screens[place]) return openOverview();
  showView("work");
  state.place = place;
  thisTab.set(place, "place", answers.key);
  drawItem();
  activate(row ?? firstOpenRow() ?? currentScreen().rows[0]);
  byId("place").focus({ preventScroll: true });
  drawMoreBelow();
}

function openOverview() {
  showView("overview");
  thisTab.set(null, "place", answers.key);
  drawOverview();
  byId("place").focus({ preventScroll: true });
}

function drawOverview() {
  const open = answers.nextOpen();
  const toSave = answers.unsaved() > 0;
  byId("outcome").textContent = open < 0 ? "That was the last one. Thank you." : `${counted(sheet.screens.length - answers.done(), "item")} to go`;
  if (toSave) byId("to-do").textContent = "Save the file, and send it to the person who sent you this page.";
  else if (!answers.done()) byId("to-do").textContent = "Your answers will be listed here.";
  else byId("to-do").textContent = `Your answers are saved${state.savedAs && ` as ${state.savedAs}, among your downloads`}. Send the newest file to the person who sent you this page.`;
  byId("save-here").classList.toggle("primary", toSave);
  byId("resume").hidden = open < 0;
  byId("resume").replaceChildren(printedKey("→"), `Go on with item ${open + 1}`);
  byId("list").replaceChildren(...listView(answers, openItem));
  drawBar();
}

function openWelcome() {
  showView("welcome");
  const returning = sheet.rater ? [] : (lasting.get("raters") ?? []).filter((name) => !answers || nameKey(name) !== answers.key);
  const known = answers?.rater ?? (sheet.rater || sheet.proposedRater);
  byId("task").textContent = `${counted(sheet.screens.length, "item")} to ${sheet.reveal ? "look at again" : "label"}${sheet.rater && `, for ${sheet.rater}`}`;
  byId("returning").replaceChildren(...returning.map((name) =>
    button("", () => start(name), `Go on as ${name} (${answersOf(name).done()} done)`)));
  byId("naming").hidden = Boolean(sheet.rater);
  byId("name").value = known;
  byId("begin").textContent = known && answersOf(known).done() ? "Go on" : "Start";
  (byId("returning").firstChild && !known ? byId("returning").firstChild : byId(known ? "begin" : "name")).focus({ preventScroll: true });
  drawBar();
}

function answersOf(name) {
  if (!sessions.has(nameKey(name))) sessions.set(nameKey(name), new Answers(name));
  return sessions.get(nameKey(name));
}

/** Start or go on as this rater, with their answers alone. */
function start(name) {
  const raters = lasting.get("raters") ?? [];
  const known = raters.find((one) => nameKey(one) === nameKey(name));
  if (!known) lasting.set([...raters, name], "raters");
  if (answers?.key !== nameKey(name)) {
    answers = answersOf(known ?? name);
    undoable = [];
    state.savedAs = byId("last").textContent = "";
  }
  thisTab.set(answers.rater, "rater");
  openItem(thisTab.get("place", answers.key) ?? answers.nextOpen());
}

function choose(row, label) {
  const { rows } = currentScreen();
  const field = answeredField();
  const isCorrection = answers.isDone(currentScreen());
  addTime();
  undoable.push({ place: state.place, row, fields: { [field]: answers.rows[row][field], time: answers.rows[row].time } });
  answers.change(row, { [field]: label, time: new Date().toISOString() });
  let told = `Item ${state.place + 1}${questionOf(row).name && `, ${questionOf(row).name}`}: ${label}`;
  const reveals = field !== answeredField();
  if (reveals) reveal(row);
  if (reveals && answers.isDone(currentScreen())) told += ", and all agree";
  byId("last").textContent = told;
  const next = firstOpenRow() ?? (isCorrection ? rows[rows.indexOf(row) + 1] : undefined);
  say(next === undefined ? told : `${told}. ${reveals ? "Now settle" : "Next"}: ${questionOf(next).text}`, false);
  if (next === undefined) openItem(answers.nextOpen(state.place));
  else openQuestion(next, reveals);
  if (next === undefined || reveals) state.readyAt = performance.now() + DOUBLE_PRESS;
}

/** Go on to another question about the same item. */
function openQuestion(next, reveals) {
  const { rows } = currentScreen();
  if (reveals) drawItem();
  activate(next);
  if (answeredField() === "settled") {
    const shown = Object.assign(byId("item").querySelectorAll(".reveal")[rows.indexOf(next)], { tabIndex: -1 });
    shown.scrollIntoView();
    shown.focus({ preventScroll: true });
  }
}

/** Freeze the screen's blind labels, and settle at once those on which all agree. */
function reveal(lastRow) {
  undoable = undoable.filter(({ place }) => place !== state.place);
  for (const row of currentScreen().rows) {
    const { label } = answers.rows[row];
    const verdicts = sheet.reveal[row].judge_verdict.split("\n");
    const agreed = sheet.reveal[row].earlier_label === label && verdicts.every((line) => line === label || line.endsWith(`: ${label}`));
    if (agreed) answers.change(row, { settled: label });
  }
  if (answers.isDone(currentScreen())) undoable.push({ place: state.place, row: lastRow, fields: { settled: "" } });
  // Undo would now be meant for the blind label, and must not take back the item before instead.
  else undoable = [];
}

function undo() {
  if (!undoable.length) return say(sheet.reveal ? "A first label is kept as it was given. Settle on another instead." : "There is nothing to undo. Go back to change an answer.");
  const { place, row, fields } = undoable.pop();
  if ("label" in fields && answers.isRevealed(sheet.screens[place])) return undo();
  answers.change(row, fields);
  openItem(place, row);
  const kept = `your first label, ${answers.rows[row].label}, stays`;
  byId("last").textContent = `Item ${place + 1}: ${"settled" in fields ? `${kept}. Settle it again` : "undone"}`;
  say(byId("last").textContent, false);
}

function save() {
  state.savedAs = `${sheet.savedPrefix}${answers.rater.replace(/[^\p{L}\p{N}_]+/gu, "-")}.csv`;
  const href = URL.createObjectURL(new Blob([savedText(answers)], { type: "text/csv" }));
  Object.assign(make("a"), { href, download: state.savedAs }).click();
  answers.rows.forEach(({ edit, saved }, row) => edit === saved || answers.put(row, { saved: edit }));
  if (state.view === "overview") drawOverview();
  drawBar();
  say(`Saved as ${state.savedAs}, among your downloads.`);
}

async function load(file) {
  try {
    const typed = state.view === "welcome" ? byId("name").value.trim() : answers.rater;
    const { rater, entries } = readSaved(new Uint8Array(await file.arrayBuffer()), sheet.rater || typed);
    if (answers) showView("welcome");
    const told = merge(answersOf(rater), entries);
    undoable = [];
    thisTab.set(null, "place", nameKey(rater));
    start(rater);
    say(told);
  } catch (error) {
    Object.assign(byId("problem"), { textContent: `${file.name} was not loaded. ${error.message}`, hidden: false });
    scrollTo(0, 0);
    if (!(error instanceof RefusedFile)) throw error;
  }
}

function stepQuestion(step) {
  const { rows } = currentScreen();
  activate(rows.at((rows.indexOf(state.row) + step) % rows.length));
  say(questionOf(state.row).text, false);
}

const COMMANDS = {
  back: () => state.place > 0 && openItem(state.place - 1),
  next() {
    if (!answers.isDone(currentScreen())) say(`Item ${state.place + 1} is still open. Please come back to it: gaps weaken the result.`);
    openItem(state.place + 1);
  },
  nextQuestion: () => stepQuestion(1),
  previousQuestion: () => stepQuestion(-1),
  note: () => Object.assign(byId("note"), { hidden: false }).focus({ preventScroll: true }),
  plain() {
    state.plain = !state.plain;
    drawItem();
  },
  unfold() {
    state.unfolded = !state.unfolded;
    drawFolds(true);
  },
  scroll: () => (isResponseBelow() ? COMMANDS.response() : scrollBy(0, pageHeight())),
  response() {
    const prompt = firstResponse()?.previousElementSibling;
    (prompt?.offsetHeight < pageHeight() / 3 ? prompt : firstResponse())?.scrollIntoView();
  },
  list: () => (state.view === "overview" ? openItem(state.place) : openOverview()),
  help: () => (state.view === "welcome" ? start(answers.rater) : openWelcome()),
  resume: () => openItem(answers.nextOpen()),
  return: () => openItem(state.place),
  load: () => byId("file").click(),
  undo,
  save,
};
const EVERYWHERE = { l: "list", h: "help", "?": "help", s: "save" };
const KEYS = {
  welcome: { ...EVERYWHERE, escape: "help" },
  overview: { ...EVERYWHERE, u: "undo", arrowleft: "return", escape: "return", arrowright: "resume" },
  work: { ...EVERYWHERE, u: "undo", arrowleft: "back", arrowright: "next", j: "nextQuestion", k: "previousQuestion", n: "note", p: "plain", o: "unfold", r: "response" },
};

/** How far Space scrolls: the height that the bar and the answers leave free, less two lines. */
function pageHeight() {
  const panel = byId("panel").getBoundingClientRect();
  const isDocked = panel.width > innerWidth * 0.7;
  return Math.max((isDocked ? panel.top : innerHeight) - byId("bar").offsetHeight - 90, 80);
}

/** The key by its character or, in a layout without Latin letters or plain digits, by its place on the keyboard. */
function keyOf(event) {
  const key = event.key.toLowerCase();
  if (/^Digit/.test(event.code) && !event.shiftKey) return event.code.at(-1);
  return /^Key/.test(event.code) && key > "~" ? event.code.at(-1).toLowerCase() : key;
}

addEventListener("keydown", (event) => {
  if (!answers || event.altKey || event.isComposing || !event.key) return;
  const key = keyOf(event);
  const isTyping = event.target.matches("input, textarea");
  let action;
  if (event.ctrlKey || event.metaKey) {
    action = { s: save, z: isTyping || event.shiftKey || state.view === "welcome" ? null : undo }[key];
  } else if (event.target === byId("note")) {
    if (key === "escape" || (key === "enter" && !event.shiftKey)) action = () => byId("place").focus({ preventScroll: true });
  } else if (!isTyping && !(key.startsWith("arrow") && (event.shiftKey || event.target.matches(".text-scrolls")))) {
    const choice = state.view === "work" && questionOf(state.row).choices.find((one) => one.key === key);
    // A key that is held down, or pressed twice, must not answer a screen that nobody has read.
    if (choice) action = () => event.repeat || event.timeStamp < state.readyAt || choose(state.row, choice.label);
    else if (key === " " && state.view === "work" && !event.target.matches("button, summary")) action = () => scrollBy(0, pageHeight() * (event.shiftKey ? -1 : 1));
    else if (!event.repeat || key.startsWith("arrow")) action = COMMANDS[KEYS[state.view][key]];
  }
  if (!action) return;
  event.preventDefault();
  action();
});

addEventListener("click", (event) => {
  const node = event.target.closest("[data-command]");
  if (node) COMMANDS[node.dataset.command]();
  // After a click with the mouse, Space should scroll, and not press the same thing again.
  if (event.detail && document.activeElement.matches("#work button, #work summary, #bar button")) byId("place").focus({ preventScroll: true });
});
// The second click of a double click would label the next item unseen.
byId("questions").addEventListener("click", (event) => event.timeStamp < state.readyAt && event.stopPropagation(), true);

byId("start").addEventListener("submit", (event) => {
  event.preventDefault();
  const name = sheet.rater || byId("name").value.replace(/\s+/g, " ").trim();
  if (name) return start(name);
  say("Please give your name, so that your answers are kept apart from others'.");
  byId("name").focus();
});
byId("note").addEventListener("input", () => {
  answers.change(state.row, { note: byId("note").value });
  drawBar();
});
byId("file").addEventListener("change", async () => {
  if (byId("file").files.length) await load(byId("file").files[0]);
  byId("file").value = "";
});
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  load(event.dataTransfer.files[0]);
});

for (const input of ["keydown", "pointerdown", "pointermove", "scroll"]) addEventListener(input, () => stopwatch.tick(), { capture: true, passive: true });
document.addEventListener("visibilitychange", () => {
  if (document.hidden && state.view === "work" && !answers.isDone(currentScreen())) addTime();
  stopwatch.tick(!document.hidden && state.view === "work");
});
addEventListener("scroll", drawMoreBelow, { passive: true });
addEventListener("resize", drawMoreBelow);
new ResizeObserver(drawMoreBelow).observe(byId("work"));
addEventListener("beforeunload", (event) => {
  if (answers?.unsaved() || (lasting.failed && [...sessions.values()].some((one) => one.unsaved()))) event.preventDefault();
});
// The same page in another tab has changed a row.
addEventListener("storage", ({ key, newValue }) => {
  if (!newValue || !key.startsWith(Store.key().slice(0, -1))) return;
  const [, , rater, row] = JSON.parse(key);
  if (row === undefined || !sessions.has(rater)) return;
  sessions.get(rater).rows[row] = JSON.parse(newValue);
  if (state.view === "overview") drawOverview();
  if (state.view !== "work" || !currentScreen().rows.includes(row)) return drawBar();
  if (sheet.reveal) drawItem();
  drawQuestions();
});

lasting.set(true, "opened");
byId("unstarted").remove();
byId("guide").append(...guideView());
byId("work").classList.toggle("paired", isPaired);
byId("work").classList.toggle("several", sheet.questions.length > 1);
// Only a reload goes on without asking: whoever opens the file anew may be someone else.
if (thisTab.get("rater") && performance.getEntriesByType("navigation")[0]?.type === "reload") start(thisTab.get("rater"));
else openWelcome();
