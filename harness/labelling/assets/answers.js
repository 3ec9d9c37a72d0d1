// The sheet that page.py wrote, and one rater's answers to it, kept in the browser as they are given.
"use strict";
const sheet = JSON.parse(document.getElementById("data").textContent);
Object.assign(sheet, JSON.parse(new TextDecoder().decode(Uint8Array.from(atob(sheet.hidden), (byte) => byte.charCodeAt(0)))));

const nameKey = (name) => name.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
const questionOf = (row) => sheet.questions[sheet.questionOfRow[row]];
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** This page's entries in one of the browser's stores, which may be forbidden or full. All local files may share it. */
class Store {
  failed = false;

  constructor(kind) {
    this.kind = kind;
  }

  static key = (...parts) => JSON.stringify(["harness label", sheet.id, ...parts]);

  get(...parts) {
    try {
      return JSON.parse(window[this.kind].getItem(Store.key(...parts)));
    } catch {
      return null;
    }
  }

  set(value, ...parts) {
    try {
      window[this.kind].setItem(Store.key(...parts), JSON.stringify(value));
    } catch {
      this.failed = true;
    }
  }
}

const lasting = new Store("localStorage");
const thisTab = new Store("sessionStorage");

/** One rater's answers. Each row is stored by itself, so that two tabs cannot overwrite each other's work. */
class Answers {
  /** `edit` is when the row last changed, and `saved` is what `edit` was when it last went into a file. */
  static BLANK = Object.freeze({ label: "", settled: "", note: "", time: "", seconds: 0, edit: 0, saved: 0 });

  constructor(rater) {
    this.rater = rater;
    this.key = nameKey(rater);
    this.rows = sheet.cells.map((_, row) => this.stored(row));
  }

  stored(row) {
    return lasting.get(this.key, row) ?? Answers.BLANK;
  }

  put(row, fields) {
    this.rows[row] = { ...this.rows[row], ...fields };
    lasting.set(this.rows[row], this.key, row);
  }

  /** Change a row. It is then newer than any saved version of it, even if the clock was set back. */
  change(row, fields) {
    this.put(row, { ...fields, edit: Math.max(Date.now(), this.rows[row].edit + 1) });
  }

  /** On a re-check, whether all of a screen's blind labels are in. From then on they cannot be changed. */
  isRevealed = (screen) => Boolean(sheet.reveal) && screen.rows.every((row) => this.rows[row].label);
  final = (row) => this.rows[row][sheet.reveal ? "settled" : "label"];
  isDone = (screen) => screen.rows.every(this.final);
  done = () => sheet.screens.filter(this.isDone).length;
  unsaved = () => this.rows.filter((answer) => answer.edit !== answer.saved).length;

  /** The first screen after this one that is not done, or else -1. */
  nextOpen(after = -1) {
    return sheet.screens.findIndex((screen, place) => place > after && !this.isDone(screen));
  }

  /** The seconds that the rest will take at the pace of the last twenty items, or null while too few are timed. */
  secondsLeft() {
    const times = sheet.screens.filter(this.isDone).map((screen) => this.rows[screen.rows[0]].seconds).filter(Boolean).slice(-20);
    if (times.length < 3) return null;
    return (times.reduce((sum, seconds) => sum + seconds) / times.length) * (sheet.screens.length - this.done());
  }
}

/** Times an item. Time in another tab does not count, and a pause without any input counts up to a limit. */
class Stopwatch {
  static LONGEST_PAUSE = 180;
  seconds = 0;
  since = null;

  tick(running = this.since !== null) {
    if (this.since !== null) this.seconds += Math.min((performance.now() - this.since) / 1000, Stopwatch.LONGEST_PAUSE);
    this.since = running ? performance.now() : null;
  }

  /** The seconds since it was last read. */
  take() {
    this.tick();
    const { seconds } = this;
    this.seconds = 0;
    return seconds;
  }
}
