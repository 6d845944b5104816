
// The import form: a dry run whenever the file or an option changes, and then the real one on request.
(() => {
  const form = document.getElementById("import");
  if (!form) return;
  const $ = (id) => document.getElementById(id);
  const number = (n) => n.toLocaleString("en");
  const maxRows = 1000; // more than anyone reads, and few enough to draw at once
  const maxBytes = 256 * 2 ** 20; // the server's limit; a browser that is refused in mid-upload never sees why
  let request;

  function showOnly(id) {
    for (const part of ["import-progress", "import-error", "import-result"]) $(part).hidden = part !== id;
  }

  function showProgress(text, fraction) {
    $("progress").labels[0].textContent = text;
    if (fraction === undefined) $("progress").removeAttribute("value");
    else $("progress").value = fraction;
    showOnly("import-progress");
  }

  function showError(text) {
    $("import-error").textContent = text;
    showOnly("import-error");
  }

  function fillTable(id, items, total, describe) {
    const body = $(id).querySelector("tbody");
    const rows = items.slice(0, maxRows).map((item) => [item.line, describe(item)]);
    if (total > rows.length) rows.push(["…", `and ${number(total - rows.length)} more`]);
    body.replaceChildren();
    for (const cells of rows) {
      const row = body.insertRow();
      for (const text of cells) row.insertCell().textContent = text;
    }
    $(id).hidden = rows.length === 0;
  }

  function showResult(result, dryRun) {
    const created = dryRun ? [] : result.created ?? [];
    $("import-heading").textContent = dryRun ? "Preview: nothing has changed yet" : "The import is done";
    $("imported-label").textContent = dryRun ? "To import" : "Imported";
    $("failed-label").textContent = dryRun ? "Will fail" : "Failed";
    for (const name of ["imported", "skipped", "failed"]) $(name).textContent = number(result[name]);
    fillTable("import-errors", result.errors ?? [], result.failed, ({ detail }) => detail.charAt(0).toUpperCase() + detail.slice(1));
    fillTable("import-created", created, created.length, ({ shortUrl }) => shortUrl);
    $("import-go").textContent = `Import ${number(result.imported)} ${result.imported === 1 ? "link" : "links"}`;
    $("import-go").hidden = !dryRun || result.imported === 0;
    $("import-done")?.toggleAttribute("hidden", dryRun);
    showOnly("import-result");
    if (!form.querySelector("details:focus-within")) $("import-result").focus();
  }

  // Only XMLHttpRequest tells how much of a body has been sent.
  function send(dryRun) {
    request?.abort();
    const file = $("file").files[0];
    if (!file) return showOnly(null);
    if (file.size > maxBytes) return showError("The file is over the limit of 256 MiB. Split it, and import each part.");

    const query = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value));
    if (dryRun) query.set("dryRun", "true");
    const xhr = request = new XMLHttpRequest();
    xhr.open("POST", `${form.action}?${query}`);
    xhr.responseType = "json";
    xhr.upload.onprogress = ({ loaded, total }) => showProgress(`Sending ${file.name}`, total ? loaded / total : undefined);
    xhr.upload.onload = () => showProgress(dryRun ? "Checking every row" : "Importing");
    xhr.onerror = () => showError(`The connection broke off, or the file has changed. ${dryRun ? "" : "Some rows may have been imported. "}Choose the file again.`);
    xhr.onload = () => {
      if (xhr.status === 401) return showError("You are no longer signed in. Reload the page to sign in again.");
      if (xhr.status === 200 && xhr.response) return showResult(xhr.response, dryRun);
      form.querySelector("details").open ||= Boolean(form.elements[xhr.response?.field]);
      showError(xhr.response?.detail ?? `The server, or a proxy before it, answered ${xhr.status}.`);
    };
    // A real import must not be cut short by a change to the form.
    const lock = (locked) => { for (const control of form.elements) control.disabled = locked; };
    xhr.onloadend = () => lock(false);
    lock(!dryRun);
    showProgress(`Sending ${file.name}`, 0);
    xhr.send(file);
  }

  form.hidden = false;
  form.addEventListener("change", () => send(true));
  form.addEventListener("submit", (event) => event.preventDefault());
  $("import-go").addEventListener("click", () => send(false));
  // Choosing the same file again, once it has been corrected, must count as a change.
  $("file").addEventListener("click", () => {
    $("file").value = "";
    send(true);
  });

  const drop = form.querySelector(".drop");
  for (const type of ["dragover", "dragleave", "drop"]) {
    drop.addEventListener(type, (event) => {
      event.preventDefault();
      drop.classList.toggle("over", type === "dragover");
      if (type !== "drop" || $("file").disabled) return;
      $("file").files = event.dataTransfer.files;
      send(true);
    });
  }
})();
