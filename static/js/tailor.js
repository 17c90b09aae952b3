// Behaviour that every page shares. The content security policy forbids inline scripts, so markup opts in by attribute.
(() => {
  const on = (type, selector, handle) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    });

  // A failed htmx request is never silent. An element inside [data-own-errors] reports its failures itself.
  const toast = document.getElementById("request-error");
  const reasons = {
    0: "Tailor cannot be reached. Check your connection, then try again.",
    403: "That was refused. Reload the page, then try again.",
    404: "That no longer exists. Reload the page.",
    413: "That file is too large.",
    507: "The server's disk is full, so nothing was saved. Tell whoever looks after Tailor.",
  };
  for (const type of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(type, ({ target, detail }) => {
      if (target.closest("[data-own-errors]")) return;
      toast.textContent = reasons[detail.xhr.status] ?? "Something went wrong on the server. Try again.";
      toast.hidden = false;
    });
  }
  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.successful) toast.hidden = true;
  });

  // data-confirm="Question?" on a plain form or its button asks in the page's own dialog.
  const dialog = document.getElementById("confirmation");
  const ask = (question, label, proceed) => {
    dialog.querySelector("p").textContent = question;
    dialog.querySelector("[value=yes]").textContent = label ?? "Continue";
    dialog.returnValue = "";
    dialog.addEventListener("close", () => dialog.returnValue && proceed(), { once: true });
    dialog.showModal();
    dialog.querySelector('[value=""]').focus();
  };

  let confirmed = null;
  on("submit", "form[method=post]", (form, event) => {
    if (event.defaultPrevented) return;
    const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
    if (form.ariaBusy) return event.preventDefault();
    if (question && confirmed !== form) {
      event.preventDefault();
      return ask(question, event.submitter?.innerText, () => {
        confirmed = form;
        form.requestSubmit(event.submitter);
        confirmed = null;
      });
    }
    // A form or button that answers with a file leaves the page in place, so it says data-download and stays usable.
    if (!("download" in { ...form.dataset, ...event.submitter?.dataset })) form.ariaBusy = "true";
    delete form.dataset.unsaved;
  });
  addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = null)));

  // Leaving a form[data-warn-unsaved] that has edits asks first. A form re-rendered with edits has data-unsaved.
  const findUnsavedForm = () => document.querySelector("form[data-unsaved]");
  on("input", "form[data-warn-unsaved]", (form) => (form.dataset.unsaved = ""));
  addEventListener("beforeunload", (event) => findUnsavedForm() && event.preventDefault());
  on("click", "a[href]:not([href^='#'], [target])", (link, event) => {
    const form = findUnsavedForm();
    if (!form || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    ask("Your changes on this page are not saved, so they will not be used.", "Continue without saving", () => {
      delete form.dataset.unsaved;
      link.click();
    });
  });

  on("change", "[data-autosubmit]", (element) => element.closest("form").requestSubmit());

  on("click", "[data-copy]", (button) => {
    document.getElementById(button.dataset.copy).select();
    // Unlike navigator.clipboard, this also works on a network without HTTPS.
    if (document.execCommand("copy")) button.textContent = "Copied";
  });

  // A file input takes drops by itself. Elsewhere on the page, the browser would leave Tailor to show the file.
  on("dragenter", "input[type=file]", (input) => input.classList.add("dragging"));
  for (const type of ["dragleave", "drop"]) on(type, "input[type=file]", (input) => input.classList.remove("dragging"));
  for (const type of ["dragover", "drop"]) {
    document.addEventListener(type, (event) => {
      if (event.target.matches("input[type=file]") || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      const inputs = document.querySelectorAll("input[type=file]");
      if (type === "drop" && inputs.length === 1) {
        inputs[0].files = event.dataTransfer.files;
        inputs[0].dispatchEvent(new Event("change", { bubbles: true }));
      }
    });
  }

  // Whether a table scrolls depends on its data and on the window. One that does must be within the keyboard's reach.
  const tables = new ResizeObserver((resized) => {
    for (const { target } of resized) if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
  });
  const watchTables = () => {
    tables.disconnect();
    document.querySelectorAll(".table-wrap").forEach((table) => tables.observe(table));
  };
  watchTables();
  document.addEventListener("htmx:afterSettle", watchTables);

  const closeMenus = (except) =>
    document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = menu.contains(except)));
  document.addEventListener("click", (event) => closeMenus(event.target));
  document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus(null));
})();
