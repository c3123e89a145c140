// Reloads a spreadsheet's board. While voting is open, also shows its age and marks it when stale.
const config = document.querySelector("header").dataset;
const ageFormat = new Intl.RelativeTimeFormat(document.documentElement.lang);
const details = document.querySelector("details");

function showAge() {
  const seconds = Math.max(1, Math.round(Date.now() / 1000 - config.readAt));
  const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
  const [unit, size] = units.find(([, size]) => seconds >= size);
  const age = ageFormat.format(-Math.floor(seconds / size), unit);
  document.getElementById("age").textContent = age.replace(/ (?=\p{sc=Han})/u, "");  // 5秒前
  document.body.classList.toggle("stale", seconds > config.staleTimeout);
}

function reloadPage() {
  if (navigator.onLine || location.protocol === "file:") {
    history.replaceState({open: details?.open}, "");
    location.reload();
  }
}

if (details && history.state?.open) details.open = true;
if (config.readAt) {
  showAge();
  setInterval(showAge, 1000);
}
setInterval(reloadPage, document.currentScript.dataset.refreshInterval * 1000);
