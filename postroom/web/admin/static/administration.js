// A complaint is for ever, so its question names the address as it was typed.
document.getElementById("complaining")?.addEventListener("click", ({ currentTarget: button }) => {
  const address = button.form.elements.email.value.trim();
  button.dataset.confirm = `Record a spam complaint from ${address}? It can never be lifted.`;
});
