// Keyboard shortcuts and panels of the review, revision and adjudication pages. data-key sets an element's shortcut.
(() => {
  // Below any reaction time: an answer given sooner is the second half of a double press, meant for the previous pair.
  const MIN_VIEWING_MILLISECONDS = 200;
  const getById = (id) => document.getElementById(id);
  const loadPreference = (name) => localStorage.getItem(`review-${name}`);
  const savePreference = (name, value) => localStorage.setItem(`review-${name}`, value);

  function setGuidelineVisible(isVisible) {
    if (!getById("guideline")) return;
    getById("guideline").hidden = !isVisible;
    getById("show-guideline").ariaExpanded = String(isVisible);
    savePreference("guideline", isVisible);
  }

  // Each pair replaces the workspace element, so the state of the panels is restored from the preferences.
  function initializeWorkspace() {
    const workspace = getById("workspace");
    setTimeout(() => workspace.toggleAttribute("data-ready", true), MIN_VIEWING_MILLISECONDS);
    const guidelineId = workspace.dataset.newGuideline;
    const isUnread = Boolean(guidelineId) && guidelineId !== loadPreference("guideline-opened");
    if (isUnread) savePreference("guideline-opened", guidelineId);
    setGuidelineVisible(isUnread || loadPreference("guideline") === "true");
    getById("shortcuts").checked = loadPreference("shortcuts") !== "false";
    if (getById("alternatives")) getById("alternatives").open = loadPreference("alternatives") === "true";
    if ([document.body, getById("pair"), getById("query")].includes(document.activeElement)) focusPair();
    // On a small screen the whole page scrolls, and each pair must start at its first field.
    if (workspace.querySelector(".comparison, .task")) workspace.scrollIntoView({ block: "start" });
    getById("search-result")?.scrollIntoView({ block: "nearest" });
    updateGroup();
    updateList();
    resizeObserver.disconnect();
    for (const element of [getById("pair"), ...getById("pair").children]) resizeObserver.observe(element);
  }

  // Colours the records of a group by entity, and says on the button what it will save.
  function updateGroup() {
    const selects = [...document.querySelectorAll("select[name=entity]")];
    if (!selects.length) return;
    for (const select of selects) select.closest("tr").dataset.entity = select.selectedIndex;
    const isWhole = selects.every((select) => select.value === selects[0].value && select.value !== "alone");
    getById("group-answer").textContent = isWhole ? "All the same" : "Save this split";
  }
  document.addEventListener("change", updateGroup);

  // Says on the buttons of a list which pairs they apply to.
  function updateList() {
    const isTicked = Boolean(document.querySelector("[name=ticked]:checked"));
    for (const label of document.querySelectorAll("[data-list-label]")) label.hidden = (label.dataset.listLabel === "ticked") !== isTicked;
  }
  document.addEventListener("change", ({ target }) => {
    if (target.name !== "ticked") return;
    updateList();
    target.closest("tbody").scrollIntoView({ block: "nearest" });
    getById("announcement").textContent = `${target.ariaLabel}: ${target.checked ? "ticked" : "not ticked"}`;
  });

  // The options are A, alone, B, C and D. Of the letters that no other record has, only the first is offered.
  function selectNextEntity(select) {
    const others = [...document.querySelectorAll("select[name=entity]")].filter((other) => other !== select);
    const lastIndex = Math.max(1, ...others.map((other) => other.selectedIndex)) + 1;
    select.selectedIndex = (select.selectedIndex + 1) % Math.min(lastIndex + 1, select.length);
    select.scrollIntoView({ block: "nearest" });
    updateGroup();
    getById("announcement").textContent = `${select.ariaLabel}: ${select.value}`;
  }

  // With the pair in focus, the arrow keys scroll it. It gets a focus ring only when someone tabs to it.
  function focusPair() {
    const pair = getById("pair");
    pair.toggleAttribute("data-focused-by-page", true);
    pair.addEventListener("blur", () => pair.removeAttribute("data-focused-by-page"), { once: true });
    pair.focus({ preventScroll: true });
  }

  // Scroll bars are often invisible, and nobody should answer without knowing that there are more fields.
  function updateScrollHint() {
    const pair = getById("pair");
    const more = getById("more");
    const hasMoreBelow = pair.lastElementChild.getBoundingClientRect().bottom > more.parentElement.getBoundingClientRect().top;
    const hasMoreBeside = pair.scrollWidth - pair.clientWidth - pair.scrollLeft > 1;
    more.hidden = !hasMoreBelow && !hasMoreBeside;
    more.firstElementChild.textContent = hasMoreBeside ? `More to the right →${hasMoreBelow ? " and below ↓" : ""}` : "More below ↓";
  }
  const resizeObserver = new ResizeObserver(updateScrollHint);
  addEventListener("scroll", updateScrollHint, { capture: true });
  addEventListener("resize", updateScrollHint);

  function scrollToAlternatives() {
    if (!getById("alternatives")?.open || !getById("alternatives").dataset.toggledByUser) return;
    getById("alternatives").scrollIntoView({ block: "nearest" });
  }

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target === getById("note")) {
      if (event.key === "Escape" || (event.key === "Enter" && !event.shiftKey)) {
        event.preventDefault();
        focusPair();
      }
      return;
    }
    if (event.target === getById("query")) {
      if (event.key === "Escape") focusPair();
      return;
    }
    // A held key answers once. That goes for Enter on a button too.
    if (event.repeat && event.key === "Enter") return event.preventDefault();
    if (!getById("shortcuts").checked || document.querySelector("dialog[open]")) return;
    // On a Cyrillic, Greek or Arabic layout, the physical key position is used.
    const key = /^[a-z0-9]$/i.test(event.key) ? event.key : /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
    const control = key && document.querySelector(`#workspace [data-key~="${key.toLowerCase()}"]`);
    if (!control) return;
    event.preventDefault();
    if (event.repeat) return;
    if (control.matches("#note, #query")) control.focus();
    else if (control.matches("select")) selectNextEntity(control);
    else control.click();
  });

  document.addEventListener(
    "click",
    (event) => {
      // The second half of a double click would land on the next pair.
      if (event.detail > 1 && event.target.closest(".workspace-bar button, [name=answer]")) return event.preventDefault();
      if (event.target.closest("#workspace:not([data-ready]) [name=answer]")) return event.preventDefault();
      if (event.target.closest("#show-guideline")) {
        setGuidelineVisible(getById("guideline").hidden);
        getById("workspace").scrollIntoView({ block: "start" });
        updateScrollHint();
      }
      if (event.target.closest("#alternatives > summary")) {
        savePreference("alternatives", !getById("alternatives").open);
        getById("alternatives").dataset.toggledByUser = "true";
        requestAnimationFrame(scrollToAlternatives);
      }
      if (event.target === getById("shortcuts")) savePreference("shortcuts", event.target.checked);
    },
    true,
  );

  const isSaveRequest = (detail) => detail.requestConfig.verb === "post";
  document.addEventListener("htmx:beforeRequest", ({ detail }) => {
    if (!isSaveRequest(detail)) return;
    getById("not-saved").hidden = true;
    getById("status").textContent = "Saving…";
  });
  document.addEventListener("htmx:afterSettle", ({ target, detail }) => {
    if (target.id !== "workspace") return scrollToAlternatives();
    initializeWorkspace();
    if (isSaveRequest(detail)) getById("announcement").textContent = `${getById("status").textContent}. ${getById("workload").textContent}`;
  });

  const errorMessages = {
    0: "Tailor cannot be reached. Check your connection, then try again.",
    403: "Reload the page, then try again.",
    404: "You may no longer be a member of this project.",
    507: "The server's disk is full. Tell whoever looks after Tailor.",
  };
  for (const type of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
    document.addEventListener(type, ({ target, detail }) => {
      if (target.id === "alternatives") target.querySelector("div").textContent = "These could not be loaded. Reload the page.";
      if (!isSaveRequest(detail)) return;
      const message = errorMessages[detail.xhr.status] ?? "Something went wrong on the server. Try again.";
      getById("status").textContent = "";
      getById("not-saved").textContent = `Not saved. ${message} You are still on the same pair.`;
      getById("not-saved").hidden = false;
    });
  }

  // Expire the lease on leaving the page, so that other users can have the pair at once.
  addEventListener("pagehide", () => {
    const form = getById("answer");
    if (form.dataset.release && form.elements.token.value) navigator.sendBeacon(form.dataset.release, new FormData(form));
  });

  initializeWorkspace();
})();
