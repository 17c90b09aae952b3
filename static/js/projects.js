// The data, configure and threshold pages.
(() => {
  // Once the bytes are sent, the bar goes back to "busy" while the server reads them.
  document.addEventListener("htmx:xhr:progress", ({ target, detail }) => {
    const bar = target.querySelector(".upload progress");
    if (!bar) return;
    if (detail.loaded < detail.total) bar.value = detail.loaded / detail.total;
    else bar.removeAttribute("value");
  });

  // The server re-renders the settings form, and keeps these items expanded.
  document.addEventListener("htmx:configRequest", ({ target, detail }) => {
    for (const item of target.closest(".settings")?.querySelectorAll("details[open]") ?? []) {
      detail.formData.append("open", item.dataset.name);
    }
  });

  // A select with data-options is rendered with its selected option only, and gets the rest from that template.
  for (const type of ["pointerdown", "focusin"]) {
    document.addEventListener(type, ({ target: select }) => {
      if (!select.matches?.("select[data-options]")) return;
      const present = new Set(Array.from(select.options, (option) => option.value));
      const options = document.getElementById(select.dataset.options).content.cloneNode(true).children;
      select.append(...Array.from(options).filter((option) => !present.has(option.value)));
      delete select.dataset.options;
    });
  }

  // Selecting a column or a type also ticks the row, and a used last select is followed by a blank one.
  document.querySelector(".field-choice")?.addEventListener("change", ({ target }) => {
    if (!target.matches("select") || !target.value) return;
    target.closest("tr").querySelector("[type=checkbox]").checked = true;
    if (!target.matches(".column-selects > :last-child")) return;
    const blank = target.cloneNode(true);
    blank.className = "further";
    blank.replaceChildren(new Option("+", ""));
    blank.dataset.options = `further-columns-${target.name.at(-1)}`;
    blank.ariaLabel = target.ariaLabel.replace(/^Column( \d+)?/, `Column ${target.parentNode.children.length + 1}`);
    if (target.className === "further") target.options[0].text = "(remove)";
    target.after(blank);
  });

  for (const slider of document.querySelectorAll("[data-slides]")) {
    const input = document.getElementById(slider.dataset.slides);
    slider.value = input.value;
    slider.addEventListener("input", () => (input.value = slider.value));
    input.addEventListener("input", () => (slider.value = input.value));
  }
})();
