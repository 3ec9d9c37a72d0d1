// Where the browser forbids the clipboard, the paragraph is left selected, ready for the keyboard.
for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", async () => {
    const paragraph = button.previousElementSibling;
    getSelection().selectAllChildren(paragraph);
    try {
      await navigator.clipboard.writeText(paragraph.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: now press copy";
    }
  });
}

// Where a table is too broad, each row becomes a block whose cells carry their headings.
for (const table of document.querySelectorAll("[data-breadth]")) {
  const headings = [...table.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.label = headings[cell.cellIndex];
  table.className = table.dataset.breadth;
}

// A link to a folded answer opens it.
function unfold() {
  for (let node = document.querySelector(":target"); node; node = node.parentElement) {
    if (node.tagName === "DETAILS") node.open = true;
  }
}
addEventListener("hashchange", unfold);
addEventListener("load", unfold);

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll(":is(.alerts details, .further, .citation, .skipped):not([open])");
  closed.forEach((one) => (one.open = true));
  addEventListener("afterprint", () => closed.forEach((one) => (one.open = false)), { once: true });
});
