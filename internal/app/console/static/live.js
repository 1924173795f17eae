// Keeps the parts of a page that are marked data-live up to date, by fetching the page again.
// Every page works without it.
"use strict";
(() => {
  const address = document.body.dataset.refresh;
  const pause = () => document.hidden ? 15000 : 2000;

  // Nothing changes while a pointer is on its way somewhere.
  let stirred = -Infinity, pressed = false;
  let shifted = document.querySelector(".told") ? performance.now() : -Infinity; // a form has just led here
  const steady = () => !pressed && performance.now() - stirred > 1000;
  for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel", "scroll"]) {
    addEventListener(type, event => {
      stirred = performance.now();
      if (type !== "scroll") pressed = event.buttons > 0;
    }, { passive: true });
  }
  // A finger gives no warning, so a tap on what has only just moved under it is not taken. Nor is
  // the second half of a double tap on Sign, when it lands on the next call.
  addEventListener("click", event => {
    const stray = event.pointerType === "touch" && performance.now() - shifted < 600;
    if (stray && event.target.closest(".list, .deciding, .signing")) event.preventDefault();
  }, { capture: true });
  addEventListener("input", event => event.target.form?.setAttribute("data-typed", ""));

  // patch makes shown look like fresh and keeps the nodes that it can, with their focus and
  // selection. A form stays as it was served: it names the state that the person has read.
  function patch(shown, fresh) {
    if (shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
    if (shown.matches?.("form, [data-fixed]") || shown.isEqualNode(fresh)) return;
    if (!shown.attributes) return void (shown.nodeValue = fresh.nodeValue);
    for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
      if (name === "open") continue;
      if (fresh.hasAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
      else shown.removeAttribute(name);
    }
    const rest = [...shown.childNodes];
    for (const next of [...fresh.childNodes]) {
      const i = next.id ? rest.findIndex(node => node.id === next.id) : rest.length && !rest[0].id ? 0 : -1;
      if (i < 0) {
        shown.insertBefore(next, rest[0] ?? null);
      } else {
        rest.splice(0, i).forEach(node => node.remove());
        patch(rest.shift(), next);
      }
    }
    rest.forEach(node => node.remove());
  }

  function show(page) {
    if (address !== "/frame") document.title = page.title;
    if (!steady()) return;
    const layout = () => [...document.querySelectorAll(".list tr[id]")].map(row => row.id + row.getBoundingClientRect().top).join();
    const before = layout();
    for (const shown of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(shown.id);
      if (fresh && !shown.querySelector(":scope > [data-typed], :scope > form:focus-within")) patch(shown, fresh);
    }
    if (layout() !== before) shifted = performance.now();
  }

  async function refresh() {
    let trouble = "";
    try {
      const response = await fetch(address, { headers: { "Holdpoint-Refresh": "1" }, signal: AbortSignal.timeout(10000) });
      const mistyped = response.status === 400; // the page says so itself
      if (response.ok || mistyped) show(new DOMParser().parseFromString(await response.text(), "text/html"));
      else trouble = response.status === 401 ? "ended" : "lost";
    } catch {
      trouble = "lost";
    }
    for (const notice of document.querySelectorAll("[data-trouble]")) notice.hidden = notice.dataset.trouble !== trouble;
  }

  (async () => {
    for (;;) {
      await new Promise(wake => {
        setTimeout(wake, pause());
        document.onvisibilitychange = wake;
      });
      await refresh();
    }
  })();
})();
