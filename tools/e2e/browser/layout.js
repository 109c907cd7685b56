smallestTarget => {
  const faults = new Set();
  const hidden = element => !element.checkVisibility() || element.closest(".unseen, .skip, svg") ||
    element.closest("thead")?.getBoundingClientRect().width <= 1;
  document.querySelectorAll("details").forEach(details => details.open = true);
  if (document.documentElement.scrollWidth > document.documentElement.clientWidth) faults.add("the page scrolls sideways");

  // A no-break space joins an amount into one word. Longer words are ids, which must break.
  const longestWord = 24;
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let text; text = texts.nextNode();) {
    const parent = text.parentElement;
    if (hidden(parent) || parent.closest("pre, code, option, .scrolls")) continue;
    const box = (parent.closest(".card") ?? document.body).getBoundingClientRect();
    for (const word of text.data.matchAll(/[^ \n\-]+/g)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const pieces = [...range.getClientRects()];
      if (word[0].length <= longestWord && new Set(pieces.map(piece => Math.round(piece.top))).size > 1) faults.add(`broken: ${word[0]}`);
      if (pieces.some(piece => piece.right > box.right || piece.left < box.left)) faults.add(`outside its box: ${word[0]}`);
    }
  }

  for (const control of document.querySelectorAll("a, button, select, summary, input:not([type=hidden])")) {
    // A row's link and a tick's label extend the target.
    const {width, height} = (control.closest(".name")?.closest("tr") ?? control.closest(".tick") ?? control).getBoundingClientRect();
    if (!hidden(control) && Math.min(width, height) < smallestTarget - 0.5) {
      faults.add(`too small to tap, ${Math.round(width)} by ${Math.round(height)}: ${control.textContent.trim() || control.name}`);
    }
  }
  return [...faults].join("\n");
}
