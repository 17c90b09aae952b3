// Shows each slider's value beside its label. Sliders have no step, because a browser would round saved values to it,
// so only a slider that is moved is rounded.
document.addEventListener("input", ({ target }) => {
  if (target.type !== "range") return;
  target.value = target.valueAsNumber.toFixed(2);
  document.getElementById(`${target.id}_value`).textContent = target.value;
});
