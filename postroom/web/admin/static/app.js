// What every page may use, by attribute. All of it also works on parts that arrive later.

// <button data-confirm="Delete Ada?"> asks before its form is sent.
document.addEventListener("submit", (event) => {
  const button = event.submitter;
  const dialog = document.getElementById("confirm");
  if (!button?.dataset.confirm || dialog.confirmed === button) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  dialog.querySelector("p").textContent = button.dataset.confirm;
  dialog.querySelector("[value=yes]").textContent = button.dataset.verb ?? button.textContent.trim();
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue !== "yes") return;
    dialog.confirmed = button;
    button.form.requestSubmit(button);
    dialog.confirmed = null;
  };
  dialog.showModal();
}, true);

// <button data-copy="id"> copies that field's value.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const field = document.getElementById(button.dataset.copy);
  field.select();
  if (!navigator.clipboard) return;  // Over plain HTTP, selecting it is all that a page may do.
  await navigator.clipboard.writeText(field.value);
  button.textContent = "Copied";
});
