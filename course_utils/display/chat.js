// What the chat cannot leave to the kernel, because the next key press may come before its answer.
if (!window.lgChat) {
  window.lgChat = true;
  const boxOf = (target) => target.closest?.(".lg-live")?.querySelector(".lg-box input");

  // With the focus anywhere else, Lab takes what is typed for shortcuts that edit cells.
  for (const type of ["pointerup", "click", "change"]) {
    document.addEventListener(type, ({ target }) => {
      const inList = target.matches?.("select, option");
      const selectingText = !target.matches?.("button") && !getSelection().isCollapsed;
      if (type === "change" ? inList : !inList && !selectingText) {
        boxOf(target)?.focus({ preventScroll: true });
      }
    });
  }

  // The widget reports Enter before it reports the text.
  document.addEventListener("keydown", ({ key, target }) => {
    if (key === "Enter" && target === boxOf(target)) {
      target.dispatchEvent(new Event("change", { bubbles: true }));
    }
  }, true);
}
