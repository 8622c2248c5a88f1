// The gear's dialog, which sets how often each part of the page is refreshed.

import { secondsFor, setSecondsFor } from "./live.js";

const dialog = document.getElementById("refresh");
const gear = document.getElementById("open-refresh");
const fields = [...dialog.querySelectorAll("[data-sets]")];

function sayWhatIsOff() {
  const off = fields.filter((field) => !secondsFor(field.dataset.sets));
  document.getElementById("refresh-state").textContent =
    ["", `${off[0]?.labels[0].textContent}: refresh is off`, "Refresh is off"][off.length];
}

gear.addEventListener("click", () => {
  for (const field of fields) field.value = secondsFor(field.dataset.sets);
  dialog.showModal();
});

dialog.addEventListener("submit", () => {
  for (const field of fields) setSecondsFor(field.dataset.sets, field.valueAsNumber);
  sayWhatIsOff();
});

document.getElementById("close-refresh").addEventListener("click", () => dialog.close());
addEventListener("storage", sayWhatIsOff);
gear.hidden = false;
sayWhatIsOff();
