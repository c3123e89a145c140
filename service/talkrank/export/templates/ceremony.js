"use strict";
// The current screen is stored only in this script, so a reload starts at the title.

const MIN_SCREEN_MS = 900;  // on one screen, before the next may be shown
const MIN_PRESS_INTERVAL_MS = 300;  // between two presses; a held clicker button repeats
const BACK_EDGE_FRACTION = 0.15;  // of the width, at the left, in which a click goes back
const MIN_UNBROKEN_SCALE = 0.55;  // rather than shrink further, break a word that is too wide
const FIT_ITERATIONS = 8;

const stage = document.querySelector("main");
const screens = document.querySelectorAll("template");
let currentIndex = 0;
let lastStepTime = -Infinity;
let lastPressTime = -Infinity;

function showScreen(index) {
  if (!screens[index]) return;
  currentIndex = index;
  stage.replaceChildren(screens[index].content.cloneNode(true));
  fitText();
}

// Binary search for the largest scale at which all the text is inside the frame.
function fitText() {
  const screen = stage.querySelector("section");
  const content = screen.querySelector(".content");
  const isTooWide = () => content.scrollWidth > content.clientWidth;
  const overflows = () => isTooWide() || content.scrollHeight > content.clientHeight + 1;

  content.classList.remove("break-anywhere");
  screen.style.setProperty("--fit", MIN_UNBROKEN_SCALE);
  content.classList.toggle("break-anywhere", isTooWide());

  let lowerBound = 0;
  let upperBound = 1;
  for (let iteration = 0; iteration < FIT_ITERATIONS; iteration++) {
    const scale = iteration ? (lowerBound + upperBound) / 2 : 1;
    screen.style.setProperty("--fit", scale);
    if (overflows()) upperBound = scale;
    else lowerBound = scale;
  }
  screen.style.setProperty("--fit", lowerBound);
}

function goForward() {
  const now = performance.now();
  const isIntended =
    now - lastStepTime >= MIN_SCREEN_MS && now - lastPressTime >= MIN_PRESS_INTERVAL_MS;
  lastPressTime = now;
  if (!isIntended) return;
  lastStepTime = now;
  showScreen(currentIndex + 1);
}

function goBack() {
  showScreen(currentIndex - 1);
}

function enterFullscreen() {
  document.documentElement.requestFullscreen?.();
}

// A clicker's "start the show" button sends F5, which would otherwise reload the page.
const KEY_ACTIONS = {
  ArrowRight: goForward, ArrowDown: goForward, PageDown: goForward, " ": goForward,
  Enter: goForward,
  ArrowLeft: goBack, ArrowUp: goBack, PageUp: goBack, Backspace: goBack,
  Home: () => showScreen(0),
  f: enterFullscreen, F: enterFullscreen, F5: enterFullscreen,
};

addEventListener("keydown", event => {
  const action = KEY_ACTIONS[event.key];
  if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (!event.repeat) action();
});
addEventListener("click", event => {
  if (event.clientX < innerWidth * BACK_EDGE_FRACTION) goBack();
  else goForward();
});
addEventListener("resize", fitText);
addEventListener("pagehide", () => showScreen(0));  // a browser may keep the page as it was left
showScreen(0);
