"use strict";
const text = document.getElementById("text"), copy = document.getElementById("copy");
copy.hidden = false;
copy.onclick = async () => {
  getSelection().selectAllChildren(text);
  copy.textContent = await navigator.clipboard.writeText(text.textContent).then(() => "Copied", () => "Press Ctrl+C");
};
