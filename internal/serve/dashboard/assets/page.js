"use strict";

const element = (id) => document.getElementById(id);

// A page that was opened with a user and password in its URL may not fetch with them.
const ask = (path) => fetch(new URL(path, location.origin + location.pathname));

async function refresh() {
  try {
    if (!document.hidden && !element("pause").checked) {
      const response = await ask("dashboard/live");
      if (!response.ok) throw new Error((await response.json()).error);
      element("live").innerHTML = await response.text(); // the server has escaped it
      element("trouble").textContent = "";
    }
  } catch (error) {
    element("trouble").textContent = `Not up to date: ${error.message}`;
  }
  setTimeout(refresh, 2000);
}

async function lookUp() {
  const { store, key } = element("lookup").elements;
  history.replaceState(null, "", `#${new URLSearchParams({ store: store.value, key: key.value })}`);
  try {
    const response = await ask(`api/v1/stores/${store.value}?${new URLSearchParams({ key: key.value })}`);
    // As text, since parsing would round a large integer.
    element("answer").textContent = response.ok ? await response.text() : (await response.json()).error;
  } catch (error) {
    element("answer").textContent = error.message;
  }
}

element("lookup")?.addEventListener("submit", (event) => {
  event.preventDefault();
  lookUp();
});

const linked = new URLSearchParams(location.hash.slice(1));
if (element("lookup") && linked.has("store")) {
  for (const name of ["store", "key"]) element("lookup").elements[name].value = linked.get(name);
  lookUp();
}
refresh();
