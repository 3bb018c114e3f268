// Uses the report page as a reader would.

/** @type {(selector: string) => HTMLElement[]} */
const all = (selector) => [...document.querySelectorAll(selector)];
/** @type {(selector: string) => string} */
const text = (selector) => document.querySelector(selector).textContent;
/** @type {() => string[]} */
const names = () => all(".shader .name").map((name) => name.textContent);
/** @type {(selector: string, start?: string) => void} */
const click = (selector, start = "") => all(selector).find((node) => node.textContent.startsWith(start)).click();

/** @type {(words: string) => void} */
function type(words) {
  const search = document.querySelector("#search");
  search.value = words;
  search.dispatchEvent(new Event("input"));
}

/** Replaces the page with what `steps` returns or throws, as JSON that reads the same as HTML.
 * @type {(steps: () => unknown) => void} */
function drive(steps) {
  let answer;
  try {
    answer = steps();
  } catch (error) {
    answer = error.stack;
  }
  const json = JSON.stringify(answer).replace(/[<>&\u00a0]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  document.body.replaceChildren(json);
}
