// Comforts only: every page and form works without this file.
"use strict";

const root = document.documentElement;
// Before the first paint, so that the other theme does not flash.
if (localStorage.theme) root.dataset.theme = localStorage.theme;

const each = (selector, act) => document.querySelectorAll(selector).forEach(act);
const post = (address, body) => fetch(address, { method: "POST", body, headers: { "X-CSRF-Token": body.get("csrf_token") } });

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = isDark ? "light" : "dark";
}

function tell(form, text, tone) {
  form.querySelector(":scope > [data-told]")?.remove();
  if (!text) return;
  const notice = Object.assign(document.createElement("p"), { className: `notice lines ${tone}`, textContent: text });
  notice.dataset.told = "";
  notice.role = tone === "bad" ? "alert" : "status";
  form.append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

// A refusal appears under its form, and what was typed stays.
async function send(event) {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (form.ariaBusy === "true" || (question && !confirm(question))) return;
  const fields = new FormData(form, event.submitter);
  const body = form.getAttribute("enctype") ? fields : new URLSearchParams(fields);
  const address = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
  form.ariaBusy = "true";
  tell(form, form.dataset.busy, "info");
  try {
    const answer = await post(address, body);
    if (answer.ok) return location.assign(answer.url);
    tell(form, (await answer.json()).detail, "bad");
  } catch {
    tell(form, "The server did not answer. Check that it runs, and try again.", "bad");
  }
  form.ariaBusy = "false";
}

function previewLive(form) {
  const target = document.getElementById("preview");
  let timer, latest = 0;
  async function refresh() {
    const turn = ++latest;
    const body = new URLSearchParams(new FormData(form));
    const answer = await post(form.dataset.preview, body).catch(() => null);
    const page = new DOMParser().parseFromString((await answer?.text()) ?? "", "text/html");
    if (turn !== latest) return;
    const fresh = page.getElementById("preview");
    target.replaceChildren(...(fresh?.childNodes ?? ["The preview could not be made. Load the page again."]));
    target.classList.remove("stale");
  }
  form.addEventListener("input", (event) => {
    if (target.contains(event.target)) return;
    target.classList.add("stale");
    clearTimeout(timer);
    latest++;
    timer = setTimeout(refresh, 300);
  });
  form.querySelector("[data-without-script]").remove();
}

function takeDrops(zone) {
  const input = zone.querySelector("input");
  for (const kind of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(kind, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      if (kind === "drop") input.files = event.dataTransfer.files;
    });
  }
}

function showMark(frame) {
  const page = frame.contentDocument;
  const mark = page?.querySelector("[data-cc-mark='your pick']") ?? page?.querySelector("[data-cc-mark]");
  const top = mark?.getBoundingClientRect().top ?? 0;
  if (top > frame.clientHeight * 0.7) frame.contentWindow.scrollBy(0, top - frame.clientHeight / 3);
}

async function followRun() {
  const answer = await fetch(location.pathname).catch(() => null);
  if (answer?.ok && !(await answer.text()).includes("<p data-under-way")) location.replace(location.pathname);
  else setTimeout(followRun, 1500);
}

addEventListener("submit", send);
addEventListener("load", () => each("iframe", showMark));
addEventListener("pageshow", () => each("form[aria-busy]", (form) => { form.ariaBusy = "false"; tell(form); }));
addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});
addEventListener("DOMContentLoaded", () => {
  each("[data-theme-switch]", (button) => { button.hidden = false; button.addEventListener("click", switchTheme); });
  each("form[data-preview]", previewLive);
  each(".drop", takeDrops);
  each("[data-tick-all]", (all) => {
    all.hidden = false;
    all.addEventListener("change", () => each("[name=ids]", (box) => { box.checked = all.checked; }));
  });
  each("[data-under-way]", () => setTimeout(followRun, 1000));
});
