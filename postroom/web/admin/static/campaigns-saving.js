// Saves the editor's form as it is typed. It never gives up on a text, and never overwrites one.

import { Refusal, ask, oneAtATime } from "./campaigns-requests.js";

const PAUSE_MS = 350;
const LONGEST_WAIT_MS = 2000;  // For someone who types without a pause.
const RETRY_MS = 2000;

export class Saver extends EventTarget {
  #form;
  #status = document.getElementById("saving");
  #conflict = document.getElementById("conflict");
  #changedAt = null;
  #unanswered = null;
  #timer = null;
  #isLeaving = false;

  constructor(form) {
    super();
    this.#form = form;
    this.save = oneAtATime(() => this.#save());
    form.addEventListener("submit", (event) => this.#submit(event));
    addEventListener("beforeunload", (event) => {
      if (this.#isLeaving || this.isSaved) return;
      this.save();
      event.preventDefault();
    });
    document.addEventListener("visibilitychange", () => this.save());
    // A link out of the editor waits for the last words, rather than asking about them.
    document.addEventListener("click", async (event) => {
      const link = event.target.closest("a[href]:not([target])");
      if (!link || this.isSaved || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      await this.save();
      location.assign(link.href);
    });
  }

  get isSaved() {
    return !(this.#changedAt || this.#unanswered || this.#conflict.firstElementChild);
  }

  noteChange() {
    this.#changedAt ??= Date.now();
    if (this.#conflict.firstElementChild) return;
    if (!this.#status.classList.contains("failure")) this.#say("Saving…");
    this.#later(Math.min(PAUSE_MS, this.#changedAt + LONGEST_WAIT_MS - Date.now()));
  }

  #later(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.save, milliseconds);
  }

  #say(words, isFailure = false) {
    this.#status.textContent = words;
    this.#status.classList.toggle("failure", isFailure);
  }

  // A save whose answer was lost may have been stored, so it is sent again before any newer one.
  async #save() {
    while (!this.isSaved && !this.#conflict.firstElementChild) {
      if (!this.#unanswered) {
        this.#unanswered = new FormData(this.#form);
        this.#changedAt = null;
      }
      try {
        const answer = await ask(`${this.#form.dataset.campaign}/autosave`, this.#unanswered, 409);
        if (!answer.ok) return this.#showConflict(await answer.text());
        this.#form.elements.stamp.value = (await answer.json()).stamp;
      } catch (error) {
        return this.#fail(error);
      }
      this.#unanswered = null;
      this.#say(this.#changedAt ? "Saving…" : "Saved");
      this.dispatchEvent(new Event("saved"));
    }
  }

  #fail(error) {
    if (error instanceof Refusal) {
      this.#unanswered = null;
      this.#changedAt ??= Date.now();
    } else {
      this.#later(RETRY_MS);
    }
    this.#say(`Not saved. ${error.message}`, true);
  }

  #showConflict(html) {
    this.#conflict.innerHTML = html;
    this.#conflict.scrollIntoView({ block: "nearest" });
    this.#say("Not saved", true);
  }

  // The form must leave with the stamp of the last save.
  async #submit(event) {
    if (this.#isLeaving) return;
    const isChoice = this.#conflict.contains(event.submitter);
    if (isChoice || this.isSaved) {
      this.#isLeaving = true;
      return;
    }
    event.preventDefault();
    await this.save();
    if (this.isSaved) this.#form.requestSubmit(event.submitter);
    else this.#conflict.querySelector("summary")?.focus();
  }
}
