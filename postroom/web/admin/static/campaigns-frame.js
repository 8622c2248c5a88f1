// Runs inside the preview's sandbox, and shows the mails that the page around it hands in.
// The document stays, so a new version neither flickers nor loses its place.

addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  const mail = new DOMParser().parseFromString(data, "text/html");
  // The policy stops every load but a refresh, which would lead the frame elsewhere.
  for (const unwanted of mail.querySelectorAll("meta[http-equiv], link, script")) unwanted.remove();
  const place = scrollY;
  document.documentElement.replaceWith(mail.documentElement);
  scrollTo(0, place);
});

addEventListener("click", (event) => {
  const link = event.composedPath().find((each) => ["a", "area"].includes(each.localName));
  if (!link) return;
  event.preventDefault();
  const address = link.getAttribute("href") ?? "";
  if (/^https?:/i.test(address)) open(address, "_blank", "noopener");
}, true);

addEventListener("securitypolicyviolation", ({ effectiveDirective, blockedURI }) => {
  if (effectiveDirective === "img-src") parent.postMessage(blockedURI, "*");
});
