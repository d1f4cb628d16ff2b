// What pages do beyond their links and forms: the theme, copying, keys, and the report's own search.
(() => {
  const root = document.documentElement;
  // A file or a sandboxed frame may have no storage. The page then merely forgets.
  const recall = (key) => { try { return localStorage.getItem(`goldgate.${key}`); } catch { return null; } };
  const remember = (key, value) => { try { localStorage.setItem(`goldgate.${key}`, value); } catch {} };

  if (recall("theme")) root.dataset.theme = recall("theme");
  document.getElementById("theme").addEventListener("click", () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    remember("theme", (root.dataset.theme = dark ? "light" : "dark"));
    dispatchEvent(new Event("themechange"));
  });

  document.addEventListener("click", async ({ target }) => {
    if (!target.matches("[data-copy]")) return;
    const code = target.previousElementSibling;
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(code.textContent).then(() => (target.textContent = "Copied"), () => {});
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") return event.target.blur();
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
    // With a Korean or Russian layout the key is another letter, but its place is the same.
    const key = /^[ -~]$/.test(event.key) ? event.key.toLowerCase() : event.code.replace("Key", "").toLowerCase();
    const control = document.querySelector(key === "/" ? "[type=search]" : `[data-key="${CSS.escape(key)}"]`);
    if (!control) return;
    event.preventDefault();
    control.matches("input") ? control.focus() : control.click();
  });

  const form = document.querySelector("form[data-offline]");
  if (!form) return;
  const plain = (text) => text.normalize().toLowerCase();
  const filter = () => {
    const words = plain(form.q.value).split(/\s+/);
    const rows = [...document.querySelectorAll("tr[data-section]")];
    for (const row of rows) {
      const text = plain(`${row.textContent} ${row.dataset.cause}`);
      row.hidden = !["", row.dataset.section].includes(form.show.value) || !words.every((word) => text.includes(word));
    }
    document.getElementById("no-case").hidden = rows.some((row) => !row.hidden);
  };
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const link of document.querySelectorAll("a[data-filter]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const wanted = new URLSearchParams(link.search);
      for (const name of ["q", "show"]) form[name].value = wanted.get(name) ?? "";
      filter();
      location.hash = "cases";
      form.scrollIntoView();
    });
  }
})();
