// Sends the chosen file once, and shows how it is read after each change of the form.
import { post, request, worded } from "/-/requests.js";

const form = document.getElementById("upload");
const [picker, fault, status, submit] = ["[type=file]", "[role=alert]", "[role=status]", ".primary"].map((each) => form.querySelector(each));
const sample = document.getElementById("sample");
let [staged, latest] = [null, 0];

// Only the reply to the latest request counts.
async function during(words, work) {
  const number = ++latest;
  status.textContent = words;
  const reply = await work;
  if (number !== latest) return {};
  status.textContent = "";
  Object.assign(fault, { hidden: reply.ok, textContent: worded(reply.errors) });
  return reply;
}

const fields = () => ({ ...Object.fromEntries(new FormData(form)), ...staged });

async function show() {
  const reply = await during("Reading…", post("/-/upload/preview", fields()));
  if (!reply.errors) return;
  sample.innerHTML = reply.html ?? "";
  submit.disabled = !reply.ok;
}

async function send([file]) {
  [staged, sample.innerHTML, submit.disabled, form.querySelector("#details").hidden] = [null, "", true, true];
  if (!file) return;
  const address = `/-/upload/file?${new URLSearchParams({ original: file.name })}`;
  const reply = await during("Sending…", request(address, { method: "POST", body: file }));
  if (!reply.ok) return;
  staged = { key: reply.key, original: file.name };
  form.elements.name.value = reply.name;
  form.elements.part.replaceChildren(...reply.parts.map((part) => new Option(part, part)));
  form.elements.part.parentNode.hidden = reply.parts.length < 2;
  form.querySelector("#details").hidden = false;
  show();
}

form.onchange = ({ target }) => (target === picker ? send(picker.files) : staged && show());
form.onsubmit = async (event) => {
  event.preventDefault();
  const reply = await during("Adding…", post("/-/upload/keep", fields()));
  if (reply.ok) location.assign(reply.address);
};
