"use strict";
// Shows one target of each model at a time, and follows links between findings and nodes.

function selectTarget(model, id) {
  if (model.dataset.selected === id) return;
  model.dataset.selected = id;
  for (const part of model.querySelectorAll("[data-target]")) part.classList.toggle("off", part.dataset.target !== id);
  for (const tab of model.querySelectorAll("[data-tab]")) tab.setAttribute("aria-current", tab.dataset.tab === id);
  showFirstMark(model);
}

function showFirstMark(model) {
  const node = model.open && model.querySelector(".canvas g:not(.off) > a.node");
  if (node) centre(node);
}

function centre(node) {
  const canvas = node.closest(".canvas");
  const frame = canvas.getBoundingClientRect();
  const box = node.getBoundingClientRect();
  const across = box.left < frame.left || box.right > frame.right ? box.left - frame.left - (frame.width - box.width) / 2 : 0;
  canvas.scrollBy(across, box.top - frame.top - frame.height / 3);
}

function reveal(id) {
  const element = document.getElementById(id);
  const model = element && element.closest(".model");
  if (!model) return;
  model.open = true;
  const panel = element.closest(".panel");
  if (panel) selectTarget(model, panel.id);
  for (const old of document.querySelectorAll(".current")) old.classList.remove("current");
  element.classList.add("current");
  if (element.matches(".node")) {
    centre(element);
    element.scrollIntoView({ block: "nearest" });
  } else if (element === panel) {
    model.querySelector("nav").scrollIntoView({ block: "nearest" });
  } else {
    element.scrollIntoView({ block: element === model ? "start" : "nearest" });
  }
}

document.documentElement.classList.add("scripted");
for (const model of document.querySelectorAll(".model")) {
  const tab = model.querySelector("[data-tab]:has(.is-fail)") || model.querySelector("[data-tab]");
  if (tab) selectTarget(model, tab.dataset.tab);
  model.querySelector("summary").addEventListener("click", () => requestAnimationFrame(() => showFirstMark(model)));
}
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  const hash = link.getAttribute("href");
  reveal(hash.slice(1));
  history.replaceState(null, "", hash);
});
for (const event of ["load", "hashchange"]) addEventListener(event, () => reveal(location.hash.slice(1)));
