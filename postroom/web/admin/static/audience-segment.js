// The segment builder: its rows, and the count that follows them.

import { fetchPart } from "./audience.js";

const PAUSE_MILLISECONDS = 300;
const form = document.getElementById("builder");
const preview = document.getElementById("preview");
const copyOf = (id) => document.getElementById(id).content.cloneNode(true);

// Not FormData, which leaves out the disabled controls of someone who may only look.
function query(...more) {
  const names = ["match", "subject", "comparison", "value", "filter", ...more];
  const controls = [...form.elements].filter((each) => names.includes(each.name));
  return new URLSearchParams(controls.map((each) => [each.name, each.value]));
}

// One count at a time, since the server cannot be told to drop one.
let timer;
let isCounting = false;
async function count() {
  if (isCounting) return;
  isCounting = true;
  let asked, html;
  while (asked !== `${query()}`) {
    asked = `${query()}`;
    html = await fetchPart(`/app/segments/preview?${asked}`);
  }
  preview.innerHTML = html ?? '<p class="muted">This could not be counted.</p>';
  preview.removeAttribute("aria-busy");
  isCounting = false;
}

function countSoon() {
  preview.setAttribute("aria-busy", "true");
  clearTimeout(timer);
  timer = setTimeout(count, PAUSE_MILLISECONDS);
}

function fitValue(row) {
  const { takes } = row.querySelector("[name=comparison]").selectedOptions[0].dataset;
  const field = row.querySelector("input");
  if (!field) return;
  field.hidden = takes === "nothing";
  field.type = takes === "days" ? "number" : field.dataset.type;
  field.step = "any";
  field.placeholder = { days: "Days", several: "Separated by commas" }[takes] ?? "";
}

form.addEventListener("input", ({ target }) => {
  const row = target.closest(".condition");
  if (target.name === "subject") {
    row.querySelector(".test").replaceChildren(copyOf(`test-${target.selectedOptions[0].dataset.kind}`));
  }
  if (row && target.name !== "value") fitValue(row);
  if (target.name !== "name") countSoon();
});

form.addEventListener("click", ({ target }) => {
  if (target.closest("[data-add]")) {
    const rows = form.querySelector(".conditions");
    rows.append(copyOf("condition"));
    rows.lastElementChild.querySelector("select").focus();
  } else if (target.closest("[data-remove]")) {
    target.closest(".condition").remove();
    form.querySelector("[data-add]").focus();
    countSoon();
  } else if (target.matches("[data-switch]")) {
    target.search = `as=${new URLSearchParams(target.search).get("as")}&${query("name")}`;
  }
});

form.querySelectorAll(".condition").forEach(fitValue);
if (preview.hasAttribute("aria-busy")) count();
