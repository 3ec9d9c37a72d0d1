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

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll(":is(.alerts details, .further, .citation):not([open])");
  closed.forEach((one) => (one.open = true));
  addEventListener("afterprint", () => closed.forEach((one) => (one.open = false)), { once: true });
});
