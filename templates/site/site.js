"use strict";
const root = document.documentElement;
const THEME = "convpersist-theme";
const PAGEFUL = 40; // laying out cards is the slow part, so a column shows this many at a time
root.classList.add("js");
// Pages on disk do not reliably share their storage, so the choice also travels in the link that is followed.
root.dataset.theme = /^\?(light|dark)$/.exec(location.search)?.[1] ?? "";
try {
  root.dataset.theme ||= localStorage.getItem(THEME) ?? "";
} catch { /* storage is off, so the system's preference holds */ }

function setUpTheme(button) {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : preference.matches);
  const show = () => button.setAttribute("aria-pressed", isDark());
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    show();
    try {
      if (location.search) history.replaceState(null, "", `?${root.dataset.theme}${location.hash}`);
      localStorage.setItem(THEME, root.dataset.theme);
    } catch { /* the choice lasts for this visit */ }
  });
  addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (link?.protocol === "file:" && link.pathname !== location.pathname) link.search = root.dataset.theme;
  });
  preference.addEventListener("change", show);
  show();
}

function setUpFilter(box) {
  const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  const count = document.getElementById("count");
  const all = count.textContent;
  const columns = [...document.querySelectorAll(".column")].map((element) => ({
    element,
    limit: PAGEFUL,
    cards: [...element.querySelectorAll(".card")].map((node) => ({ node, words: fold(node.dataset.words) })),
  }));

  function update() {
    const words = fold(box.value).split(/\s+/).filter(Boolean);
    let total = 0;
    for (const column of columns) {
      const { element, cards, limit } = column;
      const found = (column.found = cards.filter((card) => words.every((word) => card.words.includes(word))));
      element.querySelector("ul").replaceChildren(...found.slice(0, limit).map((card) => card.node));
      element.querySelector(".tally").textContent = found.length.toLocaleString("en");
      element.querySelector(".none").hidden = found.length > 0;
      element.querySelector(".more").hidden = found.length <= limit;
      total += found.length;
    }
    count.textContent = words.length ? `${total.toLocaleString("en")} of ${all}` : all;
    document.getElementById("empty").hidden = total > 0;
    document.querySelector(".board").hidden = total === 0;
  }

  for (const column of columns) {
    column.element.querySelector(".more").addEventListener("click", () => {
      const next = column.found[column.limit].node;
      column.limit += PAGEFUL;
      update();
      next.querySelector("a").focus();
    });
  }
  box.addEventListener("input", update);
  addEventListener("pageshow", () => box.value && update()); // going back restores the box without an input event
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== box && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      box.focus();
      box.select();
    } else if (event.key === "Escape" && box.value) {
      box.value = "";
      update();
    }
  });
  update();
}

addEventListener("DOMContentLoaded", () => {
  setUpTheme(document.getElementById("theme"));
  const box = document.getElementById("filter");
  if (box) setUpFilter(box);
  root.classList.add("ready");
});
