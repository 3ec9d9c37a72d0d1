// The file that the page saves and loads: a sheet as CSV, without the texts. corpus/tables/saves.py reads it too.
const PAGE = "sheet_page";
const EDIT = "sheet_edit";
const SETTLED = "settled_label";
/** On a re-check, a blind label that is not yet settled waits in this column, where a run does not take it for an answer. */
const UNSETTLED = "sheet_unsettled";
const BLIND = "blind: ";

class RefusedFile extends Error {}

/** A cell of CSV. As in data_files.py, what a spreadsheet would run as a formula gets a leading apostrophe. */
function csvCell(text) {
  const safe = /^(?=\s*[=+\-@]|[\t\r])(?![+-]?\d+(?:\.\d+)?$)/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function savedText(answers) {
  const first = sheet.columns.includes("criterion") ? 2 : 1;
  const line = (fixed, own, last) => `${[...fixed.slice(0, first), ...own, ...fixed.slice(first), ...last].map(csvCell).join(",")}\r\n`;
  const settling = (cell) => (sheet.reveal ? [cell] : []);
  const header = line(sheet.columns, ["label", ...settling(SETTLED), "rater", "note", "time", "seconds"], [...settling(UNSETTLED), PAGE, EDIT]);
  const lines = answers.rows.map(({ label, settled, note, time, seconds, edit }, row) => {
    const timing = label ? [time, seconds ? Math.max(seconds, 0.1).toFixed(1) : ""] : ["", ""];
    const isUnsettled = sheet.reveal && label && !settled;
    const own = [isUnsettled ? "" : label, ...settling(settled), answers.rater, note, ...timing];
    return line(sheet.cells[row], own, [...settling(isUnsettled ? BLIND + label : ""), sheet.id, edit ? `t${edit}` : ""]);
  });
  return `\ufeff${header}${lines.join("")}`;
}

/** The text of a file in any of the encodings in which spreadsheets save CSV. */
function decoded(bytes) {
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  try {
    return new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

/** The rows of a saved file as objects, by column. The delimiter is whatever stands beside our own column's name. */
function csvRecords(text) {
  const columnKey = (name) => nameKey(name).replaceAll(" ", "_");
  const beside = /sheet[_ ]page"?([,;\t])|([,;\t])"?sheet[_ ]page/i.exec(text);
  if (!beside) throw new RefusedFile("It is not a CSV file that a labelling page saved. If it is a workbook, save it as CSV first.");
  const delimiter = beside[1] ?? beside[2];
  const cell = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${delimiter}\\r\\n]*))(${delimiter}|\\r\\n?|\\n|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? bare).replace(/^'(?=\s*[=+\-@])/, "").trim());
    if (end !== delimiter) rows.push([]);
  }
  const top = rows.findIndex((cells) => cells.map(columnKey).includes(PAGE));
  const header = (rows[top] ?? []).map(columnKey);
  const lost = ["item", "label", "rater", PAGE, EDIT].filter((name) => !header.includes(name));
  if (lost.length) throw new RefusedFile(`It has lost the column ${lost.join(", ")}.`);
  const records = rows.slice(top + 1).map((cells) => Object.fromEntries(header.map((name, place) => [name, cells[place] ?? ""])));
  // What a spreadsheet's user adds, such as a total or a second header, is no row of the sheet.
  return records.filter((record) => record.item && (record[PAGE] || record.label) && columnKey(record[PAGE]) !== PAGE);
}

/** A saved file's rater, and its answers by row. A file that cannot be taken whole is refused. */
function readSaved(bytes, expectedRater) {
  const records = csvRecords(decoded(bytes));
  if (!records.length) throw new RefusedFile("It has no rows.");
  if (records.some((record) => record[PAGE] !== sheet.id)) throw new RefusedFile("It was saved from another labelling page. Open that page to load it.");
  const rater = expectedRater || records[0].rater;
  const other = records.find((record) => nameKey(record.rater) !== nameKey(rater));
  if (other) throw new RefusedFile(`It holds the answers of “${other.rater}”, and you are labelling as “${rater}”.`);
  if (!rater) throw new RefusedFile("It names no rater.");
  const rowOf = new Map(sheet.cells.map(([item], row) => [`${nameKey(questionOf(row).name)}\n${item}`, row]));
  const entries = records.map((record) => {
    const row = rowOf.get(`${nameKey(record.criterion ?? "")}\n${record.item}`);
    if (row === undefined) throw new RefusedFile(`This page has no item “${record.item}”.`);
    const [label, settled] = [record.label || (record[UNSETTLED] ?? "").slice(BLIND.length), record[SETTLED] ?? ""].map((cell) => knownLabel(cell, row));
    const seconds = Number((record.seconds ?? "").replace(",", ".")) || 0;
    const edit = Number(record[EDIT].slice(1)) || 0;
    // A spreadsheet may have rewritten the time, in an order of day and month that cannot be told.
    const time = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(record.time) ? record.time : edit ? new Date(edit).toISOString() : "";
    return [row, { label, settled, note: record.note ?? "", time, seconds, edit }];
  });
  return { rater, entries };
}

function knownLabel(cell, row) {
  const number = (text) => Number(text.replace(",", "."));
  const labels = questionOf(row).choices.map(({ label }) => label);
  const found = cell && (labels.find((label) => nameKey(label) === nameKey(cell)) ?? labels.find((label) => number(label) === number(cell)));
  if (found === undefined) throw new RefusedFile(`It has the label “${cell}”, which is none of ${labels.join(", ")}.`);
  return found;
}

/** Take a file's answers, except where the browser has newer ones, and say what was done. */
function merge(answers, entries) {
  const tally = { added: 0, replaced: 0, kept: 0 };
  for (const [row, theirs] of entries) {
    const ours = answers.rows[row];
    const differs = ["label", "settled", "note"].some((name) => theirs[name] !== ours[name].trim());
    const isFrozen = sheet.reveal && ours.label && theirs.label !== ours.label;
    if (!differs) {
      if (theirs.edit >= ours.edit) answers.put(row, { edit: theirs.edit, saved: theirs.edit });
    } else if (theirs.edit < ours.edit || isFrozen) {
      tally.kept += 1;
      if (theirs.edit >= ours.edit) answers.put(row, { edit: theirs.edit + 1 });
    } else {
      tally[ours.label ? "replaced" : "added"] += 1;
      // A row that differs at the same time of change was edited in a spreadsheet. It must outrank the unedited file.
      answers.put(row, { ...theirs, edit: Math.max(theirs.edit, ours.edit + 1), saved: theirs.edit });
    }
  }
  return [
    `Loaded ${counted(tally.added, "new answer")}.`,
    tally.replaced ? `Replaced ${counted(tally.replaced, "older answer")} with the file's.` : "",
    tally.kept ? `Kept this browser's ${counted(tally.kept, sheet.reveal ? "answer" : "newer answer")}.` : "",
  ].filter(Boolean).join(" ");
}
