document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement && target.type === "range") {
    target.parentElement?.style.setProperty("--at", `${target.value}%`);
  }
});
