// Adds a passkey, and signs or signs in with one. The server checks all that this sends.

const bytes = text => Uint8Array.from(atob(text), c => c.charCodeAt(0));
const base64 = buffer => btoa(String.fromCharCode(...new Uint8Array(buffer)));
const described = ids => ids.map(id => ({type: "public-key", id: bytes(id)}));

async function assert(challenge, ids) {
  const {rawId, response} = await navigator.credentials.get({
    publicKey: {challenge, allowCredentials: described(ids), userVerification: "required"},
  });
  return {
    key: base64(rawId),
    client_data: base64(response.clientDataJSON),
    authenticator_data: base64(response.authenticatorData),
    signature: base64(response.signature),
  };
}

// typed is a form's content without its credentials.
function typed(form) {
  const fields = new URLSearchParams(new FormData(form));
  fields.delete("user");
  fields.delete("password");
  return fields;
}

// send posts fields in place of what form holds by now, and leaves the form as it was.
function send(form, fields) {
  const copy = Object.assign(document.createElement("form"), {method: "post", action: form.action, hidden: true});
  for (const [name, value] of fields) {
    copy.append(Object.assign(document.createElement("input"), {type: "hidden", name, value}));
  }
  document.body.appendChild(copy).submit();
}

async function sign(form) {
  const fields = typed(form);
  const response = await fetch("/sign/challenge", {method: "POST", body: fields});
  if (response.redirected) {
    return location.assign(response.url);
  }
  if (!response.ok) {
    // The answer is the page that says why, with all that was typed.
    document.body = new DOMParser().parseFromString(await response.text(), "text/html").body;
    return document.querySelector("[autofocus]")?.focus();
  }
  const {statement, keys} = await response.json();
  const digest = await crypto.subtle.digest("SHA-256", bytes(statement));
  fields.set("statement", statement);
  fields.set("assertion", JSON.stringify(await assert(digest, keys)));
  send(form, fields);
}

async function enter(form) {
  const options = JSON.parse(form.dataset.options);
  const fields = typed(form);
  fields.set("assertion", JSON.stringify(await assert(bytes(options.challenge), options.keys)));
  send(form, fields);
}

async function enrol(form) {
  const options = JSON.parse(form.dataset.options);
  const challenge = bytes(options.challenge);
  const {rawId, response} = await navigator.credentials.create({
    publicKey: {
      challenge,
      rp: {name: "Holdpoint"},
      user: {id: crypto.getRandomValues(new Uint8Array(16)), name: options.user, displayName: options.name},
      pubKeyCredParams: options.algorithms.map(alg => ({type: "public-key", alg})),
      excludeCredentials: described(options.keys),
      authenticatorSelection: {userVerification: "required", residentKey: "preferred"},
    },
  });
  const fields = typed(form);
  fields.set("answer", JSON.stringify({
    client_data: base64(response.clientDataJSON),
    attestation: base64(response.attestationObject),
    assertion: await assert(challenge, [base64(rawId)]),
  }));
  send(form, fields);
}

const causes = {
  NotAllowedError: "The passkey was cancelled, or the device could not verify you.",
  InvalidStateError: "This device already has a passkey for your account.",
};

document.addEventListener("click", async event => {
  const button = event.target.closest("[data-passkey]");
  if (!button || event.defaultPrevented) {
    return;
  }
  event.preventDefault();
  const {form, dataset} = button;
  const needed = [...form.elements].filter(field => field.name !== "user" && field.name !== "password");
  if (!needed.every(field => field.reportValidity())) {
    return;
  }
  const alert = form.querySelector(".passkey-alert");
  alert.textContent = "";
  if (location.origin !== dataset.origin) {
    alert.textContent = `Passkeys work only at ${dataset.origin}.`;
    return;
  }
  button.disabled = true;
  try {
    await {sign, enter, enrol}[dataset.passkey](form);
  } catch (error) {
    alert.textContent = `Nothing was sent. ${causes[error.name] ?? error.message}`;
    button.disabled = false; // otherwise the page is on its way out, and a second tap would ask the device again
  }
});
