// What the chat cannot leave to the kernel, because the next key press may come before its answer.
// With the focus anywhere but in the box, Lab takes what is typed for shortcuts that edit cells.
if (!window.lgChat) {
  window.lgChat = true;
  const listen = (type, handle) => window.addEventListener(type, handle, true);
  const boxOf = (target) => target.closest?.(".lg-live")?.querySelector(".lg-box input");
  let inUse; // the box of the chat that was clicked last, until the reader leaves it

  listen("pointerdown", ({ target }) => (inUse = boxOf(target)));
  listen("click", ({ target }) => target.matches?.("button") && boxOf(target)?.focus());
  listen("keydown", (event) => {
    const { key, target } = event;
    if (target === boxOf(target) && key === "Enter") {
      // The widget would report Enter before it reports the text.
      target.dispatchEvent(new Event("change", { bubbles: true }));
    }
    if (key === "Escape" || (key === "Enter" && event.shiftKey)) inUse = null;
    // A click on anything but a control leaves the focus on the cell around the chat.
    const box = boxOf(target) ?? (inUse && target.contains(inUse) ? inUse : null);
    if (box && target !== box && /^\S$/.test(key) && !event.ctrlKey && !event.metaKey) {
      event.stopPropagation();
      box.focus();
    }
  });
}
