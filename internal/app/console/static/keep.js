// Keeps a signing form that is half filled in while another form of its page is sent, such as
// "Take it". The next page takes it out of the tab's storage again. Credentials are never kept.

const key = "holdpoint-typed";
const signing = () => document.querySelector("form.signing");
const fields = form => [...form.elements].filter(field =>
  field.name && field.name !== "user" && ["text", "textarea", "select-one", "radio"].includes(field.type));
const hidden = (form, ...names) => names.map(name => form.elements[name]?.value).join();
// The answer to a refused form shows the same page at another address.
const page = form => new URL(form.elements.page.value, location).pathname;
const subject = form => page(form) + hidden(form, "act", "session", "call", "exception", "account", "document");
const version = form => hidden(form, "entry", "input_digest", "record_version");

addEventListener("submit", event => {
  const form = signing();
  if (form?.hasAttribute("data-typed") && event.target !== form && event.target.closest("main")) {
    const values = fields(form).filter(field => field.type !== "radio" || field.checked).map(field => [field.name, field.value]);
    sessionStorage.setItem(key, JSON.stringify({subject: subject(form), version: version(form), values}));
  }
});

const kept = JSON.parse(sessionStorage.getItem(key));
sessionStorage.removeItem(key);
const form = signing();
if (kept && form && kept.subject === subject(form)) {
  const values = new Map(kept.values);
  for (const field of fields(form).filter(field => values.has(field.name))) {
    if (field.type !== "radio") {
      field.value = values.get(field.name);
      if (field.value) field.closest("details")?.setAttribute("open", "");
    } else if (kept.version === version(form)) { // a choice holds only for what was read
      field.checked = field.value === values.get(field.name);
    }
  }
  form.setAttribute("data-typed", "");
}
