"use strict";

/** Light up all that shares the element's `data-<key>`. Names mean something only in one trace. */
function light(element, key, state) {
  const wasLit = element?.classList.contains(state);
  document.querySelectorAll(`.${state}`).forEach((lit) => lit.classList.remove(state));
  if (!element || wasLit) return;
  for (const other of element.closest(".scope").querySelectorAll(`[data-${key}]`)) {
    other.classList.toggle(state, other.dataset[key] === element.dataset[key]);
  }
}

function choose(target) {
  const object = target.closest("[data-object]");
  if (object) light(object, "object", "lit");
  else light(target.closest("[data-call]"), "call", "chosen");
}

function openLinkedCard() {
  const card = document.getElementById(location.hash.slice(1));
  if (card) card.open = true;
}

document.addEventListener("click", (event) => choose(event.target));
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter") choose(event.target);
  if (event.key === "Escape") light(null, "object", "lit");
});
window.addEventListener("hashchange", openLinkedCard);
openLinkedCard();
