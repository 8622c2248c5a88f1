// Keeps parts of a page up to date: <div data-live="/address" data-version="…" data-pace="progress">.
//
// A poll names the version that it has. The answer is 204 if that still holds, 205 if the whole page
// is out of date, and otherwise the part anew, which takes the old one's place.

const USUAL_SECONDS = { progress: 5, failures: 5, task: 0.5 };
const FIELDS = "textarea, select, input:not([type=checkbox], [type=radio], [type=hidden], [readonly])";
const askedAt = new WeakMap();

export function secondsFor(pace) {
  const chosen = Number.parseFloat(localStorage.getItem(`postroom.pace.${pace}`));
  return chosen >= 0 ? chosen : USUAL_SECONDS[pace];
}

export function setSecondsFor(pace, seconds) {
  localStorage.setItem(`postroom.pace.${pace}`, seconds);
}

// It has the focus, or holds what is not sent yet or was refused.
function isBeingEdited(field) {
  if (field === document.activeElement || field.getAttribute("aria-invalid") === "true") return true;
  if (!field.options) return field.value !== field.defaultValue;
  const usual = [...field.options].findIndex((option) => option.defaultSelected);
  return field.selectedIndex !== Math.max(usual, field.multiple ? -1 : 0);
}

// A click is lost if its button is replaced between the press and the release.
function isInUse(part) {
  return document.querySelector("dialog[open]")
    || part.matches(":active")
    || [...part.querySelectorAll(FIELDS)].some(isBeingEdited);
}

// Focus, the user's ticks and open details are carried over by id.
function replace(part, html) {
  const parsed = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const twin = (old) => (old?.id ? parsed.getElementById(old.id) : null);
  for (const box of part.querySelectorAll("input:is([type=checkbox], [type=radio])")) {
    if (twin(box) && box.checked !== box.defaultChecked) twin(box).checked = box.checked;
  }
  for (const details of part.querySelectorAll("details")) {
    if (twin(details)) twin(details).open = details.open;
  }
  const focused = twin(document.activeElement);
  const fresh = parsed.firstElementChild;
  part.replaceWith(fresh);
  askedAt.set(fresh, performance.now());
  focused?.focus({ preventScroll: true });
  fresh.dispatchEvent(new Event("replaced", { bubbles: true }));
}

async function poll(part) {
  askedAt.set(part, Infinity);
  try {
    const answer = await fetch(part.dataset.live, {
      headers: { "X-Version": part.dataset.version ?? "" },
      redirect: "manual",
      signal: AbortSignal.timeout(30_000),
    });
    if (answer.status === 205) return location.reload();
    const isSignedOut = answer.type === "opaqueredirect";
    document.getElementById("signed-out").hidden = !isSignedOut;
    document.getElementById("offline").hidden = answer.ok || isSignedOut;
    const html = await answer.text();
    if (answer.status === 200 && !isInUse(part)) replace(part, html);
  } catch {
    document.getElementById("offline").hidden = false;
  }
  askedAt.set(part, performance.now());
}

setInterval(() => {
  if (document.hidden) return;
  for (const part of document.querySelectorAll("[data-live]")) {
    if (!askedAt.has(part)) askedAt.set(part, performance.now());
    const seconds = secondsFor(part.dataset.pace);
    const isDue = seconds > 0 && performance.now() - askedAt.get(part) >= 1000 * seconds;
    if (isDue && !isInUse(part)) poll(part);
  }
}, 100);
